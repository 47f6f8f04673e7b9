"""What the loaders that run under PyTorch's DataLoader share."""

from collections.abc import Callable
from typing import Any

from harness.contender import Batches, cores
from harness.environments import Environment
from harness.workloads import Workload

ENVIRONMENT = Environment(
    "pytorch",
    conda=("python 3.11.*", "pytorch-cpu 2.13.*", "torchvision 0.28.* cpu*", "pillow"),
    pip=("webdataset==1.0.2",),
)


def last_step(workload: Workload) -> Callable[[Any], Any]:
    """For a PIL image or a CHW tensor."""
    from torchvision.transforms import v2

    if not workload.trivial_augment:
        return lambda image: image
    # v2's makes only the table of magnitudes that it uses, and v1's makes all of them.
    step: Callable[[Any], Any] = v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR)
    return step


def batches(dataset: Any, workload: Workload, **options: Any) -> Batches:
    from torch.utils.data import DataLoader

    # A worker for each core keeps all of them busy; more gained nothing.
    yield from DataLoader(dataset, workload.batch_size, num_workers=cores(), **options)
