"""The kinds of argument that several steps take, in each form that torchvision accepts."""

import enum
import math
from collections.abc import Sequence
from typing import TypeAlias

from stoker import _arguments
from stoker._library import lib


class InterpolationMode(enum.Enum):
    """A step's filter. Both kinds of nearest are Pillow's, as in torchvision on PIL images."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"


Size: TypeAlias = int | Sequence[int]
Numbers: TypeAlias = float | Sequence[float]
Interpolation: TypeAlias = enum.Enum | str | int

_MODES = {mode.value: mode for mode in InterpolationMode}
_PILLOW_FILTERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))
FILTERS = {
    InterpolationMode.NEAREST: lib.STOKER_FILTER_NEAREST,
    InterpolationMode.NEAREST_EXACT: lib.STOKER_FILTER_NEAREST,
    InterpolationMode.BILINEAR: lib.STOKER_FILTER_BILINEAR,
    InterpolationMode.BICUBIC: lib.STOKER_FILTER_BICUBIC,
}
BORDERS = {
    "constant": lib.STOKER_BORDER_CONSTANT,
    "edge": lib.STOKER_BORDER_EDGE,
    "reflect": lib.STOKER_BORDER_REFLECT,
    "symmetric": lib.STOKER_BORDER_SYMMETRIC,
}


def mode(interpolation: Interpolation, antialias: bool | None = True) -> InterpolationMode:
    value = interpolation.value if isinstance(interpolation, enum.Enum) else interpolation
    if type(value) is int:
        value = _PILLOW_FILTERS.get(value, value)
    result = _arguments.choice("interpolation", value, _MODES)
    aliased = antialias is not None and not _arguments.flag("antialias", antialias)
    if aliased and FILTERS[result] != lib.STOKER_FILTER_NEAREST:
        raise ValueError(
            f"antialias=False is not supported: {result.value} resizing is always antialiased, "
            "as Pillow's is. Leave the argument out"
        )
    return result


def sides(size: Size, name: str = "size") -> tuple[int, ...]:
    return tuple(_arguments.integer(name, n, 1) for n in _arguments.several(name, size, 1, 2))


def two_sides(size: Size, name: str = "size") -> tuple[int, int]:
    given = sides(size, name)
    return given[0], given[-1]


def reals(name: str, values: Numbers, *lengths: int) -> tuple[float, ...]:
    result = tuple(_arguments.real(name, x) for x in _arguments.several(name, values, *lengths))
    if not all(map(math.isfinite, result)):
        raise ValueError(f"{name} must be finite, not {values!r}")
    return result


def optional_pair(name: str, values: Sequence[float] | None) -> tuple[float, ...] | None:
    return None if values is None else reals(name, values, 2)


def around(name: str, value: Numbers, center: float, *lengths: int) -> tuple[float, ...]:
    """Ranges as they are given, or from one number, the range that far to each side of `center`."""
    values = reals(name, value, 1, *lengths)
    if len(values) > 1:
        return values
    if values[0] < 0:
        raise ValueError(f"{name} must be a range or a number from 0 up, not {value!r}")
    return center - values[0], center + values[0]


def probability(p: float) -> float:
    result = _arguments.real("p", p)
    if not 0 <= result <= 1:
        raise ValueError(f"p must be from 0 to 1, not {p!r}")
    return result


def per_channel(name: str, values: Numbers) -> tuple[float, ...]:
    return reals(name, values, 1, 3, 4)


def fill(values: Numbers | None) -> tuple[float, ...]:
    return per_channel("fill", 0 if values is None else values)


def padding(value: Size) -> tuple[int, ...]:
    """Left, top, right and bottom."""
    given = _arguments.several("padding", value, 1, 2, 4)
    return tuple(_arguments.integer("padding", n, 0) for n in given) * (4 // len(given))


def padding_mode(name: str, choices: Sequence[str] = tuple(BORDERS)) -> str:
    return _arguments.choice("padding_mode", name, {each: each for each in choices})
