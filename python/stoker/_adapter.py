"""What the PyTorch and JAX loaders share: a Loader that follows its process's rank and device."""

import abc
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from stoker import _arguments
from stoker._dataset import Dataset
from stoker._engine import Batch
from stoker._loader import Loader
from stoker._preview import Preview
from stoker._stats import Stats

_Self = TypeVar("_Self", bound="Adapter")


def map_arrays(function: Callable[[Any], Any], item: Any) -> Any:
    """Applies a function to each array in an item of a batch, and leaves text and bytes alone."""
    if type(item) in (tuple, list):
        return type(item)(map_arrays(function, part) for part in item)
    return function(item) if hasattr(item, "shape") else item


def checked_batch_function(function: Callable[[Batch], Any] | None) -> Callable[[Batch], Any]:
    if function is None:
        return _unchanged
    if not callable(function):
        raise TypeError(f"batch_function must be a function of a batch, not {function!r}")
    return function


def has_rank(options: Mapping[str, Any]) -> bool:
    """Whether the user has chosen the share, so that none is looked for."""
    return "rank" in options or "world_size" in options


def _unchanged(batch: Batch) -> Batch:
    return batch


class Adapter(abc.ABC):
    """A Loader in a framework's terms.

    A launcher may fork, unpickle, join a process group or choose a GPU after this is made. So the
    Loader inside is made again whenever those have changed, and goes on from the same epoch.
    """

    def __init__(self, dataset: Dataset | _arguments.Path, options: Mapping[str, Any]) -> None:
        self._dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
        self._options = dict(options)
        self._batch_function = checked_batch_function(self._options.pop("batch_function", None))
        self._loader: Loader | None = None
        self._made_for: tuple[int, dict[str, Any]] | None = None
        self._closed = False
        self._is_delivering = False  # a pass has taken a batch, and has not returned it
        # Where the next pass starts. It is kept here since a forked Loader can't be asked.
        self._next_epoch = 0
        self._loaded_state: dict[str, Any] | None = None
        self._current()

    @abc.abstractmethod
    def _placement(self) -> dict[str, Any]:
        """The Loader's arguments that depend on the process's state, as it is now."""

    @abc.abstractmethod
    def _convert(self, batch: Batch, loader: Loader) -> Batch:
        """One of the loader's batches, in the framework's types."""

    def _deliver(self, batch: Batch, loader: Loader) -> Any:
        return self._batch_function(self._convert(batch, loader))

    def _current(self) -> Loader:
        if self._closed:
            raise ValueError("the loader is closed")
        placement = self._placement()
        if self._loader is None or self._made_for != (os.getpid(), placement):
            loader = Loader(self._dataset, **self._options | placement)
            if self._loaded_state is None:
                loader.set_epoch(self._next_epoch)
            else:
                loader.load_state_dict(self._loaded_state)
            self._loader, self._made_for = loader, (os.getpid(), placement)
        return self._loader

    def _latest(self) -> Loader:
        """The Loader that last ran, which has the place and the counts, whatever changed since."""
        if self._loader is not None and self._made_for and self._made_for[0] == os.getpid():
            return self._loader
        return self._current()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loader": None, "_made_for": None}

    @property
    def dataset(self) -> Dataset:
        return self._dataset

    @property
    def batch_size(self) -> int:
        return self._latest().batch_size

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of a batch's items."""
        return self._latest().fields

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return len(self._current())

    def __iter__(self) -> Iterator[Any]:
        return _Pass(self)

    def batch(self, index: int) -> Any:
        """Gives one batch of the current epoch, without moving the loader."""
        loader = self._current()
        return self._deliver(loader.batch(index), loader)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. A state just loaded for that epoch keeps its place."""
        self._current().set_epoch(epoch)
        self._next_epoch = epoch
        if self._loaded_state is not None and self._loaded_state["epoch"] != epoch:
            self._loaded_state = None

    def state_dict(self) -> dict[str, Any]:
        """The place after the last delivered batch, in plain JSON values. It resumes any rank."""
        return self._latest().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a saved place, with the saved seed."""
        self._current().load_state_dict(state)
        self._loaded_state = dict(state)
        self._options["seed"] = state["seed"] & _arguments.UINT64_MAX  # it is saved as signed

    def stats(self) -> Stats:
        """As `stoker.Loader.stats`. Printing it gives the verdict."""
        return self._latest().stats()

    def preview(self, count: int = 16) -> Preview:
        """As `stoker.Loader.preview`."""
        return self._current().preview(count)

    def close(self) -> None:
        """Stops the threads. Batches stay intact."""
        self._closed = True
        if self._loader is not None:
            self._loader.close()

    def __enter__(self: _Self) -> _Self:  # noqa: PYI019 (typing.Self needs Python 3.11)
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _begin_pass(self) -> Loader:
        return self._current()

    def _note_first_batch(self, loader: Loader) -> None:
        self._next_epoch, self._loaded_state = loader.state_dict()["epoch"] + 1, None


class _Pass:
    """Binds to a Loader at its first next(). Unlike a generator, it can go on after an error."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._source: tuple[Loader, Iterator[Batch]] | None = None
        self._has_delivered = False

    def __iter__(self) -> "_Pass":
        return self

    def __len__(self) -> int:
        return len(self._adapter)

    def __next__(self) -> Any:
        if self._source is None:
            loader = self._adapter._begin_pass()
            self._source = loader, iter(loader)
        loader, batches = self._source
        self._adapter._is_delivering = False
        batch = next(batches)
        self._adapter._is_delivering = True
        if not self._has_delivered:
            self._has_delivered = True
            self._adapter._note_first_batch(loader)
        delivered = self._adapter._deliver(batch, loader)
        self._adapter._is_delivering = False
        return delivered
