"""The process that holds one loader: python -m harness.worker NAME DATA.

It answers each line of JSON on stdin, a method of Session with its arguments, with one on stdout.
"""

import gc
import importlib.metadata
import json
import multiprocessing
import os
import shutil
import sys
import time
import traceback
from dataclasses import asdict, replace
from pathlib import Path

import loaders
from harness import check, data, memory
from harness.contender import Batches, Contender, Setting, Work, cores
from harness.workloads import TRAINING, WORKLOADS
from loaders import stoker_loader

# The consumer outruns every loader, so little waits in a queue when the process is stopped. The
# warm-up uses that up, and fills the processor's caches again.
WARM_UP_SECONDS = 0.2


def _cpu_seconds() -> float:
    """Of this process and its loader's worker processes."""
    ticks = 0
    for child in multiprocessing.active_children():
        fields = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = fields[11:13]
        ticks += int(user) + int(system)
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


class Session:
    def __init__(self, contender: Contender, root: Path) -> None:
        self._contender = contender
        self._root = root
        self._work: Work = data.work_in(root, TRAINING, contender)
        self._batches: Batches | None = None

    def versions(self) -> dict[str, str]:
        found = {}
        for name in self._contender.packages:
            try:
                found[name] = importlib.metadata.version(name)
            except importlib.metadata.PackageNotFoundError:
                found[name] = "(not installed by pip)"
        return found

    def select(self, name: str, on_probe: bool) -> None:
        """Names the workload that the other methods act on."""
        workload = WORKLOADS[name].on_probe() if on_probe else WORKLOADS[name]
        self._work = data.work_in(self._root, workload, self._contender)

    def pack(self) -> float:
        """Writes the packed copy afresh. Returns the seconds taken."""
        assert self._contender.pack
        # Aside, so that a run cut short leaves the kept copy whole.
        aside = self._work.data.with_suffix(".new")
        shutil.rmtree(aside, ignore_errors=True)
        aside.mkdir()
        start = time.perf_counter()
        self._contender.pack(replace(self._work, data=aside))
        seconds = time.perf_counter() - start
        shutil.rmtree(self._work.data, ignore_errors=True)
        aside.rename(self._work.data)
        return seconds

    def start(self, setting: Setting) -> None:
        """Makes the loader in place of any other, and checks the form of its batches."""
        self.stop()
        self._batches = self._contender.batches(self._work, **setting)
        check.form(self._work.workload, self._contender, *next(self._batches))

    def stop(self) -> None:
        if self._batches:
            self._batches.close()
            self._batches = None
            gc.collect()  # some loaders end their workers only when collected

    def stream(self, seconds: float) -> tuple[float, float]:
        """Warms up, then returns images a second and CPU seconds an image."""
        self._consume(WARM_UP_SECONDS)
        cpu = _cpu_seconds()
        images, elapsed = self._consume(seconds)
        return images / elapsed, (_cpu_seconds() - cpu) / images

    def examine(self) -> dict[str, float]:
        assert self._batches
        return check.observe(self._work, self._batches)

    def bytes_read(self) -> float:
        return stoker_loader.bytes_read(self._work)

    def memory(self) -> dict[str, int]:
        return asdict(memory.measure(self._work))

    def _consume(self, min_seconds: float) -> tuple[int, float]:
        """A turn is a batch for each core: workers that make a batch each deliver in bursts."""
        assert self._batches
        images = 0
        elapsed = 0.0
        turn = range(cores())
        start = time.perf_counter()
        while elapsed < min_seconds:
            for _ in turn:
                images += next(self._batches)[0].shape[0]
            elapsed = time.perf_counter() - start
        return images, elapsed


def main(name: str, root: str) -> None:
    # Peers print as they please, so the replies get stdout to themselves.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    session = Session(loaders.discover()[name], Path(root))
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(session, method)(*arguments)), file=replies, flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception:  # noqa: BLE001 (whatever a peer raises is logged)
        traceback.print_exc()
        os._exit(1)  # an orderly exit would wait for a peer's threads
