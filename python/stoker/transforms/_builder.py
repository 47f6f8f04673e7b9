"""The base of the steps, and their way into the C library."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from stoker._library import CData, call, ffi, lib

WHITE = 255
MAX_CHANNELS = 4
WAY_OUT = "Do it in a Python function per batch instead: Loader(..., batch_function=f)"


class Step(abc.ABC):
    """Describes work for a loader's threads to do. It is not a function of an image."""

    @abc.abstractmethod
    def _append_to(self, builder: "Builder") -> None:
        """Adds this step to a stoker_transform."""

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"


@dataclass
class Requests:
    """The loader's options that steps ask for."""

    num_classes: int | None = None
    ignore_value: int | None = None
    dtype: str | None = None


class Builder:
    """Fills a stoker_transform, which is destroyed with the last reference to `pointer`.

    The library works on bytes, but a step's fill or threshold is in the units that ToTensor and
    Normalize have given the image by then. So the builder follows those units, to turn such values
    into bytes, and holds the two steps back for as long as that changes nothing.
    """

    def __init__(self, channels: int, requests: Requests, preview: bool) -> None:
        out = ffi.new("stoker_transform **")
        call(lib.stoker_transform_create, out)
        self.pointer: CData = ffi.gc(out[0], lib.stoker_transform_destroy)
        self.channels = channels
        self.requests = requests
        self.preview = preview
        self.scaled = False
        self.normalized = False
        # byte = value * gain + offset
        self._gain: npt.NDArray[np.float64] = np.ones(1)
        self._offset: npt.NDArray[np.float64] = np.zeros(1)
        self._held: list[tuple[Callable[..., int], tuple[object, ...]]] = []
        self._outer: Builder | None = None

    def branch(self) -> "Builder":
        """A builder for steps that are done only at times."""
        inner = Builder(self.channels, self.requests, self.preview)
        inner.scaled, inner.normalized = self.scaled, self.normalized
        inner._gain, inner._offset = self._gain, self._offset
        inner._outer = self
        return inner

    def add(self, function: Callable[..., int], *arguments: object) -> None:
        call(function, self.pointer, *(ffi.NULL if x is None else x for x in arguments))

    def require_always(self, name: str) -> None:
        if self._outer:
            raise ValueError(f"{name} can't be inside RandomApply. {WAY_OUT}")

    def require_colors(self, name: str) -> None:
        if self.normalized:
            raise ValueError(
                f"{name} works on colours, and Normalize leaves none: put it before Normalize"
            )

    def require_per_channel(self, name: str, values: Sequence[float]) -> None:
        if len(values) not in (1, self.channels):
            raise ValueError(
                f"{name} has {len(values)} values, for an image of {self.channels} "
                "channel(s): give one value, or one for each channel"
            )

    def scale(self) -> None:
        if not self.scaled:
            self.require_always("Scaling to 0..1")
            self.scaled, self._gain = True, self._gain * WHITE
            self._held.append((lib.stoker_transform_to_tensor, ()))

    def unscale(self, name: str) -> None:
        if self.scaled:
            self.require_always(name)
            if self.normalized or not self._held:
                raise ValueError(f"{name} can't go back to bytes at this place. {WAY_OUT}")
            self.scaled, self._gain = False, self._gain / WHITE
            self._held.clear()

    def normalize(self, mean: Sequence[float], std: Sequence[float]) -> None:
        self.require_always("Normalize")
        self.scale()
        self.normalized = True
        self._offset, self._gain = self._offset + self._gain * mean, self._gain * std
        self._held.append((lib.stoker_transform_normalize, (mean, std, len(mean))))

    def settle(self) -> None:
        """Adds the ToTensor and Normalize that were held back."""
        if self._outer:
            self._outer.settle()
        if not self.preview:
            for function, arguments in self._held:
                self.add(function, *arguments)
        self._held.clear()

    def levels(self, values: Sequence[float]) -> list[float]:
        """Values in the image's present units, as levels from 0 to 255."""
        return [float(level) for level in self._gain * values + self._offset]

    def fill(self, values: Sequence[float]) -> list[int]:
        self.require_per_channel("fill", values)
        levels = [round(level) if self.scaled else int(level) for level in self.levels(values)]
        if not all(0 <= level <= WHITE for level in levels):
            units = "the image's range at that step" if self.scaled else f"0 to {WHITE}"
            raise ValueError(f"fill must be within {units}, not {tuple(values)}")
        # A colour without alpha is opaque.
        return [*levels, WHITE][:MAX_CHANNELS] if len(levels) > 1 else levels * MAX_CHANNELS
