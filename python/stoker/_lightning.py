"""Keeps Lightning's count of a resumed epoch true. It doesn't import Lightning.

Lightning ends an epoch, validates and steps its schedulers when its count of batches reaches
len(loader). A checkpoint's count is of the old batches, so with other ranks or another batch size
that would be too soon or never. It is also off if it was saved within a step or between epochs.
Lightning tells a loader nothing but its own state, so the count is found through the caller.
"""

import traceback
import warnings
from typing import Any, NamedTuple

_PACKAGES = ("lightning.pytorch.", "pytorch_lightning.")
_STAGES = ("ready", "started", "processed", "completed")  # as its checkpoints name them


class Place(NamedTuple):
    """Where a loaded state has put the loader, in its own batches."""

    epoch: int
    batches_left: int
    length: int
    is_within_step: bool  # the batch that Lightning had last taken comes again


def _calling_loop() -> Any:
    """The Lightning loop that is saving or loading the state. None if a user's code is."""
    for frame, _ in traceback.walk_stack(None):
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_PACKAGES) and ".utilities." not in module:
            return frame.f_locals.get("self") if ".loops." in module else None
    return None


def is_saving_within_step(is_delivering: bool) -> bool:
    """Whether a calling Lightning has yet to train on the last batch that left the loader."""
    loop = _calling_loop()
    try:
        count = loop.epoch_loop.batch_progress.current
        is_uncounted = is_delivering or loop._data_fetcher.fetched == count.ready + 1
        return bool(is_uncounted or count.ready > count.processed)
    except AttributeError:
        return False


def _undo_unfinished_step(batches: Any) -> None:
    """Its batch comes again. Lightning would misread every later checkpoint if it stayed."""
    if batches.current.ready > batches.current.processed:
        batches.is_last_batch = False
        for count in batches.current, batches.total:
            count.ready = count.started = count.processed


def _reopen_epoch(epochs: Any) -> None:
    """Lightning counts an epoch as done when max_steps has cut it short."""
    for count in epochs.current, epochs.total:
        count.processed = count.completed = count.processed - 1


def _begin_epoch(loop: Any) -> None:
    """As without max_steps. Lightning would take the last epoch's count for the new one's."""
    loop.epoch_loop.restarting = False
    epochs = loop.epoch_progress.current
    loop._restarting = epochs.ready > epochs.started


def _finish_epoch(loop: Any) -> None:
    """Lightning would too, but never count the next as begun, and so misread later checkpoints."""
    loop.epoch_loop.batch_progress.increment_completed()
    loop.epoch_loop._batches_that_stepped += 1
    loop.epoch_progress.increment_processed()
    loop.epoch_progress.increment_completed()
    _begin_epoch(loop)


def _mark_last_batch(epoch_loop: Any, place: Place) -> None:
    """Makes Lightning's mark say whether the epoch's training is over."""
    batches = epoch_loop.batch_progress
    if place.is_within_step:
        batches.is_last_batch = False  # it is set before the batch is even moved to the device
    if not (place.batches_left or batches.is_last_batch):
        # drop_last has left no batch, in which Lightning would have stepped them.
        epoch_loop.update_lr_schedulers("epoch", update_plateau_schedulers=False)
        batches.is_last_batch = True


def _recount(loop: Any, loader: object, place: Place) -> bool:
    """False if the count would cut an epoch short, and is not this loader's alone to change."""
    epoch, batches_left, length, _ = place
    epochs, batches = loop.epoch_progress, loop.epoch_loop.batch_progress
    is_alone = loop.trainer.train_dataloader is loader
    _undo_unfinished_step(batches)
    if epochs.current.started == epochs.current.processed:
        is_cut = batches_left and epoch == epochs.current.processed - 1
        if not (is_alone and is_cut) or batches.is_last_batch:
            _begin_epoch(loop)
            return True
        _reopen_epoch(epochs)

    if is_alone and epoch == epochs.current.processed:
        _mark_last_batch(loop.epoch_loop, place)
    if batches.is_last_batch and batches.total.processed > batches.total.completed:
        _finish_epoch(loop)
        return True

    limit = loop.trainer.limit_train_batches
    if (limit if isinstance(limit, int) else int(limit * length)) < length:
        return True  # the user has cut the epoch short
    excess = batches.current.ready - (length if batches.is_last_batch else length - batches_left)
    if not is_alone:
        # After an epoch's last batch, a count that is too low is carried into the next.
        return bool(excess >= 0 if batches.is_last_batch else excess <= 0 or not batches_left)
    for stage in _STAGES:
        setattr(batches.current, stage, getattr(batches.current, stage) - excess)
    return True


def resume_epoch(loader: object, place: Place) -> None:
    """Call it from load_state_dict. A count that already fits stays as it is."""
    loop = _calling_loop()
    try:
        if loop is None or _recount(loop, loader, place):
            return
        cause = "it counts for a combined or wrapped loader"
    except AttributeError:
        cause = "this version keeps it where Stoker doesn't look"
    warnings.warn(
        "Lightning may end an epoch early, and leave records out. Its count of batches can't be "
        f"corrected, since {cause}. Resume with the checkpoint's ranks and batch size, or from a "
        "checkpoint that was saved once its epoch had ended",
        stacklevel=3,
    )
