"""What a batch holds: its default fields, one-hot labels, views, lists and batch_function."""

import numpy as np
import pytest

import images
import stoker
from stoker import transforms as T
from support import assert_same, python

X = np.stack([images.photo(8, 10, seed) for seed in range(7)])
LABELS = np.arange(7) % 3
MASKS = X[..., 0]


@pytest.fixture(scope="module")
def captioned(tmp_path_factory):
    items = ({"image": X[i], "caption": f"número {i}", "blob": bytes([i])} for i in range(7))
    return stoker.pack(items, tmp_path_factory.mktemp("captioned") / "out")


@pytest.mark.parametrize(
    ("arrays", "fields"),
    [
        ({}, ("image",)),
        ({"y": LABELS, "extra": LABELS}, ("image", "label")),
        ({"masks": MASKS}, ("image", "mask")),
        ({"masks": MASKS, "y": [-1] * 7, "classes": []}, ("image", "mask")),
        ({"masks": MASKS, "y": LABELS}, ("image", "mask", "label")),
    ],
)
def test_the_default_fields_suit_the_data_set(arrays, fields):
    loader = stoker.Loader(stoker.Dataset.from_arrays(X, **arrays))
    assert (loader.fields, len(loader.batch(0))) == (fields, len(fields))


@pytest.mark.parametrize(("one_hot", "width"), [(True, 3), (5, 5)])
def test_labels_come_one_hot_on_request(one_hot, width):
    loader = stoker.Loader(stoker.Dataset.from_arrays(X, LABELS), 7, one_hot=one_hot)
    assert_same(loader.batch(0)[1], np.eye(width, dtype=np.float32)[LABELS])


def test_mixing_takes_the_width_of_the_labels_from_its_step():
    dataset, mix = stoker.Dataset.from_arrays(X, LABELS), [T.ToTensor(), T.MixUp(num_classes=6)]
    assert stoker.Loader(dataset, 7, transform=mix).batch(0)[1].shape == (7, 6)
    with pytest.raises(ValueError, match="num_classes"):
        stoker.Loader(dataset, transform=mix, one_hot=4)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (LABELS, {"one_hot": 2}),
        (LABELS, {"one_hot": "yes"}),
        (LABELS - 5, {"one_hot": True}),
        (LABELS / 2, {"one_hot": True}),
        (LABELS, {"ignore_value": 256}),
        (LABELS, {"ignore_value": -100}),
        (LABELS, {"batch_function": "flip"}),
    ],
)
def test_an_option_that_cannot_apply_is_named(labels, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        stoker.Loader(stoker.Dataset.from_arrays(X, labels, masks=MASKS), **options)


def test_views_make_a_tuple_of_each_image_and_mask():
    dataset = stoker.Dataset.from_arrays(X, LABELS, masks=MASKS)
    views = T.Views(T.Crop(0, 0, 4, 4), T.Crop(2, 3, 5, 6))
    loader = stoker.Loader(dataset, 7, transform=views, fields=("mask", "label", "image"))
    masks, labels, pictures = next(iter(loader))
    assert_same(labels, LABELS)
    for (first, second), whole in [(masks, MASKS), (pictures, X)]:
        assert_same(first, whole[:, :4, :4])
        assert_same(second, whole[:, 2:7, 3:9])


@pytest.mark.parametrize(
    "options", [{}, {"shuffle": True, "rank": 1, "world_size": 2}, {"weights": range(7)}], ids=str
)
def test_text_and_bytes_come_as_lists_beside_their_own_rows(captioned, options):
    fields = ("caption", "index", "blob")
    loader = stoker.Loader(captioned, 3, fields=fields, **options)
    other = stoker.Loader(captioned, 3, fields=fields, seed=99, **options)
    batches = [*loader, loader.batch(1), *loader, next(iter(other))]
    loader.load_state_dict(other.state_dict())
    for captions, indices, blobs in [*batches, *loader]:
        assert captions == [f"número {i}" for i in indices]
        assert blobs == [bytes([i]) for i in indices]


def test_a_batch_whose_text_fails_is_not_passed_over(captioned, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    loader = stoker.Loader(captioned, 2, fields=("caption",))
    batches, state = iter(loader), loader.state_dict()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("stoker._assembly._split", interrupt)
        next(batches)
    assert loader.state_dict() == state
    assert next(batches) == (["número 0", "número 1"],)


def test_a_batch_function_replaces_every_batch():
    dataset = stoker.Dataset.from_arrays(X, LABELS)
    loader = stoker.Loader(dataset, 4, batch_function=lambda batch: {"y": list(batch[1] + 1)})
    assert list(loader) == [{"y": [1, 2, 3, 1]}, {"y": [2, 3, 1]}]
    assert loader.batch(1) == {"y": [2, 3, 1]}


def test_a_batch_function_cannot_quietly_end_the_epoch():
    loader = stoker.Loader(stoker.Dataset.from_arrays(X), batch_function=lambda _: next(iter([])))
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(loader)


def test_an_unknown_field_of_a_record_is_named_beside_the_known_ones(captioned):
    with pytest.raises(ValueError, match=r"captoin.*caption"):
        captioned.get(0, "captoin")


def test_an_adapter_is_imported_only_when_it_is_used():
    code = """
        import types
        assert not {"stoker.torch", "stoker.keras", "stoker.jax"} & set(sys.modules)
        sys.modules["stoker.jax"] = types.ModuleType("stand-in")
        print(stoker.jax.__name__, hasattr(stoker, "tensorflow"))
    """
    assert python(code).stdout.split() == ["stand-in", "False"]
