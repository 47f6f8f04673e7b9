"""The command line of bench/gpu. Each figure is printed as soon as it is known."""

import argparse
import importlib.util
import signal
import statistics
import sys
from pathlib import Path

from harness import photos
from harness.cli import cpu_name
from harness.scratch import scratch_folder
from harness.targets import Target
from on_gpu import checks, jobs, rates, training
from on_gpu.jobs import Outcome
from on_gpu.setting import BATCH_SIZE, Setting, pack

GB = 1e9
LEAST_GB = 4
PARTS = ("checks", "rates", "training")
CHECKS = {
    "Every dtype and layout, into PyTorch with no copy": checks.pytorch,
    "Every dtype and layout, into JAX": checks.jax,
    "Other transforms, and little scratch": checks.other_transforms,
    "A trainer that lags": checks.lagging_trainer,
    "A side stream": checks.side_stream,
    "CUDA graphs": checks.cuda_graph,
}


def _say(*lines: object) -> None:
    print(*lines, sep="\n", flush=True)


def _spread(values: list[float], digits: int = 0) -> str:
    figures = (statistics.median(values), min(values), max(values))
    return "{} ({} to {})".format(*(f"{figure:,.{digits}f}" for figure in figures))


def _ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


class Run:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self.failed = False

    def _succeeded(self, title: str, outcome: Outcome) -> bool:
        """Says why, if it didn't."""
        if outcome.failure:
            self.failed = True
            _say(f"{'FAILED':<11}{title}: {outcome.failure}")
        elif outcome.lacks:
            _say(f"{'unmeasured':<11}{title}: it needs {outcome.lacks}")
        return not outcome.failure and not outcome.lacks

    def _median(self, title: str, outcome: Outcome) -> float | None:
        if not self._succeeded(title, outcome):
            return None
        _say(f"{'':<11}{title}: {_spread(outcome.value)}")
        return float(statistics.median(outcome.value))

    def checks(self) -> None:
        _say("", "The GPU's bytes against the CPU's")
        for title, check in CHECKS.items():
            if self._succeeded(title, jobs.run(check, self._setting)):
                _say(f"{'pass':<11}{title}")

    def rates(self) -> None:
        _say("", "Images a second: median (range)")
        two, eight, _, torchvision, dali = (
            self._median(f"{title}, {cores} cores", jobs.run(function, self._setting, cores))
            for title, function, cores in (
                ('Stoker, decode="gpu"', rates.stoker_gpu, 2),
                ('Stoker, decode="gpu"', rates.stoker_gpu, 8),
                ('Stoker, decode="cpu"', rates.stoker_cpu, 2),
                ("nvJPEG through torchvision, decoding alone", rates.nvjpeg_torchvision, 2),
                ("nvJPEG through DALI, decoding alone", rates.nvjpeg_dali, 2),
            )
        )
        _say(
            Target("Two cores", _ratio(two, 1000), 50, " thousand"),
            Target("Eight cores", _ratio(eight, 1000), 150, " thousand"),
            Target("Against nvJPEG through torchvision", _ratio(two, torchvision), 4),
            Target("Against nvJPEG through DALI", _ratio(two, dali), 4),
        )

    def training(self) -> None:
        _say("", "ResNet-50 on two cores, images a second: median (range)")
        outcome = jobs.run(training.resnet, self._setting, 2)
        medians = {}
        if self._succeeded("Training", outcome):
            medians = {
                name: self._median(name, Outcome(values)) for name, values in outcome.value.items()
            }
        share = _ratio(medians.get(training.STOKER_GPU), medians.get(training.CONSTANT))
        _say(Target("Fed by Stoker, against a constant batch", share, 0.95))

    def host_alone(self, build: Path) -> None:
        _say("", "The host's work alone, with no GPU and no upload: median (range)")
        variables = {"LD_LIBRARY_PATH": str(build.resolve() / "tests/c/cuda/driver")}
        outcome = jobs.run(rates.host_alone, self._setting, 2, variables)
        if self._succeeded("Two cores", outcome):
            for unit, values in outcome.value.items():
                _say(f"Two cores, {unit}: {_spread(values, 1)}")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/gpu", description="Check and time decoding on a GPU, in this Python."
    )
    add = parser.add_argument
    add("photos", type=Path, metavar="PHOTO_DIR", help="a folder with JPEG files, at any depth")
    add("--only", choices=PARTS, action="append", help="run just this part")
    add("--rounds", type=int, default=3, help="timed runs of each (default: %(default)s)")
    add("--seconds", type=float, default=4, help="length of a timed run (default: %(default)s)")
    add("--gigabytes", type=float, default=LEAST_GB, help="of records (default: %(default)s)")
    add("--stand-in", type=Path, metavar="BUILD", help="time the host alone, with no GPU")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not arguments.seconds > 0 or not arguments.gigabytes > 0:
        parser.error("--rounds, --seconds and --gigabytes must be positive")
    arguments.jpegs = photos.find_jpegs(arguments.photos)
    if len(arguments.jpegs) < BATCH_SIZE:
        parser.error(f"{arguments.photos} must be a folder of at least {BATCH_SIZE} JPEGs")
    return arguments


def _find_gpu() -> str:
    if importlib.util.find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            return f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    sys.exit("bench/gpu needs an NVIDIA GPU and a PyTorch that can use it. Nothing was measured.")


def main() -> int:
    arguments = _parse_arguments()
    gpu = "No GPU" if arguments.stand_in else _find_gpu()
    if not importlib.util.find_spec("stoker"):
        sys.exit("bench/gpu needs Stoker installed in this Python: pip install .")
    # Unwind on these as on Ctrl-C: the data would stay in memory.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))

    with scratch_folder() as folder:
        setting = Setting(folder, arguments.rounds, arguments.seconds)
        photos.stage(arguments.jpegs, setting.photos)
        pack(setting, arguments.gigabytes * GB)
        size = photos.folder_bytes(setting.repeated) / GB
        _say(f"{gpu}. {cpu_name()}. {len(arguments.jpegs):,} photos, repeated to {size:.1f} GB.")
        if size < LEAST_GB:
            _say(f"The targets are for at least {LEAST_GB} GB.")
        run = Run(setting)
        if arguments.stand_in:
            run.host_alone(arguments.stand_in)
        else:
            for part in arguments.only or PARTS:
                getattr(run, part)()
    return int(run.failed)
