"""The order of a run. A loader that fails gets an error in its row, and the rest go on."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from harness import check, floor, photos
from harness.crew import Crew, progress
from harness.environments import SetupError
from harness.memory import Memory
from harness.process import WorkerError
from harness.results import STOKER, Heat, Results, Row, Timings
from harness.workloads import TRAINING

PACKERS = (STOKER, "ffcv-jpeg")
TRIAL_SHARE = 0.5  # of a round's length, for each setting and each number of threads
FLOOR_SHARE = 0.25
LARGE_STRETCH = 2  # a peer decodes few large photos in a round, and their crops vary

_T = TypeVar("_T")
_Step = Callable[[Heat, str, Row], None]


class Race:
    """Fills in `results`."""

    def __init__(self, results: Results, crew: Crew) -> None:
        self._results = results
        self._crew = crew

    def prepare(self, heat: Heat) -> None:
        self._each(heat, self._prepare)

    def check(self, heat: Heat) -> None:
        progress(f"Checking {heat.workload.name}")
        self._each(heat, self._check)

    def time(self, heat: Heat, threads: list[int]) -> None:
        began = time.monotonic()
        self._each(heat, self._start)
        least = self._floor(heat)
        for names in self._rounds(list(heat.rows)):
            self._each(heat, self._stream, names)
            if least and heat.floor:
                with self._noting_errors():
                    heat.floor.add(*least.stream(self._results.seconds * FLOOR_SHARE))
        for counts in self._rounds(threads):
            for count in counts:
                self._each(heat, self._streamer_with(count), [STOKER])
        self._each(heat, lambda _heat, name, _row: self._crew.call(name, "stop"))
        progress(f"Timed {heat.workload.name} in {time.monotonic() - began:.0f} s")

    def time_packing(self) -> None:
        progress("Timing the packers")
        names = [name for name in PACKERS if name in self._results.contenders]
        with self._noting_errors(), ExitStack() as stack:
            workers = {}
            for name in names:
                self._crew.prepare(name, TRAINING)
                workers[name] = stack.enter_context(self._crew.fresh_worker(name, TRAINING))
                workers[name].call("pack")  # pays for the imports, so it isn't timed
            for order in self._rounds(names):
                for name in order:
                    count = len(self._crew.work(name, TRAINING).jpegs())
                    rates = self._results.packed_per_second.setdefault(name, [])
                    rates.append(count / workers[name].call("pack"))

    def measure_memory(self) -> None:
        progress("Measuring memory")
        with self._noting_errors():
            self._crew.prepare(STOKER, TRAINING)
            with self._crew.fresh_worker(STOKER, TRAINING) as worker:
                self._results.memory = Memory(**worker.call("memory"))

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except (SetupError, WorkerError) as error:
            progress(f"  {error}")
            self._results.errors.append(str(error))

    def _rounds(self, items: list[_T]) -> Iterator[list[_T]]:
        """Every other round runs backwards, so that a drift in the machine favours nobody."""
        return (items[::-1] if index % 2 else items for index in range(self._results.rounds))

    def _each(self, heat: Heat, step: _Step, names: Sequence[str] | None = None) -> None:
        for name in names or heat.rows:
            row = heat.rows[name]
            try:
                if not row.error:
                    step(heat, name, row)
            except (SetupError, WorkerError) as error:
                progress(f"  {name}, {heat.workload.name}: {error}")
                row.error = str(error)

    def _seconds(self, heat: Heat, share: float = 1) -> float:
        return self._results.seconds * share * (LARGE_STRETCH if heat.workload.is_large else 1)

    def _prepare(self, heat: Heat, name: str, row: Row) -> None:
        self._crew.prepare(name, heat.workload)
        work = self._crew.work(name, heat.workload)
        heat.source_bytes = heat.source_bytes or photos.folder_bytes(work.files)
        row.disk_bytes = photos.folder_bytes(work.data) or heat.source_bytes

    def _select(self, heat: Heat, name: str) -> None:
        self._crew.call(name, "select", heat.workload.name, heat.workload.source.is_probe)
        for package, version in self._crew.call(name, "versions").items():
            known = self._results.versions.setdefault(package, [])
            if version not in known:
                known.append(version)

    def _check(self, heat: Heat, name: str, row: Row) -> None:
        self._select(heat, name)
        for setting in self._results.contenders[name].settings(heat.workload):
            self._crew.call(name, "start", setting)
            seen = self._crew.call(name, "examine")
            row.checks.append((setting, seen, check.faults(heat.workload, seen)))
        self._crew.call(name, "stop")

    def _start(self, heat: Heat, name: str, row: Row) -> None:
        """Leaves the loader running with its fastest setting."""
        self._select(heat, name)
        settings = self._results.contenders[name].settings(heat.workload)
        if len(settings) > 1:
            for setting in reversed(settings):  # the likeliest last, so that it can stay
                self._crew.call(name, "start", setting)
                rate, _cpu = self._crew.call(name, "stream", self._seconds(heat, TRIAL_SHARE))
                row.trials.append((setting, rate))
        row.setting = max(row.trials, key=lambda trial: trial[1])[0] if row.trials else settings[0]
        if not row.trials or row.setting != settings[0]:
            self._crew.call(name, "start", row.setting)

    def _stream(self, heat: Heat, name: str, row: Row) -> None:
        row.add(*self._crew.call(name, "stream", self._seconds(heat)))

    def _streamer_with(self, threads: int) -> _Step:
        def stream(heat: Heat, name: str, _row: Row) -> None:
            self._crew.call(name, "start", {"threads": threads})
            timing = self._crew.call(name, "stream", self._results.seconds * TRIAL_SHARE)
            heat.by_threads.setdefault(threads, Timings()).add(*timing)

        return stream

    def _floor(self, heat: Heat) -> floor.Floor | None:
        if STOKER not in heat.rows or heat.rows[STOKER].error:
            return None
        with self._noting_errors():
            heat.read_bytes = round(self._crew.call(STOKER, "bytes_read"))
            program = floor.build(self._crew.cache)
            heat.floor = Timings()
            return floor.Floor(program, self._crew.work(STOKER, heat.workload), heat.read_bytes)
        return None
