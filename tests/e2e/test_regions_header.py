"""roofline.h under each compiler and standard."""

import re
import subprocess

import pytest

import harness
import marked

STRICT = "-Wall -Wextra -pedantic -Wshadow -Wconversion -Werror"
STANDARDS = {"c": ["c89", "c99", "c11", "c17"], "c++": ["c++11", "c++14", "c++17", "c++20"]}
FLOPS_A_ROUND = {"variable": 1, "constant": 1, "expression": 2, "integer": 1, "vector": 2,
                 "array": 1, "structure": 1, "member": 1, "pointer": 1, "extended": 1}
BUILDS = [("gcc", "c"), ("clang", "c"), ("g++", "c++"), ("clang++", "c++")]


def check(compiler, language, *flags, text):
    harness.need_program(compiler)
    done = subprocess.run([compiler, "-x", language, "-fsyntax-only", f"-I{marked.INCLUDE}",
                           *STRICT.split(), *flags, "-"],
                          input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("compiler, language", BUILDS)
def test_no_warning_in_any_standard(compiler, language):
    for standard in STANDARDS[language]:
        check(compiler, language, f"-std={standard}",
              text=(harness.PROGRAMS / "regions/keep.c").read_text())


def test_names_of_the_c_library_stay_free():
    check("gcc", "c", text="#include <roofline.h>\nint socket, read, getenv, syscall;\n")
    check("g++", "c++", "-Wold-style-cast", text='extern "C" {\n#include <roofline.h>\n}\n')


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    source = tmp_path_factory.mktemp("keep") / "keep.cpp"
    source.write_text((harness.PROGRAMS / "regions/keep.c").read_text())
    return {compiler: harness.compiled(source if language == "c++" else "regions/keep.c",
                                       f"-O3 {STRICT}", compiler) for compiler, language in BUILDS}


def test_keep_keeps_the_work(roofline, programs):
    run = roofline.measure("sh", "-ec", "; ".join(map(str, programs.values())))
    for compiler, program in programs.items():
        found = {re.match(r"\w+", each["name"])[0]: each["flops"]["total"]
                 for each in run["functions"]
                 if each["module"] == str(program) and each["flops"]["total"]}
        assert found == {name: 1000 * flops for name, flops in FLOPS_A_ROUND.items()}, compiler


def test_keep_adds_no_instruction(programs):
    for compiler, program in programs.items():
        listing = subprocess.run(["objdump", "-dC", "--no-show-raw-insn", program], check=True,
                                 capture_output=True, text=True).stdout
        assert re.search(r"<nothing_added.*>:\n(.*endbr64.*\n)?.*\tret", listing), compiler
