"""verify --deep finds what has valid checksums, and still can't be loaded."""

import re
import shutil
import struct

import numpy as np
import pytest

import images
import stoker
from forgery import rewrite_shard
from support import cli

PHOTO = images.photo(40, 24)
FILES = {
    "tiles": ("fast", images.jpeg(PHOTO)),
    "pixels": ("fast", images.png(images.stark(40, 24, cell=8))),
    "jpeg": ("original", images.jpeg(PHOTO)),
    "png": ("original", images.png(PHOTO)),
    "webp": ("original", images.save(PHOTO, "WEBP")),
}
MASK = np.zeros((40, 24), np.uint8)


def named_records(path):
    cli("verify", path)
    report = cli("verify", "--deep", path, status=1).stderr
    return re.findall(r'\.shard: record (\d+) \((\w+)\): field "(\w+)"', report)


def fill_last_chunk(shard, picture):
    span = picture.sections["DATA"].spans[-1]
    shard.data[span.start : span.stop] = b"\xff" * len(span)


@pytest.mark.parametrize("codec", FILES)
def test_each_image_that_does_not_decode_is_named_in_order(codec, tmp_path):
    store, file = FILES[codec]
    stoker.pack([{"key": f"k{n}", "image": file} for n in range(60)], tmp_path, store=store)
    assert "intact" in cli("verify", "--deep", tmp_path).stdout
    bad = [0, 17, 18, 59]
    rewrite_shard(tmp_path, lambda shard: [fill_last_chunk(shard, shard.records[n]) for n in bad])
    assert named_records(tmp_path) == [(str(n), f"k{n}", "image") for n in bad]


def replace_once(shard, old, new):
    assert shard.data.count(old, 0, shard.records[0].sections["DATA"].spans[0].start) == 1
    shard.data = shard.data.replace(old, new, 1)


FAULTS = {
    "mask that doesn't decode": lambda shard: fill_last_chunk(shard, shard.records[0].mask),
    "mask of another size": lambda shard: struct.pack_into(
        "<I", shard.data, shard.records[0].head.start + 32, 23
    ),
    "text that is not UTF-8": lambda shard: replace_once(shard, b"hello", b"he\xffl0"),
    "tags that the shard lacks": lambda shard: replace_once(
        shard, struct.pack("<2I", 5, 6), struct.pack("<2I", 5, 7)
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_value_that_is_not_of_its_type_is_named(fault, tmp_path):
    item = {"key": "k", "image": PHOTO, "mask": MASK, "text": "hello", "tags": [5, 6]}
    fields = {"text": "text", "tags": stoker.Field("classes", classes=list("abcdefg"))}
    stoker.pack([item], tmp_path, fields=fields)
    rewrite_shard(tmp_path, FAULTS[fault])
    assert named_records(tmp_path) == [("0", "k", fault.split()[0])]


def test_repair_drops_and_names_a_record_with_tags_that_the_shard_lacks(tmp_path):
    items = [
        {"key": key, "image": PHOTO, "tags": tags} for key, tags in [("k", [5, 6]), ("l", [1])]
    ]
    fields = {"tags": stoker.Field("classes", classes=list("abcdefg"))}
    stoker.pack(items, tmp_path / "in", fields=fields)
    rewrite_shard(tmp_path / "in", FAULTS["tags that the shard lacks"])
    assert "record 0 (k)" in cli("repair", tmp_path / "in", tmp_path / "out", status=3).stdout
    assert list(stoker.Dataset(tmp_path / "out").keys) == ["l"]
    cli("verify", "--deep", tmp_path / "out")


def test_damage_is_reported_once(pets, tmp_path):
    path = shutil.copytree(pets.path, tmp_path / "pets")
    shard = min(path.glob("*.shard"))
    shard.write_bytes(shard.read_bytes().replace(b"\x89REC", b"\x89rec", 2))
    assert cli("verify", "--deep", path, status=1).stderr == cli("verify", path, status=1).stderr
