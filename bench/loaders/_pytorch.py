"""What the loaders that run under PyTorch's DataLoader share."""

from collections.abc import Callable, Iterator
from typing import Any

from harness.contender import Work
from harness.environments import Environment

ENVIRONMENT = Environment(
    "pytorch",
    conda=("python 3.11.*", "pytorch-cpu 2.13.*", "torchvision 0.28.* cpu*", "pillow"),
    pip=("webdataset==1.0.2",),
)


def pillow_transform(work: Work, *further_steps: Any) -> Callable[[Any], Any]:
    """From a file or its path to an HWC tensor."""
    import numpy
    import torch
    from PIL import Image
    from torchvision import transforms

    augment = transforms.Compose(
        [transforms.RandomResizedCrop(work.size), transforms.RandomHorizontalFlip(), *further_steps]
    )

    def transform(file: Any) -> Any:
        image: Image.Image = Image.open(file)
        if image.mode != "RGB":  # convert() would copy an RGB image
            image = image.convert("RGB")
        return torch.from_numpy(numpy.array(augment(image)))

    return transform


def data_loader_batches(work: Work, dataset: Any, **options: Any) -> Iterator[Any]:
    from torch.utils.data import DataLoader

    # A worker for each core keeps all of them busy; more gained nothing.
    for images, _labels in DataLoader(dataset, num_workers=work.cores, **options):
        yield images
