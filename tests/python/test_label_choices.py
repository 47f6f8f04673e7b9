"""Tables, masks and tars that could be read in more than one way."""

import gzip
import io
import unicodedata
import zipfile

import numpy as np
import pytest

import images
from containers import pack_one, write_tar, write_zip
from format_reader import read_dataset, read_mask
from packing import PHOTO, classes_of, labels_of, refusal, write_photos
from support import cli

FOUR = [f"{number}.jpg" for number in range(1, 5)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def prepare(tmp_path, out):
    """Gives the arguments of `stoker pack`. In a text, " / " ends a line."""

    def write(keys, table, name="t.csv"):
        source = write_photos(tmp_path / "in", *keys)
        data = table.replace(" / ", "\n").encode() if isinstance(table, str) else table
        (source / name).write_bytes(data)
        return source, out, "--labels", source / name

    return write


def column(name, cells):
    return " / ".join([f"id,{name}", *(f"{row},{cell}" for row, cell in enumerate(cells, 1))])


@pytest.mark.parametrize(
    "table",
    [
        "id,photo,label / 1,4.jpg,d / 2,3.jpg,c / 3,2.jpg,b / 4,1.jpg,a",
        "id,fname,label / 4,1,a / 5,2,b / 6,3,c / 7,4,d",
        "id,copy,label / 1,1,a / 2,2,b / 3,3,c / 4,4,d",
        "Labels,exported 2024 / id,label / 1,a / 2,b / 3,c / 4,d",
        "Image,Batch 3 / file,label / 1.jpg,a / 2.jpg,b / 3.jpg,c / 4.jpg,d",
        "Labels,exported 2024 / id,breed / 1,a / 2,b / 3,c / 4,d",
    ],
)
def test_the_header_and_the_column_of_files_are_found(prepare, out, table):
    assert cli("pack", *prepare(FOUR, table), "--strict").stderr == ""
    assert labels_of(out) == dict(zip(FOUR, "abcd", strict=True))
    assert classes_of(out) == list("abcd")


def test_a_label_that_is_a_usual_column_name_is_no_header(prepare, out):
    cli("pack", *prepare(["a.jpg", "b.jpg"], "id,breed / a,target / b,image"), "--strict")
    assert labels_of(out) == {"a.jpg": "target", "b.jpg": "image"}


@pytest.mark.parametrize("last", [1, 9])
def test_columns_that_name_different_files_need_a_choice(prepare, last):
    table = f"id,photo,label / 1,4,a / 2,3,b / 3,2,c / 4,{last},d"
    assert "--file-column" in refusal(*prepare(FOUR, table))


@pytest.mark.parametrize("options", [[], ["--file-column", "1"]])
def test_columns_without_a_header_are_given_by_number(prepare, out, options):
    arguments = prepare(["a.jpg", "b.jpg"], "a,cat,x / b,dog,y")
    cli("pack", *arguments, "--label-column", "2", "--strict", *options)
    assert labels_of(out) == {"a.jpg": "cat", "b.jpg": "dog"}


CONTEST = [f"train/{n}.jpg" for n in range(4)] + ["test/0.jpg", "test/1.jpg"]
TRAIN_ROWS = "id,label / 0,a / 1,b / 2,a / 3,b"
TRAIN_LABELS = {"0.jpg": "a", "1.jpg": "b", "2.jpg": "a", "3.jpg": "b"}


@pytest.mark.parametrize("name", ["train.csv", "train/labels.csv", "labels.csv"])
def test_a_table_labels_its_own_split_where_both_count_from_zero(prepare, out, name):
    result = cli("pack", *prepare(CONTEST, TRAIN_ROWS, name), "--strict")
    assert ("about the training split" in result.stderr) == (name == "labels.csv")
    assert labels_of(out / "train") == TRAIN_LABELS
    assert labels_of(out / "test") == {"0.jpg": None, "1.jpg": None}


@pytest.mark.parametrize("tests", [[0, 1, 3], [3, 4, 5]])
def test_a_test_image_does_not_take_the_row_of_a_lost_one(prepare, out, tests):
    keys = CONTEST[:3] + [f"test/{number}.jpg" for number in tests]
    assert "line 5 (3)" in cli("pack", *prepare(keys, TRAIN_ROWS, "train.csv")).stderr
    assert set(labels_of(out / "test").values()) == {None}


def test_a_table_follows_images_that_were_moved_to_another_split(prepare, out):
    result = cli("pack", *prepare([*CONTEST[:3], "val/3.jpg"], TRAIN_ROWS, "train.csv"), "--strict")
    assert "validation split too" in result.stderr
    assert labels_of(out / "val") == {"3.jpg": "b"}


def test_a_column_may_tell_the_split(prepare, out):
    rows = [f"{key[0]},train,{label}" for key, label in TRAIN_LABELS.items()]
    table = " / ".join(["id,part,label", *rows, "0,test,b", "1,test,a"])
    assert cli("pack", *prepare(CONTEST, table), "--strict").stderr == ""
    assert labels_of(out / "train") == TRAIN_LABELS
    assert labels_of(out / "test") == {"0.jpg": "b", "1.jpg": "a"}


def test_a_table_that_fits_two_splits_alike_is_refused(prepare):
    assert "several splits" in refusal(*prepare(CONTEST, "id,label / 0,a / 1,b"))


@pytest.mark.parametrize(
    ("cells", "options", "classes", "labels", "warning"),
    [
        (["1", "1.0", "-0.0", "+0"], [], ["0", "1"], ["1", "1", "0", "0"], ""),
        (["0", "1", "NaN", "1"], [], ["0", "1"], ["0", "1", None, "1"], "line 4 (3.jpg)"),
        (["-1", "0", "1", "2"], [], ["0", "1", "2"], [None, "0", "1", "2"], "line 2 (1.jpg)"),
        (["-1", "1", "1", "-1"], [], ["-1", "1"], None, "-1 as 0"),
        (["-2", "-1", "0", "0"], [], ["-2", "-1", "0"], None, "-2 as 0"),
        (["-1", "0", "1", "1"], ["--label-type", "classes"], ["-1", "0", "1"], None, "-1 as 0"),
        (["0", "2", "3", "3"], [], ["0", "2", "3"], None, "2 as 1, 3 as 2"),
        (["1.1", "1.10"] * 2, ["--label-type", "classes"], ["1.1", "1.10"], None, ""),
        (
            ["cat", "CAT", "cat.", "dog"],
            [],
            ["CAT", "cat", "cat.", "dog"],
            None,
            '"CAT" and "cat."',
        ),
        (["\xe9", "e\u0301"] * 2, [], ["e\u0301", "\xe9"], None, "encoding of accents"),
        (["a", "a", "c", "c", "b"], [], list("abc"), list("aacc"), 'no image: "b"'),
    ],
)
def test_classes_are_as_written_or_a_warning_says_how_not(
    prepare, out, cells, options, classes, labels, warning
):
    warnings = cli("pack", *prepare(FOUR, column("label", cells)), *options).stderr
    assert warning in warnings if warning else warnings == ""
    assert (classes_of(out), list(labels_of(out).values())) == (classes, labels or cells)


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["1.1", "1.2", "1.10", "2.1"], [], "1.1 and 1.10"),
        ([""] * 4, [], "no label in any row"),
        (["NaN"] * 4, ["--label-type", "numbers"], "no label in any row"),
    ],
)
def test_codes_and_empty_columns_are_refused(prepare, cells, options, cause):
    assert cause in refusal(*prepare(FOUR, column("label", cells)), *options)


