"""PyTorch's DataLoader over the photos' own files, with Pillow and with torchvision.io."""

import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

from harness.contender import Contender, Kind, Work
from loaders import _pytorch


def _batches(work: Work, load: Callable[[str], Any]) -> Iterator[Any]:
    from torch.utils.data import RandomSampler
    from torchvision.datasets import ImageFolder

    dataset = ImageFolder(work.photos, loader=load)
    # One permutation after another. Even persistent workers would drain at each epoch's end.
    sampler = RandomSampler(dataset, num_samples=sys.maxsize)
    return _pytorch.data_loader_batches(work, dataset, batch_size=work.batch_size, sampler=sampler)


def pillow_batches(work: Work) -> Iterator[Any]:
    return _batches(work, _pytorch.pillow_transform(work))


def torchvision_transform(work: Work) -> Callable[[str], Any]:
    """From a path to an HWC tensor."""
    from torchvision.io import ImageReadMode, decode_jpeg, read_file
    from torchvision.transforms import v2

    crop = v2.RandomResizedCrop(work.size)

    def load(path: str) -> Any:
        image = decode_jpeg(read_file(path), ImageReadMode.RGB)
        top, left, height, width = crop.get_params(image, crop.scale, crop.ratio)
        # The uint8 resize is twice as fast on contiguous HWC pixels as on the view that the
        # transform itself would give it.
        pixels = image.permute(1, 2, 0)[top : top + height, left : left + width].contiguous()
        pixels = v2.functional.resize(pixels.permute(2, 0, 1), crop.size).permute(1, 2, 0)
        return pixels.flip(1) if random.random() < 0.5 else pixels

    return load


def torchvision_batches(work: Work) -> Iterator[Any]:
    return _batches(work, torchvision_transform(work))


CONTENDERS = [
    Contender(
        name="dataloader-pillow",
        title="DataLoader, Pillow",
        kind=Kind.JPEG_PEER,
        environment=_pytorch.ENVIRONMENT,
        packages=("torch", "torchvision", "pillow"),
        batches=pillow_batches,
    ),
    Contender(
        name="dataloader-torchvision",
        title="DataLoader, torchvision.io",
        kind=Kind.JPEG_PEER,
        environment=_pytorch.ENVIRONMENT,
        packages=("torch", "torchvision"),
        batches=torchvision_batches,
    ),
]
