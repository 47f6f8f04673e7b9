"""Completes a wheel that auditwheel has filled: finish_wheel.py UNPACKED_WHEEL CONDA_PREFIX"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
PREFIX = "stoker_bundled_"
# Its licence lets the user put another build in its place, so its symbols keep their names.
REPLACEABLE = "libcsv"
# Not Lerc's code: see no_lerc.c.
OURS = "libLerc"
COMPILED_IN = ("libarchive", "xxhash")
SYSTEM_LICENCES = {
    "libcsv3": ("/usr/share/doc/libcsv3/copyright", "/usr/share/common-licenses/LGPL-2.1"),
    "libstb-dev": ("/usr/share/doc/libstb-dev/copyright",),
}


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def exports(library: Path) -> set[str]:
    """Without the absolute symbols, which only name versions."""
    lines = output("nm", "--dynamic", "--defined-only", library).splitlines()
    return {name.split("@")[0] for _, kind, name in map(str.split, lines) if kind != "A"}


def rename_symbols(bundled: list[Path], users: list[Path]) -> None:
    """Gives the bundled libraries' symbols names that no other copy of them has.

    auditwheel renames only the files. Once another package loads its own libjpeg with RTLD_GLOBAL,
    Stoker's calls would go there. RTLD_DEEPBIND would prevent that too, but crashes under a
    preloaded allocator such as tcmalloc.
    """
    renamed = [library for library in bundled if not library.name.startswith(REPLACEABLE)]
    with tempfile.NamedTemporaryFile("w") as table:
        for name in sorted(set().union(*map(exports, renamed))):
            print(name, PREFIX + name, file=table, flush=True)
        for binary in renamed + users:
            output("patchelf", "--rename-dynamic-symbols", table.name, binary)


def add_licences(folder: Path, bundled: list[Path], conda: Path) -> None:
    """Fails for a library whose licence it can't find."""
    packages = [json.loads(path.read_text()) for path in conda.glob("conda-meta/*.json")]
    owners = {file: package for package in packages for file in package["files"]}
    used = [package for package in packages if package["name"] in COMPILED_IN]
    for library in bundled:
        if not library.name.startswith((REPLACEABLE, OURS)):
            used.append(owners["lib/" + re.sub(r"-[0-9a-f]{8}\.", ".", library.name)])

    for package in used:
        licences = Path(package["extracted_package_dir"], "info", "licenses")
        shutil.copytree(licences, folder / "{name}-{version}".format(**package), dirs_exist_ok=True)
    for name, files in SYSTEM_LICENCES.items():
        target = folder / f"{name}-{output('dpkg-query', '-W', '-f', '${Version}', name)}"
        target.mkdir()
        for file in files:
            shutil.copy(file, target)
    shutil.copy(HERE / "NOTICE", folder)


def main(wheel: Path, conda: Path) -> None:
    (info,) = wheel.glob("*.dist-info")
    (script,) = wheel.glob("*.data/scripts/stoker")
    bundled = sorted(wheel.glob("stoker.libs/*"))

    rename_symbols(bundled, [*wheel.glob("stoker/*.so"), wheel / "stoker.scripts/stoker"])
    add_licences(info / "licenses/bundled", bundled, conda)
    # auditwheel's own launcher fails after `pip install --user` or `--target`.
    shutil.copyfile(HERE / "launcher.py", script)
    # The libraries are opened through cffi, and use none of Python's ABI.
    tags = info / "WHEEL"
    tags.write_text(re.sub(r"Tag: \w+-\w+-", "Tag: py3-none-", tags.read_text()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
