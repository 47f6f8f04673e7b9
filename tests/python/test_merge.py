"""What `stoker merge` joins, in which order, and what it refuses."""

import shutil

import pytest

import images
import stoker
from format_reader import read_dataset
from packing import PHOTO, classes_of, labels_of, write_photos
from support import cli

COUNT = 11


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    keys = [f"{'abc'[number % 3]}/{number}.jpg" for number in range(COUNT + 3)]
    return write_photos(tmp_path_factory.mktemp("source"), *keys)


@pytest.fixture(scope="module")
def parts(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for k in range(1, COUNT + 1):
        cli("pack", source, folder / f"part-{k}", "--part", f"{k}/{COUNT}", "--shuffle")
    return [folder / f"part-{k}" for k in range(1, COUNT + 1)]


def refusal(inputs, out, *options, status=1):
    message = cli("merge", *inputs, out, *options, status=status).stderr
    assert not out.exists()
    return message


def test_parts_in_any_order_give_one_processs_order_by_links(source, parts, tmp_path):
    before = images.read_files(parts[0].parent)
    cli("pack", source, tmp_path / "whole", "--shuffle")
    assert "linked 11 of 11" in cli("merge", *sorted(parts), tmp_path / "globbed").stdout
    stoker.merge(parts[::-1], tmp_path / "reversed")
    assert images.read_files(tmp_path / "globbed") == images.read_files(tmp_path / "reversed")
    merged, whole = (list(labels_of(tmp_path / name).items()) for name in ["globbed", "whole"])
    assert merged == whole
    inodes = [
        {p.stat().st_ino for p in top.rglob("*.shard")} for top in [tmp_path, parts[0].parent]
    ]
    assert inodes[0] > inodes[1]
    assert images.read_files(parts[0].parent) == before


def test_a_missing_doubled_or_foreign_part_is_refused(source, parts, tmp_path):
    out, foreign = tmp_path / "out", tmp_path / "foreign"
    assert "part 3/11 of the run" in refusal(parts[:2] + parts[3:], out)
    assert "missing, and 1 more" in refusal(parts[:-2], out)
    assert "are both part 5/11" in refusal([*parts, parts[4]], out)
    cli("pack", source, foreign, "--part", f"1/{COUNT}")
    for inputs in [foreign, *parts[1:]], [*parts[1:], foreign]:
        message = refusal(inputs, out)
        assert "not parts of one run" in message and str(foreign) in message
    assert str(foreign) in refusal([*parts, foreign], out)


@pytest.mark.parametrize("lost", ["manifest.json", "*.shard"])
def test_an_incomplete_part_is_named(parts, tmp_path, lost):
    broken = shutil.copytree(parts[-1], tmp_path / "broken")
    next(broken.glob(lost)).unlink()
    assert "broken" in refusal([*parts[:-1], broken], tmp_path / "out")


def pack_labelled(out, *labels, **more):
    items = [
        {"key": f"{out.name}{label}", "image": PHOTO, "label": label} | more for label in labels
    ]
    stoker.pack(items, out, shard_size=1)
    return out


def test_unrelated_data_sets_keep_their_order_and_the_firsts_class_numbers(parts, tmp_path):
    first, second = pack_labelled(tmp_path / "1", "z", "b"), pack_labelled(tmp_path / "2", "y", "z")
    merged = stoker.merge([first, *parts, second], tmp_path / "merged")
    assert merged.classes == ["b", "z", "a", "c", "y"]
    expected = [item for path in [first, *parts, second] for item in labels_of(path).items()]
    for path in first, second:
        shutil.rmtree(path)
    assert [
        (k, merged.classes[n]) for k, n in zip(merged.keys, merged.targets, strict=True)
    ] == expected
    again = stoker.merge([pack_labelled(first, "q"), tmp_path / "merged"], tmp_path / "again")
    assert len(read_dataset(tmp_path / "again")) == len(again) == len(expected) + 1


def test_other_fields_or_the_same_records_twice_are_refused(tmp_path):
    out, plain = tmp_path / "out", pack_labelled(tmp_path / "plain", "a")
    assert "number of its fields is 3, not 2" in refusal(
        [plain, pack_labelled(tmp_path / "more", "a", weight=1)], out
    )
    assert '"label" (integer) in place of "label" (class)' in refusal(
        [plain, pack_labelled(tmp_path / "numbered", 7)], out
    )
    assert "same records" in refusal([plain, shutil.copytree(plain, tmp_path / "copy")], out)


def test_a_data_set_is_refused_beside_what_it_was_made_from(parts, tmp_path):
    out, merged = tmp_path / "out", tmp_path / "merged"
    cli("merge", *parts, merged)
    assert "same records" in refusal([*parts, merged], out)
    longer = shutil.copytree(merged, tmp_path / "longer")
    cli("pack", write_photos(tmp_path / "more", "d/1.jpg"), longer, "--append")
    assert "same records" in refusal([merged, longer], out)


def test_only_the_same_merge_or_overwrite_may_meet_a_data_set(tmp_path):
    one, two, out = *(pack_labelled(tmp_path / name, name) for name in "12"), tmp_path / "out"
    cli("merge", one, two, out)
    assert "already holds these 2" in cli("merge", one, two, out).stdout
    next(out.glob("*.shard")).unlink()
    assert "merged 2" in cli("merge", one, two, out).stdout
    assert "--overwrite" in cli("merge", two, one, out, status=1).stderr
    cli("merge", two, one, out, "--overwrite")
    assert classes_of(out) == ["2", "1"] and len(list(out.iterdir())) == 3
    assert "would change" in cli("merge", one, two, two, "--overwrite", status=2).stderr
    assert labels_of(two) == {"22": "2"}


def test_splits_are_merged_with_one_class_list_and_must_be_in_every_part(tmp_path):
    first = write_photos(tmp_path / "in-1", "train/b/1.jpg", "train/c/5.jpg", "val/c/2.jpg")
    second = write_photos(tmp_path / "in-2", "train/a/3.jpg", "train/b/6.jpg", "val/b/4.jpg")
    inputs = [tmp_path / "1", tmp_path / "2"]
    for source, path in zip([first, second], inputs, strict=True):
        cli("pack", source, path)
    merged = stoker.merge(inputs, tmp_path / "merged")
    assert merged["train"].classes == merged["val"].classes == ["b", "c", "a"]
    assert list(merged["val"].targets) == [1, 0]
    shutil.rmtree(inputs[1] / "val")
    assert "(train) are not those of" in refusal(inputs, tmp_path / "out")
