"""Steps made of other steps.

They keep what they are given, torchvision's steps included. stoker._steps makes that a flat list of
Stoker's own before it appends them.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from stoker import _arguments
from stoker._library import lib
from stoker.transforms import _mixing, _parameters
from stoker.transforms._builder import WAY_OUT, Builder, Step


class Container(Step):
    def __init__(self, transforms: Sequence[Any]) -> None:
        if not isinstance(transforms, Iterable) or isinstance(transforms, str):
            raise TypeError(f"{type(self).__name__} takes a list of steps, not {transforms!r}")
        self.transforms = list(transforms)


class Compose(Container):
    """Several steps as one. A plain list does the same."""

    def _append_to(self, builder: Builder) -> None:
        for step in self.transforms:
            step._append_to(builder)


class RandomApply(Container):
    """Does all of its steps with probability `p`, and else none."""

    def __init__(self, transforms: Sequence[Any], p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = _parameters.probability(p)

    def _append_to(self, builder: Builder) -> None:
        branch = builder.branch()
        Compose(self.transforms)._append_to(branch)
        builder.add(lib.stoker_transform_random_apply, branch.pointer, self.p)


class RandomChoice(Container):
    """Gives each batch a MixUp or a CutMix, with equal chances. It takes no other steps."""

    def __init__(self, transforms: Sequence[Any], p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        if p is not None and len(set(_parameters.reals("p", p, len(self.transforms)))) > 1:
            raise ValueError(f"RandomChoice gives its steps equal chances, not p={p!r}")

    def _append_to(self, builder: Builder) -> None:
        kinds = [type(step) for step in self.transforms]
        if len(kinds) != 2 or set(kinds) != {_mixing.MixUp, _mixing.CutMix}:
            names = ", ".join(kind.__name__ for kind in kinds)
            raise ValueError(f"RandomChoice takes a MixUp and a CutMix, not [{names}]. {WAY_OUT}")
        _mixing.append_either(builder, self.transforms)


class Views(Container):
    """Gives several views of each record from one read, each with random values of its own.

    Each argument is a view's step or list of steps, and is used `count` times in a row. The steps
    before and after a Views are done for each view. A batch's image is then a tuple, with a tensor
    for each view, and so is its mask.
    """

    def __init__(self, *transforms: Any, count: int = 1) -> None:
        if not transforms:
            raise ValueError("Views takes the steps of at least one view")
        count = _arguments.integer("count", count, 1)
        super().__init__([steps for steps in transforms for _ in range(count)])

    def _append_to(self, builder: Builder) -> None:
        raise ValueError("a transform can have one Views, and not inside RandomApply or a view")
