"""Tables as they are saved, written with Python's csv."""

import csv
import io
import zipfile

import numpy as np
import pytest

import images
import stoker
from support import assert_same, cli

IDS = ["007", "1e3", "NA", "7", "é"]
LABELS = ["café", 'a "big", old; dog', "NA", "007", "café"]
WEIGHTS = [1.5, -0.125, 1234.25, 20.0, 1e-05]
HEADER = ["file", "label"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    files = {f"{name}.png": images.png(images.noise(4, 4)) for name in IDS}
    return images.write_files(tmp_path_factory.mktemp("tables"), files)


def saved(rows, encoding="utf-8", before="", **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows(rows)
    return (before + text.getvalue()).encode(encoding)


def pack_table(source, folder, table, status=0):
    (folder / "t.csv").write_bytes(table)
    return cli("pack", source, folder / "out", "--labels", folder / "t.csv", status=status)


def labels_by_id(folder):
    dataset = stoker.Dataset(folder / "out")
    found = dict(zip(dataset.keys, dataset.targets, strict=True))
    return dataset, [found[f"{name}.png"] for name in IDS]


ROWS = [list(row) for row in zip(IDS, LABELS, strict=True)]
TABLE = [HEADER, *ROWS]
FORMS = {
    "plain": saved(TABLE, lineterminator="\n"),
    "crlf": saved(TABLE),
    "cr": saved(TABLE, lineterminator="\r"),
    "quoted": saved(TABLE, quoting=csv.QUOTE_ALL),
    "semicolons": saved(TABLE, delimiter=";"),
    "tabs": saved(TABLE, delimiter="\t"),
    "sep_line": saved(TABLE, "utf-8-sig", "sep=|\r\n", delimiter="|"),
    "bom": saved(TABLE, "utf-8-sig", quoting=csv.QUOTE_ALL),
    "utf16": saved(TABLE, "utf-16", delimiter="\t"),
    "utf16_big_endian": saved(TABLE, "utf-16-be", "\ufeff"),
    "utf16_unmarked": saved(TABLE, "utf-16-le"),
    "windows_1252": saved(TABLE, "cp1252", delimiter=";"),
    "empty_rows": saved([[], HEADER, ["", ""], *ROWS[:2], [], *ROWS[2:], ["", ""]]),
    "title": saved([["Pets, sorted", ""], ["", ""], *TABLE], delimiter=";"),
    "letter_case": saved([["FILE", " Label "], *ROWS]),
    "other_order": saved([row[::-1] for row in TABLE]),
    "no_header": saved(ROWS),
    "no_header_with_extensions": saved([[f"{name}.png", label] for name, label in ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_labels(source, tmp_path, form):
    pack_table(source, tmp_path, FORMS[form])
    dataset, labels = labels_by_id(tmp_path)
    assert [dataset.classes[label] for label in labels] == LABELS


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("mark", ".,")
def test_numbers_may_have_decimal_commas(source, tmp_path, delimiter, mark):
    rows = zip(IDS, (str(weight).replace(".", mark) for weight in WEIGHTS), strict=True)
    pack_table(source, tmp_path, saved([["file", "weight"], *rows], delimiter=delimiter))
    assert_same(np.ravel(labels_by_id(tmp_path)[1]).astype(np.float32), np.float32(WEIGHTS))


def workbook():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (workbook(), ".xlsx"),
        (saved([HEADER, ["7", "кошка"]], "cp1251"), "line 2 is not UTF-8"),
        (saved([HEADER, ["007", "2"], ["7", "1.234"]], delimiter=";"), "line 3: 1.234"),
        (saved([HEADER, ["007", "2.5"], ["NA", "3.5"], ["7", "#DIV/0!"]]), 'line 4: "#DIV/0!"'),
        (b"file,label\n007,1,5\n", "line 2 has 3 cells"),
        (b'file,label\n007,"cat\n7,dog\n', "line 2 has a quote"),
    ],
    ids=["workbook", "cyrillic", "thousands", "stray_cell", "bare_comma", "open_quote"],
)
def test_an_unclear_table_is_refused_with_its_cause(source, tmp_path, table, cause):
    message = pack_table(source, tmp_path, table, status=1).stderr
    assert "t.csv" in message
    assert cause in message
