"""What opens a data set again, after pickling or a fork: where it is, and how it is read."""

import os
from typing import Protocol

from stoker import _arguments, _fields
from stoker._errors import Error
from stoker._library import CData, Handle, call, default_options, ffi, lib

_IGNORES_EXIF = {"apply": False, "ignore": True}
_LARGEST_SAMPLE = 65535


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


class Directory:
    """A packed data set's place, which must keep holding the same records."""

    def __init__(self, path: _arguments.Path) -> None:
        self._path = _arguments.path("path", path)
        self._fingerprint: int | None = None  # of what was there when it was first opened
        # Shards are opened as they are needed, perhaps after a change of directory.
        if not os.path.isabs(self._path) and b"://" not in self._path:
            self._path = os.path.join(os.getcwdb(), self._path)

    def __str__(self) -> str:
        return repr(os.fsdecode(self._path))

    def open(self, options: CData) -> Handle:
        out = ffi.new("stoker_dataset **")
        call(lib.stoker_dataset_open, self._path, options, out)
        handle = Handle(out[0], lib.stoker_dataset_close)
        fingerprint = lib.stoker_dataset_fingerprint(handle.pointer)
        if self._fingerprint not in (None, fingerprint):
            raise Error(
                f"{self} has been packed again since this Dataset was made, so its record numbers "
                "may mean other records. Open it anew, and make its subsets again"
            )
        self._fingerprint = fingerprint
        return handle
