"""Results with chosen figures, for the tests and benchmarks of charts and reports."""

import json
import random

LEVELS = ("l1", "l2", "l3", "dram")
GB_PER_S = {"l1": 240.0, "l2": 110.0, "l3": 70.0, "dram": 20.0}
PEAK_GFLOPS = 72.0  # FP64, one thread

HOSTILE_NAMES = [
    "<&>\"'</script><img src=x onerror=alert(1)>",
    "`touch pwned` $(touch pwned) @macro \\",
    "=1+2",
    "two\nlines\r\x1b[31m",
    "行列の積",
    "[link](http://example.org) *bold* _it_ | a^b{c}",
    "solve<" + ", ".join(f"std::vector<Block<{n}, double>>" for n in range(64)) + ">(Grid const&)",
]


def machine(name="Test machine", speed=1.0):
    kinds = [("scalar", 0, "add", 1 / 12), ("scalar", 0, "fma", 1 / 6), ("avx2", 256, "add", 1 / 3),
             ("avx2", 256, "fma", 2 / 3), ("avx2", 256, "fma+add", 1)]
    sizes = [2 ** (n / 2) for n in range(24, 58)]
    return {
        "format": "roofline-machine", "version": 1, "name": name,
        "caches": [{"level": "l1", "bytes": 2**15}, {"level": "l2", "bytes": 2**19},
                   {"level": "l3", "bytes": 2**25}],
        "compute": [
            {"precision": precision, "isa": isa, "width_bits": width, "op": op, "threads": threads,
             "gflops": PEAK_GFLOPS * speed * share * threads * (lanes if width else 1)}
            for threads in (1, 2) for precision, lanes in (("fp64", 1), ("fp32", 2))
            for isa, width, op, share in kinds],
        "bandwidth": [
            {"level": level, "pattern": "triad", "threads": threads,
             "gb_per_s": rate * speed * threads}
            for threads in (1, 2) for level, rate in GB_PER_S.items()],
        "sweep": [{"bytes": round(size),
                   "gb_per_s": GB_PER_S[LEVELS[sum(size > 2**edge for edge in (15, 19, 25))]]}
                  for size in sizes],
    }


def scope(name, seconds, flops, traffic, mix=None, threads=1, **more):
    """`traffic` has the bytes of each level. `mix` is (precision, class, width, FLOPs) tuples."""
    mix = mix or [("fp64", "fma", 256, flops)]

    def split(index, names):
        return {name: sum(entry[3] for entry in mix if entry[index] == name) for name in names}

    return {
        "name": name, "seconds": seconds, "threads": threads,
        "flops": {"total": flops, **split(0, ("fp64", "fp32", "fp16", "bf16", "fp80"))},
        "ops": split(1, ("add", "mul", "fma", "div", "sqrt", "other")),
        "bytes": dict(zip(LEVELS, traffic)),
        "mix": [dict(zip(("precision", "op", "width_bits", "flops"), entry)) for entry in mix],
        "origin": {"seconds": "sampled", "flops": "counted", "bytes.l1": "counted",
                   **{f"bytes.{level}": "simulated" for level in LEVELS[1:]}},
        **more,
    }


def run(functions=(), **more):
    """A result whose program is the sum of its functions."""
    def total(values):
        return None if None in values else sum(values)

    mix = {}
    for entry in (entry for function in functions for entry in function["mix"]):
        key = (entry["precision"], entry["op"], entry["width_bits"])
        mix[key] = mix.get(key, 0) + entry["flops"]
    program = scope("app", total([function["seconds"] for function in functions]),
                    sum(mix.values()),
                    [total([function["bytes"][level] for function in functions])
                     for level in LEVELS], [(*key, flops) for key, flops in mix.items()])
    return {"format": "roofline-run", "version": 1, "command": ["./app"], "engine": "instrument",
            "machine": machine(), "program": program, "regions": [], "functions": list(functions),
            "loops": [], **more}


def random_scopes(count, seed=1):
    """Scopes under the roofs of `machine`, whose times fall off as in a real profile."""
    chance = random.Random(seed)
    words = "apply update reduce smooth pack solve flux halo stencil norm gather sweep".split()
    scopes = []
    for index in range(count):
        seconds = 1 / (1 + index) ** 0.8
        intensities = [10 ** chance.uniform(-1.7, 0)]
        for _ in LEVELS[1:]:
            intensities.append(intensities[-1] * 10 ** chance.uniform(0, 0.8))
        limit = min(48, *(rate * each for rate, each in zip(GB_PER_S.values(), intensities)))
        flops = round(limit * 10 ** chance.uniform(-1.1, -0.03) * 1e9 * seconds)
        name = f"{chance.choice(words)}_{chance.choice(words)}_{index}"
        scopes.append(scope(name, seconds, flops, [round(flops / each) for each in intensities],
                            uncertainty={"seconds": seconds / 50}))
    return scopes


def save(path, content):
    path.write_text(json.dumps(content))
    return path


def three_kernels():
    """triad is at 80% of DRAM, gemm at 90% of its FMA ceiling, and clear has no FLOPs."""
    return run([scope("triad", 1.0, 10**9, [12 * 10**9] + [16 * 10**9] * 3),
                scope("gemm", 0.5, 216 * 10**8, [216 * 10**8, 10**10, 2 * 10**9, 5 * 10**8]),
                scope("clear", 0.25, 0, [10**9] * 4)])


def nested():
    """A region, and a solver with two nested loops that also calls a library."""
    def part(name, share, **more):
        return scope(name, share, round(share * 4e9), [round(share * 3e10)] * 2 + [10**9] * 2,
                     **more)

    return run(
        [part("solve", 0.6, file="/src/solve.c", line=8, inclusive=part("solve", 0.9)),
         part("exp", 0.3), part("other", 0.1)],
        regions=[part("step", 0.9, calls=20)],
        loops=[part("solve (solve.c:12)", 0.5, function="solve", parent=1, calls=2000,
                    iterations=512000),
               part("solve (solve.c:10)", 0.55, function="solve", calls=20, iterations=2000)])


def hostile():
    """Hostile text in every field that holds the user's."""
    text = " ".join(HOSTILE_NAMES[:-1])
    scopes = [{**each, "name": name, "file": f"/src/{name}", "module": name, "line": 1,
               "events": [{"name": text, "count": {"value": 1, "note": text}}]}
              for each, name in zip(random_scopes(len(HOSTILE_NAMES)), HOSTILE_NAMES)]
    return run(scopes, command=HOSTILE_NAMES, machine=machine(text), warnings=[text], notes=[text],
               unmeasured=[text], ranks=[{"rank": 0, "host": text}])


def printable(name):
    return name.replace("\n", "\\n").replace("\r", "\\x0d").replace("\x1b", "\\x1b")
