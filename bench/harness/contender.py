"""What a file in loaders/ provides, and the work that it is given."""

import os
from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from harness.environments import Environment
from harness.workloads import Workload

# Images, NHWC or NCHW, with their labels or masks, without end. Closing it stops the loader.
Batches = Generator[tuple[Any, Any], None, None]
Setting = dict[str, Any]


def cores() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Work:
    workload: Workload
    files: Path  # one class folder of images, or the arrays
    data: Path  # the loader's own folder, for its packed copy

    def jpegs(self) -> list[Path]:
        return sorted(self.files.glob("*/*.jpg"))

    def samples(self) -> list[tuple[Path, Path | int]]:
        """Each image with its mask or its label."""
        has_masks = self.workload.source.has_masks
        return [(path, path.with_suffix(".png") if has_masks else 0) for path in self.jpegs()]

    def arrays(self) -> tuple[Any, Any]:
        """N x H x W bytes, and N labels."""
        import numpy

        stored = numpy.load(self.files / "arrays.npz")
        return stored["images"], stored["labels"]


class Kind(Enum):
    STOKER = auto()
    PEER = auto()
    RAW_PEER = auto()  # stores decoded pixels, so it counts as no peer that reads JPEGs


@dataclass(frozen=True)
class Contender:
    """A loader. `batches` and `pack` run in `environment`, and import what they need."""

    name: str
    title: str
    kind: Kind
    environment: Environment
    packages: tuple[str, ...]  # distributions whose versions the report gives
    batches: Callable[..., Batches]  # takes a Work, and a setting as keywords
    # The settings worth trying on a workload, the likeliest first. None if it can't do the work.
    settings: Callable[[Workload], list[Setting]]
    # Writes the packed copy into work.data. None for a loader that reads the files themselves.
    pack: Callable[[Work], None] | None = None
    note: Callable[[Workload], str] = lambda _: ""  # how its output differs from torchvision's
    gives_floats: Callable[[Workload], bool] = lambda _: False  # from 0 to 1, in place of bytes
    always_scales: Callable[[Workload], bool] = lambda _: False  # takes a scaled IDCT unasked
