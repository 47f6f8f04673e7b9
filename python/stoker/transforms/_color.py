"""Steps that change colours. They leave masks alone."""

from stoker import _arguments
from stoker._library import lib
from stoker.transforms import _parameters
from stoker.transforms._builder import WHITE, Builder, Step
from stoker.transforms._parameters import Numbers, Size

_Range = tuple[float, ...] | None


def _jitter_range(name: str, value: Numbers | None, neutral: float) -> _Range:
    """None where the range changes nothing."""
    if value is None:
        return None
    low, high = _parameters.around(name, value, neutral, 2)
    if neutral and len(_arguments.several(name, value, 1, 2)) == 1:
        low = max(low, 0)
    return None if low == high == neutral else (low, high)


class ColorJitter(Step):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order.

    Each is a range, or the most in either direction. The first three are factors, which are 1 for
    no change. `hue` is a share of the colour circle, from -0.5 to 0.5.
    """

    def __init__(
        self,
        brightness: Numbers | None = 0,
        contrast: Numbers | None = 0,
        saturation: Numbers | None = 0,
        hue: Numbers | None = 0,
    ) -> None:
        self.brightness = _jitter_range("brightness", brightness, 1)
        self.contrast = _jitter_range("contrast", contrast, 1)
        self.saturation = _jitter_range("saturation", saturation, 1)
        self.hue = _jitter_range("hue", hue, 0)

    def _append_to(self, builder: Builder) -> None:
        builder.require_colors("ColorJitter")
        ranges = (self.brightness, self.contrast, self.saturation, self.hue)
        builder.add(lib.stoker_transform_color_jitter, *ranges)


class Grayscale(Step):
    """Gives luma, in one channel or in three."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self.num_output_channels = _arguments.integer("num_output_channels", num_output_channels, 1)

    def _append_to(self, builder: Builder) -> None:
        builder.require_colors("Grayscale")
        builder.add(lib.stoker_transform_grayscale, self.num_output_channels)
        builder.channels = self.num_output_channels


class GaussianBlur(Step):
    """Blurs, with a `sigma` from a range. `kernel_size` is odd: one number, or (width, height)."""

    def __init__(self, kernel_size: Size, sigma: Numbers = (0.1, 2.0)) -> None:
        self.kernel_size = _parameters.two_sides(kernel_size, "kernel_size")
        given = _parameters.reals("sigma", sigma, 1, 2)
        self.sigma = given[0], given[-1]

    def _append_to(self, builder: Builder) -> None:
        builder.add(lib.stoker_transform_gaussian_blur, *self.kernel_size, self.sigma)


class _Adjustment(Step):
    _kind: int

    def __init__(self, p: float = 0.5) -> None:
        self.p = _parameters.probability(p)

    def _amount(self, builder: Builder) -> float:
        return 0

    def _append_to(self, builder: Builder) -> None:
        builder.require_colors(type(self).__name__)
        builder.add(lib.stoker_transform_random_adjust, self._kind, self._amount(builder), self.p)


class RandomGrayscale(_Adjustment):
    """Gives luma in every colour channel, with probability `p`."""

    _kind = lib.STOKER_ADJUST_GRAYSCALE

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)


class RandomSolarize(_Adjustment):
    """Inverts the values from `threshold` up, with probability `p`.

    The threshold is from 0 to 255, or from 0 to 1 after ToTensor.
    """

    _kind = lib.STOKER_ADJUST_SOLARIZE

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self.threshold = _arguments.real("threshold", threshold)
        super().__init__(p)

    def _amount(self, builder: Builder) -> float:
        if not builder.scaled:
            return self.threshold
        if not 0 <= self.threshold <= 1:
            raise ValueError(
                f"RandomSolarize: after ToTensor, threshold is from 0 to 1, not {self.threshold}"
            )
        return round(self.threshold * WHITE, 4)  # so that n / 255 gives n, not a hair more


class RandomPosterize(_Adjustment):
    """Keeps only the high `bits` of each byte, with probability `p`."""

    _kind = lib.STOKER_ADJUST_POSTERIZE

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = _arguments.integer("bits", bits, 0, 8)
        super().__init__(p)

    def _amount(self, builder: Builder) -> float:
        return self.bits


class RandomAdjustSharpness(_Adjustment):
    """Blurs with a factor below 1 and sharpens with one above, with probability `p`."""

    _kind = lib.STOKER_ADJUST_SHARPNESS

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self.sharpness_factor = _arguments.real("sharpness_factor", sharpness_factor)
        super().__init__(p)

    def _amount(self, builder: Builder) -> float:
        return self.sharpness_factor


class RandomEqualize(_Adjustment):
    """Flattens each channel's histogram, with probability `p`."""

    _kind = lib.STOKER_ADJUST_EQUALIZE


class RandomAutocontrast(_Adjustment):
    """Stretches each channel to the full range, with probability `p`."""

    _kind = lib.STOKER_ADJUST_AUTOCONTRAST


class RandomInvert(_Adjustment):
    """Gives the negative, with probability `p`."""

    _kind = lib.STOKER_ADJUST_INVERT
