"""torchvision's own steps as a loader's transform, with STOKER_FRAMEWORKS=1."""

import inspect
import os

import numpy as np
import pytest
from PIL import Image

import images
import stoker
from stoker import transforms as T
from support import MEAN, STD, assert_same, load

if os.environ.get("STOKER_FRAMEWORKS") != "1":
    pytest.skip("STOKER_FRAMEWORKS is not 1", allow_module_level=True)

import torch
from torchvision import models, tv_tensors
from torchvision import transforms as V
from torchvision.transforms import v2

PHOTOS = np.stack([images.photo(40, 52, seed) for seed in range(24)])
BICUBIC = V.InterpolationMode.BICUBIC
SHARED = sorted(set(T.__all__) & set(dir(v2)) - {"InterpolationMode"})


@pytest.fixture(scope="module")
def dataset():
    return stoker.Dataset.from_arrays(PHOTOS, np.arange(24) % 5, masks=PHOTOS[..., 0] % 4 + 1)


@pytest.mark.parametrize("name", SHARED)
def test_a_step_has_torchvisions_arguments_and_defaults(name):
    def arguments(kind):
        found = inspect.signature(kind).parameters.values()
        return [(each.name, getattr(each.default, "value", each.default)) for each in found]

    theirs = arguments(getattr(V, name, None) or getattr(v2, name))
    added = [("padding_mode", "constant")] if name == "RandomAffine" else []
    assert arguments(getattr(T, name)) == theirs + added


def every_step(t):
    """With no argument at its default."""
    return [
        t.Resize(44, BICUBIC, 55),
        t.RandomResizedCrop((30, 34), (0.3, 0.9), (0.5, 1.5), BICUBIC),
        t.CenterCrop((20, 41)),
        t.RandomCrop((43, 60), (1, 2, 3, 5), True, (1, 2, 3)),
        t.RandomCrop(40, (1, 4), padding_mode="reflect"),
        t.Pad((1, 2, 3, 4), 77),
        t.Pad(3, padding_mode="edge"),
        t.RandomHorizontalFlip(0.8),
        t.RandomVerticalFlip(0.2),
        t.RandomRotation((40, 40), BICUBIC, True, fill=(5, 6, 7)),
        t.RandomRotation(30, center=(3, 9)),
        t.RandomAffine((5, 30), (0.1, 0.2), (0.8, 1.1), (1, 9, -4, 2), BICUBIC, 9, (11, 5)),
        t.ColorJitter(0.1, 1.5, (0.2, 0.7), 0.3),
        t.ColorJitter(contrast=0.5),
        t.Grayscale(3),
        t.RandomGrayscale(0.7),
        t.GaussianBlur((3, 7), (0.5, 3)),
        t.RandomSolarize(77, 0.7),
        t.RandomPosterize(3, 0.7),
        t.RandomEqualize(0.7),
        t.RandomAutocontrast(0.7),
        t.RandomAdjustSharpness(2.5, 0.7),
        t.RandomInvert(0.7),
        t.RandAugment(3, 5, 11, BICUBIC, 50),
        t.TrivialAugmentWide(9, BICUBIC, (1, 2, 3)),
        t.RandomErasing(0.7, (0.1, 0.2), (1, 2), (4, 5, 6)),
        t.Compose([t.ToTensor(), t.Normalize(MEAN, STD), t.RandomErasing(value="random")]),
        t.RandomApply([t.Compose([t.RandomInvert(), t.RandomApply([t.Grayscale(3)], 0.3)])], 0.7),
    ]


@pytest.mark.filterwarnings("ignore:The transform `ToTensor")
@pytest.mark.parametrize("library", [V, v2], ids=["v1", "v2"])
def test_each_step_gives_what_its_namesake_gives(dataset, library):
    for theirs, ours in zip(every_step(library), every_step(T), strict=True):
        assert_same(load(dataset, theirs), load(dataset, ours), theirs)


def test_mixing_brings_its_classes_along(dataset):
    def batches(t):
        either = t.RandomChoice(
            [t.CutMix(alpha=2, num_classes=9), t.MixUp(alpha=0.3, num_classes=9)]
        )
        loader = stoker.Loader(
            dataset, 3, transform=[T.ToTensor(), either], fields=("image", "label")
        )
        return [np.concatenate(field) for field in zip(*loader, strict=True)]

    for theirs, ours in zip(batches(v2), batches(T), strict=True):
        assert_same(theirs, ours)
    assert ours.shape == (24, 9)


def test_lists_may_mix_both_kinds(dataset):
    mixed = [v2.RandomCrop(30), T.RandomApply([V.RandomInvert()]), v2.Compose([T.Pad(1)])]
    ours = [T.RandomCrop(30), T.RandomApply([T.RandomInvert()]), T.Pad(1)]
    views = [
        stoker.Loader(dataset, 24, transform=T.Views(x, count=2)).batch(0)[0] for x in (mixed, ours)
    ]
    assert_same(*map(np.stack, views))


