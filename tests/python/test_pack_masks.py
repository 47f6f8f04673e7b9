"""--masks and --max-side."""

import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import images
from format_reader import read_dataset, read_former_size, read_manifest, read_mask
from packing import PHOTO, classes_of, labels_of, refusal, write_photos
from support import cli


def mask_values(seed, shape=(12, 16)):
    return np.random.default_rng(seed).integers(0, 5, shape, np.uint8)


def mask_file(seed, shape=(12, 16)):
    """With a palette, whose colours are not the classes."""
    mask = Image.fromarray(mask_values(seed, shape))
    mask.putpalette(images.noise(1, 256).tobytes())
    return images.save(mask, "PNG")


def assert_masks(out, seeds):
    records = read_dataset(out)
    assert [record.key for record in records] == list(seeds)
    for record in records:
        assert np.array_equal(read_mask(record), mask_values(seeds[record.key])), record.key


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize(
    ("image", "mask", "line"),
    [
        ("in/{}.jpg", "gt/{}.png", "in --masks gt"),
        ("in/{}.jpg", "gt/deeper/{}.jpg.png", "in --masks gt"),
        ("in/{}.jpg", "gt/{}_L.png", "in --masks gt --mask-suffix _L"),
        ("in/{}.jpg", "gt/{}_L.png", "in --masks gt --mask-suffix _L.png"),
        ("in/{}.jpg", "in/{}_mask.png", "in --masks in --mask-suffix _mask"),
        ("in/{}.jpg", "in/{}.png", "in --masks ./in/ --mask-suffix .png"),
        ("in/images/{}.jpg", "in/gt/{}.png", "in --masks in/gt"),
        ("in/images/{}.jpg", "in/gt/{}.png", "in --masks gt"),
        ("in/{}.jpg", "in/gt/{}.png", "in --masks in/gt"),
        ("in/images/{}.jpg", "in/gt/{}.png", "in.zip --masks gt"),
        ("in/images/{}.jpg", "in/gt/{}.png", "in.zip/images --masks in.zip/gt"),
    ],
)
def test_masks_are_paired_by_stem_and_keep_their_indices(tmp_path, out, image, mask, line):
    for seed, stem in enumerate(["a", "a.1"]):
        images.write_files(
            tmp_path, {image.format(stem): PHOTO, mask.format(stem): mask_file(seed)}
        )
    shutil.make_archive(tmp_path / "in", "zip", tmp_path, "in")
    assert cli("pack", *line.split(), out, "--strict", cwd=tmp_path).stderr == ""
    assert_masks(out, {"a.1.jpg": 1, "a.jpg": 0})
    assert classes_of(out) == []


def test_masks_follow_splits_and_classes(tmp_path, out):
    source = write_photos(
        tmp_path / "in", "train/x/1.jpg", "train/y/1.jpg", "val/x/1.jpg", "test/2.jpg"
    )
    keys = ["train/x/1.png", "train/y/1.png", "val/x/1.png"]
    masks = images.write_files(tmp_path / "gt", {key: mask_file(i) for i, key in enumerate(keys)})
    assert "without masks" in cli("pack", source, out, "--masks", masks).stderr
    assert_masks(out / "train", {"x/1.jpg": 0, "y/1.jpg": 1})
    assert_masks(out / "val", {"x/1.jpg": 2})
    assert labels_of(out / "train") == {"x/1.jpg": "x", "y/1.jpg": "y"}
    assert [record.mask for record in read_dataset(out / "test")] == [None]


def test_a_mask_of_the_wrong_size_is_an_error_that_names_it(tmp_path, out):
    source = write_photos(tmp_path / "in", "a.jpg", "b.jpg")
    masks = images.write_files(
        tmp_path / "gt", {"a.png": mask_file(0), "b.png": mask_file(0, (12, 17))}
    )
    message = refusal(source, out, "--masks", masks)
    assert "b.png" in message and "17" in message


