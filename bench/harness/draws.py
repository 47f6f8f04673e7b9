"""The workloads' random choices, for peers that have no operation to make them.

They follow torchvision's distributions, at less cost than its own functions.
"""

import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

from harness import workloads
from harness.workloads import Crop, Workload

CROP_ATTEMPTS = 10
LARGEST_IDCT_SHIFT = 3  # a JPEG decodes at 1, 1/2, 1/4 or 1/8
_LOG_RATIOS = (math.log(workloads.RATIOS[0]), math.log(workloads.RATIOS[1]))

Box = tuple[int, int, int, int]  # left, top, width, height


def order(count: int) -> Iterator[int]:
    """One permutation after another."""
    while True:
        yield from random.sample(range(count), count)


def batch_rows(count: int, batch_size: int) -> Iterator[list[int]]:
    indices = order(count)
    while True:
        yield list(itertools.islice(indices, batch_size))


def array_rows(count: int, batch_size: int) -> Iterator[Any]:
    """As batch_rows, where a Python integer for each sample would cost too much."""
    import numpy

    generator = numpy.random.default_rng()
    while True:
        yield from generator.permutation(count)[count % batch_size :].reshape(-1, batch_size)


def _centred(width: int, height: int, across: int, down: int) -> Box:
    return (width - across) // 2, (height - down) // 2, across, down


def box(workload: Workload, width: int, height: int) -> Box:
    """What to resize. Cropping the centre first spares a peer the borders."""
    if workload.crop is Crop.NONE:
        return 0, 0, width, height
    if workload.crop is Crop.CENTRE:
        side = round(min(width, height) * workloads.CENTRE_SHARE)
        return _centred(width, height, side, side)
    for _ in range(CROP_ATTEMPTS):
        area = width * height * random.uniform(*workload.areas)
        ratio = math.exp(random.uniform(*_LOG_RATIOS))
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < across <= width and 0 < down <= height:
            return random.randint(0, width - across), random.randint(0, height - down), across, down
    widest = workloads.RATIOS[1]
    across, down = min(width, round(height * widest)), min(height, round(width * widest))
    return _centred(width, height, across, down)


def idct_shift(workload: Workload, crop: Box) -> int:
    """How often the image may be halved as it is decoded, with the crop never enlarged."""
    if not workload.scaled_idct:
        return 0
    times = max(1, min(crop[2:]) // workload.size)
    return min(LARGEST_IDCT_SHIFT, times.bit_length() - 1)


def shrunk(crop: Box, shift: int) -> Box:
    left, top, width, height = crop
    return left >> shift, top >> shift, width >> shift, height >> shift


def flip(workload: Workload) -> bool:
    return workload.flip and random.random() < 0.5


def affine_matrices(workload: Workload, count: int) -> Any:
    """`count` x 2 x 3, from output to input, with the flip folded in."""
    import numpy

    uniform = numpy.random.uniform
    angle = numpy.radians(uniform(-1, 1, count) * workloads.AFFINE_DEGREES)
    zoom = uniform(*workloads.AFFINE_ZOOM, count)
    centre = workload.size / 2
    moved = centre + uniform(-1, 1, (2, count)) * workloads.AFFINE_SHIFT * workload.size
    cos, sin = numpy.cos(angle) / zoom, numpy.sin(angle) / zoom
    mirror = numpy.where(uniform(0, 1, count) < 0.5, -1, 1) if workload.flip else 1
    matrices = numpy.empty((count, 2, 3), numpy.float32)
    for row, (across, down) in enumerate(((cos * mirror, sin * mirror), (-sin, cos))):
        matrices[:, row, 0], matrices[:, row, 1] = across, down
        matrices[:, row, 2] = centre - across * moved[0] - down * moved[1]
    return matrices
