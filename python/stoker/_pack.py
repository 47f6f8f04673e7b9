"""Packs files, or items from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from stoker import _arguments, _writer
from stoker._dataset import Dataset
from stoker._fields import Field
from stoker._hooks import Hooks
from stoker._library import CData, call, default_options, ffi, lib, pack_library
from stoker._progress import Progress

_STORES = {"fast": lib.STOKER_STORE_FAST, "original": lib.STOKER_STORE_ORIGINAL}
_LABEL_TYPES = {
    "classes": lib.STOKER_LABELS_CLASSES,
    "numbers": lib.STOKER_LABELS_NUMBERS,
    "none": lib.STOKER_LABELS_NONE,
}


def _set_file_options(options: CData, given: Mapping[str, Any], kept: list[CData]) -> None:
    for name, value in given.items():
        if value is None:
            continue
        if name == "label_type":
            options.label_type = _arguments.choice(name, value, _LABEL_TYPES)
        elif name == "label_columns":
            is_one = isinstance(value, str) or not isinstance(value, Iterable)
            columns = [value] if is_one else list(value)
            options.label_columns = _arguments.c_strings("each of label_columns", columns, kept)
            options.label_column_count = len(columns)
        else:
            is_path = name in ("classes_from", "labels", "masks")
            string = (_arguments.path if is_path else _arguments.c_text)(name, value)
            kept.append(ffi.new("char[]", string))
            setattr(options, name, kept[-1])


def _refuse(source_kind: str, given: Mapping[str, object]) -> None:
    for name, value in given.items():
        if value is not None:
            raise ValueError(f"{name} doesn't apply when the source is {source_kind}")


def _read_part(part: object) -> tuple[int, int]:
    if not isinstance(part, tuple | list) or len(part) != 2:
        raise TypeError(f"part must be a pair (k, n), such as (1, 8), not {part!r}")
    count = _arguments.integer("the count of parts", part[1], 1)
    return _arguments.integer("the part's number", part[0], 1, count), count


def _open(out: bytes, splits: Sequence[str]) -> Dataset | dict[str, Dataset]:
    if not any(splits):
        return Dataset(out)
    return {split: Dataset(os.path.join(os.fsdecode(out), split)) for split in splits}


def pack(
    source: _arguments.Path | Iterable[Any],
    out: _arguments.Path,
    *,
    store: Literal["fast", "original"] = "fast",
    shard_size: int | str = "256M",
    shuffle: bool = False,
    seed: int = 0,
    strict: bool = False,
    overwrite: bool = False,
    append: bool = False,
    part: tuple[int, int] | None = None,
    max_side: int | None = None,
    quality: int | None = None,
    classes_from: _arguments.Path | None = None,
    labels: _arguments.Path | None = None,
    file_column: str | None = None,
    label_columns: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    label_type: Literal["classes", "numbers", "none"] | None = None,
    masks: _arguments.Path | None = None,
    mask_suffix: str | None = None,
    fields: Mapping[str, str | Field] | None = None,
    classes: Iterable[str] | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> Any:
    """Packs a source, and gives the Dataset or, if it has splits, a dict of them by name.

    If it fails or is interrupted, a data set that was at `out` is unchanged. For a path, the same
    call then resumes from the last whole shard.

    Args:
        source: A path or URL that the command `stoker pack` takes, or an iterable of dicts or of
            (image, label) or (image, mask) pairs.
        out: The data set's folder, or an s3:// URL.
        store: "fast" for the quickest loading, or "original" to keep the files' own bytes.
        shard_size: A count of bytes, or a text such as "256M".
        shuffle: Whether to store a path's records in a random order, not the sorted one.
        seed: Decides that order.
        strict: Whether an image that can't be used is an error. If not, it is named on stderr.
        overwrite: Whether to replace a different data set that is at `out`.
        append: Whether to add to the data set that is at `out`.
        part: (k, n) packs only the kth of a path's n parts, counted from 1, for `merge`.
        max_side: Shrinks larger photos, with loss, until no side is longer.
        quality: The JPEG quality of those photos.
        classes_from: The path of a data set whose numbering of the classes is reused.
        labels: The path or URL of a table of file names and labels.
        file_column: Its column of file names.
        label_columns: Its column or columns of labels.
        label_separator: What stands between several labels in a cell.
        label_type: Whether its labels are "classes" or "numbers", where they could be either.
            With "none" there is no table, and folders make no classes.
        masks: The path or URL of the masks' folder. They are paired with images by name.
        mask_suffix: What a mask's name has after its image's.
        fields: For an iterable: a kind or a Field, by name, where the first item would mislead.
        classes: For an iterable: the names of the classes, in order.
        threads: By default, all cores. An iterable is packed on the caller's thread.
        progress: Whether to show the count, the rate and the time left on stderr.
    """
    options = default_options("stoker_pack_options", pack_library())
    options.store = _arguments.choice("store", store, _STORES)
    options.shard_size = _arguments.byte_size("shard_size", shard_size)
    options.shuffle = _arguments.flag("shuffle", shuffle)
    options.seed = _arguments.integer("seed", seed, 0, _arguments.UINT64_MAX)
    options.strict = _arguments.flag("strict", strict)
    options.overwrite = _arguments.flag("overwrite", overwrite)
    options.append = _arguments.flag("append", append)
    options.max_side = _arguments.count_or_automatic("max_side", max_side)
    if quality is not None:
        options.quality = _arguments.integer("quality", quality, 1, 100)
    options.threads = _arguments.count_or_automatic("threads", threads)
    display = Progress(_arguments.flag("progress", progress))
    hooks = Hooks(options, display)
    out = _arguments.path("out", out)
    for_files = {
        "labels": labels,
        "file_column": file_column,
        "label_columns": label_columns,
        "label_separator": label_separator,
        "label_type": label_type,
        "masks": masks,
        "mask_suffix": mask_suffix,
    }

    if not isinstance(source, str | bytes | os.PathLike):
        _refuse("an iterable", {**for_files, "shuffle": shuffle or None, "part": part})
        if classes_from is not None:
            if classes is not None:
                raise ValueError("give classes or classes_from, not both")
            classes = Dataset(classes_from).classes
        with hooks:
            _writer.write(source, out, hooks, fields, classes)
        return Dataset(out)

    _refuse("a path", {"fields": fields, "classes": classes})
    if part is not None:
        options.part, options.part_count = _read_part(part)
    kept: list[CData] = []
    _set_file_options(options, {**for_files, "classes_from": classes_from}, kept)
    with hooks:
        call(pack_library().stoker_pack, _arguments.path("source", source), out, options)
    return _open(out, hooks.splits)


def merge(
    parts: Iterable[_arguments.Path],
    out: _arguments.Path,
    overwrite: bool = False,
    *,
    remove_parts: bool = False,
) -> Any:
    """Joins data sets into one, and gives the Dataset or, for splits, a dict of them by name.

    No shard is rewritten. From s3:// URLs to an s3:// URL, the server copies them.

    Args:
        parts: The paths or URLs of data sets with the same fields, such as all that `pack` made of
            one source with `part`.
        out: The new data set's folder, or an s3:// URL.
        overwrite: Whether to replace a different data set that is at `out`.
        remove_parts: Whether to remove the parts once `out` is whole. If not, they are unchanged.
    """
    if isinstance(parts, str | bytes | os.PathLike) or not isinstance(parts, Iterable):
        raise TypeError(f"parts must be a list of paths, not {parts!r}")
    paths = [ffi.new("char[]", _arguments.path("each of parts", part)) for part in parts]
    options = default_options("stoker_pack_options", pack_library())
    options.overwrite = _arguments.flag("overwrite", overwrite)
    options.remove_parts = _arguments.flag("remove_parts", remove_parts)
    hooks = Hooks(options, Progress(shown=False))
    out = _arguments.path("out", out)
    with hooks:
        call(pack_library().stoker_merge, paths, len(paths), out, options)
    return _open(out, hooks.splits)
