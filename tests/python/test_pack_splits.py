"""Splits, class numbers that outlast a run, and what the packer says of its work."""

import json
import shutil
import struct

import numpy as np
import pytest

import images
import stoker
from format_reader import read_dataset, read_image
from packing import PHOTO, classes_of, labels_of, refusal, write_photos
from support import cli


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def folder_of(tmp_path):
    return lambda *keys, name="in": write_photos(tmp_path / name, *keys)


@pytest.mark.parametrize(
    "names",
    [
        "train val test",
        "Training VALIDATION Testing",
        "train valid dev",
        "seg_train seg_test seg_pred",
        "TrainSet val2017 testdata",
    ],
)
@pytest.mark.parametrize("depth", [1, 2], ids=["plain", "doubled"])
def test_splits_are_packed_apart_with_one_class_list(folder_of, out, names, depth):
    contents = [{"a/1.jpg": "a", "b/2.jpg": "b"}, {"b/3.jpg": "b"}, {"4.jpg": None}]
    splits = dict(zip(names.split(), contents, strict=True))
    source = folder_of(*[f"{name}/" * depth + key for name in splits for key in splits[name]])
    result = cli("pack", source, out, "--strict")
    assert result.stderr == "" and len(result.stdout.splitlines()) == 3
    assert {name: labels_of(out / name.lower()) for name in splits} == splits
    assert [classes_of(path) for path in out.iterdir()] == [["a", "b"]] * 3


def test_a_placeholder_folder_is_no_class(folder_of, out):
    source = folder_of("train/m/1.jpg", "train/n/1.jpg", "val/images/1.jpg", "test/images/1.jpg")
    assert cli("pack", source, out).stderr.count("without labels") == 2
    assert (classes_of(out / "train"), labels_of(out / "val")) == (
        ["m", "n"],
        {"images/1.jpg": None},
    )


def test_a_class_that_training_lacks_is_named(folder_of, out):
    source = folder_of("train/b/1.jpg", "val/a/1.jpg", "val/b/1.jpg")
    assert 'lacks 1 class that another has: "a"' in cli("pack", source, out).stderr
    assert classes_of(out / "train") == ["a", "b"]


def test_a_split_whose_classes_lie_deeper_is_mentioned(folder_of, out):
    source = folder_of("train/all/a/1.jpg", "train/all/b/1.jpg", "test/1.jpg")
    assert '"all" is the only class' in cli("pack", source, out).stderr


def test_an_output_never_mixes_the_splits_of_two_sources(folder_of, out):
    source = folder_of("train/a/1.jpg", "val/a/1.jpg")
    cli("pack", source, out)
    before = images.read_files(out)
    other = folder_of("valid/b/1.jpg", "testing/b/1.jpg", name="other")
    assert "not a split of this source" in cli("pack", other, out, status=1).stderr
    shutil.rmtree(source / "val")
    assert "already holds" in cli("pack", source, out).stdout
    assert f"{out}/val" in cli("pack", source, out, "--overwrite", status=1).stderr
    assert images.read_files(out) == before


def test_splits_are_not_packed_among_other_files(folder_of, out):
    images.write_files(out, {"thesis.tex": b"mine"})
    cli("pack", folder_of("train/a/1.jpg", "val/a/1.jpg"), out, "--overwrite", status=1)
    assert [path.name for path in out.iterdir()] == ["thesis.tex"]


def test_a_split_that_is_appended_takes_its_neighbours_numbers(folder_of, out):
    cli("pack", folder_of("train/a/1.jpg", "train/b/1.jpg"), out)
    cli("pack", folder_of("val/b/1.jpg", name="more"), out, "--append")
    assert classes_of(out / "val") == ["a", "b"]


def test_bad_images_count_whatever_their_names(folder_of, out):
    heic = b"\0\0\0\x18ftypheic" + bytes(30)
    files = {"IMG_1": heic, "e.jpg?w=200": b"", "paper.pdf": b"%PDF-1.4", "LICENSE": b"text"}
    source = images.write_files(folder_of("a.jpg"), files)
    refusal(source, out, "--strict")
    result = cli("pack", source, out)
    assert "IMG_1: HEIC" in result.stderr and "skipped 2" in result.stdout


