"""Packs a folder and streams it, printing the rate: quickstart.py OUT [FOLDER]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import stoker
from stoker import transforms as T

STREAM_SECONDS = 3
SAMPLE_COUNT = 512
SAMPLE_SIZE = (500, 375)  # a typical ImageNet photo


def make_samples(folder: Path) -> None:
    """Writes JPEGs with detail at every scale, so that they cost about as much as photos do."""
    from PIL import Image

    random = np.random.default_rng(0)
    for number in range(SAMPLE_COUNT):
        image = Image.fromarray(random.integers(0, 256, (3, 4, 3), np.uint8))
        for shrink, share in ((16, 0.3), (4, 0.15), (1, 0.08)):
            width, height = (side // shrink for side in SAMPLE_SIZE)
            noise = Image.fromarray(random.integers(0, 256, (height, width, 3), np.uint8))
            image = Image.blend(image.resize(noise.size), noise, share)
        path = folder / f"class-{number % 4}" / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        image.save(path, quality=90)


def stream(dataset: stoker.Dataset) -> None:
    transform = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    print(f"Streaming {len(dataset):,} images as shuffled, flipped, random crops of 224x224")
    count, start = 0, time.perf_counter()
    with stoker.Loader(dataset, batch_size=64, transform=transform, shuffle=True) as loader:
        while (seconds := time.perf_counter() - start) < STREAM_SECONDS:
            for images, _labels in loader:
                count += len(images)
                if time.perf_counter() - start >= STREAM_SECONDS:
                    break
        print(f"{count / seconds:,.0f} images a second on {loader.stats()['threads']} threads")


def main(out: str, folder: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as samples:
        if folder is None:
            print(f"Making {SAMPLE_COUNT} JPEGs", flush=True)
            make_samples(Path(samples))
        print(f"Packing into {out}", flush=True)
        dataset = stoker.pack(folder or samples, out, overwrite=True)
    stream(dataset)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except stoker.Error as error:
        sys.exit(f"stoker: {error}")
