"""Builds the programs that the tests of regions share."""

import harness

INCLUDE = harness.SOURCE / "include"
PYTHON_ENVIRONMENT = {"PYTHONPATH": str(INCLUDE / "python"), "PYTHONDONTWRITEBYTECODE": "1"}


def markers(flags=""):
    return harness.compiled("regions/markers.c", f"-O1 -g -no-pie -fopenmp {flags}")


def library(name="in_library"):
    return harness.compiled("regions/library.c", f"-O2 -shared -fPIC -DNAME={name}")


def fortran():
    return harness.compiled(
        INCLUDE / "roofline.f90", "-O0 -std=f2008 -Wall -Wextra -pedantic -Werror "
        f"{harness.PROGRAMS / 'regions/marked.f90'} {library()}")


def python():
    return harness.PYTHON, "-S", harness.PROGRAMS / "regions/python_driver.py", library()


def figures(run):
    """Each region's calls, FLOPs and own FLOPs."""
    return {region["name"]: (region["calls"], region["flops"]["total"],
                             region["self"]["flops"]["total"]) for region in run["regions"]}


def warnings_of_regions(run):
    return [warning.split("\n")[0] for warning in run["warnings"] if "region" in warning]
