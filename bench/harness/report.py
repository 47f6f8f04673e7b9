"""The results as Markdown."""

import statistics

from harness import check, floor, memory, targets
from harness.contender import Setting
from harness.results import STOKER, Heat, Results, Timings
from harness.targets import MB

NONE = "-"


def table(header: list[str], rows: list[list[str]]) -> str:
    """A Markdown table, aligned for the terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "| " + " | ".join(map(str.ljust, cells, widths)) + " |"
        for cells in [header, ["-" * width for width in widths], *rows]
    )


def _rate(rate: float) -> str:
    return f"{rate:,.1f}" if rate < 100 else f"{rate:,.0f}"


def _range(rates: list[float]) -> str:
    return f"{_rate(min(rates))} to {_rate(max(rates))}"


def _cpu(timings: Timings) -> str:
    microseconds = timings.cpu_microseconds
    return f"{microseconds:.3f}" if microseconds < 10 else _rate(microseconds)


def _times(ratio: float | None) -> str:
    return NONE if ratio is None else f"{ratio:.2f}"


def _setting(setting: Setting) -> str:
    return ", ".join(f"{name}={value}" for name, value in setting.items())


def _titled(title: str, header: list[str], rows: list[list[str]]) -> str:
    return f"### {title}\n\n{table(header, rows)}" if rows else ""


def _heading(results: Results) -> str:
    versions = sorted(results.versions.items())
    return (
        f"{results.cpu}, {results.cores} cores. Rounds: {results.rounds} of {results.seconds:g} s. "
        + ", ".join(f"{name} {' and '.join(numbers)}" for name, numbers in versions)
    )


def _loaders(results: Results, heat: Heat) -> str:
    header = ["Loader", "Images/s", "Range", "CPU µs", "Stoker's lead", "Size", "Setting", "Output"]
    cells = [
        [
            results.contenders[name].title,
            _rate(row.rate),
            _range(row.images_per_second),
            _cpu(row),
            "" if name == STOKER else _times(heat.lead(name)),
            f"{row.disk_bytes / heat.source_bytes:.3f}",
            _setting(row.setting),
            results.contenders[name].note(heat.workload),
        ]
        for name, row in heat.measured().items()
    ]
    for name, row in heat.failed().items():
        cells.append([results.contenders[name].title, *[NONE] * (len(header) - 2), row.error])
    return _titled(heat.workload.title, header, cells)


def _leads(results: Results) -> str:
    cells = []
    for heat in results.heats:
        rows, peer = heat.measured(), results.fastest_peer(heat)
        if STOKER not in rows or not peer:
            continue
        unscaled = None if heat.workload.scaled_idct else results.fastest_peer(heat, unscaled=True)
        cells.append(
            [
                heat.workload.title,
                _rate(rows[STOKER].rate),
                results.contenders[peer].title,
                _rate(rows[peer].rate),
                _times(heat.lead(peer)),
                f"{heat.workload.lead:g}",
                _times(heat.lead(unscaled)),
            ]
        )
    header = ["Workload", "Stoker", "Fastest peer", "Its rate", "Lead", "Target", "Lead, unscaled"]
    return _titled("Images a second", header, cells)


def _floors(results: Results) -> str:
    cells = [
        [
            heat.workload.title,
            f"{heat.read_bytes:,}",
            f"{floor.written_bytes(heat.workload):,}",
            _rate(heat.floor.rate),
            _cpu(heat.floor),
            _rate(stoker.rate),
            _cpu(stoker),
            _times(heat.floor.rate / stoker.rate),
        ]
        for heat in results.heats
        if heat.floor and heat.floor.images_per_second and (stoker := heat.measured().get(STOKER))
    ]
    header = ["Workload", "Bytes read", "Written", "Floor/s", "CPU µs", "Stoker/s", "CPU µs"]
    return _titled("Floors", [*header, "Times the floor"], cells)


def _threads(results: Results) -> str:
    heats = [heat for heat in results.heats if heat.by_threads and STOKER in heat.measured()]
    counts = sorted({count for heat in heats for count in heat.by_threads})
    cells = []
    for heat in heats:
        rates = [heat.by_threads[count].rate for count in counts]
        cells.append([heat.workload.title, *(f"{_rate(r)} ({r / rates[0]:.2f}x)" for r in rates)])
    return _titled("Stoker's images a second, by threads", ["Workload", *map(str, counts)], cells)


def _packing(results: Results) -> str:
    cells = [
        [results.contenders[name].title, _rate(statistics.median(rates)), _range(rates)]
        for name, rates in results.packed_per_second.items()
    ]
    return _titled("Packing", ["Packer", "Images/s", "Range"], cells)


def _memory(results: Results) -> str:
    if not results.memory:
        return ""
    return (
        f"Stoker's memory: {results.memory.settled_growth / MB:.1f} MB after "
        f"{memory.SETTLING_EPOCHS} epochs and {results.memory.growth / MB:.1f} MB after "
        f"{memory.EPOCHS}, with a queue of {results.memory.queue / MB:.1f} MB."
    )


def _targets(results: Results) -> str:
    shown = targets.evaluate(results)
    # Stoker alone has nothing to say about the targets that need a peer.
    if len(results.contenders) <= 1:
        shown = [each for each in shown if each.value is not None]
    return "\n".join(f"    {each}" for each in shown)


def render(results: Results) -> str:
    parts = [
        _heading(results),
        _leads(results),
        *(_loaders(results, heat) for heat in results.heats if len(heat.rows) > 1 or heat.failed()),
        *(part(results) for part in (_floors, _threads, _packing, _memory, _targets)),
        *results.errors,
    ]
    return "\n\n".join(filter(None, parts))


def _checks(results: Results, heat: Heat) -> str:
    names = list(check.expected(heat.workload))
    cells = []
    for name, row in heat.rows.items():
        title = results.contenders[name].title
        for setting, seen, faults in row.checks:
            values = [f"{seen[each]:.2f}" for each in names]
            cells.append([title, _setting(setting), *values, "; ".join(faults) or "pass"])
        if row.error:
            cells.append([title, *[NONE] * (len(names) + 1), row.error])
    return _titled(heat.workload.title, ["Loader", "Setting", *names, "Verdict"], cells)


def render_checks(results: Results) -> str:
    return "\n\n".join(_checks(results, heat) for heat in results.heats)
