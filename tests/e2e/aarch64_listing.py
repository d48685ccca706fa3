"""What an AArch64 instruction does, worked out from the GNU disassembler's text alone.

`description` gives the line that tests/programs/describe_aarch64.c must print for it.
"""

import re

BYTES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
FLOWS = ["", r"bc?\.\w+|[ct]bn?z", "b", r"br(a[ab]z?)?", "bl", r"blr(a[ab]z?)?", r"ret(a[ab])?",
         "svc", r"udf|brk|hlt|hvc|smc|dcps\d|eret\w*|drps|tcancel"]
PRECISIONS = {8: 0, 4: 1, 2: 2, "bf16": 3}
PLAIN, MASKED, GATHER = 1, 2, 3

# The class's number, the FLOPs for each lane of the result, and the mnemonics.
WORK = [
    (0, 1, r"f(add[pva]?|subr?|abd|cadd)"),
    (1, 1, r"f(n?mul|mulx|tsmul)"),
    (2, 2, r"f(n?m(add|sub|l[as]|ad|sb)|cmla|recps|rsqrts|tmad)|b?fml[as]l[2bt]?"),
    (2, 4, r"bfdot|fmmla"),
    (2, 8, r"bfmmla"),
    (3, 1, r"fdivr?"),
    (4, 1, r"fsqrt"),
    (5, 1, r"f(max|min)(nm)?[pv]?|frecp[ex]|frsqrte"),
]
NO_WORK = (r"b?fcvt\w*|fjcvtzs|fmov|fabs|fneg|fc?cmpe?|fcsel|frint\w+|f(cm|ac)(eq|ne|[gl][et]|uo)|"
           r"fscale|flogb|fexpa|ftssel|fdup|fcpy|bf(i|c|xil)")
MATRIX_PRODUCTS = r"b?fmop[as]"
# Tags are not data, and the size of these copies is in a register.
NO_ACCESS = r"prf\w+|rprfm|adr|ldgm?|st2?g|stz?gm|cpy\w+|set\w+"


def predicate(operands, vector_bytes, lane_bytes):
    match = re.search(r"\bp(\d+)", operands)
    return f"; predicate {match[1]} {vector_bytes // lane_bytes} {lane_bytes}" if match else ""


def work(mnemonic, operands, vector_bytes):
    rows = [row for row in WORK if re.fullmatch(row[2], mnemonic)]
    if not rows:
        assert not re.match("b?f", mnemonic) or re.fullmatch(NO_WORK, mnemonic), mnemonic
        return ""
    [(op, flops, _)] = rows
    if match := re.search(r"\bz\d+\.(\w)", operands):
        lane_bytes, width = BYTES[match[1]], vector_bytes
        lanes = width // lane_bytes
    elif (folds := mnemonic.endswith(("maxv", "minv", "nmv"))) or operands.startswith("v"):
        match = re.search(r"v\d+\.(\d+)(\w)", operands)
        lane_bytes, width = BYTES[match[2]], int(match[1]) * BYTES[match[2]]
        lanes = int(match[1]) - folds
    else:
        lane_bytes, width, lanes = BYTES[operands[0]], 0, 1
    widening = re.match(r"fml[as]l", mnemonic)
    precision = PRECISIONS["bf16" if mnemonic[0] == "b" else 2 if widening else lane_bytes]
    return (f"; work {precision} {8 * width} {op} {flops * lanes}"
            + predicate(operands, vector_bytes, lane_bytes))


def listed_registers(registers):
    if match := re.search(r"(\d+)\.\w+-[vz](\d+)", registers):
        return (int(match[2]) - int(match[1])) % 32 + 1
    return registers.count(".")


