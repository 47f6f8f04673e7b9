"""Turns what a script gives to PyTorch's DataLoader into a Loader's arguments."""

import os
from typing import Any

import numpy as np
from torch.utils import data

from stoker._dataset import Dataset

# They tune worker processes, of which there are none.
WORKER_KEYWORDS = frozenset(
    {
        "in_order",
        "multiprocessing_context",
        "num_workers",
        "persistent_workers",
        "pin_memory_device",
        "prefetch_factor",
        "worker_init_fn",
    }
)

_WAY_OUT = (
    "Use shuffle=True, weights= with epoch_size=, or dataset.subset(indices), which keeps any "
    "order and allows repeats"
)


def stoker_dataset(dataset: Any) -> Dataset:
    if isinstance(dataset, Dataset):
        return dataset
    if isinstance(dataset, str | bytes | os.PathLike):
        return Dataset(dataset)
    if type(dataset) is data.Subset:  # as random_split gives
        return stoker_dataset(dataset.dataset).subset(dataset.indices)
    raise TypeError(
        f"dataset must be a stoker.Dataset or the path of one, not a {type(dataset).__name__}. "
        "Make one with stoker.pack(folder, out), or stoker.Dataset.from_arrays(x, y)"
    )


def check_collate(collate_fn: object) -> None:
    if collate_fn is not None and collate_fn is not data.default_collate:
        raise TypeError(
            "collate_fn can't be used, since samples go straight into their batch. Pass "
            "batch_function=, which gets each batch as tensors; MixUp and CutMix are transforms"
        )


def sampler_options(sampler: Any, records: int) -> dict[str, Any]:
    """The Loader's arguments that draw as the sampler does. A subclass could draw in any way."""
    kind = type(sampler)
    if kind is data.SequentialSampler:
        covered, options = len(sampler.data_source), {"shuffle": False}
    elif kind is data.RandomSampler:
        covered, options = len(sampler.data_source), _random(sampler)
    elif kind is data.WeightedRandomSampler:
        covered, options = len(sampler.weights), _weighted(sampler)
    elif kind is data.DistributedSampler:
        covered, options = len(sampler.dataset), _distributed(sampler)
    else:
        raise TypeError(f"a {kind.__name__} can't be translated. {_WAY_OUT}")
    if covered != records:
        raise ValueError(
            f"the {kind.__name__} is for {covered} records, and the data set has {records}. "
            "Make it from the same data set"
        )
    return options


def _random(sampler: Any) -> dict[str, Any]:
    records = len(sampler.data_source)
    if sampler.replacement:
        return {"weights": np.ones(records), "epoch_size": sampler.num_samples}
    if sampler.num_samples != records:
        raise ValueError(f"a RandomSampler with num_samples needs replacement=True. {_WAY_OUT}")
    return {"shuffle": True}


def _weighted(sampler: Any) -> dict[str, Any]:
    if not sampler.replacement:
        raise ValueError(f"a WeightedRandomSampler needs replacement=True. {_WAY_OUT}")
    return {"weights": sampler.weights.cpu().numpy(), "epoch_size": sampler.num_samples}


def _distributed(sampler: Any) -> dict[str, Any]:
    # Its drop_last evens the ranks out too, by dropping records where Stoker repeats some.
    return {
        "shuffle": sampler.shuffle,
        "seed": sampler.seed,
        "rank": sampler.rank,
        "world_size": sampler.num_replicas,
        "pad": True,
    }
