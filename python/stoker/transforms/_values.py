"""Steps that set the units of the values, and erasing, which writes in those units."""

from collections.abc import Sequence

from stoker._library import lib
from stoker.transforms import _parameters
from stoker.transforms._builder import WHITE, Builder, Step
from stoker.transforms._parameters import Numbers


class ToTensor(Step):
    """Scales to 0..1. The order of the axes is the loader's `layout`."""

    def _append_to(self, builder: Builder) -> None:
        if builder.normalized:
            raise ValueError("ToTensor must come before Normalize")
        builder.scale()


class Normalize(Step):
    """Scales to 0..1 if no step has yet, then subtracts `mean` and divides by `std`.

    Each is one number, or one for each channel. `inplace` changes nothing.
    """

    def __init__(self, mean: Numbers, std: Numbers, inplace: bool = False) -> None:
        self.mean = _parameters.per_channel("mean", mean)
        self.std = _parameters.per_channel("std", std)

    def _append_to(self, builder: Builder) -> None:
        builder.require_per_channel("Normalize's mean", self.mean)
        builder.require_per_channel("Normalize's std", self.std)
        count = max(len(self.mean), len(self.std))
        builder.normalize(*(values * (count // len(values)) for values in (self.mean, self.std)))


class RandomErasing(Step):
    """Overwrites a random rectangle, with probability `p`. It leaves masks alone.

    `scale` is the range of its share of the area, and `ratio` that of its height to its width.
    `value` is one number or one for each channel, in the units that the image has by then, or
    "random" for normal noise. `inplace` changes nothing.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Numbers | str = 0,
        inplace: bool = False,
    ) -> None:
        self.p = _parameters.probability(p)
        self.scale = _parameters.reals("scale", scale, 2)
        self.ratio = _parameters.reals("ratio", ratio, 2)
        if isinstance(value, str) and value != "random":
            raise ValueError(f"value must be numbers or 'random', not {value!r}")
        self.value = value if isinstance(value, str) else _parameters.per_channel("value", value)

    def _append_to(self, builder: Builder) -> None:
        values: Sequence[float] = ()
        if not isinstance(self.value, str):
            values = self.value
            builder.require_per_channel("RandomErasing's value", values)
            if builder.preview:
                values = [min(max(round(level), 0), WHITE) for level in builder.levels(values)]
        builder.settle()
        arguments = (self.p, self.scale, self.ratio, values or None, len(values))
        builder.add(lib.stoker_transform_random_erasing, *arguments)
