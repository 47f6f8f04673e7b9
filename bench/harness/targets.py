"""The figures that Stoker promises, and whether a run met them."""

from dataclasses import dataclass

from harness.contender import Kind
from harness.results import STOKER, Results

MB = 1_000_000


@dataclass(frozen=True)
class Target:
    name: str
    value: float | None  # None where the run lacks a loader that it needs
    limit: float
    unit: str = "x"
    is_ceiling: bool = False

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "unmeasured"
        met = self.value <= self.limit if self.is_ceiling else self.value >= self.limit
        return "pass" if met else "short"

    def __str__(self) -> str:
        value = "" if self.value is None else f"{self.value:.3f}{self.unit}, "
        bound = "at most" if self.is_ceiling else "at least"
        return f"{self.verdict:<11}{self.name}: {value}{bound} {self.limit:g}{self.unit} wanted"


def _speed_targets(results: Results) -> list[Target]:
    rows = results.measured()

    def lead(peer: str) -> float | None:
        return rows[STOKER].rate / rows[peer].rate if STOKER in rows and peer in rows else None

    peers = [name for name, row in rows.items() if row.contender.kind is Kind.JPEG_PEER]
    fastest = peers[0] if peers else ""
    packing = None
    if STOKER in rows and "ffcv-jpeg" in rows:
        packing = rows[STOKER].pack_rate / rows["ffcv-jpeg"].pack_rate
    return [
        Target(f"Against the fastest JPEG peer ({fastest or 'none ran'})", lead(fastest), 6),
        Target("Against DataLoader with Pillow", lead("dataloader-pillow"), 12),
        Target("Against FFCV's raw pixels", lead("ffcv-raw"), 1),
        Target("Packing, against FFCV's JPEG writer", packing, 1.5),
    ]


def _size_targets(results: Results) -> list[Target]:
    sizes = {name: row.disk_bytes / results.photo_bytes for name, row in results.measured().items()}
    return [
        Target("Size, against the JPEGs", sizes.get(STOKER), 1.18, is_ceiling=True),
        Target("Size with --store original", sizes.get("stoker-original"), 1.01, is_ceiling=True),
    ]


def _memory_targets(results: Results) -> list[Target]:
    beyond_queue = drift = None
    if memory := results.memory:
        beyond_queue = (memory.growth - memory.queue) / MB
        drift = (memory.growth - memory.settled_growth) / MB
    return [
        Target("Memory beyond the queue", beyond_queue, 64, " MB", is_ceiling=True),
        # Not zero: a worker's buffers grow when it first meets a larger crop.
        Target("Memory growth once settled", drift, 2, " MB", is_ceiling=True),
    ]


def evaluate(results: Results) -> list[Target]:
    return _speed_targets(results) + _size_targets(results) + _memory_targets(results)
