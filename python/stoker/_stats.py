"""A loader's statistics, which read as a verdict."""

import textwrap
from typing import Any

_LINE_WIDTH = 88
_STAGES = {
    "reading": "read_seconds",
    "decoding": "decode_seconds",
    "augmenting": "augment_seconds",
    "uploading": "upload_seconds",
}


def _row(name: str, seconds: float, share: float, whole: str) -> str:
    return f"  {name:<11}{seconds:9.2f} s {share:5.0%} of {whole}"


class Stats(dict[str, Any]):
    """Counts and times. Printed, it says what limits the loop and what to change."""

    __module__ = "stoker"

    def __repr__(self) -> str:
        if "verdict" not in self:  # the caller took it out
            return super().__repr__()
        stages = {name: self[member] for name, member in _STAGES.items()}
        work = sum(stages.values()) or 1
        threads = f"{self['threads']} thread{'' if self['threads'] == 1 else 's'}"
        total = f"{self['samples']:,} images in {self['seconds']:,.1f} s"
        lines = [
            textwrap.fill(self["verdict"], _LINE_WIDTH),
            "",
            f"{total}: {self['images_per_second']:,.0f} a second, on {threads}",
            *(_row(name, time, time / work, "the loader's work") for name, time in stages.items()),
            _row("waiting", self["wait_seconds"], self["waiting_share"], "the trainer's time"),
        ]
        if self.get("skipped"):
            lines.append(f"Corrupt samples that were replaced: {self['skipped']:,}")
        return "\n".join(lines)
