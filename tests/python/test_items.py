"""stoker.pack of an iterable."""

import io

import numpy as np
import pytest
from PIL import Image

import images
import stoker
from stoker import Field
from stoker import transforms as T
from support import assert_same, cli

PIXELS = images.photo(12, 18)
JPEG = images.jpeg(PIXELS)
MASK = PIXELS[..., 0] // 64


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.stoker"


def test_the_first_item_decides_the_fields_and_all_values_come_back(out):
    items = [
        {
            "mask": MASK + number,
            "key": f"a/{number}.jpg",
            "image": JPEG,
            "label": ["dog", "cat"][number],
            "depth": Image.fromarray(PIXELS),
            "count": -number,
            "time": 1e9 + number / 8,
            "box": np.int16([[1, 2], [3, number]]),
            "caption": ["café \0 ☕", ""][number],
            "blob": b"\xff\0" * number,
        }
        for number in range(2)
    ]
    dataset = stoker.pack(iter(items), out)
    assert dataset.fields == {
        "image": Field("image", channels=3),
        "mask": Field("mask", "uint8"),
        "label": Field("class", classes=["cat", "dog"]),
        "depth": Field("image", channels=3),
        "count": Field("integer"),
        "time": Field("array", "float64", ()),
        "box": Field("array", "int16", (2, 2)),
        "caption": Field("text"),
        "blob": Field("bytes"),
    }
    assert (dataset.keys, list(dataset.targets)) == (["a/0.jpg", "a/1.jpg"], [1, 0])
    assert_same(dataset[1][0], images.decode(JPEG))
    for number, item in enumerate(items):
        for name in ["mask", "depth", "box"]:
            assert_same(dataset.get(number, name), np.asarray(item[name]))
        for name in ["count", "time", "caption", "blob"]:
            assert dataset.get(number, name) == item[name]
    cli("verify", out)


def test_an_image_may_be_bytes_a_path_an_array_or_any_pil_image(out, tmp_path):
    (tmp_path / "a.png").write_bytes(images.png(PIXELS))
    pictures = [Image.fromarray(PIXELS).convert(mode) for mode in ["L", "P", "1", "CMYK", "RGBA"]]
    plain = [bytearray(images.png(PIXELS)), tmp_path / "a.png", np.asfortranarray(PIXELS)]
    dataset = stoker.pack([*pictures, *plain], out)
    expected = [np.asarray(picture.convert("RGB")) for picture in pictures] + [PIXELS] * 3
    for (image, _), wanted in zip(dataset, expected, strict=True):
        assert_same(image, wanted)


@pytest.mark.parametrize("channels", [1, 4])
def test_arrays_keep_their_channels_and_all_sixteen_bits(out, channels):
    deep = np.random.default_rng(0).integers(0, 256, (5, 6, channels), np.uint16)
    stoker.pack([deep.astype(">u2")], out)
    expected = deep.astype(np.uint8)
    expected[..., 3:] = 0  # alpha keeps its high byte
    assert_same(stoker.Dataset(out, value_range=(0, 255))[0][0], expected)
    assert stoker.Dataset(out, channels=3)[0][0].shape == (5, 6, 3)


def test_colour_after_a_gray_array_is_not_quietly_loaded_as_gray(out):
    items = [PIXELS[..., 0], PIXELS]
    with pytest.raises(ValueError, match=r"item 1: field 'image'.*channels"):
        stoker.pack(items, out)
    assert_same(stoker.pack(items, out, fields={"image": Field("image", channels=3)})[1][0], PIXELS)


def test_masks_keep_palette_indices_and_wide_numbers(out):
    palette = Image.fromarray(MASK).convert("P")
    palette.putpalette([200, 9, 9] * 4)
    wide = MASK.astype(np.uint16) * 1000
    masks = [images.png(wide), wide.astype(np.int64), palette, MASK > 1]
    dataset = stoker.pack(({"image": JPEG, "mask": mask} for mask in masks), out)
    assert_same(np.stack(dataset.column("mask")), np.uint16([wide, wide, MASK, MASK > 1]))


@pytest.mark.parametrize(
    ("labels", "classes", "kind", "expected"),
    [
        ([10, 2], None, "integer", np.int64([10, 2])),
        (["b", None], None, "class", np.int64([0, -1])),
        ([1, "z"], ["z", "a"], "class", np.int64([1, 0])),
        ([0.5, 2], None, "array", np.float32([0.5, 2])),
        ([[0.5, 1], (2, 3)], None, "array", np.float32([[0.5, 1], [2, 3]])),
        ([["c", "a"], []], list("abc"), "classes", np.float32([[1, 0, 1], [0, 0, 0]])),
        ([[1], {0, 2}], list("abc"), "classes", np.float32([[0, 1, 0], [1, 0, 1]])),
    ],
)
def test_pairs_take_labels_of_every_kind(out, labels, classes, kind, expected):
    dataset = stoker.pack([(JPEG, label) for label in labels], out, classes=classes)
    assert dataset.fields["label"].kind == kind
    assert_same(dataset.targets, expected)
    assert_same(stoker.Loader(dataset, 2).batch(0)[1], expected)
    assert np.array_equal(dataset[1][1], expected[1])


