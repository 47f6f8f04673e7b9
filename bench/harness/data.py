"""The folder of prepared data: for each source, its files and each loader's packed copy."""

import shutil
from collections.abc import Callable
from pathlib import Path

from harness import photos
from harness.contender import Contender, Work
from harness.environments import Cache, Environment, SetupError
from harness.workloads import Source, Workload

_MAKER = Environment("sources", pip=("numpy", "pillow"))
_FILES = "files"


def work_in(root: Path, workload: Workload, contender: Contender) -> Work:
    folder = root / workload.source.folder
    return Work(workload, folder / _FILES, folder / contender.name)


def make_once(folder: Path, make: Callable[[], object]) -> None:
    """A run that was cut short leaves no stamp, so its half-made folder is made again."""
    stamp = folder.with_name(f"{folder.name}.done")
    if not (stamp.exists() and folder.exists()):
        stamp.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        make()
        stamp.touch()


class Data:
    def __init__(self, root: Path, photo_dir: Path, cache: Cache) -> None:
        """Raises SetupError if `root` holds anything but data made from these photos."""
        self.root = root
        self._photo_dir = photo_dir
        self._cache = cache
        jpegs = photos.find_jpegs(photo_dir)
        origin = f"{photo_dir}: {len(jpegs)} photos, {sum(p.stat().st_size for p in jpegs)} bytes\n"
        stamp = root / "origin.txt"
        root.mkdir(parents=True, exist_ok=True)
        if not any(root.iterdir()):
            stamp.write_text(origin)
        elif not stamp.exists() or stamp.read_text() != origin:
            raise SetupError(f"{root} wasn't made from these photos; give --data an empty folder")

    def files(self, source: Source) -> Path:
        """Makes the source's images if need be, or raises SetupError."""
        folder = self.root / source.folder / _FILES

        def make() -> None:
            self._cache.install(_MAKER)
            arguments = ("-m", "harness.sources", source.folder, folder, self._photo_dir)
            self._cache.run(_MAKER, self._cache.python(_MAKER), *arguments)

        make_once(folder, make)
        return folder