def test_a_stray_image_does_not_hide_archives(folder_of, tmp_path, out):
    source = folder_of("preview.jpg")
    for split in ("train", "test"):
        shutil.make_archive(source / split, "zip", folder_of("a/1.jpg", "b/1.jpg", name=split))
    assert f"'{source}/*.zip'" in refusal(source, out)
    cli("pack", source / "*.zip", out)
    assert sorted(path.name for path in out.iterdir()) == ["test", "train"]
    cli("pack", source, tmp_path / "preview", "--label-type", "none")
    assert labels_of(tmp_path / "preview") == {"preview.jpg": None}


def test_a_camera_roll_with_a_subfolder_packs_without_labels(folder_of, out):
    keys = ["1.jpg", "2.jpg", "edited/1.jpg"]
    assert "--label-type none" in refusal(folder_of(*keys), out)
    cli("pack", folder_of(*keys), out, "--label-type", "none", "--strict")
    assert (labels_of(out), classes_of(out)) == (dict.fromkeys(keys), [])


@pytest.mark.parametrize("names", ["car plane train", "freight_train toy_train", "train"])
def test_a_class_may_be_called_train(folder_of, out, names):
    assert cli("pack", folder_of(*[f"{name}/1.jpg" for name in names.split()]), out).stderr == ""
    assert classes_of(out) == names.split()


def test_a_folder_of_archives_is_one_of_their_folders(folder_of, tmp_path, out):
    for split in ("train", "val"):
        folder = folder_of("a/1.jpg", f"b/{split}.jpg", name=split)
        shutil.make_archive(tmp_path / "in" / split, "zip", folder)
    cli("pack", tmp_path / "in", out, "--strict")
    assert labels_of(out / "val") == {"a/1.jpg": "a", "b/val.jpg": "b"}


def test_a_stream_is_shuffled_whole_and_recognised_again(tmp_path):
    pixels = np.arange(5000, dtype="<u2")  # more than the workers may be ahead
    source = tmp_path / "images.idx"
    source.write_bytes(struct.pack(">4I", 0x803, len(pixels), 1, 2) + pixels.tobytes())
    for threads in (1, 5):
        cli("pack", source, tmp_path / str(threads), "--shuffle", "--threads", threads)
    assert images.read_files(tmp_path / "1") == images.read_files(tmp_path / "5")
    rows = [read_image(record)[0, :, 0].tobytes() for record in read_dataset(tmp_path / "1")]
    stored = np.frombuffer(b"".join(rows), "<u2")
    assert np.array_equal(np.sort(stored), pixels) and stored[:50].max() > 4000
    assert "already holds" in cli("pack", source, tmp_path / "1", "--shuffle").stdout
    cli("pack", source, tmp_path / "1", status=1)


def test_splits_among_many_folders_are_classes_but_not_silently(folder_of, out):
    source = folder_of(*[f"{name}/1.jpg" for name in ["a", "b", "c", "test", "train"]])
    assert "splits" in cli("pack", source, out).stderr
    assert len(classes_of(out)) == 5


def test_images_beside_the_splits_are_named(folder_of, out):
    source = folder_of("train/a/1.jpg", "val/a/1.jpg", "samples/1.jpg", "cover.jpg")
    refusal(source, out, "--strict")
    result = cli("pack", source, out)
    assert "cover.jpg, samples/1.jpg" in result.stderr and "skipped 2" in result.stdout
    assert sorted(path.name for path in out.iterdir()) == ["train", "val"]


def test_opening_the_folder_of_splits_points_to_one(folder_of, out):
    cli("pack", folder_of("test/a/1.jpg", "train/a/1.jpg"), out)
    assert f"{out}/train" in cli("info", out, status=1).stderr


def test_a_failing_split_leaves_no_other(folder_of, out):
    source = images.write_files(folder_of("train/a/1.jpg"), {"val/a/1.jpg": b""})
    assert "in/val has no usable image" in refusal(source, out)


def test_splits_are_not_packed_inside_a_dataset(folder_of, out):
    source = folder_of("train/a/1.jpg", "val/a/1.jpg")
    cli("pack", source / "train", out)
    before = images.read_files(out)
    cli("pack", source, out, "--overwrite", status=1)
    assert images.read_files(out) == before


def test_packing_splits_again_makes_only_what_is_missing(folder_of, out):
    source = folder_of("train/a/1.jpg", "val/a/1.jpg")
    cli("pack", source, out)
    before = images.read_files(out)
    shutil.rmtree(out / "val")
    train, val = cli("pack", source, out).stdout.splitlines()
    assert "already holds" in train and "packed 1" in val
    assert images.read_files(out) == before


