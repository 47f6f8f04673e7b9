"""No loader at all: indexing the arrays in the trainer's own thread."""

from harness import draws
from harness.contender import Batches, Contender, Kind, Work
from harness.environments import Environment
from loaders import _arrays


def batches(work: Work) -> Batches:
    images, labels = work.arrays()
    for rows in draws.array_rows(len(images), work.workload.batch_size):
        # take() is faster than images[rows].
        yield _arrays.to_floats(images.take(rows, axis=0)), labels.take(rows)


CONTENDERS = [
    Contender(
        name="numpy",
        title="NumPy",
        kind=Kind.RAW_PEER,
        environment=Environment("numpy", pip=("numpy",)),
        packages=("numpy",),
        batches=batches,
        settings=lambda each: [{}] if each.source.is_arrays and not each.affine else [],
    ),
]
