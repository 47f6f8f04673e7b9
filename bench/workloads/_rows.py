"""The two kinds of row that the workloads have."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from harness.contender import Contender, Kind, Work
from loaders import _pytorch, stoker_loader

# Pillow makes the masks.
STOKER_ENVIRONMENT = replace(stoker_loader.ENVIRONMENT, name="stoker-workloads", pip=("pillow",))

Batches = Callable[[Work], Iterator[Any]]


def stoker_row(workload: str, batches: Batches, **details: Any) -> Contender:
    name = f"{workload}-stoker"
    return Contender(
        name, "Stoker", Kind.STOKER, STOKER_ENVIRONMENT, ("stoker",), batches, **details
    )


def data_loader_row(workload: str, library: str, batches: Batches, **details: Any) -> Contender:
    name, title = f"{workload}-{library.lower()}", f"DataLoader, {library}"
    packages = ("torch", "torchvision", "pillow")
    return Contender(
        name, title, Kind.JPEG_PEER, _pytorch.ENVIRONMENT, packages, batches, **details
    )


def stoker_batches(dataset: Any, batch_size: int, **options: Any) -> Iterator[Any]:
    import stoker

    loader = stoker.Loader(dataset, batch_size, shuffle=True, **options)
    while True:
        for images, _targets in loader:
            yield images


class _Samples:
    def __init__(self, count: int, load: Callable[[int], Any]) -> None:
        self._count = count
        self._load = load

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Any:
        return self._load(index)


def data_loader_batches(
    work: Work, count: int, load: Callable[[int], Any], batch_size: int, **options: Any
) -> Iterator[Any]:
    """`load` gives an image and its target. Epochs follow each other with no pause."""
    from torch.utils.data import RandomSampler

    samples = _Samples(count, load)
    sampler = RandomSampler(samples, num_samples=sys.maxsize)
    return _pytorch.data_loader_batches(
        work, samples, batch_size=batch_size, sampler=sampler, **options
    )
