"""--labels: which columns are read, as what, and which file each row means."""

import csv
import math
import zipfile

import numpy as np
import pytest

import format_reader
from packing import PHOTO, classes_of, labels_of, refusal, write_photos
from support import cli

ABC = ["a.jpg", "b.jpg", "c.jpg"]


@pytest.fixture
def prepare(tmp_path):
    """Gives the arguments of `stoker pack` for these files and rows."""

    def write(keys, rows):
        with open(tmp_path / "table.csv", "w", newline="") as file:
            csv.writer(file).writerows(rows)
        source = write_photos(tmp_path / "photos", *keys)
        return source, tmp_path / "out", "--labels", tmp_path / "table.csv"

    return write


@pytest.fixture
def labels(prepare, tmp_path):
    def pack(keys, rows, *options):
        warnings = cli("pack", *prepare(keys, rows), "--strict", *options).stderr.splitlines()
        assert all("load as other numbers" in warning for warning in warnings)
        return labels_of(tmp_path / "out")

    return pack


def abc(header, *columns):
    return [header, *zip("abc", *columns, strict=True)]


@pytest.mark.parametrize(
    "name",
    ["x", "x.jpg", "X.JPG", "x.png", "sub/x", "./sub/x.jpg", "sub\\x.jpg", "C:\\old\\sub\\x.jpg"],
)
def test_a_name_may_lack_or_add_folders_and_extension(labels, name):
    rows = [["file", "label"], [name, "cat"], ["y", "dog"]]
    assert labels(["sub/x.jpg", "y.jpg"], rows) == {"sub/x.jpg": "cat", "y.jpg": "dog"}


def test_each_of_many_like_names_finds_its_own_file(labels):
    keys = ["x.jpg", "x.png", "X.jpg", "s/x.jpg", "S/x.jpg", "t/s/x.jpg"]
    keys += [f"{number}/x.jpg" for number in range(100)]
    rows = [["path", "label"], *[[key, f"c{place}"] for place, key in enumerate(keys)]]
    assert labels(keys, rows) == dict(rows[1:])


def test_ids_stay_text(labels):
    ids = ["007", "7", "1e3", "1000", "NA"]
    rows = [["id", "label"], *zip(ids, reversed(ids), strict=True)]
    assert labels([f"{name}.jpg" for name in ids], rows) == {f"{a}.jpg": b for a, b in rows[1:]}


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([["breed", "photo"], ["x", "0"], ["y", "1"]], []),
        ([["", "ID", "width", "Label"], [0, 1, 9, "y"], [1, 0, 9, "x"]], []),
        ([["0.jpg", "x"], ["1.jpg", "y"]], []),
        ([["0", "x"], ["1", "y"]], []),
        (
            [["id", "pic", "label", "kind"], [0, 1, "p", "y"], [1, 0, "q", "x"]],
            ["--file-column", "pic", "--label-column", "KIND"],
        ),
    ],
)
def test_columns_are_found_by_name_by_content_or_by_flags(labels, rows, options):
    assert labels(["0.jpg", "1.jpg"], rows, *options) == {"0.jpg": "x", "1.jpg": "y"}


def test_whole_numbers_as_classes_are_in_order_of_value(labels, tmp_path):
    assert list(labels(ABC, abc(["id", "label"], [10, 2, 9])).values()) == ["10", "2", "9"]
    assert classes_of(tmp_path / "out") == ["2", "9", "10"]


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (abc(["id", "target"], [0, 1, 0]), [], ["0", "1", "0"]),
        (abc(["id", "age"], [31, 4, 4]), ["--label-type", "classes"], ["31", "4", "4"]),
        (abc(["id", "age"], [31, 4, 4]), ["--label-type", "numbers"], [31, 4, 4]),
        (abc(["id", "label"], [0.5, -2, "1e3"]), [], [0.5, -2, 1000]),
        (abc(["id", "score"], ["0,5", "-2", "1,25"]), [], [0.5, -2, 1.25]),
        (
            abc(["id", "x", "y"], [0.5, 1, 2], [3, 4, 5]),
            ["--label-column", "y", "--label-column", "x"],
            [[3, 0.5], [4, 1], [5, 2]],
        ),
        (
            abc(["id", "x", "y"], [0, 1, 1], [1, 1, 0]),
            ["--label-type", "numbers"],
            [[0, 1], [1, 1], [1, 0]],
        ),
        (abc(["id", "z", "y"], [0, 1, -1], [1, 1, 0]), [], [["y"], ["z", "y"], []]),
        (
            abc(["id", "tags"], ["sun  rain", "", "sun sun"]),
            ["--label-separator", " "],
            [["rain", "sun"], [], ["sun"]],
        ),
        (
            abc(["id", "labels"], ["10,2", "2", "3, 2"]),
            ["--label-separator", ","],
            [["2", "10"], ["2"], ["2", "3"]],
        ),
        (
            abc(["id", "colour", "shape"], ["red", "", "red"], ["box", "box", "cone"]),
            ["--label-column", "colour", "--label-column", "shape"],
            [["box", "red"], ["box"], ["cone", "red"]],
        ),
    ],
)
def test_labels_are_one_class_several_or_numbers(labels, rows, options, expected):
    assert labels(ABC, rows, *options) == dict(zip(ABC, expected, strict=True))


