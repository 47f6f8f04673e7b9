"""Makes the items of a batch from the C loader's tensors."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from stoker import _fields
from stoker._dataset import Dataset
from stoker._engine import Batch


def usual_fields(dataset: Dataset) -> tuple[str, ...]:
    fields = dataset.fields
    if "image" not in fields:
        return tuple(name for name, field in fields.items() if field.kind != "unknown")
    if "mask" in fields:
        return ("image", "mask", "label") if _fields.has_labels(fields) else ("image", "mask")
    return ("image", "label") if "label" in fields else ("image",)


def _split(kind: str, values: npt.NDArray[Any], lengths: npt.NDArray[np.int64]) -> list[Any]:
    """Each row's value. The loops are map's, so no Python runs for a row that has one."""
    ends = np.maximum(lengths, 0).cumsum().tolist()
    whole: Any = values if kind == "array" else values.data
    rows: Iterator[Any] = map(whole.__getitem__, map(slice, [0, *ends], ends))
    if kind == "text":
        rows = map(str, rows, itertools.repeat("utf-8"), itertools.repeat("surrogateescape"))
    listed = list(map(bytes, rows) if kind == "bytes" else rows)
    for row in np.flatnonzero(lengths < 0):
        listed[row] = None
    return listed


class Assembly:
    """Puts a field's views into a tuple, and values of no fixed size into a list."""

    def __init__(self, dataset: Dataset, names: Sequence[str], view_count: int) -> None:
        known = {name: field for name, field in dataset.fields.items() if name in names}
        self._names, self._view_count = names, view_count
        self._listed = {
            name: field.kind for name, field in known.items() if _fields.is_listed(field)
        }
        self._viewed = {
            name for name, field in known.items() if view_count and field.kind in ("image", "mask")
        }
        self.has_lists = bool(self._listed)

    def finish(self, tensors: Batch) -> Batch:
        if not self._listed and not self._viewed:
            return tensors
        remaining = iter(tensors)
        items: list[Any] = []
        for name in self._names:
            if name in self._listed:
                items.append(_split(self._listed[name], *next(remaining)))
            elif name in self._viewed:
                items.append(tuple(itertools.islice(remaining, self._view_count)))
            else:
                items.append(next(remaining))
        return tuple(items)
