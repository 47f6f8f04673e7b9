"""--part: merged parts hold what one process packs."""

import re
import shutil

import pytest

import images
import sources
import stoker
from format_reader import read_dataset, read_manifest
from packing import PHOTO, refusal, write_photos
from support import cli


def contents(top):
    """By split: the fields with their classes, and each record's key, label and stored bytes."""

    def records(path):
        return [(r.key, repr(r.label), r.sections["DATA"].chunks) for r in read_dataset(path)]

    sets = [path.parent for path in sorted(top.rglob("manifest.json"))]
    return {path.relative_to(top): (read_manifest(path)["fields"], records(path)) for path in sets}


def skipped(result):
    return sum(map(int, re.findall(r"; skipped (\d+)", result.stdout)))


@pytest.mark.parametrize("kind", sources.KINDS)
def test_merged_parts_hold_what_one_process_packs(tmp_path, kind):
    source, *options = kind(tmp_path)
    whole = cli("pack", source, tmp_path / "whole", *options)
    parts = [tmp_path / f"part-{k}" for k in (1, 2, 3)]
    runs = [cli("pack", source, part, *options, "--part", f"{part.name[-1]}/3") for part in parts]
    cli("merge", *parts, tmp_path / "merged")
    assert contents(tmp_path / "merged") == contents(tmp_path / "whole") != {}
    assert sum(map(skipped, runs)) == skipped(whole)


def test_a_merged_data_set_loads_masks_of_both_widths(tmp_path):
    source, _, masks = sources.masks(tmp_path)
    whole = stoker.pack(source, tmp_path / "whole", masks=masks)
    parts = [tmp_path / "1", tmp_path / "2"]
    for k, part in enumerate(parts, 1):
        stoker.pack(source, part, masks=masks, part=(k, 2))
    assert [read_manifest(part)["fields"][2].get("dtype") for part in parts] == ["uint16", None]

    def load(dataset):
        return [
            (mask.dtype, mask.tobytes())
            for (mask,) in stoker.Loader(dataset, 1, transform=crop, fields=["mask"])
        ]

    crop = [stoker.transforms.CenterCrop(24)]
    assert load(stoker.merge(parts, tmp_path / "merged")) == load(whole)


def test_there_may_be_more_parts_than_images(tmp_path):
    source = write_photos(tmp_path / "in", "train/a/1.jpg", "train/b/2.jpg", "val/b/3.jpg")
    parts = [stoker.pack(source, tmp_path / str(k), part=(k, 4)) for k in range(1, 5)]
    assert [len(part["train"]) for part in parts] == [0, 1, 0, 1]
    merged = stoker.merge([tmp_path / str(k) for k in range(1, 5)], tmp_path / "merged")
    assert {name: list(split.targets) for name, split in merged.items()} == {
        "train": [0, 1],
        "val": [1],
    }


def test_packing_a_part_again_does_nothing_and_another_part_is_refused(tmp_path):
    source, out = write_photos(tmp_path / "in", "1.jpg", "2.jpg"), tmp_path / "out"
    for part in "1/3", "2/3":
        cli("pack", source, out, "--part", part, "--overwrite")
        assert "already holds" in cli("pack", source, out, "--part", part).stdout
        assert "--overwrite" in cli("pack", source, out, "--part", "3/3", status=1).stderr


def identity(source, out, *options):
    shutil.rmtree(out, ignore_errors=True)
    cli("pack", source, out, *options)
    return read_manifest(out)["packs"][0]["part"]["of"]


def test_parts_know_their_source_wherever_it_lies(tmp_path):
    source, out = sources.folder(tmp_path)[0], tmp_path / "out"
    first = identity(source, out, "--part", "1/2")
    assert (
        identity(source.rename(tmp_path / "moved"), out, "--part", "2/2", "--threads", 1) == first
    )


def test_parts_of_other_options_names_or_contents_are_foreign(tmp_path):
    source, out = images.write_files(tmp_path / "in", sources.TREE), tmp_path / "out"
    changes = [[], ["--shuffle"], ["--max-side", 9], ["--label-type", "none"]]
    found = [identity(source, out, "--part", "1/2", *options) for options in changes]
    found.append(identity(source, out, "--part", "1/3"))
    (source / "9/13.jpg").rename(source / "9/14.jpg")
    found.append(identity(source, out, "--part", "1/2"))
    for path in source.rglob("*.jpg"):
        path.write_bytes(PHOTO)
    found.append(identity(source, out, "--part", "1/2"))
    for last in 12, 13:
        (stream,) = sources.bson_products(tmp_path, numbers=[0, 1, 3, last])
        found.append(identity(stream, out, "--part", "1/2"))
    assert len(set(found)) == len(found)


@pytest.mark.parametrize("part", ["0/2", "3/2", "1/0", "1", "1/", "/2", "1/2/3", "-1/2", "a/b"])
def test_a_wrong_part_is_bad_usage(tmp_path, part):
    assert "K/N" in cli("pack", tmp_path, tmp_path / "out", f"--part={part}", status=2).stderr


def test_what_cannot_be_parted_is_refused(tmp_path):
    source, out = write_photos(tmp_path / "in", "1.jpg"), tmp_path / "out"
    assert "merge" in cli("pack", source, out, "--part", "1/2", "--append", status=2).stderr
    with pytest.raises(ValueError, match="part doesn't apply"):
        stoker.pack([(PHOTO, 0)], out, part=(1, 2))
    with pytest.raises(ValueError, match="part's number"):
        stoker.pack(source, out, part=(0, 2))
    with pytest.raises(TypeError, match="pair"):
        stoker.pack(source, out, part="1/2")
    with pytest.raises(TypeError, match="list of paths"):
        stoker.merge(source, out)
    (source / "1.jpg").unlink()
    assert "no usable image" in refusal(source, out, "--part", "1/2")
