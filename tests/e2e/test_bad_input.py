"""What `run` cannot measure gets one clear error, and the exit status that `env` would give."""

import struct
import xml.etree.ElementTree

import pytest

import harness

ELF_MACHINE, ELF_SEGMENTS = 18, 32  # offsets in the header
P_OFFSET, P_VADDR, P_FILESZ, P_MEMSZ = 8, 16, 32, 40  # offsets in a segment's entry
PT_LOAD, SEGMENT_BYTES = 1, 56


def refusal(roofline, *command, status, output="out", machine=harness.MACHINE):
    done = roofline("run", "-o", output, "--machine", machine, "--engine", "instrument", "--",
                    *command, status=status)
    assert done.stdout == ""
    assert done.stderr.count("error:") == 1 and "\n  fix: " in done.stderr, done.stderr
    assert not (roofline.folder / output / "run.json").exists()
    return done.stderr


def write_program(path, content):
    path.write_bytes(content)
    path.chmod(0o755)


@pytest.mark.parametrize("name", ["no-such-program", "./no-such-program"])
def test_a_missing_program(roofline, name):
    assert name in refusal(roofline, name, status=127)


def test_a_file_that_is_not_executable(roofline):
    (roofline.folder / "notes").write_text("echo no\n")
    assert "notes" in refusal(roofline, "./notes", status=126)


def test_a_folder(roofline):
    (roofline.folder / "folder").mkdir()
    assert "folder" in refusal(roofline, "./folder", status=126)


def test_a_32_bit_program(roofline):
    source = roofline.folder / "old.S"
    source.write_text(".globl _start; _start: mov $1, %eax; xor %ebx, %ebx; int $0x80\n")
    assert roofline.native("gcc", "-m32", "-nostdlib", "-static", source).returncode == 0
    assert "32-bit" in refusal(roofline, "./a.out", status=126)


def test_a_program_for_another_architecture(roofline):
    image = bytearray(harness.compiled("float_adds.c").read_bytes())
    image[ELF_MACHINE] = 21  # PowerPC
    write_program(roofline.folder / "foreign", image)
    assert "foreign" in refusal(roofline, "./foreign", status=126)


def test_a_program_that_is_cut_off(roofline):
    write_program(roofline.folder / "cut", harness.compiled("float_adds.c").read_bytes()[:100])
    assert "cut" in refusal(roofline, "./cut", status=126)


def test_unwritable_output_is_noticed_before_the_program_starts(roofline):
    (roofline.folder / "file").write_text("")
    assert "file/out" in refusal(roofline, "echo", "started", status=125, output="file/out")


@pytest.mark.parametrize("content", ["", "{", '{"format": "roofline-machine", "version": 1}'])
def test_a_broken_machine_file(roofline, content):
    (roofline.folder / "broken.json").write_text(content)
    assert "broken.json" in refusal(roofline, "echo", "started", status=125, machine="broken.json")


def test_an_earlier_result_is_never_overwritten(roofline):
    first = roofline.measure("true")
    before = (first.folder / "run.json").read_bytes()
    roofline("run", "-o", first.folder, "--machine", harness.MACHINE, "--", "false", status=None)
    assert (first.folder / "run.json").read_bytes() == before


def test_a_program_without_flops_gets_a_valid_result_and_chart(roofline):
    run = roofline.measure("false", status=1)
    assert run["program"]["flops"]["total"] == 0
    assert run["program"]["bytes"]["l1"] > 0
    assert xml.etree.ElementTree.parse(run.folder / "roofline.svg").getroot().tag.endswith("svg")
    assert "</html>" in (run.folder / "report.html").read_text()


@pytest.mark.parametrize("field, value", [
    (P_OFFSET, 1), (P_OFFSET, 2**64 - 4096), (P_VADDR, 2**63), (P_FILESZ, 2**40), (P_MEMSZ, 1),
    (P_MEMSZ, 2**55), (P_MEMSZ, 2**64 - 1)])
def test_a_damaged_segment(roofline, field, value):
    image = bytearray(harness.compiled("float_adds.c").read_bytes())
    [segment] = struct.unpack_from("<Q", image, ELF_SEGMENTS)
    while struct.unpack_from("<I", image, segment) != (PT_LOAD,):
        segment += SEGMENT_BYTES
    struct.pack_into("<Q", image, segment + field, value)
    write_program(roofline.folder / "damaged", image)
    done = roofline("run", "--machine", harness.MACHINE, "--engine", "instrument", "--",
                    "./damaged", status=None)
    assert done.returncode in (125, 126) and "segments are damaged" in done.stderr, done.stderr
