"""Every type of field, as the independent reader, `stoker info` and `stoker unpack` give it."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

import format_reader
import images
import stoker
from packing import labels_of, write_photos
from support import assert_same, cli

DTYPES = [
    "bool",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
]


def make_record(number):
    rng = np.random.default_rng(number)
    return {
        "key": f"k{number}",
        "image": images.noise(5, 7, number),
        "mask": rng.integers(0, 9, (5, 7), np.uint8),
        "label": "ba"[number],
        "id": -(2**40) * number,
        "boxes": rng.normal(size=(40 * number, 4)),
        "note": "猫\n" * 200 * number,
        "blob": rng.bytes(3),
    }


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    path = tmp_path_factory.mktemp("rich") / "data"
    fields = {"boxes": stoker.Field("array", dtype="float64", shape=(-1, 4))}
    stoker.pack(map(make_record, range(2)), path, fields=fields, shard_size=1)
    return path


def read_table(folder):
    with open(folder / "labels.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_reader_finds_every_value(rich):
    for number, record in enumerate(format_reader.read_dataset(rich)):
        given = make_record(number)
        assert_same(format_reader.read_image(record), given["image"])
        assert np.array_equal(format_reader.read_mask(record), given["mask"])
        assert_same(record.boxes, given["boxes"])
        assert (record.label, record.id) == (1 - number, given["id"])
        assert (record.note, record.blob) == (given["note"], given["blob"])


def test_info_shows_every_field(rich):
    info = json.loads(cli("info", rich, "--json").stdout)
    assert list(info["fields"].values()) == [
        "image",
        "mask",
        "class",
        "integer",
        "array",
        "text",
        "bytes",
    ]
    assert info["field_members"] == {"boxes": {"dtype": "float64", "shape": [-1, 4]}}
    assert (info["masks"], info["sources"]) == (2, {"array": 2})
    assert "boxes: array of float64 [-1, 4]" in cli("info", rich).stdout


def test_each_field_is_unpacked_to_its_own_folder(rich, tmp_path):
    cli("unpack", rich, tmp_path)
    for given in map(make_record, range(2)):
        key = given["key"]
        for name in ("image", "mask"):
            assert_same(np.asarray(Image.open(tmp_path / name / f"{key}.png")), given[name])
        assert_same(np.load(tmp_path / "boxes" / f"{key}.npy"), given["boxes"])
        assert (tmp_path / "note" / f"{key}.txt").read_bytes() == given["note"].encode()
        assert (tmp_path / "blob" / f"{key}.bin").read_bytes() == given["blob"]
    assert read_table(tmp_path) == [
        {"file": "k0.png", "label": "b", "id": "0"},
        {"file": "k1.png", "label": "a", "id": str(-(2**40))},
    ]
    assert "11 already there" in cli("unpack", rich, tmp_path).stdout


def test_numbers_and_arrays_of_every_dtype_come_back_exactly(tmp_path):
    arrays = {name: np.array([-1.1, 6e-6, 100.3]) for name in DTYPES}
    arrays = {
        name: (array if "float" in name else array.astype(int)).astype(name)
        for name, array in arrays.items()
    }
    records = [
        {f"all {name}": array for name, array in arrays.items()}
        | {name: array[row] for name, array in arrays.items()}
        | {"key": str(row)}
        for row in range(3)
    ]
    fields = {name: stoker.Field("array", dtype=name, shape=()) for name in DTYPES}
    stoker.pack(records, tmp_path / "data", fields=fields)
    cli("unpack", tmp_path / "data", tmp_path / "back")
    table = read_table(tmp_path / "back")
    for name, array in arrays.items():
        assert_same(np.load(tmp_path / "back" / f"all {name}" / "0.npy"), array)
        parse = float if "float" in name else int
        assert_same(np.array([parse(row[name]) for row in table], name), array)


def test_several_labels_are_counted_and_can_be_packed_again(tmp_path):
    source = write_photos(tmp_path / "in", "a.jpg", "b.jpg", "c.jpg")
    (source / "labels.csv").write_text("file,label\na,x|y\nb,\nc,y\n")
    options = ["--labels", "labels.csv", "--label-separator", "|"]
    cli("pack", "in", "one", *options, cwd=tmp_path)
    info = json.loads(cli("info", tmp_path / "one", "--json").stdout)
    assert (info["classes"], info["class_counts"], info["unlabelled"]) == (["x", "y"], [1, 2], 1)
    cli("unpack", "one", "back", cwd=tmp_path)
    cli("pack", "back", "two", *options, cwd=tmp_path)
    assert labels_of(tmp_path / "two") == labels_of(tmp_path / "one")


def test_no_cell_of_the_table_is_a_formula(tmp_path):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =A1", "\t=A1", 'a",=A1', "a;=A1", "-1"]
    stoker.pack(
        [{"key": name, "=label": name} for name in names],
        tmp_path / "data",
        fields={"=label": stoker.Field("class")},
    )
    cli("unpack", tmp_path / "data", tmp_path / "back")
    safe = ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =A1", "\\x09=A1", 'a",=A1', "a;'=A1", "-1"]
    assert read_table(tmp_path / "back") == [{"file": name, "'=label": name} for name in safe]


@pytest.mark.parametrize(("key", "field"), [("../../x", "note"), ("x", ".."), ("x", "a/../../..")])
def test_no_key_or_field_leads_outside_the_directory(tmp_path, key, field):
    stoker.pack([{"key": key, field: "text"}], tmp_path / "data")
    before = images.read_files(tmp_path)
    assert "outside" in cli("unpack", tmp_path / "data", tmp_path / "a/back", status=1).stderr
    assert images.read_files(tmp_path) == before
