"""Copies the photos into memory, and measures data sets."""

import shutil
from pathlib import Path


def find_jpegs(folder: Path) -> list[Path]:
    paths = sorted(folder.rglob("*"))
    return [path for path in paths if path.suffix.lower() in (".jpg", ".jpeg") and path.is_file()]


def stage(jpegs: list[Path], destination: Path) -> None:
    """Makes one class folder, so that every loader sees the same files and delivers labels."""
    folder = destination / "all"
    folder.mkdir(parents=True)
    for index, path in enumerate(jpegs):
        shutil.copyfile(path, folder / f"{index:08}.jpg")


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
