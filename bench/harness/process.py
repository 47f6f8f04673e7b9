"""Starts a worker in its loader's environment, and talks to it."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from harness.contender import Contender
from harness.environments import BENCH, Cache

# A loader that deadlocks costs its own row, not the run.
TIMEOUT_SECONDS = 300


class WorkerError(Exception):
    """A worker died or hung."""


class Worker:
    def __init__(self, contender: Contender, data: Path, cache: Cache, log: Path) -> None:
        self._log = log
        python = cache.python(contender.environment)
        with log.open("a") as output:
            self._process = subprocess.Popen(
                [python, "-m", "harness.worker", contender.name, data],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                bufsize=0,
                cwd=BENCH,
                env=cache.variables(contender.environment),
                start_new_session=True,  # so that signals reach the loader's own workers too
            )

    def call(self, method: str, *arguments: object) -> Any:
        """Runs a method of worker.Session. Between calls the worker is stopped, and uses no CPU."""
        assert self._process.stdin
        self._signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # _reply reports the death
            self._process.stdin.write(json.dumps([method, *arguments]).encode() + b"\n")
        reply = self._reply(method)
        self._signal(signal.SIGSTOP)
        return reply

    def close(self) -> None:
        if self._process.returncode is None:
            self._signal(signal.SIGKILL)
            self._process.wait()

    def _reply(self, method: str) -> Any:
        assert self._process.stdout
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not select.select([self._process.stdout], [], [], 1)[0]:
            if time.monotonic() > deadline:
                raise WorkerError(f"hung in {method}; see {self._log}")
            # A dead worker's children hold its pipe open. Leave it unreaped, for close().
            if os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                break
        else:
            if line := self._process.stdout.readline():
                return json.loads(line)
        raise WorkerError(f"failed in {method}; see {self._log}")

    def _signal(self, number: int) -> None:
        os.killpg(self._process.pid, number)