@pytest.mark.parametrize(("on_disk", "in_table"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_names_match_however_their_accents_are_encoded(prepare, out, on_disk, in_table):
    keys = [unicodedata.normalize(on_disk, name) for name in ["été/café.jpg", "한글.jpg", "ÄB.jpg"]]
    table = unicodedata.normalize(in_table, "file,label / été/café,a / 한글.jpg,b / äb,c")
    cli("pack", *prepare(keys, table), "--strict")
    assert labels_of(out) == dict(zip(keys, "abc", strict=True))


PLAIN = b"id,label\n1,a\n2,b\n3,c\n4,d\n"


def zipped(*names):
    return write_zip(io.BytesIO(), dict.fromkeys(names, PLAIN), zipfile.ZIP_DEFLATED).getvalue()


@pytest.mark.parametrize(
    "data", [zipped("t.csv", "__MACOSX/._t.csv"), gzip.compress(PLAIN)], ids=["zip", "gzip"]
)
def test_a_compressed_table_is_read(prepare, out, data):
    assert "Copy it again" in refusal(*prepare(FOUR, data[: len(data) // 2]))
    cli("pack", *prepare(FOUR, data), "--strict")
    assert labels_of(out) == dict(zip(FOUR, "abcd", strict=True))


def test_a_zip_of_several_tables_must_be_unzipped(prepare):
    assert "unzip" in refusal(*prepare(FOUR, zipped("a.csv", "b.csv"), "t.zip"))


def write_masks(folder, values):
    files = {key: images.png(np.full((12, 16), value, np.uint8)) for key, value in values.items()}
    return images.write_files(folder, files)


def masks_of(path):
    return {
        record.key: None if record.mask is None else int(read_mask(record).max())
        for record in read_dataset(path)
    }


@pytest.mark.parametrize("folder", ["in/train_masks", "train_masks", "masks"])
def test_masks_serve_their_own_split_where_both_count_from_zero(tmp_path, out, folder):
    source = write_photos(tmp_path / "in", "train/0.jpg", "train/1.jpg", "test/0.jpg")
    masks = write_masks(tmp_path / folder, {"0.png": 1, "1.png": 2})
    cli("pack", source, out, "--masks", masks, "--strict")
    assert masks_of(out / "train") == {"0.jpg": 1, "1.jpg": 2}
    assert masks_of(out / "test") == {"0.jpg": None}


def test_masks_that_fit_two_splits_alike_are_refused(tmp_path, out):
    source = write_photos(tmp_path / "in", "train/0.jpg", "test/0.jpg")
    masks = write_masks(tmp_path / "masks", {"0.png": 1})
    assert "several splits" in refusal(source, out, "--masks", masks)


@pytest.mark.parametrize("inner", ["images/", ""])
def test_each_split_may_hold_its_own_masks(tmp_path, out, inner):
    splits = {"train": 1, "val": 2, "test": None}
    source = write_photos(tmp_path / "in", *(f"{split}/{inner}0.jpg" for split in splits))
    write_masks(source, {"train/masks/0.png": 1, "val/masks/0.png": 2})
    cli("pack", source, out, "--masks", "masks", "--strict", cwd=tmp_path)
    for split, value in splits.items():
        assert (masks_of(out / split), classes_of(out / split)) == ({"0.jpg": value}, [])


def test_masks_beside_a_splits_classes_are_no_class(tmp_path, out):
    source = write_photos(tmp_path / "in", "train/x/0.jpg", "train/y/0.jpg", "val/y/0.jpg")
    values = {"train/masks/x/0.png": 1, "train/masks/y/0.png": 2, "val/masks/y/0.png": 3}
    cli("pack", write_masks(source, values), out, "--masks", "masks", "--strict", cwd=tmp_path)
    assert masks_of(out / "train") == {"x/0.jpg": 1, "y/0.jpg": 2}
    assert (labels_of(out / "val"), classes_of(out / "val")) == ({"y/0.jpg": "y"}, ["x", "y"])


def tar_of(path, names):
    return write_tar(path, {name: PHOTO if name.endswith("g") else b"1" for name in names})


@pytest.mark.parametrize(
    "names",
    [
        ["IMG_0.AAE", "IMG_0.jpg", "IMG_1.jpg", "IMG_2.jpg"],
        ["IMG_0.AAE", "IMG_0.jpg", "shot 10.32.07.png", "shot 10.33.00.png"],
        ["cat.0.jpg", "cat.0.txt", "cat.1.jpg", "cat.2.jpg"],
        ["a.jpg", "a.png", "a.txt"],
    ],
)
def test_a_plain_tar_is_not_taken_for_a_shard(tmp_path, names):
    dataset, _ = pack_one(tar_of(tmp_path / "roll.tar", names))
    assert list(dataset.keys) == [name for name in names if name.endswith("g")]


def test_numbered_plain_tars_keep_every_image(tmp_path):
    (tmp_path / "in").mkdir()
    for part in range(2):
        tar_of(tmp_path / f"in/images_00{part}.tar", [f"dog.{part}{n}.jpg" for n in range(3)])
    dataset, _ = pack_one(tmp_path / "in", "--strict")
    assert (len(dataset), set(dataset.targets)) == (6, {-1})

    tar_of(tmp_path / "in/images_002.tar", ["dog.00.jpg"])
    assert "have the path of another" in refusal(tmp_path / "in", tmp_path / "out")


def test_a_guessed_shard_and_its_further_images_are_named(tmp_path):
    names = [f"{number}.{extension}" for number in range(40) for extension in ["jpg", "txt"]]
    dataset, warnings = pack_one(tar_of(tmp_path / "s.tar", [*names, "z.a.jpg", "z.b.jpg"]))
    assert len(dataset) == 41
    assert "read as a WebDataset shard" in warnings and "bytes: z.b.jpg" in warnings
