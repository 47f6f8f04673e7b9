"""Which records come, in which order and to which rank."""

import collections
import warnings

import numpy as np
import pytest

import stoker
from support import indices, samples, training_loader

EVERY_RECORD = list(range(53))


def rank_loaders(dataset, world_size, **options):
    return [
        training_loader(dataset, rank=rank, world_size=world_size, **options)
        for rank in range(world_size)
    ]


def test_records_come_in_order_by_default(pets):
    loader = stoker.Loader(pets.path, batch_size=8, fields=("index",))
    assert [indices(loader), indices(loader)] == [EVERY_RECORD] * 2


@pytest.mark.parametrize("count", [1, 2, 3, 16, 17, 53, 1000, 4097])
def test_a_shuffled_epoch_delivers_each_record_once(pets, count):
    dataset = pets.dataset.subset(np.arange(count) % 53)
    loader = training_loader(dataset, fields=("index",), batch_size=16)
    for _ in range(3):
        assert sorted(indices(loader)) == list(range(count))


def test_labels_and_images_stay_with_their_records(pets):
    crop = [stoker.transforms.Crop(0, 0, 40, 40)]
    expected = pets.decode()
    for batch in training_loader(pets.dataset, transform=crop, threads=4):
        for index, image, label in zip(*batch, strict=True):
            assert label == index // 20
            assert np.array_equal(image, expected[index][:40, :40])


def test_each_seed_and_epoch_has_an_order_of_its_own(pets):
    orders = set()
    for seed in [0, 1, 2, 2**32, 2**64 - 1]:
        loader = training_loader(pets.dataset, seed=seed, fields=("index",))
        orders |= {tuple(indices(loader)) for _ in range(3)}
    assert len(orders) == 15


def test_shuffling_favours_no_place(pets):
    loader = training_loader(pets.dataset.subset(range(6)), fields=("index",))
    counts = collections.Counter(pair for _ in range(1800) for pair in enumerate(indices(loader)))
    assert len(counts) == 36
    assert all(230 < count < 370 for count in counts.values())  # 300, within 4.4 deviations


def test_augmentation_differs_between_epochs_seeds_and_repeats(pets):
    dataset = pets.dataset.subset([0] * 4)
    loaders = [training_loader(dataset, shuffle=False, seed=seed) for seed in (0, 1)]
    digests = [digest for loader in loaders * 2 for _, digest in samples(loader)]
    assert len(set(digests)) == 16


@pytest.mark.parametrize(
    "options",
    [
        {"threads": 2},
        {"threads": 7, "prefetch": 1},
        {"threads": 32, "prefetch": 20},
        {"threads": 3, "batch_size": 1},
        {"threads": 3, "batch_size": 100},
        {},
    ],
    ids=str,
)
def test_threads_prefetch_and_batch_size_change_no_sample(pets, options):
    plain = training_loader(pets.dataset, threads=1, prefetch=1)
    other = training_loader(pets.dataset, **options)
    for _ in range(3):
        assert samples(other) == samples(plain)


def test_shard_size_changes_no_sample(pack, pet_files, pets):
    one_each = pack(pet_files, shard_size=1).dataset
    assert samples(training_loader(one_each)) == samples(training_loader(pets.dataset))


@pytest.mark.parametrize(
    ("batch_size", "drop_last", "sizes"),
    [
        (20, False, [20, 20, 13]),
        (20, True, [20, 20]),
        (53, False, [53]),
        (53, True, [53]),
        (54, False, [53]),
        (54, True, []),
    ],
)
def test_the_last_batch_is_short_or_dropped(pets, batch_size, drop_last, sizes):
    loader = training_loader(pets.dataset, batch_size=batch_size, drop_last=drop_last)
    whole = training_loader(pets.dataset)
    assert len(loader) == len(sizes)
    for _ in range(2):
        batches = list(loader)
        assert [len(batch[1]) for batch in batches] == sizes
        assert samples(batches) == samples(whole)[: sum(sizes)]


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("world_size", [2, 3, 8, 60])
def test_ranks_take_turns_at_the_same_samples(pets, world_size, shuffle):
    single = training_loader(pets.dataset, shuffle=shuffle)
    ranks = rank_loaders(pets.dataset, world_size, shuffle=shuffle, pad=False, threads=1)
    for _ in range(2):
        whole = samples(single)
        for rank, loader in enumerate(ranks):
            batches = list(loader)
            assert samples(batches) == whole[rank::world_size]
            assert len(batches) == len(loader)


