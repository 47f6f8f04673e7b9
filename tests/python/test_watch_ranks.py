"""stoker.watch of PyTorch's DataLoader, among several ranks."""

import pytest

import stoker
from frameworks import bars

# isort: split
import torch
from torch.utils import data

import stoker.torch

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = range(8)


@pytest.fixture
def start_group(monkeypatch):
    """Makes this process seem the first of so many ranks."""

    def start(ranks):
        monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
        monkeypatch.setattr(torch.distributed, "get_rank", lambda: 0)
        monkeypatch.setattr(torch.distributed, "get_world_size", lambda: ranks)

    return start


@pytest.mark.parametrize("is_group_first", [True, False])
def test_a_loader_that_every_rank_gets_whole_is_warned_of_once(
    start_group, recwarn, is_group_first
):
    if is_group_first:
        start_group(2)
    watched = stoker.watch(data.DataLoader(NUMBERS, 2))
    start_group(2)
    assert [len(list(watched)) for _ in range(2)] == [4, 4]
    (warning,) = recwarn
    assert "no DistributedSampler" in str(warning.message)
    assert warning.filename == __file__


def test_one_rank_is_not_warned(start_group):
    watched = stoker.watch(data.DataLoader(NUMBERS, 2))
    assert len(list(watched)) == 4
    start_group(1)
    assert len(list(watched)) == 4


def test_a_loader_that_is_shared_out_is_not_warned_of(start_group):
    start_group(2)
    sampler = data.DistributedSampler(NUMBERS)
    prepared = type("Prepared", (data.DataLoader,), {"__module__": "accelerate.data_loader"})
    for loader in [
        data.DataLoader(NUMBERS, 2, sampler=sampler),
        data.DataLoader(NUMBERS, batch_sampler=data.BatchSampler(sampler, 2, False)),
        prepared(NUMBERS[::2], 2),
        stoker.torch.DataLoader(bars(8), 2),
    ]:
        assert len(list(stoker.watch(loader))) == 2
