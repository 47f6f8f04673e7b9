"""The loader: its arguments and its methods."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from stoker import _arguments, _steps
from stoker._dataset import Dataset
from stoker._engine import Engine
from stoker._library import CData, default_options, ffi, lib
from stoker._passes import Pass, Turns

_DTYPES = {
    "uint8": lib.STOKER_DTYPE_UINT8,
    "float32": lib.STOKER_DTYPE_FLOAT32,
    "float16": lib.STOKER_DTYPE_FLOAT16,
    "bfloat16": lib.STOKER_DTYPE_BFLOAT16,
}
_LAYOUTS = {"NHWC": lib.STOKER_LAYOUT_NHWC, "NCHW": lib.STOKER_LAYOUT_NCHW}
_DECODERS = {
    "auto": lib.STOKER_DECODE_AUTO,
    "cpu": lib.STOKER_DECODE_CPU,
    "gpu": lib.STOKER_DECODE_GPU,
}
_SHUFFLES = {False: lib.STOKER_SHUFFLE_NONE, True: lib.STOKER_SHUFFLE_RECORDS}
_PADS = {None: lib.STOKER_PAD_AUTO, False: lib.STOKER_PAD_NONE, True: lib.STOKER_PAD_RANKS}


def _dtype(dtype: object) -> int:
    if dtype is None:
        return int(lib.STOKER_DTYPE_AUTO)
    name = np.dtype(dtype).name if isinstance(dtype, type) else str(dtype).removeprefix("torch.")
    return int(_arguments.choice("dtype", name, _DTYPES))


def _device(device: object) -> tuple[int, int]:
    if str(device) == "cpu":
        return lib.STOKER_DEVICE_CPU, 0
    match = re.fullmatch(r"cuda(?::([0-9]+))?", str(device))
    if not match:
        raise ValueError(f"device must be 'cpu', 'cuda' or like 'cuda:1', not {device!r}")
    return lib.STOKER_DEVICE_CUDA, _arguments.integer("the device's number", int(match[1] or 0), 0)


def _field_names(fields: Sequence[str]) -> list[CData]:
    if not isinstance(fields, list | tuple) or not all(isinstance(name, str) for name in fields):
        raise TypeError(f"fields must be a tuple of names like ('image', 'label'), not {fields!r}")
    if not fields:
        raise ValueError("fields must name at least one field")
    return [ffi.new("char[]", _arguments.c_string("a field", name.encode())) for name in fields]


class Loader:
    """Streams batches of a data set. Each pass over it is the next epoch.

    A batch is a tuple with an item for each of `fields`: NumPy arrays on the CPU, DLPack objects
    on a GPU. It is the holder's to keep and to change, also after the loader is closed.

    Args:
        dataset: A Dataset, or the path of one.
        batch_size: The rows of a batch, on this rank.
        transform: Steps from `stoker.transforms`. With none, all images must have one size.
        shuffle: Whether each epoch has a random order of its own.
        seed: Decides the order and the transforms' random values. Give all ranks the same.
        drop_last: Whether to leave out an epoch's last batch if it is short.
        fields: Stored fields, "index" (the record's number) or "valid" (false for padding).
        dtype: "uint8", "float32", "float16" or "bfloat16". By default uint8, or float32 if the
            transform scales or normalises.
        layout: "NHWC" or "NCHW".
        device: "cpu", "cuda" or "cuda:N".
        decode: "cpu", "gpu" or "auto", which is the GPU if batches go there and it passes a check.
            All give the same bytes. `stats()` says which runs, and why.
        gpu_scratch: The GPU memory that decoding may take beside batches: bytes, or like "256M".
        pin_memory: Whether batches on the CPU are in page-locked memory.
        threads: By default, this process's share of the cores.
        prefetch: The batches made ahead. By default, enough to keep the threads busy.
        rank: Which of `world_size` shares of each epoch this loader gives.
        world_size: The number of ranks.
        pad: Whether to repeat records until all ranks have as many. By default, when shuffling.
    """

    __module__ = "stoker"

    def __init__(
        self,
        dataset: Dataset | _arguments.Path,
        batch_size: int = 1,
        *,
        transform: "_steps.Steps | None" = None,
        shuffle: bool = False,
        seed: int = 0,
        drop_last: bool = False,
        fields: Sequence[str] = ("image", "label"),
        dtype: object = None,
        layout: Literal["NHWC", "NCHW"] = "NHWC",
        device: object = "cpu",
        decode: Literal["auto", "cpu", "gpu"] = "auto",
        gpu_scratch: int | str = "256M",
        pin_memory: bool = False,
        threads: int | None = None,
        prefetch: int | None = None,
        rank: int = 0,
        world_size: int = 1,
        pad: bool | None = None,
    ) -> None:
        # C structs don't keep what they point at alive: these variables do.
        names = _field_names(fields)
        name_array = ffi.new("char *[]", names)
        steps = ffi.NULL if transform is None else _steps.build(transform)

        options = default_options("stoker_loader_options")
        options.transform = steps
        options.fields, options.field_count = name_array, len(names)
        options.batch_size = _arguments.integer("batch_size", batch_size, 1)
        options.shuffle = _SHUFFLES[_arguments.flag("shuffle", shuffle)]
        options.seed = _arguments.integer("seed", seed, 0, _arguments.UINT64_MAX)
        options.drop_last = _arguments.flag("drop_last", drop_last)
        options.dtype = _dtype(dtype)
        options.layout = _arguments.choice("layout", layout, _LAYOUTS)
        options.device, options.device_index = _device(device)
        options.decode = _arguments.choice("decode", decode, _DECODERS)
        options.gpu_scratch = _arguments.byte_size("gpu_scratch", gpu_scratch)
        options.pin_memory = _arguments.flag("pin_memory", pin_memory)
        options.threads = _arguments.count_or_automatic("threads", threads)
        options.prefetch = _arguments.count_or_automatic("prefetch", prefetch)
        options.world_size = _arguments.integer("world_size", world_size, 1)
        options.rank = _arguments.integer("rank", rank, 0, options.world_size - 1)
        options.pad = _PADS[None if pad is None else _arguments.flag("pad", pad)]

        self._dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
        self._batch_size: int = options.batch_size
        self._engine = Engine(self._dataset._pointer, options)
        self._length = self._engine.number(lib.stoker_loader_length)
        self._turns = Turns(self._engine, has_peers=options.world_size > 1)

    @property
    def dataset(self) -> Dataset:
        return self._dataset

    @property
    def batch_size(self) -> int:
        return self._batch_size

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return self._length

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        with self._engine.lock:
            return Pass(self._engine, self._turns)

    def batch(self, index: int) -> tuple[Any, ...]:
        """Gives one batch of the current epoch, without moving the loader."""
        return self._engine.batch(_arguments.index(index, len(self), "batches"))

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. A state just loaded for that epoch keeps its place."""
        epoch = _arguments.integer("epoch", epoch, 0, _arguments.INT64_MAX)
        with self._engine.lock:
            self._engine.move(lib.stoker_loader_set_epoch, epoch)
            self._turns.running = None

    def state_dict(self) -> dict[str, Any]:
        """The place after the last delivered batch, in plain JSON values. It resumes any rank."""
        return dict(json.loads(self._engine.state()))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a saved place, with the saved seed."""
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be what state_dict() gave, not {state!r}")
        with self._engine.lock:
            self._engine.move(lib.stoker_loader_restore, json.dumps(dict(state)).encode())
            self._turns.running = None

    def stats(self) -> dict[str, Any]:
        """Counts and times since the loader was made."""
        return dict(json.loads(self._engine.string(lib.stoker_loader_stats)))

    def close(self) -> None:
        """Stops the threads. Batches stay intact. Safe from any thread, and more than once."""
        self._engine.close()

    def __enter__(self) -> "Loader":  # noqa: PYI034 (typing.Self needs Python 3.11)
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
