"""The results as text."""

import statistics

from harness import chart, memory, targets
from harness.results import STOKER, Results, Row
from harness.targets import MB


def table(header: list[str], rows: list[list[str]]) -> str:
    """A Markdown table, aligned for the terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "| " + " | ".join(map(str.ljust, cells, widths)) + " |"
        for cells in [header, ["-" * width for width in widths], *rows]
    )


def rate_cells(rates: list[float], stoker_rates: list[float]) -> list[str]:
    median = statistics.median(rates)
    lead = f"{statistics.median(stoker_rates) / median:.2f}x" if stoker_rates else ""
    return [f"{median:,.0f}", f"{min(rates):,.0f} to {max(rates):,.0f}", lead]


def _size_cells(row: Row, results: Results) -> list[str]:
    return [f"{row.disk_bytes / MB:,.1f}", f"{row.disk_bytes / results.photo_bytes:.3f}x"]


def _heading(results: Results) -> str:
    return (
        f"{results.photos:,} photos, {results.photo_bytes / MB:,.1f} MB. "
        f"{results.cpu}, {results.cores} cores. Rounds: {results.rounds} of {results.seconds:g} s."
    )


def versions(results: Results) -> str:
    pairs = [pair for row in results.measured().values() for pair in row.versions.items()]
    return ", ".join(f"{name} {version}" for name, version in sorted(set(pairs)))


def _loading(results: Results) -> str:
    rows = results.measured()
    stoker_rates = rows[STOKER].rates if STOKER in rows else []
    cells = [
        [
            row.contender.title,
            *rate_cells(row.rates, stoker_rates),
            *_size_cells(row, results),
            row.contender.note,
        ]
        for row in rows.values()
    ]
    cells += [[row.contender.title, *["-"] * 5, row.error] for row in results.failed()]
    return table(["Loader", "Images/s", "Range", "Stoker's lead", "MB", "Size", "Note"], cells)


def _packing(results: Results) -> str:
    rows = results.measured()
    stoker_rates = rows[STOKER].pack_rates if STOKER in rows else []
    cells = [
        [row.contender.title, *rate_cells(row.pack_rates, stoker_rates)]
        for row in rows.values()
        if row.pack_rates
    ]
    return table(["Packer", "Images/s", "Range", "Stoker's lead"], cells) if cells else ""


def _memory(results: Results) -> str:
    if not results.memory:
        return ""
    return (
        f"Stoker's memory: {results.memory.settled_growth / MB:.1f} MB after "
        f"{memory.SETTLING_EPOCHS} epochs and {results.memory.growth / MB:.1f} MB after "
        f"{memory.EPOCHS}, with a queue of {results.memory.queue / MB:.1f} MB."
    )


def _targets(results: Results) -> str:
    return "\n".join(map(str, targets.evaluate(results)))


def render(results: Results) -> str:
    parts = (_heading, versions, _loading, chart.text, _packing, _memory, _targets)
    return "\n\n".join(text for part in parts if (text := part(results)))
