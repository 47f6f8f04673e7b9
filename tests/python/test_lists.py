"""Text, bytes and arrays of any length: the workers deliver them, and Python gets lists."""

import re
import shutil
import warnings

import numpy as np
import pytest

import format_reader
import images
import stoker
from servers import Server, isolate
from stoker import Field
from stoker import transforms as T
from support import assert_same, flip_bit, python
from test_cuda import load_driver

COUNT = 40
LISTED = ("caption", "blob", "boxes")
FIELDS = {
    "image": "image",
    "caption": "text",
    "blob": "bytes",
    "boxes": Field("array", "float32", (-1, 2)),
}


def values(number):
    """Each field is in turn absent, empty, short, and longer than a chunk."""
    sizes = [(None, 0, 1 + number, 20_000)[(number + turn) % 4] for turn in range(3)]
    rng = np.random.default_rng(number)
    makers = [
        lambda size: f"{number}☕\0" * size,
        rng.bytes,
        lambda size: rng.random((size, 2), "f"),
    ]
    return {
        name: None if size is None else make(size)
        for name, make, size in zip(LISTED, makers, sizes, strict=True)
    }


def jpeg(number):
    return images.save(images.photo(24, 32, number), "JPEG")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    out = tmp_path_factory.mktemp("lists") / "set"
    items = ({"image": jpeg(number)} | values(number) for number in range(COUNT))
    stoker.pack(items, out, fields=FIELDS, shard_size="1M")
    return out


@pytest.fixture
def server(path, tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    with Server(path.parent) as running:
        yield running


def load(dataset, *others, **options):
    return stoker.Loader(dataset, 7, fields=(*LISTED, "index", *others), **options)


def assert_beside_their_rows(batch):
    captions, blobs, boxes, indices, *_ = batch
    wanted = [values(index) for index in indices.tolist()]
    assert captions == [each["caption"] for each in wanted]
    assert blobs == [each["blob"] for each in wanted]
    assert {type(blob) for blob in blobs} <= {bytes, type(None)}
    for got, each in zip(boxes, wanted, strict=True):
        if each["boxes"] is None:
            assert got is None
        else:
            assert_same(got, each["boxes"])


@pytest.mark.parametrize(
    "options",
    [
        {"threads": 1},
        {"shuffle": True, "threads": 4, "rank": 2, "world_size": 3},
        {"shuffle": "blocks"},
        {"transform": T.Views(T.RandomCrop(4), T.RandomCrop(6))},
        {"transform": T.CutMix()},
    ],
    ids=["in order", "a rank", "blocks", "views", "mixed"],
)
def test_kept_lists_hold_their_own_rows_values_after_close(path, options):
    with load(path, "image", **options) as loader:
        batches = [*loader, loader.batch(1), *loader]
    assert len(batches) == 2 * len(loader) + 1
    for batch in batches:
        assert_beside_their_rows(batch)


def test_a_batch_may_have_no_value_or_only_empty_ones(path):
    for records in [0, 4], [1, 5]:
        (batch,) = stoker.Loader(stoker.Dataset(path).subset(records), 2, fields=["caption"])
        assert batch == ([values(record)["caption"] for record in records],)


def test_an_array_may_have_no_columns(tmp_path):
    nothing, fields = np.zeros((0, 0), np.int16), {"rows": Field("array", "int16", (-1, 0))}
    dataset = stoker.pack([{"rows": nothing}], tmp_path / "out", fields=fields)
    (([rows],),) = stoker.Loader(dataset)
    assert_same(rows, nothing)


def test_changing_an_array_changes_no_other(path):
    loader = load(path)
    first = loader.batch(0)
    first[2][0][:] = -1
    assert_same(first[2][1], values(1)["boxes"])
    assert_beside_their_rows(loader.batch(0))


def test_labels_of_no_fixed_size_are_not_left_unmixed(tmp_path):
    items = [{"image": jpeg(0), "label": "a dog"}]
    dataset = stoker.pack(items, tmp_path / "out", fields={"image": "image", "label": "text"})
    with pytest.raises(ValueError, match="can't blend labels that have no fixed size"):
        stoker.Loader(dataset, transform=T.MixUp())


def damaged(path, folder):
    """A copy in which a record's blob is corrupt, after its caption has been read."""
    copy = shutil.copytree(path, folder / "damaged")
    shard = format_reader.read_dataset(copy)[2].shard
    flip_bit(shard, shard.read_bytes().index(values(2)["blob"][-100:]))
    return copy


@pytest.mark.filterwarnings("ignore:.*was skipped")
def test_a_corrupt_value_is_an_error_or_takes_its_whole_row_with_it(path, tmp_path):
    copy = damaged(path, tmp_path)
    with pytest.raises(stoker.CorruptError, match="record 2 "):
        load(copy).batch(0)
    for seed in range(8):  # so that substitutes have, and lack, each field
        batch = load(copy, "valid", on_error="skip", seed=seed).batch(0)
        assert batch[-1].tolist() == [row != 2 for row in range(7)]
        assert_beside_their_rows(batch)


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_the_records_of_a_url_are_asked_for_once(path, server, shuffle):
    with load(f"{server.url}/set", "image", shuffle=shuffle) as loader:
        for batch in loader:
            assert_beside_their_rows(batch)
    starts = {(each.shard.name, each.head.start) for each in format_reader.read_dataset(path)}
    asked = [
        (each.target.rpartition("/")[2], int(re.findall(r"\d+", each.headers["range"])[0]))
        for each in server.requests
    ]
    # A tenth of the next epoch may have been read ahead.
    assert 0 < sum(start in starts for start in asked) <= COUNT + COUNT // 10


def check_on_a_gpu(path):
    warnings.filterwarnings("ignore", ".*was skipped")
    driver = load_driver()
    for place in {"decode": "gpu"}, {"decode": "cpu"}, {"device": "cpu", "pin_memory": True}:
        options = {"device": "cuda", "gpu_scratch": "2M", "on_error": "skip"} | place
        with load(path, "image", **options) as loader:
            batches = list(loader)
        for batch, on_host in zip(batches, load(path, "image", on_error="skip"), strict=True):
            assert isinstance(batch[-1], np.ndarray) == ("pin_memory" in place)
            assert_beside_their_rows((*batch[:3], on_host[3]))
    assert driver.violation() is None


def test_lists_stay_on_the_host_beside_a_gpus_batches(path, build, tmp_path):
    code = "import test_lists; test_lists.check_on_a_gpu(sys.argv[1])"
    python(code, damaged(path, tmp_path), LD_LIBRARY_PATH=str(build / "tests/c/cuda/driver"))
