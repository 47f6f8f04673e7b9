"""What opens a data set again, after pickling or a fork: where it is, and how it is read."""

import os
import re
from typing import Any, Protocol

from stoker import _arguments, _fields
from stoker._credentials import Credentials, Function
from stoker._errors import Error
from stoker._library import CData, Handle, call, default_options, ffi, lib
from stoker._waiting import Remote, interruptibly

_IGNORES_EXIF = {"apply": False, "ignore": True}
_LARGEST_SAMPLE = 65535
_URL = re.compile(rb"([A-Za-z0-9+]+://)(?:[^/?#]*@)?")  # up to its host


class Reading:
    """How stored samples become pixels."""

    def __init__(self, exif: object, channels: object, value_range: object) -> None:
        self._ignore_exif = _arguments.choice("exif", exif, _IGNORES_EXIF)
        self.channels = 0 if channels is None else _fields.channel_count(channels)
        self._low = self._high = 0
        if value_range is not None:
            self._low, self._high = (
                _arguments.integer("each end of value_range", end, 0, _LARGEST_SAMPLE)
                for end in _arguments.several("value_range", value_range, 2)
            )
            if self._low >= self._high:
                raise ValueError(f"value_range must rise, as (0, 4095) does, not {value_range!r}")

    def options(self) -> CData:
        options = default_options("stoker_dataset_options")
        options.ignore_exif, options.channels = self._ignore_exif, self.channels
        options.value_min, options.value_max = self._low, self._high
        return options


class Origin(Protocol):
    def open(self, options: CData) -> Handle:
        """Gives a new stoker_dataset of all the records."""


def _absolute(path: bytes) -> bytes:
    """Files are opened as they are needed, perhaps after a change of directory."""
    return path if os.path.isabs(path) or _URL.match(path) else os.path.join(os.getcwdb(), path)


class Fetching(Remote):
    """How a data set at a URL is reached and kept."""

    def __init__(
        self, cache: Any, cache_size: object, credentials: Any, use_metadata: object
    ) -> None:
        self._cache = None
        if cache is not None:
            self._cache = _absolute(os.path.expanduser(_arguments.path("cache", cache)))
        self._size = 0 if cache_size is None else _arguments.byte_size("cache_size", cache_size)
        if credentials is not None and not callable(credentials):
            raise TypeError("credentials must be a function that gives them, and takes nothing")
        self._function: Function | None = credentials
        self._use_metadata = _arguments.flag("use_metadata", use_metadata)

    def open(self, path: bytes, options: CData) -> Handle:
        options.cache = ffi.from_buffer(self._cache) if self._cache else ffi.NULL
        options.cache_size = self._size
        options.use_metadata = self._use_metadata
        if function := self._function:
            return interruptibly(lambda: self._open_asking(function, path, options))
        if _URL.match(path):
            return interruptibly(lambda: _open(path, options, self))
        return _open(path, options)

    def _open_asking(self, function: Function, path: bytes, options: CData) -> Handle:
        credentials = Credentials(function, options)
        try:
            return _open(path, options, credentials)
        except Error as error:
            if credentials.raised and not isinstance(credentials.raised, Exception):
                raise credentials.raised from None
            raise error from credentials.raised
        finally:
            credentials.is_opening = False


def _open(path: bytes, options: CData, borrowed: object = None) -> Handle:
    out = ffi.new("stoker_dataset **")
    call(lib.stoker_dataset_open, path, options, out)
    return Handle(out[0], lib.stoker_dataset_close, borrowed)


class Directory:
    """A packed data set's place, which must keep holding the same records."""

    def __init__(self, path: _arguments.Path, fetching: Fetching) -> None:
        self._path = _absolute(_arguments.path("path", path))
        self._fetching = fetching
        self._fingerprint: int | None = None  # of what was there when it was first opened

    def __str__(self) -> str:
        """Without a URL's password and query."""
        path = self._path
        if url := _URL.match(path):
            rest = path[url.end() :]
            path = url[1] + (rest if url[1].lower() == b"s3://" else re.split(rb"[?#]", rest)[0])
        return repr(os.fsdecode(path))

    def open(self, options: CData) -> Handle:
        handle = self._fetching.open(self._path, options)
        fingerprint = lib.stoker_dataset_fingerprint(handle.pointer)
        if self._fingerprint not in (None, fingerprint):
            raise Error(
                f"{self} has been packed again since this Dataset was made, so its record numbers "
                "may mean other records. Open it anew, and make its subsets again"
            )
        self._fingerprint = fingerprint
        return handle
