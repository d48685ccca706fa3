#!/usr/bin/env bash
# Builds build-aarch64/bin/roofline on a Debian machine of another architecture.
#   cmake/cross.sh            build
#   cmake/cross.sh ARGS...    build, then run `roofline ARGS...` under qemu-user
# The arm64 libraries are unpacked into a folder of their own, so the machine's packages and its
# list of architectures stay as they are. QEMU_CPU picks the CPU, as in QEMU_CPU=max,sve256=on.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
build=$root/build-aarch64
sysroot=${ROOFLINE_SYSROOT:-${XDG_CACHE_HOME:-$HOME/.cache}/roofline/sysroot-arm64}

host_packages=(gcc libc6-dev gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross
    qemu-user cmake ninja-build pkg-config fonts-dejavu-core)
target_packages=(libc6-dev libstdc++6 libgomp1 libglib2.0-dev libjansson-dev libhwloc-dev libdw-dev
    libelf-dev libcairo2-dev libpango1.0-dev libpfm4-dev libpapi-dev libyajl-dev libpng-dev zlib1g-dev
    libcmocka-dev libopenblas-pthread-dev libfftw3-dev dash)

install_host_packages() {
    local missing=() package as_root=()
    for package in "${host_packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "cross: installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

unpack_sysroot() {
    [[ $(cat "$sysroot/packages" 2>/dev/null) != "${target_packages[*]}" ]] || return 0
    echo "cross: unpacking Debian's arm64 libraries into $sysroot" >&2
    local apt package link
    apt=$(mktemp -d)
    mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$sysroot"
    touch "$apt/status"
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::Cache=$apt"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::State::Status=$apt/status" -o Debug::NoLocking=1
        -o "APT::Sandbox::User=$(id -un)")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install -y --download-only --no-install-recommends "${target_packages[@]}"
    for package in "$apt"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x -C "$sysroot" --keep-directory-symlink \
            --exclude=./usr/share/{doc,man,locale,perl} --exclude=./etc --exclude=./usr/lib/python3*
    done
    rm -r "$apt"
    find "$sysroot" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$sysroot$(readlink "$link")" "$link"
    done
    # What the package's installation script would do.
    ln -sfr "$sysroot"/usr/lib/aarch64-linux-gnu/{openblas-pthread/libopenblas*,}
    echo "${target_packages[*]}" >"$sysroot/packages"
}

install_host_packages
unpack_sysroot
cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING -DROOFLINE_WERROR=ON \
    -DROOFLINE_TESTS=ON -DROOFLINE_EMULATED=ON \
    -DCMAKE_TOOLCHAIN_FILE="$root/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$sysroot" >/dev/null
ln -sfn "$sysroot" "$build/sysroot"
cmake --build "$build" --parallel "$(nproc)" >&2
(($# == 0)) || exec "$root/cmake/aarch64/emulate.sh" "$build/bin/roofline" "$@"
