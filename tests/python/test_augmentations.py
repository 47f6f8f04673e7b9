"""Warps, colour steps and erasing, against Pillow and NumPy."""

import math

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

import images
import model
import stoker
from stoker import transforms as T
from support import MEAN, STD, assert_same, load

PHOTOS = np.stack([images.photo(45, 67, seed) // (1 + seed) + 20 * seed for seed in range(3)])
FILL = (9, 99, 199)
SCALINGS = {
    "bytes": ([], lambda x: x),
    "scaled": ([T.ToTensor()], lambda x: x / 255),
    "normalised": ([T.Normalize(MEAN, STD)], lambda x: (x / 255 - MEAN) / STD),
}


def run(steps, pixels=PHOTOS, **options):
    return load(stoker.Dataset.from_arrays(pixels), steps, **options)


def copies(count):
    return np.broadcast_to(PHOTOS[0], (count, *PHOTOS[0].shape))


def pillow(function, *arguments, **options):
    return lambda x: np.asarray(function(Image.fromarray(x), *arguments, **options))


def enhance(kind, factor):
    return pillow(lambda picture: kind(picture).enhance(factor))


def luma(x):
    return pillow(ImageOps.grayscale)(x)[..., None]


def rotation(angle, kind, **options):
    step = T.RandomRotation((angle, angle), kind, **options)
    return step, pillow(Image.Image.rotate, angle, Image.Resampling[kind.upper()], **options)


ANY_CHANNELS = {
    "brightness": (T.ColorJitter(brightness=(1.4, 1.4)), enhance(ImageEnhance.Brightness, 1.4)),
    "contrast": (T.ColorJitter(contrast=(0.3, 0.3)), enhance(ImageEnhance.Contrast, 0.3)),
    "saturation": (T.ColorJitter(saturation=(1.7, 1.7)), enhance(ImageEnhance.Color, 1.7)),
    "sharpness": (T.RandomAdjustSharpness(2, p=1), enhance(ImageEnhance.Sharpness, 2)),
    "solarize": (T.RandomSolarize(100, p=1), pillow(ImageOps.solarize, 100)),
    "solarize nothing": (T.RandomSolarize(256, p=1), pillow(ImageOps.solarize, 256)),
    "posterize": (T.RandomPosterize(3, p=1), pillow(ImageOps.posterize, 3)),
    "equalize": (T.RandomEqualize(p=1), pillow(ImageOps.equalize)),
    "autocontrast": (T.RandomAutocontrast(p=1), pillow(ImageOps.autocontrast)),
    "invert": (T.RandomInvert(p=1), pillow(ImageOps.invert)),
    "blur": (T.GaussianBlur((3, 9), 1.5), lambda x: model.gaussian_blur(x, 3, 9, 1.5)),
    "rotation": rotation(33, "nearest"),
    "rotation about a point": rotation(-20, "bilinear", center=(10, 30)),
    "expanded rotation": rotation(125, "bicubic", expand=True),
    "zoom": (T.RandomAffine((25, 25), scale=(1.3, 1.3)), lambda x: model.affine(x, 25, 1.3)),
}
COLOR_ONLY = {
    "hue": (T.ColorJitter(hue=(-0.2, -0.2)), lambda x: model.shift_hue(x, -0.2)),
    "one gray": (T.Grayscale(), luma),
    "three grays": (T.Grayscale(3), lambda x: luma(x).repeat(3, 2)),
    "random gray": (T.RandomGrayscale(p=1), lambda x: luma(x).repeat(3, 2)),
    "pad": (T.Pad((1, 2, 3, 4), FILL), lambda x: model.pad(x, 1, 2, 3, 4, fill=FILL)),
    "reflect": (T.Pad((5, 2), 0, "reflect"), lambda x: model.pad(x, 5, 2, 5, 2, "reflect")),
    "filled warp": (
        T.RandomAffine((-70, -70), scale=(0.6, 0.6), interpolation="bilinear", fill=FILL),
        lambda x: model.affine(x, -70, 0.6, "bilinear", FILL),
    ),
}
CASES = ANY_CHANNELS | COLOR_ONLY


@pytest.mark.parametrize(("step", "apply"), CASES.values(), ids=CASES)
def test_a_step_gives_what_pillow_gives(step, apply):
    assert model.difference(run(step), np.stack([apply(x) for x in PHOTOS])).mean() < 0.15


@pytest.mark.parametrize(("step", "apply"), ANY_CHANNELS.values(), ids=ANY_CHANNELS)
def test_a_step_gives_what_pillow_gives_on_one_channel(step, apply):
    grays = PHOTOS[..., 0]
    expected = np.stack([apply(x) for x in grays])[..., None]
    assert model.difference(run(step, grays), expected).mean() < 0.15


def test_colour_steps_leave_alpha_alone():
    steps = [T.ColorJitter(0.5, 0.5, 0.5, 0.2), T.RandomEqualize(), T.RandomInvert()]
    alpha = PHOTOS[::-1, ..., :1]
    with_alpha = run(steps, np.concatenate([PHOTOS, alpha], axis=3))
    assert_same(with_alpha, np.concatenate([run(steps), alpha], axis=3))


@pytest.mark.parametrize(("fill", "corner"), [(7, [7] * 4), ((1, 2, 3, 4), [1, 2, 3, 4])])
def test_a_fill_covers_alpha(fill, corner):
    assert run(T.Pad(1, fill), np.zeros((1, 2, 2, 4), np.uint8))[0, 0, 0].tolist() == corner


@pytest.mark.parametrize("kind", ["nearest", "bilinear"])
def test_edge_mode_warps_an_image_that_goes_on_for_ever(kind):
    step = T.RandomAffine((40, 40), scale=(0.7, 0.7), interpolation=kind, padding_mode="edge")
    wide = [model.affine(model.pad(x, *[50] * 4, "edge"), 40, 0.7, kind) for x in PHOTOS]
    assert model.difference(run(step), np.stack(wide)[:, 50:-50, 50:-50]).mean() < 0.3


def test_random_apply_does_all_of_its_steps_or_none():
    step = T.RandomApply([T.RandomInvert(p=1), T.Compose([T.RandomVerticalFlip(p=1)])], p=0.3)
    results = run(step, copies(1000), batch_size=250)
    done, left = ((results == x).all(axis=(1, 2, 3)) for x in (255 - PHOTOS[0, ::-1], PHOTOS[0]))
    assert (done | left).all()
    assert done.mean() == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(("steps", "convert"), SCALINGS.values(), ids=SCALINGS)
def test_a_fill_is_in_the_units_that_the_image_has_by_then(steps, convert):
    fill = convert(np.array(FILL))
    late = run([steps, T.Pad(2, fill), T.RandomRotation(30, fill=fill)])
    assert_same(late, run([T.Pad(2, FILL), T.RandomRotation(30, fill=FILL), steps]))


def test_a_threshold_after_to_tensor_is_from_0_to_1():
    levels = np.arange(256, dtype=np.uint8).reshape(1, 16, 16)
    for level in range(0, 256, 3):
        late = run([T.ToTensor(), T.RandomSolarize(level / 255, p=1)], levels, threads=1)
        expected = np.where(levels >= level, 255 - levels, levels)[..., None]
        assert_same(late, expected / np.float32(255), level)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(("steps", "convert"), SCALINGS.values(), ids=SCALINGS)
def test_erasing_writes_its_value_in_one_rectangle(steps, convert, nested):
    value = (1, 0, 3)
    erase = T.RandomErasing(p=1, scale=(0.1, 0.2), ratio=(0.5, 1), value=value)
    results = run([steps, T.RandomApply([erase], p=1) if nested else erase], copies(40))
    for result in results:
        erased = (result == value).all(axis=2)
        height, width = erased.any(axis=1).sum(), erased.any(axis=0).sum()
        assert erased.sum() == height * width
        assert 0.09 < erased.mean() < 0.21 and 0.45 < height / width < 1.06
        np.testing.assert_allclose(result[~erased], convert(PHOTOS[0])[~erased], atol=1e-5)


def test_random_erasing_can_write_normal_noise():
    steps = [T.Normalize(-9, 1), T.RandomErasing(p=1, value="random")]
    results = run(steps, copies(40))
    noise = results[results < 8]
    assert noise.size > 20_000
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.03)
    assert (np.abs(noise) > 2).mean() == pytest.approx(0.0455, abs=0.006)


@pytest.mark.parametrize("step", [T.RandAugment(), T.TrivialAugmentWide()], ids=repr)
def test_a_policy_depends_on_the_seed_and_not_on_the_threads(step):
    results = run(step, copies(60), threads=1)
    assert len({result.tobytes() for result in results}) > 30
    assert_same(run(step, copies(60), threads=3, batch_size=7), results)
    assert not np.array_equal(run(step, copies(60), seed=1), results)


NORMALIZE = T.Normalize(MEAN, STD)
WRONG = [
    ("degrees", lambda: T.RandomRotation(-5)),
    ("degrees", lambda: T.RandomAffine((0, math.inf))),
    ("translate", lambda: T.RandomAffine(0, translate=(0.1, 2))),
    ("scale", lambda: T.RandomAffine(0, scale=(0, 1))),
    ("shear", lambda: T.RandomAffine(0, shear=(1, 2, 3))),
    ("padding_mode", lambda: T.RandomAffine(0, padding_mode="wrap")),
    ("padding", lambda: T.Pad(-1)),
    ("fill", lambda: T.Pad(1, fill=(1, 2, 3, 4))),
    ("fill", lambda: [T.ToTensor(), T.Pad(1, fill=128)]),
    ("brightness", lambda: T.ColorJitter(brightness=(2, 1))),
    ("hue", lambda: T.ColorJitter(hue=0.6)),
    ("channels", lambda: T.Grayscale(2)),
    ("kernel", lambda: T.GaussianBlur(4)),
    ("sigma", lambda: T.GaussianBlur(3, 0)),
    ("bits", lambda: T.RandomPosterize(9)),
    ("threshold", lambda: [T.ToTensor(), T.RandomSolarize(128)]),
    ("magnitude", lambda: T.RandAugment(magnitude=31)),
    ("value", lambda: T.RandomErasing(value="noise")),
    ("mean", lambda: [T.Grayscale(), NORMALIZE]),
    ("before Normalize", lambda: [NORMALIZE, T.ColorJitter(0.1)]),
    ("before Normalize", lambda: [NORMALIZE, T.RandomApply([T.RandomInvert()])]),
    ("Normalize", lambda: [NORMALIZE, T.CenterCrop(100)]),
    ("RandomApply", lambda: T.RandomApply([NORMALIZE])),
    ("size", lambda: T.RandomApply([T.Pad(1)])),
    ("size", lambda: T.RandomRotation(30, expand=True)),
    ("batch_function", lambda: T.RandomChoice([T.RandomInvert(), T.RandomEqualize()])),
]


@pytest.mark.parametrize(("word", "make_steps"), WRONG, ids=[word for word, _ in WRONG])
def test_a_wrong_step_is_refused_with_its_cause_when_the_loader_is_made(word, make_steps):
    with pytest.raises(ValueError, match=word):
        stoker.Loader(stoker.Dataset.from_arrays(PHOTOS), 3, transform=make_steps())


@pytest.mark.parametrize(
    ("step", "message"), [(sorted, "sorted .*batch_function"), (T.ToTensor, r"ToTensor\(...\)")]
)
def test_what_is_not_a_step_is_refused_by_name(step, message):
    with pytest.raises(TypeError, match=message):
        run(T.Compose([T.Resize(8), step]))
