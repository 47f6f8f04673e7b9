"""The figures that Stoker promises, and whether a run met them."""

import statistics
from dataclasses import dataclass

from harness.memory import Memory
from harness.results import STOKER, Heat, Results
from harness.workloads import TRAINING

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


def _speed_targets(results: Results, heat: Heat) -> list[Target]:
    workload = heat.workload
    fastest = results.fastest_peer(heat)
    name = f"{workload.title}, against the fastest peer ({fastest or 'none ran'})"
    # The peer that failed might have been the fastest.
    found = [Target(name, None if heat.failed() else heat.lead(fastest), workload.lead)]
    for peer, lead in workload.further_leads:
        found.append(Target(f"{workload.title}, against {peer}", heat.lead(peer), lead))
    return found


def _size_targets(heat: Heat) -> list[Target]:
    sizes = {name: row.disk_bytes / heat.source_bytes for name, row in heat.measured().items()}
    return [
        Target("Size, against the JPEGs", sizes.get(STOKER), 1.18, is_ceiling=True),
        Target("Size with --store original", sizes.get("stoker-original"), 1.01, is_ceiling=True),
    ]


def _packing_target(results: Results) -> Target:
    rates = {name: statistics.median(each) for name, each in results.packed_per_second.items()}
    lead = rates[STOKER] / rates["ffcv-jpeg"] if {STOKER, "ffcv-jpeg"} <= set(rates) else None
    return Target("Packing, against FFCV's JPEG writer", lead, 1.5)


def _memory_targets(memory: Memory) -> list[Target]:
    beyond_queue = (memory.growth - memory.queue) / MB
    drift = (memory.growth - memory.settled_growth) / MB
    return [
        Target("Memory beyond the queue", beyond_queue, 64, " MB", is_ceiling=True),
        # Not zero: a worker's buffers grow when it first meets a larger crop.
        Target("Memory growth once settled", drift, 2, " MB", is_ceiling=True),
    ]


def evaluate(results: Results) -> list[Target]:
    found = []
    for heat in results.heats:
        found += _speed_targets(results, heat)
        if heat.workload == TRAINING:
            found += _size_targets(heat)
    if results.packed_per_second:
        found.append(_packing_target(results))
    return found + (_memory_targets(results.memory) if results.memory else [])