@pytest.mark.parametrize(
    ("rows", "options", "advice"),
    [
        (abc(["id", "age"], [31, 4, 4]), [], "--label-type"),
        (abc(["id", "label"], ["0.00E+00", "1.00E+01", "2.00E+00"]), [], "--label-type"),
        (abc(["id", "labels"], ["1,2", "3", "4,5"]), [], "--label-separator"),
        (abc(["id", "age", "sex"], [1, 2, 3], "mfm"), [], "--label-column"),
        (abc(["id", "label", "class"], "xyz", "mfm"), [], "--label-column"),
        (abc(["left", "right", "label"], "cab", "xyz"), [], "--file-column"),
        (abc(["id", "label"], "xyz"), ["--label-column", "kind"], '"id", "label"'),
        (abc(["id", "size"], [0.5, "big", 1.5]), [], "line 3"),
        (abc(["id", "size"], [0.5, "1e99", 1.5]), [], "line 3"),
        ([["id", "label"], ["x", "cat"]], [], "a.jpg"),
    ],
)
def test_an_unclear_table_is_refused_with_the_way_out(prepare, rows, options, advice):
    message = refusal(*prepare(ABC, rows), *options)
    assert advice in message and message.count("table.csv") == 1


def test_rows_without_files_files_without_rows_and_conflicts_are_reported(prepare, tmp_path):
    keys = ["good.jpg", "twice.jpg", "torn.jpg", "p/same.jpg", "q/same.jpg", "forgotten.jpg"]
    names = ["good", "twice", "twice.jpg", "torn", "torn", "same", "gone", "r/same.jpg"]
    arguments = prepare(keys, [["file", "label"], *zip(names, "xyyxyxxx", strict=True)])
    assert "gone" in refusal(*arguments, "--strict")
    result = cli("pack", *arguments)
    assert labels_of(tmp_path / "out") == {"good.jpg": "x", "twice.jpg": "y"}
    assert "2 rows without a file: line 8 (gone), line 9 (r/same.jpg)" in result.stderr
    assert "line 7 (same fits p/same.jpg and q/same.jpg)" in result.stderr
    assert "torn.jpg (lines 5 and 6)" in result.stderr
    assert "3 files without a row: forgotten.jpg" in result.stderr
    assert "packed 2 images" in result.stdout and "skipped 4" in result.stdout


def test_rows_about_a_sibling_folder_label_nothing(prepare, tmp_path):
    rows = [["file", "label"], ["photos/a.jpg", "x"], ["other/a.jpg", "y"], ["other/b.jpg", "y"]]
    cli("pack", *prepare(["a.jpg", "b.jpg"], rows))
    assert labels_of(tmp_path / "out") == {"a.jpg": "x"}


@pytest.mark.parametrize("cells", [["x", "", "y"], [2, "NA", 10], [0.5, "", 1]], ids=str)
def test_a_missing_label_is_kept_and_mentioned(prepare, tmp_path, cells):
    assert "line 3 (b.jpg)" in cli("pack", *prepare(ABC, abc(["id", "label"], cells))).stderr
    label = labels_of(tmp_path / "out")["b.jpg"]
    assert math.isnan(label) if cells[0] == 0.5 else label is None


def test_targets_are_the_nearest_float32(labels):
    values = np.random.default_rng(0).normal(0, 1e4, 3).tolist()
    stored = labels(ABC, abc(["id", "y"], values))
    assert list(stored.values()) == np.float32(values).tolist()


def test_a_competition_archive_packs_with_the_table_inside_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for key in ["train/1.jpg", "train/2.jpg", "test/3.jpg"]:
            archive.writestr(f"contest/{key}", PHOTO)
        archive.writestr("contest/train.csv", "id,label\n1,dog\n2,cat\n")
    result = cli("pack", "all.zip", "out", "--labels", "train.csv", "--strict", cwd=tmp_path)
    assert "test has a row, so it is packed without labels" in result.stderr
    assert labels_of(tmp_path / "out/train") == {"1.jpg": "dog", "2.jpg": "cat"}
    assert labels_of(tmp_path / "out/test") == {"3.jpg": None}
    assert classes_of(tmp_path / "out/test") == ["cat", "dog"]

    cli("pack", "all.zip/train", "one", "--labels", "all.zip/contest/train.csv", cwd=tmp_path)
    assert labels_of(tmp_path / "one") == labels_of(tmp_path / "out/train")


def test_a_changed_label_needs_overwrite_and_a_saved_again_table_does_not(prepare, tmp_path):
    arguments = prepare(ABC, abc(["id", "label"], "xyx"))
    cli("pack", *arguments)
    before = format_reader.read_manifest(tmp_path / "out")
    (tmp_path / "table.csv").write_text("LABEL;ID\r\nx;c\r\ny;b\r\nx;a\r\n", "utf-16")
    assert "already holds" in cli("pack", *arguments).stdout
    for changed in ["xyy", "xzx"]:
        result = cli("pack", *prepare(ABC, abc(["id", "label"], changed)), status=1)
        assert "--overwrite" in result.stderr
    assert format_reader.read_manifest(tmp_path / "out") == before
