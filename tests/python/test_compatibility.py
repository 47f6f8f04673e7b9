"""What Stoker wrote in format version 1 stays readable, and what is newer is refused clearly."""

import json
import shutil
import struct

import numpy as np
import pytest

import format_reader
import images
import stoker
from forgery import VERSION_1, rewrite_manifest, rewrite_shard
from support import assert_same, cli
from version_1_loaders import LOADERS, make_loader, resume

EVERYTHING = VERSION_1 / "everything"
# Other libraries decode these, and their versions may round otherwise.
INEXACT = {"cmyk.jpg", "kept.jpg", "lossy.webp"}


def read_lines(name):
    return [json.loads(line) for line in (VERSION_1 / name).read_text().splitlines()]


@pytest.fixture(scope="module")
def arrays():
    with np.load(VERSION_1 / "arrays.npz") as file:
        return dict(file)


def test_it_has_every_field_type_codec_section_and_chroma_layout():
    fields = format_reader.read_manifest(EVERYTHING)["fields"]
    records = format_reader.read_dataset(EVERYTHING)
    assert len({field["type"] for field in fields}) == 8
    assert {record.codec for record in records} == {1, 2, 3, 4, 5}
    tags = {tag for record in records for tag in record.sections}
    assert tags == {"DATA", "JMET", "PMET", "SIZE"}
    tiled = [record for record in records if record.codec == format_reader.TILES]
    layouts = {(record.channels, *record.sections["DATA"].preamble[:2]) for record in tiled}
    assert layouts == {(1, 1, 1), (3, 1, 1), (3, 2, 1), (3, 2, 2), (3, 1, 2), (3, 4, 1)}


def test_its_values_are_those_that_were_packed():
    dataset, expected = stoker.Dataset(EVERYTHING), read_lines("values.jsonl")
    assert dataset.classes == ["ant", "moth", "zebra", "bee"]
    assert dataset.fields["tags"].classes == ("wet", "dry", "größer")

    def plain(index, name):
        value = dataset.keys[index] if name == "key" else dataset.get(index, name)
        if name == "label":
            return None if value == -1 else dataset.classes[value]
        if name == "tags" and value is not None:
            return np.flatnonzero(value).tolist()
        return value.hex() if isinstance(value, bytes) else np.asarray(value).tolist()

    assert [{name: plain(i, name) for name in expected[0]} for i in range(len(dataset))] == expected
    numbers = stoker.Dataset(VERSION_1 / "numbers")
    assert list(numbers.keys) == [str(number) for number in range(130)]
    assert_same(numbers.column("square"), np.arange(130) ** 2)


def test_its_pixels_and_masks_are_those_that_were_packed(arrays):
    dataset = stoker.Dataset(EVERYTHING)
    for index, key in enumerate(dataset.keys):
        image, expected = dataset.get(index), arrays[f"{key} image"]
        assert image.shape == expected.shape
        assert np.abs(image.astype(int) - expected).max() <= (3 if key in INEXACT else 0), key
        assert_same(dataset.get(index, "mask"), arrays[f"{key} mask"], key)


def test_it_verifies_and_unpacks_to_the_files_that_were_packed(arrays, tmp_path):
    cli("verify", "--deep", EVERYTHING)
    cli("unpack", EVERYTHING, tmp_path)
    files = images.read_files(tmp_path / "image")
    for key in [*INEXACT, "kept.png", "lossless.webp"]:
        assert files[key] == arrays[f"{key} file"].tobytes()
    for key in ["gray.jpg", "411.jpg", "bands.jpg", "turned.jpg", "wide-tables.jpg"]:
        for part in [images.jpeg_coefficients, images.jpeg_metadata]:
            assert part(files[key]) == part(arrays[f"{key} file"].tobytes()), key

    def metadata(data):
        return [chunk for chunk in images.png_chunks(data) if chunk[0] != b"IDAT"]

    for key in ["rgb.png", "flat.png", "palette.png"]:
        assert metadata(files[key]) == metadata(arrays[f"{key} file"].tobytes()), key


@pytest.mark.parametrize("name", LOADERS)
def test_a_saved_state_goes_on_with_the_same_samples(name):
    (saved,) = [line for line in read_lines("states.jsonl") if line["loader"] == name]
    assert resume(VERSION_1, name, saved["state"]) == saved["then"]


# ---- Newer formats ----


def set_version(shard):
    struct.pack_into("<I", shard.data, 8, 2)
    struct.pack_into("<I", shard.data, len(shard.data) - 20, 2)


def require_feature(shard):
    """The feature's name takes the room of the class that it replaces."""
    shard.data = shard.data.replace(b'"requires":[]', b'"requires":["maps"]')
    shard.data = shard.data.replace(b'"wet",', b"")


def require_section(shard):
    at = shard.data.index(b"DATA", shard.records[0].head.start)
    shard.data[at : at + 4] = b"HOLO"


NEWER = {
    "version 2": lambda path: rewrite_manifest(path, lambda m: m.update(format_version=2)),
    '"maps"': lambda path: rewrite_manifest(path, lambda m: m.update(requires=["maps"])),
    "shard.*version 2": lambda path: rewrite_shard(path, set_version),
    'shard.*"maps"': lambda path: rewrite_shard(path, require_feature),
    "HOLO": lambda path: rewrite_shard(path, require_section),
}


@pytest.mark.parametrize("named", NEWER)
def test_a_newer_format_is_refused_with_the_advice_to_upgrade(named, tmp_path):
    path = shutil.copytree(EVERYTHING, tmp_path / "newer")
    NEWER[named](path)
    with pytest.raises(stoker.Error, match=f"{named}.*Upgrade") as caught:
        stoker.Dataset(path).get(0)
    assert not isinstance(caught.value, stoker.CorruptError)
    assert "Upgrade" in cli("verify", path, status=1).stderr
    assert "Upgrade" in cli("repair", path, tmp_path / "out", status=1).stderr
    assert not (tmp_path / "out").exists()


def test_a_newer_state_is_refused_with_the_advice_to_upgrade():
    state = read_lines("states.jsonl")[0]["state"]
    with make_loader(VERSION_1, "in order") as loader, pytest.raises(stoker.Error, match="Upgrade"):
        loader.load_state_dict({"version": state["version"] + 1})
