"""stoker.keras.PyDataset. KERAS_BACKEND chooses the back end, which by default is JAX."""

import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stoker
from frameworks import RECORDS, SIDE, bars, damaged_bars, order, records
from stoker import transforms as T
from support import assert_same

# isort: split
import keras

import stoker.keras

BATCHES = 6


def indexed(**options):
    return stoker.keras.PyDataset(bars(), 8, fields=("image", "index"), **options)


def classifier():
    keras.utils.set_random_seed(0)
    layers = [
        keras.Input((SIDE, SIDE, 3)),
        keras.layers.Flatten(),
        keras.layers.Dense(3, "softmax"),
    ]
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.SGD(0.1), "categorical_crossentropy", metrics=["accuracy"])
    return model


def watched(**options):
    """A data set to train on, and the records that it gives in each of its epochs."""
    seen = {}

    def note(batch):
        seen.setdefault(dataset.epoch, []).extend(records([batch]))
        return batch[:2]

    fields = ("image", "label", "index")
    dataset = stoker.keras.PyDataset(
        bars(), 9, transform=T.ToTensor(), fields=fields, one_hot=3, batch_function=note, **options
    )
    return dataset, seen


@pytest.fixture
def out_of_turn(monkeypatch):
    """The batches that were made on demand, which are those that were not prefetched."""
    asked, batch = [], stoker.Loader.batch
    monkeypatch.setattr(stoker.Loader, "batch", lambda self, i: asked.append(i) or batch(self, i))
    return asked


def test_fit_learns_from_prefetched_batches_with_a_new_order_each_epoch(out_of_turn):
    (train, seen), (validation, _) = watched(shuffle=True, workers=4), watched()
    history = classifier().fit(train, validation_data=validation, epochs=5, verbose=0).history
    assert history["val_accuracy"][-1] == 1
    # Keras's look at the data before it trains is all that is made twice.
    assert sorted(seen[0][-RECORDS:]) == list(range(RECORDS))
    assert len(out_of_turn) <= 4
    assert {epoch: seen[epoch] for epoch in seen if epoch} == {
        epoch: order(bars(), epoch) for epoch in range(1, 5)
    }


def test_predict_and_evaluate_match_those_of_arrays():
    model, dataset = classifier(), bars()
    pixels = np.stack([image for image, _ in dataset]) / np.float32(255)
    expected = np.asarray(keras.ops.convert_to_numpy(model(pixels)))
    batches, _ = watched()
    for _ in range(2):
        np.testing.assert_allclose(model.predict(batches, verbose=0), expected, atol=1e-5)
    loss, _ = model.evaluate(batches, verbose=0)
    assert loss == pytest.approx(-np.log(expected[range(RECORDS), batches.classes]).mean(), 1e-4)


@pytest.mark.parametrize("shuffle", [False, True])
def test_an_index_gives_the_loaders_batch_in_any_order(shuffle):
    options = {"shuffle": shuffle, "transform": T.RandomResizedCrop(5)}
    dataset = indexed(**options)
    loader = stoker.Loader(bars(), 8, fields=("image", "index"), **options)
    for epoch in range(2):
        loader.set_epoch(epoch)
        for index in [3, 0, 1, 1, -1, 2, 4, 0, 5]:
            for ours, expected in zip(dataset[index], loader.batch(index), strict=True):
                assert_same(ours, expected)
        dataset.on_epoch_end()
    with pytest.raises(IndexError):
        dataset[BATCHES]


@pytest.mark.parametrize("seed", range(10))
def test_however_keras_asks_an_index_keeps_its_batch_and_each_record_comes_once(seed):
    rng, dataset, given = np.random.default_rng(seed), indexed(shuffle=True), {}
    for turn, index in enumerate([*rng.integers(0, BATCHES, 8), *rng.permutation(BATCHES)]):
        if turn == seed % 4:
            dataset.on_epoch_begin()
        rows = records([dataset[index]])
        assert given.setdefault(index, rows) == rows
    assert sorted(row for rows in given.values() for row in rows) == list(range(RECORDS))


