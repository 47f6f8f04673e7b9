"""Loader.preview and `stoker preview`."""

import io

import numpy as np
import pytest
from PIL import Image

import images
import stoker
from stoker import transforms as T
from support import MEAN, STD, assert_same, cli, samples, training_loader

GAP, MASK_GAP, SIDE = 8, 2, 112  # the grid's, and the size from which nothing is enlarged


def picture(preview):
    return np.asarray(Image.open(io.BytesIO(preview.png)))


def first_cell(grid, height, width):
    return grid[GAP : GAP + height, GAP : GAP + width]


def holds(grid, image):
    """Whether the image stands anywhere in the grid, pixel for pixel."""
    height, width = image.shape[:2]
    corners = np.argwhere((grid[: 1 - height, : 1 - width] == image[0, 0]).all(-1))
    return any(np.array_equal(grid[y : y + height, x : x + width], image) for y, x in corners)


def preview_of(x, y=None, masks=None, **options):
    return stoker.Loader(stoker.Dataset.from_arrays(x, y, masks=masks), **options).preview()


def test_a_preview_shows_the_epochs_own_samples_without_normalising(pets):
    steps = [T.RandomResizedCrop(SIDE), T.RandomHorizontalFlip()]
    options = {"batch_size": 4, "rank": 1, "world_size": 2}
    plain = training_loader(pets.dataset, transform=steps, **options)
    plain.set_epoch(3)
    normalised = [*steps, T.Normalize(MEAN, STD)]
    options |= {"layout": "NCHW", "dtype": "float16", "one_hot": True, "seed": 99}
    loader = training_loader(pets.dataset, transform=normalised, **options)
    loader.load_state_dict(plain.state_dict())
    preview = loader.preview(8)
    _, pixels, labels = map(np.concatenate, zip(plain.batch(0), plain.batch(1), strict=True))
    assert all(holds(picture(preview), image) for image in pixels)
    assert preview.captions == [f"{label}: {pets.dataset.classes[label]}" for label in labels]


def test_a_preview_moves_nothing(pets):
    loader = training_loader(pets.dataset)
    batches = iter(loader)
    first = next(batches)
    loader.preview()
    assert loader.stats()["batches"] == 1
    assert samples([first, *batches]) == samples(training_loader(pets.dataset))


def test_a_preview_shows_in_a_notebook_and_saves(pets, tmp_path):
    preview = training_loader(pets.dataset).preview()
    preview.save(tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes() == preview._repr_png_()
    assert len(preview.captions) == 16


def test_tiny_images_are_enlarged_and_huge_ones_shrunk():
    tiny, coarse = images.noise(28, 14)[..., :1], images.noise(20, 500)
    expected = tiny.repeat(4, 0).repeat(4, 1).repeat(3, 2)
    assert_same(first_cell(picture(preview_of(tiny[None])), 112, 56), expected)
    huge = coarse.repeat(3, 0).repeat(3, 1)
    assert_same(first_cell(picture(preview_of(huge[None])), 20, 500), coarse)


def test_what_is_transparent_shows_checks():
    x = np.zeros((1, SIDE, SIDE, 4), np.uint8)
    x[0, :50] = (200, 0, 0, 255)
    cell = first_cell(picture(preview_of(x)), SIDE, SIDE)
    assert (cell[:50] == (200, 0, 0)).all()
    assert len(np.unique(cell[50:])) == 2


@pytest.mark.parametrize(("classes", "ignored"), [(np.arange(27), 255), (np.arange(27) * 255, 9)])
def test_each_class_of_a_mask_has_a_colour_and_the_ignored_is_striped(classes, ignored):
    mask = np.append(classes, ignored).repeat(4)[None, :, None].repeat(SIDE, 2)
    preview = preview_of(np.full(mask.shape, 128, np.uint8), masks=mask, ignore_value=ignored)
    overlay = first_cell(picture(preview)[:, SIDE + MASK_GAP :], SIDE, SIDE)
    assert (overlay[:-4] == overlay[:-4, :1]).all()
    assert len(np.unique(overlay[:-4, 0], axis=0)) == 27
    assert list(np.unique(overlay[-4:])) == [0, 255]


def test_views_stand_side_by_side():
    x = images.noise(SIDE, SIDE)[None]
    grid = picture(preview_of(x, transform=T.Views([], T.Crop(9, 9, 30, 40))))
    assert holds(grid, x[0])
    assert holds(grid, x[0, 9:39, 9:49])


def test_every_character_has_a_glyph_of_its_own_and_long_captions_stay_in_their_cell():
    def caption(text):
        grid = picture(preview_of(np.zeros((1, 1, 1), np.uint8), [text]))
        assert len(np.unique(grid[:, -GAP:])) == 1
        return grid.tobytes()

    texts = [*map(chr, range(32, 127)), "猫", "W" * 300]
    assert len(set(map(caption, texts))) == len(texts)
    assert caption("猫") == caption("\n")


LABELS = {
    "class": (["cat", "dog"], None, "1: dog"),
    "numbered class": ([0, 1], ["0", "1"], "1"),
    "no class": (["cat", None], None, "no label"),
    "classes": ([["a"], ["a", "c"]], list("abc"), "a, c"),
    "integer": ([1, -7], None, "-7"),
    "floats": (np.float16([[1, 2], [0.25, -300]]), None, "0.25 -300"),
    "bytes": (np.int8([[1], [-2]]), None, "-2"),
}


@pytest.mark.parametrize(("labels", "classes", "caption"), LABELS.values(), ids=LABELS)
def test_the_command_draws_what_a_loader_does(tmp_path, labels, classes, caption):
    x = images.photo(40, 60)
    items = [{"image": x, "mask": x[..., 0] * np.uint16(3), "label": label} for label in labels]
    dataset = stoker.pack(items, tmp_path / "data", classes=classes)
    result = cli("preview", tmp_path / "data", tmp_path / "a.png", "--seed", 5)
    assert "2 samples at 40 x 40" in result.stdout
    steps = [T.RandomResizedCrop(40), T.RandomHorizontalFlip()]
    preview = stoker.Loader(dataset, transform=steps, shuffle=True, seed=5).preview()
    assert caption in preview.captions
    assert_same(np.asarray(Image.open(tmp_path / "a.png")), picture(preview))


def test_without_labels_the_captions_are_the_keys(pack, tmp_path):
    packed = pack({"only.png": images.png(images.noise(SIDE, SIDE))})
    cli("preview", packed.path, tmp_path / "a.png", "--augment", "none")
    preview = stoker.Loader(packed.dataset).preview()
    assert preview.captions == ["only.png"]
    assert (tmp_path / "a.png").read_bytes() == preview.png


def test_the_command_names_what_went_wrong(pets, tmp_path):
    assert "no/a.png" in cli("preview", pets.path, tmp_path / "no/a.png", status=1).stderr
    assert "space" in cli("preview", pets.path, "/dev/full", status=1).stderr
    assert "--count" in cli("preview", pets.path, tmp_path / "a.png", "--count=0", status=2).stderr


def test_a_preview_needs_images(pets):
    with pytest.raises(ValueError, match="no samples"):
        training_loader(pets.dataset.subset([])).preview()
    with pytest.raises(ValueError, match="uint8"):
        preview_of(np.zeros((2, 4, 4)))
