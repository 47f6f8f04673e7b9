"""Steps that mix each sample of a batch with the one before it, labels and all."""

from collections.abc import Sequence

from stoker import _arguments
from stoker._library import lib
from stoker.transforms import _parameters
from stoker.transforms._builder import Builder, Step


class Mix(Step):
    def __init__(
        self, *, alpha: float = 1.0, num_classes: int | None = None, labels_getter: str = "default"
    ) -> None:
        (self.alpha,) = _parameters.reals("alpha", alpha, 1)
        if self.alpha <= 0:
            raise ValueError(f"alpha must be above 0, not {alpha!r}")
        self.num_classes = _arguments.count_or_automatic("num_classes", num_classes) or None
        if labels_getter != "default":
            raise ValueError("labels_getter must be 'default': the labels are the field 'label'")

    def _append_to(self, builder: Builder) -> None:
        append_either(builder, [self])


class MixUp(Mix):
    """Blends images and labels, by a share that is drawn for each batch from Beta(alpha, alpha).

    Labels come as `num_classes` floats: by default, as many as the data set has classes.
    """


class CutMix(Mix):
    """Pastes a rectangle, drawn for each batch, and blends the labels by its share of the area.

    Labels come as `num_classes` floats: by default, as many as the data set has classes.
    """


def append_either(builder: Builder, mixes: Sequence[Mix]) -> None:
    """Gives each batch one of `mixes`, which has at most one of each kind."""
    builder.require_always("MixUp or CutMix")
    for count in (mix.num_classes for mix in mixes if mix.num_classes):
        if builder.requests.num_classes not in (None, count):
            raise ValueError("MixUp and CutMix must have the same num_classes")
        builder.requests.num_classes = count
    builder.settle()
    if not builder.preview:
        alphas = [sum(mix.alpha for mix in mixes if isinstance(mix, k)) for k in (MixUp, CutMix)]
        builder.add(lib.stoker_transform_mix, *alphas)
