"""Packs a folder of images."""

import functools
from typing import Any, Literal

from stoker import _arguments
from stoker._dataset import Dataset
from stoker._library import CData, default_options, failure, ffi, lib, load, printable
from stoker._progress import Progress

_STORES = {"fast": lib.STOKER_STORE_FAST, "original": lib.STOKER_STORE_ORIGINAL}


@functools.cache
def _pack_library() -> Any:
    """Loaded on first use, so that a trainer never pays for the packer's dependencies."""
    return load("libstoker-pack.so")


def _run(source: bytes, out: bytes, options: CData, progress: Progress) -> None:
    # An exception can't pass through C. One from a callback, such as Ctrl-C, cancels the packing
    # and is raised afterwards.
    raised: list[BaseException] = []

    def keep(_type: object, exception: BaseException, _traceback: object) -> None:
        raised.append(exception)

    def on_progress(_context: CData, counts: CData) -> bool:
        progress.update(counts)
        return bool(raised)

    def on_warning(_context: CData, message: CData) -> None:
        progress.warn(printable(message))

    callbacks = (
        ffi.callback(ffi.typeof(options.progress), on_progress, error=1, onerror=keep),
        ffi.callback(ffi.typeof(options.warn), on_warning, onerror=keep),
    )
    options.progress, options.warn = callbacks
    error = ffi.new("stoker_error *")
    status = _pack_library().stoker_pack(source, out, options, error)
    progress.finish(succeeded=status == lib.STOKER_OK)
    if raised:
        raise raised[0]
    if status != lib.STOKER_OK:
        raise failure(status, error)


def pack(
    source: _arguments.Path,
    out: _arguments.Path,
    *,
    store: Literal["fast", "original"] = "fast",
    shard_size: int | str = "256M",
    shuffle: bool = False,
    seed: int = 0,
    strict: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    progress: bool = True,
) -> Dataset:
    """Packs a folder of class folders, or one flat folder, and opens the result.

    If it fails or is interrupted, whatever was at `out` is unchanged.

    Args:
        source: The folder of images.
        out: The data set's folder.
        store: "fast" for the quickest loading, or "original" to keep the files' own bytes.
        shard_size: A count of bytes, or a text such as "256M".
        shuffle: Whether to store the records in a random order, not the sorted one.
        seed: Decides that order.
        strict: Whether a file that can't be used is an error. If not, it is named on stderr.
        overwrite: Whether to replace a different data set that is at `out`.
        threads: By default, all cores.
        progress: Whether to show the count, the rate and the time left on stderr.
    """
    options = default_options("stoker_pack_options", _pack_library())
    options.store = _arguments.choice("store", store, _STORES)
    options.shard_size = _arguments.byte_size("shard_size", shard_size)
    options.shuffle = _arguments.flag("shuffle", shuffle)
    options.seed = _arguments.integer("seed", seed, 0, _arguments.UINT64_MAX)
    options.strict = _arguments.flag("strict", strict)
    options.overwrite = _arguments.flag("overwrite", overwrite)
    options.threads = _arguments.count_or_automatic("threads", threads)
    display = Progress(_arguments.flag("progress", progress))
    _run(_arguments.path("source", source), _arguments.path("out", out), options, display)
    return Dataset(out)
