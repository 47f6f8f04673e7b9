"""Steps that only a translation from torchvision makes."""

from stoker import _arguments
from stoker.transforms import Grayscale
from stoker.transforms._builder import WHITE, Builder, Step

_MAX_MASK_VALUE = 2**16 - 1


class ToFloats(Step):
    """Without `scale`, bytes become floats from 0 to 255."""

    def __init__(self, dtype: str, scale: bool) -> None:
        self.dtype = dtype
        self.scale = scale

    def _append_to(self, builder: Builder) -> None:
        builder.require_always("ToDtype")
        if self.scale:
            builder.scale()
        elif not builder.scaled:
            builder.normalize((0,), (1 / WHITE,))
        builder.requests.dtype = self.dtype


class ToBytes(Step):
    """Without `scale`, it is only for an image that is bytes already."""

    def __init__(self, name: str, scale: bool) -> None:
        self.name = name
        self.scale = scale

    def _append_to(self, builder: Builder) -> None:
        if builder.scaled and not self.scale:
            raise ValueError(f"{self.name} to uint8 would cut off the floats: give it scale=True")
        builder.unscale(self.name)
        builder.requests.dtype = None


class ToRgb(Step):
    def _append_to(self, builder: Builder) -> None:
        if builder.channels == 1:
            Grayscale(3)._append_to(builder)


class MaskFill(Step):
    """Asks for the value that masks are padded with."""

    def __init__(self, value: int) -> None:
        self.value = _arguments.integer("a mask's fill", value, 0, _MAX_MASK_VALUE)

    def _append_to(self, builder: Builder) -> None:
        earlier = builder.requests.ignore_value
        if earlier not in (None, self.value):
            raise ValueError(
                f"masks have one fill, but the steps give {earlier} and {self.value}: choose one"
            )
        builder.requests.ignore_value = self.value
