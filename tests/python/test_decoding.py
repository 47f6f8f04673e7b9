"""Whole images and crops equal libjpeg-turbo's and libpng's, as Pillow gives them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import format_reader
import images
import model
import stoker
from stoker import transforms as T
from support import assert_same, load, load_one, python


def random_rectangle(rng, height, width):
    top, left = int(rng.integers(height)), int(rng.integers(width))
    return top, left, int(rng.integers(height - top)) + 1, int(rng.integers(width - left)) + 1


def assert_crops_equal_pillow(packed, crops_each=4):
    rng = np.random.default_rng(0)
    for index, (key, expected) in enumerate(zip(packed.files, packed.decode(), strict=True)):
        assert_same(packed.dataset[index][0], expected, key)
        for _ in range(crops_each):
            rectangle = random_rectangle(rng, *expected.shape[:2])
            actual = load_one(packed.dataset, index, [T.Crop(*rectangle)])
            assert_same(actual, model.crop(expected, *rectangle), (key, rectangle))


@pytest.fixture(scope="module")
def varied_jpegs():
    rng = np.random.default_rng(2)
    codings = [[], ["-progressive"], ["-optimize"], ["-restart", "3B"], ["-arithmetic"]]
    files = []
    for number in range(240):
        height, width = (int(rng.integers(1, rng.choice([7, 40, 200]))) for _ in range(2))
        pixels = [
            images.photo(height, width, number),
            images.noise(height, width, number),
            images.stark(height, width, number, cell=int(rng.choice([1, 2, 4, 8]))),
        ][rng.integers(3)]
        sampling = list(images.SAMPLINGS)[number % 6]
        quality = rng.choice([1, 10, 50, 75, 95, 100])
        files.append(images.jpeg(pixels, sampling, quality, codings[number % 5]))
    return files


@pytest.fixture(scope="module")
def each_sampling(pack, store):
    pixels = images.stark(75, 150, cell=3)
    return pack([images.jpeg(pixels, sampling) for sampling in images.SAMPLINGS], store=store)


def test_crops_of_any_size_sampling_quality_and_coding_are_exact(pack, varied_jpegs, store):
    assert_crops_equal_pillow(pack(varied_jpegs, store=store))


@settings(max_examples=150)
@given(top=st.integers(0, 74), left=st.integers(0, 149), data=st.data())
def test_any_rectangle_is_exact(each_sampling, top, left, data):
    size = data.draw(st.tuples(st.integers(1, 75 - top), st.integers(1, 150 - left)))
    expected = [model.crop(image, top, left, *size) for image in each_sampling.decode()]
    assert_same(load(each_sampling.dataset, [T.Crop(top, left, *size)]), np.stack(expected))


def test_single_rows_and_columns_see_their_chroma_neighbours(each_sampling):
    expected = np.stack(each_sampling.decode())
    for top in range(75):
        assert_same(load(each_sampling.dataset, [T.Crop(top, 0, 1, 150)]), expected[:, [top]], top)
    for left in range(150):
        actual = load(each_sampling.dataset, [T.Crop(0, left, 75, 1)])
        assert_same(actual, expected[:, :, [left]], left)


@pytest.mark.parametrize("sampling", images.SAMPLINGS)
def test_the_smallest_images_are_exact(pack, store, sampling):
    sizes = [(height, width) for height in (1, 2, 3, 5) for width in (1, 2, 3, 4, 5, 6, 9)]
    files = [images.jpeg(images.noise(*size), sampling) for size in sizes]
    assert_crops_equal_pillow(pack(files, store=store), crops_each=2)


def test_coefficients_beyond_any_picture_are_exact(pack, store):
    files = [
        images.with_flat_tables(images.jpeg(make(40, 70), sampling, 100), factor)
        for make in (images.photo, images.stark)
        for sampling in ("gray", "444", "420")
        for factor in (2, 3, 8)
    ]
    assert_crops_equal_pillow(pack(files, store=store))


def test_jpegs_that_tiles_cannot_hold_keep_their_bytes_and_are_exact(pack):
    pixels = images.photo(70, 90)
    files = {
        "cmyk.jpg": images.save(Image.fromarray(pixels).convert("CMYK"), "JPEG"),
        "rgb.jpg": images.jpeg(pixels, "444", options=["-rgb"]),
        "sampled-3x1.jpg": images.jpeg(pixels, options=["-sample", "3x1"]),
        "sampled-4x2.jpg": images.jpeg(pixels, options=["-sample", "4x2"]),
        "sampled-unevenly.jpg": images.jpeg(pixels, options=["-sample", "2x2,2x1,1x1"]),
        "too-large.jpg": images.with_flat_tables(images.jpeg(pixels, quality=100), 8),
    }
    packed = pack(files)
    records = format_reader.read_dataset(packed.path)
    assert [record.reason for record in records] == [2, 2, 3, 3, 3, 5]
    assert [format_reader.read_file(record) for record in records] == list(files.values())
    assert_crops_equal_pillow(packed, crops_each=20)


def test_gray_with_sampling_factors_is_not_upsampled(pack, store):
    data = images.jpeg(images.photo(37, 41), "gray", options=["-sample", "2x2"])
    assert_crops_equal_pillow(pack([data], store=store))


def test_pngs_of_each_mode_are_exact(pack, store):
    picture = Image.fromarray(images.photo(210, 190))
    pictures = [picture.convert(mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    pictures += [picture.quantize(colours) for colours in (2, 4, 16)]
    pictures[5].putalpha(pictures[1])
    assert_crops_equal_pillow(pack([images.png(each) for each in pictures], store=store))


def test_crops_of_real_photos_are_exact(pack, real_photos, store):
    assert_crops_equal_pillow(pack(real_photos, store=store))


def test_crops_of_pngsuite_are_exact(pack, pngsuite, store):
    assert_crops_equal_pillow(pack(pngsuite, store=store), crops_each=2)


def test_scalar_code_packs_and_loads_the_same_bytes(pack, varied_jpegs, pet_files, tmp_path):
    source = pack(varied_jpegs + list(pet_files.values())).source
    code = """
        import hashlib, pathlib
        dataset = stoker.pack(sys.argv[1], sys.argv[2])
        for shard in pathlib.Path(sys.argv[2]).glob("*.shard"):
            print(hashlib.sha256(shard.read_bytes()).hexdigest())
        print(support.digest(*(dataset[i][0] for i in range(len(dataset)))))
        for interpolation in ["nearest", "bilinear", "bicubic"]:
            for size in [(5, 3), (37, 67)]:
                steps = [T.RandomResizedCrop(size, interpolation=interpolation)]
                print(support.digest(support.load(dataset, [*steps, T.RandomHorizontalFlip()])))
        steps = [T.RandomCrop(35, pad_if_needed=True), T.Normalize(support.MEAN, support.STD)]
        for layout in ["NHWC", "NCHW"]:
            print(support.digest(support.load(dataset, steps[:1], layout=layout)))
            for dtype in ["float32", "float16"]:
                print(support.digest(support.load(dataset, steps, dtype=dtype, layout=layout)))
    """
    scalar = python(code, source, tmp_path / "scalar", STOKER_CPU="scalar").stdout.split()
    assert len(set(scalar)) == 14
    for level in "avx2", "":  # the second is the best that the processor has
        output = python(code, source, tmp_path / f"at-{level}", STOKER_CPU=level).stdout
        assert output.split() == scalar, level


@pytest.fixture(scope="module")
def turned(pack, store):
    pixels = images.photo(45, 70)
    files = [images.turned_jpeg(pixels, turn, s) for turn in range(1, 9) for s in ("420", "422")]
    files += [images.png(pixels, exif=images.exif(turn)) for turn in range(1, 9)]
    return pack(files, store=store)


def test_photos_are_turned_upright_before_cropping(turned):
    assert len({image.tobytes() for image in turned.decode()}) == len(turned.files)
    assert_crops_equal_pillow(turned, crops_each=8)


def test_photos_are_turned_upright_before_resizing_and_flipping(turned):
    actual = load(turned.dataset, [T.Resize(30), T.RandomHorizontalFlip(1), T.Crop(3, -2, 25, 31)])
    for image, upright in zip(actual, turned.decode(), strict=True):
        expected = model.crop(model.resize_shorter(upright, 30)[:, ::-1], 3, -2, 25, 31)
        assert model.difference(image, expected).max() <= 2
        assert model.difference(image, expected).mean() <= 0.3


def test_ignoring_exif_gives_the_stored_pixels(turned):
    dataset, stored = stoker.Dataset(turned.path, exif="ignore"), turned.decode(upright=False)
    assert_same(load(dataset), np.stack(stored))
    assert_same(dataset[10][0], stored[10])
    assert_same(dataset.subset([10])[0][0], stored[10])


@pytest.mark.parametrize(
    "payload",
    [
        images.exif(0),
        images.exif(9),
        images.exif(6)[:20],
        b"Exif\0\0",
        b"Exif\0\0II*\0" + b"\xff" * 9,
    ],
    ids=["zero", "nine", "cut short", "empty", "wild offset"],
)
def test_broken_exif_leaves_a_photo_as_stored(pack, payload):
    plain = images.jpeg(images.photo(20, 30))
    packed = pack([images.with_segments(plain, images.segment(0xE1, payload))])
    assert_same(packed.dataset[0][0], images.decode(plain))
