"""Packed data sets."""

import functools
import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, overload

import numpy as np
import numpy.typing as npt

from stoker import _arguments, _tensor
from stoker._library import CData, Handle, call, default_options, ffi, lib, text

_IGNORES_EXIF = {"apply": False, "ignore": True}


def _anchored(path: bytes) -> bytes:
    """The same place after a change of directory, since shards are opened as they are needed."""
    if os.path.isabs(path) or b"://" in path:
        return path
    return os.path.join(os.getcwdb(), path)


def _record_numbers(indices: Iterable[int], length: int) -> npt.NDArray[np.int64]:
    array = np.asarray(indices if hasattr(indices, "__array__") else list(indices))
    if array.dtype == object:  # integers beyond 64 bits, or things that are no integers
        array = np.array([_arguments.index(item, length, "records") for item in array])
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError("indices must be a flat run of integers; for a mask, use flatnonzero(mask)")
    if array.size:
        _arguments.index(array.min(), length, "records")
        _arguments.index(array.max(), length, "records")
    numbers = array.astype(np.int64)
    numbers[numbers < 0] += length
    return numbers


class Dataset:
    """A packed data set. Threads may share it, and it can be pickled.

    Photos are turned upright by their EXIF orientation, unless `exif` is "ignore".
    """

    __module__ = "stoker"

    def __init__(
        self, path: _arguments.Path, *, exif: Literal["apply", "ignore"] = "apply"
    ) -> None:
        ignore_exif = _arguments.choice("exif", exif, _IGNORES_EXIF)
        self.__setstate__((_anchored(_arguments.path("path", path)), ignore_exif, None))

    def __getstate__(self) -> tuple[bytes, bool, npt.NDArray[np.int64] | None]:
        return self._path, self._ignore_exif, self._records

    def __setstate__(self, state: tuple[bytes, bool, npt.NDArray[np.int64] | None]) -> None:
        self._path, self._ignore_exif, self._records = state
        self._handle = self._open()

    def _open(self) -> Handle:
        options = default_options("stoker_dataset_options")
        options.ignore_exif = self._ignore_exif
        out = ffi.new("stoker_dataset **")
        call(lib.stoker_dataset_open, self._path, options, out)
        whole = Handle(out[0], lib.stoker_dataset_close)
        return whole if self._records is None else _open_subset(whole.pointer, self._records)

    @property
    def _pointer(self) -> CData:
        if self._handle.inherited:
            self._handle = self._open()
        return self._handle.pointer

    def __len__(self) -> int:
        return int(lib.stoker_dataset_size(self._pointer))

    def __getitem__(self, index: int) -> tuple[npt.NDArray[np.uint8], int]:
        """The whole image, as height x width x 3 bytes of RGB, and its label."""
        index = _arguments.index(index, len(self), "records")
        label = ffi.new("int64_t *")
        call(lib.stoker_dataset_labels, self._pointer, index, 1, label)
        image = ffi.new("stoker_tensor **")
        call(lib.stoker_dataset_image, self._pointer, index, image)
        return _tensor.adopt(image[0]), label[0]

    def __iter__(self) -> Iterator[tuple[npt.NDArray[np.uint8], int]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<stoker.Dataset of {len(self)} records from {os.fsdecode(self._path)!r}>"

    @functools.cached_property
    def classes(self) -> list[str]:
        """The classes' names. A label is a place in this list."""
        count = lib.stoker_dataset_class_count(self._pointer)
        return [text(lib.stoker_dataset_class_name(self._pointer, i)) for i in range(count)]

    @functools.cached_property
    def targets(self) -> npt.NDArray[np.int64]:
        """Every record's label, or -1 where it has no class. Read-only."""
        labels = np.empty(len(self), np.int64)
        room = ffi.from_buffer("int64_t[]", labels)
        call(lib.stoker_dataset_labels, self._pointer, 0, len(labels), room)
        labels.flags.writeable = False
        return labels

    @property
    def keys(self) -> Sequence[str]:
        """Every record's source path: relative, with "/". Each is read when it is asked for."""
        return _Keys(self)

    def subset(self, indices: Iterable[int]) -> "Dataset":
        """A data set of these records, in this order. Repeats are allowed."""
        numbers = _record_numbers(indices, len(self))
        subset = object.__new__(Dataset)
        subset._path, subset._ignore_exif = self._path, self._ignore_exif
        subset._records = numbers if self._records is None else self._records[numbers]
        subset._handle = _open_subset(self._pointer, numbers)
        return subset


def _open_subset(dataset: CData, numbers: npt.NDArray[np.int64]) -> Handle:
    indices = ffi.from_buffer("int64_t[]", numbers)
    out = ffi.new("stoker_dataset **")
    call(lib.stoker_dataset_subset, dataset, indices, len(numbers), out)
    return Handle(out[0], lib.stoker_dataset_close)


class _Keys(Sequence[str]):
    """Stands in for a list, which for a large data set would take gigabytes."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = _arguments.index(index, len(self), "records")
        key = ffi.new("char[]", lib.STOKER_KEY_SIZE)
        call(lib.stoker_dataset_key, self._dataset._pointer, index, key, len(key))
        return text(key)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | _Keys):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        shown = 10
        rest = ["..."] if len(self) > shown else []
        return f"[{', '.join([*map(repr, self[:shown]), *rest])}]"
