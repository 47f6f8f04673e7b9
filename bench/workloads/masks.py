"""512x512 JPEGs with PNG masks, made from the photos, with RandomResizedCrop and a flip."""

import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness.contender import Work
from harness.workload import Workload
from workloads import _rows

NAME = "masks"
SIZE = 512
SCALE = (0.25, 1.0)
BATCH_SIZE = 16
MAX_RECORDS = 256
CLASSES = 8
MASK_DETAIL = 16  # cells a side, of the brightness that a mask's regions follow
DATASET = "masks.stoker"


def _write_pairs(work: Work, folder: Path) -> None:
    from PIL import Image

    for number, (path, _label) in enumerate(work.samples()[:MAX_RECORDS]):
        image = Image.open(path).convert("RGB").resize((SIZE, SIZE))
        image.save(folder / f"{number}.jpg", quality=90)
        smooth = image.convert("L").resize((MASK_DETAIL, MASK_DETAIL)).resize((SIZE, SIZE))
        smooth.point(lambda level: level * CLASSES // 256).save(folder / f"{number}.png")


def _pairs(folder: Path) -> list[tuple[Path, Path]]:
    return [(path, path.with_suffix(".png")) for path in sorted(folder.glob("*.jpg"))]


def write_files(work: Work) -> None:
    _write_pairs(work, work.data)


def pack(work: Work) -> None:
    import stoker

    with tempfile.TemporaryDirectory(dir=work.data) as folder:
        _write_pairs(work, Path(folder))
        pairs = _pairs(Path(folder))
        records = (
            {"image": image.read_bytes(), "mask": mask.read_bytes()} for image, mask in pairs
        )
        stoker.pack(records, work.data / DATASET)


def stoker_batches(work: Work) -> Iterator[Any]:
    from stoker import transforms as T

    steps = [T.RandomResizedCrop(SIZE, SCALE), T.RandomHorizontalFlip()]
    fields = ("image", "mask")
    return _rows.stoker_batches(work.data / DATASET, BATCH_SIZE, transform=steps, fields=fields)


def _data_loader_batches(work: Work, load: Callable[..., list[Any]]) -> Iterator[Any]:
    """`load` takes two paths and a crop, and gives the resized HWC image and the HW mask."""
    import torch
    from torchvision.transforms import RandomResizedCrop

    pairs = _pairs(work.data)
    blank = torch.empty(1, SIZE, SIZE)

    def sample(index: int) -> list[Any]:
        crop = RandomResizedCrop.get_params(blank, SCALE, (3 / 4, 4 / 3))
        return load(*pairs[index], *crop, flip=random.random() < 0.5)

    return _rows.data_loader_batches(work, len(pairs), sample, BATCH_SIZE)


def pillow_batches(work: Work) -> Iterator[Any]:
    import numpy
    import torch
    from PIL import Image

    def load(
        image: Path, mask: Path, top: int, left: int, height: int, width: int, flip: bool
    ) -> list[Any]:
        tensors = []
        for path, kind in ((image, Image.Resampling.BILINEAR), (mask, Image.Resampling.NEAREST)):
            pixels = Image.open(path).crop((left, top, left + width, top + height))
            pixels = pixels.resize((SIZE, SIZE), kind)
            if flip:
                pixels = pixels.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            tensors.append(torch.from_numpy(numpy.array(pixels)))
        return tensors

    return _data_loader_batches(work, load)


def torchvision_batches(work: Work) -> Iterator[Any]:
    from torchvision.io import decode_image
    from torchvision.transforms import InterpolationMode as Mode
    from torchvision.transforms.v2 import functional

    def load(
        image: Path, mask: Path, top: int, left: int, height: int, width: int, flip: bool
    ) -> list[Any]:
        tensors = []
        for path, kind in ((image, Mode.BILINEAR), (mask, Mode.NEAREST_EXACT)):
            # As in loaders/dataloader.py, the resize is fastest on contiguous HWC pixels.
            pixels = decode_image(str(path)).permute(1, 2, 0)[
                top : top + height, left : left + width
            ]
            pixels = pixels.flip(1) if flip else pixels
            pixels = functional.resize(pixels.contiguous().permute(2, 0, 1), [SIZE, SIZE], kind)
            tensors.append(pixels.permute(1, 2, 0).squeeze(2))
        return tensors

    return _data_loader_batches(work, load)


_SHAPE = (BATCH_SIZE, SIZE, SIZE, 3)
WORKLOAD = Workload(
    name=NAME,
    title="512x512 images with masks",
    stoker=_rows.stoker_row(NAME, stoker_batches, pack=pack, shape=_SHAPE),
    peers=(
        _rows.data_loader_row(NAME, "Pillow", pillow_batches, pack=write_files, shape=_SHAPE),
        _rows.data_loader_row(
            NAME, "torchvision.io", torchvision_batches, pack=write_files, shape=_SHAPE
        ),
    ),
    lead=5,
)
