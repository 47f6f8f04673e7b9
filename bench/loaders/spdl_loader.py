"""SPDL's pipeline of threads, with its own decoding (FFmpeg's) and with Pillow's."""

import itertools
from collections.abc import Callable
from typing import Any

from harness import draws
from harness.contender import Batches, Contender, Kind, Setting, Work, cores
from harness.environments import Environment
from harness.workloads import Crop, Workload
from loaders import _pillow

ENVIRONMENT = Environment(
    "spdl",
    conda=("python 3.11.*", "ffmpeg 8.*"),
    pip=("spdl==0.8.*", "pillow"),
    lends_libraries=True,  # its wheel has no FFmpeg, and looks for the system's
)
QUEUED_BATCHES = 2


def _batches(
    work: Work, load: Callable[[Any, Any], Any], stack: Callable[[list[Any]], Any]
) -> Batches:
    import numpy
    from spdl.pipeline import PipelineBuilder

    samples = [(str(path), target) for path, target in work.samples()]
    stack_targets = stack if work.workload.source.has_masks else numpy.array

    def load_batch(rows: list[int]) -> tuple[Any, Any]:
        images, targets = zip(*itertools.starmap(load, (samples[row] for row in rows)), strict=True)
        return stack(list(images)), stack_targets(list(targets))

    pipeline = (
        PipelineBuilder()
        # A task for each batch, not each sample, spares the event loop.
        .add_source(draws.batch_rows(len(samples), work.workload.batch_size))
        .pipe(load_batch, concurrency=cores(), max_failures=0)
        .add_sink(QUEUED_BATCHES)
        .build(num_threads=cores())
    )
    with pipeline.auto_stop():
        yield from pipeline.get_iterator()


def _filters(workload: Workload, box: draws.Box, flip: bool, scaler: str, pixels: str) -> str:
    left, top, width, height = box
    filters = ["hflip"] if flip else []  # on the planes as decoded, where it costs least
    if workload.crop is not Crop.NONE:
        filters.insert(0, f"crop={width}:{height}:{left}:{top}")
    size = workload.size
    return ",".join([*filters, f"scale={size}:{size}:flags={scaler}", f"format={pixels}"])


def ffmpeg_batches(work: Work, scaler: str) -> Batches:
    from spdl import io
    from spdl.io.utils import set_ffmpeg_log_level

    set_ffmpeg_log_level(16)  # errors only: it would warn of every JPEG's pixel format
    workload = work.workload
    single_image = io.demux_config(format="image2")  # no need to probe the file's format
    decoders = [
        io.decode_config(decoder_options={"lowres": str(shift)})
        for shift in range(draws.LARGEST_IDCT_SHIFT + 1)
    ]

    def load(path: str, target: Any) -> tuple[Any, Any]:
        packets = io.demux_image(path, demux_config=single_image)
        box, flip = draws.box(workload, packets.width, packets.height), draws.flip(workload)
        shift = draws.idct_shift(workload, box)
        filters = _filters(workload, draws.shrunk(box, shift), flip, scaler, "rgb24")
        image = io.decode_packets(packets, filter_desc=filters, decode_config=decoders[shift])
        if workload.source.has_masks:
            packets = io.demux_image(str(target), demux_config=single_image)
            filters = _filters(workload, box, flip, "neighbor", "gray")
            target = io.decode_packets(packets, filter_desc=filters)
        return image, target

    return _batches(work, load, lambda frames: io.to_numpy(io.convert_frames(frames)))


def pillow_batches(work: Work, **setting: Any) -> Batches:
    import numpy

    return _batches(work, _pillow.Steps(work.workload, **setting), numpy.stack)


def _ffmpeg_settings(workload: Workload) -> list[Setting]:
    can = workload.is_plain or workload.source.has_masks
    return [{"scaler": "fast_bilinear"}] if can else []


def _ffmpeg_note(workload: Workload) -> str:
    note = f"FFmpeg's {'scaled ' * workload.scaled_idct}IDCT and colours"
    return note if workload.crop is Crop.NONE else f"{note}, no antialiasing"


def _pillow_settings(workload: Workload) -> list[Setting]:
    return (
        [] if workload.source.is_arrays or workload.trivial_augment else _pillow.settings(workload)
    )


CONTENDERS = [
    Contender(
        name="spdl",
        title="SPDL, spdl.io",
        kind=Kind.PEER,
        environment=ENVIRONMENT,
        packages=("spdl",),
        batches=ffmpeg_batches,
        settings=_ffmpeg_settings,
        note=_ffmpeg_note,
    ),
    Contender(
        name="spdl-pillow",
        title="SPDL, Pillow",
        kind=Kind.PEER,
        environment=ENVIRONMENT,
        packages=("spdl", "pillow"),
        batches=pillow_batches,
        settings=_pillow_settings,
        note=_pillow.note,
    ),
]
