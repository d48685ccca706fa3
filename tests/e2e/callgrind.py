"""An independent count: callgrind's executions of each instruction, times what objdump says it is.

It shares no code with the product, and knows only what compilers emit for code up to AVX2.
"""

import collections
import re
import subprocess

import harness

OPERAND_BYTES = {"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "XMMWORD": 16,
                 "OWORD": 16, "YMMWORD": 32}
READS_AND_WRITES = re.compile(r"(add|sub|adc|sbb|and|or|xor|inc|dec|neg|not|s[ah][lr]|xchg)$")
USES_STACK = re.compile(r"(push|pop|call|ret|leave)$")
VECTOR_ARITHMETIC = re.compile(
    r"v?(h?add|h?sub|addsub|mul|div|sqrt|min|max|rcp|rsqrt|(?P<fused>fn?m(add|sub)+\d+))"
    r"(?P<shape>[ps])(?P<precision>[sd])$")
X87_ARITHMETIC = re.compile(r"fi?(add|subr?|mul|divr?)p?$|fsqrt$")


def flops_of(mnemonic, operands):
    match = VECTOR_ARITHMETIC.match(mnemonic)
    if not match:
        return 1 if X87_ARITHMETIC.match(mnemonic) else 0
    lanes = (32 if "ymm" in operands else 16) // (8 if match["precision"] == "d" else 4)
    return (lanes if match["shape"] == "p" else 1) * (2 if match["fused"] else 1)


def bytes_of(mnemonic, operands):
    size = re.search(r"(\w+) PTR", operands)
    if "gather" in mnemonic:
        return 32 if operands.startswith("ymm") else 16  # compilers set every lane of the mask
    moved = OPERAND_BYTES[size[1]] if size and not mnemonic.startswith(("nop", "prefetch")) else 0
    if size and size.start() == 0 and READS_AND_WRITES.match(mnemonic):
        moved *= 2
    return moved + (8 if USES_STACK.match(mnemonic) else 0)


def events(folder, program, *arguments, options=()):
    """Callgrind's events for each instruction of `program` itself: {address: {event: count}}."""
    harness.need_program("valgrind")
    output = folder / "callgrind.out"
    subprocess.run(
        ["valgrind", "--tool=callgrind", f"--callgrind-out-file={output}", "--dump-instr=yes",
         "--dump-line=no", "--compress-pos=no", "--compress-strings=no", "--skip-plt=no",
         *options, program, *map(str, arguments)], check=True, capture_output=True)
    counts = collections.defaultdict(collections.Counter)
    names, inside, previous = [], False, ""
    for line in output.read_text().splitlines():
        if line.startswith("events:"):
            names = line.split()[1:]
        elif line.startswith("ob="):
            inside = line[3:] == str(program)
        elif inside and line.startswith("0x") and not previous.startswith("calls="):
            address, *values = line.split()
            counts[int(address, 16)].update(dict(zip(names, map(int, values))))
        previous = line
    return counts


def instructions(program):
    """Yields (the function's address, the instruction's address, mnemonic, operands)."""
    listing = subprocess.run(["objdump", "-d", "-Mintel", "--no-show-raw-insn", program],
                             check=True, capture_output=True, text=True).stdout
    function = None
    for line in listing.splitlines():
        if line.endswith(">:"):
            function = int(line.split()[0], 16)
        elif match := re.match(r" +(\w+):\t(?:(?:cs|data16|notrack|addr32) )*(\S+) *([^#]*)", line):
            yield function, int(match[1], 16), match[2], match[3]


def names_by_address(program):
    names = collections.defaultdict(set)
    for line in subprocess.check_output(["nm", "--defined-only", program], text=True).splitlines():
        address, _, name = line.split()
        names[int(address, 16)].add(name)
    return names


def per_function(folder, program, *arguments, options=()):
    """[(a function's names, its "flops", "l1" bytes and callgrind's own events)]."""
    counts = events(folder, program, *arguments, options=options)
    totals = collections.defaultdict(collections.Counter)
    for function, address, mnemonic, operands in instructions(program):
        if address in counts:
            executions = counts[address]["Ir"]
            totals[function].update(counts[address])
            totals[function].update(flops=executions * flops_of(mnemonic, operands),
                                    l1=executions * bytes_of(mnemonic, operands))
    names = names_by_address(program)
    return [(names[function], total) for function, total in totals.items()]
