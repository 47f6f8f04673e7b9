"""on_error="skip": a substitute stands in for a corrupt record, and for nothing else."""

import shutil
import struct
import warnings

import numpy as np
import pytest

import format_reader
import images
import stoker
from stoker import transforms as T
from support import assert_same, flip_bit, samples, training_loader

pytestmark = pytest.mark.filterwarnings("ignore:.*(was skipped|more warnings)")

COUNT, BAD = 1000, (0, 17, 18, 999)
PIXELS = np.random.default_rng(0).integers(0, 256, (COUNT, 6, 6, 3), np.uint8)
FIELDS = ("index", "image", "label", "valid")


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """Over ten shards, each with more than one index page."""
    path = tmp_path_factory.mktemp("skipping") / "data.stoker"
    items = ({"image": PIXELS[i], "label": i % 5, "caption": f"{i:04}"} for i in range(COUNT))
    stoker.pack(items, path, shard_size="24K")
    return path, format_reader.read_dataset(path)


class Copy:
    def __init__(self, source, records, path):
        self.path, self.records = shutil.copytree(source, path), records

    def shard_of(self, number):
        return self.path / self.records[number].shard.name

    def neighbours_of(self, number):
        return [
            i for i, each in enumerate(self.records) if each.shard == self.records[number].shard
        ]

    def corrupt(self, numbers):
        for number in numbers:
            flip_bit(self.shard_of(number), self.records[number].head[5])


@pytest.fixture
def copy(intact, tmp_path):
    return Copy(*intact, tmp_path / "copy.stoker")


def skipping(dataset, **options):
    return stoker.Loader(dataset, **{"batch_size": 32, "fields": FIELDS} | options, on_error="skip")


def epoch(loader):
    return [np.concatenate(column) for column in zip(*loader, strict=True)]


def assert_replaces(path, numbers, **options):
    loader = skipping(path, **options)
    index, pixels, labels, valid = epoch(loader)
    assert np.flatnonzero(~valid).tolist() == list(numbers)
    assert_same(index[valid], np.flatnonzero(valid))
    assert not set(index) & set(numbers)
    assert_same(pixels, PIXELS[index])
    assert_same(labels, index % 5)
    assert loader.stats()["skipped"] == len(numbers)


def test_a_substitute_is_another_record_in_all_its_fields(copy):
    copy.corrupt(BAD)
    assert_replaces(copy.path, BAD)


def test_an_intact_data_set_is_loaded_as_without_skipping(pets):
    loader = training_loader(pets.dataset, on_error="skip")
    assert samples(loader) == samples(training_loader(pets.dataset))
    assert loader.stats()["skipped"] == 0


def test_each_skipped_record_is_named_when_its_batch_is_delivered(copy):
    copy.corrupt([40])
    batches = iter(skipping(copy.path))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        next(batches)
        with pytest.raises(UserWarning, match=rf"{copy.shard_of(40).name}: record 40 \("):
            next(batches)
        assert next(batches)[0][0] == 32  # a warning that is raised loses no batch


def test_a_flood_of_warnings_is_summed_up_and_blames_the_callers_line(copy):
    copy.corrupt(range(30))
    with pytest.warns(UserWarning, match="skipped|left out") as caught:
        skipping(copy.path).batch(0)
    assert str(caught[-1].message).startswith(f"{30 - len(caught) + 1} more warnings")
    assert {each.filename for each in caught} == {__file__}


def test_substitutes_are_the_same_for_any_threads_ranks_and_batch_size(copy):
    copy.corrupt(BAD)

    def rows(**options):
        return samples(training_loader(copy.path, fields=FIELDS, on_error="skip", **options))

    expected = rows(threads=1)
    assert rows(threads=3, batch_size=100) == expected
    for rank in range(4):
        assert rows(rank=rank, world_size=4, threads=2) == expected[rank::4]


def test_block_shuffling_gives_each_sound_record_once(copy):
    copy.corrupt(BAD)
    index, pixels, _, valid = epoch(skipping(copy.path, shuffle="blocks"))
    assert (len(index), sorted(index[valid])) == (COUNT, sorted({*range(COUNT)} - {*BAD}))
    assert_same(pixels, PIXELS[index])


@pytest.mark.parametrize("transform", [None, T.Resize((6, 6))], ids=["all planned", "one planned"])
@pytest.mark.parametrize("damage", ["index page", "footer", "truncation"])
def test_damage_to_a_shard_costs_only_the_records_behind_it(copy, damage, transform):
    shard, lost = copy.shard_of(0), copy.neighbours_of(0)
    data = shard.read_bytes()
    if damage == "truncation":
        shard.write_bytes(data[:-1])
    elif damage == "footer":
        flip_bit(shard, len(data) - 20)
    else:
        index_at = format_reader.Cursor(data, len(data) - format_reader.FOOTER_SIZE).unpack("3Q")[2]
        flip_bit(shard, index_at + 30)
        assert len(lost) > format_reader.PAGE_RECORDS
        lost = lost[: format_reader.PAGE_RECORDS]
    assert_replaces(copy.path, lost, transform=transform)


