"""Transforms, alone and chained in any order, against the model."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import images
import model
from stoker import transforms as T
from support import assert_same, load, load_one

# A step is a transform and its model.
HFLIP = T.RandomHorizontalFlip(p=1), np.fliplr
VFLIP = T.RandomVerticalFlip(p=1), np.flipud
PADDING_MODES = ["constant", "edge", "reflect", "symmetric"]


def crop(top, left, height, width):
    return T.Crop(top, left, height, width), lambda x: model.crop(x, top, left, height, width)


def center_crop(height, width):
    return T.CenterCrop((height, width)), lambda x: model.center_crop(x, height, width)


def resize(height, width, interpolation="bilinear"):
    transform = T.Resize((height, width), interpolation=interpolation)
    return transform, lambda x: model.resize(x, height, width, interpolation)


def resize_shorter(size, interpolation="bilinear"):
    transform = T.Resize(size, interpolation=interpolation)
    return transform, lambda x: model.resize_shorter(x, size, interpolation)


def pad(height, width, padding, mode):
    """A RandomCrop of the whole of a padded image of this size, which leaves it no choice."""
    size = height + padding[1] + padding[3], width + padding[0] + padding[2]
    transform = T.RandomCrop(size, padding=padding, padding_mode=mode, fill=(9, 99, 199))
    return transform, lambda x: model.pad(x, *padding, mode, (9, 99, 199))


def any_step(height, width, interpolation):
    sides = st.integers(1, 70)
    steps = [
        st.sampled_from([HFLIP, VFLIP]),
        st.builds(crop, st.integers(-9, height - 1), st.integers(-9, width - 1), sides, sides),
        st.builds(center_crop, sides, sides),
        st.builds(partial(resize, interpolation=interpolation), sides, sides),
        st.builds(
            partial(pad, height, width),
            st.tuples(*[st.integers(0, min(side - 1, 12)) for side in (width, height) * 2]),
            st.sampled_from(PADDING_MODES),
        ),
    ]
    if max(height, width) <= 4 * min(height, width):
        steps.append(st.builds(partial(resize_shorter, interpolation=interpolation), sides))
    return st.one_of(steps)


@pytest.fixture(scope="module")
def sources(pack):
    """Images of 50 by 61 when upright, in each codec and several orientations."""
    wide, tall = images.noise(50, 61), images.noise(61, 50)
    files = [images.jpeg(wide), images.png(wide), images.jpeg(wide, "444", options=["-rgb"])]
    files += [images.turned_jpeg(wide, 3), images.turned_jpeg(tall, 6), images.turned_jpeg(tall, 7)]
    packed = pack(files)
    return packed.dataset, packed.decode()


def draw_chain(data, pixels, interpolation):
    transforms = []
    for _ in range(data.draw(st.integers(1, 6))):
        transform, apply = data.draw(any_step(*pixels[0].shape[:2], interpolation))
        transforms.append(transform)
        pixels = [apply(each) for each in pixels]
    return transforms, np.stack(pixels)


@settings(max_examples=300)
@given(data=st.data())
def test_any_chain_with_nearest_resizes_is_exact(sources, data):
    transforms, expected = draw_chain(data, sources[1], "nearest")
    assert_same(load(sources[0], transforms), expected, transforms)


@settings(max_examples=300)
@given(data=st.data())
def test_any_chain_is_within_two_levels_for_each_bilinear_resize(sources, data):
    transforms, expected = draw_chain(data, sources[1], "bilinear")
    allowed = 2 * sum(isinstance(transform, T.Resize) for transform in transforms)
    assert model.difference(load(sources[0], transforms), expected).max() <= allowed, transforms


CHAINS = {
    "validation": [resize_shorter(36), center_crop(32, 32)],
    "crop after enlarging": [resize(150, 170), crop(41, 53, 30, 40)],
    "crop beyond a resized image": [resize(20, 20), crop(-3, 11, 30, 30)],
    "black border is filtered": [crop(-10, -10, 70, 90), resize(25, 25)],
    "down then up": [resize(9, 11), resize(64, 64)],
    "flips around a crop": [HFLIP, crop(3, 5, 30, 40), VFLIP, resize(17, 23), HFLIP],
    "crop of a crop stays black outside": [crop(10, 10, 20, 20), crop(-5, -5, 30, 30)],
    "crop wholly outside": [crop(500, -500, 8, 8), resize(4, 4)],
    "bicubic": [VFLIP, resize(40, 90, "bicubic"), center_crop(33, 33)],
}


@pytest.mark.parametrize("chain", CHAINS.values(), ids=CHAINS)
def test_common_chains_match_the_model_on_average(sources, chain):
    dataset, pixels = sources
    for _, apply in chain:
        pixels = [apply(each) for each in pixels]
    transforms = [transform for transform, _ in chain]
    allowed = 0.3 * sum(isinstance(transform, T.Resize) for transform in transforms)
    assert model.difference(load(dataset, transforms), np.stack(pixels)).mean() <= allowed


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_cropping_after_a_resize_changes_no_byte_of_it(sources, interpolation):
    step = T.Resize((37, 83), interpolation=interpolation)
    whole = load(sources[0], [step])
    assert_same(load(sources[0], [step, T.Crop(11, 29, 20, 17)]), whole[:, 11:31, 29:46])
    assert_same(load(sources[0], [step, HFLIP[0], VFLIP[0]]), whole[:, ::-1, ::-1])


def test_compose_is_a_list_of_steps(sources):
    first, second, third = T.RandomCrop(40), T.RandomHorizontalFlip(), T.Resize(9)
    nested = T.Compose([T.Compose([first, second]), third])
    assert_same(load(sources[0], nested), load(sources[0], [first, second, third]))


@pytest.mark.parametrize(
    ("step", "shape"),
    [
        (T.Resize(25), (25, 30)),
        (T.Resize([25]), (25, 30)),
        (T.Resize(100, max_size=110), (90, 110)),
        (T.Resize(100, max_size=200), (100, 122)),
        (T.CenterCrop(7), (7, 7)),
        (T.RandomCrop((7, 9)), (7, 9)),
        (T.RandomResizedCrop((7, 9)), (7, 9)),
    ],
    ids=repr,
)
def test_sizes_have_torchvision_meaning(sources, step, shape):
    assert load_one(sources[0], 0, [step]).shape == (*shape, 3)


@pytest.fixture(scope="module")
def marked(pack):
    """Gives any number of copies of images.coordinates."""

    def repeat(height, width, count):
        return pack([images.png(images.coordinates(height, width))]).dataset.subset([0] * count)

    return repeat


@pytest.mark.parametrize("mode", PADDING_MODES)
@pytest.mark.parametrize(
    ("padding", "sides"),
    [(None, (0, 0, 0, 0)), (2, (2, 2, 2, 2)), ((1, 3), (1, 3, 1, 3)), ((0, 1, 2, 3), (0, 1, 2, 3))],
    ids=str,
)
def test_random_crop_reaches_every_place_in_the_padded_image(marked, padding, sides, mode):
    padded = model.pad(images.coordinates(9, 10), *sides, mode, fill=77)
    crops = load(marked(9, 10, 800), [T.RandomCrop(8, padding=padding, padding_mode=mode, fill=77)])
    windows = {
        padded[top : top + 8, left : left + 8].tobytes()
        for top, left in np.ndindex(padded.shape[0] - 7, padded.shape[1] - 7)
    }
    assert {each.tobytes() for each in crops} == windows


def test_pad_if_needed_pads_both_sides_by_what_is_missing(marked):
    padded = model.pad(images.coordinates(5, 9), 0, 3, 0, 3)
    crops = load(marked(5, 9, 200), [T.RandomCrop(8, pad_if_needed=True)])
    places = {place for each in crops for (place,) in [model.find(each, padded)]}
    assert places == set(np.ndindex(4, 2))


@pytest.mark.parametrize("mode", PADDING_MODES)
def test_pad_if_needed_pads_the_padded_image_again(marked, mode):
    padded = model.pad(model.pad(images.coordinates(9, 10), 1, 1, 1, 1, mode), 1, 2, 1, 2, mode)
    step = T.RandomCrop(13, padding=1, pad_if_needed=True, padding_mode=mode)
    assert all(model.find(each, padded) for each in load(marked(9, 10, 40), [step]))


def test_random_resized_crop_keeps_to_its_scale_and_ratio(marked):
    step = T.RandomResizedCrop(100, scale=(0.2, 0.4), ratio=(1, 2), interpolation="nearest")
    top, left, height, width = model.rectangles(load(marked(100, 100, 500), [step])).T
    area, ratio = height * width / 100**2, width / height
    assert 0.19 < area.min() < 0.21 and 0.39 < area.max() < 0.41
    assert 0.97 < ratio.min() < 1.03 and 1.93 < ratio.max() < 2.07
    assert (top.min(), left.min(), (top + height).max(), (left + width).max()) == (0, 0, 100, 100)


@pytest.mark.parametrize(
    ("size", "rectangle"), [((10, 200), [0, 93, 10, 13]), ((200, 10), [93, 0, 13, 10])], ids=str
)
def test_random_resized_crop_falls_back_to_the_centre(marked, size, rectangle):
    step = T.RandomResizedCrop(20, scale=(0.9, 1), interpolation="nearest")
    assert model.rectangles(load(marked(*size, 3), [step])).tolist() == [rectangle] * 3


@pytest.mark.parametrize("p", [0, 0.2, 0.5, 1])
def test_flips_are_independent_and_as_likely_as_asked(marked, p):
    flipped = load(marked(2, 2, 4000), [T.RandomHorizontalFlip(p), T.RandomVerticalFlip(p)])
    vertical, horizontal = flipped[:, 0, 0, 0], flipped[:, 0, 0, 1]
    shares = [vertical.mean(), horizontal.mean(), (vertical & horizontal).mean()]
    assert shares == pytest.approx([p, p, p * p], abs=0.03 if 0 < p < 1 else 0)
