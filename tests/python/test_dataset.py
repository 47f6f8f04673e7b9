"""Dataset and its subsets."""

import gc
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import images
import stoker
from stoker import transforms as T
from support import assert_same, load, python, samples, training_loader


def test_a_dataset_describes_its_records(pets):
    dataset = stoker.Dataset(str(pets.path))
    assert len(dataset) == 53
    assert dataset.classes == ["birds", "cats", "dogs"]
    assert dataset.class_to_idx == {"birds": 0, "cats": 1, "dogs": 2}
    assert list(dataset.targets) == [number // 20 for number in range(53)]
    assert list(dataset.keys) == sorted(pets.files)


@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("transform", "go to the loader"),
        ("transforms", "go to the loader"),
        ("target_transform", "batch_function"),
        ("targets", "subset.*batch_function"),
        ("classes", "classes_from"),
        ("class_to_idx", "classes_from"),
    ],
)
def test_setting_what_no_loader_would_follow_is_refused(pets, name, way_out):
    for dataset in [stoker.Dataset(pets.path), pets.dataset.subset([0])]:
        with pytest.raises(AttributeError, match=f"{name} can't be set.*{way_out}"):
            setattr(dataset, name, [])


def test_a_transform_for_the_dataset_is_sent_to_the_loader(pets):
    flip = T.RandomHorizontalFlip()
    for make in [
        lambda: stoker.Dataset(pets.path, flip),
        lambda: stoker.Dataset(pets.path, transform=flip),
        lambda: stoker.Dataset(pets.path, target_transform=int),
        lambda: stoker.Dataset.from_arrays(np.zeros((1, 2, 2), np.uint8), transform=flip),
    ]:
        with pytest.raises(TypeError, match=r"takes no \w*transform.*the loader"):
            make()


def test_indexing_gives_the_whole_image_and_its_label(pets):
    expected = pets.decode()
    for index in [0, 6, 52, -1, -53, np.int64(25)]:
        image, label = pets.dataset[index]
        assert_same(image, expected[index])
        assert label == index % 53 // 20
    assert len(list(pets.dataset)) == 53


@pytest.mark.parametrize("index", [53, -54, 2**70])
def test_indexing_beyond_the_records_is_an_index_error(pets, index):
    with pytest.raises(IndexError):
        pets.dataset[index]


def test_many_threads_may_read_one_dataset(pets):
    dataset, expected = stoker.Dataset(pets.path), pets.decode()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(dataset.__getitem__, list(range(53)) * 8))
    for (image, _), wanted in zip(results, expected * 8, strict=True):
        assert_same(image, wanted)


@pytest.mark.parametrize(
    "chosen", [[52, 3, 3, 20], range(50, 10, -7), np.arange(53, dtype=np.uint8)[::2]], ids=type
)
def test_a_subset_has_those_records_in_that_order(pets, chosen):
    subset, keys, expected = pets.dataset.subset(chosen), list(pets.files), pets.decode()
    assert isinstance(subset, stoker.Dataset)
    assert subset.classes == pets.dataset.classes
    assert list(subset.keys) == [keys[index] for index in chosen]
    assert list(subset.targets) == [index // 20 for index in chosen]
    for (image, _), index in zip(subset, chosen, strict=True):
        assert_same(image, expected[index])


def test_a_subset_of_a_subset_counts_within_it(pets):
    keys = list(pets.files)
    assert list(pets.dataset.subset([40, 5, 21]).subset([2, 0]).keys) == [keys[21], keys[40]]


def test_an_empty_subset_gives_no_batches(pets):
    loader = training_loader(pets.dataset.subset([]))
    assert (len(loader), list(loader), list(loader)) == (0, [], [])


@pytest.mark.parametrize("chosen", [[53], [0, -54], [1.5], [[1, 2]], "12", None], ids=repr)
def test_a_subset_refuses_what_is_not_a_record_number(pets, chosen):
    with pytest.raises((IndexError, ValueError, TypeError)):
        pets.dataset.subset(chosen)


def test_subsets_and_loaders_outlive_their_dataset(pets):
    subset = stoker.Dataset(pets.path).subset(range(53))
    loader = training_loader(stoker.Dataset(pets.path))
    gc.collect()
    assert samples(training_loader(subset)) == samples(loader)


def test_pickling_keeps_the_subset_and_the_exif_mode(pack):
    packed = pack([images.turned_jpeg(images.photo(10, 20, seed), 6) for seed in range(3)])
    subset = stoker.Dataset(packed.path, exif="ignore").subset([2, 1, 0]).subset([0, 2])
    assert_same(load(pickle.loads(pickle.dumps(subset))), np.stack(packed.decode(False))[[2, 0]])


def test_a_pickled_or_forked_dataset_never_becomes_what_was_packed_over_it(tmp_path):
    code = """
        import os, pickle, numpy as np
        def pack(level):
            x = np.full((4, 2, 2), level, np.uint8)
            return stoker.pack(x, sys.argv[1], overwrite=True, progress=False)
        def attempt(use):
            try:
                print(len(use()))
            except stoker.Error as error:
                print("packed again" in str(error))
        subset = pack(1).subset([3, 0])
        pickled = pickle.dumps(subset)
        for level in [1, 2]:
            pack(level)
            attempt(lambda: pickle.loads(pickled))
            if os.fork() == 0:
                attempt(lambda: subset)
                os._exit(0)
            os.wait()
    """
    assert python(code, tmp_path / "out").stdout.split() == ["2", "2", "True", "True"]


def test_a_dataset_can_be_moved_and_shared_with_other_files(pets, tmp_path):
    copy = shutil.copytree(pets.path, tmp_path / "другое имя")
    (copy / "99999-0123456789abcdef.shard").write_bytes(b"not in the manifest")
    assert samples(training_loader(copy)) == samples(training_loader(pets.path))


def test_a_relative_path_survives_a_change_of_directory(pets, monkeypatch, tmp_path):
    monkeypatch.chdir(pets.path.parent)
    dataset = stoker.Dataset(pets.path.name)
    monkeypatch.chdir(tmp_path)
    assert samples(training_loader(dataset)) == samples(training_loader(pets.path))
