"""stoker.torch.DataLoader."""

import pickle
import warnings

import numpy as np
import pytest

import stoker
from frameworks import RECORDS, bars, order, records
from stoker import transforms as T
from support import MEAN, STD, assert_same

# isort: split
import torch
from torch.utils import data

import stoker.torch


def indexed(dataset, *arguments, **options):
    if not isinstance(options.get("sampler"), data.DistributedSampler):
        options.setdefault("seed", 0)
    return stoker.torch.DataLoader(dataset, *arguments, fields=("image", "index"), **options)


@pytest.fixture
def join_group(monkeypatch):
    """Stands in for a process group. test_lightning.py and test_examples.py use real ones."""

    def join(rank, world_size):
        monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
        monkeypatch.setattr(torch.distributed, "get_rank", lambda: rank)
        monkeypatch.setattr(torch.distributed, "get_world_size", lambda: world_size)

    return join


def test_a_script_written_for_dataloader_learns():
    torch.manual_seed(0)
    loader = stoker.torch.DataLoader(
        bars(),
        batch_size=8,
        shuffle=True,
        num_workers=4,
        persistent_workers=True,
        prefetch_factor=2,
        worker_init_fn=print,
        collate_fn=data.default_collate,
        transform=[T.RandomHorizontalFlip(), T.ToTensor()],
    )
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 3, 8), torch.nn.Flatten())
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(5):
        for images, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
    assert sum((model(images).argmax(1) == labels).sum() for images, labels in loader) == RECORDS


def test_batches_equal_those_of_pytorchs_own_loader():
    dataset = bars()
    samples = [(torch.from_numpy(image).permute(2, 0, 1) / 255, label) for image, label in dataset]
    theirs = data.DataLoader(samples, 8)
    ours = stoker.torch.DataLoader(dataset, 8, transform=T.ToTensor())
    for our_batch, their_batch in zip(ours, theirs, strict=True):
        torch.testing.assert_close(our_batch, their_batch, rtol=0, atol=0)


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("rank", [0, 3])
def test_lengths_equal_pytorchs(drop_last, rank):
    dataset = bars()
    sampler = data.DistributedSampler(dataset, 4, rank, shuffle=False)
    ours, theirs = (
        kind(dataset, 5, sampler=sampler, drop_last=drop_last)
        for kind in (stoker.torch.DataLoader, data.DataLoader)
    )
    for read in [
        len,
        lambda loader: len(iter(loader)),
        lambda loader: len(loader.sampler),
        lambda loader: len(loader.batch_sampler),
        lambda loader: len(loader.batch_sampler.sampler),
        lambda loader: (loader.dataset, loader.batch_size, loader.drop_last),
    ]:
        assert read(ours) == read(theirs)
    expected = [index for batch in theirs.batch_sampler for index in batch]
    assert records(indexed(dataset, 5, sampler=sampler, drop_last=drop_last)) == expected


def test_masks_are_int64_in_each_view():
    masks = np.random.default_rng(0).integers(0, 300, (RECORDS, 8, 8), np.uint16)
    options = {"fields": ("mask", "image"), "transform": T.Views([], [T.CenterCrop(4)])}
    (whole, centre), views = stoker.torch.DataLoader(bars(masks=masks), 8, **options).batch(0)
    assert_same(whole.numpy(), masks[:8].astype(np.int64))
    assert_same(centre.numpy(), masks[:8, 2:6, 2:6].astype(np.int64))
    assert [view.shape for view in views] == [(8, 3, 8, 8), (8, 3, 4, 4)]


def test_text_stays_a_list(tmp_path):
    samples = [{"image": image, "caption": f"bar {label}"} for image, label in bars(3)]
    loader = stoker.torch.DataLoader(stoker.pack(samples, tmp_path / "out"), 3, fields=["caption"])
    assert list(loader) == [(["bar 0", "bar 1", "bar 2"],)]


