#!/usr/bin/env bash
# emulate.sh PROGRAM [ARG]...: runs an AArch64 program, with the libraries of the cross build.
# qemu spends time on every page of address space. roofline reserves less of it under a limit.
ulimit -S -v $((8 << 20))
exec qemu-aarch64 -L "$(dirname "$(readlink -f "$0")")/../../build-aarch64/sysroot" "$@"
