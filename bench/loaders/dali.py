"""NVIDIA DALI with every operator on the CPU, whose decoder has no scaled IDCT."""

from typing import Any

from harness import draws, workloads
from harness.contender import Batches, Contender, Kind, Setting, Work, cores
from harness.environments import Environment
from harness.workloads import Crop, Workload

# DALI has no CPU-only build. This one runs without a GPU or a driver.
ENVIRONMENT = Environment("dali", conda=("python 3.11.*",), pip=("nvidia-dali-cuda120==2.4.*",))


def _read(paths: list[Any]) -> Any:
    """Readers of this kind shuffle alike, and wrap round by themselves."""
    from nvidia.dali import fn

    return fn.readers.file(files=list(map(str, paths)), shuffle_after_epoch=True)


def _resize(workload: Workload, images: Any, mirror: Any, **options: Any) -> Any:
    from nvidia.dali import fn

    # Fusing the flip and dropping antialiasing each gain a little.
    size = (workload.size, workload.size)
    return fn.resize_crop_mirror(images, size=size, mirror=mirror, antialias=False, **options)


def _warp(workload: Workload, images: Any, kind: Any) -> Any:
    from nvidia.dali import fn

    # One NumPy call a batch costs less than a graph of random operators on each sample.
    matrices = fn.external_source(lambda: draws.affine_matrices(workload, workload.batch_size))
    return fn.warp_affine(images, matrices, fill_value=0, interp_type=kind)


def _arrays(work: Work) -> tuple[Any, Any]:
    from nvidia.dali import fn, types

    workload = work.workload
    pixels, targets = work.arrays()
    source = (
        (pixels.take(rows, axis=0)[..., None], targets.take(rows))
        for rows in draws.array_rows(len(pixels), workload.batch_size)
    )
    images, labels = fn.external_source(source, num_outputs=2, layout=["HWC", ""])
    if workload.affine:
        images = _warp(workload, images, types.INTERP_NN)
    return images * (1 / 255), labels


def _pairs(work: Work, decoding: Setting) -> tuple[Any, Any]:
    from nvidia.dali import fn, types

    workload = work.workload
    (jpegs, _), (pngs, _) = (_read(list(paths)) for paths in zip(*work.samples(), strict=True))
    window = fn.random_crop_generator(
        fn.peek_image_shape(jpegs), random_area=workload.areas, random_aspect_ratio=workloads.RATIOS
    )
    where = {"axes": (0, 1), "normalized_anchor": False, "normalized_shape": False}
    images = fn.decoders.image_slice(jpegs, *window, **where, **decoding)
    masks = fn.decoders.image_slice(pngs, *window, **where, output_type=types.GRAY)
    mirror = fn.random.coin_flip()
    masks = _resize(workload, masks, mirror, interp_type=types.INTERP_NN)
    return _resize(workload, images, mirror), masks


def _decode(workload: Workload, jpegs: Any, decoding: Setting) -> Any:
    """Only the part that is kept."""
    from nvidia.dali import fn, math, types

    if workload.crop is Crop.RANDOM:
        return fn.decoders.image_random_crop(
            jpegs, random_area=workload.areas, random_aspect_ratio=workloads.RATIOS, **decoding
        )
    if workload.crop is Crop.CENTRE:
        shape = fn.peek_image_shape(jpegs, dtype=types.FLOAT)
        side = math.min(shape[0], shape[1]) * workloads.CENTRE_SHARE
        return fn.decoders.image_crop(jpegs, crop_h=side, crop_w=side, **decoding)
    return fn.decoders.image(jpegs, **decoding)


def _photos(work: Work, decoding: Setting) -> tuple[Any, Any]:
    from nvidia.dali import fn, types
    from nvidia.dali.auto_aug.trivial_augment import trivial_augment_wide

    workload = work.workload
    jpegs, labels = _read(work.jpegs())
    images = _decode(workload, jpegs, decoding)
    mirror = fn.random.coin_flip() if workload.flip else 0
    if workload.affine:
        images = _warp(workload, images, types.INTERP_LINEAR)
    elif workload.crop is Crop.NONE:
        images = fn.flip(images, horizontal=mirror)
    else:
        images = _resize(workload, images, mirror)
    if workload.trivial_augment:
        images = trivial_augment_wide(images, fill_value=0, interp_type=types.INTERP_LINEAR)
    return images, labels


def batches(work: Work, spare_threads: int, **decoding: Any) -> Batches:
    import numpy
    from nvidia.dali import pipeline_def

    workload = work.workload

    def graph() -> tuple[Any, Any]:
        if workload.source.is_arrays:
            return _arrays(work)
        return (_pairs if workload.source.has_masks else _photos)(work, decoding)

    define = pipeline_def(graph, enable_conditionals=workload.trivial_augment)
    threads = cores() + spare_threads
    pipeline = define(batch_size=workload.batch_size, num_threads=threads, device_id=None)
    pipeline.build()
    while True:
        images, targets = (numpy.asarray(output.as_tensor()) for output in pipeline.run())
        yield images, targets


def _settings(workload: Workload) -> list[Setting]:
    if workload.scaled_idct:
        return []
    decoding = {} if workload.source.is_arrays else {"use_fast_idct": True}
    return [{"spare_threads": spare, **decoding} for spare in (1, 0)]


def _note(workload: Workload) -> str:
    if workload.source.is_arrays:
        return ""
    return "fast IDCT" if workload.crop is Crop.NONE else "fast IDCT, no antialiasing"


CONTENDERS = [
    Contender(
        name="dali",
        title="DALI, CPU",
        kind=Kind.PEER,
        environment=ENVIRONMENT,
        packages=("nvidia-dali-cuda120",),
        batches=batches,
        settings=_settings,
        note=_note,
    ),
]
