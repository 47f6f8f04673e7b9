"""Builds and runs floor.c, which only reads, hashes and writes as much as a workload must."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.contender import Work, cores
from harness.environments import Cache, SetupError
from harness.workloads import Workload

_SOURCE = Path(__file__).with_suffix(".c")
_FLOAT_BYTES = 4


def _run(*command: object) -> str:
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    except OSError as error:
        raise SetupError(f"no floor: {error}") from error
    if done.returncode != 0:
        raise SetupError(f"no floor: {done.stderr.strip()}")
    return done.stdout


def build(cache: Cache) -> Path:
    program = cache.root / "floor"
    if not program.exists() or program.stat().st_mtime < _SOURCE.stat().st_mtime:
        compiler = os.environ.get("CC", "cc").split()
        _run(*compiler, "-O2", "-march=native", "-pthread", _SOURCE, "-o", program)
    return program


def written_bytes(workload: Workload) -> int:
    source = workload.source
    pixel = workload.channels * (_FLOAT_BYTES if source.is_arrays else 1) + source.has_masks
    return workload.size**2 * pixel


@dataclass(frozen=True)
class Floor:
    program: Path
    work: Work  # Stoker's
    read_bytes: int

    def stream(self, seconds: float) -> tuple[float, float]:
        """Samples a second, and CPU seconds a sample."""
        workload = self.work.workload
        is_arrays = workload.source.is_arrays
        files = (self.work.files if is_arrays else self.work.data).rglob("*")
        largest = max(files, key=lambda path: path.stat().st_size)
        sizes = (self.read_bytes, written_bytes(workload), workload.batch_size)
        mode = "memory" if is_arrays else "file"
        rate, cpu = _run(self.program, largest, mode, *sizes, cores(), seconds).split()
        return float(rate), float(cpu)
