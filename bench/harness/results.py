"""What a run measured."""

import statistics
from dataclasses import asdict, dataclass, field
from typing import Any

from harness.contender import Contender
from harness.memory import Memory

STOKER = "stoker"


@dataclass
class Row:
    contender: Contender
    versions: dict[str, str] = field(default_factory=dict)
    disk_bytes: int = 0
    rates: list[float] = field(default_factory=list)  # images a second, one for each round
    pack_rates: list[float] = field(default_factory=list)
    error: str = ""  # a row with an error has no figures

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    @property
    def pack_rate(self) -> float:
        return statistics.median(self.pack_rates)

    def to_json(self) -> dict[str, Any]:
        described = {"title": self.contender.title, "note": self.contender.note}
        if self.error:
            return described | {"error": self.error}
        return described | {
            "versions": self.versions,
            "disk_bytes": self.disk_bytes,
            "images_per_second": self.rates,
            "packed_per_second": self.pack_rates,
        }


@dataclass
class Results:
    cpu: str
    cores: int
    photos: int
    photo_bytes: int
    rounds: int
    seconds: float
    rows: dict[str, Row]
    memory: Memory | None = None

    def measured(self) -> dict[str, Row]:
        """The rows that have figures, fastest first."""
        rows = [row for row in self.rows.values() if not row.error]
        return {row.contender.name: row for row in sorted(rows, key=lambda row: -row.rate)}

    def failed(self) -> list[Row]:
        return [row for row in self.rows.values() if row.error]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "rows": {name: row.to_json() for name, row in self.rows.items()},
            "memory": asdict(self.memory) if self.memory else None,
        }