def test_classes_from_reuses_a_numbering_and_names_what_it_lacks(folder_of, tmp_path, out):
    first = tmp_path / "first"
    cli("pack", folder_of("a/1.jpg", "b/1.jpg", "c/1.jpg", name="all"), first)
    wrong = folder_of("c/1.jpg", "x/1.jpg", "y/1.jpg", name="wrong")
    assert '"x", "y"' in refusal(wrong, out, "--classes-from", first)

    source = folder_of("c/1.jpg")
    cli("pack", source, out, "--classes-from", first)
    assert (classes_of(out), read_dataset(out)[0].label) == (["a", "b", "c"], 2)
    assert "already holds" in cli("pack", source, out, "--classes-from", first).stdout
    cli("pack", source, out, status=1)


def test_append_keeps_shards_and_numbers_and_adds_a_source_once(folder_of, out):
    first = folder_of("b/1.jpg", "d/1.jpg", name="first")
    cli("pack", first, out, "--append")
    (shard,) = out.glob("*.shard")
    before = shard.stat()
    more = folder_of("a/2.jpg", "d/2.jpg", name="more")
    assert "--append" in cli("pack", more, out, status=1).stderr
    assert "added 2 images in 3 classes" in cli("pack", more, out, "--append").stdout
    for source in (first, more):
        assert "already holds" in cli("pack", source, out, "--append").stdout
    assert classes_of(out) == ["b", "d", "a"]
    assert [record.label for record in read_dataset(out)] == [0, 1, 2, 1]
    assert (shard.stat().st_ino, shard.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    cli("verify", out)


def test_appending_to_splits_keeps_one_class_list(folder_of, out):
    cli("pack", folder_of("train/m/1.jpg", "val/m/1.jpg"), out)
    more = folder_of("train/z/1.jpg", "val/a/1.jpg", "val/m/2.jpg", "test/m/1.jpg", name="more")
    cli("pack", more, out, "--append")
    assert [classes_of(path) for path in out.iterdir()] == [["m", "a", "z"]] * 3


def test_appending_keys_that_are_there_says_so(folder_of, out):
    cli("pack", folder_of("a/1.jpg"), out)
    assert "a/1.jpg" in cli("pack", folder_of("a/2.jpg"), out, "--append").stderr


def test_a_damaged_dataset_is_not_appended_to(folder_of, out):
    cli("pack", folder_of("a/1.jpg"), out)
    (out / "manifest.json").write_text("{}")
    before = images.read_files(out)
    assert "checksum" in cli("pack", folder_of("a/2.jpg"), out, "--append", status=1).stderr
    assert images.read_files(out) == before


@pytest.mark.parametrize(("peak", "advice"), [(3000, "value_range=(0, 4095)"), (60000, "")])
def test_dim_16_bit_images_get_a_value_range(tmp_path, out, peak, advice):
    files = {f"{top}.png": images.raw_png(np.full((4, 4, 1), top), 16) for top in (peak, 5)}
    warnings = cli("pack", images.write_files(tmp_path / "in", files), out).stderr
    assert advice in warnings and bool(warnings) == bool(advice)
    assert json.loads(cli("info", out, "--json").stdout)["sixteen_bit"] == 2


def test_info_counts_the_images_that_all_runs_shrank(folder_of, out):
    cli("pack", folder_of("1.jpg", "2.jpg"), out, "--max-side", 8)
    cli("pack", folder_of("3.jpg", name="whole"), out, "--append")
    stoker.pack([{"image": PHOTO, "label": "a"}], out, append=True, max_side=8)
    assert json.loads(cli("info", out, "--json").stdout)["shrunk"] == 3
    assert "3, by --max-side" in cli("info", out).stdout


def test_names_cannot_drive_a_terminal_or_break_json(folder_of, out):
    name = '\x1b[2J"\\\u202e\x9b'
    source = images.write_files(folder_of(f"{name}/1.jpg"), {f"{name}/2.jpg": b""})
    results = [cli("pack", source, out), cli("info", out), cli("info", out, "--json")]
    for result in results:
        assert not set(result.stdout + result.stderr) & set("\x1b\u202e\x9b")
    assert json.loads(results[-1].stdout)["classes"] == [name]
