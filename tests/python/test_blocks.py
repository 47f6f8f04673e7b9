"""shuffle="blocks", as Python sees it. The C tests have its properties and its reads."""

import itertools
import json
import warnings

import numpy as np
import pytest

import images
import stoker
from stoker import transforms as T
from support import assert_same, indices

SIZE = 240


@pytest.fixture(scope="module")
def files():
    return {f"{n % 4}/{n}.png": images.png(np.full((8, 8, 3), n, np.uint8)) for n in range(SIZE)}


@pytest.fixture(scope="module")
def mixed(pack, files):
    return pack(files, shuffle=True, shard_size="8K").dataset


def blocks(dataset, batch_size=7, fields=("index",), **options):
    return stoker.Loader(dataset, batch_size, shuffle="blocks", fields=fields, **options)


@pytest.mark.filterwarnings("ignore:read_ahead is too small")
def test_ranks_that_differ_in_memory_resume_each_others_states_again_and_again(mixed):
    seen, state = [], None
    memories = itertools.cycle(["16K", "256M", "8K", "1G", "64K", 1])
    for ranks, batch_size in (1, 4), (2, 9), (3, 5), (1, 2), (5, 3), (4, 50):
        for rank in range(ranks):
            options = {"rank": rank, "world_size": ranks, "read_ahead": next(memories)}
            loader = blocks(mixed, batch_size, ("image", "index", "valid"), **options)
            if state:
                loader.load_state_dict(json.loads(state))
            for _, (pixels, index, valid) in zip(range(3), loader, strict=False):
                assert_same(pixels, np.stack([mixed[n][0] for n in index]))
                seen += index[valid].tolist()
        state = json.dumps(loader.state_dict())
    assert sorted(seen) == list(range(SIZE))


def test_a_rank_with_too_little_memory_for_its_window_is_warned_and_gets_the_same_records(mixed):
    options = {"fields": ("index", "image"), "rank": 1, "world_size": 2}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        usual = indices(blocks(mixed, **options))
        indices(blocks(mixed, fields=("index", "image"), read_ahead="16K"))  # its window shrinks
    with pytest.warns(UserWarning, match="read_ahead is too small.*256M"):
        assert indices(blocks(mixed, read_ahead="16K", **options)) == usual


def test_any_batch_can_be_had_by_its_number(mixed):
    steps = T.Views(T.RandomCrop(4), T.RandomCrop(6))
    loader = blocks(mixed, fields=("image", "index"), transform=[steps], drop_last=True)
    by_number = [loader.batch(number) for number in range(len(loader))]
    assert len(by_number) == SIZE // 7
    for (views, index), (expected, expected_index) in zip(loader, by_number, strict=True):
        for got, wanted in zip((*views, index), (*expected, expected_index), strict=True):
            assert_same(got, wanted)


def test_each_epoch_of_arrays_has_another_order():
    loader = blocks(stoker.Dataset.from_arrays(np.zeros((SIZE, 2, 2), np.uint8)))
    first, second = indices(loader), indices(loader)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(SIZE))


def test_a_data_set_sorted_by_class_gets_a_warning(pack, files):
    dataset = pack(files).dataset
    with pytest.warns(UserWarning, match="sorted by class.*pack --shuffle"):
        list(blocks(dataset))


def test_mixed_classes_get_no_warning_even_if_one_is_most_of_them(mixed):
    labels = (np.random.default_rng(0).random(SIZE) < 0.05).astype(np.int64)
    lopsided = stoker.Dataset.from_arrays(np.zeros((SIZE, 2, 2), np.uint8), labels)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(indices(blocks(mixed))) == len(indices(blocks(lopsided))) == SIZE


def test_weights_and_states_of_a_full_shuffle_are_refused(mixed):
    with pytest.raises(ValueError, match="weights"):
        blocks(mixed, weights=np.ones(SIZE))
    with pytest.raises(ValueError, match="another shuffle setting"):
        blocks(mixed).load_state_dict(stoker.Loader(mixed, shuffle=True).state_dict())
