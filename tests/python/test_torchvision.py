"""Against torchvision itself. STOKER_FRAMEWORKS=1 asks for these, and then torch is required."""

import os

import numpy as np
import pytest
from PIL import Image

import images
import model
import stoker
from distributions import same_distributions
from stoker import transforms as T
from support import MEAN, STD, assert_same, load, load_one, python

if os.environ.get("STOKER_FRAMEWORKS") != "1":
    pytest.skip("STOKER_FRAMEWORKS is not 1", allow_module_level=True)

import torch
import torchvision
from torchvision import transforms as V

DRAWS = 4000


def test_classes_order_and_pixels_are_those_of_image_folder(pack):
    folders = ["10", "2", "B", "a", "a b", "a-b", "a/sub", "a/sub/deep", "a/sub-2", "a/sub 2", "é"]
    names = ["10.jpg", "9.JPG", "Z.jpeg", "a.png", "a-1.jpg", "z.jpg"]
    keys = [f"{folder}/{name}" for folder in folders for name in names]
    packed = pack({key: images.save(images.noise(5, 6, n), "JPEG") for n, key in enumerate(keys)})
    theirs = torchvision.datasets.ImageFolder(packed.source)
    assert packed.dataset.classes == theirs.classes
    assert [str(packed.source / key) for key in packed.dataset.keys] == [
        p for p, _ in theirs.samples
    ]
    assert list(packed.dataset.targets) == theirs.targets
    assert_same(load(packed.dataset), np.stack([image for image, _ in theirs]))


PIPELINES = {
    "validation": lambda t: [t.Resize(36), t.CenterCrop(32)],
    "odd centre": lambda t: [t.CenterCrop((33, 38))],
    "centre larger than the image": lambda t: [t.CenterCrop((101, 90))],
    "shorter side": lambda t: [t.Resize(57)],
    "max_size": lambda t: [t.Resize(57, max_size=70)],
    "both sides": lambda t: [t.Resize((20, 150))],
    "flips": lambda t: [t.RandomHorizontalFlip(1), t.CenterCrop(35), t.RandomVerticalFlip(1)],
    "fallback crop": lambda t: [t.RandomResizedCrop(30, scale=(2, 3), ratio=(0.9, 1.1))],
}


@pytest.mark.parametrize("pipeline", PIPELINES.values(), ids=PIPELINES)
def test_geometry_is_the_same(pets, pipeline):
    for index, pixels in enumerate(pets.decode()):
        expected = np.asarray(V.Compose(pipeline(V))(Image.fromarray(pixels)))
        assert model.difference(load_one(pets.dataset, index, pipeline(T)), expected).max() <= 2


@pytest.mark.parametrize("mode", [V.InterpolationMode.NEAREST, V.InterpolationMode.BICUBIC])
def test_interpolation_may_be_given_as_torchvision_does(pets, mode):
    by_name = load(pets.dataset, [T.Resize((9, 9), interpolation=mode.value)])
    assert_same(load(pets.dataset, [T.Resize((9, 9), interpolation=mode)]), by_name)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_to_tensor_and_normalize_give_the_same_bits(pets, dtype):
    def pipeline(t):
        return [t.CenterCrop(37), t.ToTensor(), t.Normalize(MEAN, STD)]

    options = {"batch_size": 53, "dtype": dtype, "layout": "NCHW"}
    ((batch, _),) = stoker.Loader(pets.dataset, transform=pipeline(T), **options)
    expected = torch.stack([V.Compose(pipeline(V))(Image.fromarray(x)) for x in pets.decode()])
    if isinstance(batch, np.ndarray) and dtype == "bfloat16":  # ml_dtypes is installed
        actual = torch.from_dlpack(batch.view("int16")).view(torch.bfloat16)
    else:
        actual = torch.from_dlpack(batch)
    assert actual.dtype == getattr(torch, dtype)
    assert torch.equal(actual.view(torch.uint8), expected.to(actual.dtype).view(torch.uint8))


def test_bfloat16_without_ml_dtypes_goes_through_dlpack(pets):
    code = """
        sys.modules["ml_dtypes"] = None
        import torch
        steps = [T.RandomResizedCrop(19), T.Normalize(support.MEAN, support.STD)]
        with support.training_loader(sys.argv[1], transform=steps, dtype="bfloat16") as loader:
            kept = [torch.from_dlpack(batch[1]) for batch in loader]
        floats = [batch[1] for batch in support.training_loader(sys.argv[1], transform=steps)]
        expected = torch.cat([torch.from_numpy(each) for each in floats]).bfloat16()
        print(kept[0].dtype, torch.equal(torch.cat(kept), expected))
    """
    assert python(code, pets.path).stdout.split() == ["torch.bfloat16", "True"]


@pytest.mark.parametrize(
    ("size", "scale", "ratio"),
    [
        ((48, 64), (0.08, 1), (3 / 4, 4 / 3)),
        ((64, 12), (0.08, 1), (3 / 4, 4 / 3)),  # often falls back
        ((5, 6), (0.08, 1), (3 / 4, 4 / 3)),  # shows rounding
        ((60, 60), (0.3, 0.6), (0.2, 3)),
    ],
)
def test_random_resized_crop_draws_from_the_same_distribution(pack, size, scale, ratio):
    def with_shapes(rectangles):
        top, left, height, width = np.transpose(rectangles)
        return np.c_[rectangles, height * width, width / height, top + height, left + width]

    dataset = pack([images.png(images.coordinates(*size))]).dataset.subset([0] * DRAWS)
    step = T.RandomResizedCrop(size, scale, ratio, interpolation="nearest")
    ours = model.rectangles(load(dataset, [step], batch_size=500))
    torch.manual_seed(0)
    blank = torch.empty(3, *size)
    theirs = [V.RandomResizedCrop.get_params(blank, scale, ratio) for _ in range(DRAWS)]
    assert same_distributions(with_shapes(ours), with_shapes(theirs))


@pytest.mark.parametrize(
    "options",
    [
        {"size": (4, 6)},
        {"size": 9, "padding": 2, "fill": (1, 2, 3)},
        {"size": 9, "padding": (1, 2, 3, 0), "padding_mode": "reflect"},
        {"size": 12, "pad_if_needed": True},
        {"size": 13, "padding": 1, "pad_if_needed": True, "padding_mode": "symmetric"},
        {"size": 13, "padding": 1, "pad_if_needed": True, "padding_mode": "reflect"},
        {"size": 13, "padding": (2, 0), "pad_if_needed": True, "padding_mode": "edge"},
    ],
    ids=str,
)
def test_random_crop_draws_the_same_crops_as_often(pack, options):
    pixels = images.noise(9, 10)
    dataset = pack([images.png(pixels)]).dataset.subset([0] * DRAWS)
    ours = [crop.tobytes() for crop in load(dataset, [T.RandomCrop(**options)], batch_size=500)]
    torch.manual_seed(0)
    step, picture = V.RandomCrop(**options), Image.fromarray(pixels)
    theirs = [step(picture).tobytes() for _ in range(DRAWS)]
    assert set(ours) == set(theirs)
    number = {crop: [n] for n, crop in enumerate(sorted(set(theirs)))}
    assert same_distributions([number[crop] for crop in ours], [number[crop] for crop in theirs])
