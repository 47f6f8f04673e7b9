"""Loads the C libraries, turns their statuses into exceptions, and owns their handles."""

import functools
import os
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

from stoker import _declarations
from stoker._errors import CorruptError, Error

CData: TypeAlias = Any

ffi = _declarations.ffi


def load(name: str) -> Any:
    """Opens one of the package's libraries for good: threads and deleters may outlast Python."""
    path = os.path.join(os.path.dirname(_declarations.__file__), name)
    return ffi.dlopen(path, ffi.RTLD_NOW | ffi.RTLD_LOCAL | ffi.RTLD_NODELETE)


lib = load("libstoker.so")


@functools.cache
def pack_library() -> Any:
    """Loaded on first use, so that a trainer never pays for the packer's dependencies."""
    return load("libstoker-pack.so")


_EXCEPTIONS: dict[int, type[Exception]] = {
    lib.STOKER_ERROR_ARGUMENT: ValueError,
    lib.STOKER_ERROR_CORRUPT: CorruptError,
    lib.STOKER_ERROR_MEMORY: MemoryError,
}


def text(string: CData, errors: str = "surrogateescape") -> str:
    encoded: bytes = ffi.string(string)
    return encoded.decode("utf-8", errors)


def printable(message: CData) -> str:
    """A message may name a file whose name isn't UTF-8, and must print all the same."""
    return text(message, "backslashreplace")


def failure(status: int, error: CData) -> Exception:
    return _EXCEPTIONS.get(status, Error)(printable(error.message))


def call(function: Callable[..., int], *arguments: object) -> None:
    """Calls a function whose last parameter is a stoker_error, and raises if it fails."""
    error = ffi.new("stoker_error *")
    status = function(*arguments, error)
    if status != lib.STOKER_OK:
        raise failure(status, error)


def default_options(name: str, library: Any = lib) -> CData:
    options = ffi.new(f"{name} *")
    getattr(library, f"{name}_init")(options, ffi.sizeof(name))
    return options


class Handle:
    """Owns a C object, which is closed when the last reference to `pointer` goes.

    A forked child has the object's locks but not the threads that may hold them. There the handle
    is `inherited`: the object must not be used, and is never closed.

    `borrowed` is whatever owns memory that the object points at. It lives until that is closed.
    """

    def __init__(
        self, pointer: CData, close: Callable[[CData], None], borrowed: object = None
    ) -> None:
        # The destructor holds it, so it goes last whichever way the rest is collected. A partial
        # runs no Python, in which a Ctrl-C could skip the closing.
        destructor = functools.partial(close)
        vars(destructor)["borrowed"] = self.borrowed = borrowed
        self.pointer: CData = ffi.gc(pointer, destructor)
        self.inherited = False
        _handles.add(self)


_handles: weakref.WeakSet[Handle] = weakref.WeakSet()


def _disown_handles() -> None:
    for handle in _handles:
        handle.inherited = True
        if handle.pointer is not None:
            ffi.gc(handle.pointer, None)


os.register_at_fork(after_in_child=_disown_handles)
