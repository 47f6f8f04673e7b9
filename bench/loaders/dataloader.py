"""PyTorch's DataLoader over the images' own files, with Pillow and with torchvision.io."""

from collections.abc import Callable, Sequence
from typing import Any

from harness import draws, workloads
from harness.contender import Batches, Contender, Kind, Setting, Work
from harness.workloads import Workload
from loaders import _pillow, _pytorch


class _Samples:
    def __init__(self, samples: Sequence[tuple[Any, Any]], load: Callable[[Any, Any], Any]) -> None:
        self._samples = samples
        self._load = load

    def __getitem__(self, index: int) -> Any:
        return self._load(*self._samples[index])


def _batches(
    work: Work, samples: Sequence[tuple[Any, Any]], load: Callable[[Any, Any], Any], **options: Any
) -> Batches:
    # The order never ends. Even persistent workers would drain at each epoch's end.
    order = draws.order(len(samples))
    return _pytorch.batches(_Samples(samples, load), work.workload, sampler=order, **options)


def _array_batches(work: Work) -> Batches:
    import torch
    from PIL import Image

    workload = work.workload
    steps = _pillow.Steps(workload)

    def load(pixels: Any, label: int) -> tuple[bytes, int]:
        if workload.affine:  # at this size, Pillow is faster than tensors
            pixels = steps.warp(Image.fromarray(pixels), Image.Resampling.NEAREST)
        return pixels.tobytes(), label

    def collate(samples: list[tuple[bytes, int]]) -> tuple[Any, Any]:
        """Scaling once a batch is much faster than ToTensor on each sample."""
        pixels, labels = zip(*samples, strict=True)
        batch = torch.frombuffer(bytearray().join(pixels), dtype=torch.uint8)
        return batch.view(-1, 1, workload.size, workload.size) / 255, torch.tensor(labels)

    images, labels = work.arrays()
    return _batches(work, list(zip(images, labels.tolist(), strict=True)), load, collate_fn=collate)


def pillow_batches(work: Work, **setting: Any) -> Batches:
    if work.workload.source.is_arrays:
        return _array_batches(work)
    steps = _pillow.Steps(work.workload, _pytorch.last_step(work.workload), **setting)
    return _batches(work, work.samples(), steps)


def torchvision_batches(work: Work, antialias: bool) -> Batches:
    from torchvision.io import ImageReadMode, decode_image
    from torchvision.transforms import InterpolationMode as Mode
    from torchvision.transforms import v2

    workload = work.workload
    size = [workload.size, workload.size]
    affine = v2.RandomAffine(**workloads.AFFINE, interpolation=Mode.BILINEAR)
    last_step = _pytorch.last_step(workload)

    def place(image: Any, box: draws.Box, flip: bool, kind: Any) -> Any:
        left, top, width, height = box
        # The uint8 resize is twice as fast on contiguous HWC pixels as on the view that
        # RandomResizedCrop would give it.
        pixels = image.permute(1, 2, 0)[top : top + height, left : left + width]
        flip_first = flip and width * height <= workload.size**2  # where there are fewer pixels
        pixels = pixels.flip(1) if flip_first else pixels
        image = pixels.contiguous().permute(2, 0, 1)
        image = v2.functional.resize(image, size, kind, antialias=antialias)
        return image.flip(2) if flip and not flip_first else image

    def load(path: Any, target: Any) -> tuple[Any, Any]:
        image = decode_image(str(path), ImageReadMode.RGB)
        box, flip = draws.box(workload, image.shape[2], image.shape[1]), draws.flip(workload)
        image = place(image, box, flip, Mode.BILINEAR)
        if workload.source.has_masks:
            target = place(decode_image(str(target)), box, flip, Mode.NEAREST_EXACT)
        return last_step(affine(image) if workload.affine else image).permute(1, 2, 0), target

    return _batches(work, work.samples(), load)


def _torchvision_settings(workload: Workload) -> list[Setting]:
    if workload.source.is_arrays or workload.scaled_idct:
        return []
    return [{"antialias": not workload.is_large}]


CONTENDERS = [
    Contender(
        name="dataloader-pillow",
        title="DataLoader, Pillow",
        kind=Kind.PEER,
        environment=_pytorch.ENVIRONMENT,
        packages=("torch", "torchvision", "pillow"),
        batches=pillow_batches,
        settings=_pillow.settings,
        note=_pillow.note,
    ),
    Contender(
        name="dataloader-torchvision",
        title="DataLoader, torchvision.io",
        kind=Kind.PEER,
        environment=_pytorch.ENVIRONMENT,
        packages=("torch", "torchvision"),
        batches=torchvision_batches,
        settings=_torchvision_settings,
        note=lambda workload: "no antialiasing" if workload.is_large else "",
    ),
]
