"""Describes the fields of a record, to Python and to C."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from stoker import _arguments
from stoker._library import CData, ffi, lib, text

_INTEGER_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES: dict[str, int] = {
    name: getattr(lib, f"STOKER_DTYPE_{name.upper()}")
    for name in ["bool", *_INTEGER_DTYPES, "bfloat16", "float16", "float32", "float64"]
}
DTYPE_NAMES = {number: name for name, number in DTYPES.items()}

_KIND_NAMES = ["image", "mask", "class", "integer", "classes", "array", "text", "bytes", "unknown"]
_KINDS: dict[str, int] = {
    name: getattr(lib, f"STOKER_FIELD_{name.upper()}") for name in _KIND_NAMES
}
_MOST_DIMENSIONS = 7


@dataclasses.dataclass(frozen=True, repr=False)
class Field:
    """One part of every record.

    Args:
        kind: "image", "mask", "class", "classes" (several to a record), "integer", "array", "text"
            or "bytes". It is "unknown" for a field that needs a newer Stoker.
        dtype: Of an array, or "uint8" or "uint16" for a mask.
        shape: Of an array. It is () for a number, and the first size may be -1, for any.
        channels: Of an image, as it is loaded by default: 1, 3 or 4.
        classes: The names that a class's number stands for.
    """

    __module__ = "stoker"

    kind: str
    dtype: str | None = None
    shape: tuple[int, ...] | None = None
    channels: int | None = None
    classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        _arguments.choice("a field's kind", self.kind, _KINDS)
        if self.dtype is not None:
            object.__setattr__(self, "dtype", np.dtype(self.dtype).name)
            _arguments.choice("an array's dtype", self.dtype, DTYPES)
        if self.shape is not None:
            sizes = _arguments.several("shape", self.shape, *range(_MOST_DIMENSIONS + 1))
            shape = tuple(_arguments.integer("a size", size, -1) for size in sizes)
            object.__setattr__(self, "shape", shape)
        if self.channels is not None:
            channel_count(self.channels)
        object.__setattr__(self, "classes", class_names(self.classes))

    def __repr__(self) -> str:
        members = {"dtype": self.dtype, "shape": self.shape, "channels": self.channels}
        parts = [f"{name}={value!r}" for name, value in members.items() if value is not None]
        if self.classes:
            parts.append(f"classes=<{len(self.classes)} names>")
        return f"Field({', '.join([repr(self.kind), *parts])})"


def channel_count(channels: object) -> int:
    count = _arguments.integer("channels", channels, 1, 4)
    if count == 2:
        raise ValueError("channels must be 1, 3 or 4, not 2")
    return count


def class_names(classes: Iterable[object]) -> tuple[str, ...]:
    if isinstance(classes, str | bytes | set | frozenset) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a list of names, in order, not {classes!r}")
    return tuple(map(str, classes))


def is_listed(field: Field) -> bool:
    """Whether a batch holds its values as a list, since no array could."""
    return field.kind in ("text", "bytes") or -1 in (field.shape or ())


def has_labels(fields: Mapping[str, Field]) -> bool:
    """A flat folder has a field "label" too, but no classes."""
    label = fields.get("label")
    return label is not None and (label.kind != "class" or bool(label.classes))


def _from_c(field: CData) -> Field:
    kind = next((name for name, number in _KINDS.items() if number == field.type), "unknown")
    if kind == "image":
        return Field(kind, channels=field.channels or 3)
    if kind == "mask":
        return Field(kind, DTYPE_NAMES.get(field.dtype, "uint8"))
    if kind == "array":
        return Field(kind, DTYPE_NAMES[field.dtype], tuple(field.shape[0 : field.ndim]))
    return Field(kind, classes=[text(field.classes[i]) for i in range(field.class_count)])


def of_dataset(dataset: CData) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    while field := lib.stoker_dataset_field(dataset, len(fields)):
        fields[text(field.name)] = _from_c(field)
    return fields


def to_c(fields: Mapping[str, Field], kept: list[CData]) -> CData:
    """An array of stoker_field, which is valid as long as `kept` is."""
    names = _arguments.c_strings("a field's name", fields, kept)
    structs = ffi.new("stoker_field[]", len(fields))
    for struct, name, field in zip(structs, names, fields.values(), strict=True):
        struct.name, struct.type, struct.channels = name, _KINDS[field.kind], field.channels or 0
        if field.dtype:
            struct.dtype = DTYPES[field.dtype]
        if field.shape:
            struct.ndim, struct.shape = len(field.shape), field.shape
        if field.classes:
            struct.classes = _arguments.c_strings("a class's name", field.classes, kept)
            struct.class_count = len(field.classes)
    return structs