def test_what_does_not_pair_is_named_and_skipped(tmp_path, out):
    source = write_photos(
        tmp_path / "in", "good.jpg", "bare.jpg", "cut.jpg", "two.jpg", "one.jpg", "one.jpeg"
    )
    files = dict.fromkeys(["good.png", "spare.png", "two.png", "two.gif", "one.png"], mask_file(0))
    masks = images.write_files(tmp_path / "gt", files | {"cut.png": mask_file(0)[:-40]})
    refusal(source, out, "--masks", masks, "--strict")
    result = cli("pack", source, out, "--masks", masks)
    assert_masks(out, {"good.jpg": 0})
    for name in ["bare.jpg", "spare.png", "cut.png", "two.jpg", "one.jpg", "one.jpeg"]:
        assert name in result.stderr
    assert "skipped 5" in result.stdout


def test_masks_that_fit_no_image_ask_for_the_suffix(tmp_path, out):
    source = write_photos(tmp_path / "in", "a.jpg")
    masks = images.write_files(tmp_path / "gt", {"a_seg.png": mask_file(0)})
    assert "--mask-suffix" in refusal(source, out, "--masks", masks)
    assert "--mask-suffix" in refusal(source, out, "--masks", source)
    assert "nowhere" in refusal(source, out, "--masks", "nowhere")


def test_one_wide_mask_makes_the_field_uint16(tmp_path, out):
    wide = mask_values(1).astype(np.uint16) * 1000
    source = images.write_files(write_photos(tmp_path / "in", "b.jpg", "c.jpg"), {"a.jpg": b""})
    files = {
        "a.png": mask_file(0),
        "b.png": mask_file(0),
        "c.png": images.raw_png(wide[..., None], 16),
    }
    arguments = [source, out, "--masks", images.write_files(tmp_path / "gt", files)]
    assert cli("pack", *arguments).stderr.count("a.jpg") == 1
    assert read_manifest(out)["fields"][2]["dtype"] == "uint16"
    assert np.array_equal(
        [read_mask(record) for record in read_dataset(out)], [mask_values(0), wide]
    )
    assert "already holds" in cli("pack", *arguments).stdout

    (source / "c.jpg").unlink()
    cli("pack", *arguments, "--append")
    info = json.loads(cli("info", out, "--json").stdout)
    assert (info["masks"], info["field_members"]) == (3, {"mask": {"dtype": "uint16"}})


def test_a_changed_mask_needs_overwrite(tmp_path, out):
    source = write_photos(tmp_path / "in", "a.jpg")
    for seed, status in [(0, 0), (0, 0), (1, 1)]:
        masks = images.write_files(tmp_path / "gt", {"a.png": mask_file(seed)})
        cli("pack", source, out, "--masks", masks, status=status)
    cli("pack", source, out, status=1)
    assert_masks(out, {"a.jpg": 0})


def test_max_side_shrinks_larger_images_with_their_masks(tmp_path, out):
    files = {"large.jpg": images.jpeg(images.photo(90, 150)), "small.jpg": PHOTO}
    masks = {"large.png": mask_file(0, (90, 150)), "small.png": mask_file(1)}
    source = images.write_files(tmp_path / "in", files)
    arguments = [source, out, "--masks", images.write_files(tmp_path / "gt", masks), "--max-side"]
    assert "shrank 1" in cli("pack", *arguments, 50).stdout
    large, small = read_dataset(out)
    assert (large.width, large.height, read_former_size(large)) == (50, 30, (150, 90))
    assert (small.width, read_former_size(small)) == (16, None)
    expected = Image.open(io.BytesIO(masks["large.png"])).resize((50, 30), Image.Resampling.NEAREST)
    assert np.array_equal(read_mask(large), expected)

    assert "already holds" in cli("pack", *arguments, 50, "--quality", 90).stdout
    cli("pack", *arguments, 51, status=1)
    cli("pack", *arguments, 50, "--quality", 30, status=1)
    cli("pack", *arguments, 50, "--quality", 30, "--overwrite")
    assert read_dataset(out)[0].sections != large.sections
