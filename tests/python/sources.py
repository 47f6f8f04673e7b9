"""A small source of each kind, for the tests of what packing must do alike for all of them.

Each has unusable items where its format allows, and fills several shards of SHARD_SIZE.
"""

import gzip

import numpy as np

import images
from containers import picture, write_tar, write_zip
from test_bson import encode
from test_idx_cifar import cifar, idx
from test_tfrecord import write_by_hand

COUNT = 14
SHARD_SIZE = "5K"
PICTURES = [picture(seed) for seed in range(COUNT)]
PICTURES[2], PICTURES[11] = PICTURES[2][:300], b""
# Later records bring classes that sort before the earlier ones, and by value, not by code point.
LABELS = [(100, 20, 3, 9)[number // 4] for number in range(COUNT)]
TREE = {f"{LABELS[number]}/{number:02}.jpg": data for number, data in enumerate(PICTURES)}
FLAT = {f"{number:02}.jpg": data for number, data in enumerate(PICTURES)}


def folder(top):
    return [images.write_files(top / "in", TREE | {"loose.jpg": PICTURES[0]})]


def shuffled_folder(top):
    return [*folder(top), "--shuffle", "--seed", "5"]


def splits(top):
    files = {f"train/{key}": data for key, data in TREE.items()} | {"val/7/a.jpg": PICTURES[0]}
    return [images.write_files(top / "in", files)]


def table(top):
    rows = "".join(f"{key},{LABELS[number]} all\n" for number, key in enumerate(list(FLAT)[1:]))
    (top / "labels.csv").write_text(f"file,label\n{rows}")
    source = images.write_files(top / "in", FLAT)
    return [source, "--labels", top / "labels.csv", "--label-separator", " "]


def masks(top):
    """Only one mask needs 16 bits."""

    def mask(number):
        values = images.noise(24 + number % 5, 32, number)[..., 0] // 128
        return images.png(values.astype(np.uint16) * 300 if number == 1 else values)

    images.write_files(top / "masks", {f"{number:02}.png": mask(number) for number in range(COUNT)})
    return [images.write_files(top / "in", FLAT), "--masks", top / "masks"]


def zip_archive(top):
    return [write_zip(top / "in.zip", TREE)]


def tar_archive(top):
    return [write_tar(top / "in.tar.gz", TREE, "gz")]


def webdataset(top):
    (top / "in").mkdir()
    for shard, numbers in enumerate([range(5), range(5, COUNT)]):
        members = {}
        for number in numbers:
            members[f"{number}.jpg"] = PICTURES[number]
            members[f"{number}.cls"] = str(LABELS[number]).encode()
        write_tar(top / "in" / f"shard-{shard}.tar", members)
    return [top / "in"]


def tfrecord(top):
    examples = [
        {"image": data, "label": f"c{label}".encode()}
        for data, label in zip(PICTURES, LABELS, strict=True)
    ]
    return [write_by_hand(top / "in.tfrecord", examples)]


def bson_products(top, name="in.bson", numbers=range(COUNT)):
    products = [{"_id": n, "imgs": [PICTURES[n]], "category_id": LABELS[n]} for n in numbers]
    (top / name).write_bytes(encode(products))
    return [top / name]


def bson_splits(top):
    """Each split has classes, which come by name, that the other lacks."""
    (top / "in").mkdir()
    bson_products(top, "in/train.bson", range(12))
    bson_products(top, "in/val.bson", [0, 12, 13])
    return [top / "in"]


def shuffled_stream(top):
    return [*bson_products(top), "--shuffle"]


def idx_files(top):
    pixels = np.stack([images.noise(32, 32, seed)[..., 0] for seed in range(COUNT)])
    files = {
        "a-images-idx3-ubyte.gz": gzip.compress(idx(pixels)),
        "a-labels-idx1-ubyte": idx(np.array(LABELS, np.uint8)),
    }
    return [images.write_files(top / "in", files)]


def cifar_batch(top):
    pixels = np.stack([images.noise(32, 32, seed) for seed in range(COUNT)])
    files = {"data_batch_1.bin": cifar(pixels, np.arange(COUNT) % 10)}
    return [images.write_files(top / "in", files) / "data_batch_1.bin"]


# Each writes its source under a folder, and gives the source's path and the command's options.
KINDS = [
    folder,
    shuffled_folder,
    splits,
    table,
    masks,
    zip_archive,
    tar_archive,
    webdataset,
    tfrecord,
    bson_products,
    bson_splits,
    shuffled_stream,
    idx_files,
    cifar_batch,
]
