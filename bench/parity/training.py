"""A small network trained on Fashion-MNIST, with one Compose given to Stoker and to DataLoader."""

import sys
from typing import Any

import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader
from torchvision import transforms

import stoker
from harness import fashion_mnist, workloads

SEEDS = (0, 1, 2)
EPOCHS = 2
BATCH_SIZE = 128
PEAK_LEARNING_RATE = 0.01
AUGMENT = transforms.Compose([transforms.RandomAffine(**workloads.AFFINE), transforms.ToTensor()])


def _stoker_loader(images: Any, labels: Any, seed: int) -> Any:
    dataset = stoker.Dataset.from_arrays(images, labels)
    return stoker.Loader(
        dataset, BATCH_SIZE, transform=AUGMENT, shuffle=True, seed=seed, layout="NCHW"
    )


def _torchvision_loader(images: Any, labels: Any, _seed: int) -> Any:
    """Its random numbers come from PyTorch's own seed."""

    def collate(rows: list[int]) -> tuple[Any, Any]:
        return torch.stack([AUGMENT(Image.fromarray(images[row])) for row in rows]), labels[rows]

    return DataLoader(
        range(len(images)), BATCH_SIZE, shuffle=True, collate_fn=collate, num_workers=1
    )


def _network() -> Any:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5, stride=2, padding=2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, 10)),
    )


def _train(loader: Any) -> Any:
    network = _network()
    optimizer = torch.optim.Adam(network.parameters())
    steps = EPOCHS * len(loader)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, PEAK_LEARNING_RATE, total_steps=steps)
    for _ in range(EPOCHS):
        for images, labels in loader:
            scores = network(torch.as_tensor(images))
            optimizer.zero_grad()
            nn.functional.cross_entropy(scores, torch.as_tensor(labels)).backward()
            optimizer.step()
            schedule.step()
    return network


def _percent_right(network: Any, images: Any, labels: Any) -> float:
    with torch.inference_mode():
        answers = network(torch.from_numpy(images)[:, None] / 255).argmax(1)
    return 100 * float((answers.numpy() == labels).mean())


def accuracies() -> dict[str, list[float]]:
    """For each loader, the test accuracy with each seed, which also gives the first weights."""
    torch.set_num_threads(1)  # leaves a core for the loader
    train, test = fashion_mnist.load("train"), fashion_mnist.load("t10k")
    results: dict[str, list[float]] = {}
    for name, make_loader in (("Stoker", _stoker_loader), ("torchvision", _torchvision_loader)):
        for seed in SEEDS:
            print(f"Training: {name}, seed {seed}", file=sys.stderr, flush=True)
            torch.manual_seed(seed)
            network = _train(make_loader(*train, seed))
            results.setdefault(name, []).append(_percent_right(network, *test))
    return results
