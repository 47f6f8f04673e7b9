"""FFCV, from re-encoded JPEGs and from raw pixels.

It has no affine step, and no way to crop a mask as it crops its image.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness import workloads
from harness.contender import Batches, Contender, Kind, Setting, Work, cores
from harness.environments import Environment
from harness.workloads import Crop, Workload
from loaders import _arrays

# FFCV comes only as source, which needs a compiler and OpenCV 4.
ENVIRONMENT = Environment(
    "ffcv",
    conda=(
        "python 3.11.*",
        "pytorch-cpu 2.10.*",
        "py-opencv 4.13.* headless*",
        "numba",
        "pillow",
        "pkg-config",
        "gxx",
    ),
    pip=("ffcv==1.0.2",),
)
BETON = "data.beton"
PAGE_BYTES = 8 << 20  # FFCV's default
# Each pass starts a thread and allocates buffers, so a small set is repeated to this length.
PASS_IMAGES = 1_000_000


class _Photos:
    def __init__(self, jpegs: Sequence[Path]) -> None:
        self._jpegs = jpegs

    def __len__(self) -> int:
        return len(self._jpegs)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        import numpy
        from PIL import Image

        image: Image.Image = Image.open(self._jpegs[index])
        return numpy.asarray(image if image.mode == "RGB" else image.convert("RGB")), 0


def _page_bytes(jpegs: Sequence[Path]) -> int:
    """A page is a power of two, and must hold the largest image."""
    from PIL import Image

    largest = max(3 * width * height for width, height in (Image.open(p).size for p in jpegs))
    return max(PAGE_BYTES, 1 << largest.bit_length())


def pack(work: Work, mode: str) -> None:
    from ffcv.fields import IntField, NDArrayField, RGBImageField
    from ffcv.writer import DatasetWriter

    source = work.workload.source
    samples: Any
    if source.is_arrays:
        images, labels = work.arrays()
        samples = list(zip(images, labels, strict=True))
        field = NDArrayField(images.dtype, images.shape[1:])
    else:
        samples = _Photos(work.jpegs())
        field = RGBImageField(write_mode=mode, jpeg_quality=source.quality)
    page = _page_bytes(work.jpegs()) if mode == "raw" and not source.is_arrays else PAGE_BYTES
    fields = {"image": field, "label": IntField()}
    writer = DatasetWriter(str(work.data / BETON), fields, page, num_workers=cores())
    # With the default chunks of 100, a worker idles at the end of a small data set.
    writer.from_indexed_dataset(samples, chunksize=10)


def _steps(workload: Workload) -> list[Any]:
    from ffcv.fields import decoders
    from ffcv.transforms import RandomHorizontalFlip

    size = (workload.size, workload.size)
    if workload.source.is_arrays:
        decoder = decoders.NDArrayDecoder()
    elif workload.crop is Crop.RANDOM:
        decoder = decoders.RandomResizedCropRGBImageDecoder(size, workload.areas)
    elif workload.crop is Crop.CENTRE:
        decoder = decoders.CenterCropRGBImageDecoder(size, workloads.CENTRE_SHARE)
    else:
        decoder = decoders.SimpleRGBImageDecoder()
    return [decoder, RandomHorizontalFlip()] if workload.flip else [decoder]


def batches(work: Work) -> Batches:
    import cv2
    import numpy
    from ffcv.fields.decoders import IntDecoder
    from ffcv.loader import Loader, OrderOption

    cv2.setNumThreads(0)  # OpenCV's own threads only compete with FFCV's
    is_arrays = work.workload.source.is_arrays
    count = len(work.arrays()[0] if is_arrays else work.jpegs())
    loader = Loader(
        str(work.data / BETON),
        batch_size=work.workload.batch_size,
        num_workers=cores(),
        order=OrderOption.RANDOM,
        os_cache=True,
        indices=numpy.arange(max(count, PASS_IMAGES)) % count,
        pipelines={"image": _steps(work.workload), "label": [IntDecoder()]},
    )
    while True:
        epoch = iter(loader)
        try:
            for images, labels in epoch:
                yield _arrays.to_floats(images) if is_arrays else images, labels
        finally:
            epoch.close()
            epoch.join()


def _settings(workload: Workload, takes_arrays: bool) -> list[Setting]:
    is_array_work = takes_arrays and workload.source.is_arrays and not workload.affine
    return [{}] if is_array_work or (workload.is_plain and not workload.scaled_idct) else []


def _note(workload: Workload, stored: str) -> str:
    if workload.source.is_arrays:
        return ""
    stored = stored.format(quality=workload.source.quality)
    return stored if workload.crop is Crop.NONE else f"{stored}, area resize"


CONTENDERS = [
    Contender(
        name="ffcv-jpeg",
        title="FFCV, JPEG",
        kind=Kind.PEER,
        environment=ENVIRONMENT,
        packages=("ffcv",),
        batches=batches,
        settings=partial(_settings, takes_arrays=False),
        pack=partial(pack, mode="jpg"),
        note=partial(_note, stored="re-encoded at quality {quality}, fast IDCT"),
    ),
    Contender(
        name="ffcv-raw",
        title="FFCV, raw",
        kind=Kind.RAW_PEER,
        environment=ENVIRONMENT,
        packages=("ffcv",),
        batches=batches,
        settings=partial(_settings, takes_arrays=True),
        pack=partial(pack, mode="raw"),
        note=partial(_note, stored="stores decoded pixels"),
    ),
]