@pytest.mark.parametrize(
    ("shuffle", "pad", "padded"),
    [(True, None, True), (False, None, False), (True, False, False), (False, True, True)],
)
@pytest.mark.parametrize(("count", "world_size", "padding"), [(53, 4, 3), (52, 4, 0), (2, 7, 5)])
def test_padding_wraps_around_and_is_not_valid(
    pets, count, world_size, padding, shuffle, pad, padded
):
    dataset = pets.dataset.subset(range(count))
    order = indices(training_loader(dataset, shuffle=shuffle))
    rows = [(order[i % count], i < count) for i in range(count + padding * padded)]
    ranks = rank_loaders(dataset, world_size, shuffle=shuffle, pad=pad, fields=("index", "valid"))
    for rank, loader in enumerate(ranks):
        assert [row for batch in loader for row in zip(*batch, strict=True)] == rows[
            rank::world_size
        ]


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("batch_size", [1, 7, 13, 14])
def test_training_ranks_get_as_many_batches_as_each_other(pets, batch_size, drop_last):
    ranks = rank_loaders(pets.dataset, 4, batch_size=batch_size, drop_last=drop_last)
    assert len({len(loader) for loader in ranks} | {len(list(loader)) for loader in ranks}) == 1


def test_set_epoch_gives_what_that_pass_would(pets):
    loader = training_loader(pets.dataset)
    epochs = [samples(loader) for _ in range(4)]
    for epoch in [2, 0, 0, 1]:
        loader.set_epoch(epoch)
        assert samples(loader) == epochs[epoch]
    assert samples(loader) == epochs[2]


def test_the_epoch_is_fixed_at_the_first_batch(pets):
    reference, loader = training_loader(pets.dataset), training_loader(pets.dataset)
    epochs = [samples(reference) for _ in range(3)]
    iter(loader)
    assert samples(loader) == epochs[0]
    early = iter(loader)
    loader.set_epoch(2)
    assert samples(early) == epochs[2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("taken", [1, 6, 7])
def test_an_abandoned_pass_is_followed_by_the_whole_next_epoch(pets, taken):
    reference, loader = training_loader(pets.dataset), training_loader(pets.dataset)
    reference.set_epoch(1)
    batches = iter(loader)
    for _ in range(taken):
        next(batches)
    assert samples(loader) == samples(reference)


def test_abandoning_passes_with_several_ranks_warns_once(pets):
    loader = training_loader(pets.dataset, world_size=2)
    with pytest.warns(UserWarning, match="set_epoch") as caught:
        firsts = [indices([next(iter(loader))]) for _ in range(4)]
    assert len(caught) == 1
    assert len(set(map(tuple, firsts))) == 4


def test_ranks_that_set_each_epoch_or_take_every_batch_are_not_warned(pets):
    loader = training_loader(pets.dataset, world_size=2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for epoch in range(3):
            loader.set_epoch(epoch)
            next(iter(loader))
        loader.set_epoch(3)
        for _ in range(2):
            batches = iter(loader)
            for _ in range(len(loader)):
                next(batches)
    assert caught == []


def test_an_iterator_ends_in_an_error_once_the_loader_has_moved_on(pets):
    loader = training_loader(pets.dataset)
    for move in [
        lambda: next(iter(loader)),
        lambda: loader.set_epoch(5),
        lambda: loader.load_state_dict(loader.state_dict()),
    ]:
        old = iter(loader)
        next(old)
        move()
        with pytest.raises(RuntimeError):
            next(old)


def test_batch_gives_any_batch_of_the_current_epoch(pets):
    options = {"rank": 1, "world_size": 2, "batch_size": 4}
    reference, loader = (training_loader(pets.dataset, **options) for _ in range(2))
    for epoch in [0, 3]:
        reference.set_epoch(epoch)
        loader.set_epoch(epoch)
        expected = list(reference)
        for index in [6, 0, 1, 1, 5, 2, 3, 4]:
            assert samples([loader.batch(index)]) == samples([expected[index]])


def test_batch_does_not_disturb_a_pass(pets):
    loader = training_loader(pets.dataset)
    batches = []
    for batch in loader:
        batches.append(batch)
        loader.batch(3)
    assert samples(batches) == samples(training_loader(pets.dataset))


def test_batch_beyond_the_epoch_is_an_index_error(pets):
    with pytest.raises(IndexError):
        training_loader(pets.dataset).batch(7)
