"""Stoker, built from this checkout, with its default settings."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

from harness.contender import Contender, Kind, Work
from harness.environments import Environment

ENVIRONMENT = Environment("stoker", checkout=Path(__file__).resolve().parents[2])
DATASET = "photos.stoker"


def pack(work: Work, store: Literal["fast", "original"]) -> None:
    import stoker

    stoker.pack(work.photos, work.data / DATASET, store=store)


def make_loader(work: Work) -> Any:
    import stoker
    from stoker import transforms as T

    return stoker.Loader(
        work.data / DATASET,
        batch_size=work.batch_size,
        shuffle=True,
        transform=[T.RandomResizedCrop(work.size), T.RandomHorizontalFlip()],
    )


def batches(work: Work) -> Iterator[Any]:
    loader = make_loader(work)
    while True:
        for images, _labels in loader:
            yield images


CONTENDERS = [
    Contender(
        name="stoker",
        title="Stoker",
        kind=Kind.STOKER,
        environment=ENVIRONMENT,
        packages=("stoker",),
        batches=batches,
        pack=partial(pack, store="fast"),
    ),
    Contender(
        name="stoker-original",
        title="Stoker, --store original",
        kind=Kind.STOKER,
        environment=ENVIRONMENT,
        packages=("stoker",),
        batches=batches,
        pack=partial(pack, store="original"),
    ),
]
