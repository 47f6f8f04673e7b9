"""The photos with RandomResizedCrop, a flip and TrivialAugmentWide, as in torchvision's recipe."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from harness.contender import Work
from harness.workload import Workload
from loaders import _pytorch, dataloader, stoker_loader
from workloads import _rows

NAME = "trivial-augment"


def stoker_batches(work: Work) -> Iterator[Any]:
    from stoker import transforms as T

    steps = [
        T.RandomResizedCrop(work.size),
        T.RandomHorizontalFlip(),
        T.TrivialAugmentWide(interpolation="bilinear"),
    ]
    return _rows.stoker_batches(work.data / stoker_loader.DATASET, work.batch_size, transform=steps)


def _data_loader_batches(work: Work, load: Callable[[str], Any]) -> Iterator[Any]:
    samples = [(str(path), label) for path, label in work.samples()]

    def sample(index: int) -> tuple[Any, int]:
        path, label = samples[index]
        return load(path), label

    return _rows.data_loader_batches(work, len(samples), sample, work.batch_size)


def pillow_batches(work: Work) -> Iterator[Any]:
    from torchvision.transforms import v2

    # v2's makes only the table of magnitudes that it uses, and v1's makes all of them.
    augment = v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR)
    return _data_loader_batches(work, _pytorch.pillow_transform(work, augment))


def torchvision_batches(work: Work) -> Iterator[Any]:
    from torchvision.transforms import v2

    crop = dataloader.torchvision_transform(work)
    augment = v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR)
    return _data_loader_batches(work, lambda path: augment(crop(path).permute(2, 0, 1)))


WORKLOAD = Workload(
    name=NAME,
    title="Photos with TrivialAugmentWide",
    stoker=_rows.stoker_row(NAME, stoker_batches, pack=partial(stoker_loader.pack, store="fast")),
    peers=(
        _rows.data_loader_row(NAME, "Pillow", pillow_batches),
        _rows.data_loader_row(NAME, "torchvision.io", torchvision_batches),
    ),
    lead=8,
)
