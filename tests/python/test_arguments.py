"""A wrong argument is a ValueError or TypeError, raised when the loader is made."""

import math

import pytest

import images
import stoker
from stoker import transforms as T
from support import MEAN, STD, load, training_loader


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"batch_size": -1},
        {"batch_size": 2.5},
        {"batch_size": 2**32 + 1},
        {"seed": "1"},
        {"seed": 2**64},
        {"shuffle": "sometimes"},
        {"dtype": "float64"},
        {"dtype": "int64"},
        {"layout": "HWC"},
        {"device": "tpu"},
        {"device": "cuda:x"},
        {"threads": -1},
        {"prefetch": -1},
        {"rank": -1},
        {"rank": 1},
        {"world_size": 0},
        {"fields": ()},
        {"transform": [print]},
        {"transform": "flip"},
        {"no_such_option": 1},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(pets, options):
    (name,) = options
    with pytest.raises((ValueError, TypeError), match=f"(?i){name.rstrip('s').replace('_', '.')}"):
        training_loader(pets.dataset, **options)


WRONG_STEPS = {
    "zero size": lambda: T.Resize(0),
    "negative size": lambda: T.CenterCrop((4, -4)),
    "three sizes": lambda: T.RandomCrop((1, 2, 3)),
    "fractional size": lambda: T.RandomResizedCrop(22.4),
    "size beyond 32 bits": lambda: T.Resize((2**32 + 8, 8)),
    "empty crop": lambda: T.Crop(0, 0, 0, 4),
    "unknown filter": lambda: T.Resize(8, interpolation="lanczos"),
    "no antialiasing": lambda: T.Resize(8, antialias=False),
    "max_size below size": lambda: T.Resize(20, max_size=10),
    "max_size with two sizes": lambda: T.Resize((8, 8), max_size=20),
    "negative scale": lambda: T.RandomResizedCrop(8, scale=(-1, 1)),
    "zero ratio": lambda: T.RandomResizedCrop(8, ratio=(0, 1)),
    "scale of NaN": lambda: T.RandomResizedCrop(8, scale=(math.nan, 1)),
    "three paddings": lambda: T.RandomCrop(8, padding=(1, 2, 3)),
    "unknown padding mode": lambda: T.RandomCrop(8, padding=1, padding_mode="wrap"),
    "fill above 255": lambda: T.RandomCrop(8, padding=1, fill=256),
    "probability above 1": lambda: T.RandomHorizontalFlip(1.5),
    "probability of NaN": lambda: T.RandomVerticalFlip(math.nan),
    "zero std": lambda: T.Normalize(MEAN, (1, 0, 1)),
    "two means": lambda: T.Normalize(MEAN[:2], STD[:2]),
}


@pytest.mark.parametrize("make_step", WRONG_STEPS.values(), ids=WRONG_STEPS)
def test_a_wrong_transform_is_refused(pets, make_step):
    with pytest.raises((ValueError, TypeError)):
        training_loader(pets.dataset, transform=[make_step(), T.CenterCrop(8)])


def test_an_unknown_field_is_named_beside_the_known_ones(pets):
    with pytest.raises(ValueError, match=r"lable.*label"):
        training_loader(pets.dataset, fields=("image", "lable"))


def test_normalised_images_cannot_be_uint8(pets):
    with pytest.raises(ValueError, match="uint8"):
        load(pets.dataset, [T.CenterCrop(8), T.Normalize(MEAN, STD)], dtype="uint8")


@pytest.mark.parametrize("transform", [None, [T.RandomHorizontalFlip()], [T.Resize(16)]], ids=repr)
def test_unequal_sizes_fail_when_the_loader_is_made(pets, transform):
    with pytest.raises(ValueError, match="size"):
        stoker.Loader(pets.dataset, batch_size=4, transform=transform)


def test_sizes_are_compared_upright_and_within_the_subset(pack):
    wide, tall = images.photo(10, 20), images.photo(20, 10)
    packed = pack([images.jpeg(wide), images.turned_jpeg(tall, 6), images.jpeg(tall)])
    assert load(packed.dataset.subset([0, 1])).shape == (2, 10, 20, 3)
    for dataset in [packed.dataset, stoker.Dataset(packed.path, exif="ignore").subset([0, 1])]:
        with pytest.raises(ValueError, match="size"):
            stoker.Loader(dataset, batch_size=2)


def test_sizes_may_differ_where_the_transform_evens_them(pack):
    packed = pack([images.png(images.noise(10 * k, 20 * k)) for k in (1, 2, 3)])
    assert load(packed.dataset, [T.Resize(5)]).shape == (3, 5, 10, 3)


def test_a_random_crop_larger_than_an_image_names_the_image(pack):
    files = {
        "large.png": images.png(images.noise(20, 20)),
        "small.png": images.png(images.noise(9, 20)),
    }
    with pytest.raises(ValueError, match=r"small\.png"):
        load(pack(files).dataset, [T.RandomCrop(10)])


def test_a_negative_epoch_is_refused(pets):
    with pytest.raises(ValueError, match="epoch"):
        training_loader(pets.dataset).set_epoch(-1)


def test_an_unknown_exif_mode_is_refused(pets):
    with pytest.raises(ValueError, match="exif"):
        stoker.Dataset(pets.path, exif="maybe")


@pytest.mark.parametrize(
    "options",
    [{"store": "slow"}, {"shard_size": "many"}, {"shard_size": -1}, {"threads": -1}],
    ids=str,
)
def test_a_wrong_packing_option_is_refused_before_anything_is_written(pets, tmp_path, options):
    with pytest.raises((ValueError, TypeError)):
        stoker.pack(pets.source, tmp_path / "out", **options)
    assert list(tmp_path.iterdir()) == []


def test_what_is_not_a_dataset_is_an_error_that_names_it(pets, tmp_path):
    for path in [tmp_path / "missing", pets.source, pets.source / "birds/00.jpg"]:
        with pytest.raises(stoker.Error) as caught:
            stoker.Dataset(path)
        assert str(path) in str(caught.value)
        assert not isinstance(caught.value, stoker.CorruptError)
