"""The probe of the cross build, under qemu-user. Its speeds mean nothing there."""

import json
import os
import subprocess
from itertools import product

import jsonschema
import pytest

import harness

BUILD = harness.SOURCE / "build-aarch64"
PROGRAM = BUILD / "bin" / "roofline"
SCHEMA = json.loads((harness.SOURCE / "docs" / "schemas" / "machine.schema.json").read_text())

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="no AArch64 build: run ./dev cross")


def emulate(cpu, *command, **options):
    done = subprocess.run(["qemu-aarch64", "-L", BUILD / "sysroot", "-cpu", cpu, *command],
                          capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_kernel_disassembles_to_the_work_that_it_claims():
    emulate("cortex-a72", BUILD / "tests" / "unit_probe_aarch64_disassembly_test")


@pytest.mark.parametrize("sve_bits", [0, 128, 256, 512])
def test_every_kernel_runs_and_leaves_the_right_numbers(sve_bits):
    cpu = f"max,sve-default-vector-length={sve_bits // 8}" if sve_bits else "cortex-a72"
    output = emulate(cpu, BUILD / "tests" / "unit_probe_aarch64_kernels_test")
    assert f"SVE bits: {sve_bits}\n" in output


def test_new_code_is_flushed_to_the_instruction_cache():
    """An emulator would run it all the same."""
    assert "<__clear_cache>" in subprocess.check_output(
        ["aarch64-linux-gnu-objdump", "--disassemble=rl_code_new", PROGRAM], text=True)


def test_a_probe_of_a_cpu_with_long_lines_and_no_reported_caches_has_every_roof(roofline):
    cpu = max(os.sched_getaffinity(0))
    environment = {**roofline.environment, "HWLOC_THISSYSTEM": "1",
                   "HWLOC_SYNTHETIC": f"core:1 pu:1(indexes={cpu})"}
    emulate("a64fx", PROGRAM, "probe", "-o", roofline.folder / "m.json", env=environment)
    machine = json.loads((roofline.folder / "m.json").read_text())
    jsonschema.validate(machine, SCHEMA)

    units = [("scalar", 0), ("neon", 128), ("sve", 512)]
    ops = ["add", "mul", "mul+add", "fma", "fma+add", "div", "sqrt"]
    assert sorted((roof["precision"], (roof["isa"], roof["width_bits"]), roof["op"])
                  for roof in machine["compute"]) == sorted(
                      product(["fp64", "fp32", "fp16"], units, ops))
    assert {cache["line_bytes"] for cache in machine["caches"]} <= {256}
    assert {roof["pattern"] for roof in machine["bandwidth"] if roof["level"] == "dram"} == {
        "read", "write", "copy", "update", "triad", "daxpy", "write-nt", "copy-nt", "triad-nt"}
