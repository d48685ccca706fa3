"""The instrument engine on AArch64, under qemu-user."""

import random
import re
import signal
import subprocess

import pytest

import emulated
import harness

REPEATS = 1000  # of each body in known_counts.S
SVE = "-march=armv8.3-a+sve"
NO_SVE_CPU = "neoverse-n1"


def nonzero(figures):
    return {name: count for name, count in figures.items() if count}


def whole(run):
    assert not run["partial"] and not run["unmeasured"], run.stderr
    return run


@pytest.fixture
def arm(tmp_path):
    return emulated.Roofline(tmp_path, emulated.sve_cpu(256))


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    roofline = emulated.Roofline(tmp_path_factory.mktemp("known"), emulated.sve_cpu(512))
    return whole(roofline.measure(emulated.compiled("aarch64/known_counts.S", "-static"), "sve"))


@pytest.mark.parametrize("function, flops, moved", [
    ("four_flops", {"fp64": 4}, 0),
    ("neon", {"fp64": 4, "fp32": 4}, 0),
    ("pairs", {}, 48),
    ("structures", {}, 52),
    ("literal", {}, 8),
    ("exclusive", {}, 16),
    ("zero_line", {}, 512),  # qemu's block
    ("all_lanes", {"fp64": 16}, 64),
    ("three_lanes", {"fp32": 3}, 12),
    ("no_lanes", {}, 0),
    ("gather", {}, 16),
])
def test_known_counts(known, function, flops, moved):
    scope = known.function(function)
    expected = {**flops, "total": sum(flops.values())}
    assert nonzero(scope["flops"]) == nonzero({k: n * REPEATS for k, n in expected.items()})
    assert scope["bytes"]["l1"] == moved * REPEATS


def portable_flops(run):
    assert whole(run).stdout == "done\n"
    return ([run.function(name)["flops"]["total"] for name in ("triad", "scale", "halve")]
            + [run.region("halving")["flops"]["total"], run["program"]["flops"]["total"]])


@pytest.fixture(scope="module")
def host_flops(tmp_path_factory):
    emulated.need_cross_build()
    roofline = harness.Roofline(tmp_path_factory.mktemp("host"))
    flops = portable_flops(roofline.measure(harness.compiled("portable_work.c", "-O3")))
    assert flops[:4] == [1008 * n for n in (2 * 3 * 200, 50, 2, 1)]
    return flops


@pytest.mark.parametrize("bits, flags", [
    (0, "-O3 -mbranch-protection=standard"),
    (128, f"-O3 {SVE} -static"),
    (256, f"-O3 {SVE} -mbranch-protection=standard"),
    (512, f"-O3 {SVE} -static"),
])
def test_threads_signals_regions_and_forks_count_as_on_the_host(tmp_path, host_flops, bits, flags):
    roofline = emulated.Roofline(tmp_path, emulated.sve_cpu(bits) if bits else NO_SVE_CPU)
    run = roofline.measure(emulated.compiled("portable_work.c", flags))
    assert portable_flops(run) == host_flops
    assert (bits or 128) in {entry["width_bits"] for entry in run.function("triad")["mix"]}


def test_pages_of_64_kib(arm, host_flops):
    program = emulated.compiled("portable_work.c", f"-O3 {SVE} -static")
    run = arm.measure("/bin/sh", "-c", f"QEMU_PAGESIZE=65536 {program}")
    assert portable_flops(run) == host_flops


@pytest.mark.parametrize("options", [(), ("--exact-traffic",)])
def test_rewritten_instructions_survive_a_signal_at_any_point(arm, options):
    rounds = 10000
    program = emulated.compiled(
        "aarch64/interrupted.c", f"-O2 -static {SVE} {harness.PROGRAMS}/aarch64/rewritten.S")
    # Otherwise qemu delivers signals only at branches. The shell keeps this from the collector.
    run = whole(arm.measure("/bin/sh", "-c", f"QEMU_SINGLESTEP=1 {program} {rounds}",
                            options=options))
    *sums, signals = map(int, run.stdout.split())
    assert sums == [2 * rounds] * 3 and signals > 0
    assert nonzero(run.function("rewritten")["flops"]) == {
        "fp64": 2 * rounds, "fp32": 6 * rounds, "total": 8 * rounds}


@pytest.mark.parametrize("case, output", [
    ("fault", "signal 11 at 0x8: pc 1, x28 8, x14 14, x15 15, unwinds 1\nthen 99\n"),
    ("rewrite", "1\n2\n3\n"),
    ("length", "16 3\n"),
])
def test_the_program_sees_what_it_would_natively(arm, case, output):
    program = emulated.compiled("aarch64/surprises.c", f"-O2 {SVE} -static")
    run = arm.measure(program, case)
    assert run.stdout == arm.native(program, case).stdout == output
    assert run["partial"] == (case == "length")


