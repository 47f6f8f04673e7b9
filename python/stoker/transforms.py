"""What a loader does to each image, with torchvision's names, arguments, defaults and meaning."""

import enum
from collections.abc import Sequence
from typing import TypeAlias

from stoker import _arguments
from stoker._library import CData, call, lib
from stoker._steps import Step, Steps, flattened

__all__ = [
    "CenterCrop",
    "Compose",
    "Crop",
    "InterpolationMode",
    "Normalize",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToTensor",
]


class InterpolationMode(enum.Enum):
    """A resize's filter. Both kinds of nearest are Pillow's, as in torchvision on PIL images."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"


_Size: TypeAlias = int | Sequence[int]
_Interpolation: TypeAlias = enum.Enum | str | int

_MODES = {mode.value: mode for mode in InterpolationMode}
_PILLOW_FILTERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))
_FILTERS = {
    InterpolationMode.NEAREST: lib.STOKER_FILTER_NEAREST,
    InterpolationMode.NEAREST_EXACT: lib.STOKER_FILTER_NEAREST,
    InterpolationMode.BILINEAR: lib.STOKER_FILTER_BILINEAR,
    InterpolationMode.BICUBIC: lib.STOKER_FILTER_BICUBIC,
}
_BORDERS = {
    "constant": lib.STOKER_BORDER_CONSTANT,
    "edge": lib.STOKER_BORDER_EDGE,
    "reflect": lib.STOKER_BORDER_REFLECT,
    "symmetric": lib.STOKER_BORDER_SYMMETRIC,
}


def _mode(interpolation: _Interpolation, antialias: bool | None) -> InterpolationMode:
    value = interpolation.value if isinstance(interpolation, enum.Enum) else interpolation
    if type(value) is int:
        value = _PILLOW_FILTERS.get(value, value)
    mode = _arguments.choice("interpolation", value, _MODES)
    aliased = antialias is not None and not _arguments.flag("antialias", antialias)
    if aliased and _FILTERS[mode] != lib.STOKER_FILTER_NEAREST:
        raise ValueError(
            f"antialias=False is not supported: {mode.value} resizing is always antialiased, "
            "as Pillow's is. Leave the argument out"
        )
    return mode


def _sides(size: _Size) -> tuple[int, ...]:
    return tuple(_arguments.integer("size", n, 1) for n in _arguments.several("size", size, 1, 2))


def _height_and_width(size: _Size) -> tuple[int, int]:
    sides = _sides(size)
    return sides[0], sides[-1]


def _reals(name: str, values: float | Sequence[float], *lengths: int) -> tuple[float, ...]:
    return tuple(_arguments.real(name, x) for x in _arguments.several(name, values, *lengths))


def _repeated(name: str, value: _Size, lengths: Sequence[int], high: int) -> tuple[int, ...]:
    """Integers from 0 to `high`, repeated to the last of the allowed lengths."""
    items = [
        _arguments.integer(name, n, 0, high) for n in _arguments.several(name, value, *lengths)
    ]
    return tuple(items * (lengths[-1] // len(items)))


class Compose(Step):
    """Several steps as one. A plain list does the same."""

    def __init__(self, transforms: Sequence[Steps]) -> None:
        self.transforms = list(flattened(transforms))

    def _append_to(self, transform: CData) -> None:
        for step in flattened(self.transforms):
            step._append_to(transform)


class RandomResizedCrop(Step):
    """Crops a random share of the area, of a random aspect ratio, and resizes it to `size`."""

    def __init__(
        self,
        size: _Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: _Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.size = _height_and_width(size)
        self.scale = _reals("scale", scale, 2)
        self.ratio = _reals("ratio", ratio, 2)
        self.interpolation = _mode(interpolation, antialias)

    def _append_to(self, transform: CData) -> None:
        arguments = (*self.size, *self.scale, *self.ratio, _FILTERS[self.interpolation])
        call(lib.stoker_transform_random_resized_crop, transform, *arguments)


class Resize(Step):
    """Resizes to (height, width), or brings the shorter side to one number.

    With one number, the image is made smaller still if its longer side would pass `max_size`.
    """

    def __init__(
        self,
        size: _Size,
        interpolation: _Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        self.size = _sides(size)
        self.interpolation = _mode(interpolation, antialias)
        if max_size is not None:
            if len(self.size) == 2:
                raise ValueError("max_size goes only with a size of one number, the shorter side")
            max_size = _arguments.integer("max_size", max_size, self.size[0] + 1)
        self.max_size = max_size

    def _append_to(self, transform: CData) -> None:
        kind = _FILTERS[self.interpolation]
        if len(self.size) == 2:
            call(lib.stoker_transform_resize, transform, *self.size, kind)
        else:
            limit = self.max_size or 0
            call(lib.stoker_transform_resize_shorter, transform, *self.size, limit, kind)


class CenterCrop(Step):
    """Crops the middle. An image smaller than `size` gets a black border."""

    def __init__(self, size: _Size) -> None:
        self.size = _height_and_width(size)

    def _append_to(self, transform: CData) -> None:
        call(lib.stoker_transform_center_crop, transform, *self.size)


class Crop(Step):
    """Crops a fixed rectangle. Whatever lies outside the image is black."""

    def __init__(self, top: int, left: int, height: int, width: int) -> None:
        self.top = _arguments.integer("top", top, -_arguments.INT32_MAX)
        self.left = _arguments.integer("left", left, -_arguments.INT32_MAX)
        self.height = _arguments.integer("height", height, 1)
        self.width = _arguments.integer("width", width, 1)

    def _append_to(self, transform: CData) -> None:
        call(lib.stoker_transform_crop, transform, self.top, self.left, self.height, self.width)


class RandomCrop(Step):
    """Pads, then crops at a random place.

    `padding` is one number for all sides, (left and right, top and bottom), or (left, top, right,
    bottom). `fill` is a gray level or (red, green, blue).
    """

    def __init__(
        self,
        size: _Size,
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: int | Sequence[int] = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = _height_and_width(size)
        padding = 0 if padding is None else padding
        self.padding = _repeated("padding", padding, (1, 2, 4), _arguments.INT32_MAX)
        self.pad_if_needed = _arguments.flag("pad_if_needed", pad_if_needed)
        self.fill = _repeated("fill", fill, (1, 3), 255)
        _arguments.choice("padding_mode", padding_mode, _BORDERS)
        self.padding_mode = padding_mode

    def _append_to(self, transform: CData) -> None:
        border = _BORDERS[self.padding_mode]
        arguments = (*self.size, self.padding, self.pad_if_needed, border, self.fill)
        call(lib.stoker_transform_random_crop, transform, *arguments)


class _RandomStep(Step):
    def __init__(self, p: float = 0.5) -> None:
        self.p = _arguments.real("p", p)


class RandomHorizontalFlip(_RandomStep):
    """Swaps left and right, with probability `p`."""

    def _append_to(self, transform: CData) -> None:
        call(lib.stoker_transform_horizontal_flip, transform, self.p)


class RandomVerticalFlip(_RandomStep):
    """Swaps top and bottom, with probability `p`."""

    def _append_to(self, transform: CData) -> None:
        call(lib.stoker_transform_vertical_flip, transform, self.p)


class ToTensor(Step):
    """Scales to 0..1. The order of the axes is the loader's `layout`."""

    def _append_to(self, transform: CData) -> None:
        call(lib.stoker_transform_to_tensor, transform)


class Normalize(Step):
    """Scales to 0..1 if no step has yet, then subtracts `mean` and divides by `std`.

    Each is one number or three. `inplace` changes nothing.
    """

    def __init__(
        self, mean: float | Sequence[float], std: float | Sequence[float], inplace: bool = False
    ) -> None:
        self.mean = _reals("mean", mean, 1, 3)
        self.std = _reals("std", std, 1, 3)

    def _append_to(self, transform: CData) -> None:
        mean, std = (values * (3 // len(values)) for values in (self.mean, self.std))
        call(lib.stoker_transform_normalize, transform, mean, std, 3)
