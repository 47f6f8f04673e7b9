"""MNIST's and CIFAR's files."""

import gzip
import os
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest

import images
import stoker
from containers import cut, pack_one, pack_splits, refusal, write_tar, write_zip
from support import assert_same, cli, load

FASHION = Path("/usr/share/datasets/fashion-mnist")
DIGITS = np.stack([images.noise(5, 7, seed)[..., 0] for seed in range(4)])
DIGIT_LABELS = np.array([10, 2, 0, 10], np.uint8)
PHOTOS = np.stack([images.noise(32, 32, seed) for seed in range(12)])
NAMES = ["plane", "car", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def cifar(photos, *labels):
    planes = photos.transpose(0, 3, 1, 2).reshape(len(photos), -1)
    return np.column_stack([*labels, planes]).astype(np.uint8).tobytes()


def assert_arrays(dataset, pixels, labels):
    assert_same(load(dataset, batch_size=1000), pixels.reshape(*pixels.shape[:3], -1))
    assert list(dataset.targets) == list(labels)


@pytest.mark.parametrize("pixels", [DIGITS, PHOTOS[:4]], ids=["gray", "colour"])
def test_images_file_finds_its_labels_and_they_keep_their_numbers(tmp_path, pixels):
    files = {
        "a-images-idx3-ubyte": idx(pixels),
        "a-labels-idx1-ubyte.gz": gzip.compress(idx(DIGIT_LABELS)),
        "b-labels-idx1-ubyte": idx(DIGIT_LABELS[:1]),
    }
    dataset, _ = pack_one(images.write_files(tmp_path, files) / "a-images-idx3-ubyte")
    assert_arrays(dataset, pixels, DIGIT_LABELS)
    assert dataset.classes == [str(number) for number in range(11)]


@pytest.mark.parametrize("write", [images.write_files, write_zip])
def test_download_with_gzipped_copies_gives_train_and_test(tmp_path, write):
    files = {
        "train-images-idx3-ubyte": idx(DIGITS),
        "train-labels-idx1-ubyte": idx(DIGIT_LABELS),
        "t10k-images-idx3-ubyte": idx(DIGITS[1:3]),
        "t10k-labels-idx1-ubyte": idx(DIGIT_LABELS[1:3]),
    }
    files |= {f"{name}.gz": gzip.compress(data) for name, data in files.items()}
    splits = pack_splits(write(tmp_path / "raw", files))
    assert_arrays(splits["train"], DIGITS, DIGIT_LABELS)
    assert_arrays(splits["test"], DIGITS[1:3], [2, 0])
    assert splits["test"].classes == splits["train"].classes


@pytest.mark.skipif(
    not FASHION.is_dir() and os.environ.get("STOKER_FRAMEWORKS") != "1",
    reason="the package dataset-fashion-mnist is not installed",
)
def test_fashion_mnist_reads_back_equal_to_its_files(tmp_path):
    cli("pack", FASHION, tmp_path / "out")
    for split, prefix in (("train", "train"), ("test", "t10k")):
        pixels = gzip.decompress((FASHION / f"{prefix}-images-idx3-ubyte.gz").read_bytes())
        labels = gzip.decompress((FASHION / f"{prefix}-labels-idx1-ubyte.gz").read_bytes())
        pixels = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28)
        assert_arrays(stoker.Dataset(tmp_path / "out" / split), pixels, labels[8:])


def test_images_with_no_labels_file_are_packed_with_a_warning(tmp_path):
    (tmp_path / "digits").write_bytes(idx(DIGITS))
    dataset, warnings = pack_one(tmp_path / "digits")
    assert_arrays(dataset, DIGITS, [-1] * 4)
    assert "no labels file" in warnings


@pytest.mark.parametrize(
    ("pixels", "labels", "message"),
    [
        (idx(DIGITS)[:100], idx(DIGIT_LABELS), "images is damaged at byte 86: it is cut short"),
        (idx(DIGITS) + b"x", idx(DIGIT_LABELS), "images is damaged at byte 156: it goes on"),
        (idx(DIGITS), idx(DIGIT_LABELS)[:-1], "labels is damaged at byte 8: it is cut short"),
        (idx(DIGITS), idx(DIGIT_LABELS[:3]), "has 3 labels, but images has 4 images"),
        (b"\0\0\x0d" + idx(DIGITS)[3:], b"", "not unsigned bytes"),
        (idx(DIGIT_LABELS), b"", "Give the images file"),
    ],
    ids=range(6),
)
def test_bad_idx_files_are_refused(tmp_path, pixels, labels, message):
    images.write_files(tmp_path, {"images": pixels, "labels": labels})
    assert message in refusal(tmp_path / "images")


@pytest.mark.parametrize("write", [images.write_files, lambda *given: write_tar(*given, "gz")])
def test_cifar10_gives_train_and_test_with_its_names(tmp_path, write):
    labels = np.arange(12) % 10
    files = {
        "cifar/data_batch_2.bin": cifar(PHOTOS[5:], labels[5:]),
        "cifar/data_batch_1.bin": cifar(PHOTOS[:5], labels[:5]),
        "cifar/test_batch.bin": cifar(PHOTOS[:1], [9]),
        "cifar/batches.meta.txt": "\n".join([*NAMES, "", ""]).encode(),
    }
    splits = pack_splits(write(tmp_path / "download", files))
    assert_arrays(splits["train"], PHOTOS, labels)
    assert_arrays(splits["test"], PHOTOS[:1], [9])
    assert splits["train"].classes == splits["test"].classes == NAMES


def test_cifar100_has_fine_and_coarse_classes(tmp_path):
    coarse, fine, names = np.arange(12), np.arange(12) * 9, [f"c{20 - n}" for n in range(20)]
    files = {
        "data": cifar(PHOTOS, coarse, fine),
        "coarse_label_names.txt": "\r\n".join(names).encode(),
    }
    dataset, _ = pack_one(images.write_files(tmp_path, files) / "data")
    assert_arrays(dataset, PHOTOS, fine)
    assert dataset.classes == [str(number) for number in range(100)]
    assert list(dataset.column("coarse_label")) == list(coarse)
    assert list(dataset.fields["coarse_label"].classes) == names


def test_damaged_cifar_is_refused_with_its_offset(tmp_path):
    source = tmp_path / "train.bin"
    source.write_bytes(cifar(PHOTOS, [0] * 11 + [10]))
    assert f"byte {11 * 3073}: the label of record 11" in refusal(source)
    assert f"byte {2 * 3073}: it is cut short" in refusal(cut(source, 7000))


def test_pickled_cifar_is_refused_with_the_way_out(tmp_path):
    batch = pickle.dumps({b"batch_label": b"1 of 5", b"labels": [1], b"data": PHOTOS[0]}, 2)
    message = refusal(write_tar(tmp_path / "python.tar.gz", {"cifar/data_batch_1": batch}, "gz"))
    assert "data_batch_1 is a Python pickle" in message
    assert "cifar-10-binary.tar.gz" in message


def test_folder_of_two_formats_is_refused(tmp_path):
    files = {"a": idx(DIGITS), "b": cifar(PHOTOS, [1] * 12)}
    assert "different formats" in refusal(images.write_files(tmp_path / "both", files))
