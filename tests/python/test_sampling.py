"""Dataset.split, and weighted sampling."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stoker


def records(count, labels=None, **fields):
    x = np.zeros((count, 1, 1), np.uint8)
    return stoker.Dataset.from_arrays(x, labels, number=np.arange(count), **fields)


def numbers(parts):
    return [part.column("number").tolist() for part in parts]


def drawn(dataset, **options):
    loader = stoker.Loader(dataset, 1000, fields=("index",), **options)
    return np.concatenate([indices for (indices,) in loader])


@pytest.mark.parametrize(
    ("sizes", "lengths"),
    [
        ((0.8, 0.2), [42, 11]),
        (([0.7, 0.2, 0.1],), [37, 11, 5]),
        ((0.1,), [5, 48]),
        ((0.998, 0.001, 0.001), [51, 1, 1]),
        ((1.0, 0), [53, 0]),
        ((50, 0, 3), [50, 0, 3]),
        ((3,), [3, 50]),
    ],
    ids=str,
)
@pytest.mark.parametrize("stratify", [False, True])
def test_parts_have_their_sizes_and_every_record_once(pets, sizes, lengths, stratify):
    parts = pets.dataset.split(*sizes, stratify=stratify)
    assert [len(part) for part in parts] == lengths
    assert sorted(key for part in parts for key in part.keys) == list(pets.files)
    assert all(part.classes == pets.dataset.classes for part in parts)


def test_a_seed_gives_the_same_split_for_good():
    dataset = records(20, np.arange(20) % 3, pair=np.arange(20) // 2)
    splits = [{}, {"seed": 2**64 - 1}, {"stratify": True}, {"stratify": True, "groups": "pair"}]
    held = [numbers(dataset.split(0.2, **options))[0] for options in splits]
    assert held == [[5, 11, 12, 19], [8, 11, 18, 19], [9, 11, 12, 19], [8, 9, 10, 11]]


def test_every_record_is_as_likely_to_be_held_out():
    dataset = records(10)
    held = [numbers(dataset.split(3, seed=seed))[0] for seed in range(500)]
    assert np.abs(np.bincount(np.ravel(held)) - 150).max() < 40


@settings(max_examples=40)
@given(st.lists(st.integers(5, 300), min_size=1, max_size=8), st.integers(0, 99))
def test_stratified_parts_have_their_share_of_every_class(class_sizes, seed):
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    for part in records(len(labels), labels).split(0.6, 0.25, 0.15, stratify=True, seed=seed):
        counts = np.bincount(part.targets, minlength=len(class_sizes))
        assert np.abs(counts - np.multiply(class_sizes, len(part) / len(labels))).max() < 3


def test_rare_classes_are_always_trained_on_and_shared_among_the_other_parts():
    labels = np.concatenate([np.arange(100), np.repeat(np.arange(100, 400), 3), [400] * 3000])
    test, train, validation = records(4000, labels).split(0.1, 0.8, 0.1, stratify=True)
    assert set(train.targets) == set(labels)
    assert all(60 < np.sum(part.targets < 400) < 120 for part in [test, validation])


def test_strata_may_be_a_field_an_array_or_one_hot_rows():
    kinds = np.arange(40) % 4
    dataset = records(40, np.eye(4)[kinds], kind=kinds)
    for stratify in [True, "kind", [f"k{kind}" for kind in kinds]]:
        _, held = dataset.split(0.8, stratify=stratify)
        assert np.bincount(held.column("kind")).tolist() == [2] * 4


@pytest.mark.parametrize("stratify", [False, True])
def test_groups_stay_together_by_default(stratify):
    rng = np.random.default_rng(0)
    products = rng.permutation(np.repeat(np.arange(400) * 1001, rng.integers(1, 5, 400)))
    dataset = records(len(products), products % 10, group=products)
    train, held = dataset.split(0.75, stratify=stratify)
    assert not set(train.column("group")) & set(held.column("group"))
    assert abs(len(held) - len(products) / 4) <= 3
    if stratify:
        assert np.abs(np.bincount(held.targets) - np.bincount(products % 10) / 4).max() <= 4
    assert numbers(dataset.split(0.75, stratify=stratify, groups=products)) == numbers(
        [train, held]
    )
    train, held = dataset.split(0.75, groups=False)
    assert set(train.column("group")) & set(held.column("group"))


def test_one_large_group_leaves_no_part_empty():
    dataset = records(102, group=[0] * 100 + [1, 2])
    for seed in range(6):
        assert sorted(map(len, dataset.split(0.8, 0.1, 0.1, seed=seed))) == [1, 1, 100]


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ((), {}, "needs sizes"),
        ((0.8, 0.1), {}, "add up to 1"),
        ((2, 1), {}, "add up to the 4 records"),
        ((3, 0.25), {}, "all fractions"),
        ((float("nan"),), {}, "all fractions"),
        ((0.2,) * 5, {}, "too few"),
        ((0.5,), {"groups": [1] * 4}, "only 1 group"),
        ((0.5,), {"groups": [1, 2]}, "groups needs 4 values"),
        ((0.5,), {"groups": "patient"}, "no field 'patient'"),
        ((0.5,), {"stratify": [0.1, 0.2, 0.3, 0.4]}, "digitize"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(sizes, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        records(4).split(*sizes, **options)


def test_samples_follow_their_weights():
    indices = drawn(records(4), weights=[1, 0, 3, 6], epoch_size=20_000)
    assert len(indices) == 20_000
    assert np.bincount(indices) / 20_000 == pytest.approx([0.1, 0, 0.3, 0.6], abs=0.015)
    assert 1 not in indices


def test_balanced_weights_give_each_class_the_same_share_and_no_class_none():
    labels = np.repeat([0, 1, 3, -1], [5000, 950, 40, 10])
    dataset = stoker.Dataset.from_arrays(np.zeros((6000, 1, 1), np.uint8), labels, classes=range(4))
    shares = np.bincount(labels[drawn(dataset, weights="balanced")]) / 6000
    assert shares == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3], abs=0.025)


def test_weighted_epochs_differ_resume_and_are_shared_among_ranks():
    dataset, options = records(50), {"weights": np.arange(50), "epoch_size": 60}
    whole = drawn(dataset, **options)
    assert list(drawn(dataset, **options, rank=1, world_size=2)) == list(whole[1::2])
    loader, resumed = (stoker.Loader(dataset, 30, fields=("index",), **options) for _ in range(2))
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    assert [list(indices) for (indices,) in resumed] == [list(whole[30:])]
    assert list(next(iter(resumed))[0]) != list(whole[:30])


@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"pad": True}, {"weights": [1] * 11}])
@pytest.mark.parametrize("rank", [0, 2])
def test_a_loader_knows_how_many_samples_it_gives(options, rank):
    loader = stoker.Loader(records(11), 2, rank=rank, world_size=3, **options)
    assert loader._samples() == sum(len(images) for (images,) in loader)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "even"},
        {"weights": "balanced"},
        {"weights": [1, 2]},
        {"weights": [0, 0, 0]},
        {"weights": [1, -1, 1]},
        {"weights": [1, np.nan, 1]},
        {"epoch_size": 5},
    ],
    ids=str,
)
def test_unusable_weights_are_refused(options):
    with pytest.raises((TypeError, ValueError), match="weight"):
        stoker.Loader(records(3, [0.5, 1.5, 2.5]), **options)
