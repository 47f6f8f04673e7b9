"""FFCV, from re-encoded JPEGs and from raw pixels."""

from collections.abc import Iterator
from typing import Any

from harness.contender import Contender, Kind, Work
from harness.environments import Environment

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
BETON = "photos.beton"
PAGE_BYTES = 8 << 20  # FFCV's default
# Each pass starts a thread and allocates buffers, so a small set is repeated to this length.
PASS_IMAGES = 1_000_000


class _Photos:
    def __init__(self, work: Work) -> None:
        self._samples = work.samples()

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        import numpy
        from PIL import Image

        path, label = self._samples[index]
        image: Image.Image = Image.open(path)
        return numpy.asarray(image if image.mode == "RGB" else image.convert("RGB")), label


def _write(work: Work, mode: str, page_bytes: int) -> None:
    from ffcv.fields import IntField, RGBImageField
    from ffcv.writer import DatasetWriter

    fields = {"image": RGBImageField(write_mode=mode, jpeg_quality=90), "label": IntField()}
    writer = DatasetWriter(str(work.data / BETON), fields, page_bytes, num_workers=work.cores)
    # With the default chunks of 100, a worker idles at the end of a small data set.
    writer.from_indexed_dataset(_Photos(work), chunksize=10)


def pack_jpeg(work: Work) -> None:
    _write(work, "jpg", PAGE_BYTES)


def pack_raw(work: Work) -> None:
    from PIL import Image

    # A page is a power of two, and must hold the largest image.
    sizes = (Image.open(path).size for path, _ in work.samples())
    largest = max(3 * width * height for width, height in sizes)
    _write(work, "raw", max(PAGE_BYTES, 1 << largest.bit_length()))


def batches(work: Work) -> Iterator[Any]:
    import cv2
    import numpy
    from ffcv.fields.decoders import IntDecoder, RandomResizedCropRGBImageDecoder
    from ffcv.loader import Loader, OrderOption
    from ffcv.transforms import RandomHorizontalFlip

    cv2.setNumThreads(0)  # OpenCV's own threads only compete with FFCV's
    count = len(work.samples())
    loader = Loader(
        str(work.data / BETON),
        batch_size=work.batch_size,
        num_workers=work.cores,
        order=OrderOption.RANDOM,
        os_cache=True,
        indices=numpy.arange(max(count, PASS_IMAGES)) % count,
        pipelines={
            "image": [
                RandomResizedCropRGBImageDecoder((work.size, work.size)),
                RandomHorizontalFlip(),
            ],
            "label": [IntDecoder()],
        },
    )
    while True:
        for images, _labels in loader:
            yield images


CONTENDERS = [
    Contender(
        name="ffcv-jpeg",
        title="FFCV, JPEG",
        kind=Kind.JPEG_PEER,
        environment=ENVIRONMENT,
        packages=("ffcv",),
        batches=batches,
        pack=pack_jpeg,
        note="re-encoded at quality 90, fast IDCT, area resize",
    ),
    Contender(
        name="ffcv-raw",
        title="FFCV, raw",
        kind=Kind.RAW_PEER,
        environment=ENVIRONMENT,
        packages=("ffcv",),
        batches=batches,
        pack=pack_raw,
        note="stores decoded pixels, area resize",
    ),
]
