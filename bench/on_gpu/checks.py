"""Whether batches that a GPU decoded are right. Each check raises if they aren't."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

from on_gpu.setting import DEVICE, MEAN, SIZE, STD, Setting, training_steps

BATCH_SIZE = 32
LAG_CYCLES = 50_000_000  # of the GPU's clock: far longer than the loader takes for a batch


def _loader(setting: Setting, **options: Any) -> Any:
    import stoker

    options = {"transform": training_steps()} | options
    return stoker.Loader(setting.once, BATCH_SIZE, shuffle=True, fields=("image",), **options)


def _bytes_of(tensor: Any) -> bytes:
    import torch

    return bytes(tensor.cpu().view(torch.uint8).numpy().tobytes())


def _compare(setting: Setting, results: Callable[[Any], Iterator[bytes]], **options: Any) -> None:
    """`results` takes a loader that decodes on the GPU, and gives an epoch's batches."""
    import torch

    with (
        _loader(setting, device=DEVICE, decode="gpu", **options) as loader,
        _loader(setting, **options) as reference,
    ):
        for number, (got, (field,)) in enumerate(zip(results(loader), reference, strict=True)):
            # Without ml_dtypes, bfloat16 is not an array.
            is_array = hasattr(field, "tobytes")
            if got != (field.tobytes() if is_array else _bytes_of(torch.from_dlpack(field))):
                raise ValueError(f"batch {number} differs from the CPU's, with {options}")
        if not loader.stats()["gpu_images"]:
            raise ValueError("no photo was decoded by the kernels")


def _compare_formats(setting: Setting, results: Callable[[Any], Iterator[bytes]]) -> None:
    from stoker import transforms as T

    dtypes = ("uint8", "float32", "float16", "bfloat16")
    for dtype, layout in itertools.product(dtypes, ("NHWC", "NCHW")):
        steps = training_steps() + ([] if dtype == "uint8" else [T.Normalize(MEAN, STD)])
        _compare(setting, results, transform=steps, dtype=dtype, layout=layout)


def _through_pytorch(loader: Any) -> Iterator[bytes]:
    import torch

    for (field,) in loader:
        first, second = torch.from_dlpack(field), torch.from_dlpack(field)
        if first.device.type != DEVICE or first.data_ptr() != second.data_ptr():
            raise ValueError("PyTorch copied a batch")
        if (tuple(first.shape), str(first.dtype)) != (field.shape, f"torch.{field.dtype}"):
            raise ValueError(f"PyTorch took {field} as {first.shape}, {first.dtype}")
        yield _bytes_of(first)


def pytorch(setting: Setting) -> None:
    _compare_formats(setting, _through_pytorch)


def jax(setting: Setting) -> None:
    import jax.dlpack
    import numpy

    def results(loader: Any) -> Iterator[bytes]:
        for (field,) in loader:
            array = jax.dlpack.from_dlpack(field)
            if (array.shape, array.dtype.name) != (field.shape, field.dtype):
                raise ValueError(f"JAX took {field} as {array.shape}, {array.dtype}")
            yield numpy.asarray(array).tobytes()

    _compare_formats(setting, results)


def other_transforms(setting: Setting) -> None:
    from stoker import transforms as T

    for steps in (
        [T.Resize(256, "bicubic"), T.CenterCrop(SIZE)],
        [T.Resize((97, 131), "nearest"), T.RandomVerticalFlip(), T.Resize((SIZE, SIZE))],
        [T.RandomCrop(500, padding=8, pad_if_needed=True, padding_mode="reflect")],
    ):
        _compare(setting, _through_pytorch, transform=steps)
    # Many parts to a batch, and larger photos made by the workers.
    _compare(setting, _through_pytorch, gpu_scratch="4M")


def _compare_late(setting: Setting, read: Callable[[Any], Any]) -> None:
    """`read` queues a copy of a batch, which is dropped long before the GPU gets to that."""
    import torch

    def results(loader: Any) -> Iterator[bytes]:
        copies = [read(field) for (field,) in loader]
        torch.cuda.synchronize()
        return map(_bytes_of, copies)

    _compare(setting, results)


def lagging_trainer(setting: Setting) -> None:
    import torch

    def read(field: Any) -> Any:
        images = torch.from_dlpack(field)
        torch.cuda._sleep(LAG_CYCLES)
        return images.clone()

    _compare_late(setting, read)


def side_stream(setting: Setting) -> None:
    import torch

    stream = torch.cuda.Stream()

    def read(field: Any) -> Any:
        images = torch.from_dlpack(field)
        field.record_stream(stream)
        with torch.cuda.stream(stream):
            torch.cuda._sleep(LAG_CYCLES)
            return images.clone()

    _compare_late(setting, read)


def cuda_graph(setting: Setting) -> None:
    import torch

    def read(field: Any) -> Any:
        # A capture for each batch, so that some overlap whatever the loader's threads do.
        graph = torch.cuda.CUDAGraph()
        given = torch.zeros(field.shape, dtype=torch.uint8, device=DEVICE)
        with torch.cuda.graph(graph):
            result = given.clone()
            time.sleep(0.01)
        given.copy_(torch.from_dlpack(field))
        graph.replay()
        torch.cuda.synchronize()
        return result.clone()

    def results(loader: Any) -> Iterator[bytes]:
        return (_bytes_of(read(field)) for (field,) in loader)

    _compare(setting, results)
