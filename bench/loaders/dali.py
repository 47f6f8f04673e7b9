"""NVIDIA DALI with every operator on the CPU."""

from collections.abc import Iterator
from typing import Any

from harness.contender import Contender, Kind, Work
from harness.environments import Environment

# DALI has no CPU-only build. This one runs without a GPU or a driver.
ENVIRONMENT = Environment("dali", conda=("python 3.11.*",), pip=("nvidia-dali-cuda120==2.4.*",))


def batches(work: Work) -> Iterator[Any]:
    import numpy
    from nvidia.dali import Pipeline, fn

    # One thread more than there are cores was a little faster.
    pipeline = Pipeline(batch_size=work.batch_size, num_threads=work.cores + 1, device_id=None)
    with pipeline:
        # The reader wraps round by itself at the end of an epoch.
        jpegs, labels = fn.readers.file(file_root=str(work.photos), shuffle_after_epoch=True)
        images = fn.decoders.image_random_crop(
            jpegs, random_area=(0.08, 1.0), random_aspect_ratio=(3 / 4, 4 / 3)
        )
        # Fusing the flip and dropping antialiasing each gain a little. The fast IDCT did not.
        images = fn.resize_crop_mirror(
            images, size=(work.size, work.size), mirror=fn.random.coin_flip(), antialias=False
        )
        pipeline.set_outputs(images, labels)
    pipeline.build()
    while True:
        images, _labels = pipeline.run()
        yield numpy.asarray(images.as_tensor())


CONTENDERS = [
    Contender(
        name="dali",
        title="DALI, CPU",
        kind=Kind.JPEG_PEER,
        environment=ENVIRONMENT,
        packages=("nvidia-dali-cuda120",),
        batches=batches,
        note="no antialiasing",
    ),
]
