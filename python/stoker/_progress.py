"""Shows on stderr how packing is going."""

import sys
import time
from typing import Protocol

_BAR_WIDTH = 24
_SECONDS_BETWEEN_LOG_LINES = 10
_ERASE_LINE = "\r\x1b[K"


class Counts(Protocol):
    """As in a stoker_pack_progress."""

    packed: int
    skipped: int
    total: int
    stored_bytes: int


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}:{seconds:02}"


class Progress:
    """A bar on a terminal, and elsewhere a line now and then. Warnings show even if not `shown`."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._has_bar = shown and sys.stderr is not None and sys.stderr.isatty()
        self._start = self._last_line = time.monotonic()
        self._summary = ""

    def update(self, progress: Counts) -> None:
        if not self._shown:
            return
        now = time.monotonic()
        done, total = progress.packed + progress.skipped, progress.total
        rate = done / max(now - self._start, 1e-6)
        self._summary = (
            f"Packed {progress.packed:,} image{'' if progress.packed == 1 else 's'}"
            f" into {progress.stored_bytes / 1e6:,.1f} MB in {now - self._start:,.1f} s"
        )
        if progress.skipped:
            self._summary += f", and skipped {progress.skipped:,}"

        line = f"{done:,} of {total:,} files" if total >= 0 else f"{done:,} files"
        line += f", {rate:,.0f} a second"
        if 0 < done <= total:
            line += f", {_clock((total - done) / rate)} left"
        if self._has_bar:
            import shutil  # slow to import, and seldom needed

            bar = "#" * (_BAR_WIDTH * done // total if total > 0 else 0)
            self._write(f"[{bar:{_BAR_WIDTH}}] {line}"[: shutil.get_terminal_size().columns - 1])
        elif now - self._last_line >= _SECONDS_BETWEEN_LOG_LINES:
            self._last_line = now
            self._write(f"{line}\n")

    def warn(self, message: str) -> None:
        self._write(f"stoker: warning: {message}\n")

    def finish(self, succeeded: bool) -> None:
        self._write(f"{self._summary}\n" if succeeded and self._summary else "")

    def _write(self, text: str) -> None:
        if sys.stderr is not None:
            sys.stderr.write(_ERASE_LINE + text if self._has_bar else text)
            sys.stderr.flush()
