"""Damage is reported where it matters, and never delivered."""

import os
import re
import shutil

import numpy as np
import pytest

import format_reader
import images
import stoker
import test_cuda
from forgery import VERSION_1, rewrite_manifest
from stoker import transforms as T
from support import assert_same, cli, flip_bit, indices, load, python, samples, training_loader

TOP, BOTTOM = [T.Crop(0, 0, 40, 40)], [T.Crop(600, 0, 40, 40)]


@pytest.fixture(scope="module")
def tall_files():
    pictures = [images.photo(640, 96, seed) for seed in range(6)]
    return {f"a/{n}.jpg": images.jpeg(each) for n, each in enumerate(pictures[:5])} | {
        "a/5.png": images.png(pictures[5])
    }


def small_dataset(pack):
    files = [images.turned_jpeg(images.photo(20, 9), 6), images.png(images.noise(3, 3))]
    return pack(files)


def assert_names(message, record, number):
    assert record.shard.name in message
    assert re.search(rf"record {number}\b", message)
    assert record.key in message


@pytest.mark.parametrize("number", [3, 5], ids=["jpeg", "png"])
@pytest.mark.parametrize("part", ["head", "first chunk", "last chunk"])
def test_a_flipped_bit_names_the_shard_and_the_record(pack, tall_files, store, number, part):
    packed = pack(tall_files, store=store, shard_size="60K")
    record = format_reader.read_dataset(packed.path)[number]
    spans = record.sections["DATA"].spans
    span = {"head": record.head, "first chunk": spans[0], "last chunk": spans[-1]}[part]
    flip_bit(record.shard, span[len(span) // 2])

    dataset = stoker.Dataset(packed.path)
    for read in [lambda: dataset[number], lambda: load(dataset, [T.Resize((8, 8))])]:
        with pytest.raises(stoker.CorruptError) as caught:
            read()
        assert_names(str(caught.value), record, number)
    result = cli("verify", packed.path, status=1)
    assert_names(result.stdout + result.stderr, record, number)
    others = [index for index in range(6) if index != number]
    assert_same(load(dataset.subset(others)), np.stack(packed.decode())[others])


def test_corrupt_error_is_a_stoker_error():
    assert issubclass(stoker.CorruptError, stoker.Error)


@pytest.mark.parametrize("number", [3, 5], ids=["tiles", "pixels"])
@pytest.mark.parametrize(("band", "harmless", "harmful"), [(-1, TOP, BOTTOM), (0, BOTTOM, TOP)])
def test_a_flip_outside_the_crop_is_harmless(pack, tall_files, number, band, harmless, harmful):
    packed = pack(tall_files)
    expected = load(packed.dataset, harmless)
    record = format_reader.read_dataset(packed.path)[number]
    flip_bit(record.shard, record.sections["DATA"].spans[band][5])
    assert_same(load(packed.path, harmless), expected)
    with pytest.raises(stoker.CorruptError):
        load(packed.path, harmful)


def test_a_flip_in_metadata_harms_only_verify_and_unpack(pack, tmp_path):
    packed = small_dataset(pack)
    record = format_reader.read_dataset(packed.path)[0]
    flip_bit(record.shard, record.sections["JMET"].spans[0][3])
    assert_same(stoker.Dataset(packed.path)[0][0], packed.decode()[0])
    cli("verify", packed.path, status=1)
    assert record.key in cli("unpack", packed.path, tmp_path, status=1).stderr
    assert not (tmp_path / record.key).exists()


def test_batches_before_the_damage_arrive_and_none_is_passed_over(pack, pet_files):
    packed = pack(pet_files)
    record = format_reader.read_dataset(packed.path)[20]
    flip_bit(record.shard, record.head[20])
    loader = training_loader(packed.path, shuffle=False, prefetch=6, threads=4)
    batches = iter(loader)
    assert indices([next(batches), next(batches)]) == list(range(16))
    for _ in range(2):
        with pytest.raises(stoker.CorruptError):
            next(batches)

    flip_bit(record.shard, record.head[20])
    mended = training_loader(packed.path, shuffle=False)
    expected = samples(mended)
    mended.load_state_dict(loader.state_dict())
    assert samples(mended) == expected[16:]


def test_no_flip_anywhere_gives_wrong_data(pack):
    packed = small_dataset(pack)

    def read_everything():
        dataset = stoker.Dataset(packed.path)
        pixels = [(image.shape, image.tobytes(), label) for image, label in dataset]
        return pixels, list(dataset.keys), list(dataset.targets), dataset.classes

    expected, refused, flips = read_everything(), 0, 0
    for path in packed.path.iterdir():
        for offset in range(path.stat().st_size):
            flip_bit(path, offset)
            try:
                assert read_everything() == expected, (path, offset)
            except stoker.CorruptError:
                refused += 1
            flip_bit(path, offset)
            flips += 1
    assert flips / 2 < refused < flips


def test_verify_finds_a_flip_anywhere(pack):
    packed = small_dataset(pack)
    for path in packed.path.iterdir():
        for offset in range(0, path.stat().st_size, 23):
            flip_bit(path, offset)
            result = cli("verify", packed.path, status=1)
            assert path.name in result.stdout + result.stderr, offset
            flip_bit(path, offset)
    cli("verify", packed.path)


def test_verify_reports_every_damaged_record(pack, pet_files):
    packed = pack(pet_files, shard_size="64K")
    records = format_reader.read_dataset(packed.path)
    damaged = [records[number] for number in (1, 2, 52)]
    for record in damaged:
        flip_bit(record.shard, record.sections["DATA"].spans[0][0])
    result = cli("verify", packed.path, status=1)
    assert [record for record in records if record.key in result.stdout + result.stderr] == damaged


SHARD_DAMAGE = {
    "missing": lambda shard, other: shard.unlink(),
    "empty": lambda shard, other: os.truncate(shard, 0),
    "cut short": lambda shard, other: os.truncate(shard, shard.stat().st_size - 1),
    "grown": lambda shard, other: os.truncate(shard, shard.stat().st_size + 1),
    "swapped for one of its size": lambda shard, other: shard.write_bytes(other.read_bytes()),
}


@pytest.mark.parametrize("damage", SHARD_DAMAGE.values(), ids=SHARD_DAMAGE)
def test_a_damaged_shard_is_named(pack, damage):
    packed = pack([images.png(images.noise(4, 4, seed)) for seed in range(3)], shard_size=1)
    _, shard, other = sorted(packed.path.glob("*.shard"))
    damage(shard, other)
    with pytest.raises(stoker.Error, match=shard.name):
        load(packed.path)
    result = cli("verify", packed.path, status=1)
    assert shard.name in result.stdout + result.stderr


def test_a_shard_cut_short_while_in_use_is_an_error(pack, large_photo):
    packed = pack([large_photo])
    loader = training_loader(packed.dataset.subset([0] * 50), transform=BOTTOM, batch_size=1)
    batches = iter(loader)
    next(batches)
    (shard,) = packed.path.glob("*.shard")
    os.truncate(shard, 100)
    with pytest.raises(stoker.Error, match=shard.name):
        list(batches)


def test_unknown_members_of_the_manifest_are_ignored(pack):
    packed = small_dataset(pack)
    rewrite_manifest(
        packed.path, lambda m: [x.update(new=1) for x in [m, *m["shards"], *m["fields"]]]
    )
    assert_same(stoker.Dataset(packed.path)[1][0], packed.decode()[1])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            lambda m: m["shards"][0].update(name="../data.stoker/" + m["shards"][0]["name"]),
            "manifest",
        ),
        (lambda m: m["shards"][0].update(records=3), "shard"),
        (lambda m: m["shards"][0].update(records=-1), "manifest"),
    ],
    ids=["path as name", "wrong count", "negative count"],
)
def test_a_manifest_with_a_valid_checksum_is_still_checked(pack, change, named):
    packed = small_dataset(pack)
    rewrite_manifest(packed.path, change)
    with pytest.raises(stoker.Error, match=named):
        load(packed.path, TOP)


