"""MixUp and CutMix: each sample with the one before it, and the labels by the same share."""

import numpy as np
import pytest

import images
import stoker
from stoker import transforms as T
from support import MEAN, STD, assert_same, load

SIZE, BATCH = 22, 5  # the last batch is short
PHOTOS = np.stack([images.noise(18, 26, seed) for seed in range(SIZE)])
LABELS = np.arange(SIZE) % 7
NORMALIZE = T.Normalize(MEAN, STD)


@pytest.fixture(scope="module")
def dataset():
    return stoker.Dataset.from_arrays(PHOTOS, LABELS)


def mixed_batches(dataset, steps, mix, **options):
    """Each batch's images without and with the mix, and the share of a sample that is its own."""
    plain = stoker.Loader(dataset, BATCH, transform=steps, **options)
    mixed = stoker.Loader(dataset, BATCH, transform=[steps, mix], **options)
    for (before, labels), (after, soft) in zip(plain, mixed, strict=True):
        share, one_hot = soft[0, labels[0]], np.eye(7)[labels]
        assert soft.dtype == np.float32
        expected = share * one_hot + (1 - share) * np.roll(one_hot, 1, axis=0)
        np.testing.assert_allclose(soft, expected, atol=1e-6)
        yield before.astype(np.float32), after, share


@pytest.mark.parametrize(
    ("steps", "options", "tolerance"),
    [
        ([T.RandomCrop(15), NORMALIZE], {}, 1e-4),
        ([NORMALIZE, T.RandomErasing()], {"layout": "NCHW", "dtype": "float16"}, 4e-3),
        ([], {}, 0.51),
    ],
)
def test_mix_up_blends_images_as_it_does_labels(dataset, steps, options, tolerance):
    shares = set()
    for before, after, share in mixed_batches(dataset, steps, T.MixUp(), **options):
        expected = share * before + (1 - share) * np.roll(before, 1, axis=0)
        np.testing.assert_allclose(after, expected, atol=tolerance)
        shares.add(share)
    assert len(shares) == 5


@pytest.mark.parametrize("steps", [[], [T.RandomHorizontalFlip(), NORMALIZE]])
def test_cut_mix_pastes_one_rectangle_and_labels_get_its_area(dataset, steps):
    for before, after, share in mixed_batches(dataset, steps, T.CutMix()):
        box = (after != before).any(axis=(0, 3))
        assert box.sum() == box.any(axis=0).sum() * box.any(axis=1).sum()
        assert share == pytest.approx(1 - box.mean(), abs=1e-6)
        assert (after == np.where(box[..., None], np.roll(before, 1, axis=0), before)).all()


def test_random_choice_gives_half_of_the_batches_each_mix():
    black_and_white = np.tile(np.uint8([0, 255]), 400)[:, None, None] * np.ones((8, 8), np.uint8)
    dataset = stoker.Dataset.from_arrays(black_and_white, np.arange(800) % 2)
    steps = [T.ToTensor(), T.RandomChoice([T.CutMix(), T.MixUp()])]
    cut = [np.isin(batch, (0, 1)).all() for batch, _ in stoker.Loader(dataset, 2, transform=steps)]
    assert np.mean(cut) == pytest.approx(0.5, abs=0.08)


def test_num_classes_sets_the_width_of_the_labels(dataset):
    _, soft = stoker.Loader(dataset, BATCH, transform=T.CutMix(num_classes=10)).batch(0)
    assert soft.shape == (BATCH, 10)


def test_mixing_does_not_depend_on_the_threads(dataset):
    steps = [NORMALIZE, T.RandomChoice([T.CutMix(), T.MixUp(alpha=0.2)])]
    assert_same(load(dataset, steps, threads=1), load(dataset, steps, threads=3))


@pytest.mark.parametrize(
    ("word", "make_steps"),
    [
        ("alpha", lambda: T.MixUp(alpha=0)),
        ("num_classes", lambda: T.RandomChoice([T.MixUp(num_classes=7), T.CutMix(num_classes=8)])),
        ("equal chances", lambda: T.RandomChoice([T.MixUp(), T.CutMix()], p=[1, 3])),
        ("RandomApply", lambda: T.RandomApply([T.MixUp()])),
        ("MixUp", lambda: [T.MixUp(), T.RandomHorizontalFlip()]),
        ("MixUp", lambda: [T.MixUp(), T.CutMix()]),
    ],
)
def test_a_mix_that_cannot_be_done_is_refused(dataset, word, make_steps):
    with pytest.raises(ValueError, match=word):
        stoker.Loader(dataset, BATCH, transform=make_steps())
