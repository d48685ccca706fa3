"""Writes random x86-64 code, and holds its translation against the processor.

Each instruction is written with its FLOPs and bytes. A twin of the program, run natively, counts
how often each straight run of them was executed. No address of code or stack ever becomes data.
"""

import functools
import random
import tempfile
from pathlib import Path

import harness

DRIVER = harness.PROGRAMS / "hazards" / "x86_64" / "random_driver.c"
DATA = 0x30000000
NAMES = [dict(zip((8, 4, 2, 1), names)) for names in [
    *((f"%r{x}x", f"%e{x}x", f"%{x}x", f"%{x}l") for x in "acdb"),
    *((f"%r{x}", f"%e{x}", f"%{x}", f"%{x}l") for x in ("sp", "bp", "si", "di")),
    *((f"%r{n}", f"%r{n}d", f"%r{n}w", f"%r{n}b") for n in range(8, 16))]]
RAX, RCX, RDX, RSP, RSI, RDI = 0, 1, 2, 4, 6, 7
SUFFIXES = {8: "q", 4: "l", 2: "w", 1: "b"}
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
FUNCTIONS = 5

# Near the code cache; at a 32-bit address; and beyond the reach of both.
LINKINGS = ["-pie", "-no-pie", "-pie -Wl,-Ttext-segment=0x123400000000"]
# Rounds, and the options of `run`.
MODES = {"cold": (3, []), "hot": (12000, []), "storm": (12000, []),
         "traced": (500, ["--exact-traffic"]), "traced storm": (1500, ["--exact-traffic"]),
         "writable storm": (3000, [])}


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.tables, self.costs = [], [], []
        self.labels = 0
        self.kept = {RSP}  # registers that enclosing constructs rely on
        self.callees = []

    # ---- Writing ----

    def emit(self, text, flops=0, moved=0):
        self.lines.append(text)
        self.costs[-1][0] += flops
        self.costs[-1][1] += moved

    def new_run(self):
        self.lines.append(f"COUNT {len(self.costs)}")
        self.costs.append([0, 0])

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def place(self, label):
        if self.random.random() < 0.15:
            self.lines.append(f".p2align {self.random.randint(2, 5)}")
        self.lines.append(f"{label}:")
        self.new_run()

    def branch(self, text):
        self.emit(text)
        self.new_run()

    # ---- Operands ----

    def free(self, *besides):
        return self.random.choice([n for n in range(16) if n not in self.kept | set(besides)])

    def source(self, size=8):
        return NAMES[self.random.choice([n for n in range(16) if n != RSP])][size]

    def memory(self):
        form = self.random.randrange(5)
        if form == 0:
            return f"variables+{self.random.randrange(96)}(%rip)"
        if form == 1:
            return str(DATA + self.random.randrange(4096))
        base = self.free()
        self.emit(f"mov ${DATA + self.random.randrange(128, 2048)}, {NAMES[base][4]}")
        if form == 2:
            return f"{self.random.randint(-128, 300)}({NAMES[base][8]})"
        index = self.free(base)
        self.emit(f"movzbl {self.source(1)}, {NAMES[index][4]}")
        size = 8 if form == 3 else 4
        return f"8({NAMES[base][size]},{NAMES[index][size]},{self.random.choice([1, 2, 4, 8])})"

    # ---- Instructions ----

    def integer(self):
        choose = self.random.choice
        size = choose([8, 8, 4, 4, 2, 1])
        to, other, suffix = NAMES[self.free()], self.source(size), SUFFIXES[size]
        binary = choose("add sub adc sbb and or xor cmp test mov".split())
        shift = choose("shl shr sar rol ror rcl rcr".split())
        self.emit(choose([
            f"{binary} {other}, {to[size]}", f"{binary} {other}, {to[size]}",
            f"{binary} ${self.random.randint(-128, 127)}, {to[size]}",
            f"{choose(['inc', 'dec', 'neg', 'not'])} {to[size]}",
            f"{shift}{suffix} ${choose([0, 1, 3, 16, 32, 33])}, {to[size]}",
            f"{shift}{suffix} %cl, {to[size]}", f"shld %cl, {self.source()}, {to[8]}",
            f"cmov{choose(CONDITIONS)} {self.source()}, {to[8]}",
            f"set{choose(CONDITIONS)} {to[1]}",
            f"lea 5({self.source()},{self.source()},4), {to[8]}",
            f"{choose(['imul', 'popcnt', 'bsf', 'bt', 'btc'])} {self.source()}, {to[8]}",
            f"xchg {NAMES[self.free()][8]}, {to[8]}",
            choose(["stc", "clc", "cmc", "sahf", "nop"])]))

    def integer_in_memory(self):
        size = self.random.choice([8, 4, 2, 1])
        at, own, suffix = self.memory(), NAMES[self.free()][size], SUFFIXES[size]
        text, accesses = self.random.choice([
            (f"mov {at}, {own}", 1), (f"mov {self.source(size)}, {at}", 1), (f"adc {at}, {own}", 1),
            (f"cmp{suffix} $77, {at}", 1), (f"add{suffix} $-3, {at}", 2), (f"inc{suffix} {at}", 2),
            (f"xor {self.source(size)}, {at}", 2), (f"xadd {own}, {at}", 2)])
        self.emit(text, moved=accesses * size)

    def floating(self):
        name, flops = self.random.choice([("vadd", 1), ("vsub", 1), ("vmax", 1), ("vfmadd231", 2)])
        kind, letter, lanes, size = self.random.choice([
            ("sd", "x", 1, 8), ("pd", "x", 2, 16), ("pd", "y", 4, 32)])
        a, b, c = (f"%{letter}mm{self.random.randrange(16)}" for _ in range(3))
        form = self.random.randrange(4)
        if form == 0:
            self.emit(f"{name}{kind} constants(%rip), {b}, {c}", flops * lanes, size)
        elif form == 1:
            self.emit(f"vmov{kind if lanes == 1 else 'upd'} {a}, {self.memory()}", moved=size)
        elif form == 2:
            self.emit(f"vucomisd %x{a[2:]}, %x{b[2:]}")
        else:
            self.emit(f"{name}{kind} {a}, {b}, {c}", flops * lanes)

    def masked(self):
        lanes = self.random.randrange(16)
        mask, index, value = (f"%ymm{n}" for n in self.random.sample(range(16), 3))
        self.emit(f"vmovupd masks+{32 * lanes}(%rip), {mask}", moved=32)
        if self.random.random() < 0.5:
            self.emit(f"vmaskmovpd {value}, {mask}, {self.memory()}", moved=8 * lanes.bit_count())
        else:
            base = NAMES[self.free()][8]
            self.emit(f"vmovupd indices(%rip), {index}; lea constants(%rip), {base}", moved=32)
            self.emit(f"vgatherqpd {mask}, ({base},{index},8), {value}; mov $1, {base}",
                      moved=8 * lanes.bit_count())
            self.emit(f"vmovupd constants(%rip), {index}", moved=32)
        self.emit(f"vmovupd constants(%rip), {mask}", moved=32)

    def repeat(self):
        if self.kept & {RCX, RSI, RDI}:
            return
        rounds = self.random.choice([0, 1, 5, 70])
        text, size = self.random.choice([("movsb", 2), ("movsq", 16), ("stosl", 4)])
        self.emit(f"mov ${rounds}, %ecx; mov ${DATA + 1000}, %esi; mov ${DATA + 5000}, %edi")
        self.emit(self.random.choice(["rep {}", "std; rep {}; cld"]).format(text),
                  moved=rounds * size)

    def unusual(self):
        to = NAMES[self.free()][8]
        choices = [(f"pushf; pop {to}", 16), (f"push {self.source()}; pop {to}", 16),
                   (f"push variables(%rip); pop {to}", 24)]
        if not self.kept & {RAX, RDX}:
            choices += [("lahf", 0), (f"mul {self.source()}", 0), ("mulq variables(%rip)", 8)]
        if not self.kept & {RAX, RCX, 11} and self.random.random() < 0.03:
            choices = [("mov $102, %eax; syscall; mov $0, %ecx", 0)]  # getuid
        text, moved = self.random.choice(choices)
        self.emit(text, moved=moved)

    # ---- Control flow ----

    def choice(self, depth):
        other, end = self.label(), self.label()
        self.branch(f"j{self.random.choice(CONDITIONS + ['rcxz'])} 1f; jmp {other}; 1:"
                    if self.random.random() < 0.1 else f"j{self.random.choice(CONDITIONS)} {other}")
        self.sequence(depth)
        if self.random.random() < 0.5:
            self.emit(f"jmp {end}")
        self.place(other)
        self.sequence(depth)
        self.place(end)

    def loop(self, depth):
        counter, top, end = self.free(), self.label(), self.label()
        name = NAMES[counter][self.random.choice([4, 8])]
        rounds, step = self.random.choice([1, 2, 5, 12]), self.random.choice([1, 8, 64, 4096])
        first, ending = self.random.choice([
            (rounds, f"dec {name}; jnz {top}"), (rounds * step, f"sub ${step}, {name}; ja {top}"),
            (-rounds * step, f"add ${step}, {name}; js {top}"),
            (-step, f"lea {step}({NAMES[counter][8]}), {name}; cmp ${rounds * step}, {name};"
                    f"jl {top}")])
        if RCX not in self.kept and self.random.random() < 0.15:
            counter, name, first, ending = RCX, "%rcx", rounds, f"loop 1f; jmp 2f; 1: jmp {top}; 2:"
        self.emit(f"mov ${first}, {name}")
        self.kept.add(counter)
        middle = self.label()
        if self.random.random() < 0.2:
            self.branch(f"j{self.random.choice(CONDITIONS)} {middle}")
        self.place(top)
        self.sequence(depth)
        if self.random.random() < 0.3:
            self.branch(f"j{self.random.choice(CONDITIONS)} {end}")
        self.place(middle)
        self.sequence(0)
        self.branch(ending)
        self.kept.remove(counter)
        self.place(end)

    def switch(self, depth):
        """It keeps a value in the red zone across the jump."""
        table, end, cases = self.label(), self.label(), [self.label() for _ in range(4)]
        base = self.free()
        index, slot = NAMES[self.free(base)], -8 * self.random.randint(1, 16)
        base = NAMES[base][8]
        self.tables.append(f"{table}: .quad " + ", ".join(cases * 64))
        self.emit(f"mov {self.source()}, {slot}(%rsp)", moved=8)
        self.emit(f"movzbl {self.source(1)}, {index[4]}; lea {table}(%rip), {base}")
        self.emit(self.random.choice([f"jmp *({base},{index[8]},8)", f"jmp *{table}(%rip)",
                                      f"mov ({base},{index[8]},8), {base}; jmp *{base}"]), moved=8)
        for case in cases:
            self.place(case)
            self.emit(f"mov {slot}(%rsp), {base}", moved=8)
            self.sequence(depth - 1)
            self.emit(f"jmp {end}")
        self.place(end)

    def call(self, depth):
        if not self.callees:
            return
        callee, released = self.random.choice(self.callees)
        saved, slot = [NAMES[n][8] for n in sorted(self.kept - {RSP})], self.label()
        self.tables.append(f"{slot}: .quad {callee}")
        for name in saved + ["$0"] * (released // 8):
            self.emit(f"push {name}", moved=8)
        text, moved = self.random.choice([
            (f"call {callee}", 8), (f"call *{slot}(%rip)", 16),
            (f"lea {callee}(%rip), %r11; call *%r11", 8),
            (f"lea {slot}(%rip), %r11; call *(%r11)", 16)])
        self.emit(text, moved=moved)
        for name in reversed(saved):
            self.emit(f"pop {name}", moved=8)

    def sequence(self, depth):
        plain = [self.integer] * 9 + [self.integer_in_memory, self.floating] * 3 + [
            self.masked, self.repeat, self.unusual]
        for _ in range(self.random.choice([0, 1, 2, 3, 6])):
            if depth > 0 and self.random.random() < 0.4:
                self.random.choice([self.choice, self.choice, self.loop, self.loop, self.switch,
                                    self.call])(depth - 1)
            else:
                self.random.choice(plain)()

    def function(self, parts, released):
        name = self.label()
        self.place(name)
        self.emit("mov $11, %r11d")
        for _ in range(parts):
            self.sequence(2 if parts < 5 else 3)
        self.emit(f"ret ${released}" if released else "ret", moved=8)
        self.callees.append((name, released))
        return name

    def program(self):
        for _ in range(FUNCTIONS):
            self.function(2, self.random.choice([0, 0, 16]))
        main = self.function(14, 0)
        general = [(8 * n, names[8]) for n, names in enumerate(NAMES) if n != RSP]
        vectors = [(136 + 32 * n, f"%ymm{n}") for n in range(16)]
        preserved = ["%rbx", "%rbp", "%r12", "%r13", "%r14", "%r15"]
        return "\n".join([
            ".macro COUNT run", "#ifdef TWIN",
            "mov %rax, spare(%rip); mov block_counts+8*\\run(%rip), %rax; lea 1(%rax), %rax",
            "mov %rax, block_counts+8*\\run(%rip); mov spare(%rip), %rax", "#endif", ".endm",
            ".globl enter, generated, generated_end, variables, block_counts, block_count",
            ".type enter, @function; enter:", *(f"push {name}" for name in preserved),
            *(f"mov state+{at}(%rip), {name}" for at, name in general),
            *(f"vmovupd state+{at}(%rip), {name}" for at, name in vectors),
            f"push state+128(%rip); popf; call {main}; pushf; pop state+128(%rip)",
            *(f"mov {name}, state+{at}(%rip)" for at, name in general),
            *(f"vmovupd {name}, state+{at}(%rip)" for at, name in vectors),
            *(f"pop {name}" for name in reversed(preserved)),
            "vzeroupper; ret; .size enter, . - enter",
            ".balign 4096; .type generated, @function; generated:", *self.lines,
            ".size generated, . - generated; .balign 4096; generated_end:",
            ".data; .balign 32; constants: .double 1.5, -0.25, 3, 0.75; indices: .quad 2, 0, 3, 1",
            "masks:",
            *(f".quad -({lanes >> lane & 1})" for lanes in range(16) for lane in range(4)),
            *self.tables, "variables: .zero 128; spare: .quad 0",
            f"block_counts: .zero {8 * len(self.costs)}", "block_count:", "#ifdef TWIN",
            f".long {len(self.costs)}", "#endif", ".long 0",
            '.section .note.GNU-stack, "", @progbits', ""])


_sources = tempfile.TemporaryDirectory(prefix="roofline-random-")


@functools.cache
def build(seed):
    generator = Generator(seed)
    source = Path(_sources.name) / f"random{seed}.S"
    source.write_text(generator.program())
    driver = harness.compiled(DRIVER, "-O2 -c -fPIE")
    flags = f"{driver} {LINKINGS[seed % len(LINKINGS)]}"
    return (harness.compiled(source, flags), harness.compiled(source, f"{flags} -DTWIN"),
            generator.costs)


def check(roofline, seed, mode):
    program, twin, costs = build(seed)
    rounds, options = MODES[mode]
    counted = roofline.native(twin, "plain", rounds)
    counts = list(map(int, counted.stderr.split()))
    assert counted.returncode == 0 and len(counts) == len(costs)
    assert roofline.native(program, "plain", rounds).stdout == counted.stdout

    run = roofline.measure(program, mode, rounds, options=options)
    assert run.stdout == counted.stdout, f"other registers, flags or memory in mode {mode}"
    scope = run.function("generated")
    expected = [sum(count * cost[kind] for count, cost in zip(counts, costs)) for kind in (0, 1)]
    measured = [scope["flops"]["total"], scope["bytes"]["l1"]]
    assert measured == expected, f"{measured} for {expected} FLOPs and bytes in mode {mode}"
    assert not run["partial"]
