"""Makes a workload's images from the user's photos: python -m harness.sources NAME OUT PHOTO_DIR.

The images are OUT/all/NUMBER.jpg, with any mask beside its image as NUMBER.png.
"""

import itertools
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy
from PIL import Image

from harness import fashion_mnist, photos, workloads
from harness.check import PROBE_COPIES, PROBE_IMAGES, PROBE_STEP, PROBE_STRIPES, probe_size
from harness.workloads import Source

VIEWS = 8  # small images from each photo, so that an epoch isn't over at once
SMALLEST_VIEW = 0.6  # of the photo's shorter side
PAIR_COUNT = 256
MASK_CLASSES = 8
MASK_DETAIL = 16  # cells a side, of the brightness that a mask's regions follow
MOSAIC_COUNT = 32
MOSAIC_ROW = 301  # odd, so that the photos' JPEG blocks don't line up with the mosaic's

Size = tuple[int, int]
Samples = Iterator[tuple[Image.Image, Image.Image | None]]


def _open(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def _views(jpegs: list[Path], size: Size) -> Samples:
    draws = random.Random(0)
    for photo in map(_open, jpegs):
        for _ in range(VIEWS):
            side = int(min(photo.size) * draws.uniform(SMALLEST_VIEW, 1))
            left, top = (draws.randint(0, length - side) for length in photo.size)
            box = (left, top, left + side, top + side)
            yield photo.resize(size, box=box, reducing_gap=2), None


def _pairs(jpegs: list[Path], size: Size) -> Samples:
    for photo in map(_open, jpegs[:PAIR_COUNT]):
        image = photo.resize(size)
        smooth = image.convert("L").resize((MASK_DETAIL, MASK_DETAIL)).resize(size)
        yield image, smooth.point(lambda level: level * MASK_CLASSES // 256)


def _mosaics(jpegs: list[Path], size: Size) -> Samples:
    """Rows of photos at their own scale, so that every pixel has a real photo's detail."""
    supply = map(_open, itertools.cycle(jpegs))
    for _ in range(MOSAIC_COUNT):
        mosaic = Image.new("RGB", size)
        for top in range(0, mosaic.height, MOSAIC_ROW):
            left = 0
            while left < mosaic.width:
                photo = next(supply)
                for y in range(top, top + MOSAIC_ROW, photo.height):
                    mosaic.paste(photo, (left, y))
                left += photo.width
        yield mosaic, None


def _probes(source: Source) -> Samples:
    width, height = size = probe_size(source)
    ramp = Image.linear_gradient("L")
    red, green = ramp.rotate(90).resize(size), ramp.resize(size)
    stripes = (numpy.arange(width) * PROBE_STRIPES // width).astype(numpy.uint8)
    mask = Image.fromarray(numpy.tile(stripes, (height, 1))) if source.has_masks else None
    for number in [*range(PROBE_IMAGES)] * PROBE_COPIES:
        blue = Image.new("L", size, number * PROBE_STEP + PROBE_STEP // 2)
        yield Image.merge("RGB", (red, green, blue)), mask


def _save(samples: Samples, quality: int, out: Path) -> None:
    (out / "all").mkdir()
    for number, (image, mask) in enumerate(samples):
        image.save(out / "all" / f"{number:08}.jpg", quality=quality)
        if mask:
            mask.save(out / "all" / f"{number:08}.png")


def make(source: Source, out: Path, jpegs: list[Path]) -> None:
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    if source.is_probe:
        _save(_probes(source), source.quality, out)
    elif source.is_arrays:
        images, labels = fashion_mnist.load("train")
        numpy.savez(out / "arrays.npz", images=images, labels=labels)
    elif source.size is None:
        photos.stage(jpegs, out)
    else:
        maker = {workloads.PAIRS: _pairs, workloads.MOSAICS: _mosaics}.get(source, _views)
        _save(maker(jpegs, source.size), source.quality, out)


def main(name: str, out: str, photo_dir: str) -> None:
    every = [w for each in workloads.WORKLOADS.values() for w in (each, each.on_probe())]
    source = next(each.source for each in every if each.source.folder == name)
    make(source, Path(out), photos.find_jpegs(Path(photo_dir)))


if __name__ == "__main__":
    main(*sys.argv[1:])