def palette_mask():
    mask = Image.fromarray(MASK).convert("P")
    mask.putpalette([200, 9, 9] * 4)
    return mask


def flipped(dataset):
    return stoker.Loader(dataset, transform=T.RandomHorizontalFlip(1)).batch(0)


@pytest.mark.parametrize(
    "image", [Image.fromarray(PIXELS), PIXELS, images.png(PIXELS)], ids=["PIL", "array", "file"]
)
@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (palette_mask(), MASK),
        (Image.fromarray(MASK), MASK),
        (Image.fromarray(np.int32(MASK)), MASK),
        (Image.fromarray(MASK > 1), np.uint8(MASK > 1)),
        (np.int64(MASK), MASK),
        (MASK[..., None], MASK),
    ],
)
def test_a_mask_in_a_pair_moves_with_its_image(out, image, mask, expected):
    dataset = stoker.pack([(image, mask)] * 2, out)
    assert list(dataset.fields) == ["image", "mask"]
    pixels, masks = flipped(dataset)
    assert_same(pixels[0], PIXELS[:, ::-1])
    assert_same(masks[0], expected[:, ::-1])


@pytest.mark.parametrize("mask", [palette_mask(), MASK], ids=["PIL", "array"])
def test_a_mask_named_label_moves_with_its_image(out, mask):
    dataset = stoker.pack([{"image": JPEG, "label": mask}], out)
    assert_same(flipped(dataset)[1][0], MASK[:, ::-1])


@pytest.mark.parametrize(
    ("label", "fields"), [(MASK, {"label": "array"}), (MASK[:3, :4], None), (MASK / 2, None)]
)
@pytest.mark.parametrize("image", [PIXELS, JPEG], ids=["array", "file"])
def test_an_array_that_is_no_mask_stays_the_label(out, image, label, fields):
    assert_same(flipped(stoker.pack([(image, label)], out, fields=fields))[1][0], label)


def test_a_pair_that_does_not_show_its_mask_can_state_it(out):
    with pytest.raises(ValueError, match=r"item 0.*whether its label is a mask.*fields="):
        stoker.pack([(b"junk", MASK), (JPEG, MASK)], out)
    dataset = stoker.pack([(b"junk", MASK), (JPEG, images.png(MASK))], out, fields={"mask": "mask"})
    assert_same(dataset.get(0, "mask"), MASK)


def test_a_data_set_of_another_library_brings_its_classes(out, tmp_path):
    class Indexed:
        def __init__(self):
            self.classes = ["two", "one"]

        def __getitem__(self, index):
            return Image.fromarray(PIXELS), [1, 0, 1][index]

    dataset = stoker.pack(Indexed(), out)
    assert (dataset.classes, list(dataset.targets)) == (["two", "one"], [1, 0, 1])
    other = stoker.pack([(JPEG, "one")], tmp_path / "other", classes_from=out)
    assert (other.classes, list(other.targets)) == (["two", "one"], [1])


def test_stated_fields_allow_missing_values_and_any_length(out):
    fields = {"note": "text", "boxes": Field("array", "float32", (-1, 4)), "thumb": "image"}
    boxes = [[], [[1, 2, 3, 4]] * 2, None]
    items = [{"note": None, "boxes": value, "thumb": JPEG} for value in boxes]
    dataset = stoker.pack(items, out, fields=fields)
    notes, loaded, thumbs = stoker.Loader(dataset, 3).batch(0)
    assert (notes, loaded[2], thumbs.shape) == ([None] * 3, None, (3, 12, 18, 3))
    assert_same(loaded[0], np.zeros((0, 4), np.float32))
    assert_same(loaded[1], np.float32(boxes[1]))


