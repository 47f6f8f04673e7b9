"""The command line of bench/run."""

import argparse
import json
import os
import platform
import re
import signal
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import loaders
from harness import chart, fashion_mnist, photos, report, targets
from harness.contender import Contender, cores
from harness.crew import Crew
from harness.data import Data
from harness.environments import Cache, SetupError
from harness.race import Race
from harness.results import STOKER, Heat, Results, Row
from harness.scratch import scratch_folder
from harness.workloads import TRAINING, WORKLOADS

PACKING, MEMORY = "packing", "memory"


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stoker-bench"


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def _some_of(names: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = list(dict.fromkeys(text.split(",")))
        if not set(chosen) <= set(names):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(names)}")
        return chosen

    return parse


def _counts(text: str) -> list[int]:
    if not re.fullmatch(r"[1-9]\d*(,[1-9]\d*)*", text):
        raise argparse.ArgumentTypeError("give positive numbers, such as 1,2,4")
    return sorted(set(map(int, text.split(","))))


def _parser(loader_names: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Time Stoker beside other image loaders."
    )
    add = parser.add_argument
    add("photos", type=Path, metavar="PHOTO_DIR", help="a folder with JPEG files, at any depth")
    parts = [*WORKLOADS, PACKING, MEMORY]
    for flag, names in (("--loaders", loader_names), ("--workloads", parts)):
        add(flag, type=_some_of(names), default=names, metavar="A,B", help=", ".join(names))
    add("--rounds", type=int, default=3, help="timed runs of each loader (default: %(default)s)")
    add("--seconds", type=float, default=1, help="length of a timed run (default: %(default)s)")
    add("--threads", type=_counts, default=[], metavar="N,M", help="also time Stoker with these")
    add("--no-build", action="store_true", help="use the Stoker that this Python imports")
    add("--data", type=Path, metavar="DIR", help="keep the prepared data here, for later runs")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--prepare", action="store_true", help="only install and pack")
    instead("--check", action="store_true", help="only check that each loader does the work")
    add("--svg", type=Path, metavar="FILE", help="write the first workload's chart here")
    add("--json", type=Path, metavar="FILE", help="write every measurement here")
    add("--cache", type=Path, default=default_cache(), metavar="DIR", help="default: %(default)s")
    return parser


def _parse_arguments(loader_names: list[str]) -> argparse.Namespace:
    parser = _parser(loader_names)
    arguments = parser.parse_args()
    workloads = [WORKLOADS[name] for name in arguments.workloads if name in WORKLOADS]
    if arguments.rounds < 1 or not arguments.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    for output in (arguments.svg, arguments.json):
        if output and not output.parent.is_dir():
            parser.error(f"{output.parent} is not a folder")
    if arguments.svg and not workloads:
        parser.error("--svg needs a workload to chart")
    if arguments.threads and STOKER not in arguments.loaders:
        parser.error(f"--threads needs the loader {STOKER}")
    if any(each.source.is_arrays for each in workloads) and fashion_mnist.missing():
        parser.error(fashion_mnist.missing())
    if len(photos.find_jpegs(arguments.photos)) < TRAINING.batch_size:
        parser.error(f"{arguments.photos} must be a folder of at least {TRAINING.batch_size} JPEGs")
    return arguments


def _heats(arguments: argparse.Namespace, contenders: dict[str, Contender]) -> list[Heat]:
    heats = []
    for workload in (WORKLOADS[name] for name in arguments.workloads if name in WORKLOADS):
        rows = {name: Row() for name, each in contenders.items() if each.settings(workload)}
        heats.append(Heat(workload.on_probe() if arguments.check else workload, rows))
    return heats


def _run(arguments: argparse.Namespace, results: Results, race: Race) -> None:
    for heat in results.heats:
        race.prepare(heat)
    if arguments.prepare:
        return
    if arguments.check:
        for heat in results.heats:
            race.check(heat)
        print(report.render_checks(results))
        return
    for heat in results.heats:
        race.time(heat, arguments.threads)
    if PACKING in arguments.workloads:
        race.time_packing()
    if MEMORY in arguments.workloads and STOKER in results.contenders:
        race.measure_memory()
    print(report.render(results))
    if arguments.svg:
        arguments.svg.write_text(chart.svg(results, results.heats[0]))


def _json(results: Results) -> str:
    document = asdict(results)
    document["contenders"] = {name: each.title for name, each in results.contenders.items()}
    verdicts = [asdict(each) | {"verdict": each.verdict} for each in targets.evaluate(results)]
    return json.dumps(document | {"targets": verdicts}, indent=2, default=str) + "\n"


def main() -> int:
    known = loaders.discover()
    arguments = _parse_arguments(list(known))
    contenders = {name: known[name] for name in arguments.loaders}
    heats = _heats(arguments, contenders)
    results = Results(cpu_name(), cores(), arguments.rounds, arguments.seconds, contenders, heats)
    cache = Cache(arguments.cache.resolve(), builds_checkout=not arguments.no_build)
    # Unwind on these as on Ctrl-C: stopped workers and their data would stay in memory.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))

    with scratch_folder() as scratch:
        try:
            data = Data((arguments.data or scratch).resolve(), arguments.photos.resolve(), cache)
        except SetupError as error:
            sys.exit(f"bench/run: {error}")
        with closing(Crew(contenders, cache, data)) as crew:
            _run(arguments, results, Race(results, crew))
    if arguments.json:
        arguments.json.write_text(_json(results))
    return 1 if results.failed() else 0
