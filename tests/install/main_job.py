"""Packs, verifies and loads in the current folder, and compares with Pillow: main_job.py COMMAND

The images and the sources are of every kind for which Stoker leans on another library.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import stoker
from stoker import transforms as T

TOP, LEFT, SIDE = 5, 9, 32
KINDS = {
    "plain.jpg": {},
    "progressive.jpg": {"progressive": True, "subsampling": 0},
    "plain.png": {},
    "lossy.webp": {},
    "lossless.webp": {"lossless": True},
    "plain.bmp": {},
    "lzw.tif": {"compression": "tiff_lzw"},
    "deflate.tif": {"compression": "tiff_adobe_deflate"},
}
LABELS = ("cafés", "dogs")


def write_images(folder):
    """Returns the crop of each, as Pillow decodes it."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for name, options in KINDS.items():
        image = Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8)).resize((64, 48))
        image.save(folder / name, **options)
    box = (LEFT, TOP, LEFT + SIDE, TOP + SIDE)
    return {name: np.asarray(Image.open(folder / name).crop(box)) for name in KINDS}


def assert_loads(path, crops, labels):
    dataset = stoker.Dataset(path)
    assert sorted(dataset.keys) == sorted(KINDS)
    options = {"transform": T.Crop(TOP, LEFT, SIDE, SIDE), "fields": ("index", "image", "label")}
    with stoker.Loader(dataset, len(KINDS), shuffle=True, **options) as loader:
        (batch,) = loader
    assert sorted(batch[0]) == list(range(len(KINDS)))
    for index, image, label in zip(*batch, strict=True):
        key = dataset.keys[index]
        np.testing.assert_array_equal(image, crops[key], key)
        assert dataset.classes[label] == labels[key]


def main(command):
    crops = write_images(Path("images"))
    labels = {name: LABELS[number % 2] for number, name in enumerate(KINDS)}
    rows = [("file", "label"), *labels.items()]
    Path("labels.csv").write_text("".join(f"{a},{b}\n" for a, b in rows), encoding="utf-16")

    subprocess.run([command, "pack", "images", "a.stoker", "--labels", "labels.csv"], check=True)
    subprocess.run([command, "verify", "a.stoker"], check=True)
    assert_loads("a.stoker", crops, labels)

    for kind, store in (("zip", "fast"), ("xztar", "original")):
        archive = shutil.make_archive("images", kind, "images")
        stoker.pack(archive, f"{kind}.stoker", labels="labels.csv", store=store)
        assert_loads(f"{kind}.stoker", crops, labels)


if __name__ == "__main__":
    main(sys.argv[1])
