"""The AArch64 tables against the GNU disassembler. They are plain C, so any machine runs this."""

import subprocess

import numpy
import pytest

import aarch64_listing
import harness

TOOLS = "aarch64-linux-gnu-"
LIBRARIES = harness.SOURCE / "build-aarch64" / "sysroot"
TABLES = [path for path in (harness.SOURCE / "measure" / "isa" / "aarch64").glob("*.c")
          if path.name != "this_cpu.c"]


def check(folder, words, vector_bytes):
    """Returns the mnemonics that it saw."""
    harness.need_program(TOOLS + "objdump")
    path = folder / "words"
    words.astype("<u4").tofile(path)
    program = harness.compiled(
        "describe_aarch64.c", f"-O1 -I{harness.SOURCE} {' '.join(map(str, TABLES))}")
    ours = subprocess.check_output([program, str(vector_bytes)], input=path.read_bytes())
    listing = subprocess.check_output(
        [TOOLS + "objdump", "-Dz", "-b", "binary", "-m", "aarch64", path], text=True)
    lines = [line.split("//")[0].rstrip().split("\t") + [""]
             for line in listing.splitlines() if ":\t" in line]
    assert len(lines) == len(words)

    seen, wrong = set(), {}
    for (_, word, mnemonic, operands, *_), our in zip(lines, ours.decode().splitlines()):
        if mnemonic == ".inst":
            continue
        seen.add(mnemonic)
        expected = aarch64_listing.description(mnemonic, operands, vector_bytes)
        if expected not in (our, None):
            wrong.setdefault(mnemonic, f"{word}{mnemonic} {operands}: {our}, not {expected}")
    assert not wrong, "\n".join(wrong.values())
    return seen


def every_opcode(prefixes, random):
    """Under each top byte, every value of bits 23 to 10, which hold most of an opcode."""
    upper = (numpy.array(prefixes)[:, None] << 24 | numpy.arange(1 << 14) << 10).ravel()
    return upper | random.integers(0, 1 << 10, len(upper))


def test_every_floating_point_opcode(tmp_path):
    prefixes = [0x1e, 0x1f, 0x64, 0x65, 0x4e, 0x4f, 0x6e, 0x6f, 0x2e, 0x5e, 0x5f, 0x7e, 0x7f]
    seen = check(tmp_path, every_opcode(prefixes, numpy.random.default_rng(1)), 32)
    assert {"fadda", "bfmmla", "fmlal2", "fcmla", "fmaxnmv", "frsqrts"} <= seen


@pytest.mark.parametrize("vector_bytes", [16, 64])
def test_random_words(tmp_path, vector_bytes):
    words = numpy.random.default_rng(vector_bytes).integers(0, 1 << 32, 120_000)
    seen = check(tmp_path, words, vector_bytes)
    assert {"ld3d", "stnt1w", "ld1rqd", "ldp", "ld4r", "tbz"} <= seen


def test_system_instructions_and_indirect_branches(tmp_path):
    low = numpy.arange(1 << 12)
    words = numpy.concatenate([prefix << 12 | low for prefix in (
        0xd4000, 0xd4200, 0xd50b7, 0xd61f0, 0xd63f0, 0xd65f0, 0xd71f0, 0xd73f0, 0xd69f0)])
    assert {"svc", "brk", "dc", "retaa", "blraa", "brabz"} <= check(tmp_path, words, 0)


@pytest.mark.parametrize("library", ["libm.so.6", "libfftw3.so.3", "libopenblas.so.0"])
def test_all_the_code_of_a_library(tmp_path, library):
    paths = list(LIBRARIES.glob(f"**/aarch64-linux-gnu/{library}"))
    if not paths:
        pytest.skip("there is no cross build: run ./dev cross")
    text = tmp_path / "text"
    subprocess.run([TOOLS + "objcopy", "-O", "binary", "-j", ".text", paths[0], text], check=True)
    words = numpy.fromfile(text, "<u4")
    # One word for each value of the bits above the last two registers.
    _, firsts = numpy.unique(words >> 10, return_index=True)
    assert {"fmul", "ldr", "ret"} <= check(tmp_path, words[firsts], 32)
