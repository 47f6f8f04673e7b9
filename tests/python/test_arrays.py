"""Dataset.from_arrays."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import transforms as T
from support import assert_same, load, python

from_arrays = stoker.Dataset.from_arrays


def pixels(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


def only_batch(dataset, **options):
    (batch,) = stoker.Loader(dataset, len(dataset), **options)
    return batch


VIEWS = {
    "dense": lambda x: x,
    "every other record": lambda x: x[::2],
    "reversed": lambda x: x[::-1, ::-1, ::-1],
    "window": lambda x: x[:, 2:9, 3:40:2],
    "BGR": lambda x: x[..., ::-1],
    "first channel": lambda x: x[..., :1],
    "transposed": lambda x: x.transpose(0, 2, 1, 3),
    "Fortran order": np.asfortranarray,
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_any_view_of_an_array_loads_as_numpy_sees_it(view, channels, dtype):
    x = view(pixels(5, 11, 45, channels, dtype=dtype))
    expected = (x >> 8 * (x.itemsize - 1)).astype(np.uint8)
    dataset = from_arrays(x)
    assert_same(load(dataset), expected)
    assert_same(load(dataset, layout="NCHW"), expected.transpose(0, 3, 1, 2))
    assert_same(load(dataset, T.Crop(1, 2, 5, 6)), expected[:, 1:6, 2:8])
    assert_same(dataset[-1][0], expected[-1])


def test_three_axes_are_one_channel_and_channels_may_come_first():
    x = pixels(4, 3, 6, 7)
    assert_same(load(from_arrays(x[:, 0])), x[:, 0, :, :, None])
    assert_same(load(from_arrays(x, layout="NCHW"), layout="NCHW"), x)


def test_images_are_borrowed_and_not_copied(tmp_path):
    mapped = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (6, 5, 5, 3))
    dataset = from_arrays(np.load(tmp_path / "x.npy", mmap_mode="r")[::2, 1:])
    mapped[2] = 77
    assert [image.max() for image, _ in dataset] == [0, 77, 0]


def test_channels_and_value_range_convert_the_samples():
    colour, deep = pixels(2, 6, 7, 3), pixels(2, 6, 7, dtype=np.uint16) >> 4
    assert_same(
        from_arrays(colour, channels=1)[0][0][..., 0],
        np.asarray(Image.fromarray(colour[0]).convert("L")),
    )
    scaled = load(from_arrays(deep, channels=3, value_range=(0, 4095)))
    assert scaled.shape == (2, 6, 7, 3)
    assert np.abs(scaled - deep[..., None] / 4095 * 255).max() <= 0.51


def test_transforms_give_what_they_give_on_packed_images(tmp_path):
    x = pixels(6, 20, 30, 3)
    steps = [T.RandomResizedCrop(9), T.RandomHorizontalFlip(), T.ToTensor()]
    assert_same(load(from_arrays(x), steps), load(stoker.pack(x, tmp_path / "out"), steps))


@pytest.mark.parametrize(
    ("y", "classes", "kind", "names", "expected"),
    [
        (np.uint8([2, 0, 2]), None, "class", ["0", "1", "2"], np.int64([2, 0, 2])),
        ([True, False, True], None, "class", ["0", "1"], np.int64([1, 0, 1])),
        ([1, -1, 0], ["a", "b"], "class", ["a", "b"], np.int64([1, -1, 0])),
        ([[1], [1], [0]], ["a", "b"], "class", ["a", "b"], np.int64([1, 1, 0])),
        (["é", "10", "2"], None, "class", ["10", "2", "é"], np.int64([2, 0, 1])),
        (np.array(["b", "a", "b"], object), ["b", "a"], "class", ["b", "a"], np.int64([0, 1, 0])),
        ([5, -3, 0], None, "integer", [], np.int64([5, -3, 0])),
        ([10**9, 1, 2], None, "integer", [], np.int64([10**9, 1, 2])),
        (np.float32([0.5, 1, 2]), None, "array", [], np.float32([0.5, 1, 2])),
        (np.arange(12.0).reshape(4, 3).T, None, "array", [], np.arange(12.0).reshape(4, 3).T),
        (np.array([[1], [2], [3]], ">i2"), None, "array", [], np.int16([[1], [2], [3]])),
    ],
)
def test_labels_of_every_kind_come_back(y, classes, kind, names, expected):
    dataset = from_arrays(pixels(3, 4, 4), y, classes=classes)
    assert (dataset.fields["label"].kind, dataset.classes) == (kind, names)
    assert_same(dataset.targets, expected)
    assert_same(only_batch(dataset)[1], expected)
    assert_same(dataset.subset([2, 0]).targets, expected[[2, 0]])
    assert np.array_equal(dataset[1][1], expected[1])


def test_without_labels_a_batch_is_only_images():
    dataset = from_arrays(pixels(3, 4, 4))
    assert (len(only_batch(dataset)), dataset[0][1], list(dataset.targets)) == (1, -1, [-1] * 3)


@pytest.mark.parametrize(
    ("given", "loaded"), [("u1", "u1"), ("u2", "u2"), ("i8", "u1"), ("?", "u1")]
)
def test_masks_move_with_their_images(given, loaded):
    x = pixels(4, 9, 12) % (2 if given == "?" else 200)
    dataset = from_arrays(x, masks=x.astype(given))
    steps = [T.RandomCrop(6), T.RandomHorizontalFlip(), T.Pad(1, fill=222)]
    images, masks = only_batch(dataset, transform=steps, ignore_value=222)
    assert_same(masks, images[..., 0].astype(loaded))
    assert_same(dataset.get(1, "mask"), x[1].astype(loaded))


@pytest.mark.parametrize("shape", [(3, 4, 5), (3, 4, 5, 1), (3, 1, 4, 5)])
@pytest.mark.parametrize("dtype", ["uint8", "int64", "bool"])
def test_masks_are_refused_as_labels_but_may_be_a_named_array(shape, dtype):
    x, y = pixels(3, 4, 5, 3), pixels(*shape).astype(dtype)
    with pytest.raises(ValueError, match=r"masks=y.*target=y"):
        from_arrays(x, y)
    assert_same(only_batch(from_arrays(x, target=y), fields=("image", "target"))[1], y)
    assert_same(only_batch(from_arrays(x / 255, y))[1], y)  # nothing can move these images


def test_further_fields_go_by_their_names():
    boxes = np.arange(12, dtype=np.float16).reshape(3, 2, 2)
    dataset = from_arrays(pixels(3, 4, 4), box=boxes, group=np.int32([7, 7, 9]), site=list("bab"))
    box, group, site = only_batch(dataset, fields=("box", "group", "site"))
    assert_same(box, boxes)
    assert_same(group, np.int64([7, 7, 9]))
    assert [dataset.fields["site"].classes[number] for number in site] == list("bab")


@pytest.mark.parametrize("x", [np.float32(pixels(4, 5, 6, 3)) / 255, pixels(4, 30)], ids=np.shape)
def test_other_arrays_are_served_as_they_are_but_not_transformed(x):
    dataset = from_arrays(x, [0, 1, 0, 1])
    assert_same(only_batch(dataset)[0], x)
    assert_same(dataset[2][0], x[2])
    for options in [{"transform": [T.RandomHorizontalFlip()]}, {"dtype": "float16"}]:
        with pytest.raises(ValueError, match=f"uint8 or uint16.*These are {x.dtype}"):
            stoker.Loader(dataset, **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": pixels(3, 3, 8, 8)}, "layout"),
        ({"x": pixels(3, 0, 8)}, "size"),
        ({"x": np.zeros((3, 4, 4), ">u2")}, "byte order"),
        ({"x": [pixels(4, 4), pixels(5, 5)]}, "stoker.pack|array of numbers"),
        ({"x": "photos"}, "array of numbers"),
        ({"layout": "CHW"}, "layout"),
        ({"y": [1, 2]}, "y has 2 rows, where x has 3"),
        ({"y": ["a", None, "b"]}, "y must be"),
        ({"y": [0, 1, 2], "classes": ["a", "b"]}, "y holds 2"),
        ({"y": ["a", "c", "a"], "classes": ["a", "b"]}, "'c'"),
        ({"y": np.eye(3), "classes": list("abc")}, "argmax"),
        ({"y": [0, 1, 0], "classes": ["a", "a"]}, "two classes"),
        ({"classes": ["a"]}, "no y"),
        ({"masks": pixels(3, 4, 5)}, r"\(3, 4, 4\)"),
        ({"masks": np.full((3, 4, 4), -1)}, "255"),
        ({"masks": np.zeros((3, 4, 4))}, "float64"),
        ({"label": [0, 1, 2]}, "labels are y"),
        ({"channels": 2}, "channels"),
        ({"value_range": (9, 9)}, "value_range"),
    ],
)
def test_arrays_that_cannot_be_right_are_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        from_arrays(**{"x": pixels(3, 4, 4)} | arguments)


def test_no_rows_make_an_empty_data_set():
    dataset = from_arrays(pixels(0, 4, 4), np.zeros((0, 2)))
    assert (len(dataset), dataset.targets.shape, list(stoker.Loader(dataset))) == (0, (0, 2), [])


def test_arrays_live_as_long_as_a_subset_or_a_loader_and_no_longer():
    x = np.full((8, 16, 16), 9, np.uint8)
    array, subset = weakref.ref(x), from_arrays(x).subset([1, 2]).subset([0])
    del x
    batches = iter(stoker.Loader(subset))
    del subset
    gc.collect()
    assert array() is not None
    assert next(batches)[0].min() == 9
    del batches
    assert array() is None


def test_running_loaders_can_be_collected_forked_and_left_at_exit():
    """Arrays this large are unmapped when freed, so a thread that read on would crash."""
    code = """
        import gc, os, numpy as np
        def running():
            dataset = stoker.Dataset.from_arrays(np.zeros((4, 2000, 2000, 3), np.uint8))
            steps = T.Resize((8, 8))
            return stoker.Loader(dataset.subset([0, 1, 2, 3] * 99), 64, transform=steps, threads=2)
        for _ in range(3):
            loader = running()
            loader.cycle = loader
            del loader
            gc.collect()
        loader = running()
        if os.fork() == 0:
            os._exit(int(loader.dataset[3][0].any()))
        print(os.wait()[1])
    """
    assert python(code).stdout.split() == ["0"]


def test_a_subset_of_arrays_pickles():
    x = pixels(6, 3, 5, 7, dtype=np.uint16)[::-1]
    options = {"layout": "NCHW", "value_range": (9, 999), "masks": x[:, 0]}
    subset = from_arrays(x, list("abcabc"), **options).subset([4, 0])
    copy = pickle.loads(pickle.dumps(subset))
    assert copy.fields == subset.fields
    for actual, expected in zip(only_batch(copy), only_batch(subset), strict=True):
        assert_same(actual, expected)
