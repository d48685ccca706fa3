"""Shells, compilers and the runtimes of other languages behave as they do natively."""

import re
from pathlib import Path

import pytest

import harness
from hazards import assert_whole, flops

SOURCES = harness.PROGRAMS / "languages"


def same_output(roofline, *command, status=0):
    harness.need_program(command[0])
    native = roofline.native(*command)
    assert native.returncode == status and native.stdout, native.stderr
    run = roofline.measure(*command, status=status)
    assert run.stdout == native.stdout
    assert_whole(run)
    return run


def build(roofline, *command, **rest):
    harness.need_program(command[0])
    done = roofline.native(*command, **rest)
    assert done.returncode == 0, done.stderr


def test_a_shell_pipeline(roofline):
    same_output(roofline, "bash", "-c", """
        trap 'echo trapped' USR1; kill -USR1 $$
        seq 20000 | sort -r | gzip | gunzip | awk '{ sum += $1 } END { print sum }'
        yes | head -1; echo "${PIPESTATUS[@]}"
        diff <(echo a) <(echo b) & wait $!; exit $(($? + 6))""", status=7)


def test_a_compiler(roofline):
    source = harness.PROGRAMS / "float_adds.c"
    same_output(roofline, "sh", "-c", f"gcc -O2 -pipe {source} -o built && cksum built")


def test_perl_with_signals(roofline):
    same_output(roofline, "perl", "-e", r"""
        $SIG{ALRM} = sub { die "late\n" };
        eval { kill ALRM => $$; 1 while 1 }; print $@;
        $SIG{USR1} = sub { $got++ };
        if (!($child = fork)) { kill USR1 => getppid; exit 3 }
        waitpid $child, 0; print $? >> 8, " $got\n" """)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_python_multiprocessing(roofline, method):
    (roofline.folder / "pool.py").write_text(f"""import multiprocessing
def add_up(rounds):
    total = 0.0
    for _ in range(rounds):
        total += 0.5
    return total
if __name__ == "__main__":
    pool = multiprocessing.get_context("{method}").Pool(2)
    print(pool.map(add_up, [200000] * 4))
    pool.terminate()
""")
    assert 800000 <= flops(same_output(roofline, harness.PYTHON, "pool.py")) < 820000


def test_node_with_names_from_its_map(roofline):
    harness.need_program("node")
    run = roofline.measure("sh", "-c", 'echo $$; exec node --perf-basic-prof "$0"',
                           SOURCES / "sum.js")
    pid, total = run.stdout.split()
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert total == "20000000"
    assert_whole(run)
    assert flops(run) == pytest.approx(40e6, rel=0.01)
    named = [scope for scope in run["functions"] if re.search(r"addUp|sum\.js", scope["name"])]
    assert sum(scope["flops"]["total"] for scope in named) > 20e6


def test_the_jvm(roofline):
    build(roofline, "javac", "-d", ".", SOURCES / "Sum.java")
    assert flops(same_output(roofline, "java", "Sum")) == pytest.approx(2 * 1996e4, rel=0.01)


def test_go(roofline):
    build(roofline, "go", "build", SOURCES / "sum.go",
          env={"GOCACHE": str(roofline.folder / "cache"), "GOPROXY": "off"})
    run = same_output(roofline, roofline.folder / "sum")
    assert run.function("main.addUp")["flops"]["total"] == 40000000


def test_rust(roofline):
    build(roofline, "rustc", "-O", SOURCES / "sum.rs")
    run = same_output(roofline, roofline.folder / "sum")
    assert run.function("add_up")["flops"]["total"] == 4000000