FLOATS = v2.ToDtype(torch.float32, scale=True)
SCRIPTS = {
    "v2": [
        v2.ToImage(),
        v2.RGB(),
        v2.Identity(),
        FLOATS,
        v2.Normalize(MEAN, STD),
        v2.ToPureTensor(),
    ],
    "v1": [V.PILToTensor(), V.ConvertImageDtype(torch.float), V.Normalize(torch.tensor(MEAN), STD)],
    "bytes": [v2.ToImage(), v2.ToDtype(torch.uint8, scale=True), v2.CenterCrop(30)],
    "half": [v2.ToImage(), v2.ToDtype(torch.float16, scale=True)],
    "dict": [v2.ToImage(), v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}, True)],
    "unscaled": [v2.ToImage(), v2.ToDtype(torch.float32)],
    "unscaled mean": [v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([120] * 3, [60] * 3)],
    "there and back": [V.ToTensor(), V.ToPILImage(), V.Pad(2, 200), V.PILToTensor()],
    "gray to RGB": [v2.Grayscale(), v2.RGB(), v2.ToImage()],
    "threshold": [v2.ToImage(), FLOATS, v2.RandomSolarize(0.4, 1)],
    "fill": [v2.ToImage(), FLOATS, v2.Pad(2, (0.2, 0.4, 1))],
    "modules": [
        V.ToTensor(),
        torch.nn.Sequential(V.RandomApply(torch.nn.ModuleList([V.RandomInvert(1)]), 1)),
    ],
}


@pytest.mark.parametrize("steps", SCRIPTS.values(), ids=SCRIPTS)
def test_conversions_give_torchvisions_values_and_type(dataset, steps):
    compose = v2.Compose(steps)
    expected = torch.stack([compose(Image.fromarray(photo)) for photo in PHOTOS]).numpy()
    actual = load(dataset, compose, layout="NCHW")
    assert actual.dtype == expected.dtype
    np.testing.assert_allclose(actual, expected, rtol=2e-3, atol=1e-5)


def test_the_transform_of_pretrained_weights_is_translated(dataset):
    preset = models.EfficientNet_B0_Weights.DEFAULT.transforms()
    expected = preset(Image.fromarray(PHOTOS[0])).numpy()
    actual = load(dataset.subset([0]), preset, layout="NCHW")[0]
    assert np.abs(actual - expected).mean() < 0.3 / 255 / min(STD)


def test_rgb_gives_a_gray_data_set_three_channels():
    grays = PHOTOS[..., :1]
    assert_same(load(stoker.Dataset.from_arrays(grays), v2.RGB()), grays.repeat(3, 3))


@pytest.mark.parametrize(
    ("fill", "color", "ignored"),
    [
        ({tv_tensors.Image: (1, 2, 3), tv_tensors.Mask: 9}, [1, 2, 3], 9),
        ({tv_tensors.Image: 7, "others": 0}, [7, 7, 7], 0),
        ({tv_tensors.Mask: 254, "others": 5}, [5, 5, 5], 254),
        ({"others": 5}, [5, 5, 5], 255),
        (0, [0, 0, 0], 255),
    ],
)
def test_a_fill_dict_gives_images_and_masks_their_own(dataset, fill, color, ignored):
    loader = stoker.Loader(dataset, transform=v2.Pad(1, fill), fields=("image", "mask"))
    image, mask = loader.batch(0)
    assert (image[0, 0, 0].tolist(), mask[0, 0, 0]) == (color, ignored)


class CenterCrop(v2.CenterCrop):
    pass


REFUSED = {
    "Lambda": V.Lambda(abs),
    "AutoAugment": v2.AutoAugment(),
    "RandomPerspective": v2.RandomApply([v2.RandomPerspective()]),
    "RandomOrder": V.RandomOrder([V.RandomInvert()]),
    "RandomChoice": v2.RandomChoice([v2.RandomInvert(), v2.Identity()]),
    "RandomChoice.*equal": v2.RandomChoice([v2.MixUp(), v2.CutMix()], [1, 2]),
    "CenterCrop is a subclass": CenterCrop(8),
    "Resize.*antialias": v2.Resize(8, antialias=False),
    "Resize.*lanczos": V.Resize(8, V.InterpolationMode.LANCZOS),
    "Resize.*size": v2.Resize(None, max_size=8),
    "Pad.*padding": V.Pad(-1),
    "ToDtype.*float64": v2.ToDtype(torch.float64),
    "ToPILImage.*HSV": V.ToPILImage("HSV"),
    "MixUp.*labels_getter": v2.MixUp(labels_getter=lambda batch: batch[1]),
    "Dropout": torch.nn.Dropout(),
}


@pytest.mark.parametrize(("words", "step"), REFUSED.items(), ids=REFUSED)
def test_what_cannot_be_translated_is_refused_by_name_with_the_way_out(dataset, words, step):
    with pytest.raises((TypeError, ValueError), match=f"{words}.*batch_function"):
        stoker.Loader(dataset, transform=v2.Compose([v2.RandomHorizontalFlip(), step]))


def test_masks_cannot_have_two_fills(dataset):
    steps = [v2.Pad(1, {tv_tensors.Mask: value}) for value in (0, 255)]
    with pytest.raises(ValueError, match="0 and 255"):
        stoker.Loader(dataset, transform=steps)
