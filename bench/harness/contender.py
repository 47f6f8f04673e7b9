"""What a file in loaders/ provides, and the work that it is given."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from harness.environments import Environment


@dataclass(frozen=True)
class Work:
    """RandomResizedCrop(size), horizontal flip, uint8, shuffled."""

    photos: Path  # class folders of JPEG files
    data: Path  # the loader's own folder, for its packed copy
    size: int = 224
    batch_size: int = 64

    @property
    def cores(self) -> int:
        return len(os.sched_getaffinity(0))

    def samples(self) -> list[tuple[Path, int]]:
        """Each photo with its label."""
        folders = sorted(self.photos.iterdir())
        return [
            (path, label)
            for label, folder in enumerate(folders)
            for path in sorted(folder.iterdir())
        ]


class Kind(Enum):
    STOKER = auto()
    JPEG_PEER = auto()  # decodes JPEGs in every epoch
    RAW_PEER = auto()  # reads stored pixels


@dataclass(frozen=True)
class Contender:
    """One row of the table. Its functions run in `environment`, and import what they need."""

    name: str
    title: str
    kind: Kind
    environment: Environment
    packages: tuple[str, ...]  # distributions whose versions the report gives
    # Yields image batches, NHWC or NCHW, without end.
    batches: Callable[[Work], Iterator[Any]]
    # Writes the packed copy into work.data. None for a loader that reads the photos themselves.
    pack: Callable[[Work], None] | None = None
    note: str = ""  # how its output differs from torchvision's
    shape: tuple[int, ...] = ()  # of a batch, if it isn't the one that Work describes
    dtype: str = "uint8"
