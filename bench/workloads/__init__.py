"""The work that `bench/run --workload` times, beyond cropping and flipping photos."""

from argparse import ArgumentTypeError
from collections.abc import Sequence

from harness import fashion_mnist
from harness.contender import Contender
from harness.workload import Workload
from workloads import arrays, masks, trivial_augment

ALL = (trivial_augment.WORKLOAD, masks.WORKLOAD, arrays.AFFINE, arrays.PLAIN)
_NAMES = [workload.name for workload in ALL]
HELP = f"time other work: all, or any of {', '.join(_NAMES)}"


def parse(text: str) -> list[Workload]:
    names = _NAMES if text == "all" else text.split(",")
    if not set(names) <= set(_NAMES):
        raise ArgumentTypeError(f"choose all, or from {', '.join(_NAMES)}")
    if {arrays.AFFINE.name, arrays.PLAIN.name} & set(names) and fashion_mnist.missing():
        raise ArgumentTypeError(fashion_mnist.missing())
    return [workload for workload in ALL if workload.name in names]


def contenders(chosen: Sequence[Workload] = ALL) -> dict[str, Contender]:
    return {each.name: each for workload in chosen for each in workload.contenders}
