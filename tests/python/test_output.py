"""Types and layouts of batches, bit for bit against NumPy's float32 arithmetic."""

import numpy as np
import pytest

import images
import stoker
from stoker import transforms as T
from support import MEAN, STD, assert_same, load

AXES = {"NHWC": (0, 1, 2, 3), "NCHW": (0, 3, 1, 2)}


def normalize(values, mean, std):
    return (values - np.float32(mean)) / np.float32(std)


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype
    assert_same(actual.view(f"u{actual.itemsize}"), expected.view(f"u{actual.itemsize}"))


@pytest.fixture(scope="module")
def levels(pack):
    """Every level of every channel, at a width that leaves vector loops a remainder."""
    pixels = np.stack([images.noise(19, 77, seed) for seed in range(3)])
    assert all(len(np.unique(pixels[..., channel])) == 256 for channel in range(3))
    return pack([images.png(each) for each in pixels]).dataset, pixels


@pytest.mark.parametrize("layout", AXES)
def test_images_are_uint8_by_default(levels, layout):
    dataset, pixels = levels
    assert_same(load(dataset, layout=layout), pixels.transpose(AXES[layout]))


SCALINGS = {
    "ToTensor": ([T.ToTensor()], lambda x: x),
    "Normalize": ([T.Normalize(MEAN, STD)], lambda x: normalize(x, MEAN, STD)),
    "both": ([T.ToTensor(), T.Normalize(MEAN, STD)], lambda x: normalize(x, MEAN, STD)),
    "one value": ([T.Normalize([0.5], [0.25])], lambda x: normalize(x, 0.5, 0.25)),
    "twice": (
        [T.Normalize(MEAN, STD), T.Normalize([0.1], [3])],
        lambda x: normalize(normalize(x, MEAN, STD), 0.1, 3),
    ),
    "tiny results": ([T.Normalize([0.5], [3e4])], lambda x: normalize(x, 0.5, 3e4)),
    "then a flip": (
        [T.Normalize(MEAN, STD), T.RandomHorizontalFlip(1)],
        lambda x: normalize(x, MEAN, STD)[:, :, ::-1],
    ),
}


@pytest.mark.parametrize("layout", AXES)
@pytest.mark.parametrize("dtype", [None, "float32", "float16"])
@pytest.mark.parametrize(("steps", "apply"), SCALINGS.values(), ids=SCALINGS)
def test_scaling_equals_float32_arithmetic(levels, steps, apply, dtype, layout):
    dataset, pixels = levels
    expected = apply(pixels / np.float32(255)).astype(dtype or "float32").transpose(AXES[layout])
    assert_same_bits(load(dataset, steps, dtype=dtype, layout=layout), expected)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_floats_without_scaling_run_to_255(levels, dtype):
    dataset, pixels = levels
    assert_same_bits(load(dataset, dtype=dtype), pixels.astype(dtype))


@pytest.mark.parametrize("layout", AXES)
@pytest.mark.parametrize("width", [1, 7, 8, 15, 16, 17, 32, 33, 224])
def test_floats_are_the_uint8_result_scaled(pets, width, layout):
    steps = [T.RandomResizedCrop((5, width)), T.RandomHorizontalFlip()]
    pixels = load(pets.dataset, steps)
    assert_same(load(pets.dataset, steps, layout=layout), pixels.transpose(AXES[layout]))
    expected = normalize(pixels / np.float32(255), MEAN, STD).transpose(AXES[layout])
    for dtype in ["float32", "float16"]:
        actual = load(pets.dataset, [*steps, T.Normalize(MEAN, STD)], dtype=dtype, layout=layout)
        assert_same_bits(actual, expected.astype(dtype))


def test_a_batch_is_a_tuple_of_plain_writable_arrays(pets):
    batch = next(iter(stoker.Loader(pets.dataset, batch_size=5, transform=[T.CenterCrop(9)])))
    assert type(batch) is tuple
    assert [(array.shape, array.dtype) for array in batch] == [((5, 9, 9, 3), "u1"), ((5,), "i8")]
    for array in batch:
        assert type(array) is np.ndarray
        assert array.flags.c_contiguous and array.flags.writeable
        assert array.ctypes.data % 64 == 0


def test_fields_come_in_the_order_asked(pets):
    loader = stoker.Loader(pets.dataset, batch_size=53, fields=("valid", "label", "index"))
    ((valid, labels, indices),) = loader
    assert_same(valid, np.ones(53, bool))
    assert_same(labels, np.arange(53) // 20)
    assert_same(indices, np.arange(53))
