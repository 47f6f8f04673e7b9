"""The order of a run: install, pack, then interleaved rounds of packing and of loading."""

import sys
from collections.abc import Callable
from pathlib import Path

from harness import photos
from harness.contender import Work
from harness.environments import Cache, SetupError
from harness.memory import Memory
from harness.process import Worker, WorkerError
from harness.results import STOKER, Results, Row

PACKERS = (STOKER, "ffcv-jpeg")


def _progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Race:
    """Fills in `results`. A loader that fails gets an error in its row, and the rest go on."""

    def __init__(self, results: Results, cache: Cache, staged: Path, scratch: Path) -> None:
        self._results = results
        self._cache = cache
        self._staged = staged
        self._scratch = scratch
        self._workers: dict[str, Worker] = {}

    def run(self) -> None:
        self._install()
        try:
            self._each("Preparing", self._prepare)
            # Packing comes first: FFCV's writer forks, which is unsafe once its loader has threads.
            self._rounds("Packing", self._time_packing, PACKERS)
            self._each("Measuring memory", self._measure_memory, (STOKER,))
            self._each("Starting", lambda row: self._worker(row).call("start"))
            self._rounds("Loading", self._time_loading, tuple(self._results.rows))
        finally:
            for worker in self._workers.values():
                worker.close()

    def _install(self) -> None:
        rows = self._results.rows.values()
        for environment in dict.fromkeys(row.contender.environment for row in rows):
            _progress(f"Setting up: {environment.name}")
            try:
                self._cache.install(environment)
            except SetupError as error:
                _progress(f"  {error}")
                for row in rows:
                    if row.contender.environment == environment:
                        row.error = str(error)

    def _rounds(self, title: str, step: Callable[[Row], None], names: tuple[str, ...]) -> None:
        count = self._results.rounds
        for index in range(count):
            # Every other round runs backwards, so that a drift in the machine favours nobody.
            order = names[::-1] if index % 2 else names
            self._each(f"{title}, round {index + 1} of {count}", step, order)

    def _each(
        self, title: str, step: Callable[[Row], None], names: tuple[str, ...] | None = None
    ) -> None:
        for name in names or self._results.rows:
            row = self._results.rows.get(name)
            if row is None or row.error:
                continue
            _progress(f"{title}: {name}")
            try:
                step(row)
            except WorkerError as error:
                _progress(f"  {error}")
                row.error = str(error)
                self._worker(row).close()

    def _work(self, row: Row) -> Work:
        return Work(self._staged, self._scratch / row.contender.name)

    def _new_worker(self, row: Row, log_name: str) -> Worker:
        return Worker(row.contender, self._work(row), self._cache, self._cache.log(log_name))

    def _worker(self, row: Row) -> Worker:
        name = row.contender.name
        if name not in self._workers:
            self._workers[name] = self._new_worker(row, name)
        return self._workers[name]

    def _prepare(self, row: Row) -> None:
        row.versions = self._worker(row).call("versions")
        if row.contender.pack:
            self._worker(row).call("pack")  # pays for the imports, so it isn't timed
            row.disk_bytes = photos.folder_bytes(self._work(row).data)
        else:
            row.disk_bytes = self._results.photo_bytes

    def _time_packing(self, row: Row) -> None:
        row.pack_rates.append(self._results.photos / self._worker(row).call("pack"))

    def _time_loading(self, row: Row) -> None:
        row.rates.append(self._worker(row).call("stream", self._results.seconds))

    def _measure_memory(self, row: Row) -> None:
        worker = self._new_worker(row, "memory")
        try:
            self._results.memory = Memory(**worker.call("memory"))
        except WorkerError as error:
            _progress(f"  {error}")  # the row's other figures stand
        finally:
            worker.close()