def test_processes_that_share_the_indices_out_get_different_batches(monkeypatch):
    distribution = types.SimpleNamespace(num_data_shards=2, auto_shard_dataset=True)
    monkeypatch.setattr(keras.distribution, "distribution", lambda: distribution)
    given = []
    for share in ([4, 0, 3], [1, 5, 2]):
        dataset = indexed(shuffle=True)
        dataset.on_epoch_begin()
        given += records(dataset[index] for index in share)
    assert sorted(given) == list(range(RECORDS))


def test_under_a_distribution_that_shares_nothing_out_each_replica_gets_its_share(monkeypatch):
    dataset, whole = indexed(shuffle=True), indexed(shuffle=True, world_size=1)
    distribution = types.SimpleNamespace(
        num_data_shards=3, data_shard_id=1, auto_shard_dataset=False
    )
    monkeypatch.setattr(keras.distribution, "distribution", lambda: distribution)
    assert records(dataset) == order(bars(), 0, rank=1, world_size=3)
    assert records(whole) == order(bars(), 0)

    monkeypatch.setattr(keras.distribution, "distribution", lambda: None)  # as other threads see it
    with ThreadPoolExecutor() as pool:
        assert pool.submit(records, dataset).result() == order(bars(), 1, rank=1, world_size=3)


def test_a_probe_ends_no_epoch_but_short_epochs_still_move_on():
    dataset = indexed(shuffle=True)
    epochs = []
    for indices in ([], [0, 1], [], [2], [3], [4, 5]):
        dataset.on_epoch_begin()
        records(dataset[index] for index in indices)
        dataset.on_epoch_end()
        epochs.append(dataset.epoch)
    assert epochs == [0, 0, 0, 1, 1, 2]


def test_each_pass_of_a_plain_loop_is_the_next_epoch():
    dataset = indexed(shuffle=True)
    dataset.set_epoch(3)
    assert [records(dataset), records(dataset)] == [order(bars(), 3), order(bars(), 4)]


def test_the_layout_is_the_one_that_keras_is_set_to(monkeypatch):
    assert indexed()[0][0].shape == (8, SIDE, SIDE, 3)
    monkeypatch.setattr(keras.config, "image_data_format", lambda: "channels_first")
    assert indexed()[0][0].shape == (8, 3, SIDE, SIDE)


def test_it_has_the_attributes_of_a_directory_iterator(pets):
    dataset = stoker.keras.PyDataset(pets.path, 8, transform=T.CenterCrop(8))
    assert dataset.class_indices == {"birds": 0, "cats": 1, "dogs": 2}
    assert (dataset.samples, dataset.num_classes, dataset.batch_size) == (53, 3, 8)
    assert list(dataset.filenames) == list(pets.files)
    assert dataset.classes.tolist() == [number // 20 for number in range(53)]


def test_next_goes_on_through_the_epochs_until_reset():
    dataset = indexed(shuffle=True)
    second = order(bars(), 1)
    assert records(next(dataset) for _ in range(BATCHES + 1)) == order(bars(), 0) + second[:8]
    dataset.reset()
    assert records([next(dataset)]) == second[:8]


def test_a_label_beside_masks_is_not_given_as_a_sample_weight():
    masks = np.random.default_rng(0).integers(0, 2, (RECORDS, SIDE, SIDE), np.uint8)
    _, targets = stoker.keras.PyDataset(bars(masks=masks), 8)[0]
    assert_same(targets, masks[:8])


def test_gpu_batches_for_tensorflow_are_refused(monkeypatch):
    monkeypatch.setattr(keras.config, "backend", lambda: "tensorflow")
    with pytest.raises(ValueError, match="leave device out"):
        indexed(device="cuda")


def test_fit_goes_on_past_a_corrupt_record_with_valid_as_the_weight(tmp_path):
    counted = []

    def note(batch):
        *inputs, valid, index = batch
        counted.extend(index[valid].tolist())
        return *inputs, valid

    options = {"shuffle": "blocks", "on_error": "skip", "timeout": 600, "batch_function": note}
    fields = ("image", "label", "valid", "index")
    path = damaged_bars(tmp_path, 5)
    batches = stoker.keras.PyDataset(path, 8, fields=fields, one_hot=3, **options)
    with pytest.warns(UserWarning, match="record 5 "):
        classifier().fit(batches, epochs=2, verbose=0)
    assert sorted(counted[1 - RECORDS :]) == [index for index in range(RECORDS) if index != 5]
