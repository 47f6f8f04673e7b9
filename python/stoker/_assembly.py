"""Makes the items of a batch from the C loader's tensors."""

import itertools
from collections.abc import Sequence
from typing import Any

from stoker import _fields
from stoker._dataset import Dataset
from stoker._engine import Batch, Engine, Options
from stoker._library import lib


def usual_fields(dataset: Dataset) -> tuple[str, ...]:
    fields = dataset.fields
    if "image" not in fields:
        return tuple(name for name, field in fields.items() if field.kind != "unknown")
    if "mask" in fields:
        return ("image", "mask", "label") if _fields.has_labels(fields) else ("image", "mask")
    return ("image", "label") if "label" in fields else ("image",)


class Assembly:
    """Puts a field's views into a tuple, and fetches the fields that come as lists."""

    def __init__(
        self, dataset: Dataset, names: Sequence[str], view_count: int, order: Options
    ) -> None:
        known = {name: field for name, field in dataset.fields.items() if name in names}
        self._dataset, self._names, self._view_count = dataset, names, view_count
        self._listed = {name for name, field in known.items() if _fields.is_listed(field)}
        self._viewed = {
            name for name, field in known.items() if view_count and field.kind in ("image", "mask")
        }
        self.tensor_fields = [name for name in names if name not in self._listed] or ["index"]
        # A batch's own indices may be on a GPU. A second loader tells them from the same state.
        self._indexer: Engine | None = None
        if self._listed:
            self._indexer = Engine(dataset._handle, ["index"], {**order, "threads": 1})

    def close(self) -> None:
        if self._indexer:
            self._indexer.close()

    def finish(self, tensors: Batch, state: str, number: int | None = None) -> Batch:
        """For the batch that comes after `state`, or else batch `number` of that state's epoch."""
        if not self._listed and not self._viewed:
            return tensors
        indices: list[int] = []
        if self._indexer:
            self._indexer.move(lib.stoker_loader_restore, state.encode())
            batch = self._indexer.next() if number is None else self._indexer.batch(number)
            indices = batch[0].tolist() if batch else []
        remaining = iter(tensors)
        items: list[Any] = []
        for name in self._names:
            if name in self._listed:
                items.append([self._dataset.get(index, name) for index in indices])
            elif name in self._viewed:
                items.append(tuple(itertools.islice(remaining, self._view_count)))
            else:
                items.append(next(remaining))
        return tuple(items)