@pytest.mark.parametrize(
    "make_bad",
    [
        lambda: b"",
        lambda: b"not an image",
        lambda: JPEG[:-60],
        lambda: None,
        lambda: "missing.jpg",
        lambda: "https://user:secret@127.0.0.1/a.jpg",
        lambda: PIXELS[:0],
        lambda: Image.open(io.BytesIO(images.png(PIXELS)[:-200])),
    ],
)
def test_a_bad_image_is_skipped_and_named_unless_strict(out, capsys, make_bad):
    def items():
        for key, image in [("first", make_bad()), ("good", JPEG)]:
            yield {"key": key, "image": image, "label": key}

    with pytest.raises(stoker.Error, match=r"item 0.*first"):
        stoker.pack(items(), out, strict=True)
    assert not out.exists()
    dataset = stoker.pack(items(), out)
    assert (dataset.keys, dataset.classes) == (["good"], ["good"])
    warning, summary = capsys.readouterr().err.splitlines()
    assert "skipped item 0" in warning and "first" in warning
    assert "Packed 1 image" in summary and "skipped 1" in summary


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"n": 1}, {"n": 1.5}, "item 1: field 'n'.*integer"),
        ({"n": 1}, {"n": 2**63}, "item 1: field 'n'"),
        ({"n": 1}, {}, "item 1.*lacks the field 'n'"),
        ({}, {"n": 1}, "item 1.*'n', which the first item lacks"),
        ({"v": [1, 2]}, {"v": [1, 2, 3]}, r"item 1: field 'v'.*\(3,\).*-1"),
        ({"v": [1, 2]}, {"v": [1, 2.5]}, "item 1: field 'v'.*int64"),
        ({"label": 0.5}, {"label": 1e60}, "item 1: field 'label'.*float32"),
        ({"label": "a"}, {"label": 3}, "item 1: field 'label'.*classes="),
        ({"t": "a"}, {"t": b"a"}, "item 1: field 't'.*text"),
        ({"mask": MASK}, {"mask": np.int64(MASK) + 300}, "item 1: field 'mask'.*uint16"),
        ({"mask": MASK}, {"mask": PIXELS}, "item 1: field 'mask'.*height x width"),
        ({}, {"image": PIXELS / 255}, "item 1: field 'image'.*float64"),
        ({}, {"image": PIXELS.transpose(2, 0, 1)}, "item 1: field 'image'.*Transpose"),
        ({}, {"key": 1.5}, "item 1.*key"),
        ({"n": None}, {}, "item 0: field 'n'.*fields="),
        ({"n": {"a": 1}}, {}, "item 0: field 'n'.*dict"),
        ({"index": 1}, {}, "item 0: field 'index'"),
        ({"label": ["a", "b"]}, {}, "item 0: field 'label'.*classes="),
    ],
)
def test_a_wrong_value_names_its_item_and_field_and_leaves_nothing(out, first, second, message):
    with pytest.raises((TypeError, ValueError), match=message):
        stoker.pack([{"image": JPEG} | first, {"image": JPEG} | second], out)
    assert not out.exists()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([], {}, "no items"),
        ([b"junk"], {}, "usable"),
        (7, {}, "iterable"),
        ({"image": JPEG}, {}, "iterable"),
        ([(JPEG, 1, 2)], {}, "pair"),
        ([JPEG], {"shuffle": True}, "shuffle"),
        ([JPEG], {"labels": "labels.csv"}, "labels"),
        ([JPEG], {"fields": {"imgae": "image"}}, "imgae"),
        ([JPEG], {"fields": {"image": "photo"}}, "photo"),
        ([(JPEG, "c")], {"classes": ["a", "b"]}, "'c' is not one of"),
        ([(JPEG, [0, 1, 0])], {"classes": list("abc")}, "multi-hot"),
        ("folder", {"classes": ["a"]}, "classes"),
    ],
)
def test_a_wrong_source_or_option_is_refused(out, source, options, message):
    with pytest.raises((TypeError, ValueError, stoker.Error), match=message):
        stoker.pack(source, out, **options)


def test_an_error_in_the_source_leaves_the_old_data_set(out):
    def failing():
        yield JPEG, "b"
        raise KeyboardInterrupt

    stoker.pack([(JPEG, "m")], out)
    before = images.read_files(out)
    with pytest.raises(KeyboardInterrupt):
        stoker.pack(failing(), out, overwrite=True)
    assert images.read_files(out) == before


def test_items_can_be_appended_and_shrunk(out):
    stoker.pack([(JPEG, "m")], out)
    dataset = stoker.pack([(JPEG, "a"), (JPEG, "m")], out, append=True, max_side=9, quality=95)
    assert (dataset.classes, list(dataset.targets)) == (["m", "a"], [0, 1, 0])
    assert [image.shape for image, _ in dataset] == [(12, 18, 3), (6, 9, 3), (6, 9, 3)]


def test_the_keywords_for_files_reach_the_packer(out, tmp_path):
    files = {"images/a.jpg": JPEG, "masks/a_m.png": images.png(MASK), "t.csv": b"x,y,z\nb|c,a,1\n"}
    images.write_files(tmp_path, files)
    dataset = stoker.pack(
        tmp_path / "images",
        out,
        labels=tmp_path / "t.csv",
        file_column="y",
        label_columns="x",
        label_separator="|",
        label_type="classes",
        masks=tmp_path / "masks",
        mask_suffix="_m",
    )
    assert (dataset.classes, dataset.targets.tolist()) == (["b", "c"], [[1, 1]])
    assert_same(dataset.get(0, "mask"), MASK)


def test_a_root_with_splits_gives_a_data_set_for_each(out, tmp_path):
    root = images.write_files(
        tmp_path / "root", dict.fromkeys(["train/a/1.jpg", "train/b/2.jpg", "val/b/3.jpg"], JPEG)
    )
    for _ in range(2):
        splits = stoker.pack(root, out)
        assert {name: list(ds.targets) for name, ds in splits.items()} == {
            "train": [0, 1],
            "val": [1],
        }
