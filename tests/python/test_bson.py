"""Cdiscount's BSON, written by pymongo."""

import bson
import pytest

from containers import assert_holds, cut, pack_one, pack_splits, picture, refusal, write_zip
from support import cli

PRODUCTS = [
    {"_id": 7, "imgs": [picture(0), picture(1)], "category_id": 1000010653},
    {"_id": bson.Int64(2**40), "imgs": [picture(2)], "category_id": bson.Int64(999)},
    {"category_id": 1000010653, "_id": 3, "imgs": [picture(seed) for seed in range(3, 7)]},
]
LABELS = [1, 1, 0, 1, 1, 1, 1]


def encode(products):
    return b"".join(
        bson.encode(product | {"imgs": [{"picture": data} for data in product["imgs"]]})
        for product in products
    )


def files_of(products):
    return {
        f"{product['_id']:d}-{number}.jpg": data
        for product in products
        for number, data in enumerate(product["imgs"])
    }


@pytest.fixture
def source(tmp_path):
    (tmp_path / "products").write_bytes(encode(PRODUCTS))
    return tmp_path / "products"


def test_each_picture_is_a_record_with_its_category_and_product(source):
    dataset, _ = pack_one(source)
    assert_holds(dataset, files_of(PRODUCTS), LABELS)
    assert dataset.classes == ["999", "1000010653"]
    assert list(dataset.column("group")) == [7, 7, 2**40, 3, 3, 3, 3]


def test_shuffling_keeps_each_picture_with_its_label(source):
    dataset, _ = pack_one(source, "--shuffle")
    files = files_of(PRODUCTS)
    labels = dict(zip(files, LABELS, strict=True))
    assert list(dataset.keys) != list(files) and sorted(dataset.keys) == sorted(files)
    assert_holds(dataset, {key: files[key] for key in dataset.keys}, map(labels.get, dataset.keys))


def test_packing_a_folder_again_passes_over_the_output_in_it(source):
    cli("pack", source.parent, source.parent / "out")
    result = cli("pack", source.parent, source.parent / "out")
    assert "already holds" in result.stdout
    assert "passed over" not in result.stderr


def test_whole_download_gives_train_and_an_unlabelled_test(tmp_path):
    test = [{"_id": 10, "imgs": [picture(9)]}]
    files = {
        "train.bson": encode(PRODUCTS),
        "train_example.bson": encode(PRODUCTS[:1]),
        "test.bson": encode(test),
        "category_names.csv": b"category_id\n",
    }
    splits = pack_splits(write_zip(tmp_path / "cdiscount.zip", files))
    assert_holds(splits["train"], files_of(PRODUCTS), LABELS)
    assert_holds(splits["test"], files_of(test), [-1])
    assert splits["test"].classes == splits["train"].classes


def test_bad_pictures_and_empty_products_are_skipped_and_named(source):
    bad = [{"_id": 1, "imgs": [b"", picture(0), "text"]}, {"_id": 2, "imgs": []}]
    source.write_bytes(encode(bad + PRODUCTS))
    assert "1-0.jpg" in refusal(source, "--strict")
    dataset, warnings = pack_one(source)
    assert list(dataset.keys) == ["1-1.jpg", *files_of(PRODUCTS)]
    assert all(key in warnings for key in ("1-0.jpg", "1-2.jpg", "2-0.jpg"))


def test_damage_is_refused_with_its_offset(source):
    whole, start = source.read_bytes(), len(encode(PRODUCTS[:1]))
    place = f"{source} is damaged at byte {start}: "
    assert place + "it is cut short" in refusal(cut(source, start + 100))
    for at, cause in ((3, "a document is over the limit"), (4, "the document there is not valid")):
        source.write_bytes(whole[: start + at] + b"\x70" + whole[start + at + 1 :])
        assert place + cause in refusal(source)


def test_other_documents_are_refused(source):
    source.write_bytes(bson.encode({"_id": bson.ObjectId(), "user": "ann"}))
    assert "Cdiscount's layout" in refusal(source)