def test_a_crash_keeps_its_status_and_counts_and_a_host_program_runs_beside_it(arm):
    program = emulated.compiled("aarch64/surprises.c", f"-O2 {SVE} -static")
    run = arm.measure("/bin/sh", "-c", f"ulimit -c 0; {program} crash; /bin/echo $?")
    assert run.stdout == f"{128 + signal.SIGSEGV}\n"
    assert run["program"]["flops"]["total"] == 1


def test_openblas_dgemm_is_within_a_percent_of_2_n_cubed(arm):
    n = 240
    program = emulated.compiled(
        "aarch64/dgemm.c", f"-O2 --sysroot={emulated.SYSROOT} -lopenblas")
    run = whole(arm.measure(program, n, env={"OPENBLAS_NUM_THREADS": "2"}))
    assert run["program"]["flops"]["fp64"] == pytest.approx(2 * n**3, rel=0.01)


@pytest.mark.parametrize("flags, kernel, options, bytes_per_element", [
    ("-O3", "triad", (), 32),
    (f"-O3 {SVE}", "triad", ("--exact-traffic",), 32),
    (f"-Ofast {SVE}", "gather", ("--exact-traffic",), 8.5),  # a line and an index for every 8
])
def test_large_arrays_come_from_dram(arm, flags, kernel, options, bytes_per_element):
    n, repeats = 1 << 19, 2 if options else 20
    program = emulated.compiled("aarch64/traffic.c", f"{flags} -static")
    scope = whole(arm.measure(program, kernel, n, repeats, options=options)).function(kernel)
    assert scope["bytes"]["dram"] / (n * repeats) == pytest.approx(bytes_per_element, rel=0.1)


def test_instructions_added_to_hot_loops(arm):
    run = arm.measure(emulated.compiled("aarch64/added_code.c", f"-O2 {SVE} -static"))
    originals = [4, 5, 4, 4]
    added = [int(length) - own for length, own in zip(run.stdout.split(), originals)]
    assert added == [0, 4, 6, 8]


def disassembled(folder, words):
    (folder / "words").write_bytes(words)
    listing = subprocess.run(
        ["aarch64-linux-gnu-objdump", "-D", "-z", "-b", "binary", "-m", "aarch64",
         "--no-show-raw-insn", "-M", "no-aliases", folder / "words"],
        capture_output=True, text=True, check=True).stdout
    return re.findall(r"^ *[0-9a-f]+:\t(\S+)\t?(.*?)(?://|;|$)", listing, re.MULTILINE)


def test_register_use_covers_every_register_that_binutils_prints(tmp_path):
    emulated.need_cross_build()
    words = random.Random(1).randbytes(4 * 200000)
    table = harness.SOURCE / "measure/instrument/runtime/aarch64/register_use.c"
    lister = harness.compiled("aarch64/register_use.c", f"-O2 -I{harness.SOURCE} {table}")
    uses = subprocess.run([lister], input=words, capture_output=True, check=True).stdout
    checked, wrong = 0, []
    for (name, operands), use in zip(disassembled(tmp_path, words), uses.splitlines(), strict=True):
        accepted, read, written, pure = map(int, use.split())
        if name == ".inst":
            continue
        if not accepted:
            if not re.search(r"\bza|^(ld|st)64b|^psel|^eret|^drps", f"{name} {operands}"):
                wrong.append(("refused", name, operands))
            continue
        checked += 1
        registers = [1 << int(n) for n in re.findall(r"\b[xw](\d+)\b", operands)]
        first = registers[0] if re.match(r"[xw]\d", operands) else 0
        only_reads = re.match(r"st(?!l?x)|c[bc]|tbn?z|cterm|cmpp|msr|bl?r|ret|rmif|setf|wf[ei]t"
                              r"|ld(add|clr|eor|set|[su]m)|swp|sys$", name)
        must_write = 0 if only_reads else first
        base = re.search(r"\[x(\d+)[^\]]*\][!,]", operands)
        must_write |= 1 << int(base[1]) if base else 0
        sources = sum(set(registers[1:] if first else registers))
        if (sum(set(registers)) & ~(read | written) or must_write & ~written
                or pure and (sources & ~read or written & ~read & 0xff & ~must_write)):
            wrong.append((name, operands))
    assert checked > 50000
    assert wrong[:20] == []


def test_the_engine_for_other_architectures_defines_the_whole_interface():
    declared, defined = (
        set(re.findall(r"^\w.*?\b(rl_instrument_\w+)\(",
                       (harness.SOURCE / "measure/instrument" / name).read_text(), re.MULTILINE))
        for name in ("instrument.h", "generic/instrument.c"))
    assert "rl_instrument_new" in declared and defined == declared
