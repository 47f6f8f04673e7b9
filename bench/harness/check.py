"""Whether a loader really does a workload's work.

A probe's red rises from left to right, its green from top to bottom, and its blue is its number.
So each output tells which image it came from, and how that was cropped, flipped and turned.
"""

import itertools
import math
import statistics
from collections.abc import Iterator
from typing import Any

from harness import draws, workloads
from harness.contender import Batches, Contender, Work
from harness.workloads import Crop, Source, Workload

PROBE_IMAGES = 16
PROBE_COPIES = 4  # of each, to fill a batch
PROBE_STEP = 256 // PROBE_IMAGES  # of blue
PROBE_STRIPES = 8  # in a mask, from left to right
SAMPLES = 384
ARRAY_SAMPLES = 2048
_PHOTO_SIZE, _LARGE_SIZE = (500, 375), (1600, 1200)


def probe_size(source: Source) -> tuple[int, int]:
    return _LARGE_SIZE if source.name == workloads.MOSAICS.name else source.size or _PHOTO_SIZE


def form(workload: Workload, contender: Contender, images: Any, targets: Any) -> None:
    """Raises ValueError unless a batch has the right shapes and type."""
    count, size, channels = workload.batch_size, workload.size, workload.channels
    if tuple(images.shape) not in ((count, size, size, channels), (count, channels, size, size)):
        raise ValueError(f"a batch has the shape {images.shape}")
    if ("float32" if contender.gives_floats(workload) else workload.dtype) not in str(images.dtype):
        raise ValueError(f"a batch has the type {images.dtype}")
    if math.prod(targets.shape) != count * (size * size if workload.source.has_masks else 1):
        raise ValueError(f"a batch's targets have the shape {targets.shape}")


def _samples(batches: Batches, count: int) -> Iterator[tuple[Any, Any]]:
    """HWC images as bytes, with their targets."""
    import numpy

    while count > 0:
        images, targets = map(numpy.asarray, next(batches))
        if images.dtype != numpy.uint8:
            images = numpy.rint(images * 255).astype(numpy.uint8)
        if images.shape[1] < images.shape[3]:
            images = images.transpose(0, 2, 3, 1)
        count -= len(images)
        yield from zip(images, targets, strict=True)


def _observe_arrays(work: Work, batches: Batches) -> dict[str, float]:
    stored = {image.tobytes(): number for number, image in enumerate(work.arrays()[0])}
    images = [image.tobytes() for image, _ in _samples(batches, ARRAY_SAMPLES)]
    numbers = [stored.get(image, -1) for image in images]
    return {
        "distinct": len(set(images)) / len(images),
        "in order": _in_order(numbers),
        "altered": numbers.count(-1) / len(numbers),
    }


def _in_order(numbers: list[int]) -> float:
    return statistics.fmean(b == a + 1 for a, b in itertools.pairwise(numbers))


def _read_probe(image: Any, target: Any) -> dict[str, float]:
    """Fits a plane to each colour in the middle, which no affine step fills from outside."""
    import numpy

    size = len(image)
    middle = slice(size // 4, size - size // 4, 2)
    down, across = numpy.mgrid[middle, middle].reshape(2, -1) / size - 0.5
    places = numpy.stack([across, down, numpy.ones_like(down)], axis=1)
    colours = image[middle, middle].reshape(-1, 3) / 256
    planes = numpy.linalg.lstsq(places, colours, rcond=None)[0]
    (red_x, green_x, _), (red_y, green_y, _), (red, _, blue) = planes
    area = red_x * green_y - red_y * green_x
    seen = {
        "number": int(blue * PROBE_IMAGES),
        "area": abs(area),
        "flipped": float(area < 0),
        "degrees": abs(math.degrees(math.atan2(red_y, green_y))),
        "moved": float(abs(red - 0.5) > 0.015),
        "altered": float(abs(places @ planes - colours).max() > 0.1 or abs(red_y) > 0.05),
    }
    if numpy.size(target) > 1:
        stripes = image[..., 0].astype(int) * PROBE_STRIPES // 256
        seen["mask fits"] = (stripes == target.reshape(size, size)).mean()
    return seen


def observe(work: Work, batches: Batches) -> dict[str, float]:
    """Averages over many epochs of the probes, by the names that `expected` uses."""
    if work.workload.source.is_arrays:
        return _observe_arrays(work, batches)
    readings, hashes = [], set()
    for image, target in _samples(batches, SAMPLES):
        readings.append(_read_probe(image, target))
        hashes.add(hash(image.tobytes()))
    numbers = [int(reading["number"]) for reading in readings]
    means = {name: float(statistics.fmean(r[name] for r in readings)) for name in readings[0]}
    return means | {
        "images": len(set(numbers)),
        "in order": _in_order(numbers),
        "distinct": len(hashes) / len(readings),
    }


def _mean_area(workload: Workload) -> float:
    width, height = probe_size(workload.source)
    boxes = (draws.box(workload, width, height) for _ in range(10_000))
    return statistics.fmean(box[2] * box[3] for box in boxes) / (width * height)


def expected(workload: Workload) -> dict[str, tuple[float, float]]:
    """The bounds of each observation. They allow some four standard errors."""
    is_random = workload.crop is Crop.RANDOM or workload.affine
    bounds: dict[str, tuple[float, float]] = {"in order": (0, 0.25)}
    if workload.source.is_arrays:
        return bounds | {"distinct": (0.97, 1), "altered": (0.9, 1) if is_random else (0, 0)}
    if is_random:
        bounds["distinct"] = (0.97, 1)
    if workload.trivial_augment:  # it changes the colours that the rest is read from
        return bounds | {"altered": (0.1, 0.6)}
    area, slack = _mean_area(workload), 0.05 if is_random else 0.02
    degrees = workloads.AFFINE_DEGREES / 2 if workload.affine else 0
    bounds |= {
        "images": (PROBE_IMAGES, PROBE_IMAGES),
        "area": (area - slack, area + slack),
        "moved": (0.5, 1) if is_random else (0, 0),
        "flipped": (0.39, 0.61) if workload.flip else (0, 0),
        "degrees": (degrees - 0.7, degrees + 0.7),
    }
    if workload.source.has_masks:
        bounds["mask fits"] = (0.9, 1)
    return bounds


def faults(workload: Workload, seen: dict[str, float]) -> list[str]:
    return [
        f"{name} is {seen[name]:.2f}, not {low:.2f} to {high:.2f}"
        for name, (low, high) in expected(workload).items()
        if not low <= seen[name] <= high
    ]
