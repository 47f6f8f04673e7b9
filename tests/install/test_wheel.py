"""The wheel that tools/wheel has left in dist/."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from installing import (
    FRAMEWORKS_PYTHON,
    HERE,
    NEWEST_PYTHON,
    OLDEST_PYTHON,
    ROOT,
    SYSROOT,
    assert_does_the_main_job,
    install,
    pip,
    run,
)

MOST_BYTES = 15_000_000
OLDEST_NEEDS = ("numpy==1.23.0", "cffi==1.15.0")
SYSTEM_LIBRARY = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|z)[.-]")


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/stoker-*.whl")
    return path


@pytest.fixture(scope="module")
def target(wheel, tmp_path_factory):
    """The wheel, in a folder for the frameworks' Python."""
    folder = tmp_path_factory.mktemp("target")
    pip(FRAMEWORKS_PYTHON, "install", "--no-deps", "--target", folder, wheel)
    return folder


def test_it_is_small_and_serves_any_python_on_glibc_2_28(wheel):
    assert wheel.stat().st_size <= MOST_BYTES
    assert "-py3-none-manylinux_2_28_" in wheel.name
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    minor = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)', report)
    assert minor, report
    assert int(minor[1]) <= 28


def test_it_holds_the_gpu_kernels(wheel):
    assert b".target sm_60" in zipfile.ZipFile(wheel).read("stoker/libstoker.so")


def test_it_holds_the_licences(wheel):
    names = "\n".join(zipfile.ZipFile(wheel).namelist())
    assert "licenses/LICENSE" in names
    for package in ("libjpeg-turbo", "libtiff", "libarchive", "xxhash", "libstb", "openssl"):
        assert re.search(rf"licenses/bundled/{package}-.*/\w", names), package
    assert re.search(r"licenses/bundled/libcsv.*/LGPL-2.1", names)


@pytest.mark.parametrize(
    ("python", "needs"), [(OLDEST_PYTHON, OLDEST_NEEDS), (NEWEST_PYTHON, ())], ids=["old", "new"]
)
def test_it_does_the_main_job(wheel, python, needs, tmp_path):
    installed = install(python, tmp_path / "environment", "--only-binary", ":all:", wheel, *needs)
    assert_does_the_main_job(installed, tmp_path)


def test_it_passes_the_tests_that_lean_on_its_libraries(target, tmp_path):
    """Those are newer than the system's, with which all the other tests run."""
    topics = ("archives", "bson", "decoding", "image_formats", "label_tables", "unpack")
    files = [ROOT / f"tests/python/test_{topic}.py" for topic in topics]
    command = [FRAMEWORKS_PYTHON, "-m", "pytest", "-q", "--basetemp", tmp_path / "t", *files]
    run(*command, cwd=tmp_path, PYTHONPATH=str(target), PATH=f"{target}/bin:{os.defpath}")


def test_its_command_runs_on_glibc_2_28_itself(target, tmp_path):
    (linker,) = SYSROOT.glob("lib64/ld-linux*")
    command = [linker, "--library-path", linker.parent, target / "stoker.scripts/stoker"]
    (tmp_path / "images").mkdir()
    (tmp_path / "images/one.pgm").write_bytes(b"P5 2 2 255 abcd")
    run(*command, "pack", "images", "out", cwd=tmp_path, LD_BIND_NOW="1")
    assert json.loads(run(*command, "info", "out", "--json", cwd=tmp_path))["records"] == 1


@pytest.mark.parametrize("is_first", [True, False], ids=["first", "last"])
def test_it_shares_no_symbol_with_pillow_opencv_or_pytorch(target, is_first, tmp_path):
    others = ["PIL._imaging", "PIL._webp", "cv2", "torch", "torchvision"]
    modules = ["stoker", *others] if is_first else [*others, "stoker"]
    command = [FRAMEWORKS_PYTHON, HERE / "neighbours.py", target / "bin/stoker", *modules]
    trace = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(tmp_path / "bindings")}
    run(*command, cwd=tmp_path, PYTHONPATH=str(target), **trace)

    # The dynamic linker has written down which library each one took each symbol from.
    lines = subprocess.check_output(["grep", "-hF", target, *tmp_path.glob("bindings.*")])
    bindings = re.findall(r"binding file (\S+) .* to (\S+) .* symbol `(\w+)'", lines.decode())
    assert any(symbol.endswith("jpeg_read_header") for _, _, symbol in bindings)
    crossing = [
        (user, owner, symbol)
        for user, owner, symbol in bindings
        if user.startswith(str(target)) != owner.startswith(str(target))
        and not any(SYSTEM_LIBRARY.match(Path(side).name) for side in (user, owner))
        and symbol not in ("stdin", "stdout", "stderr")  # glibc's, which programs hold copies of
    ]
    assert crossing == []
