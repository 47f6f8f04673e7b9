"""docs/format.md is enough to read what the packer writes."""

import numpy as np
import pytest

import format_reader
import images
from format_reader import JPEG_FILE, PIXELS, PNG_FILE, TILES, read_dataset
from support import assert_same, flip_bit


def assert_reads_as_pillow(packed, codec):
    records = read_dataset(packed.path)
    for record, expected in zip(records, packed.decode(), strict=True):
        if record.codec == codec:
            assert_same(format_reader.read_image(record), expected, record.key)
        else:
            assert format_reader.read_file(record) == packed.files[record.key]
    return [record.codec for record in records]


def test_reader_finds_keys_labels_and_sizes_across_shards(pets):
    manifest, records = format_reader.read_manifest(pets.path), read_dataset(pets.path)
    classes = manifest["fields"][1]["classes"]
    assert len(manifest["shards"]) > 2
    assert classes == ["birds", "cats", "dogs"]
    assert [record.key for record in records] == sorted(pets.files)
    for record, image in zip(records, pets.decode(), strict=True):
        assert classes[record.label] == record.key.split("/")[0]
        assert (record.height, record.width) == image.shape[:2]


@pytest.mark.parametrize("count", [1, 63, 64, 65, 200])
def test_reader_follows_index_pages(pack, count):
    packed = pack([images.png(images.noise(2, 3, seed)) for seed in range(count)])
    assert assert_reads_as_pillow(packed, PIXELS) == [PIXELS] * count
    assert {record.label for record in read_dataset(packed.path)} == {-1}


@pytest.mark.parametrize("sampling", images.SAMPLINGS)
def test_tiles_decode_to_libjpeg_pixels(pack, sampling):
    sizes = [(1, 1), (3, 4), (5, 5), (16, 32), (17, 33), (33, 65), (48, 130), (100, 170)]
    files = [
        images.jpeg(make(*size), sampling, quality, options)
        for size in sizes
        for make, quality, options in [
            (images.photo, 85, []),
            (images.photo, 5, ["-progressive"]),  # needs 16-bit tables
            (images.stark, 100, []),
        ]
    ]
    codecs = assert_reads_as_pillow(pack(files), TILES)
    assert codecs[::3] + codecs[2::3] == [TILES] * 2 * len(sizes)
    assert TILES in codecs[1::3]


def test_tiles_of_real_photos_decode_to_libjpeg_pixels(pack, real_photos):
    assert set(assert_reads_as_pillow(pack(real_photos[::10]), TILES)) == {TILES}


def test_orientation_is_recorded_and_not_applied(pack):
    packed = pack([images.turned_jpeg(images.photo(20, 35), turn) for turn in range(1, 9)])
    described = [(r.orientation, r.height, r.width) for r in read_dataset(packed.path)]
    assert described == [(turn, 20, 35) for turn in range(1, 9)]
    assert assert_reads_as_pillow(packed, TILES) == [TILES] * 8


@pytest.mark.parametrize(
    ("bits", "channels"),
    [(1, 1), (2, 1), (4, 1), *[(bits, channels) for bits in (8, 16) for channels in (1, 2, 3, 4)]],
)
def test_pixels_of_every_depth_decode_to_rgb(pack, bits, channels):
    rows = np.random.default_rng(0).integers(0, 2**bits, (300, 201, channels))
    rows[100:150] = 1  # so that some bands compress
    packed = pack([images.raw_png(rows, bits)])
    (record,) = read_dataset(packed.path)
    assert (record.bits, record.channels, record.source) == (bits, channels, 2)
    if assert_reads_as_pillow(packed, PIXELS) != [PIXELS]:
        assert bits < 4  # a byte for each sample takes over three times the room
    assert_same(packed.dataset[0][0], packed.decode()[0])


def test_pixels_of_pngsuite_decode_to_rgb(pack, pngsuite):
    assert PIXELS in assert_reads_as_pillow(pack(pngsuite), PIXELS)


def test_original_store_holds_the_files(pack, pet_files):
    for record in read_dataset(pack(pet_files, store="original").path):
        assert record.codec == (PNG_FILE if record.key.endswith(".png") else JPEG_FILE)
        assert record.reason == 1
        assert format_reader.read_file(record) == pet_files[record.key]


def test_metadata_sections_hold_what_surrounds_the_image(pack):
    comment = images.segment(0xFE, b"compressible " * 50)
    jpeg = images.with_segments(images.jpeg(images.photo(30, 30)), comment) + b"trailer"
    png = images.png(images.photo(30, 30), dpi=(300, 300))
    from_jpeg, from_png = read_dataset(pack([jpeg, png]).path)
    assert format_reader.read_metadata(from_jpeg) == images.jpeg_metadata(jpeg)
    assert from_jpeg.sections["JMET"].preamble[8:] == bytes([0, 1, 0x22, 0, 2, 0x11, 1, 3, 0x11, 1])
    assert format_reader.read_metadata(from_png) == (png[: png.index(b"IDAT") - 4], png[-12:])


def test_every_byte_of_a_shard_is_under_a_checksum(pack):
    packed = pack([images.jpeg(images.photo(8, 8)), images.png(images.noise(2, 2))])
    (shard,) = packed.path.glob("*.shard")
    for offset in range(shard.stat().st_size):
        flip_bit(shard, offset)
        with pytest.raises(AssertionError):
            read_dataset(packed.path)
        flip_bit(shard, offset)
