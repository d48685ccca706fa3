"""Runs the AArch64 cross build, and programs for it, under qemu-user."""

import pytest

import harness

CROSS_BUILD = harness.SOURCE / "build-aarch64"
SYSROOT = CROSS_BUILD / "sysroot"
EMULATE = harness.SOURCE / "cmake" / "aarch64" / "emulate.sh"


def need_cross_build():
    if not (CROSS_BUILD / "bin" / "roofline").exists():
        pytest.skip("there is no AArch64 build: './dev cross' makes one")


def sve_cpu(bits):
    """A value for QEMU_CPU. Its own kind of pointer authentication is the quick one."""
    return f"max,pauth-impdef=on,sve-default-vector-length={bits // 8}"


def compiled(source, flags="-O2 -g"):
    need_cross_build()
    compiler = "aarch64-linux-gnu-" + ("g++" if source.endswith(".cpp") else "gcc")
    return harness.compiled(source, flags, compiler)


class Roofline(harness.Roofline):
    def __init__(self, folder, cpu):
        need_cross_build()
        super().__init__(folder)
        self.command = [EMULATE, CROSS_BUILD / "bin" / "roofline"]
        self.environment["QEMU_CPU"] = cpu

    def native(self, *command, **options):
        return super().native(EMULATE, *command, **options)
