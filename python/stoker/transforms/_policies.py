"""Steps that draw their operations, of geometry and of colour, from a list of fourteen."""

from stoker import _arguments
from stoker._library import lib
from stoker.transforms import _parameters
from stoker.transforms._builder import Builder, Step
from stoker.transforms._parameters import FILTERS, Interpolation, InterpolationMode, Numbers


class _Policy(Step):
    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Numbers | None = None,
    ) -> None:
        self.num_magnitude_bins = _arguments.integer("num_magnitude_bins", num_magnitude_bins, 2)
        self.interpolation = _parameters.mode(interpolation)
        self.fill = _parameters.fill(fill)

    def _shared_arguments(self, builder: Builder) -> tuple[object, ...]:
        builder.require_colors(type(self).__name__)
        return self.num_magnitude_bins, FILTERS[self.interpolation], builder.fill(self.fill)


class TrivialAugmentWide(_Policy):
    """Does one random operation, with a random strength."""

    def _append_to(self, builder: Builder) -> None:
        builder.add(lib.stoker_transform_trivial_augment_wide, *self._shared_arguments(builder))


class RandAugment(_Policy):
    """Does `num_ops` random operations, with the strength `magnitude` of `num_magnitude_bins`."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Numbers | None = None,
    ) -> None:
        super().__init__(num_magnitude_bins, interpolation, fill)
        self.num_ops = _arguments.integer("num_ops", num_ops, 0)
        self.magnitude = _arguments.integer("magnitude", magnitude, 0, self.num_magnitude_bins - 1)

    def _append_to(self, builder: Builder) -> None:
        arguments = (self.num_ops, self.magnitude, *self._shared_arguments(builder))
        builder.add(lib.stoker_transform_rand_augment, *arguments)