def test_classes_are_matched_by_name(pack, pet_files):
    packed = pack(pet_files)
    rewrite_manifest(
        packed.path, lambda m: m["fields"][1].update(classes=["dogs", "x", "birds", "cats"])
    )
    dataset = stoker.Dataset(packed.path)
    expected = [2] * 20 + [3] * 20 + [0] * 13
    ((labels,),) = stoker.Loader(dataset, batch_size=53, fields=("label",))
    assert list(dataset.targets) == labels.tolist() == [label for _, label in dataset] == expected


def flip_under_the_gpu(driver, path, stride):
    """Runs on the stand-in for the driver. Gives the counts of flips, and of those refused."""
    options = {"shuffle": False, "transform": [T.Resize((5, 5))], "batch_size": 32, "threads": 1}
    expected, flips, refused = samples(training_loader(path, **options)), 0, 0
    shard = min(path.glob("*.shard"))
    for offset in range(0, shard.stat().st_size, stride):
        flip_bit(shard, offset)
        try:
            with training_loader(path, device="cuda", gpu_scratch="2M", **options) as loader:
                assert test_cuda.read_epoch(driver, loader) == expected
                assert loader.stats()["gpu_images"] > 0
        except stoker.CorruptError as error:
            assert re.search(rf"{shard.name}: record \d+", str(error))
            refused += 1
        flip_bit(shard, offset)
        flips += 1
    assert flips / 2 < refused < flips and driver.violation() is None
    return flips, refused


def test_no_flip_gives_wrong_data_on_the_gpu(build, tmp_path):
    path = shutil.copytree(VERSION_1 / "everything", tmp_path / "set")
    code = """
        import pathlib, test_corruption, test_cuda
        path, stride = pathlib.Path(sys.argv[1]), int(sys.argv[2])
        print(test_corruption.flip_under_the_gpu(test_cuda.load_driver(), path, stride))
    """
    stride = 1 if os.environ.get("STOKER_ALL_FAULTS") else 397
    print(python(code, path, stride, LD_LIBRARY_PATH=str(build / "tests/c/cuda/driver")).stdout)
