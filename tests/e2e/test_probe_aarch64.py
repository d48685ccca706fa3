"""The probe of the cross build, under qemu-user. Its speeds mean nothing there."""

import json
import os
import subprocess
from itertools import product

import jsonschema
import pytest

import emulated
import harness

SCHEMA = json.loads((harness.SOURCE / "docs" / "schemas" / "machine.schema.json").read_text())


def run_unit_test(folder, name, cpu):
    done = emulated.Roofline(folder, cpu).native(
        emulated.CROSS_BUILD / "tests" / f"unit_probe_aarch64_{name}_test")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_kernel_disassembles_to_the_work_that_it_claims(tmp_path):
    run_unit_test(tmp_path, "disassembly", "cortex-a72")


@pytest.mark.parametrize("sve_bits", [0, 128, 256, 512])
def test_every_kernel_runs_and_leaves_the_right_numbers(tmp_path, sve_bits):
    cpu = emulated.sve_cpu(sve_bits) if sve_bits else "cortex-a72"
    assert f"SVE bits: {sve_bits}\n" in run_unit_test(tmp_path, "kernels", cpu)


def test_new_code_is_flushed_to_the_instruction_cache():
    """An emulator would run it all the same."""
    emulated.need_cross_build()
    program = emulated.CROSS_BUILD / "bin" / "roofline"
    assert "<__clear_cache>" in subprocess.check_output(
        ["aarch64-linux-gnu-objdump", "--disassemble=rl_code_new", program], text=True)


def test_a_probe_of_a_cpu_with_long_lines_and_no_reported_caches_has_every_roof(tmp_path):
    cpu = max(os.sched_getaffinity(0))
    bare = {"HWLOC_THISSYSTEM": "1", "HWLOC_SYNTHETIC": f"core:1 pu:1(indexes={cpu})"}
    emulated.Roofline(tmp_path, "a64fx")("probe", "-o", "m.json", env=bare)
    machine = json.loads((tmp_path / "m.json").read_text())
    jsonschema.validate(machine, SCHEMA)

    units = [("scalar", 0), ("neon", 128), ("sve", 512)]
    ops = ["add", "mul", "mul+add", "fma", "fma+add", "div", "sqrt"]
    assert sorted((roof["precision"], (roof["isa"], roof["width_bits"]), roof["op"])
                  for roof in machine["compute"]) == sorted(
                      product(["fp64", "fp32", "fp16"], units, ops))
    assert {cache["line_bytes"] for cache in machine["caches"]} <= {256}
    assert {roof["pattern"] for roof in machine["bandwidth"] if roof["level"] == "dram"} == {
        "read", "write", "copy", "update", "triad", "daxpy", "write-nt", "copy-nt", "triad-nt"}
