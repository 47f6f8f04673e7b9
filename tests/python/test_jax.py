"""stoker.jax.Loader, on two CPU devices. test_examples.py trains with it."""

import numpy as np
import pytest

import stoker
from frameworks import RECORDS, SIDE, bars, damaged_bars, order, records
from stoker import transforms as T
from support import assert_same

# isort: split
import jax
import jax.numpy as jnp

import stoker.jax

PADDED = ("image", "label", "valid", "index")


def test_training_and_evaluation_each_compile_once_and_count_every_record():
    traces = []

    def scores(weights, images):
        traces.append(images.shape)
        return images.reshape(len(images), -1) @ weights

    @jax.jit
    def step(weights, images, labels):
        def loss(weights):
            return -(jax.nn.log_softmax(scores(weights, images)) * labels).mean()

        return weights - 0.3 * jax.grad(loss)(weights)

    @jax.jit
    def count_right(weights, images, labels, valid, _index):
        return ((scores(weights, images).argmax(1) == labels) & valid).sum()

    train = stoker.jax.Loader(bars(), 8, shuffle=True, one_hot=3, transform=T.ToTensor())
    weights = jnp.zeros((SIDE * SIDE * 3, 3))
    for _ in range(4):
        for batch in train:
            weights = step(weights, *batch)
    test = stoker.jax.Loader(bars(), 8, transform=T.ToTensor(), fields=PADDED)
    assert sum(count_right(weights, *batch) for batch in test) == RECORDS
    assert traces == [(8, SIDE, SIDE, 3)] * 2


def test_padding_repeats_real_rows_in_every_view():
    loader = stoker.jax.Loader(bars(10), 8, transform=T.Views([], count=2), fields=PADDED)
    views, labels, valid, index = list(loader)[-1]
    assert all(isinstance(array, jax.Array) for array in (*views, labels, valid, index))
    assert (index.tolist(), valid.tolist()) == ([8, 9] * 4, [True] * 2 + [False] * 6)
    for view in views:
        assert_same(np.asarray(view), np.stack([bars(10)[i][0] for i in index.tolist()]))


def test_records_are_left_out_of_an_evaluation_only_with_a_warning():
    with pytest.warns(UserWarning, match="last 5 records.*valid"):
        assert len(stoker.jax.Loader(bars(), 8)) == 5
    whole = stoker.jax.Loader(bars(), 8, drop_last=False, fields=("index",))
    assert records(whole) == list(range(RECORDS))


def test_batches_go_to_the_device_or_the_sharding():
    first, second = jax.devices()
    rows = jax.NamedSharding(jax.make_mesh((2,), ("rows",)), jax.P("rows"))
    for device, devices in [("cpu", {first}), (second, {second}), (rows, {first, second})]:
        batches = list(stoker.jax.Loader(bars(), 8, device=device, fields=PADDED))
        assert all(array.devices() == devices for batch in batches for array in batch)
        assert records(batches)[:RECORDS] == list(range(RECORDS))
    assert batches[-1][0].addressable_shards[1].data.shape == (4, SIDE, SIDE, 3)
    with pytest.raises(TypeError, match="sharding"):
        stoker.jax.Loader(bars(), 8, device=[first])


def test_every_process_has_as_many_batches_and_valid_marks_each_record_once(monkeypatch):
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    real = []
    for rank in range(2):
        monkeypatch.setattr(jax, "process_index", lambda rank=rank: rank)
        batches = list(stoker.jax.Loader(bars(), 11, fields=PADDED))
        assert len(batches) == 3
        real += [row for *_, valid, index in batches for row in np.asarray(index)[valid]]
    assert sorted(real) == list(range(RECORDS))
    alone = stoker.jax.Loader(bars(), 9, shuffle=True, fields=("index",), world_size=1)
    assert records(alone) == order(bars(), 0)


def test_a_batch_that_comes_by_dlpack_is_copied_and_padded(monkeypatch):
    """That is the way of batches on a GPU."""
    options = {"transform": T.ToTensor(), "dtype": jnp.bfloat16, "fields": PADDED}
    expected = list(stoker.jax.Loader(bars(), 8, **options))
    monkeypatch.setattr(stoker._tensor, "_numpy_dtype", lambda _: None)
    for batch, wanted in zip(stoker.jax.Loader(bars(), 8, **options), expected, strict=True):
        for array, wanted_array in zip(batch, wanted, strict=True):
            assert_same(np.asarray(array), np.asarray(wanted_array))
    tensor, _ = stoker.Loader(bars(), 8).batch(0)
    shared, copy = jax.dlpack.from_dlpack(tensor), stoker.jax._copy_in(tensor)
    assert copy.unsafe_buffer_pointer() != shared.unsafe_buffer_pointer()


def test_an_integer_that_jax_would_wrap_is_refused():
    loader = stoker.jax.Loader(bars(3, serial=np.array([1, 2**40, 3])), 3, fields=("serial",))
    with pytest.raises(OverflowError, match=f"{2**40}.*jax_enable_x64"):
        loader.batch(0)
    with jax.enable_x64():
        assert records(loader) == [1, 2**40, 3]


def test_a_substitute_and_padding_are_both_false_in_valid(tmp_path):
    options = {"fields": PADDED, "shuffle": "blocks", "on_error": "skip", "timeout": 600}
    loader = stoker.jax.Loader(damaged_bars(tmp_path, 5), 8, **options)
    with pytest.warns(UserWarning, match="record 5 "):
        counted = records((index[valid],) for _, _, valid, index in loader)
    assert sorted(counted) == [index for index in range(RECORDS) if index != 5]