def extent(mnemonic, registers, address, vector_bytes):
    """(kind, bytes in all or for each lane, a lane's bytes)."""
    if match := re.match(r"\{z\d+\.(\w)", registers):
        if re.match(r"ld1r[qo]", mnemonic):
            return PLAIN, 16 if mnemonic[4] == "q" else 32, None
        if mnemonic.startswith("ld1r"):
            return PLAIN, BYTES[mnemonic[-1]], None
        kind = GATHER if re.search(r"\bz\d", address) else MASKED
        return kind, BYTES[mnemonic[-1]] * listed_registers(registers), BYTES[match[1]]
    if match := re.match(r"\{v\d+\.(\d*)(\w)", registers):
        lanes = 1 if mnemonic.endswith("r") else int(match[1] or 1)
        return PLAIN, lanes * BYTES[match[2]] * listed_registers(registers), None
    if registers[0] in "zp":
        return PLAIN, vector_bytes if registers[0] == "z" else vector_bytes // 8, None

    special = {"stzg": 16, "stz2g": 32, "ldraa": 8, "ldrab": 8, "ldpsw": 8}
    if mnemonic in special or "64b" in mnemonic:
        return PLAIN, special.get(mnemonic, 64), None
    if mnemonic.endswith(("b", "h", "sw")):
        return PLAIN, BYTES[mnemonic[-1]], None
    pair = re.fullmatch(r"(ld|st)[al]?[xng]?p|casp\w*", mnemonic)
    return PLAIN, BYTES[registers.strip(", ").split(", ")[-1][0]] * (2 if pair else 1), None


def place(address, span):
    """`span` is what "mul vl" multiplies by."""
    first, *rest = address.split(", ")
    terms = [first] + ([rest.pop(0)] if rest and rest[0][0] != "#" else [])
    if first[0] == "z":
        terms = [terms[1] if terms[1:] else "xzr", first]
    base = {"sp": 31, "xzr": -1}.get(terms[0]) or int(terms[0][1:])
    offset = int(rest[0][1:], 0) * (span if "mul vl" in rest else 1) if re.search(
        r", #", address) else 0
    text = f" at {base} {offset}"
    if terms[1:] and not terms[1].endswith("zr"):
        narrow = terms[1].endswith(".s") or "xtw" in address
        shift = re.search(r"\w #(\d)", address)
        number = re.search(r"\d+", terms[1])[0]
        text += (f" index {number} {4 if narrow else 8} {int('sxtw' in address)}"
                 f" {1 << int(shift[1]) if shift else 1}")
    return text


def access(mnemonic, operands, vector_bytes):
    if mnemonic == "dc" and re.match(r"g?zva", operands):
        return f"; access {PLAIN} 0 64 0" + place(operands.split(", ")[1], 0)
    if not re.match(r"ld|st|cas|swp", mnemonic):
        assert not re.search(r"\[(x|sp|z\d)", operands) or re.fullmatch(NO_ACCESS, mnemonic)
        return ""
    if re.fullmatch(NO_ACCESS, mnemonic):
        return ""
    match = re.match(r"(.*)\[((?:x|sp|z)[^]]*)\]", operands)
    registers, address = match.groups() if match else operands.rsplit(", ", 1)
    kind, size, lane_bytes = extent(mnemonic, registers, address, vector_bytes)
    updates = re.match(r"cas|swp|(ld|st)(add|clr|eor|set|[su]max|[su]min)", mnemonic)
    loaded = size if updates or mnemonic.startswith("ld") else 0
    stored = size if updates or mnemonic.startswith("st") else 0
    text = f"; access {kind} {loaded} {stored} {int(mnemonic.startswith('stn'))}"
    if not match:
        literal = int(address, 16)
        return f"{text} at -1 {literal - (literal >> 63 << 64)}"
    if kind == PLAIN:
        return text + place(address, size)
    return (text + place(address, size * vector_bytes // lane_bytes // listed_registers(registers))
            + predicate(registers, vector_bytes, lane_bytes))


def description(mnemonic, operands, vector_bytes):
    """None for what is not counted: SME's moves."""
    if re.fullmatch(MATRIX_PRODUCTS, mnemonic):
        return "flow 0 0; unclassified"
    if re.search(r"\bza", operands):
        return None
    flow = next((i for i, names in enumerate(FLOWS) if re.fullmatch(names, mnemonic)), 0)
    target = int(operands.split(", ")[-1], 16) if flow in (1, 2, 4) else 0
    return (f"flow {flow} {target}" + work(mnemonic, operands, vector_bytes)
            + access(mnemonic, operands, vector_bytes))
