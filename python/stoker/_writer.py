"""Packs items from Python through a stoker_writer."""

import dataclasses
import itertools
import operator
import os
import time
from collections.abc import Container, Iterable, Mapping
from typing import Any

from stoker import _arguments, _fields, _item_fields, _item_values
from stoker._dataset import Dataset
from stoker._errors import Error
from stoker._fields import Field
from stoker._hooks import Hooks
from stoker._item_values import UnusableImageError
from stoker._library import CData, call, default_options, failure, ffi, lib, pack_library, printable
from stoker._progress import Progress

_SECONDS_BETWEEN_UPDATES = 0.1


@dataclasses.dataclass
class _Counts:
    total: int
    packed: int = 0
    skipped: int = 0
    stored_bytes: int = 0


def _as_dict(number: int, item: Any, second: str) -> dict[str, Any]:
    """`second` names the second part of a pair."""
    if isinstance(item, Mapping):
        return dict(item)
    if not isinstance(item, tuple | list):
        return {"image": item}
    if hasattr(item, "_asdict"):
        return dict(item._asdict())
    if len(item) != 2:
        raise TypeError(
            f"item {number} has {len(item)} parts. Give a dict or an (image, label) pair"
        )
    return {"image": item[0], second: item[1]}


def _key(number: int, key: object) -> bytes:
    if key is None:
        return b"%08d" % number
    if isinstance(key, str | bytes | os.PathLike):
        return _arguments.path("its key", key)
    if not hasattr(key, "__index__"):
        raise TypeError(f"its key must be a text or an integer, not {key!r}")
    return b"%d" % operator.index(key)


class _Writer:
    def __init__(
        self, out: bytes, fields: Mapping[str, Field], stated: Container[str], hooks: Hooks
    ) -> None:
        self._library = pack_library()
        self._converters = {
            name: _item_values.converter(field, name in stated) for name, field in fields.items()
        }
        kept: list[CData] = []
        made = ffi.new("stoker_writer **")
        structs = _fields.to_c(fields, kept)
        call(self._library.stoker_writer_open, out, structs, len(fields), hooks.options, made)
        close = self._library.stoker_writer_close
        # Closing may call the hooks, so they must last until then.
        self._pointer = ffi.gc(made[0], lambda pointer, _hooks=hooks: close(pointer))
        self._error = ffi.new("stoker_error *")

    def add(self, number: int, item: dict[str, Any]) -> None:
        """Raises UnusableImageError, TypeError or ValueError if the fault is the item's."""
        # The library's messages start with the key, so those from here do too.
        has_key = "key" in item
        key = _key(number, item.pop("key", None))
        place = f"{key.decode(errors='replace')!r}: " if has_key else ""
        for name in item.keys() - self._converters.keys():
            raise ValueError(f"it has a field {name!r}, which the first item lacks")
        values = ffi.new("stoker_value[]", len(self._converters))
        kept = []
        for value, (name, convert) in zip(values, self._converters.items(), strict=True):
            if name not in item:
                raise ValueError(f"it lacks the field {name!r}. Give None for no value")
            with _item_values.naming(f"{place}field {name!r}"):
                members = convert(item[name])
            kept.append(members)
            for member, content in members.items():
                setattr(value, member, content)
        status = self._library.stoker_writer_add(self._pointer, key, values, self._error)
        if status == lib.STOKER_ERROR_SOURCE:
            raise UnusableImageError(printable(self._error.message))
        if status != lib.STOKER_OK:
            raise failure(status, self._error)

    def commit(self) -> None:
        call(self._library.stoker_writer_commit, self._pointer)

    def close(self) -> None:
        ffi.release(self._pointer)


def _size_of_file(image: object) -> tuple[int, int]:
    """Packs it alone, since only the packer reads every format."""
    import tempfile  # slow to import, and seldom needed

    with tempfile.TemporaryDirectory() as folder:
        out = os.fsencode(os.path.join(folder, "image.stoker"))
        options = default_options("stoker_pack_options", pack_library())
        writer = _Writer(
            out, {"image": Field("image", channels=3)}, (), Hooks(options, Progress(False))
        )
        try:
            writer.add(0, {"image": image})
            writer.commit()
        except UnusableImageError:
            raise ValueError(
                "its image can't be read, so it doesn't tell whether its label is a mask. State "
                "that, with fields={'label': 'mask'} or fields={'label': 'array'}"
            ) from None
        finally:
            writer.close()
        height, width, _ = Dataset(out).get(0).shape
    return height, width


def _add_all(
    writer: _Writer,
    items: Iterable[dict[str, Any]],
    strict: bool,
    counts: _Counts,
    progress: Progress,
) -> None:
    next_update = 0.0
    for number, item in enumerate(items):
        try:
            with _item_values.naming(f"item {number}"):
                writer.add(number, item)
            counts.packed += 1
        except UnusableImageError as error:
            if strict:
                raise Error(str(error)) from None
            progress.warn(f"skipped {error}")
            counts.skipped += 1
        if time.monotonic() >= next_update:
            next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES
            progress.update(counts)
    if not counts.packed:
        raise Error(f"there is nothing to pack: none of the {counts.skipped} items is usable")


def write(
    source: Any,
    out: bytes,
    hooks: Hooks,
    stated: Mapping[str, str | Field] | None,
    classes: Iterable[str] | None,
) -> None:
    if isinstance(source, Mapping) or not (
        isinstance(source, Iterable) or hasattr(source, "__getitem__")
    ):
        raise TypeError(f"source must be a path or an iterable of items, not a {type(source)}")
    counts = _Counts(total=operator.length_hint(source) or -1)
    items = iter(source)
    head = list(itertools.islice(items, 1))
    if not head:
        raise Error("there is nothing to pack: the source has no items")
    labelled = _as_dict(0, head[0], "label")
    with _item_values.naming("item 0"):
        has_mask = _item_fields.label_is_mask(labelled, stated, _size_of_file)
    second = "mask" if has_mask else "label"
    first = _as_dict(0, head[0], second)
    if has_mask and "label" in first:  # a dict keeps its names
        stated = {"label": "mask", **(stated or {})}
    fields = _item_fields.infer(first, stated, classes, getattr(source, "classes", None))

    rest = (_as_dict(number, item, second) for number, item in enumerate(items, 1))
    hooks.shows_counts = False  # the library knows neither the total nor what was skipped
    writer = _Writer(out, fields, stated or (), hooks)
    try:
        _add_all(
            writer, itertools.chain([first], rest), hooks.options.strict, counts, hooks.progress
        )
        writer.commit()
    finally:
        writer.close()
    counts.stored_bytes = hooks.stored_bytes
    hooks.progress.update(counts)
