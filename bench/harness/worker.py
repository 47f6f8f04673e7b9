"""The process that holds one loader: python -m harness.worker NAME PHOTOS DATA.

It answers each line of JSON on stdin, a method of Session with its arguments, with one on stdout.
"""

import importlib.metadata
import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import loaders
import workloads
from harness import memory
from harness.contender import Contender, Work

# A loader fills its queue while the others run. The warm-up must use all of that up.
WARM_UP_SECONDS = 1.0
WARM_UP_BATCHES_PER_CORE = 6


class Session:
    def __init__(self, contender: Contender, work: Work) -> None:
        self._contender = contender
        self._work = work
        self._batches: Iterator[Any] = iter(())

    def versions(self) -> dict[str, str]:
        return {name: importlib.metadata.version(name) for name in self._contender.packages}

    def pack(self) -> float:
        """Writes the packed copy afresh. Returns the seconds taken."""
        assert self._contender.pack
        shutil.rmtree(self._work.data, ignore_errors=True)
        self._work.data.mkdir()
        start = time.perf_counter()
        self._contender.pack(self._work)
        return time.perf_counter() - start

    def start(self) -> None:
        """Makes the loader, and checks that its batches are what was asked for."""
        self._batches = self._contender.batches(self._work)
        images = next(self._batches)
        count, size = self._work.batch_size, self._work.size
        shape = tuple(images.shape)
        usual = [(count, size, size, 3), (count, 3, size, size)]
        if shape not in ([self._contender.shape] if self._contender.shape else usual):
            raise ValueError(f"a batch has the shape {shape}")
        if self._contender.dtype not in str(images.dtype):
            raise ValueError(f"a batch has the type {images.dtype}")

    def stream(self, seconds: float) -> float:
        """Warms up, then returns images a second."""
        self._consume(WARM_UP_SECONDS, WARM_UP_BATCHES_PER_CORE * self._work.cores)
        return self._consume(seconds, 1)

    def memory(self) -> dict[str, int]:
        return asdict(memory.measure(self._work))

    def _consume(self, min_seconds: float, min_batches: int) -> float:
        images = batches = 0
        elapsed = 0.0
        start = time.perf_counter()
        while elapsed < min_seconds or batches < min_batches:
            images += next(self._batches).shape[0]
            batches += 1
            elapsed = time.perf_counter() - start
        return float(images / elapsed)


def main(name: str, photos: str, data: str) -> None:
    # Peers print as they please, so the replies get stdout to themselves.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    contenders = loaders.discover() | workloads.contenders()
    session = Session(contenders[name], Work(Path(photos), Path(data)))
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(session, method)(*arguments)), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
