"""The loader: its arguments and its methods."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from stoker import _arguments, _fields, _preview, _steps, _weights
from stoker._assembly import Assembly, usual_fields
from stoker._augmentation import Augmentation
from stoker._dataset import Dataset
from stoker._engine import CURRENT_GPU, Batch, Engine, Options
from stoker._library import ffi, lib
from stoker._passes import Pass, Turns, apply
from stoker._stats import Stats

_ALL_CLASSES = -1
_DTYPES = {name: _fields.DTYPES[name] for name in ("uint8", "float32", "float16", "bfloat16")}
_LAYOUTS = {"NHWC": lib.STOKER_LAYOUT_NHWC, "NCHW": lib.STOKER_LAYOUT_NCHW}
_DECODERS = {
    "auto": lib.STOKER_DECODE_AUTO,
    "cpu": lib.STOKER_DECODE_CPU,
    "gpu": lib.STOKER_DECODE_GPU,
}
_SHUFFLES = {False: lib.STOKER_SHUFFLE_NONE, True: lib.STOKER_SHUFFLE_RECORDS}
_ON_ERRORS = {"raise": lib.STOKER_ON_ERROR_RAISE, "skip": lib.STOKER_ON_ERROR_SKIP}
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
    if match[1] is None:
        return lib.STOKER_DEVICE_CUDA, CURRENT_GPU
    return lib.STOKER_DEVICE_CUDA, _arguments.integer("the device's number", int(match[1]), 0)


def _shuffle(shuffle: object) -> int:
    if not isinstance(shuffle, str):
        return int(_SHUFFLES[_arguments.flag("shuffle", shuffle)])
    if shuffle != "blocks":
        raise ValueError(f"shuffle must be True, False or 'blocks', not {shuffle!r}")
    return int(lib.STOKER_SHUFFLE_BLOCKS)


def _timeout(timeout: object) -> float:
    """0 means none too, as it does to PyTorch and to C, which checks the range."""
    return 0 if timeout is None else _arguments.real("timeout", timeout)


def _field_names(fields: Sequence[str] | None, dataset: Dataset) -> tuple[str, ...]:
    if fields is None:
        return usual_fields(dataset)
    if not isinstance(fields, list | tuple) or not all(isinstance(name, str) for name in fields):
        raise TypeError(f"fields must be a tuple of names like ('image', 'label'), not {fields!r}")
    if not fields:
        raise ValueError("fields must name at least one field")
    return tuple(fields)


def _sampling(dataset: Dataset, shuffle: int, weights: object, epoch_size: int | None) -> Options:
    if weights is None:
        if epoch_size is not None:
            raise ValueError("epoch_size needs weights. For even ones, give np.ones(len(dataset))")
        return {"shuffle": shuffle}
    if epoch_size is not None:
        epoch_size = _arguments.integer("epoch_size", epoch_size, 1, _arguments.INT64_MAX)
    return {
        "shuffle": shuffle or lib.STOKER_SHUFFLE_RECORDS,
        "weights": ffi.from_buffer("double[]", _weights.for_records(weights, dataset)),
        "epoch_size": epoch_size or 0,
    }


def _one_hot(one_hot: object, num_classes: int | None, dataset: Dataset) -> int:
    label = dataset.fields.get("label")
    if one_hot and label and label.kind not in ("class", "classes", "integer"):
        raise ValueError(f"one_hot needs a class or an integer for each record, not {label}")
    if isinstance(one_hot, bool | np.bool_):
        return num_classes or (_ALL_CLASSES if one_hot else 0)
    width = _arguments.integer("one_hot", one_hot, 1)
    if num_classes not in (None, width):
        raise ValueError(f"one_hot is {width}, but the transform's num_classes is {num_classes}")
    return width


class Loader:
    """Streams batches of a data set. Each pass over it is the next epoch.

    A batch is a tuple with an item for each of `fields`: NumPy arrays on the CPU, DLPack objects
    on a GPU, a tuple of those for an image with several views, and a list for text or bytes. It is
    the holder's to keep and to change, also after the loader is closed.

    Args:
        dataset: A Dataset, or the path or URL of one.
        batch_size: The rows of a batch, on this rank.
        transform: Steps from `stoker.transforms` or torchvision. With none, all images must have
            one size.
        shuffle: Whether each epoch has a random order of its own. "blocks" reads long runs of
            records and mixes them within a window, for slow or remote storage.
        seed: Decides the order and the transforms' random values. Give all ranks the same.
        drop_last: Whether to leave out an epoch's last batch if it is short.
        fields: Stored fields, "index" (the record's number) or "valid" (false for padding and
            substitutes). By default "image", "mask" and "label", as far as the data set has them.
        dtype: "uint8", "float32", "float16" or "bfloat16". By default uint8, or float32 if the
            transform scales or normalises.
        layout: "NHWC" or "NCHW".
        device: "cpu", "cuda" for this thread's current GPU, or "cuda:N".
        decode: "cpu", "gpu" or "auto", which is the GPU if batches go there and it passes a check.
            All give the same bytes. `stats()` says which runs, and why.
        scaled_idct: Decode a JPEG that is resized to half or less at 1/2, 1/4 or 1/8 of its size.
            It is faster, and changes pixels slightly.
        gpu_scratch: The GPU memory that decoding may take beside batches: bytes, or like "256M".
        pin_memory: Whether batches on the CPU are in page-locked memory.
        threads: By default, this process's share of the cores.
        prefetch: The batches made ahead. By default, enough to keep the threads busy.
        read_ahead: The most memory for records that are read before they are needed: bytes, or
            like "256M". With one rank, it also sets the window of shuffle="blocks".
        rank: Which of `world_size` shares of each epoch this loader gives.
        world_size: The number of ranks.
        pad: Whether to repeat records until all ranks have as many. By default, when shuffling.
        weights: A number for each record, or "balanced" to give every class the same share.
            Samples are then drawn at random, with replacement.
        epoch_size: With `weights`, the samples of all ranks in an epoch. By default, one a record.
        one_hot: Gives each label as a row of float32: True for one a class, or how many.
        ignore_value: What a mask gets where its image is padded. By default 255.
        on_error: "raise", or "skip" to put another record in a corrupt one's place, with a warning.
            It never hides an I/O failure, and raises if over a tenth of an epoch is corrupt.
        timeout: The seconds that a batch may be waited for, before `stoker.Error` names the file
            that is being read. By default there is no limit.
        batch_function: Takes each batch's tuple, and returns what the loop gets in its place. It
            runs on the loop's thread.
    """

    __module__ = "stoker"

    def __init__(
        self,
        dataset: Dataset | _arguments.Path,
        batch_size: int = 1,
        *,
        transform: _steps.Steps = None,
        shuffle: bool | Literal["blocks"] = False,
        seed: int = 0,
        drop_last: bool = False,
        fields: Sequence[str] | None = None,
        dtype: object = None,
        layout: Literal["NHWC", "NCHW"] = "NHWC",
        device: object = "cpu",
        decode: Literal["auto", "cpu", "gpu"] = "auto",
        gpu_scratch: int | str = "256M",
        scaled_idct: bool = False,
        pin_memory: bool = False,
        threads: int | None = None,
        prefetch: int | None = None,
        read_ahead: int | str = "256M",
        rank: int = 0,
        world_size: int = 1,
        pad: bool | None = None,
        weights: Literal["balanced"] | npt.ArrayLike | None = None,
        epoch_size: int | None = None,
        one_hot: bool | int = False,
        ignore_value: int | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        timeout: float | None = None,
        batch_function: Callable[[Batch], Any] | None = None,
    ) -> None:
        if not (batch_function is None or callable(batch_function)):
            raise TypeError(f"batch_function must be a function, not {batch_function!r}")
        self._batch_function = batch_function
        self._dataset = dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
        self._fields = _field_names(fields, dataset)
        self._augmentation = Augmentation(dataset, transform, ignore_value, dtype)
        steps = self._augmentation.build()
        world_size = _arguments.integer("world_size", world_size, 1)
        # All that decides which record comes where, and how it is read. A preview has the same.
        self._order: Options = {
            "batch_size": _arguments.integer("batch_size", batch_size, 1),
            "seed": _arguments.integer("seed", seed, 0, _arguments.UINT64_MAX),
            "drop_last": _arguments.flag("drop_last", drop_last),
            "world_size": world_size,
            "rank": _arguments.integer("rank", rank, 0, world_size - 1),
            "pad": _PADS[None if pad is None else _arguments.flag("pad", pad)],
            **_sampling(dataset, _shuffle(shuffle), weights, epoch_size),
            "read_ahead": _arguments.byte_size("read_ahead", read_ahead),
            "on_error": _arguments.choice("on_error", on_error, _ON_ERRORS),
            "timeout": _timeout(timeout),
            "scaled_idct": _arguments.flag("scaled_idct", scaled_idct),
        }
        device_kind, device_index = _device(device)
        options = {
            **self._order,
            **self._augmentation.options(steps),
            "one_hot": _one_hot(one_hot, steps.num_classes, dataset),
            "dtype": _dtype(steps.dtype if dtype is None else dtype),
            "layout": _arguments.choice("layout", layout, _LAYOUTS),
            "device": device_kind,
            "device_index": device_index,
            "decode": _arguments.choice("decode", decode, _DECODERS),
            "gpu_scratch": _arguments.byte_size("gpu_scratch", gpu_scratch),
            "pin_memory": _arguments.flag("pin_memory", pin_memory),
            "threads": _arguments.count_or_automatic("threads", threads),
            "prefetch": _arguments.count_or_automatic("prefetch", prefetch),
        }
        self._assembly = Assembly(dataset, self._fields, options.get("view_count", 0))
        self._engine = Engine(dataset._handle, self._fields, options, self._assembly.has_lists)
        self._length = self._engine.number(lib.stoker_loader_length)
        self._turns = Turns(self._engine, has_peers=world_size > 1)

    @property
    def dataset(self) -> Dataset:
        return self._dataset

    @property
    def batch_size(self) -> int:
        return int(self._order["batch_size"])

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of a batch's items."""
        return self._fields

    def _batches_left(self) -> int:
        return self._engine.number(lib.stoker_loader_remaining)

    def _state_before_batch(self) -> dict[str, Any]:
        return dict(json.loads(self._engine.state_before_batch()))

    def _samples(self) -> int:
        """This rank's samples in a whole epoch, with padding, and before `drop_last`."""
        order = self._order
        size = order.get("epoch_size") or len(self._dataset)
        pads = order["shuffle"] if order["pad"] == _PADS[None] else order["pad"] == _PADS[True]
        return len(range(0 if pads else order["rank"], size, order["world_size"]))

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return self._length

    def __iter__(self) -> Iterator[Any]:
        with self._engine.lock:
            return Pass(self._engine, self._turns, self._assembly, self._batch_function)

    def batch(self, index: int) -> Any:
        """Gives one batch of the current epoch, without moving the loader."""
        index = _arguments.index(index, len(self), "batches")
        return apply(self._batch_function, self._assembly.finish(self._engine.batch(index)))

    def preview(self, count: int = 16) -> _preview.Preview:
        """Draws the current epoch's first samples, with labels and masks, and moves nothing.

        They are augmented as the trainer gets them, but not normalised, mixed or put through
        `batch_function`. The result shows in a notebook, and has `save(path)`.
        """
        return _preview.of_loader(
            self._dataset,
            self._fields,
            self._augmentation,
            self._order,
            self._engine.state(),
            count,
        )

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

    def stats(self) -> Stats:
        """Counts and times since the loader was made: a dict, which prints as a verdict."""
        return Stats(json.loads(self._engine.string(lib.stoker_loader_stats)))

    def close(self) -> None:
        """Stops the threads. Batches stay intact. Safe from any thread, and more than once."""
        self._engine.close()

    def __enter__(self) -> "Loader":  # noqa: PYI034 (typing.Self needs Python 3.11)
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
