"""What a run measured."""

import statistics
from dataclasses import dataclass, field

from harness.contender import Contender, Kind, Setting
from harness.memory import Memory
from harness.workloads import Workload

STOKER = "stoker"


@dataclass
class Timings:
    """One entry for each round."""

    images_per_second: list[float] = field(default_factory=list)
    cpu_seconds_per_image: list[float] = field(default_factory=list)

    def add(self, rate: float, cpu: float) -> None:
        self.images_per_second.append(rate)
        self.cpu_seconds_per_image.append(cpu)

    @property
    def rate(self) -> float:
        return statistics.median(self.images_per_second)

    @property
    def cpu_microseconds(self) -> float:
        return statistics.median(self.cpu_seconds_per_image) * 1e6


@dataclass
class Row(Timings):
    """One loader on one workload."""

    setting: Setting = field(default_factory=dict)
    trials: list[tuple[Setting, float]] = field(default_factory=list)  # with images a second
    checks: list[tuple[Setting, dict[str, float], list[str]]] = field(default_factory=list)
    disk_bytes: int = 0
    error: str = ""  # a row with an error has no figures


@dataclass
class Heat:
    """The loaders that ran one workload, by name."""

    workload: Workload
    rows: dict[str, Row]
    source_bytes: int = 0
    read_bytes: int = 0  # by Stoker, for a sample
    floor: Timings | None = None
    by_threads: dict[int, Timings] = field(default_factory=dict)

    def measured(self) -> dict[str, Row]:
        """The rows that have figures, fastest first."""
        rows = [item for item in self.rows.items() if item[1].images_per_second]
        return dict(sorted((i for i in rows if not i[1].error), key=lambda item: -item[1].rate))

    def failed(self) -> dict[str, Row]:
        return {name: row for name, row in self.rows.items() if row.error}

    def lead(self, peer: str | None) -> float | None:
        rows = self.measured()
        return rows[STOKER].rate / rows[peer].rate if STOKER in rows and peer in rows else None


@dataclass
class Results:
    cpu: str
    cores: int
    rounds: int
    seconds: float
    contenders: dict[str, Contender]
    heats: list[Heat]
    versions: dict[str, list[str]] = field(default_factory=dict)
    packed_per_second: dict[str, list[float]] = field(default_factory=dict)
    memory: Memory | None = None
    errors: list[str] = field(default_factory=list)  # of whatever has no row

    def fastest_peer(self, heat: Heat, unscaled: bool = False) -> str | None:
        """Of those that read JPEGs, where the source has any."""
        for name in heat.measured():
            contender = self.contenders[name]
            is_raw = contender.kind is Kind.RAW_PEER and not heat.workload.source.is_arrays
            is_barred = is_raw or (unscaled and contender.always_scales(heat.workload))
            if contender.kind is not Kind.STOKER and not is_barred:
                return name
        return None

    def failed(self) -> bool:
        rows = [row for heat in self.heats for row in heat.rows.values()]
        faults = [faults for row in rows for *_, faults in row.checks]
        return any([*self.errors, *faults, *(row.error for row in rows)])