@pytest.mark.parametrize("numpy_has_it", [True, False])
def test_bfloat16_is_float32_rounded(numpy_has_it, monkeypatch):
    def load(dtype):
        steps = T.Normalize(MEAN, STD)
        return stoker.torch.DataLoader(bars(), 8, transform=steps, dtype=dtype).batch(0)[0]

    expected = load(torch.float32).bfloat16()
    if not numpy_has_it:  # then batches come by DLPack, as from a GPU
        monkeypatch.setattr(stoker._tensor, "_numpy_dtype", lambda _: None)
    torch.testing.assert_close(load(torch.bfloat16), expected, rtol=0, atol=0)


def test_batch_function_gets_tensors_and_decides_what_the_loop_gets():
    loader = stoker.torch.DataLoader(bars(), 8, batch_function=lambda batch: batch[1].neg())
    assert torch.cat(list(loader)).tolist() == (-bars().targets).tolist()


def test_pinned_batches_come_from_pytorchs_allocator(monkeypatch):
    copies = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        torch.Tensor, "pin_memory", lambda self: copies.append(self.clone()) or copies[-1]
    )
    loader = stoker.torch.DataLoader(
        bars(), 8, pin_memory=True, batch_function=lambda batch: {"x": batch[0], "y": [batch[1]]}
    )
    batch = next(iter(loader))
    assert batch["x"] is copies[0] and batch["y"][0] is copies[1]


def test_pin_memory_without_a_gpu_only_warns(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="no GPU"):
        assert records(indexed(bars(), 8, pin_memory=True)) == list(range(RECORDS))


def test_cuda_is_left_alone_until_the_first_pass_and_is_then_the_current_device(monkeypatch):
    asked = []

    def on_host(dataset, device, **options):
        asked.append(device)
        return stoker.Loader(dataset, **options)

    monkeypatch.setattr(stoker._adapter, "Loader", on_host)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("this starts CUDA"))
    loader = indexed(bars(), 8, True, device=torch.device("cuda"))
    indexed(bars(), 8, pin_memory=True)
    loader.set_epoch(2)
    batches = iter(loader)
    assert (len(loader), asked) == (6, ["cpu", "cpu"])

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    assert records(batches) == order(bars(), 2)
    for device in ("cuda", "cuda:1", 2):
        indexed(bars(), 8, device=device).batch(0)
    assert asked[2:] == ["cuda:3", "cpu", "cuda:3", "cuda:1", "cuda:2"]


def test_set_epoch_on_the_scripts_own_sampler_is_followed():
    dataset = bars()
    sampler = data.DistributedSampler(dataset, num_replicas=2, rank=1, seed=5)
    loader = indexed(dataset, 8, sampler=sampler)
    share = {"rank": 1, "world_size": 2, "seed": 5}
    next(iter(loader))
    for epoch in [0, 7, 7]:
        sampler.set_epoch(epoch)
        assert records(loader) == order(dataset, epoch, **share)
    assert records(loader) == order(dataset, 8, **share)
    loader.sampler.set_epoch(2)
    assert records(loader) == order(dataset, 2, **share)


def test_plain_samplers_and_subsets_are_translated():
    dataset = bars()
    sequential, random = data.SequentialSampler(dataset), data.RandomSampler(dataset)
    assert records(indexed(dataset, 8, sampler=sequential)) == list(range(RECORDS))
    assert records(indexed(dataset, 8, sampler=random)) == order(dataset, 0)
    batches = data.BatchSampler(random, 8, drop_last=True)
    assert records(indexed(dataset, batch_sampler=batches)) == order(dataset, 0)[:40]
    part, _ = data.random_split(dataset, [10, RECORDS - 10])
    ((_, labels),) = stoker.torch.DataLoader(part, 10)
    assert_same(labels.numpy(), dataset.targets[part.indices])


def test_samplers_with_replacement_draw_by_their_weights():
    dataset = bars(3)
    for sampler, shares in [
        (data.WeightedRandomSampler([1, 0, 3], 4000), [0.25, 0, 0.75]),
        (data.RandomSampler(dataset, replacement=True, num_samples=4000), [1 / 3] * 3),
    ]:
        loader = indexed(dataset, 500, sampler=sampler)
        assert len(loader.sampler) == 4000
        np.testing.assert_allclose(np.bincount(records(loader)) / 4000, shares, atol=0.03)


