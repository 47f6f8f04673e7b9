"""Follows the resident memory of a process as it runs Stoker's loader."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from harness.contender import Work
from loaders import stoker_loader

SETTLING_EPOCHS = 10
EPOCHS = 60
# A trainer is slower than the loader. Without a pause the queue would never fill.
PAUSE_SECONDS = 0.1


@dataclass(frozen=True)
class Memory:
    """Sizes in bytes. Growth is the peak of resident memory over that before the loader."""

    queue: int
    settled_growth: int  # in the first SETTLING_EPOCHS
    growth: int  # in all EPOCHS


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def measure(work: Work) -> Memory:
    """Needs a process that has neither packed nor loaded, whose freed memory would be reused."""
    import stoker.transforms  # noqa: F401 (importing is no part of the loader's memory)

    before = peak = _resident_bytes()
    loader = stoker_loader.make_loader(work)
    queue = 0
    growths = []
    for _ in range(EPOCHS):
        for index, _batch in enumerate(loader):
            if index == 0:
                time.sleep(PAUSE_SECONDS)
                queue = max(queue, loader.stats()["queue_bytes"])
            peak = max(peak, _resident_bytes())
        growths.append(peak - before)
    loader.close()
    return Memory(queue, growths[SETTLING_EPOCHS - 1], growths[-1])
