"""An installed prefix and the Debian package work for a new user, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness

NOBODY = 65534
SUM = """
#include <roofline.h>
int main(void)
{
    volatile double sum = 0;
    roofline_begin("sum");
    for (int i = 0; i < 1000; i++)
        sum += 0.5;
    roofline_end("sum");
    return 0;
}
"""


def check(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class NewUser:
    """Someone who is not root, with an empty home and `prefix` on the search paths."""

    def __init__(self, place, prefix):
        self.home = Path(tempfile.mkdtemp(dir=place))
        self.identity = {}
        if os.geteuid() == 0:
            os.chown(self.home, NOBODY, NOBODY)
            self.identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.environment = {"HOME": str(self.home), "PATH": f"{prefix}/bin:/usr/bin:/bin",
                            "PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig"}
        shutil.copy(harness.MACHINE, self.home)
        (self.home / "sum.c").write_text(SUM)

    def __call__(self, script):
        return check("sh", "-ec", script, cwd=self.home, env=self.environment, **self.identity)

    def region_flops(self, command):
        self(f"roofline run --machine machine.json --engine instrument -o out -- {command}")
        assert "<svg" in (self.home / "out/roofline.svg").read_text()
        assert "<html" in (self.home / "out/report.html").read_text()
        [region] = json.loads((self.home / "out/run.json").read_text())["regions"]
        return region["flops"]["total"]


@pytest.fixture(scope="module")
def place():
    """Unlike pytest's own folders, it is open to other users."""
    with tempfile.TemporaryDirectory(prefix="roofline-install-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def prefix(place):
    check("cmake", "--install", harness.BUILD, "--strip", "--prefix", place / "first", umask=0o022)
    return (place / "first").rename(place / "moved prefix")


@pytest.fixture
def user(place, prefix):
    return NewUser(place, prefix)


def test_no_installed_file_names_the_build_or_the_first_prefix(place, prefix):
    for path in filter(Path.is_file, prefix.rglob("*")):
        for folder in harness.BUILD, harness.SOURCE / "machines", place / "first":
            assert bytes(folder) not in path.read_bytes(), path


def test_a_moved_prefix_finds_its_own_files_through_a_link(user, prefix):
    (user.home / "link").symlink_to(prefix / "bin/roofline")
    assert "epyc-9654" in user("./link machines")


def test_pkg_config_finds_the_header(user):
    user('eval "gcc -O2 $(pkg-config --cflags roofline) sum.c -o sum"')
    assert user.region_flops("./sum") == 1000


def test_cmake_finds_the_header_and_the_modules(user):
    harness.need_program("ninja")
    (user.home / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.13)
        project(sum C)
        find_package(roofline 0.1 REQUIRED)
        add_executable(sum sum.c)
        target_link_libraries(sum roofline::markers)
        add_custom_target(version ALL COMMAND roofline::roofline --version)
        file(COPY ${roofline_FORTRAN_SOURCE} ${roofline_PYTHON_DIR}/roofline.py DESTINATION .)
        """)
    assert user("roofline --version") in user("cmake -G Ninja -B build . && ninja -C build")
    assert user.region_flops("build/sum") == 1000
    for module in "roofline.f90", "python/roofline.py":
        shipped = user.home / "build" / Path(module).name
        assert shipped.read_text() == (harness.SOURCE / "include" / module).read_text()


def test_the_debian_package_names_its_libraries_and_runs(place):
    for program in "dpkg-shlibdeps", "file":
        harness.need_program(program)
    check("cpack", "--config", harness.BUILD / "CPackConfig.cmake", "-B", place / "deb")
    [package] = (place / "deb").glob("roofline_*.deb")
    check("dpkg-deb", "--extract", package, place / "root")
    usr = place / "root/usr"

    needed = re.findall(r"NEEDED +(\S+)", check(
        "objdump", "-p", usr / "bin/roofline", usr / "libexec/roofline/roofline-runtime"))
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", check("dpkg-deb", "--field", package, "Depends"))
    provided = {Path(line).name for line in check("dpkg", "--listfiles", *depends).splitlines()}
    assert needed and set(needed) <= provided
    assert not [name for name in depends if name.endswith("-dev")]
    for name in ("lib/python3/dist-packages/roofline.py", "share/man/man1/roofline.1.gz",
                 "share/zsh/vendor-completions/_roofline",
                 "share/bash-completion/completions/roofline"):
        assert (usr / name).is_file()

    user = NewUser(place, usr)
    user(f"gcc -O2 -I{usr}/include sum.c -o sum")
    assert user.region_flops("./sum") == 1000
