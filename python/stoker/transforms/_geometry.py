"""Steps that move pixels. A mask moves with its image."""

from collections.abc import Sequence

from stoker import _arguments
from stoker._library import lib
from stoker.transforms import _parameters
from stoker.transforms._builder import Builder, Step
from stoker.transforms._parameters import (
    BORDERS,
    FILTERS,
    Interpolation,
    InterpolationMode,
    Numbers,
    Size,
)


class RandomResizedCrop(Step):
    """Crops a random share of the area, of a random aspect ratio, and resizes it to `size`."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.size = _parameters.two_sides(size)
        self.scale = _parameters.reals("scale", scale, 2)
        self.ratio = _parameters.reals("ratio", ratio, 2)
        self.interpolation = _parameters.mode(interpolation, antialias)

    def _append_to(self, builder: Builder) -> None:
        arguments = (*self.size, *self.scale, *self.ratio, FILTERS[self.interpolation])
        builder.add(lib.stoker_transform_random_resized_crop, *arguments)


class Resize(Step):
    """Resizes to (height, width), or brings the shorter side to one number.

    With one number, the image is made smaller still if its longer side would pass `max_size`.
    """

    def __init__(
        self,
        size: Size,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        self.size = _parameters.sides(size)
        self.interpolation = _parameters.mode(interpolation, antialias)
        if max_size is not None:
            if len(self.size) == 2:
                raise ValueError("max_size goes only with a size of one number, the shorter side")
            max_size = _arguments.integer("max_size", max_size, self.size[0] + 1)
        self.max_size = max_size

    def _append_to(self, builder: Builder) -> None:
        kind = FILTERS[self.interpolation]
        if len(self.size) == 2:
            builder.add(lib.stoker_transform_resize, *self.size, kind)
        else:
            builder.add(lib.stoker_transform_resize_shorter, *self.size, self.max_size or 0, kind)


def _guard_border(builder: Builder) -> None:
    """Zeros after Normalize aren't black. The library refuses such a border, if it knows of it."""
    if builder.normalized:
        builder.settle()


class CenterCrop(Step):
    """Crops the middle. An image smaller than `size` gets a black border."""

    def __init__(self, size: Size) -> None:
        self.size = _parameters.two_sides(size)

    def _append_to(self, builder: Builder) -> None:
        _guard_border(builder)
        builder.add(lib.stoker_transform_center_crop, *self.size)


class Crop(Step):
    """Crops a fixed rectangle. Whatever lies outside the image is black."""

    def __init__(self, top: int, left: int, height: int, width: int) -> None:
        self.top = _arguments.integer("top", top, -_arguments.INT32_MAX)
        self.left = _arguments.integer("left", left, -_arguments.INT32_MAX)
        self.height = _arguments.integer("height", height, 1)
        self.width = _arguments.integer("width", width, 1)

    def _append_to(self, builder: Builder) -> None:
        _guard_border(builder)
        builder.add(lib.stoker_transform_crop, self.top, self.left, self.height, self.width)


class Pad(Step):
    """Adds a border.

    `padding` is one number for all sides, (left and right, top and bottom), or (left, top, right,
    bottom). `fill` is one value, or one for each channel.
    """

    def __init__(
        self, padding: Size, fill: Numbers | None = 0, padding_mode: str = "constant"
    ) -> None:
        self.padding = _parameters.padding(padding)
        self.fill = _parameters.fill(fill)
        self.padding_mode = _parameters.padding_mode(padding_mode)

    def _append_to(self, builder: Builder) -> None:
        border = BORDERS[self.padding_mode]
        builder.add(lib.stoker_transform_pad, self.padding, border, builder.fill(self.fill))


class RandomCrop(Step):
    """Pads as Pad does, then crops at a random place."""

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Numbers | None = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = _parameters.two_sides(size)
        self.padding = _parameters.padding(0 if padding is None else padding)
        self.pad_if_needed = _arguments.flag("pad_if_needed", pad_if_needed)
        self.fill = _parameters.fill(fill)
        self.padding_mode = _parameters.padding_mode(padding_mode)

    def _append_to(self, builder: Builder) -> None:
        border, fill = BORDERS[self.padding_mode], builder.fill(self.fill)
        arguments = (*self.size, self.padding, self.pad_if_needed, border, fill)
        builder.add(lib.stoker_transform_random_crop, *arguments)


class _Flip(Step):
    def __init__(self, p: float = 0.5) -> None:
        self.p = _parameters.probability(p)


class RandomHorizontalFlip(_Flip):
    """Swaps left and right, with probability `p`."""

    def _append_to(self, builder: Builder) -> None:
        builder.add(lib.stoker_transform_horizontal_flip, self.p)


class RandomVerticalFlip(_Flip):
    """Swaps top and bottom, with probability `p`."""

    def _append_to(self, builder: Builder) -> None:
        builder.add(lib.stoker_transform_vertical_flip, self.p)


class RandomRotation(Step):
    """Turns the image anticlockwise, by an angle from a range.

    One number of `degrees` is the most in either direction. `expand` makes room for the corners,
    and `center` is an (x, y) from the top left.
    """

    def __init__(
        self,
        degrees: Numbers,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Numbers | None = 0,
    ) -> None:
        self.degrees = _parameters.around("degrees", degrees, 0, 2)
        self.interpolation = _parameters.mode(interpolation)
        self.expand = _arguments.flag("expand", expand)
        self.center = _parameters.optional_pair("center", center)
        self.fill = _parameters.fill(fill)

    def _append_to(self, builder: Builder) -> None:
        kind, fill = FILTERS[self.interpolation], builder.fill(self.fill)
        arguments = (self.degrees, self.expand, self.center, kind, fill)
        builder.add(lib.stoker_transform_random_rotation, *arguments)


class RandomAffine(Step):
    """Turns, shifts, scales and shears the image at random, and keeps its size.

    Args:
        degrees: The range of the clockwise angle, or the most in either direction.
        translate: The most across and down, as shares of the width and the height.
        scale: The range of the zoom.
        shear: In degrees: the most across, a range across, or a range across and a range down.
        interpolation: The filter, which is not antialiased.
        fill: What lies outside the image: one value, or one for each channel.
        center: The (x, y), from the top left, that stays in place but for `translate`.
        padding_mode: "edge" repeats the nearest pixel in place of `fill`, as Keras's
            ImageDataGenerator did. torchvision has no such argument.
    """

    def __init__(
        self,
        degrees: Numbers,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Numbers | None = None,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Numbers | None = 0,
        center: Sequence[float] | None = None,
        *,
        padding_mode: str = "constant",
    ) -> None:
        self.degrees = _parameters.around("degrees", degrees, 0, 2)
        self.translate = _parameters.optional_pair("translate", translate)
        self.scale = _parameters.optional_pair("scale", scale)
        self.shear = None if shear is None else _parameters.around("shear", shear, 0, 2, 4)
        self.interpolation = _parameters.mode(interpolation)
        self.fill = _parameters.fill(fill)
        self.center = _parameters.optional_pair("center", center)
        self.padding_mode = _parameters.padding_mode(padding_mode, ("constant", "edge"))

    def _append_to(self, builder: Builder) -> None:
        shear = self.shear and (*self.shear, 0, 0)[:4]
        ranges = (self.degrees, self.translate, self.scale, shear)
        sampling = (FILTERS[self.interpolation], BORDERS[self.padding_mode])
        arguments = (*ranges, self.center, *sampling, builder.fill(self.fill))
        builder.add(lib.stoker_transform_random_affine, *arguments)
