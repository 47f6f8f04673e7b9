"""The command line of bench/run."""

import argparse
import json
import os
import platform
import re
import signal
import sys
from dataclasses import asdict
from pathlib import Path

import loaders
import workloads
from harness import chart, photos, report, targets, workload
from harness.contender import Work
from harness.environments import Cache
from harness.race import Race
from harness.results import Results, Row
from harness.scratch import scratch_folder


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stoker-bench"


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def _parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Time Stoker beside other image loaders."
    )
    add = parser.add_argument
    add("photos", type=Path, metavar="PHOTO_DIR", help="a folder with JPEG files, at any depth")
    add("--loaders", default=",".join(names), metavar="A,B", help=f"any of {', '.join(names)}")
    add("--workload", type=workloads.parse, default=[], metavar="A,B", help=workloads.HELP)
    add("--rounds", type=int, default=3, help="timed runs of each loader (default: %(default)s)")
    add("--seconds", type=float, help="length of a timed run (default: 5, or 3 with --workload)")
    add("--svg", type=Path, metavar="FILE", help="write the chart here")
    add("--json", type=Path, metavar="FILE", help="write every measurement here")
    add("--cache", type=Path, default=default_cache(), metavar="DIR", help="default: %(default)s")
    arguments = parser.parse_args()

    arguments.loaders = arguments.loaders.split(",")
    for name in arguments.loaders:
        if name not in names:
            parser.error(f"no loader is named {name!r}; choose from {', '.join(names)}")
    if arguments.seconds is None:
        arguments.seconds = 3 if arguments.workload else 5
    if arguments.rounds < 1 or not arguments.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    for output in (arguments.svg, arguments.json):
        if output and not output.parent.is_dir():
            parser.error(f"{output.parent} is not a folder")
    if arguments.workload and (arguments.svg or arguments.loaders != names):
        parser.error("--workload has its own loaders, and no chart")
    arguments.jpegs = photos.find_jpegs(arguments.photos)
    if len(arguments.jpegs) < Work.batch_size:
        parser.error(f"{arguments.photos} must be a folder of at least {Work.batch_size} JPEGs")
    return arguments


def main() -> int:
    contenders = loaders.discover()
    arguments = _parse_arguments(list(contenders))
    if arguments.workload:
        contenders = workloads.contenders(arguments.workload)
        arguments.loaders = list(contenders)
    # Unwind on these as on Ctrl-C: stopped workers and their data would stay in memory.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))

    with scratch_folder() as scratch:
        staged = scratch / "photos"
        photos.stage(arguments.jpegs, staged)
        results = Results(
            cpu=cpu_name(),
            cores=len(os.sched_getaffinity(0)),
            photos=len(arguments.jpegs),
            photo_bytes=photos.folder_bytes(staged),
            rounds=arguments.rounds,
            seconds=arguments.seconds,
            rows={name: Row(contenders[name]) for name in arguments.loaders},
        )
        Race(results, Cache(arguments.cache.resolve()), staged, scratch).run()

    chosen = arguments.workload
    print(workload.render(chosen, results) if chosen else report.render(results))
    if arguments.svg:
        arguments.svg.write_text(chart.svg(results))
    if arguments.json:
        judged = [each.target(results) for each in chosen] or targets.evaluate(results)
        verdicts = [asdict(each) | {"verdict": each.verdict} for each in judged]
        document = results.to_json() | {"targets": verdicts}
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    return 1 if results.failed() else 0
