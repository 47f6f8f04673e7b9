"""scaled_idct=True gives what Pillow's draft mode does, and changes nothing else."""

import io

import numpy as np
import pytest
from PIL import Image

import images
import model
import stoker
from stoker import transforms as T
from support import assert_same, load


def draft(data, size):
    image = Image.open(io.BytesIO(data))
    image.draft("RGB", size)
    return np.asarray(image.convert("RGB"))


@pytest.fixture(scope="module")
def files():
    pixels = images.photo(256, 384)
    return [images.jpeg(pixels, sampling) for sampling in ("420", "422", "444")]


@pytest.mark.parametrize("divisor", [2, 4, 8])
def test_a_whole_division_gives_the_pixels_of_a_draft(pack, store, files, divisor):
    height, width = 256 // divisor, 384 // divisor
    actual = load(pack(files, store=store).dataset, [T.Resize((height, width))], scaled_idct=True)
    assert_same(actual, np.stack([draft(data, (width, height)) for data in files]))


def test_the_image_is_halved_only_while_both_sides_suffice(pack, files):
    actual = load(pack(files).dataset, [T.Resize((20, 100))], scaled_idct=True)
    expected = np.stack([model.resize(draft(data, (192, 128)), 20, 100) for data in files])
    assert model.difference(actual, expected).max() <= 2


def test_random_crops_of_turned_photos_keep_their_place(pack):
    y, x = np.mgrid[:403, :611]
    pixels = np.dstack([x * 255 // 611, y * 255 // 403, (x + y) // 4]).astype(np.uint8)
    dataset = pack([images.turned_jpeg(pixels, turn) for turn in range(1, 9)]).dataset
    steps = [T.RandomResizedCrop(40), T.RandomHorizontalFlip()]
    error = model.difference(load(dataset, steps, scaled_idct=True), load(dataset, steps))
    # Half a pixel at an eighth of the size is 2.5 levels of the steepest ramp.
    assert 0 < error.mean(axis=(1, 2, 3)).max() < 2.5


def test_what_is_not_a_large_reduction_of_a_jpeg_is_unchanged(pack, files):
    jpegs, pngs = pack(files).dataset, pack([images.png(images.photo(256, 384))]).dataset
    for dataset, step in [
        (jpegs, T.Resize((129, 100))),
        (jpegs, T.Resize((32, 48), interpolation="nearest")),
        (jpegs, T.CenterCrop(32)),
        (pngs, T.Resize((32, 48))),
    ]:
        assert_same(load(dataset, [step], scaled_idct=True), load(dataset, [step]))


def test_the_gpu_is_not_asked_to_scale(pets):
    with pytest.raises(ValueError, match="full size only"):
        stoker.Loader(pets.dataset, device="cuda", decode="gpu", scaled_idct=True)
