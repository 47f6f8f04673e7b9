"""Several views of a record."""

import numpy as np
import pytest

import images
import stoker
from stoker import transforms as T
from support import MEAN, STD, assert_same, load


def views(dataset, transform, fields=("image",), **options):
    with stoker.Loader(dataset, 64, transform=transform, fields=fields, **options) as loader:
        return loader.batch(0)


def test_each_view_is_what_its_steps_give_alone(pets):
    each = [[T.Crop(1, 2, 9, 9)], [T.Resize((20, 30)), T.RandomInvert(1)], [T.CenterCrop(33)]]
    results, labels = views(pets.dataset, T.Views(*each), ("image", "label"))
    assert isinstance(results, tuple)
    assert labels.tolist() == list(pets.dataset.targets)
    for result, steps in zip(results, each, strict=True):
        assert_same(result, load(pets.dataset, steps))


def test_steps_before_and_after_views_are_done_for_each(pets):
    before, after = T.Resize((20, 30)), T.Normalize(MEAN, STD)
    each = [[], T.CenterCrop(8)]
    (results,) = views(pets.dataset, T.Compose([before, T.Views(*each), after]))
    for result, steps in zip(results, each, strict=True):
        assert_same(result, load(pets.dataset, [before, steps, after]))


def test_count_repeats_each_view_in_a_row(pets):
    (results,) = views(pets.dataset, T.Views(T.CenterCrop(4), T.CenterCrop(6), count=2))
    assert [result.shape[1] for result in results] == [4, 4, 6, 6]


def test_one_view_is_still_a_tuple(pets):
    ((only,),) = views(pets.dataset, T.Views(T.CenterCrop(4)))
    assert only.shape == (53, 4, 4, 3)


def test_views_draw_apart_and_each_has_its_mask():
    marked = np.broadcast_to(images.coordinates(200, 200), (64, 200, 200, 3))
    dataset = stoker.Dataset.from_arrays(marked, masks=marked[..., 0])
    transform = T.Views(T.RandomCrop(8), count=2)
    crops, masks = views(dataset, transform, ("image", "mask"), threads=1)
    for crop, mask in zip(crops, masks, strict=True):
        np.testing.assert_array_equal(mask, crop[..., 0])
    assert abs(np.corrcoef(*(crop[:, 0, 0, 0] for crop in crops))[0, 1]) < 0.4
    assert_same(np.stack(views(dataset, transform, threads=3)[0]), np.stack(crops))


TWO = T.Views(T.CenterCrop(4), count=2)


@pytest.mark.parametrize("transform", [[TWO, TWO], T.Views(TWO), T.RandomApply([TWO])])
def test_a_transform_has_one_views_at_its_top(pets, transform):
    with pytest.raises(ValueError, match="one Views"):
        views(pets.dataset, transform)
