"""Fashion-MNIST from arrays in memory, as floats from 0 to 1, with and without RandomAffine."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import fashion_mnist
from harness.contender import Contender, Kind, Work
from harness.fashion_mnist import SIDE
from harness.workload import Workload
from workloads import _rows

BATCH_SIZE = 256
_OUTPUT: dict[str, Any] = {"shape": (BATCH_SIZE, 1, SIDE, SIDE), "dtype": "float32"}


def stoker_batches(_work: Work, affine: bool) -> Iterator[Any]:
    import stoker
    from stoker import transforms as T

    dataset = stoker.Dataset.from_arrays(*fashion_mnist.load("train"))
    steps = [T.RandomAffine(**fashion_mnist.AFFINE)] if affine else []
    return _rows.stoker_batches(dataset, BATCH_SIZE, transform=[steps, T.ToTensor()], layout="NCHW")


def pillow_batches(work: Work) -> Iterator[Any]:
    import numpy
    import torch
    from PIL import Image
    from torchvision import transforms

    images, labels = fashion_mnist.load("train")
    # At this size, v1 on PIL images is faster than v2, and than either on tensors.
    affine = transforms.RandomAffine(**fashion_mnist.AFFINE)

    def sample(index: int) -> tuple[bytes, int]:
        return affine(Image.fromarray(images[index])).tobytes(), labels[index]

    def collate(samples: list[tuple[bytes, int]]) -> tuple[Any, Any]:
        """Scaling once a batch is much faster than ToTensor on each sample."""
        pixels, targets = zip(*samples, strict=True)
        batch = torch.frombuffer(bytearray().join(pixels), dtype=torch.uint8)
        return batch.view(-1, 1, SIDE, SIDE) / 255, torch.from_numpy(numpy.array(targets))

    return _rows.data_loader_batches(work, len(images), sample, BATCH_SIZE, collate_fn=collate)


def numpy_batches(_work: Work) -> Iterator[Any]:
    import numpy

    images, labels = fashion_mnist.load("train")
    images = images[:, None]
    generator = numpy.random.default_rng(0)
    while True:
        order = generator.permutation(len(images))
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            # Faster than images[rows], and than dividing into a new array.
            batch = images.take(rows, axis=0).astype(numpy.float32)
            batch *= 1 / 255
            labels.take(rows)
            yield batch


AFFINE = Workload(
    name="affine",
    title="Fashion-MNIST with RandomAffine",
    stoker=_rows.stoker_row("affine", partial(stoker_batches, affine=True), **_OUTPUT),
    peers=(_rows.data_loader_row("affine", "Pillow", pillow_batches, **_OUTPUT),),
    lead=30,
)
PLAIN = Workload(
    name="arrays",
    title="Fashion-MNIST with no augmentation",
    stoker=_rows.stoker_row("arrays", partial(stoker_batches, affine=False), **_OUTPUT),
    peers=(
        Contender(
            name="arrays-numpy",
            title="NumPy",
            kind=Kind.RAW_PEER,
            environment=_rows.STOKER_ENVIRONMENT,
            packages=("numpy",),
            batches=numpy_batches,
            **_OUTPUT,
        ),
    ),
    lead=1,
)
