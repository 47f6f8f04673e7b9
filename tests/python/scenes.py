"""The files and the names that the manual's samples take for granted, in the current folder."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import frameworks  # noqa: F401
import images
import stoker
from stoker import transforms as T
from support import MEAN, STD

# isort: split
import torch
import torchvision

PHOTOS = 8
KEYS = [f"{['cats', 'dogs'][number % 2]}/{number}.jpg" for number in range(PHOTOS)]

C_PRELUDE = """
#include <stdio.h>
#include <stoker/stoker.h>

static int64_t trained;
static inline void train_step(const uint8_t *images, const int64_t *labels, int64_t count) {
  trained += images && labels ? count : 0;
}
"""

C_MAINS = {
    "c-api": """
int main(void) {
  static char file[1 << 16];
  size_t size = fread(file, 1, sizeof file, fopen("photos/train/cats/0.jpg", "rb"));
  stoker_error error = {"the epoch did not give the one record"};
  stoker_dataset *pets;
  if (write_one(file, size, &error) || stoker_dataset_open("pets.stoker", NULL, &pets, &error) ||
      stream_epoch(pets, NULL, &error) || trained != 1)
    return puts(error.message), 1;
}
"""
}


def photo(number):
    return images.jpeg(images.photo(48, 64, number))


def write_photos(folder, keys=KEYS):
    images.write_files(Path(folder), {key: photo(number) for number, key in enumerate(keys)})


def write_numbered(folder, pattern="{}.jpg"):
    write_photos(folder, [pattern.format(number) for number in range(PHOTOS)])


def write_masks(folder, pattern="{}.png"):
    mask = images.png(np.eye(48, 64, dtype=np.uint8))
    images.write_files(Path(folder), {pattern.format(number): mask for number in range(PHOTOS)})


def write_labelled():
    write_numbered("images")
    rows = [f"{number}.jpg,{['clear', 'haze'][number % 2]}\n" for number in range(PHOTOS)]
    Path("train.csv").write_text("file,tags\n" + "".join(rows))


def arrays(count, **fields):
    pixels = np.zeros((count, 8, 8, 3), np.uint8)
    return stoker.Dataset.from_arrays(pixels, np.arange(count) % 2, **fields)


def _datasets():
    shutil.rmtree("photos")
    write_photos("photos")
    rows = [
        SimpleNamespace(id=key, jpeg_bytes=photo(0), species=key[:3], position=np.zeros(2))
        for key in KEYS
    ]
    return {
        "items": [(photo(0), 0), (photo(1), 1)],
        "x": np.zeros((40, 8, 8, 3), np.uint8),
        "y": np.arange(40) % 2,
        "rows": rows,
        "ds": arrays(6000, patient=np.arange(6000) // 4),
    }


def _images():
    write_photos("camera-roll")
    stoker.pack([(np.full((8, 8), 4000, np.uint16), 0)], "scans.stoker")


def _labels():
    write_labelled()


def _loading():
    return {"class_weights": np.array([1.0, 3.0]), "rng": np.random.default_rng(0)}


def _packing():
    write_labelled()
    shutil.make_archive("planet", "zip", "images")
    write_numbered("voc/JPEGImages")
    write_masks("voc/SegmentationClass")
    write_numbered("scans")
    write_masks("scans", "{}_mask.png")


def _sources():
    items = [{"image": photo(0), "label": 0, "group": number // 2} for number in range(40)]
    stoker.pack(items, "products")


def _transforms():
    write_numbered("images")
    write_masks("masks")
    return {"dataset": stoker.pack("images", "voc.stoker", masks="masks")}


_EXTRAS = {
    "datasets": _datasets,
    "images": _images,
    "labels": _labels,
    "loading": _loading,
    "packing": _packing,
    "sources": _sources,
    "transforms": _transforms,
}


def set_scene(page):
    """Makes the files that a page starts with, and returns the names."""
    write_photos("photos/train")
    dataset = stoker.pack("photos/train", "train.stoker")
    transform = [T.RandomResizedCrop(32), T.Normalize(MEAN, STD)]
    names = {
        "json": json,
        "np": np,
        "torch": torch,
        "torchvision": torchvision,
        "stoker": stoker,
        "T": T,
        "dataset": dataset,
        "transform": transform,
        "loader": stoker.Loader(dataset, 4, transform=transform, shuffle=True),
    }
    return names | (_EXTRAS.get(page, dict)() or {})
