"""Shards from the webdataset package's writer."""

import io
import json

import numpy as np
import pytest
import webdataset

import images
from containers import assert_holds, cut, pack_one, pack_splits, picture, refusal, write_tar
from support import assert_same


def write_shard(path, samples):
    path.parent.mkdir(exist_ok=True)
    with webdataset.TarWriter(str(path)) as writer:
        for sample in samples:
            writer.write(sample)
    return path


def labelled(labels, start=0):
    return [
        {"__key__": f"n{9 - number}/x", "jpg": picture(number), "cls": label}
        for number, label in enumerate(labels, start)
    ]


def files_of(samples):
    return {f"{sample['__key__']}.jpg": sample["jpg"] for sample in samples}


@pytest.mark.parametrize("name", ["shard.tar", "shard.tar.gz"])
def test_samples_keep_their_order_and_their_numbers(tmp_path, name):
    samples = labelled([10, 2, 0, -1])
    dataset, _ = pack_one(write_shard(tmp_path / name, samples))
    assert_holds(dataset, files_of(samples), [10, 2, 0, -1])
    assert dataset.classes == [str(number) for number in range(11)]


def test_folder_of_shards_is_split_by_their_names(tmp_path):
    first, second, held_out = labelled([0, 1]), labelled([5], 2), labelled([1], 3)
    write_shard(tmp_path / "wds" / "pets-train-0001.tar", second)
    write_shard(tmp_path / "wds" / "pets-train-0000.tar", first)
    write_shard(tmp_path / "wds" / "pets-validation-00.tar", held_out)
    splits = pack_splits(tmp_path / "wds")
    assert_holds(splits["train"], files_of(first + second), [0, 1, 5])
    assert_holds(splits["val"], files_of(held_out), [1])
    assert splits["val"].classes == splits["train"].classes
    assert len(pack_one(tmp_path / "wds" / "pets-train-*")[0]) == 3

    write_shard(tmp_path / "wds" / "other-00.tar", held_out)
    (tmp_path / "wds").rename(tmp_path / "mixed")
    assert "other-00.tar is of no known split" in refusal(tmp_path / "mixed")


def test_numbered_shards_of_bare_images_have_no_classes(tmp_path):
    for number in range(2):
        write_shard(tmp_path / "wds" / f"{number}.tar", [{"__key__": "a", "jpg": picture(number)}])
    assert list(pack_one(tmp_path / "wds")[0].targets) == [-1, -1]


def test_other_members_become_fields(tmp_path):
    rng = np.random.default_rng(0)
    samples = [
        {
            "__key__": f"{number}",
            "png" if number else "jpg": picture(0),
            "cls": name.encode(),
            "txt": f"ein Hund № {number}",
            "json": {"width": number},
            "npy": rng.random((2, 3), np.float32),
            "boxes.npy": rng.integers(0, 9, (number, 4)),
            "mixed.npy": np.zeros(2, np.int8 if number else np.int16),
            "seg.png": images.png(rng.integers(0, 1000, (24, 32), np.uint16)),
        }
        for number, name in enumerate(["dog", "cat", "dog"])
    ]
    dataset, _ = pack_one(write_shard(tmp_path / "shard.tar", samples))
    assert (dataset.classes, list(dataset.targets)) == (["cat", "dog"], [1, 0, 1])
    for index, sample in enumerate(samples):
        assert dataset.get(index, "txt") == sample["txt"]
        assert json.loads(dataset.get(index, "json")) == sample["json"]
        assert_same(dataset.get(index, "npy"), sample["npy"])
        assert_same(dataset.get(index, "boxes.npy"), sample["boxes.npy"])
        assert_same(np.load(io.BytesIO(dataset.get(index, "mixed.npy"))), sample["mixed.npy"])
        mask = np.asarray(images.Image.open(io.BytesIO(sample["seg.png"])), np.uint16)
        assert_same(dataset.get(index, "mask"), mask)


def test_bad_samples_are_skipped_and_named(tmp_path):
    samples = labelled([0, 1, 2, 3])
    samples[1]["jpg"] = samples[1]["jpg"][:300]
    del samples[2]["jpg"]
    source = write_shard(tmp_path / "shard.tar", samples)
    assert "n8/x.jpg" in refusal(source, "--strict")
    dataset, warnings = pack_one(source)
    assert_holds(dataset, files_of([samples[0], samples[3]]), [0, 3])
    assert "n8/x.jpg" in warnings
    assert "n7/x.cls: its sample has no image" in warnings


def test_members_with_no_field_are_reported(tmp_path):
    files = {"a.jpg": picture(0), "a.cls": b"0", "a.index": b"7"}
    assert "a.index" in pack_one(write_tar(tmp_path / "shard.tar", files))[1]


@pytest.mark.parametrize("size", [100, 4000])
def test_one_damaged_shard_fails_the_run(tmp_path, size):
    for number in range(2):
        shard = write_shard(tmp_path / "wds" / f"part{number}", labelled([0, 1, 2]))
    cut(shard, size)
    assert f"{shard} is damaged at byte" in refusal(tmp_path / "wds")
