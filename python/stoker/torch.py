"""A stand-in for PyTorch's DataLoader. Importing this imports PyTorch."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch.utils import data

from stoker import _arguments, _lightning, _torch_arguments
from stoker._adapter import Adapter, has_rank, map_arrays
from stoker._engine import Batch
from stoker._loader import Loader

__all__ = ["DataLoader"]


def _to_tensor(array: Any) -> torch.Tensor:
    """Shares the memory. On a GPU, the current stream waits for the data."""
    if not isinstance(array, np.ndarray):
        return torch.from_dlpack(array)
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _to_class_tensor(mask: Any) -> torch.Tensor:
    # On the CPU, PyTorch would wake a pool of threads that then spin on the loader's cores.
    if isinstance(mask, np.ndarray):
        return torch.from_numpy(mask.astype(np.int64))
    return _to_tensor(mask).long()


def _pinned(value: Any) -> Any:
    """A copy from PyTorch's allocator, which alone knows when a non-blocking upload has ended."""
    if type(value) is dict:
        return {key: _pinned(part) for key, part in value.items()}
    if type(value) in (tuple, list):
        return type(value)(map(_pinned, value))
    return value.pin_memory() if isinstance(value, torch.Tensor) and value.is_cpu else value


def _group_share() -> dict[str, int]:
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return {}
    return {"rank": torch.distributed.get_rank(), "world_size": torch.distributed.get_world_size()}


def _draw_seed(generator: torch.Generator | None) -> int:
    """Advances the generator, as DataLoader does, so that the next loader gets another seed."""
    device = "cpu" if generator is None else generator.device
    return int(torch.empty((), dtype=torch.int64, device=device).random_(generator=generator))


class _SeenEpoch(int):
    """Put in a DistributedSampler, so that even setting the same epoch again can be noticed."""


