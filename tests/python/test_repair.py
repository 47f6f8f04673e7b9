"""`stoker repair`, as users meet it. tests/c/mend sweeps the kinds of damage."""

import shutil

import pytest

import images
import stoker
from forgery import VERSION_1
from format_reader import read_dataset
from packing import PHOTO, classes_of, labels_of, write_photos
from support import assert_same, cli, flip_bit, samples, training_loader

LOSS = 3  # the exit status


@pytest.fixture
def path(pets, tmp_path):
    return shutil.copytree(pets.path, tmp_path / "damaged")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_what_is_gone_is_listed_and_the_rest_loads(pets, path, out):
    records = read_dataset(path)
    flip_bit(records[2].shard, records[2].head[30])
    last = records[-1].shard
    last.unlink()
    kept = [n for n, record in enumerate(records) if n != 2 and record.shard != last]
    assert cli("repair", path, out, status=LOSS).stdout.splitlines() == [
        f"{records[2].shard.name}: record 2 (birds/02.jpg): its head fails its checksum",
        f"{last.name}: records {kept[-1] + 1} to 52: the shard is missing",
        f"{out}: saved {len(kept)} records; lost {53 - len(kept)}",
    ]
    saved, pixels = stoker.Dataset(out), pets.decode()
    assert list(saved.keys) == [records[n].key for n in kept]
    for (image, label), n in zip(saved, kept, strict=True):
        assert_same(image, pixels[n])
        assert label == records[n].label
    assert "--overwrite" in cli("pack", pets.source, out, "--shard-size=64K", status=1).stderr


def test_with_only_the_manifest_and_the_footers_lost_a_saved_state_goes_on(pets, path, out):
    loader = training_loader(pets.path)
    batches = iter(loader)
    next(batches)
    (path / "manifest.json").unlink()
    for shard in path.iterdir():
        shard.write_bytes(shard.read_bytes()[:-100])
    cli("repair", path, out, status=LOSS)
    resumed = training_loader(out)
    resumed.load_state_dict(loader.state_dict())
    assert samples(resumed) == samples(batches)


def test_damage_that_costs_nothing_exits_with_0(pets, path, out):
    for shard in path.glob("*.shard"):
        shard.write_bytes(shard.read_bytes()[:-100])
    assert cli("repair", path, out).stdout == f"{out}: saved 53 records; lost 0\n"
    assert images.read_files(out) == images.read_files(pets.path)


def pack_names(path, *names, **options):
    items = [{"key": str(n), "image": PHOTO, "label": name} for n, name in enumerate(names)]
    stoker.pack(items, path, **options)


MANIFEST_DAMAGE = {
    "checksum": lambda text: text.replace(b"checksum", b"checksun"),
    "a class's name": lambda text: text.replace(b'"moth"', b'"mouh"'),
    "cut among the shards": lambda text: text[: text.index(b"00002-")],
}


@pytest.mark.parametrize("damage", MANIFEST_DAMAGE.values(), ids=MANIFEST_DAMAGE)
def test_a_damaged_manifest_still_gives_the_class_numbers(damage, tmp_path, out):
    path = shutil.copytree(VERSION_1 / "everything", tmp_path / "damaged")
    (path / "manifest.json").write_bytes(damage((path / "manifest.json").read_bytes()))
    assert "come from the damaged manifest" in cli("repair", path, out, status=LOSS).stderr
    repaired, packed = stoker.Dataset(out), stoker.Dataset(VERSION_1 / "everything")
    assert (repaired.classes, list(repaired.targets)) == (packed.classes, list(packed.targets))


@pytest.mark.parametrize("options", [{}, {"shard_size": 1}, {"classes": ["z", "a", "m"]}])
def test_with_no_manifest_classes_are_numbered_as_one_run_numbers_them(options, tmp_path, out):
    path = tmp_path / "damaged"
    pack_names(path, "m", "z", "a", "z", **options)
    expected = classes_of(path), labels_of(path)
    (path / "manifest.json").unlink()
    assert "stoker repair" in cli("info", path, status=1).stderr
    assert "--classes-from" in cli("repair", path, out, status=LOSS).stderr
    assert (classes_of(out), labels_of(out)) == expected


def test_another_split_gives_the_class_numbers(tmp_path, out):
    train, val = tmp_path / "train", tmp_path / "val"
    cli("pack", write_photos(tmp_path / "1", "a/1.jpg", "b/2.jpg", "c/3.jpg"), train)
    cli("pack", write_photos(tmp_path / "2", "a/4.jpg", "c/5.jpg"), val, "--classes-from", train)
    (val / "manifest.json").unlink()
    cli("repair", val, out, "--classes-from", train, status=LOSS)
    assert list(stoker.Dataset(out).targets) == [0, 2]


def test_a_class_whose_name_is_lost_becomes_none_and_is_listed(tmp_path, out):
    path = tmp_path / "damaged"
    pack_names(path, "m", "z", "m")
    (shard,) = path.glob("*.shard")
    flip_bit(shard, shard.read_bytes().rindex(b'"m","z"]') + 5)
    assert "record 1 (1): saved with no class" in cli("repair", path, out, status=LOSS).stdout
    assert labels_of(out) == {"0": "m", "1": None, "2": "m"}


def test_the_input_and_other_data_sets_are_never_written_to(pets, path, out):
    before = images.read_files(path)
    for inside in path, path / "inner":
        assert "would change" in cli("repair", path, inside, "--overwrite", status=2).stderr
    pack_names(out, "a")
    assert "--overwrite" in cli("repair", path, out, status=1).stderr
    cli("repair", path, out, "--overwrite")
    assert images.read_files(path) == images.read_files(out) == before
