"""The loaders' processes, each started once, with their environments and packed data."""

import sys
from contextlib import closing
from typing import Any

from harness import data
from harness.contender import Contender, Work
from harness.environments import Cache, Environment, SetupError
from harness.process import Worker, WorkerError
from harness.workloads import Workload


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Crew:
    """Its methods raise SetupError or WorkerError. A worker that failed is replaced."""

    def __init__(self, contenders: dict[str, Contender], cache: Cache, folder: data.Data) -> None:
        self.cache = cache
        self.data = folder
        self._contenders = contenders
        self._workers: dict[str, Worker] = {}
        self._setups: dict[Environment, SetupError | None] = {}
        for name in contenders:
            cache.log(name).write_text("")

    def work(self, name: str, workload: Workload) -> Work:
        return data.work_in(self.data.root, workload, self._contenders[name])

    def prepare(self, name: str, workload: Workload) -> None:
        self._install(self._contenders[name].environment)
        self.data.files(workload.source)

        def pack() -> None:
            progress(f"Packing {workload.source.folder}: {name}")
            # Not in the lasting worker: FFCV's writer forks, which is unsafe once it has threads.
            with self.fresh_worker(name, workload) as worker:
                worker.call("pack")

        if self._contenders[name].pack:
            data.make_once(self.work(name, workload).data, pack)

    def fresh_worker(self, name: str, workload: Workload) -> "closing[Worker]":
        worker = self._new_worker(name)
        try:
            worker.call("select", workload.name, workload.source.is_probe)
        except BaseException:
            worker.close()
            raise
        return closing(worker)

    def call(self, name: str, method: str, *arguments: object) -> Any:
        if name not in self._workers:
            self._workers[name] = self._new_worker(name)
        try:
            return self._workers[name].call(method, *arguments)
        except WorkerError:
            self._workers.pop(name).close()
            raise

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def _new_worker(self, name: str) -> Worker:
        return Worker(self._contenders[name], self.data.root, self.cache, self.cache.log(name))

    def _install(self, environment: Environment) -> None:
        if environment not in self._setups:
            progress(f"Setting up: {environment.name}")
            self._setups[environment] = None
            try:
                self.cache.install(environment)
            except SetupError as error:
                self._setups[environment] = error
        if failure := self._setups[environment]:
            raise failure
