"""Runs both checks, where PyTorch, timm and Stoker are installed: python -m parity.checks DIR."""

import importlib.metadata
import statistics
import sys
from pathlib import Path

from harness.report import table
from harness.targets import Target
from parity import pretrained, training

PACKAGES = ("stoker", "torch", "torchvision", "timm", "pillow")
MIN_AGREEMENT = 99  # percent


def _check_pretrained(folder: Path) -> Target:
    same, total = pretrained.count_agreement(folder)
    print(f"{pretrained.MODEL} gives {same:,} of {total:,} photos the same class.\n", flush=True)
    return Target("Photos with the same top-1 class", 100 * same / total, MIN_AGREEMENT, "%")


def _check_training() -> Target:
    scores = training.accuracies()
    means = {name: statistics.mean(values) for name, values in scores.items()}
    header = ["Fashion-MNIST, % right", *(f"Seed {seed}" for seed in training.SEEDS), "Mean"]
    rows = [[name, *(f"{x:.2f}" for x in (*scores[name], means[name]))] for name in scores]
    print(table(header, rows), end="\n\n")
    gap = max(means.values()) - min(means.values())
    spread = max(max(values) - min(values) for values in scores.values())
    name = "Gap between the means, against the wider spread over the seeds"
    return Target(name, gap, round(spread, 2), " points", is_ceiling=True)


def main(photos: str) -> None:
    versions = (f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    print(", ".join(versions), end="\n\n", flush=True)
    targets = [_check_pretrained(Path(photos)), _check_training()]
    print("\n".join(map(str, targets)))


if __name__ == "__main__":
    main(*sys.argv[1:])
