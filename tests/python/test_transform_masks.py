"""A mask moves with its image, and nothing else happens to it."""

import numpy as np
import pytest

import images
import stoker
from stoker import transforms as T
from support import MEAN, STD, assert_same

HEIGHT, WIDTH, COUNT = 60, 84, 48
IGNORE = 255
# Each pixel tells where it came from, and its blue that it is no padding.
MARKED = images.coordinates(HEIGHT, WIDTH)
CLASSES = images.noise(HEIGHT, WIDTH)[..., 0] % 5 * 40  # a blend of two would be a new value

MOVES = {
    "resized crop": lambda kind: [T.RandomResizedCrop((50, 70), interpolation=kind)],
    "resize and centre": lambda kind: [T.Resize(47, kind), T.CenterCrop((55, 41))],
    "padded crop": lambda _: [T.RandomCrop(70, padding=3, pad_if_needed=True)],
    "flips": lambda _: [T.RandomHorizontalFlip(), T.Crop(-4, 9, 30, 90), T.RandomVerticalFlip()],
    "pad": lambda _: [T.Pad((1, 2, 3, 4))],
    "reflecting pad": lambda _: [T.Pad(9, padding_mode="reflect")],
    "rotation": lambda kind: [T.RandomRotation(180, kind)],
    "expanded rotation": lambda kind: [T.RandomRotation(90, kind, expand=True), T.CenterCrop(90)],
    "affine": lambda kind: [T.RandomAffine(30, (0.2, 0.2), (0.7, 1.4), (-9, 9, -9, 9), kind)],
    "edge affine": lambda kind: [T.RandomAffine(30, interpolation=kind, padding_mode="edge")],
    "at times": lambda kind: [T.RandomApply([T.RandomRotation(40, kind), T.RandomVerticalFlip()])],
}


def run(steps, image, mask, **options):
    arrays = [np.broadcast_to(each, (COUNT, *each.shape)) for each in (image, mask)]
    dataset = stoker.Dataset.from_arrays(arrays[0], masks=arrays[1])
    fields = ("image", "mask")
    with stoker.Loader(dataset, COUNT, transform=steps, fields=fields, **options) as loader:
        return loader.batch(0)


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
@pytest.mark.parametrize(("dtype", "ignore"), [(np.uint8, IGNORE), (np.uint16, 1000)])
def test_each_pixel_keeps_its_class_and_padding_is_ignored(move, dtype, ignore):
    classes = CLASSES.astype(dtype) * np.iinfo(dtype).bits // 8
    moved, masks = run(move("nearest"), MARKED, classes, ignore_value=ignore)
    rows, columns, inside = np.moveaxis(moved, 3, 0)
    np.testing.assert_array_equal(masks, np.where(inside, classes[rows, columns], ignore))


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
@pytest.mark.parametrize("kind", ["bilinear", "bicubic"])
def test_a_mask_takes_the_nearest_pixel_whatever_the_filter(move, kind):
    _, masks = run(move(kind), MARKED, CLASSES)
    assert set(np.unique(masks)) <= {*np.unique(CLASSES), IGNORE}
    assert_same(masks, run(move("nearest"), MARKED, CLASSES)[1])


def test_no_colour_step_touches_a_mask():
    steps = [
        T.ColorJitter(0.5, 0.5, 0.5, 0.5),
        T.GaussianBlur(5),
        *(T.RandomGrayscale(0.5), T.RandomSolarize(9), T.RandomPosterize(2), T.RandomEqualize()),
        *(T.RandomAutocontrast(), T.RandomAdjustSharpness(3), T.RandomInvert(), T.RandomErasing()),
        *(T.Normalize(MEAN, STD), T.RandomErasing(value="random")),
    ]
    assert (run(steps, MARKED, CLASSES)[1] == CLASSES).all()


@pytest.mark.parametrize("step", [T.TrivialAugmentWide(), T.RandAugment(1, 15)], ids=repr)
def test_a_policy_moves_the_mask_and_keeps_its_values(step):
    shapes = images.stark(HEIGHT, WIDTH, cell=7)[..., 0]
    moved, masks = run(step, shapes, shapes // 255 + 3)
    assert set(np.unique(masks)) == {3, 4, IGNORE}
    warped = (masks == IGNORE).any(axis=(1, 2))
    assert 5 < warped.sum() < 35
    np.testing.assert_array_equal(moved[warped, ..., 0], (masks[warped] == 4) * 255)
    assert (masks[~warped] == shapes // 255 + 3).all()


def test_a_stored_mask_follows_a_jpeg_that_is_decoded_in_part(tmp_path):
    shapes = images.stark(200, 280, cell=40)[..., 0]
    record = {"image": images.jpeg(np.dstack([shapes] * 3)), "mask": images.png(shapes // 255)}
    dataset = stoker.pack([record], tmp_path / "data.stoker").subset([0] * COUNT)
    steps = [T.RandomResizedCrop(96), T.RandomHorizontalFlip(), T.RandomRotation(20, "bilinear")]
    ((moved, masks),) = stoker.Loader(dataset, COUNT, transform=steps, fields=("image", "mask"))
    known = masks != IGNORE
    shifts = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)]
    bright = moved[..., 0] > 127
    in_place, *shifted = ((np.roll(bright, by, (1, 2)) != masks)[known].mean() for by in shifts)
    assert in_place < 0.01 and 2 * in_place < min(shifted)
    assert moved[~known].mean() < 1
