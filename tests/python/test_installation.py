"""Programs built outside the tree, against what `cmake --install` leaves."""

import os
import re
import shutil
import subprocess

import nnfw
import pytest
from conftest import ROOT

FIXTURES = ROOT / "tests/capi/fixtures"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wno-missing-field-initializers"]


def run(*command, **environment):
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after its installation, which must not matter."""
    first = tmp_path_factory.mktemp("installation") / "first"
    run("cmake", "--install", nnfw.BUILD, "--prefix", first, "--strip")
    assert not list(first.rglob("*onert*"))
    run("cmake", "--install", nnfw.BUILD, "--prefix", first, "--component", "onert")
    return first.rename(first.with_name("prefix"))


@pytest.fixture
def library(prefix):
    return next(prefix.rglob("libsnugfit_nnfw.so"))


@pytest.fixture
def programs(tmp_path):
    return shutil.copytree(ROOT / "tests/capi/programs", tmp_path / "programs")


def test_cmake_finds_both_apis(prefix, programs):
    run("cmake", "-GNinja", "-S", programs, "-B", programs, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", programs)
    assert "\n0 losses are wrong" in run(programs / "series_in_c", FIXTURES)
    assert run(programs / "first_loss", FIXTURES / "dense.circle") == "13.7500\n"


@pytest.mark.parametrize(
    ("package", "compiler", "source", "argument", "printed"),
    [
        ("snugfit-nnfw", "cc -std=c99", "series.c", "", "0 losses are wrong"),
        ("onert", "c++ -std=c++14", "series.cc", "", "0 losses are wrong"),
        ("snugfit", "c++ -std=c++23", "first_loss.cc", "dense.circle", "13.7500"),
    ],
)
def test_pkg_config_finds_each(library, programs, package, compiler, source, argument, printed):
    folder = str(library.parent)
    flags = run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=f"{folder}/pkgconfig")
    program = programs / "program"
    run(*compiler.split(), *STRICT, programs / source, *flags.split(), "-o", program)
    assert run(program, FIXTURES / argument, LD_LIBRARY_PATH=folder).splitlines()[-1] == printed


@pytest.mark.parametrize("standard", ["c99", "c23", "c++11", "c++23"])
def test_each_header_stands_alone_in_old_and_new_standards(prefix, standard):
    language = standard.rstrip("0123456789")
    headers = list(prefix.glob("include/nnfw/*.h"))
    assert len(headers) == 4
    run("cc", f"-x{language}", f"-std={standard}", *STRICT, "-fsyntax-only", *headers)


def test_the_tools_find_their_library(prefix):
    assert run(prefix / "bin/onert_train", "--version") == "onert_train (nnfw runtime: v1.31.0)\n"


def test_the_shared_library_is_small_and_needs_little(library):
    assert library.stat().st_size < 5_000_000
    needed = set(re.findall(r"NEEDED.*\[lib([^.]+)", run("readelf", "--dynamic", library)))
    assert needed <= {"c", "m", "gcc_s", "stdc++", "z"}


def test_the_exports_are_the_headers_functions_and_all_are_tested(prefix, library):
    headers = "".join(path.read_text() for path in prefix.glob("include/nnfw/*.h"))
    declared = set(re.findall(r"^NNFW_STATUS (\w+)\(", headers, re.MULTILINE))
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library)
    assert {symbol.split("(")[0] for symbol in symbols.splitlines()} == declared
    assert declared <= set(re.findall(r"\w+", (ROOT / "tests/capi/states_test.cc").read_text()))
