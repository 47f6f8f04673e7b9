"""Makes a C loader safe to use from Python: across threads, forks, signals and Ctrl-C."""

import itertools
import os
import sys
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from stoker import _arguments, _tensor
from stoker._credentials import Credentials
from stoker._library import CData, Handle, call, default_options, failure, ffi, lib, printable, text
from stoker._waiting import WAIT_MS, reading

Batch: TypeAlias = tuple[Any, ...]
Options: TypeAlias = Mapping[str, Any]  # members of stoker_loader_options, by name

CURRENT_GPU = -1


def _empty(slot: CData, null: CData = ffi.NULL, release: CData = lib.stoker_batch_release) -> None:
    """Releases the batch in a slot. It may run at exit, when the module's globals are gone."""
    batch, slot[0] = slot[0], null
    if batch:
        release(batch)


def _new_slot() -> Handle:
    return Handle(ffi.new("stoker_batch **"), _empty)


def _warn(message: str) -> None:
    """Blames the nearest caller outside the package, however many adapters lie between."""
    level, frame = 1, sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def _create(dataset: Handle, fields: Sequence[str], options: Options) -> Handle:
    struct = default_options("stoker_loader_options")
    for member, value in options.items():
        setattr(struct, member, value)
    kept: list[CData] = []
    struct.fields = _arguments.c_strings("a field", fields, kept)
    struct.field_count = len(fields)
    out = ffi.new("stoker_loader **")
    call(lib.stoker_loader_create, dataset.pointer, struct, out)
    return Handle(out[0], lib.stoker_loader_close, dataset.borrowed)


class Engine:
    """Owns a stoker_loader. Dropping it closes the loader.

    With `has_lists`, a field of no fixed size comes as a pair: its values and their lengths.
    """

    def __init__(
        self, dataset: Handle, fields: Sequence[str], options: Options, has_lists: bool = False
    ) -> None:
        self._has_lists = has_lists
        if options.get("device_index") == CURRENT_GPU:  # which only this thread can tell
            self._loader = _create(dataset, fields, options)
        else:
            self._loader = reading(dataset, lambda: _create(dataset, fields, options))
        self._closed = False
        # Reentrant, since a signal handler may save the state or close the loader during a wait.
        self._lock = threading.RLock()
        self._error = ffi.new("stoker_error *")
        self._string = ffi.new("char **")
        # Ctrl-C strikes as a wait ends, perhaps with a batch taken from C but not yet delivered.
        # It stays for the next call, in the slot or as fields, and the place is the one before it.
        self._slot = _new_slot()
        self._fields: Batch | None = None
        self._state_before = ""
        if isinstance(dataset.borrowed, Credentials):
            dataset.borrowed.loaders.add(self)

    @property
    def lock(self) -> threading.RLock:
        """Hold it to make several calls as one. Raises if the loader can't be used."""
        if self._loader.inherited:
            raise RuntimeError(
                "this loader was made before a fork, and its threads stayed with the parent. "
                "Make a new Loader in this process"
            )
        self._check_open()
        return self._lock

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError("the loader is closed")

    def _pointer(self) -> CData:
        """Keep it in no variable: a traceback that held it would put off the closing."""
        self._check_open()
        return self._loader.pointer

    def close(self) -> None:
        self._closed = True  # a thread that waits sees this, and lets go of the lock
        if not self._loader.inherited:
            with self._lock:
                self._loader.pointer = self._slot.pointer = self._fields = None
                self._loader.borrowed = None

    def number(self, function: Callable[[CData], int]) -> int:
        with self.lock:
            return function(self._pointer())

    def _call(self, function: Callable[..., int], *arguments: object) -> int:
        with self.lock:
            status = function(self._pointer(), *arguments, self._error)
            if status not in (lib.STOKER_OK, lib.STOKER_END, lib.STOKER_AGAIN):
                raise failure(status, self._error)
            return status

    def string(self, function: Callable[..., int]) -> str:
        with self.lock:
            self._call(function, self._string)
            return text(self._string[0])

    def state(self) -> str:
        with self.lock:
            if self._slot.pointer[0] or self._fields:
                return self._state_before
            return self.string(lib.stoker_loader_save)

    def state_before_batch(self) -> str:
        """The state from which the last batch comes again, unless the loader has been moved."""
        with self.lock:
            return self._state_before or self.state()

    def move(self, function: Callable[..., int], place: int | bytes) -> None:
        with self.lock:
            self._call(function, place)
            self._slot, self._fields, self._state_before = _new_slot(), None, ""

    def _pass_on_warnings(self) -> None:
        while message := lib.stoker_loader_warning(self._pointer()):
            _warn(printable(message))

    def next(self, finish: Callable[[Batch], Batch] | None = None) -> Batch | None:
        """Waits for the next batch. Gives None at the end of the epoch.

        `finish` gets the tensors. If it or a warning raises, they stay undelivered.
        """
        with self.lock:
            slot = self._slot.pointer
            if not slot[0] and not self._fields:
                self._state_before = self.state()
                while self._call(lib.stoker_loader_next, WAIT_MS, slot) == lib.STOKER_AGAIN:
                    self._pass_on_warnings()
            if slot[0]:
                self._fields = _unpack(slot[0], self._has_lists)
                _empty(slot)
            self._pass_on_warnings()
            batch = self._fields
            if batch and finish:
                batch = finish(batch)
            self._fields = None
            return batch

    def batch(self, index: int) -> Batch:
        slot = _new_slot()
        with self.lock:  # throughout, or two threads would forever cancel each other's batch
            while not slot.pointer[0]:
                self._call(lib.stoker_loader_batch, index, WAIT_MS, slot.pointer)
                self._pass_on_warnings()
        return _unpack(slot.pointer[0], self._has_lists)


def _held(tensor: CData) -> Any:
    lib.stoker_tensor_retain(tensor)
    return _tensor.adopt(tensor)


def _unpack(batch: CData, has_lists: bool) -> Batch:
    """Each tensor is held by itself, so keeping the labels doesn't keep the pixels."""
    tensors = []
    for field in itertools.count():
        tensor = lib.stoker_batch_field(batch, field)
        if not tensor:
            break
        lengths = has_lists and lib.stoker_batch_lengths(batch, field)
        tensors.append((_held(tensor), _held(lengths)) if lengths else _held(tensor))
    return tuple(tensors)
