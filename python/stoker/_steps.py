"""The base of the transforms, and their way into the C library."""

import abc
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from stoker._library import CData, call, ffi, lib


class Step(abc.ABC):
    """Describes work for a loader's threads to do. It is not a function of an image."""

    @abc.abstractmethod
    def _append_to(self, transform: CData) -> None:
        """Adds this step to a stoker_transform."""

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"


Steps: TypeAlias = "Step | Sequence[Steps]"


def flattened(steps: Steps) -> Iterator[Step]:
    if isinstance(steps, Step):
        yield steps
    elif isinstance(steps, list | tuple):
        for item in steps:
            yield from flattened(item)
    else:
        raise TypeError(
            f"a transform must be a step from stoker.transforms or a list of them, not {steps!r}"
        )


def build(steps: Steps) -> CData:
    """Gives a stoker_transform, which is destroyed with its last reference."""
    out = ffi.new("stoker_transform **")
    call(lib.stoker_transform_create, out)
    transform = ffi.gc(out[0], lib.stoker_transform_destroy)
    for step in flattened(steps):
        step._append_to(transform)
    return transform
