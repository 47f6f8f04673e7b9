"""Warps, colour steps, policies and mixing against torchvision's, with STOKER_FRAMEWORKS=1."""

import itertools
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import images
import model
import stoker
from distributions import same_distributions
from stoker import transforms as T
from support import MEAN, STD, load

if os.environ.get("STOKER_FRAMEWORKS") != "1":
    pytest.skip("STOKER_FRAMEWORKS is not 1", allow_module_level=True)

import torch
from torchvision import transforms as V
from torchvision.transforms import autoaugment, v2

BILINEAR, BICUBIC = V.InterpolationMode.BILINEAR, V.InterpolationMode.BICUBIC
CLOTHING = Path(__file__).resolve().parents[3] / "shared" / "data" / "clothing"
FILL = (124, 116, 104)
DRAWS = 1000


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On tiny tensors, PyTorch's threads mostly wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def photos():
    """Real ones where they are present."""
    paths = sorted(CLOTHING.rglob("*.jpg"))
    real = [Image.open(path).convert("RGB") for path in paths[:: len(paths) // 4 + 1]]
    pixels = [np.asarray(picture.resize((171, 128))) for picture in real]
    return np.stack(pixels or [images.photo(128, 171, seed) for seed in range(4)])


def draw(steps, image, count=DRAWS):
    dataset = stoker.Dataset.from_arrays(np.broadcast_to(image, (count, *image.shape)))
    return load(dataset, steps, batch_size=100)


def twice(value):
    return value, value


FIXED = {
    "pad": lambda t: t.Pad((1, 20, 3, 4), FILL),
    "symmetric pad": lambda t: t.Pad((7, 30), padding_mode="symmetric"),
    "rotation": lambda t: t.RandomRotation(twice(17)),
    "right angle": lambda t: t.RandomRotation(twice(90)),
    "expanded right angle": lambda t: t.RandomRotation(twice(-90), expand=True),
    "expanded rotation": lambda t: t.RandomRotation(twice(-140), BILINEAR, True, fill=FILL),
    "rotation about a point": lambda t: t.RandomRotation(twice(8), BICUBIC, center=(20, 99)),
    "zoom with exact ties": lambda t: t.RandomAffine(0, scale=twice(1.5)),
    "affine": lambda t: t.RandomAffine(twice(-28), scale=twice(0.8), shear=twice(12)),
    "two shears": lambda t: t.RandomAffine(0, shear=(9, 9, -20, -20), interpolation=BILINEAR),
    "affine about a point": lambda t: t.RandomAffine(
        twice(50), None, twice(1.5), (-5, -5, 7, 7), BICUBIC, FILL, (30, 80)
    ),
    "darker": lambda t: t.ColorJitter(brightness=twice(0.6)),
    "more contrast": lambda t: t.ColorJitter(contrast=twice(1.8)),
    "more saturation": lambda t: t.ColorJitter(saturation=twice(1.9)),
    "hue": lambda t: t.ColorJitter(hue=twice(0.13)),
    "hue backwards": lambda t: t.ColorJitter(hue=twice(-0.4)),
    "one gray": lambda t: t.Grayscale(),
    "three grays": lambda t: t.Grayscale(3),
    "random gray": lambda t: t.RandomGrayscale(1),
    "blur": lambda t: t.GaussianBlur(23, 2.0),
    "blur across": lambda t: t.GaussianBlur((9, 1), 3.0),
    "solarize": lambda t: t.RandomSolarize(127.5, 1),
    "posterize": lambda t: t.RandomPosterize(2, 1),
    "equalize": lambda t: t.RandomEqualize(1),
    "autocontrast": lambda t: t.Compose([t.ColorJitter(twice(0.5)), t.RandomAutocontrast(1)]),
    "sharper": lambda t: t.RandomAdjustSharpness(3, 1),
    "softer": lambda t: t.RandomAdjustSharpness(0, 1),
    "invert": lambda t: t.RandomApply([t.RandomInvert(1)], 1),
}


@pytest.mark.parametrize("make_step", FIXED.values(), ids=FIXED)
def test_a_fixed_step_is_within_a_level_on_average(photos, make_step):
    results = load(stoker.Dataset.from_arrays(photos), make_step(T))
    for library, (photo, result) in itertools.product((V, v2), zip(photos, results, strict=True)):
        expected = np.atleast_3d(make_step(library)(Image.fromarray(photo)))
        assert model.difference(result, expected).mean() < 1


def assert_drawn_from(results, outcomes):
    """`outcomes` lists torchvision's results, as often as they are likely."""
    weights = Counter(np.asarray(outcome).tobytes() for outcome in outcomes)
    known = np.stack([np.frombuffer(each, np.uint8) for each in weights]).astype(np.int16)
    counts = np.zeros(len(known))
    for result, count in Counter(result.tobytes() for result in results).items():
        distances = np.abs(known - np.frombuffer(result, np.uint8)).mean(axis=1)
        assert distances.min() < 1
        counts[distances.argmin()] += count
    expected = np.array(list(weights.values())) * len(results) / len(outcomes)
    assert (np.abs(counts - expected) < 4.5 * np.sqrt(expected) + 1).all()


def policy_outcomes(picture, space, bins, **options):
    """Of one operation: every name, strength and sign."""
    outcomes = []
    for (name, (strengths, signed)), index, sign in itertools.product(space.items(), bins, (1, -1)):
        strength = float(strengths[index]) * (sign if signed else 1) if strengths.ndim else 0.0
        outcomes.append(autoaugment._apply_op(picture, name, strength, **options))
    return outcomes


@pytest.mark.parametrize("kind", [V.InterpolationMode.NEAREST, BILINEAR])
def test_trivial_augment_does_each_operation_as_torchvision_and_as_often(photos, kind):
    photo = photos[0, ::2, ::2]
    space = V.TrivialAugmentWide()._augmentation_space(4)
    outcomes = policy_outcomes(
        Image.fromarray(photo), space, range(4), interpolation=kind, fill=FILL
    )
    assert_drawn_from(draw(T.TrivialAugmentWide(4, kind, FILL), photo, 3000), outcomes)


@pytest.mark.parametrize("magnitude", [9, 30])
def test_rand_augment_does_each_operation_as_torchvision_and_as_often(photos, magnitude):
    theirs = V.RandAugment()
    space = theirs._augmentation_space(31, photos.shape[1:3])
    options = {"interpolation": theirs.interpolation, "fill": None}
    outcomes = policy_outcomes(Image.fromarray(photos[1]), space, [magnitude], **options)
    assert_drawn_from(draw(T.RandAugment(1, magnitude), photos[1]), outcomes)


def test_color_jitter_takes_every_order_as_often(photos):
    photo, amounts = (
        photos[2, ::2, ::2],
        {"brightness": 1.5, "contrast": 1.6, "saturation": 1.8, "hue": 0.2},
    )
    outcomes = []
    for order in itertools.permutations(amounts):
        outcomes.append(Image.fromarray(photo))
        for name in order:
            outcomes[-1] = getattr(V.functional, f"adjust_{name}")(outcomes[-1], amounts[name])
    step = T.ColorJitter(*map(twice, amounts.values()))
    assert_drawn_from(draw(step, photo), outcomes)


def test_a_shift_is_whole_pixels_and_as_likely(photos):
    picture = Image.fromarray(photos[3, :20, :25])
    across, down = [-2, -1, 0, 1, 2], [-1, 0, 0, 1]  # rounded from -2.5..2.5 and from -1..1
    shifts = itertools.product(across, down)
    outcomes = [V.functional.affine(picture, 0, shift, 1, 0, BILINEAR) for shift in shifts]
    step = T.RandomAffine(0, (0.1, 0.05), interpolation=BILINEAR)
    assert_drawn_from(draw(step, np.asarray(picture)), outcomes)


def summaries(results):
    """Each draw's colour, spread and a grid of its values."""
    values = np.asarray(results, float)
    grid = values[:, 2::7, 2::7].reshape(len(values), -1)
    return np.c_[values.mean(axis=(1, 2)), values.std(axis=(1, 2)), grid].round(4)


def erase(t, **options):
    return t.Compose([t.ToTensor(), t.Normalize(MEAN, STD), t.RandomErasing(**options)])


RANDOM = {
    "rotation": lambda t: t.RandomRotation((-20, 70)),
    "affine": lambda t: t.RandomAffine(15, (0.1, 0.3), (0.6, 1.2), 20),
    "two shears": lambda t: t.RandomAffine(0, shear=(0, 10, -30, 5)),
    "jitter": lambda t: t.ColorJitter(0.4, 0.4, 0.4, 0.1),
    "jitter down to zero": lambda t: t.ColorJitter(1.5, saturation=(0, 3)),
    "gray": lambda t: t.RandomGrayscale(),
    "solarize": lambda t: t.RandomSolarize(99),
    "posterize": lambda t: t.RandomPosterize(3),
    "equalize": lambda t: t.RandomEqualize(),
    "autocontrast": lambda t: t.RandomAutocontrast(),
    "sharpness": lambda t: t.RandomAdjustSharpness(4),
    "invert": lambda t: t.RandomApply([t.RandomInvert()]),
    "rand augment": lambda t: t.RandAugment(),
    "trivial augment": lambda t: t.TrivialAugmentWide(),
    "erasing": lambda t: erase(t),
    "erasing that often gives up": lambda t: erase(t, p=1, scale=(0.6, 1), value=(1, 2, 3)),
    "erasing with noise": lambda t: erase(t, p=0.9, ratio=(1, 4), value="random"),
}


@pytest.mark.parametrize("make_step", RANDOM.values(), ids=RANDOM)
def test_random_results_have_the_same_distribution(make_step):
    photo = images.photo(24, 31) // 2 + 40
    torch.manual_seed(0)
    step, picture = make_step(V), Image.fromarray(photo)
    results = (step(picture) for _ in range(DRAWS))
    theirs = [np.asarray(x.permute(1, 2, 0) if torch.is_tensor(x) else x) for x in results]
    assert same_distributions(summaries(draw(make_step(T), photo)), summaries(theirs))


def test_a_blur_has_the_same_distribution_of_strengths():
    squares = images.stark(12, 12)[..., 0]
    torch.manual_seed(0)
    step, picture = V.GaussianBlur(7), Image.fromarray(squares)
    theirs = [np.asarray(step(picture)) for _ in range(DRAWS)]
    ours = draw(T.GaussianBlur(7), squares)
    spreads = [np.reshape(each, (DRAWS, -1)).std(axis=1, keepdims=True) for each in (ours, theirs)]
    assert same_distributions(*np.round(spreads))  # Stoker also rounds between its two passes


MIXES = {
    "MixUp": lambda t: t.MixUp(alpha=0.2, num_classes=2),
    "MixUp near a half": lambda t: t.MixUp(alpha=4.0, num_classes=2),
    "CutMix": lambda t: t.CutMix(num_classes=2),
    "either": lambda t: t.RandomChoice(
        [t.MixUp(alpha=0.8, num_classes=2), t.CutMix(num_classes=2)]
    ),
}


@pytest.mark.parametrize("make_step", MIXES.values(), ids=MIXES)
def test_mixed_images_and_labels_have_the_same_distribution(make_step):
    def summary(batches):
        return np.round(
            [np.r_[x[0, 0, ::4, ::4].ravel(), x[1].mean(), y[0]] for x, y in batches], 3
        )

    pair, labels = np.uint8([0, 255]).repeat(9 * 14).reshape(2, 9, 14), np.arange(2)
    dataset = stoker.Dataset.from_arrays(pair, labels).subset([0, 1] * DRAWS)
    ours = stoker.Loader(dataset, 2, transform=[T.ToTensor(), make_step(T)], layout="NCHW")
    torch.manual_seed(0)
    step, batch = make_step(v2), (torch.tensor(pair)[:, None] / 255, torch.tensor(labels))
    theirs = [[each.numpy() for each in step(*batch)] for _ in range(DRAWS)]
    assert same_distributions(summary(ours), summary(theirs))