class DataLoader(Adapter):
    """Streams batches of tensors. It takes DataLoader's arguments and those of `stoker.Loader`.

    Images are NCHW unless `layout` says otherwise, and masks are int64. While a process group is
    initialised each rank gets its share, unless `rank` or `world_size` is given. `num_workers` and
    the other settings of worker processes are ignored: `threads` and `prefetch` take their place.

    Args:
        dataset: A `stoker.Dataset`, the path or URL of one, or a `Subset` of one.
        sampler: A DistributedSampler, RandomSampler, SequentialSampler or WeightedRandomSampler.
            Stoker draws as it would, though not in the same order.
        batch_sampler: A BatchSampler of one of those.
        collate_fn: Refused, unless it is the default. `batch_function` takes its place.
        pin_memory: Whether to copy batches on the CPU into PyTorch's page-locked memory.
        generator: With one rank and no `seed`, the seed is drawn from this, or else from PyTorch's
            global generator. Several ranks must agree, so theirs is 0.
        device: "cpu", "cuda:N", a `torch.device`, or "cuda" for the GPU that is current when
            batches are asked for. That one isn't opened before.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool | Literal["blocks"] | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Any = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        *,
        generator: torch.Generator | None = None,
        device: object = "cpu",
        **options: Any,
    ) -> None:
        dataset = _torch_arguments.stoker_dataset(dataset)
        _torch_arguments.check_collate(collate_fn)
        if batch_sampler is not None:
            if sampler is not None or batch_size != 1 or drop_last:
                raise ValueError("batch_sampler excludes batch_size, sampler and drop_last")
            sampler = batch_sampler
            if type(batch_sampler) is data.BatchSampler:
                sampler = batch_sampler.sampler
                batch_size, drop_last = batch_sampler.batch_size, batch_sampler.drop_last
        if sampler is not None and shuffle:
            raise ValueError("sampler excludes shuffle=True")

        self.num_workers = num_workers
        self.drop_last = drop_last
        self.pin_memory = _arguments.flag("pin_memory", pin_memory)
        self._device = f"cuda:{device}" if isinstance(device, int) else str(device)
        self._running_in: int | None = None  # the process that has asked for batches
        self._followed = sampler if type(sampler) is data.DistributedSampler else None

        known: dict[str, Any] = {"batch_size": batch_size, "drop_last": drop_last, "layout": "NCHW"}
        if shuffle is not None:
            known["shuffle"] = shuffle
        if sampler is not None:
            known |= _torch_arguments.sampler_options(sampler, len(dataset))
        known |= {k: v for k, v in options.items() if k not in _torch_arguments.WORKER_KEYWORDS}
        generator = getattr(sampler, "generator", None) or generator
        self._drawn_seed = None if "seed" in known else _draw_seed(generator)
        super().__init__(dataset, known)
        self._follow_sampler()

    @property
    def sampler(self) -> "_Sampler":
        return _Sampler(self)

    @property
    def batch_sampler(self) -> "_BatchSampler":
        return _BatchSampler(self.sampler, self.batch_size, self.drop_last)

    def batch(self, index: int) -> Any:
        """Gives one batch of the current epoch, without moving the loader."""
        self._allow_cuda()
        return super().batch(index)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last delivered batch, in plain JSON values. It resumes any rank."""
        if _lightning.is_saving_within_step(self._is_delivering):
            return self._latest()._state_before_batch() | {"within_step": True}
        return super().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a saved place, with the saved seed."""
        super().load_state_dict(state)
        left, is_within_step = self._current()._batches_left(), state.get("within_step", False)
        place = _lightning.Place(state["epoch"], left, len(self), is_within_step)
        _lightning.resume_epoch(self, place)

    def _allow_cuda(self) -> None:
        """Not before batches are wanted: a launcher may yet fork, or give each rank its GPU."""
        self._running_in = os.getpid()
        if self.pin_memory and not torch.cuda.is_available():
            warnings.warn("pin_memory=True does nothing, since there is no GPU", stacklevel=2)
            self.pin_memory = False

    def _device_options(self) -> dict[str, Any]:
        if self._device != "cuda":
            return {"device": self._device}
        if self._running_in != os.getpid():  # a Loader on the CPU checks the arguments meanwhile
            decodes_there = self._options.get("decode") == "gpu"
            return {"device": "cpu", "decode": "cpu"} if decodes_there else {"device": "cpu"}
        return {"device": f"cuda:{torch.cuda.current_device() if torch.cuda.is_available() else 0}"}

    def _placement(self) -> dict[str, Any]:
        placement = self._device_options()
        if not has_rank(self._options):
            placement |= _group_share()
        # Ranks must share a seed, and scripts often give each rank's generators their own.
        is_alone = (self._options | placement).get("world_size", 1) == 1
        if is_alone and "seed" not in self._options:
            placement["seed"] = self._drawn_seed
        return placement

    def _follow_sampler(self) -> None:
        """Scripts call set_epoch on the sampler that they made, and not on ours."""
        if self._followed is not None and not isinstance(self._followed.epoch, _SeenEpoch):
            self.set_epoch(self._followed.epoch)
            self._followed.epoch = _SeenEpoch(self._followed.epoch)

    def _begin_pass(self) -> Loader:
        self._allow_cuda()
        self._follow_sampler()
        return super()._begin_pass()

    def _convert(self, batch: Batch, loader: Loader) -> Batch:
        masks = {name for name, field in self.dataset.fields.items() if field.kind == "mask"}
        return tuple(
            map_arrays(_to_class_tensor if name in masks else _to_tensor, item)
            for name, item in zip(loader.fields, batch, strict=True)
        )

    def _deliver(self, batch: Batch, loader: Loader) -> Any:
        delivered = super()._deliver(batch, loader)
        return _pinned(delivered) if self.pin_memory else delivered


@dataclass(frozen=True)
class _Sampler:
    """What scripts ask of a loader's sampler."""

    _loader: DataLoader

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def __len__(self) -> int:
        """This rank's samples in an epoch, with those that `drop_last` leaves out."""
        return self._loader._current()._samples()


@dataclass(frozen=True)
class _BatchSampler:
    sampler: _Sampler
    batch_size: int
    drop_last: bool

    def __len__(self) -> int:
        return len(self.sampler._loader)
