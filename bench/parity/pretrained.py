"""A pretrained classifier's answers, with one Compose given to Stoker and to DataLoader."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import timm
import torch
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

import stoker
from harness import photos
from harness.scratch import scratch_folder

MODEL = "resnet18.a1_in1k"
BATCH_SIZE = 16


def _evaluation_transform(model: Any) -> Any:
    config = timm.data.resolve_model_data_config(model)
    size = config["input_size"][-1]
    interpolation = transforms.InterpolationMode(config["interpolation"])
    return transforms.Compose(
        [
            transforms.Resize(int(size / config["crop_pct"]), interpolation),
            transforms.CenterCrop(size),
            transforms.ToTensor(),
            transforms.Normalize(config["mean"], config["std"]),
        ]
    )


def _classify(model: Any, name: str, batches: Iterable[Any]) -> Any:
    print(f"Classifying: {name}", file=sys.stderr, flush=True)
    with torch.inference_mode():
        return torch.cat([model(torch.as_tensor(images)).argmax(1) for images, _ in batches])


def count_agreement(folder: Path) -> tuple[int, int]:
    """The photos that get the same class either way, and all the photos."""
    model = timm.create_model(MODEL, pretrained=True).eval().to(memory_format=torch.channels_last)
    transform = _evaluation_transform(model)
    with scratch_folder() as scratch:
        staged, packed = scratch / "photos", scratch / "photos.stoker"
        photos.stage(photos.find_jpegs(folder), staged)
        stoker.pack(staged, packed, strict=True)
        dataset = stoker.Dataset(packed, exif="ignore")  # torchvision doesn't turn photos upright
        with stoker.Loader(dataset, BATCH_SIZE, transform=transform, layout="NCHW") as loader:
            ours = _classify(model, "Stoker", loader)
        files = ImageFolder(staged, transform)
        theirs = _classify(model, "torchvision", DataLoader(files, BATCH_SIZE))
    return int((ours == theirs).sum()), len(theirs)
