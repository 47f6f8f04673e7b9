"""Checks arguments before C sees them. Each function's `name` is the one that the user typed."""

import numbers
import operator
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from stoker._library import CData, ffi

INT32_MAX = 2**31 - 1
INT64_MAX = 2**63 - 1
UINT64_MAX = 2**64 - 1

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_Value = TypeVar("_Value")


def integer(name: str, value: Any, low: int, high: int = INT32_MAX) -> int:
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    result = operator.index(value)
    if not low <= result <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {result}")
    return result


def count_or_automatic(name: str, value: object) -> int:
    """None leaves the choice to the library, which takes 0 for that."""
    return 0 if value is None else integer(name, value, 1)


def real(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large") from None


def flag(name: str, value: object) -> bool:
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: object, choices: Mapping[str, _Value]) -> _Value:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def several(name: str, value: Any, *lengths: int) -> list[Any]:
    """The items of a sequence, array or tensor. Anything else counts as one item."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    items = list(value) if is_sequence else [value]
    if len(items) not in lengths:
        raise ValueError(f"{name} takes {' or '.join(map(str, lengths))} values, not {value!r}")
    return items


def index(value: Any, length: int, what: str) -> int:
    """Counts a negative index from the end, as a list does."""
    result = operator.index(value)
    if not -length <= result < length:
        raise IndexError(f"index {result} is out of range for {length} {what}")
    return result % length


def c_string(name: str, value: bytes) -> bytes:
    if not value or b"\0" in value:
        raise ValueError(f"{name} must not be empty or hold a null character")
    return value


def c_text(name: str, value: object) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a text, not {value!r}")
    return c_string(name, value.encode("utf-8", "surrogateescape"))


def c_strings(name: str, values: Iterable[str], kept: list[CData]) -> CData:
    """An array of C strings. C structs don't keep what they point at alive: `kept` does."""
    strings = [ffi.new("char[]", c_text(name, value)) for value in values]
    array = ffi.new("char *[]", strings)
    kept += [strings, array]
    return array


def path(name: str, value: Path) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a path, not {value!r}")
    encoded = os.fsencode(value)
    if isinstance(value, os.PathLike) and re.match(rb"(s3|https?):/(?!/)", encoded):
        raise ValueError(f'{name} is a URL whose "//" pathlib has made into "/". Give it as a str')
    return c_string(name, encoded)


def byte_size(name: str, value: object) -> int:
    """A count of bytes, or a text such as "256M", whose units are powers of 1,024."""
    if isinstance(value, str):
        match = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]*)?)(?:([KMGT])(?:I?B)?|B)?", value.upper())
        if not match:
            raise ValueError(f'{name} must be a count of bytes or like "256M", not {value!r}')
        value = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))
    return integer(name, value, 1, INT64_MAX)
