"""Resizing stays within its stated distance of Pillow's."""

import numpy as np
import pytest

import images
import model
from stoker import transforms as T
from support import assert_same, load, load_one

BILINEAR_MAX, BILINEAR_MEAN, BICUBIC_MEAN = 2, 0.3, 0.4
FILTERS = ["nearest", "bilinear", "bicubic"]
SIZES = [(1, 1), (1, 90), (90, 1), (2, 3), (33, 47), (224, 224), (375, 500), (9, 3000), (3000, 9)]
TARGETS = [(1, 1), (2, 5), (31, 17), (33, 47), (224, 224), (300, 7), (7, 700), (449, 451)]


def assert_close_to_pillow(actual, expected, interpolation, note=""):
    error = model.difference(actual, expected)
    if interpolation == "nearest":
        assert_same(actual, expected, note)
    elif interpolation == "bilinear":
        assert error.max() <= BILINEAR_MAX, note
        assert error.mean() <= BILINEAR_MEAN, note
    else:
        assert error.mean() <= BICUBIC_MEAN, note


@pytest.fixture(scope="module")
def sources(pack):
    """For each of SIZES, three pictures."""
    pixels = [make(*size) for size in SIZES for make in (images.photo, images.noise, images.stark)]
    return pack([images.png(each) for each in pixels]).dataset, pixels


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_any_size_resizes_as_in_pillow(sources, target, interpolation):
    dataset, pixels = sources
    actual = load(dataset, [T.Resize(target, interpolation=interpolation)])
    expected = np.stack([model.resize(each, *target, interpolation) for each in pixels])
    assert_close_to_pillow(actual, expected, interpolation)
    if target[0] * target[1] >= 500:  # enough pixels for each image to have an average
        for index, each in enumerate(pixels):
            assert_close_to_pillow(actual[index], expected[index], interpolation, each.shape)


@pytest.fixture(params=["made", "real"])
def photos(request, pack):
    if request.param == "real":
        return pack(request.getfixturevalue("real_photos")[::2])
    return pack([images.jpeg(images.photo(*size)) for size in [(375, 500), (500, 230), (32, 32)]])


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_photos_resize_as_in_pillow_whichever_pass_it_takes_first(photos, interpolation):
    for target in [(224, 224), (64, 48), (600, 500)]:
        actual = load(photos.dataset, [T.Resize(target, interpolation=interpolation)])
        for image, source in zip(actual, photos.decode(), strict=True):
            expected = model.pillow_resize(source, *target, interpolation)
            assert_close_to_pillow(image, expected, interpolation, target)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_resizing_to_the_same_size_changes_nothing(sources, interpolation):
    dataset, pixels = sources
    for index, each in enumerate(pixels):
        step = T.Resize(each.shape[:2], interpolation=interpolation)
        assert_same(load_one(dataset, index, [step]), each)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_flat_colour_stays_flat(pack, interpolation):
    colour = np.array([0, 255, 101], np.uint8)
    dataset = pack([images.png(np.tile(colour, (*size, 1))) for size in SIZES]).dataset
    for target in TARGETS:
        assert (load(dataset, [T.Resize(target, interpolation=interpolation)]) == colour).all()


@pytest.mark.parametrize("interpolation", FILTERS)
def test_how_a_photo_was_turned_changes_no_byte(pack, interpolation):
    files = [images.turned_jpeg(images.stark(170, 230), turn) for turn in range(1, 9)]
    turned, upright = pack(files), pack([images.png(images.decode(data)) for data in files])
    for size in [(31, 50), (300, 260)]:
        steps = [T.RandomResizedCrop(size, interpolation=interpolation), T.RandomVerticalFlip()]
        assert_same(load(turned.dataset, steps), load(upright.dataset, steps))


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_flipping_before_and_after_a_resize_give_the_same_bytes(sources, interpolation):
    flips = [T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1)]
    for target in TARGETS:
        step = T.Resize(target, interpolation=interpolation)
        assert_same(load(sources[0], [*flips, step]), load(sources[0], [step, *flips]), target)


def test_both_stores_resize_to_the_same_bytes(pack, pet_files, pets):
    steps = [T.RandomResizedCrop(48), T.RandomVerticalFlip()]
    assert_same(load(pack(pet_files, store="original").dataset, steps), load(pets.dataset, steps))


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize("size", [20, 224])
def test_random_resized_crop_filters_only_inside_its_rectangle(pack, size, interpolation):
    packed = pack([images.png(images.coordinates(120, 160)), images.jpeg(images.noise(120, 160))])
    # Draws depend on the position and the image's size, so one image shows the other's rectangles.
    marked = load(
        packed.dataset.subset([0] * 40), [T.RandomResizedCrop(160, interpolation="nearest")]
    )
    step = T.RandomResizedCrop(size, interpolation=interpolation)
    actual, source = load(packed.dataset.subset([1] * 40), [step]), packed.decode()[1]
    for image, rectangle in zip(actual, model.rectangles(marked), strict=True):
        expected = model.resize(model.crop(source, *rectangle), size, size, interpolation)
        assert_close_to_pillow(image, expected, interpolation, rectangle)


def test_a_large_photo_shrinks_as_in_pillow(pack, large_photo):
    dataset, source = pack([large_photo]).dataset, images.decode(large_photo)
    for target in [(224, 224), (3, 4)]:
        actual = load_one(dataset, 0, [T.Resize(target)])
        assert_close_to_pillow(actual, model.resize(source, *target), "bilinear", target)
