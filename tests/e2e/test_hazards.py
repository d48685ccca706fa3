"""What is known to break translators leaves output, status and counts as they should be."""

import shutil
import subprocess

import pytest

import harness
from hazards import assert_whole, flops, program, same_as_native, take_tally, x86_only


@pytest.mark.parametrize("name", [
    "signal_storm", "signals_between_threads", "interrupted_calls", "signal_masks",
    "forwarded_fault", "alternate_stack", "guard_pages", "bad_addresses", "cancellation",
    "coroutines", "forks", "clones", "execs", "first_thread_ends_first", "closed_descriptors",
    "memory_limits", "vdso"])
def test_hazard(roofline, name):
    same_as_native(roofline, program(name))


@x86_only
@pytest.mark.parametrize("name", [
    "generated_code", "patched_code", "fault_context", "vector_state", "red_zone",
    "alignment_check", "straddling"])
def test_x86_hazard(roofline, name):
    same_as_native(roofline, program(f"x86_64/{name}"))


@x86_only
@pytest.mark.parametrize("name", ["signal_storm", "x86_64/fault_context"])
def test_hazard_in_traced_code(roofline, name):
    same_as_native(roofline, program(name), options=["--exact-traffic"])


@x86_only
def test_interrupted_string_instructions(roofline):
    run = same_as_native(roofline, program("x86_64/repeats"))
    assert run.function("copy")["bytes"]["l1"] == int(run.stdout)


@pytest.mark.parametrize("linking", [
    "-pie", "-no-pie", "-static", "-static-pie", "-s", "-Wl,-z,execstack"])
def test_each_kind_of_executable(roofline, linking):
    same_as_native(roofline, program("own_identity", linking))


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitizers(roofline, sanitizer):
    command = program("crowd", f"-fsanitize={sanitizer}"), "threads", 2
    if roofline.native(*command).returncode != 0:
        pytest.skip("this sanitizer does not work here")
    same_as_native(roofline, *command)


def test_libraries_that_take_turns_at_one_address(roofline):
    (roofline.folder / "bin").mkdir()
    for adds in (1, 2):
        shutil.copy(program("plugin", f"-shared -fPIC -DADDS={adds}"),
                    roofline.folder / "bin" / f"plugin{adds}.so")
    shutil.copy(program("reloaded_library", "-Wl,-rpath,$ORIGIN"), roofline.folder / "bin")
    run = same_as_native(roofline, "bin/reloaded_library")
    first, second = sorted(scope["flops"]["total"] for scope in run["functions"]
                           if scope["name"] == "plugin")
    assert second == 2 * first


def test_exceptions(roofline):
    run = roofline.measure(harness.compiled("hazards/exceptions.cpp"))
    assert run.stdout == "5500\n5500\n"
    assert flops(run) == 11000


@pytest.mark.parametrize("kind, count", [
    ("threads", 50), ("short-threads", 100), ("forks", 30), ("execs", 5)])
def test_a_crowd(roofline, kind, count):
    same_as_native(roofline, program("crowd"), kind, count)


@pytest.mark.parametrize("name", ["confined", pytest.param("x86_64/segment_register",
                                                           marks=x86_only)])
def test_what_cannot_be_translated_goes_on_natively(roofline, name):
    run = roofline.measure(program(name))
    assert run.stdout == "went on\n"
    assert flops(run) == 1000
    [listed] = run["unmeasured"]
    assert run["partial"] and str(program(name)) in listed


@x86_only
def test_a_32_bit_child_runs_natively_under_its_own_limits(roofline):
    (roofline.folder / "old.S").write_text(
        ".globl _start; _start: mov $191, %eax; mov $9, %ebx; mov %esp, %ecx\n"  # ugetrlimit
        "int $0x80; movzbl 3(%esp), %ebx; mov $1, %eax; int $0x80\n")
    assert roofline.native("gcc", "-m32", "-nostdlib", "-static", "old.S").returncode == 0
    if roofline.native("sh", "-c", "./a.out").returncode != 255:
        pytest.skip("this kernel runs no 32-bit programs")
    script = f"ulimit -v {7 << 14}; ./a.out; echo $?; {program('crowd')} forks 1"
    run = roofline.measure("sh", "-c", script)
    assert run.stdout == "7\n"
    assert flops(run) == take_tally(roofline)
    [listed] = run["unmeasured"]
    assert "a.out" in listed and "32-bit" in listed


def test_scripts_without_a_first_line_leave_no_notice(roofline):
    (roofline.folder / "script").write_text("exit 0\n")
    (roofline.folder / "script").chmod(0o755)
    assert_whole(roofline.measure("sh", "-c", "./script && ./script"))


def test_the_runtime_takes_nothing_from_the_c_library_but_its_start():
    """It runs with the program's thread pointer and vector registers in place."""
    listing = subprocess.run(["nm", "-D", "--undefined-only", "--format=just-symbols",
                              harness.BUILD / "libexec/roofline/roofline-runtime"],
                             capture_output=True, text=True, check=True).stdout
    from_libc = {name.split("@")[0] for name in listing.split() if "@GLIBC" in name}
    assert from_libc - {"__cxa_finalize"} == {"__libc_start_main"}