def test_a_corrupt_text_is_replaced_with_its_record(tmp_path):
    texts = [f"{i}" * 30_000 for i in range(5)]
    items = ({"image": PIXELS[i], "caption": text} for i, text in enumerate(texts))
    stoker.pack(items, tmp_path / "out")
    shard = format_reader.read_dataset(tmp_path / "out")[2].shard
    flip_bit(shard, shard.read_bytes().index(b"2" * 1000) + 500)
    index, captions, valid = skipping(tmp_path / "out", fields=("index", "caption", "valid")).batch(
        0
    )
    assert valid.tolist() == [True, True, False, True, True]
    assert captions == [texts[i] for i in index]
    assert skipping(tmp_path / "out", fields=("image", "valid")).batch(0)[1].all()


def test_substitutes_come_from_the_subset(copy):
    copy.corrupt([3])
    index, pixels, _, valid = epoch(skipping(stoker.Dataset(copy.path).subset([3, 500, 3, 3])))
    assert (index.tolist(), valid.tolist()) == ([1] * 4, [False, True, False, False])
    assert_same(pixels, PIXELS[[500] * 4])


def test_a_record_that_weighs_nothing_is_never_a_substitute(copy):
    copy.corrupt([0])
    index, _, _, valid = epoch(skipping(copy.path, weights=np.arange(COUNT) < 20))
    assert set(index) == set(range(1, 20))
    assert not valid.all()


def test_mixing_blends_the_substitutes_pixels_and_label(copy):
    copy.corrupt(BAD)
    mix = [T.ToTensor(), T.MixUp(num_classes=5)]
    index, *mixed, _ = skipping(copy.path, transform=mix).batch(0)
    expected = stoker.Loader(stoker.Dataset(copy.path).subset(index), 32, transform=mix).batch(0)
    for actual, wanted in zip(mixed, expected, strict=True):
        assert_same(actual, wanted)


def test_a_tenth_of_each_epoch_may_be_corrupt_and_no_more(copy):
    copy.corrupt(range(100))
    loader = skipping(copy.path)
    assert [len(list(loader)) for _ in range(3)] == [len(loader)] * 3
    for index in [*range(len(loader))] * 2:
        loader.batch(index)

    copy.corrupt([100])
    batches = iter(skipping(copy.path))
    for _ in range(3):
        next(batches)
    for _ in range(2):
        with pytest.raises(stoker.CorruptError, match=r"too many .* 101 in 1000 .*\.shard"):
            next(batches)


def test_it_gives_up_where_no_substitute_is_sound(copy):
    copy.corrupt([1, 2])
    with pytest.raises(stoker.CorruptError, match=r"too many .*record 1 "):
        list(skipping(stoker.Dataset(copy.path).subset([1, 2])))
    copy.shard_of(0).write_bytes(b"")
    with pytest.raises(stoker.CorruptError, match=r"too many .*truncated"):
        skipping(stoker.Dataset(copy.path).subset([1, 2]))


def test_a_missing_shard_is_not_skipped(copy):
    copy.shard_of(500).unlink()
    with pytest.raises(stoker.Error, match="missing") as caught:
        list(skipping(copy.path, transform=T.Resize((4, 4))))
    assert not isinstance(caught.value, stoker.CorruptError)


def test_a_shard_that_needs_a_newer_stoker_is_not_skipped(copy):
    data = copy.shard_of(500).read_bytes()
    at = len(data) - format_reader.FOOTER_SIZE
    *before, version, magic = struct.unpack_from("<5Q4I8s", data, at)
    footer = struct.pack("<5Q4I8s", *before, version + 1, magic)
    checksum = struct.pack("<Q", format_reader.checksum(footer, at))
    copy.shard_of(500).write_bytes(data[:at] + footer + checksum)
    with pytest.raises(stoker.Error, match="Upgrade"):
        list(skipping(copy.path, transform=T.Resize((4, 4))))


def test_a_mistake_in_the_arguments_is_not_skipped(copy, pack):
    with pytest.raises(ValueError, match="one_hot"):
        list(skipping(copy.path, one_hot=2))
    with pytest.raises(ValueError, match="one size"):
        skipping(pack([images.png(PIXELS[0]), images.png(PIXELS[0, :3])]).dataset)
    with pytest.raises(ValueError, match="'raise', 'skip'"):
        stoker.Loader(copy.path, on_error="ignore")
