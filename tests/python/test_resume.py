"""state_dict and load_state_dict."""

import itertools
import json

import pytest

from support import samples, training_loader


@pytest.fixture(scope="module")
def epochs(pets):
    loader = training_loader(pets.dataset)
    return [samples(loader) for _ in range(4)]


def state_after(dataset, epoch, batches, **options):
    """As it comes back from a checkpoint in JSON."""
    loader = training_loader(dataset, **options)
    loader.set_epoch(epoch)
    assert len(list(itertools.islice(loader, batches))) == batches
    return json.loads(json.dumps(loader.state_dict()))


def resume(dataset, state, **options):
    loader = training_loader(dataset, **options)
    loader.load_state_dict(state)
    return loader


@pytest.mark.parametrize("taken", [0, 1, 4, 6])
def test_resuming_gives_the_rest_of_the_epoch_and_then_the_next(pets, epochs, taken):
    loader = resume(pets.dataset, state_after(pets.dataset, 1, taken, prefetch=5), threads=3)
    assert samples(loader) == epochs[1][8 * taken :]
    assert samples(loader) == epochs[2]


def test_a_state_saved_at_an_epochs_last_batch_resumes_with_an_empty_pass(pets):
    loader, resumed = training_loader(pets.dataset), training_loader(pets.dataset)
    states = [loader.state_dict() for _ in loader]
    resumed.load_state_dict(states[-1])
    assert list(resumed) == []
    assert samples(resumed) == samples(loader)


def test_a_state_from_the_last_batch_repeats_and_loses_nothing(pets, epochs):
    loader = resume(pets.dataset, state_after(pets.dataset, 1, 7))
    assert (samples(loader) or samples(loader)) == epochs[2]


def test_a_state_from_between_passes_starts_the_next_epoch(pets, epochs):
    first = training_loader(pets.dataset)
    list(first)
    assert samples(resume(pets.dataset, first.state_dict())) == epochs[1]


def test_a_loop_that_sets_each_epoch_keeps_the_restored_place(pets, epochs):
    loader = resume(pets.dataset, state_after(pets.dataset, 2, 3))
    for epoch, expected in [(2, epochs[2][24:]), (3, epochs[3]), (2, epochs[2])]:
        loader.set_epoch(epoch)
        assert samples(loader) == expected


def test_the_state_brings_its_seed(pets, epochs):
    assert samples(resume(pets.dataset, state_after(pets.dataset, 0, 2), seed=99)) == epochs[0][16:]


def test_a_running_loader_can_go_back_to_a_state(pets, epochs):
    loader = training_loader(pets.dataset)
    list(loader)
    next(iter(loader))
    loader.load_state_dict(state_after(pets.dataset, 0, 2))
    assert samples(loader) == epochs[0][16:]


def test_resuming_twice_in_one_epoch_loses_nothing(pets, epochs):
    second = resume(pets.dataset, state_after(pets.dataset, 0, 2), batch_size=5)
    taken = samples(itertools.islice(second, 3))
    assert taken + samples(resume(pets.dataset, second.state_dict())) == epochs[0][16:]


@pytest.mark.parametrize(("world_size", "batch_size"), [(3, 4), (1, 8), (2, 5), (5, 3)])
@pytest.mark.parametrize("saved_by", [0, 2])
def test_any_rank_resumes_any_number_of_ranks(pets, epochs, saved_by, world_size, batch_size):
    state = state_after(pets.dataset, 1, 2, rank=saved_by, world_size=3, batch_size=4, pad=False)
    options = {"world_size": world_size, "batch_size": batch_size, "pad": False}
    ranks = [resume(pets.dataset, state, rank=rank, **options) for rank in range(world_size)]
    assert sorted(row for loader in ranks for row in samples(loader)) == sorted(epochs[1][24:])
    assert [samples(loader) for loader in ranks] == [
        epochs[2][rank::world_size] for rank in range(world_size)
    ]


def test_padded_ranks_stay_in_step_after_their_number_changes(pets):
    state = state_after(pets.dataset, 0, 3, batch_size=3)
    ranks = [resume(pets.dataset, state, rank=rank, world_size=5) for rank in range(5)]
    assert [len(samples(loader)) for loader in ranks] == [9] * 5


def test_a_state_is_refused_by_other_records_or_another_shuffle_mode(pets, pack):
    state = state_after(pets.dataset, 0, 1)
    same_size = pack(dict.fromkeys(pets.files, pets.files["birds/00.jpg"])).dataset
    for dataset in [same_size, pets.dataset.subset(range(52, -1, -1))]:
        with pytest.raises(ValueError, match=r"record|data set"):
            resume(dataset, state)
    with pytest.raises(ValueError, match="shuffl"):
        resume(pets.dataset, state, shuffle=False)


def test_a_broken_state_is_refused_and_leaves_the_loader_as_it_was(pets, epochs):
    loader, good = training_loader(pets.dataset), state_after(pets.dataset, 1, 1)
    for state in [{}, None, [1], *[good | {name: [-1]} for name in good]]:
        with pytest.raises((ValueError, TypeError)):
            loader.load_state_dict(state)
    assert samples(loader) == epochs[0]
