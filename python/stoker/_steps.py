"""From a loader's `transform` argument to what the C library takes."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from stoker import _torchvision
from stoker._library import CData
from stoker.transforms._builder import Builder, Requests, Step
from stoker.transforms._containers import Compose, Container, Views

# A step of Stoker's or of torchvision's, or a list of such. torchvision's have no common type.
Steps: TypeAlias = object


@dataclass(frozen=True)
class Built:
    transforms: list[CData]  # a stoker_transform for each view, destroyed with its last reference
    has_views: bool
    # The loader's options that the steps ask for, or None.
    num_classes: int | None
    ignore_value: int | None
    dtype: str | None


def _flattened(steps: Steps) -> Iterator[Step]:
    """Stoker's own steps, with no list or Compose around them."""
    if isinstance(steps, list | tuple):
        for item in steps:
            yield from _flattened(item)
    elif not isinstance(steps, Step):
        yield from _flattened(_torchvision.translate(steps))
    elif isinstance(steps, Compose):
        yield from _flattened(steps.transforms)
    elif isinstance(steps, Container):
        container = copy.copy(steps)
        container.transforms = [_as_one(item) for item in steps.transforms]
        yield container
    else:
        yield steps


def _as_one(steps: Steps) -> Step:
    flat = list(_flattened(steps))
    return flat[0] if len(flat) == 1 else Compose(flat)


def _each_view(steps: list[Step]) -> list[list[Step]]:
    """Empty if there is no Views."""
    for place, step in enumerate(steps):
        if isinstance(step, Views):
            return [[*steps[:place], view, *steps[place + 1 :]] for view in step.transforms]
    return []


def build(transform: Steps, *, channels: int = 3, preview: bool = False) -> Built:
    """Builds the steps for images that are loaded with this many channels. None is no step.

    With `preview`, the result gives bytes: it draws the same random values, but doesn't scale,
    normalise or mix, and so asks for no one-hot labels and no dtype.
    """
    steps = [] if transform is None else list(_flattened(transform))
    views = _each_view(steps)
    requests = Requests()
    transforms = []
    for view in views or [steps]:
        builder = Builder(channels, requests, preview)
        Compose(view)._append_to(builder)
        builder.settle()
        transforms.append(builder.pointer)
    if preview:
        requests.num_classes = requests.dtype = None
    return Built(transforms, bool(views), **vars(requests))
