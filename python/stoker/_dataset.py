"""Data sets, packed or in memory."""

import functools
import operator
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, overload

import numpy as np
import numpy.typing as npt

from stoker import _arguments, _fields, _splitting, _values
from stoker._arrays import Arrays
from stoker._fields import Field
from stoker._library import CData, Handle, call, ffi, lib
from stoker._origins import Directory, Fetching, Origin, Reading

_Records = npt.NDArray[np.int64]

_TRANSFORM = (
    "Transforms go to the loader, as in stoker.Loader(dataset, transform=...) or "
    "stoker.torch.DataLoader(dataset, transform=...), so each part of a split can have its own"
)
_CLASSES = "Pack again with classes_from=, or with classes= for an iterable or from_arrays"
# What scripts set on torchvision's data sets, and no loader would follow here.
_WAYS_OUT = {
    "transform": _TRANSFORM,
    "transforms": _TRANSFORM,
    "target_transform": "Give the loader one_hot=True, or a batch_function= that changes labels",
    "targets": (
        "To keep some records, use dataset.subset(indices). To change labels, give the loader a "
        "batch_function=, or make the data set again with the new ones"
    ),
    "classes": _CLASSES,
    "class_to_idx": _CLASSES,
}


def _refuse_transforms(given: Mapping[str, object]) -> None:
    for name in ("transform", "target_transform"):
        if given.get(name) is not None:
            raise TypeError(f"a stoker.Dataset takes no {name}. {_WAYS_OUT[name]}")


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

    Args:
        path: Its folder: a path, or an s3://, http:// or https:// URL.
        transform: Refused, as is `target_transform`: transforms go to the loader.
        exif: "apply" turns photos upright by their EXIF orientation, and "ignore" doesn't.
        channels: 1 gives luma, 3 repeats gray and drops alpha, and 4 keeps alpha. By default, as
            the image field says.
        value_range: The two 16-bit samples that become 0 and 255, such as (0, 4095) for 12-bit
            scans. By default, samples keep their high byte.
        cache: For a URL: a local folder that keeps what was fetched, which processes may share. By
            default STOKER_CACHE, or none.
        cache_size: The most that the folder may hold, such as "50G". By default STOKER_CACHE_SIZE,
            or half of its disk's free room.
        credentials: For S3: a function that gives a dict of `access_key`, `secret_key` and perhaps
            `session_token`, `expires`, `region` and `endpoint`, or boto3's credentials. It is
            called again, on any thread, when they expire or are refused. By default they come from
            the AWS variables and files.
        use_metadata: Whether credentials may come from the cloud's metadata service.
    """

    __module__ = "stoker"

    def __init__(
        self,
        path: _arguments.Path,
        transform: None = None,
        target_transform: None = None,
        *,
        exif: Literal["apply", "ignore"] = "apply",
        channels: int | None = None,
        value_range: tuple[int, int] | None = None,
        cache: _arguments.Path | None = None,
        cache_size: int | str | None = None,
        credentials: Callable[[], Any] | None = None,
        use_metadata: bool = False,
    ) -> None:
        _refuse_transforms({"transform": transform, "target_transform": target_transform})
        origin = Directory(path, Fetching(cache, cache_size, credentials, use_metadata))
        self.__setstate__((origin, Reading(exif, channels, value_range), None))

    @classmethod
    def from_arrays(
        cls,
        x: npt.ArrayLike,
        y: npt.ArrayLike | None = None,
        *,
        masks: npt.ArrayLike | None = None,
        classes: Iterable[str] | None = None,
        layout: Literal["NHWC", "NCHW"] = "NHWC",
        channels: int | None = None,
        value_range: tuple[int, int] | None = None,
        **fields: npt.ArrayLike,
    ) -> "Dataset":
        """A data set that borrows arrays, also memory-mapped or strided ones.

        Args:
            x: Images of uint8 or uint16, with 1, 3 or 4 channels, or N x H x W for one. They are
                never copied. Any other array is served as it is, and can't be transformed.
            y: Labels: integers, names, floats or vectors. Integers from 0 to 65,535 are classes.
            masks: N x H x W class numbers. They are copied unless they are uint8 or uint16.
            classes: The names of the classes, in order.
            layout: That of `x`: "NHWC" or "NCHW".
            channels: As for a packed data set. By default, those of `x`.
            value_range: As for a packed data set.
            fields: Further arrays, by name, with a row for each image.
        """
        _refuse_transforms(fields)
        origin = Arrays(x, y, masks, classes, layout, fields)
        dataset = object.__new__(cls)
        dataset.__setstate__((origin, Reading("apply", channels, value_range), None))
        return dataset

    def __setattr__(self, name: str, value: object) -> None:
        if name in _WAYS_OUT:
            raise AttributeError(f"a stoker.Dataset's {name} can't be set. {_WAYS_OUT[name]}")
        super().__setattr__(name, value)

    def __getstate__(self) -> tuple[Origin, Reading, _Records | None]:
        return self._origin, self._reading, self._records

    def __setstate__(self, state: tuple[Origin, Reading, _Records | None]) -> None:
        self._origin, self._reading, self._records = state
        self._opened = self._open()

    def _open(self) -> Handle:
        whole = self._origin.open(self._reading.options())
        return whole if self._records is None else _open_subset(whole, self._records)

    @property
    def _handle(self) -> Handle:
        if self._opened.inherited:
            self._opened = self._open()
        return self._opened

    @property
    def _pointer(self) -> CData:
        return self._handle.pointer

    def __len__(self) -> int:
        return int(lib.stoker_dataset_size(self._pointer))

    def __getitem__(self, index: int) -> tuple[npt.NDArray[Any], Any]:
        """The whole image, as height x width x channels bytes, and its label, or -1 for none."""
        return self.get(index), self.get(index, "label") if "label" in self.fields else -1

    def __iter__(self) -> Iterator[tuple[npt.NDArray[Any], Any]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<stoker.Dataset of {len(self)} records from {self._origin}>"

    @functools.cached_property
    def fields(self) -> Mapping[str, Field]:
        """What each record holds, by name and in order."""
        return types.MappingProxyType(_fields.of_dataset(self._pointer))

    def _field(self, name: str) -> Field:
        if name not in self.fields:
            raise ValueError(f"there is no field {name!r}. Choose from: {', '.join(self.fields)}")
        return self.fields[name]

    def get(self, index: int, field: str = "image") -> Any:
        """One field of one record, or None if the record has no value for it."""
        index = _arguments.index(index, len(self), "records")
        return _values.one(self._handle, field, self._field(field), index)

    def column(self, field: str) -> Any:
        """One field of every record: an array, or a list if the values may differ in size."""
        return _values.every(self._handle, field, self._field(field))

    @functools.cached_property
    def classes(self) -> list[str]:
        """The classes' names. A label is a place in this list."""
        return list(self.fields["label"].classes) if "label" in self.fields else []

    @functools.cached_property
    def class_to_idx(self) -> dict[str, int]:
        """Each class's label, by name."""
        return {name: label for label, name in enumerate(self.classes)}

    @functools.cached_property
    def targets(self) -> Any:
        """Every record's label, as a batch holds it, or -1 where it has no class. Read-only."""
        if "label" in self.fields:
            labels = self.column("label")
        else:
            labels = np.full(len(self), -1, np.int64)
        if isinstance(labels, list):
            return tuple(labels)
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
        subset._origin, subset._reading = self._origin, self._reading
        subset._records = numbers if self._records is None else self._records[numbers]
        subset._opened = _open_subset(self._handle, numbers)
        return subset

    def split(
        self,
        *sizes: float | Sequence[float],
        seed: int = 0,
        stratify: bool | str | npt.ArrayLike | None = False,
        groups: bool | str | npt.ArrayLike | None = None,
    ) -> tuple["Dataset", ...]:
        """Deals the records at random into subsets, the same way on every machine.

        Args:
            sizes: Fractions that add up to 1, or counts that add up to the length. A single size
                gives two subsets, of which the second is the rest.
            seed: Decides the deal.
            stratify: True, a field's name or an array: each subset gets its share of each label
                or value. The largest gets at least one record of each.
            groups: A field's name or an array: records with the same value stay together, so
                sizes are approximate. By default the field "group", if any. False turns that off.
        """
        if groups is None:
            groups = "group" in self.fields
        parts = _splitting.split(
            _splitting.counts(sizes, len(self)),
            _arguments.integer("seed", seed, 0, _arguments.UINT64_MAX),
            strata=self._codes("stratify", stratify, "label"),
            groups=self._codes("groups", groups, "group"),
        )
        return tuple(map(self.subset, parts))

    def _codes(self, argument: str, value: object, usual_field: str) -> _Records | None:
        if value is None or value is False:
            return None
        if value is True:
            value = usual_field
        values = self.column(value) if isinstance(value, str) else value
        return _splitting.codes(argument, values, len(self))


def _open_subset(dataset: Handle, numbers: _Records) -> Handle:
    indices = ffi.from_buffer("int64_t[]", numbers)
    out = ffi.new("stoker_dataset **")
    call(lib.stoker_dataset_subset, dataset.pointer, indices, len(numbers), out)
    return Handle(out[0], lib.stoker_dataset_close, dataset.borrowed)


class _Keys(Sequence[str]):
    """Stands in for a list, which for a large data set would take gigabytes."""

    _AT_ONCE = 256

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
            return list(self._read(range(len(self))[index]))
        index = _arguments.index(index, len(self), "records")
        return _values.keys(self._dataset._handle, range(index, index + 1))[0]

    def __iter__(self) -> Iterator[str]:
        return self._read(range(len(self)))

    def _read(self, indices: range) -> Iterator[str]:
        for first in range(0, len(indices), self._AT_ONCE):
            yield from _values.keys(self._dataset._handle, indices[first : first + self._AT_ONCE])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | _Keys):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        shown = 10
        rest = ["..."] if len(self) > shown else []
        return f"[{', '.join([*map(repr, self[:shown]), *rest])}]"
