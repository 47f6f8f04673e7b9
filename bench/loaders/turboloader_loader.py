"""TurboLoader: its fused path over a tar file, and its operations under its MapDataLoader.

The fused path can only squash, or crop at random, and always takes a scaled IDCT. It decodes no
PNG. Its .tbl files and cache_decoded are caches of shrunk images, so they are left out.
"""

import itertools
import tarfile
import threading
from collections.abc import Callable
from typing import Any

from harness import draws, workloads
from harness.contender import Batches, Contender, Kind, Setting, Work, cores
from harness.environments import Environment
from harness.workloads import Crop, Workload
from loaders import _arrays

ENVIRONMENT = Environment(
    "turboloader", conda=("python 3.11.*",), pip=("turboloader==2.39.*", "pillow")
)
TAR = "data.tar"
PASS_BATCHES = 100_000  # of MapDataLoader, which starts its threads anew for each pass


def pack(work: Work) -> None:
    with tarfile.open(work.data / TAR, "w", format=tarfile.USTAR_FORMAT) as archive:
        for path in work.jpegs():
            archive.add(path, path.name)


def _epochs(loader: Any) -> Batches:
    for epoch in itertools.count():
        loader.set_epoch(epoch)  # or every epoch has the same order and the same crops
        yield from loader


def fused_batches(work: Work, prefetch_batches: int) -> Batches:
    import numpy
    import turboloader

    workload = work.workload
    loader = turboloader.DataLoader(
        str(work.data / TAR),
        batch_size=workload.batch_size,
        num_workers=cores(),
        image_size=workload.size,
        output_format="pytorch",
        shuffle=True,
        train_aug=workload.crop is Crop.RANDOM,
        prefetch_batches=prefetch_batches,
    )
    labels = numpy.zeros(len(work.jpegs()), numpy.int64)
    for images, details in _epochs(loader):
        if details.get("decode_failures"):  # it would deliver zeros, for no work
            raise ValueError("TurboLoader could not decode some of the images")
        if workload.crop is Crop.NONE:  # it flips only what it crops
            for image in images:
                if draws.flip(workload):
                    image[...] = image[..., ::-1]
        yield images, labels[details["indices"]]


def _resizer(workload: Workload) -> Callable[[bytes, tuple[int, int], Any], None]:
    """Decodes only the crop, and resizes it into a batch's row. Neither step holds the GIL."""
    import _turboloader
    import numpy

    def load(jpeg: bytes, size: tuple[int, int], row: Any) -> None:
        box = draws.box(workload, *size)
        shift = draws.idct_shift(workload, box)
        left, top, width, height = draws.shrunk(box, shift)
        strip, start, *_ = _turboloader.decode_jpeg_region(
            jpeg, size[0] >> shift, size[1] >> shift, left, top, width, height
        )
        crop = numpy.array([[left - start, 0, width, height]], numpy.float32)
        flip = numpy.array([draws.flip(workload)], numpy.uint8)
        _turboloader.crop_resize_normalize_u8_gather(strip[None], [0], crop, flip, row[None])

    return load


def _transformer(workload: Workload) -> Callable[[bytes, tuple[int, int], Any], None]:
    import turboloader

    steps = [turboloader.RandomHorizontalFlip(0.5)]
    if workload.affine:
        shifts = (workloads.AFFINE_SHIFT, workloads.AFFINE_SHIFT)
        steps += [
            turboloader.RandomAffine(workloads.AFFINE_DEGREES, *shifts, *workloads.AFFINE_ZOOM)
        ]

    def load(jpeg: bytes, _size: tuple[int, int], row: Any) -> None:
        image = turboloader.decode_jpeg(jpeg)
        for step in steps:
            image = step.apply(image)
        row[...] = image

    return load


class _WholeBatches:
    """An item is a batch, since MapDataLoader makes a future for each item."""

    def __init__(self, work: Work) -> None:
        from PIL import Image

        self._workload = workload = work.workload
        # It has no way to ask a JPEG's size, so the sizes are noted ahead, untimed.
        self._files = [(path, Image.open(path).size) for path in work.jpegs()]
        self._load = (_resizer if _resizes(workload) else _transformer)(workload)
        self._order = draws.batch_rows(len(self._files), workload.batch_size)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return PASS_BATCHES

    def __getitem__(self, _index: int) -> tuple[Any, Any]:
        import numpy

        with self._lock:
            rows = next(self._order)
        count, size = len(rows), self._workload.size
        if _resizes(self._workload):
            images = numpy.empty((count, 3, size, size), numpy.float32)
        else:
            images = numpy.empty((count, size, size, 3), numpy.uint8)
        for (path, extent), row in zip((self._files[i] for i in rows), images, strict=True):
            self._load(path.read_bytes(), extent, row)
        return images, numpy.zeros(count, numpy.int64)


def _resizes(workload: Workload) -> bool:
    return workload.crop is not Crop.NONE


def stepwise_batches(work: Work) -> Batches:
    import turboloader

    if work.workload.source.is_arrays:
        loader = turboloader.ArrayDataLoader(
            *work.arrays(), batch_size=work.workload.batch_size, shuffle=True
        )
        return ((_arrays.to_floats(images), labels) for images, labels in _epochs(loader))
    return _epochs(
        turboloader.MapDataLoader(
            _WholeBatches(work), 1, num_workers=cores(), collate_fn=lambda items: items[0]
        )
    )


def _fused_settings(workload: Workload) -> list[Setting]:
    is_exact = workload.is_large and not workload.scaled_idct
    can = workload.is_plain and workload.crop is not Crop.CENTRE and not is_exact
    return [{"prefetch_batches": count} for count in (0, 2)] if can else []


def _stepwise_settings(workload: Workload) -> list[Setting]:
    source = workload.source
    cannot = source.has_masks or workload.trivial_augment or (source.is_arrays and workload.affine)
    return [] if cannot else [{}]


def _fused_note(workload: Workload) -> str:
    if not _resizes(workload):
        return "fast IDCT, float32"
    return "fast IDCT, scaled to the output's size before the crop; no antialiasing, float32"


def _stepwise_note(workload: Workload) -> str:
    if workload.source.is_arrays:
        return ""
    idct = "fast, scaled IDCT" if workload.scaled_idct else "fast IDCT"
    return f"{idct}, no antialiasing, float32" if _resizes(workload) else idct


CONTENDERS = [
    Contender(
        name="turboloader",
        title="TurboLoader, fused",
        kind=Kind.PEER,
        environment=ENVIRONMENT,
        packages=("turboloader",),
        batches=fused_batches,
        settings=_fused_settings,
        pack=pack,
        note=_fused_note,
        gives_floats=lambda _: True,
        always_scales=_resizes,
    ),
    Contender(
        name="turboloader-steps",
        title="TurboLoader, by steps",
        kind=Kind.PEER,
        environment=ENVIRONMENT,
        packages=("turboloader",),
        batches=stepwise_batches,
        settings=_stepwise_settings,
        note=_stepwise_note,
        gives_floats=_resizes,
    ),
]
