"""Lets Ctrl-C end a wait for a server, though Python runs no signal handler during a call to C."""

import threading
from collections.abc import Callable
from typing import TypeVar

from stoker._library import Handle

_Result = TypeVar("_Result")

# No wait is longer than this. Python runs signal handlers only between calls into C, and a signal
# that comes just before a wait, or to another thread, doesn't end it.
WAIT_MS = 20


class Remote:
    """Marks what the handle of a data set at a URL borrows."""


def interruptibly(work: Callable[[], _Result]) -> _Result:
    """After Ctrl-C the work goes on, so it must hold all that C reads, and own all that C makes."""
    if threading.current_thread() is not threading.main_thread():  # which alone takes signals
        return work()
    results: list[_Result] = []
    failures: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as failure:  # noqa: BLE001 (the caller raises it)
            failures.append(failure)

    thread = threading.Thread(target=run, daemon=True)
    try:
        thread.start()
    except RuntimeError:  # no thread can be had, as while Python exits
        return work()
    while thread.is_alive():
        thread.join(WAIT_MS / 1000)
    if failures:
        raise failures.pop()
    return results.pop()


def reading(dataset: Handle, work: Callable[[], _Result]) -> _Result:
    """Does work that reads the data set: interruptibly, if that is at a URL."""
    return interruptibly(work) if isinstance(dataset.borrowed, Remote) else work()
