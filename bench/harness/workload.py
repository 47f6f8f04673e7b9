"""A further kind of work, on which Stoker races the usual way of doing it."""

from dataclasses import dataclass, replace

from harness.contender import Contender
from harness.report import rate_cells, table, versions
from harness.results import Results
from harness.targets import Target


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    stoker: Contender
    peers: tuple[Contender, ...]
    lead: float  # the target, over the fastest peer

    @property
    def contenders(self) -> tuple[Contender, ...]:
        return (self.stoker, *self.peers)

    def target(self, results: Results) -> Target:
        rows = results.measured()
        lead = None
        if all(each.name in rows for each in self.contenders):
            lead = rows[self.stoker.name].rate / max(rows[peer.name].rate for peer in self.peers)
        return Target(f"{self.title}, against the fastest peer", lead, self.lead)

    def table(self, results: Results) -> str:
        own = replace(
            results, rows={each.name: results.rows[each.name] for each in self.contenders}
        )
        rows = own.measured()
        stoker_rates = rows[self.stoker.name].rates if self.stoker.name in rows else []
        cells = [
            [row.contender.title, *rate_cells(row.rates, stoker_rates)] for row in rows.values()
        ]
        cells += [[row.contender.title, "-", "-", row.error] for row in own.failed()]
        return table([self.title, "Images/s", "Range", "Stoker's lead"], cells)


def render(workloads: list[Workload], results: Results) -> str:
    machine = f"{results.cpu}, {results.cores} cores."
    heading = f"{machine} Rounds: {results.rounds} of {results.seconds:g} s."
    tables = [workload.table(results) for workload in workloads]
    verdicts = "\n".join(str(workload.target(results)) for workload in workloads)
    return "\n\n".join([heading, versions(results), *tables, verdicts])
