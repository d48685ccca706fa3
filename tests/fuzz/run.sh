#!/usr/bin/env bash
# Usage: run.sh BUILD SECONDS [TARGET]...
# Runs each target for that long from its seeds. With FUZZ_SEED=0, libFuzzer picks a new seed.
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../..")
programs=$(readlink -f "$1")/tests/fuzz
seconds=$2
shift 2
(($#)) || set -- result machine recipe import elf counts
export G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1
export LSAN_OPTIONS=suppressions=$root/tests/fuzz/leaks.txt:print_suppressions=0

status=0
for target in "$@"; do
    [[ $target != counts || $(uname -m) == x86_64 ]] || continue
    rm -rf "$programs/$target.work"
    mkdir -p "$programs/$target.work/corpus"
    cd "$programs/$target.work"
    longest=32768 leaks=1
    case $target in
    result) cp "$root"/tests/unit/model/run_version_1.json corpus ;;
    machine) cp "$root"/tests/unit/model/machine_version_1.json "$root"/machines/bundled/a*.json corpus ;;
    recipe)
        cp "$root"/machines/recipes/* corpus
        leaks=0 # GLib drops its table of interned strings each time that it outgrows it
        ;;
    import) cp "$root"/tests/imports/* corpus ;;
    elf)
        cp "$programs/libelf_seed.so" corpus
        echo '#! /bin/sh -e' >corpus/script
        echo '1000 20 made_at_run_time' >corpus/perf.map
        ;;
    counts) longest=128 ;;
    esac
    [[ ! -d $root/tests/fuzz/findings/$target ]] || cp "$root/tests/fuzz/findings/$target"/* corpus
    if ASAN_OPTIONS=detect_leaks=$leaks "$programs/${target}_fuzz" corpus -seed="${FUZZ_SEED:-1}" -max_total_time="$seconds" \
        -max_len=$longest -len_control=0 -timeout=60 -malloc_limit_mb=512 >log 2>&1; then
        echo "$target: $(tail -n 1 log)"
    else
        grep -Ev '^(#[0-9#]|"|INFO)|NEW_FUNC' log | sed -n 1,30p
        echo "$target: FAILED. The input and the log are in $PWD"
        status=1
    fi
done
exit $status
