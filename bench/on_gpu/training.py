"""ResNet-50 in mixed precision, on a constant batch and from each loader."""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any, TypeAlias

from harness.contender import cores
from on_gpu.setting import (
    BATCH_SIZE,
    DEVICE,
    MEAN,
    SIZE,
    STD,
    Setting,
    endless,
    rate,
    training_loader,
)

CONSTANT, STOKER_GPU = "A constant batch", 'Stoker, decode="gpu"'

# Yields normalised NHWC float16 images and their labels, on the GPU.
Feed: TypeAlias = Generator[Any, None, None]


def _constant(_setting: Setting) -> Feed:
    import torch

    images = torch.randn(BATCH_SIZE, SIZE, SIZE, 3, dtype=torch.float16, device=DEVICE)
    yield from endless([(images, torch.zeros(BATCH_SIZE, dtype=torch.int64, device=DEVICE))])


def _stoker(setting: Setting, decode: str) -> Feed:
    import torch

    with training_loader(setting, decode) as loader:
        for batch in endless(loader):
            yield map(torch.from_dlpack, batch)


def _data_loader(setting: Setting) -> Feed:
    import numpy
    import torch
    from PIL import Image
    from torch.utils.data import DataLoader, RandomSampler
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import Compose, RandomHorizontalFlip, RandomResizedCrop

    augment = Compose([RandomResizedCrop(SIZE), RandomHorizontalFlip()])

    def load(path: str) -> Any:
        image: Image.Image = Image.open(path)
        if image.mode != "RGB":  # convert() would copy an RGB image
            image = image.convert("RGB")
        return torch.from_numpy(numpy.array(augment(image)))

    dataset = ImageFolder(setting.photos, loader=load)
    sampler = RandomSampler(dataset, num_samples=sys.maxsize)
    mean, std = (255 * torch.tensor(values, device=DEVICE) for values in (MEAN, STD))
    # Uploading bytes and normalising on the GPU spares the cores.
    for batch in DataLoader(
        dataset, BATCH_SIZE, sampler=sampler, num_workers=cores(), pin_memory=True
    ):
        images, labels = (field.to(DEVICE, non_blocking=True) for field in batch)
        yield ((images - mean) / std).half(), labels


def _trainer() -> Callable[[Iterator[Any]], int]:
    import torch
    from torchvision.models import resnet50

    torch.backends.cudnn.benchmark = True
    classes = 1000
    model = resnet50(num_classes=classes).to(DEVICE, memory_format=torch.channels_last)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    precision = torch.bfloat16 if torch.cuda.get_device_capability() >= (8, 0) else torch.float16

    def step(batches: Iterator[Any]) -> int:
        images, labels = next(batches)
        with torch.autocast(DEVICE, precision):
            scores = model(images.permute(0, 3, 1, 2))
            loss = torch.nn.functional.cross_entropy(scores, labels % classes)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return len(images)

    return step


def resnet(setting: Setting) -> dict[str, list[float]]:
    """Images a second from each feed, in interleaved rounds."""
    import torch

    feeds: dict[str, Callable[[Setting], Feed]] = {
        CONSTANT: _constant,
        STOKER_GPU: partial(_stoker, decode="gpu"),
        'Stoker, decode="cpu"': partial(_stoker, decode="cpu"),
        "DataLoader, Pillow": _data_loader,
    }
    step = _trainer()
    rates: dict[str, list[float]] = {name: [] for name in feeds}
    for _ in range(setting.rounds):
        for name, feed in feeds.items():
            with closing(feed(setting)) as batches:
                timed = partial(step, batches)
                rates[name].append(rate(timed, setting.seconds, torch.cuda.synchronize))
    return rates
