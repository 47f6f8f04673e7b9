"""Passes over a loader: which epoch each one is, and which may take batches."""

import itertools
import warnings
from collections.abc import Callable
from typing import Any

from stoker._assembly import Assembly
from stoker._engine import Batch, Engine
from stoker._library import lib


class Turns:
    """Numbers a loader's passes, and knows whose turn it is. Use it under the engine's lock."""

    def __init__(self, engine: Engine, has_peers: bool) -> None:
        self.numbers = itertools.count()
        self.latest = -1  # the last pass that began
        self.running: int | None = None  # that pass, until it ends or the loader is moved
        self._engine = engine
        self._should_warn = has_peers

    def begin(self, number: int) -> None:
        if self.running is not None:
            if self._should_warn and self._engine.number(lib.stoker_loader_remaining):
                self._should_warn = False
                warnings.warn(
                    "a pass over the loader was left midway, so this one is the next epoch. Ranks "
                    "that didn't do the same now disagree: call set_epoch() before each pass",
                    stacklevel=3,
                )
            epoch = self._engine.number(lib.stoker_loader_epoch)
            self._engine.move(lib.stoker_loader_set_epoch, epoch + 1)
        self.running = self.latest = number


def apply(batch_function: Callable[[Batch], Any] | None, batch: Batch) -> Any:
    if batch_function is None:
        return batch
    try:
        return batch_function(batch)
    except StopIteration as error:  # it would quietly end the epoch
        raise RuntimeError("batch_function raised StopIteration") from error


class Pass:
    """One pass over a loader. Its epoch is fixed by its first next()."""

    def __init__(
        self,
        engine: Engine,
        turns: Turns,
        assembly: Assembly,
        batch_function: Callable[[Batch], Any] | None,
    ) -> None:
        self._engine = engine
        self._turns = turns
        self._assembly = assembly
        self._batch_function = batch_function
        self._number = next(turns.numbers)
        self._batches_left = -1  # not known until it begins

    def __iter__(self) -> "Pass":
        return self

    def __next__(self) -> Any:
        engine, turns = self._engine, self._turns
        if self._batches_left == 0 and turns.running != self._number:
            raise StopIteration
        with engine.lock:
            if self._number > turns.latest:
                turns.begin(self._number)
                self._batches_left = engine.number(lib.stoker_loader_remaining)
            if turns.running != self._number:
                raise RuntimeError(
                    "this iterator was superseded by a newer pass, set_epoch() or "
                    "load_state_dict(). For two passes at once, make two loaders"
                )
            batch = engine.next(self._assembly.finish)
            if batch is None:
                turns.running, self._batches_left = None, 0
                raise StopIteration
            self._batches_left -= 1
        return apply(self._batch_function, batch)
