"""Images a second, with nothing to take them. Each function gives a figure for each round."""

import os
import time
from collections.abc import Callable
from typing import Any

from on_gpu.setting import BATCH_SIZE, DEVICE, Setting, endless, rate, training_loader


def _rounds(setting: Setting, step: Callable[[], int]) -> list[float]:
    import torch

    return [rate(step, setting.seconds, torch.cuda.synchronize) for _ in range(setting.rounds)]


def _stoker(setting: Setting, decode: str) -> list[float]:
    import torch

    with training_loader(setting, decode, layout="NCHW") as loader:
        batches = endless(loader)

        def step() -> int:
            images, _labels = map(torch.from_dlpack, next(batches))
            return len(images)

        return _rounds(setting, step)


def stoker_gpu(setting: Setting) -> list[float]:
    return _stoker(setting, "gpu")


def stoker_cpu(setting: Setting) -> list[float]:
    return _stoker(setting, "cpu")


def nvjpeg_torchvision(setting: Setting) -> list[float]:
    from torchvision.io import ImageReadMode, decode_jpeg, read_file

    def decode(files: list[Any]) -> int:
        return len(decode_jpeg(files, ImageReadMode.RGB, DEVICE))

    def is_taken(file: Any) -> bool:
        try:
            return bool(decode([file]))
        except RuntimeError:  # such as CMYK
            return False

    files = [read_file(str(path)) for path in sorted(setting.photos.glob("*/*"))]
    taken = list(filter(is_taken, files))
    if not taken:
        decode(files[:1])  # for its error
    stream = endless(taken)
    return _rounds(setting, lambda: decode([next(stream) for _ in range(BATCH_SIZE)]))


def nvjpeg_dali(setting: Setting) -> list[float]:
    from nvidia.dali import Pipeline, fn

    cores = len(os.sched_getaffinity(0))
    pipeline = Pipeline(batch_size=BATCH_SIZE, num_threads=cores, device_id=0)
    with pipeline:
        jpegs, _labels = fn.readers.file(file_root=str(setting.photos))
        pipeline.set_outputs(fn.decoders.image(jpegs, device="mixed"))
    pipeline.build()
    return _rounds(setting, lambda: len(pipeline.run()[0]))


def host_alone(setting: Setting) -> dict[str, list[float]]:
    """On the tests' stand-in for the driver, with its kernels and copies turned off."""
    import ctypes

    skip_work = 1  # STAND_IN_KERNELS_SKIP
    rates, costs = [], []
    with training_loader(setting, "gpu", layout="NCHW") as loader:
        ctypes.CDLL("libcuda.so.1").stand_in_set_kernels(skip_work)
        batches = endless(loader)
        for _ in range(setting.rounds):
            images, start = loader.stats()["samples"], time.process_time()
            rates.append(rate(lambda: len(next(batches)[0]), setting.seconds, lambda: None))
            costs.append((time.process_time() - start) * 1e6 / (loader.stats()["samples"] - images))
    return {"images a second": rates, "microseconds of processor time an image": costs}
