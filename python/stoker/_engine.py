"""Makes a C loader safe to use from Python: across threads, forks, signals and Ctrl-C."""

import threading
from collections.abc import Callable
from typing import Any

from stoker import _tensor
from stoker._library import CData, Handle, call, failure, ffi, lib, text

# Python runs signal handlers only between calls into C, so no call waits longer than this.
_WAIT_MS = 20


def _empty(slot: CData, null: CData = ffi.NULL, release: CData = lib.stoker_batch_release) -> None:
    """Releases the batch in a slot. It may run at exit, when the module's globals are gone."""
    batch, slot[0] = slot[0], null
    if batch:
        release(batch)


def _new_slot() -> Handle:
    return Handle(ffi.new("stoker_batch **"), _empty)


class Engine:
    """Owns a stoker_loader. Dropping it closes the loader."""

    def __init__(self, dataset: CData, options: CData) -> None:
        out = ffi.new("stoker_loader **")
        call(lib.stoker_loader_create, dataset, options, out)
        self._loader = Handle(out[0], lib.stoker_loader_close)
        self._field_count: int = options.field_count
        self._closed = False
        # Reentrant, since a signal handler may save the state or close the loader during a wait.
        self._lock = threading.RLock()
        self._error = ffi.new("stoker_error *")
        self._string = ffi.new("char **")
        # Ctrl-C strikes as a wait ends, perhaps with a batch taken from C but not yet delivered.
        # It stays for the next call, in the slot or as fields, and the place is the one before it.
        self._slot = _new_slot()
        self._fields: tuple[Any, ...] | None = None
        self._state_before = ""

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

    def move(self, function: Callable[..., int], place: int | bytes) -> None:
        with self.lock:
            self._call(function, place)
            self._slot, self._fields = _new_slot(), None

    def next(self) -> tuple[Any, ...] | None:
        """Waits for the next batch. Gives None at the end of the epoch."""
        with self.lock:
            slot = self._slot.pointer
            if not slot[0] and not self._fields:
                self._state_before = self.state()
                while self._call(lib.stoker_loader_next, _WAIT_MS, slot) == lib.STOKER_AGAIN:
                    pass
            if slot[0]:
                self._fields = self._unpack(slot[0])
                _empty(slot)
            fields, self._fields = self._fields, None
            return fields

    def batch(self, index: int) -> tuple[Any, ...]:
        slot = _new_slot()
        while not slot.pointer[0]:
            self._call(lib.stoker_loader_batch, index, _WAIT_MS, slot.pointer)
        return self._unpack(slot.pointer[0])

    def _unpack(self, batch: CData) -> tuple[Any, ...]:
        """Each tensor is held by itself, so keeping the labels doesn't keep the pixels."""
        fields = []
        for field in range(self._field_count):
            tensor = lib.stoker_batch_field(batch, field)
            lib.stoker_tensor_retain(tensor)
            fields.append(_tensor.adopt(tensor))
        return tuple(fields)
