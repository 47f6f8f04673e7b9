"""What `meson install` gives to a C programmer."""

import shutil
import sys
from pathlib import Path

import pytest
from installing import BUILD, ROOT, run

LIBRARIES = ("stoker", "stoker-pack")
PACKER = """
#include <stoker/stoker.h>

/* Stoker has functions of these names inside. */
int buffer_reserve = 1, store_open = 2;

int main(int count, char **words) {
  stoker_dataset *dataset;
  return count != 3 || stoker_pack(words[1], words[2], NULL, NULL) ||
         stoker_dataset_open(words[2], NULL, &dataset, NULL);
}
"""


@pytest.fixture(scope="module")
def prefix(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    tools = Path(sys.executable).parent
    options = {"cwd": repository, "NINJA": str(tools / "ninja")}
    run(tools / "meson", "setup", BUILD, "--prefix", folder, "--libdir", "lib", **options)
    run(tools / "meson", "install", "-C", BUILD, **options)
    shutil.rmtree(repository / BUILD)
    return folder


def build(prefix, source, program, names, is_static):
    """As docs/c-api.md says to."""
    query = ["pkg-config", "--cflags", "--libs", *names, *["--static"] * is_static]
    flags = run(*query, PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig")).split()
    if is_static:
        flags = [f"-l:lib{flag[2:]}.a" if flag[2:] in LIBRARIES else flag for flag in flags]
    run("cc", source, "-o", program, *flags, "-lm", f"-Wl,-rpath,{prefix}/lib")
    assert ("libstoker" in run("ldd", program)) != is_static
    return program


@pytest.mark.parametrize("is_static", [False, True], ids=["shared", "static"])
def test_programs_pack_and_train(prefix, is_static, tmp_path):
    for shade in (20, 230):
        image = tmp_path / f"images/{shade}/0.ppm"
        image.parent.mkdir(parents=True)
        image.write_bytes(b"P6 32 32 255 " + bytes([shade]) * 32 * 32 * 3)
    (tmp_path / "packer.c").write_text(PACKER)
    packer = build(prefix, tmp_path / "packer.c", tmp_path / "packer", LIBRARIES, is_static)
    trainer = build(prefix, ROOT / "examples/train.c", tmp_path / "train", ["stoker"], is_static)

    run(packer, "images", "data", cwd=tmp_path)
    run(prefix / "bin/stoker", "verify", "data", cwd=tmp_path)
    assert "2 of 2 right" in run(trainer, "data", cwd=tmp_path).splitlines()[-1]


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_library_defines_only_its_public_names(prefix, name):
    lines = (ROOT / f"tests/api/lib{name}.txt").read_text().splitlines()
    public = {line.split(":")[0] for line in lines}
    for option, suffix in (("--dynamic", "so"), ("--extern-only", "a")):
        library = prefix / f"lib/lib{name}.{suffix}"
        listing = run("nm", option, "--defined-only", "--format=just-symbols", library)
        assert set(listing.split()) == public


def test_the_man_page_is_installed(prefix):
    installed = prefix / "share/man/man1/stoker.1"
    assert installed.read_text() == (ROOT / "docs/stoker.1").read_text()
