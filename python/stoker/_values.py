"""Reads a field of one record or of all, outside any loader."""

from typing import Any

import numpy as np

from stoker import _arguments, _fields, _tensor
from stoker._engine import Engine
from stoker._fields import Field
from stoker._library import Handle, call, ffi, lib, text
from stoker._waiting import reading

_BATCH_BYTES = 2**20
_MOST_ROWS = 4096


def keys(dataset: Handle, indices: range) -> list[str]:
    key = ffi.new("char[]", lib.STOKER_KEY_SIZE)

    def read(index: int) -> str:
        call(lib.stoker_dataset_key, dataset.pointer, index, key, len(key))
        return text(key)

    return reading(dataset, lambda: list(map(read, indices)))


def _stored(dataset: Handle, name: str, index: int) -> Any:
    out = ffi.new("stoker_tensor **")
    call(lib.stoker_dataset_value, dataset.pointer, _arguments.c_text("field", name), index, out)
    return _tensor.adopt(out[0]) if out[0] else None


def one(dataset: Handle, name: str, field: Field, index: int) -> Any:
    value = reading(dataset, lambda: _stored(dataset, name, index))
    if value is None:
        return None
    if field.kind == "classes":
        multi_hot = np.zeros(len(field.classes), np.float32)
        multi_hot[value] = 1
        return multi_hot
    if field.kind == "text":
        return value.tobytes().decode("utf-8", "surrogateescape")
    if field.kind == "bytes":
        return value.tobytes()
    return value.item() if value.ndim == 0 else value


def every(dataset: Handle, name: str, field: Field) -> Any:
    size = lib.stoker_dataset_size(dataset.pointer)
    if field.kind in ("class", "integer"):
        numbers = np.empty(size, np.int64)
        room, c_name = ffi.from_buffer("int64_t[]", numbers), _arguments.c_text("field", name)
        integers = lib.stoker_dataset_integers
        reading(dataset, lambda: call(integers, dataset.pointer, c_name, 0, size, room))
        return numbers
    if field.kind not in ("array", "classes") or _fields.is_listed(field):
        return [one(dataset, name, field, index) for index in range(size)]

    # These are in the records, not the index, and a loader's threads read those fastest.
    shape = (len(field.classes),) if field.shape is None else field.shape
    values = np.empty((size, *shape), field.dtype or "float32")
    rows = min(_BATCH_BYTES // max(values[:1].nbytes, 1) + 1, _MOST_ROWS)
    engine = Engine(dataset, [name], {"batch_size": rows})
    for first in range(0, size, rows):
        (values[first : first + rows],) = engine.next() or ()
    return values
