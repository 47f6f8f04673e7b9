"""stoker unpack gives back what was packed."""

import io

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import format_reader
import images
from support import assert_same, cli


@pytest.fixture
def unpack(tmp_path):
    def run_unpack(packed):
        cli("unpack", packed.path, tmp_path / "back")
        files = images.read_files(tmp_path / "back")
        assert sorted(files) == sorted(packed.files)
        return [(key, packed.files[key], files[key]) for key in files]

    return run_unpack


def assert_same_jpegs(triples):
    for key, source, back in triples:
        assert images.jpeg_coefficients(back) == images.jpeg_coefficients(source), key
        assert images.jpeg_metadata(back) == images.jpeg_metadata(source), key
        assert_same(images.decode(back), images.decode(source), key)


def assert_same_pngs(triples):
    def without_pixels(data):
        (_, header), *rest = images.png_chunks(data)
        return header[:-1], [chunk for chunk in rest if chunk[0] != b"IDAT"]  # less interlacing

    for key, source, back in triples:
        assert without_pixels(back) == without_pixels(source), key
        assert_same(*(np.asarray(Image.open(io.BytesIO(data))) for data in (back, source)), key)


@pytest.mark.parametrize("sampling", images.SAMPLINGS)
def test_jpegs_keep_their_coefficients(pack, unpack, sampling):
    files = [
        images.jpeg(make(*size), sampling, quality, options)
        for size in [(1, 1), (17, 33), (70, 131)]
        for make, quality, options in [
            (images.photo, 5, ["-optimize"]),
            (images.photo, 75, ["-progressive"]),
            (images.photo, 90, ["-arithmetic"]),
            (images.stark, 100, ["-restart", "1"]),
        ]
    ]
    assert_same_jpegs(unpack(pack(files)))


def test_jpegs_keep_their_segments_and_trailer(pack, unpack):
    plain = images.jpeg(images.photo(40, 50))
    comment = images.segment(0xFE, b"\xff\xd9 is no end here")
    profile = [images.segment(0xE2, images.noise(21844, 1, seed).tobytes()) for seed in range(2)]
    files = {
        "adobe.jpg": images.with_segments(plain, images.segment(0xEE, b"Adobe\0d\0\0\0\0\1")),
        "empty-segment.jpg": images.with_segments(plain, images.segment(0xE5, b"")),
        "exif.jpg": images.turned_jpeg(images.photo(40, 50), 6),
        "late-comment.jpg": plain[:-2] + comment + plain[-2:],
        "long-segments.jpg": images.with_segments(plain, comment, *profile, comment),
        "no-jfif.jpg": plain[:2] + plain[20:],
        "second-picture.jpg": plain + images.jpeg(images.noise(9, 9)) + bytes(1000),
    }
    packed = pack(files)
    assert {record.codec for record in format_reader.read_dataset(packed.path)} == {1}
    assert_same_jpegs(unpack(packed))


def test_real_photos_keep_coefficients_and_metadata(pack, unpack, real_photos):
    assert_same_jpegs(unpack(pack(real_photos)))


def test_original_store_gives_back_every_byte(pack, unpack, pet_files):
    files = {key: data + b"trailer" for key, data in pet_files.items()}
    for key, source, back in unpack(pack(files, store="original")):
        assert back == source, key


def test_pngs_keep_their_pixels_and_other_chunks(pack, unpack):
    picture, text = Image.fromarray(images.photo(90, 70)), PngImagePlugin.PngInfo()
    text.add_text("Author", "someone")
    files = [images.png(picture.convert(mode), pnginfo=text) for mode in ("1", "L", "LA", "RGBA")]
    files += [images.png(picture.quantize(16), transparency=3, dpi=(72, 72))]
    assert_same_pngs(unpack(pack(files)))


def test_pngs_keep_all_sixteen_bits(pack, unpack):
    samples = np.random.default_rng(0).integers(0, 2**16, (50, 60, 1))
    ((_, _, back),) = unpack(pack([images.raw_png(samples, 16)]))
    assert np.array_equal(Image.open(io.BytesIO(back)), samples[..., 0])


def test_pngsuite_keeps_its_pixels_and_other_chunks(pack, unpack, pngsuite):
    assert_same_pngs(unpack(pack(pngsuite)))


def test_unpacking_replaces_a_different_file_only_if_asked(pack, pet_files, tmp_path):
    path, mine = pack(pet_files, store="original").path, {"cats/20.png": b"mine"}
    images.write_files(tmp_path, mine)
    assert "cats/20.png" in cli("unpack", path, tmp_path, status=1).stderr
    assert images.read_files(tmp_path) == pet_files | mine
    cli("unpack", path, tmp_path, "--overwrite")
    cli("unpack", path, tmp_path)
    assert images.read_files(tmp_path) == pet_files


def test_packing_what_was_unpacked_stores_the_same_images(pack, unpack, pets):
    again = pack({key: back for key, _, back in unpack(pets)})
    before, after = (format_reader.read_dataset(packed.path) for packed in (pets, again))
    for first, second in zip(before, after, strict=True):
        assert first.sections["DATA"].chunks == second.sections["DATA"].chunks
