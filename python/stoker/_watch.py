"""Measures how long a loop waits for any loader."""

import dataclasses
import sys
import warnings
from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any, Generic, TypeVar

_Item = TypeVar("_Item")

_NEGLIGIBLE_SHARE = 0.05


@dataclasses.dataclass
class Waiting:
    """The times of one pass. Start-up is the wait for its first item, and counts in no other."""

    items: int = 0
    startup_seconds: float = 0.0
    wait_seconds: float = 0.0
    work_seconds: float = 0.0

    @property
    def waiting_share(self) -> float:
        return self.wait_seconds / (self.wait_seconds + self.work_seconds or 1)

    def __str__(self) -> str:
        startup = f"Start-up took {self.startup_seconds:,.2f} s"
        if self.items < 2:
            return f"{startup}. There were too few items to tell more."
        seconds = self.wait_seconds + self.work_seconds
        times = (
            f"The loop waited for its data {self.waiting_share:.0%} of the time: "
            f"{self.wait_seconds:,.2f} of {seconds:,.2f} s, over {self.items:,} items. "
            f"{startup} more."
        )
        if self.waiting_share < _NEGLIGIBLE_SHARE:
            return f"{times} A faster loader wouldn't help."
        return (
            f"{times} A faster loader could bring it down to {self.work_seconds:,.2f} s at best: "
            "a GPU may be working through its queue during the waits."
        )


def _is_unshared_among_ranks(loader: Any) -> bool:
    """Without importing PyTorch, which whoever has such a loader has done."""
    data, ranks = sys.modules.get("torch.utils.data"), sys.modules.get("torch.distributed")
    if data is None or ranks is None or not isinstance(loader, data.DataLoader):
        return False
    if not (ranks.is_available() and ranks.is_initialized() and ranks.get_world_size() > 1):
        return False
    if type(loader).__module__.startswith("accelerate."):  # prepared, and shared out in its own way
        return False
    samplers = [loader.sampler, getattr(loader.batch_sampler, "sampler", None)]
    return not any(isinstance(sampler, data.DistributedSampler) for sampler in samplers)


class Watched(Generic[_Item]):
    """Stands in for an iterable, with its items, length and attributes. See `watch`."""

    def __init__(self, iterable: Iterable[_Item], report: bool) -> None:
        self._iterable, self._report = iterable, report
        self.waiting = Waiting()
        self._has_warned = False

    def _warn_if_unshared(self) -> None:
        if not self._has_warned and _is_unshared_among_ranks(self._iterable):
            self._has_warned = True
            warnings.warn(
                "this DataLoader has no DistributedSampler, and Lightning and accelerate don't "
                "share out a watched one, so every rank may get all the data. Give it that "
                "sampler, watch what accelerator.prepare returns, or give a Trainer the loader "
                "unwatched",
                stacklevel=3,
            )

    def __iter__(self) -> Iterator[_Item]:
        self._warn_if_unshared()  # a Trainer starts its process group after the loader is made
        # Not in the generator: a loader may start its workers here, ahead of the first next().
        asked = perf_counter()
        items = iter(self._iterable)
        return self._timed(items, Waiting(startup_seconds=perf_counter() - asked))

    def _timed(self, items: Iterator[_Item], times: Waiting) -> Iterator[_Item]:
        self.waiting = times
        asked = perf_counter()
        try:
            for item in items:
                given = perf_counter()
                if times.items:
                    times.wait_seconds += given - asked
                else:
                    times.startup_seconds += given - asked
                times.items += 1
                yield item
                del item  # or it would take up memory while the next is made
                asked = perf_counter()
                times.work_seconds += asked - given
        finally:
            if self._report and times.items > 1 and sys.stderr is not None:
                print(f"stoker.watch: {times}", file=sys.stderr)

    def __len__(self) -> int:
        return len(self._iterable)  # type: ignore[arg-type]  # raises if it has none, as it should

    def __bool__(self) -> bool:
        return bool(self._iterable)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._iterable, name)


def watch(iterable: Iterable[_Item], *, report: bool = True) -> Watched[_Item]:
    """Gives the same items, and measures what share of the loop is spent waiting for them.

    The result has the iterable's length and attributes, and can be gone through as often. Its
    `waiting` holds the times of the latest pass, which go to stderr at its end if `report`.

    A GPU works on while Python waits, so with one, the share is the most that could be gained.

    The result is no DataLoader, so Lightning and accelerate wouldn't share it among ranks. Watch
    what `accelerator.prepare` returns, and don't give the result to a Trainer.
    """
    if not hasattr(iterable, "__iter__") and not hasattr(iterable, "__getitem__"):
        raise TypeError(f"watch needs something to loop over, not {iterable!r}")
    watched = Watched(iterable, report)
    watched._warn_if_unshared()
    return watched