def unseeded(**options):
    return stoker.torch.DataLoader(bars(), 8, True, fields=("index",), **options)


@pytest.mark.parametrize("is_global", [False, True])
def test_each_new_loader_draws_its_seed_from_pytorchs_generator(is_global):
    def two_orders(seed):
        generator = torch.manual_seed(seed) if is_global else torch.Generator().manual_seed(seed)
        return [records(unseeded(generator=None if is_global else generator)) for _ in range(2)]

    first, second = two_orders(1)
    assert first != second
    assert [first, second] == two_orders(1) != two_orders(2)


def test_a_drawn_seed_is_resumed_and_is_not_used_by_one_of_several_ranks(join_group):
    saved, resumed, ranked = unseeded(), unseeded(), unseeded()
    batches = iter(saved)
    next(batches)
    resumed.load_state_dict(saved.state_dict())
    assert [records(resumed), records(resumed)] == [records(batches), records(saved)]
    join_group(1, 2)
    assert records(ranked) == order(bars(), 0, rank=1, world_size=2)


@pytest.mark.parametrize(
    ("options", "way_out"),
    [
        ({"collate_fn": list}, "batch_function"),
        ({"sampler": data.SubsetRandomSampler([1])}, "SubsetRandomSampler.*subset"),
        ({"batch_sampler": [[0, 1]]}, "list.*subset"),
        ({"sampler": data.WeightedRandomSampler([1] * RECORDS, 3, False)}, "replacement=True"),
        ({"sampler": data.RandomSampler(range(RECORDS), num_samples=3)}, "replacement=True"),
        ({"sampler": data.RandomSampler(range(3))}, "same data set"),
        ({"sampler": data.RandomSampler(range(RECORDS)), "shuffle": True}, "excludes"),
        ({"dataset": data.TensorDataset(torch.ones(3))}, "from_arrays"),
        ({"batch_function": 3}, "function of a batch"),
        ({"shufle": True}, "shufle"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_the_way_out(options, way_out):
    with pytest.raises((TypeError, ValueError), match=way_out):
        stoker.torch.DataLoader(**{"dataset": bars()} | options)


def test_a_launchers_variables_alone_do_not_make_ranks(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert len(records(indexed(bars(), 8))) == RECORDS


def test_a_group_joined_later_is_noticed_and_keeps_the_place(join_group):
    dataset = bars()
    whole, loader = indexed(dataset, 8, world_size=1), indexed(dataset, 8, True)
    saved = indexed(dataset, 8, True, seed=2**64 - 1)
    saved.set_epoch(4)
    next(iter(saved))
    loader.load_state_dict(saved.state_dict())
    batches = iter(loader)
    join_group(1, 2)
    loader.sampler.set_epoch(4)
    share = {"rank": 1, "world_size": 2, "seed": 2**64 - 1}
    assert (len(loader), len(loader.sampler), len(whole.sampler)) == (3, 23, RECORDS)
    assert records(batches) == order(dataset, 4, **share)[4:]
    join_group(0, 3)
    assert records(loader) == order(dataset, 5, **share | {"rank": 0, "world_size": 3})


def test_a_pickled_or_forked_loader_goes_on_with_the_next_epoch(pets):
    loader = indexed(pets.path, 8, True, transform=T.CenterCrop(8))
    records(loader)
    expected = order(pets.dataset, 1)
    assert records(pickle.loads(pickle.dumps(loader))) == expected

    context = torch.multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(records(loader)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # JAX objects to any fork, once another test has used it
        child.start()
    child.join()
    assert child.exitcode == 0
    assert results.get() == expected


def test_a_closed_loader_stays_closed_and_keeps_its_batches(join_group):
    with indexed(bars(), 8) as loader:
        batches = list(loader)
        assert loader.stats()["samples"] == RECORDS
    assert records(batches) == list(range(RECORDS))
    join_group(0, 2)
    with pytest.raises(ValueError, match="closed"):
        next(iter(loader))
