"""Stoker's own exceptions."""


class Error(Exception):
    """Data can't be read, written or delivered."""

    __module__ = "stoker"


class CorruptError(Error):
    """Stored data fails its checksum, or is malformed."""

    __module__ = "stoker"
