"""The data and the work that all of the measurements share."""

import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import photos

DEVICE = "cuda"
SIZE = 224
BATCH_SIZE = 256
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

WARM_UP_SECONDS = 1.0
WARM_UP_BATCHES = 12  # more than any loader here has prefetched


@dataclass(frozen=True)
class Setting:
    folder: Path
    rounds: int
    seconds: float

    @property
    def photos(self) -> Path:
        return self.folder / "photos"

    @property
    def once(self) -> Path:
        """A data set of the photos."""
        return self.folder / "once.stoker"

    @property
    def repeated(self) -> Path:
        """A data set of many copies of them, too large for the processor's caches."""
        return self.folder / "repeated.stoker"


def pack(setting: Setting, least_bytes: float) -> None:
    import stoker

    stoker.pack(setting.photos, setting.once)
    copies = setting.folder / "copies"
    for copy in range(math.ceil(least_bytes / photos.folder_bytes(setting.once))):
        (copies / str(copy)).mkdir(parents=True)
        for path in setting.photos.glob("*/*"):
            os.link(path, copies / str(copy) / path.name)
    stoker.pack(copies, setting.repeated)


def training_steps() -> list[Any]:
    from stoker import transforms as T

    return [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip()]


def training_loader(setting: Setting, decode: Any, **options: Any) -> Any:
    import stoker
    from stoker import transforms as T

    return stoker.Loader(
        setting.repeated,
        batch_size=BATCH_SIZE,
        transform=[*training_steps(), T.Normalize(MEAN, STD)],
        shuffle=True,
        drop_last=True,
        dtype="float16",
        device=DEVICE,
        decode=decode,
        **options,
    )


def endless(loader: Any) -> Iterator[Any]:
    while True:
        yield from loader


def rate(step: Callable[[], int], seconds: float, synchronize: Callable[[], None]) -> float:
    """Images a second, after a warm-up. `step` gives how many it took."""

    def run(least_seconds: float, least_steps: int) -> float:
        images = steps = 0
        start = time.perf_counter()
        while steps < least_steps or time.perf_counter() - start < least_seconds:
            images += step()
            steps += 1
        synchronize()
        return images / (time.perf_counter() - start)

    run(WARM_UP_SECONDS, WARM_UP_BATCHES)
    return run(seconds, 1)
