"""TFRecord files, from a small writer here and, with STOKER_FRAMEWORKS=1, from TensorFlow's."""

import gzip
import os
import struct
import zlib

import numpy as np
import pytest

import images
from containers import assert_holds, cut, pack_one, pack_splits, picture, refusal
from support import assert_same, flip_bit

PICTURES = [picture(seed) for seed in range(3)]


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def as_list(value):
    return value if isinstance(value, list) else [value]


def feature(values):
    if isinstance(values[0], bytes):
        return field(1, b"".join(field(1, value) for value in values))
    if isinstance(values[0], float):
        return field(2, field(1, struct.pack(f"<{len(values)}f", *values)))
    return field(3, field(1, b"".join(map(varint, values))))


def checked(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def framed(data):
    return checked(struct.pack("<Q", len(data))) + checked(data)


def record(example):
    entries = (field(1, k.encode()) + field(2, feature(as_list(v))) for k, v in example.items())
    return framed(field(1, b"".join(field(1, entry) for entry in entries)))


def write_by_hand(path, examples, compression=""):
    compress = {"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}[compression]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(compress(b"".join(map(record, examples))))
    return path


def write_by_tensorflow(path, examples, compression=""):
    import tensorflow as tf

    lists = {bytes: "bytes_list", float: "float_list", int: "int64_list"}
    path.parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for example in examples:
            features = {
                name: tf.train.Feature(
                    **{lists[type(as_list(value)[0])]: {"value": as_list(value)}}
                )
                for name, value in example.items()
            }
            writer.write(tf.train.Example(features={"feature": features}).SerializeToString())
    return path


WRITERS = [write_by_hand] + [write_by_tensorflow] * (os.environ.get("STOKER_FRAMEWORKS") == "1")


@pytest.fixture(params=WRITERS)
def write(request):
    return request.param


@pytest.mark.parametrize(
    ("compression", "names"),
    [
        ("", ("image/encoded", "image/class/label", "image/filename")),
        ("GZIP", ("image", "target", "image_name")),
        ("ZLIB", ("photo", "class", "id")),
    ],
)
def test_usual_features_are_found(tmp_path, write, compression, names):
    files, labels = dict(zip(["z.jpg", "007", "猫"], PICTURES, strict=True)), [300, 10, 2]
    examples = [
        dict(zip(names, (data, label, key.encode()), strict=True)) | {"age": 0.5}
        for (key, data), label in zip(files.items(), labels, strict=True)
    ]
    dataset, warnings = pack_one(write(tmp_path / "data", examples, compression))
    assert_holds(dataset, files, labels)
    assert len(dataset.classes) == 301
    assert "not packed: age (float)" in warnings


def test_split_folders_share_classes_and_a_test_split_may_have_none(tmp_path, write):
    (tmp_path / "tpu").mkdir()
    for name, example in {
        "train/00.tfrec": {"image": PICTURES[0], "class": 4, "id": 17},
        "train/01.tfrec": {"image": PICTURES[1], "class": 1, "id": -3},
        "test/00.tfrec": {"image": PICTURES[2], "id": 2**40},
    }.items():
        write(tmp_path / "tpu" / name, [example])
    splits = pack_splits(tmp_path / "tpu")
    assert_holds(splits["train"], {"17": PICTURES[0], "-3": PICTURES[1]}, [4, 1])
    assert_holds(splits["test"], {str(2**40): PICTURES[2]}, [-1])
    assert splits["test"].classes == splits["train"].classes


@pytest.mark.parametrize("channels", [1, 3])
def test_bare_pixels_and_masks_are_read(tmp_path, write, channels):
    pixels, mask = images.noise(5, 7)[..., :channels], images.noise(5, 7, 1)[..., 0]
    example = {"image_raw": pixels.tobytes(), "height": 5, "width": 7, "mask": images.png(mask)}
    dataset, _ = pack_one(write(tmp_path / "raw.tfrecords", [example]))
    assert_same(dataset.get(0, "image"), pixels)
    assert_same(dataset.get(0, "mask"), mask)


@pytest.mark.parametrize(
    ("labels", "classes", "targets"),
    [
        ([b"dog", b"cat"], ["cat", "dog"], [1, 0]),
        ([10**10, 9 * 10**9], [str(9 * 10**9), str(10**10)], [1, 0]),
        ([0.5, -2.0], None, [0.5, -2.0]),
        ([[0, 1, 300], [-1, 0, 0]], None, [[0, 1, 300], [-1, 0, 0]]),
    ],
)
def test_labels_of_other_kinds(tmp_path, write, labels, classes, targets):
    examples = [{"image": PICTURES[0], "label": label} for label in labels]
    dataset, _ = pack_one(write(tmp_path / "data.tfrecord", examples))
    assert np.asarray(dataset.targets).tolist() == targets
    assert not classes or dataset.classes == classes


def test_unclear_features_are_listed_and_can_be_named(tmp_path):
    source = write_by_hand(tmp_path / "a", [{"left": PICTURES[0], "right": PICTURES[1], "n": 1}])
    assert "left (bytes), n (int64), right (bytes)" in refusal(source)
    source = write_by_hand(
        tmp_path / "b", [{"image": PICTURES[0], "label": 1, "target": 2, "n": 5}]
    )
    assert "--label-column" in refusal(source)
    dataset, _ = pack_one(source, "--label-column", "target", "--file-column", "n")
    assert_holds(dataset, {"5": PICTURES[0]}, [2])


def test_bad_images_are_skipped_and_named(tmp_path):
    examples = [{"image": PICTURES[0]}, {"image": PICTURES[1][:200]}, {"label": 1}]
    source = write_by_hand(tmp_path / "data.tfrecord", examples)
    assert "00001" in refusal(source, "--strict")
    dataset, warnings = pack_one(source)
    assert_holds(dataset, {"00000": PICTURES[0]}, [-1])
    assert "00001" in warnings and "00002" in warnings


@pytest.mark.parametrize(
    ("damage", "offset", "cause"),
    [
        (flip_bit, 1, "the length of record 1"),
        (flip_bit, 400, "record 1 fails its checksum"),
        (cut, 5, "it is cut short"),
        (cut, 400, "it is cut short"),
    ],
)
def test_damage_is_refused_with_its_offset(tmp_path, damage, offset, cause):
    examples = [{"image": data} for data in PICTURES]
    source, start = write_by_hand(tmp_path / "data", examples), len(record(examples[0]))
    damage(source, start + offset)
    assert f"{source} is damaged at byte {start}: {cause}" in refusal(source)


def test_records_of_another_kind_are_refused(tmp_path):
    (tmp_path / "events").write_bytes(framed(b"plain text"))
    assert "not a tf.train.Example" in refusal(tmp_path / "events")
