"""Runs a measurement in a process of its own, which holds all its threads to some cores."""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from on_gpu.setting import Setting

TIMEOUT_SECONDS = 400  # a hang costs its own figure, not the run


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    failure: str = ""
    lacks: str = ""  # what kept it from running at all


def run(
    function: Callable[[Setting], Any],
    setting: Setting,
    cores: int | None = None,
    variables: Mapping[str, str] | None = None,
) -> Outcome:
    allowed = sorted(os.sched_getaffinity(0))
    if cores and cores > len(allowed):
        return Outcome(lacks=f"{cores} cores")
    print(f"Running {function.__name__}", file=sys.stderr)
    result = setting.folder / "outcome.json"
    arguments = (function.__module__, function.__name__, result, setting.rounds, setting.seconds)
    try:
        subprocess.run(
            [sys.executable, "-m", __name__, *map(str, arguments)],
            cwd=Path(__file__).parent.parent,
            # JAX would take most of the GPU.
            env={**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **(variables or {})},
            preexec_fn=lambda: os.sched_setaffinity(0, allowed[:cores]),
            stdout=sys.stderr,
            timeout=TIMEOUT_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        return Outcome(failure="it hung")
    except subprocess.CalledProcessError as error:
        return Outcome(failure=f"status {error.returncode}; its messages are above")
    return Outcome(**json.loads(result.read_text()))


def _main(module: str, name: str, result: str, rounds: str, seconds: str) -> None:
    function = getattr(importlib.import_module(module), name)
    try:
        outcome = {"value": function(Setting(Path(result).parent, int(rounds), float(seconds)))}
    except ModuleNotFoundError as error:
        outcome = {"lacks": f"the module {error.name}"}
    Path(result).write_text(json.dumps(outcome))


if __name__ == "__main__":
    _main(*sys.argv[1:])
