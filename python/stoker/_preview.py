"""Draws what a loader gives."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stoker import _arguments, _fields
from stoker._arrays import Array
from stoker._augmentation import USUAL_IGNORE_VALUE, Augmentation
from stoker._dataset import Dataset
from stoker._engine import Engine, Options
from stoker._library import CData, call, ffi, lib, pack_library
from stoker._waiting import interruptibly

_MOST_SAMPLES = 256
_NUMBERS_IN_A_CAPTION = 8
_BACKGROUND = 32  # of the grid


class Preview:
    """A grid of samples, which a notebook shows. `png` is the file's bytes."""

    def __init__(self, draw: Callable[[bytes], None], captions: list[str]) -> None:
        import tempfile  # slow to import, and seldom needed

        self._draw, self.captions = draw, captions
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "preview.png")
            self.save(path)
            self.png = path.read_bytes()

    def save(self, path: _arguments.Path) -> None:
        """Writes it as a PNG file, to a path or an s3:// URL."""
        place = _arguments.path("path", path)
        if b"://" in place:
            interruptibly(partial(self._draw, place))
        else:
            self._draw(place)

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        return f"<preview of {len(self.captions)} images: save(path) writes it as a PNG>"


def _caption(dataset: Dataset, index: int) -> str:
    if not _fields.has_labels(dataset.fields):
        return dataset.keys[index]
    field, label = dataset.fields["label"], dataset.get(index, "label")
    if label is None or (field.kind == "class" and label < 0):
        return "no label"
    if field.kind == "class":
        name = field.classes[label]
        return name if name == str(label) else f"{label}: {name}"
    if field.kind == "classes":
        return ", ".join(field.classes[place] for place in np.flatnonzero(label).tolist())
    if field.kind == "array":
        return " ".join(f"{number:.4g}" for number in np.ravel(label)[:_NUMBERS_IN_A_CAPTION])
    return str(label)


def _side_by_side(views: Sequence[Array], background: int) -> Array:
    """Joins N x H x W x C views of any sizes into N pictures."""
    height, channels = (max(view.shape[axis] for view in views) for axis in (1, 3))
    gap = max(height // 32, 1)
    width = sum(view.shape[2] + gap for view in views) - gap
    joined = np.full((len(views[0]), height, width, channels), background, np.uint8)
    joined[..., 3:] = 255
    left = 0
    for view in views:
        place = joined[:, : view.shape[1], left : left + view.shape[2]]
        place[..., : max(view.shape[3], 3)] = view
        left += view.shape[2] + gap
    return joined


def _drawable(masks: Array, ignore_value: int) -> Array:
    """As bytes in which only the ignore value is 255, and only class 0 is 0."""
    classes = np.where(masks, (masks - 1) % (USUAL_IGNORE_VALUE - 1) + 1, 0)
    return np.where(masks == ignore_value, USUAL_IGNORE_VALUE, classes)[..., None]


def _draw(images: Array, masks: Array | None, captions: list[str], path: bytes) -> None:
    kept: list[CData] = []
    texts = [caption.replace("\0", " ") or " " for caption in captions]
    call(
        pack_library().stoker_draw_preview,
        path,
        *images.shape,
        ffi.from_buffer("uint8_t[]", images),
        ffi.NULL if masks is None else ffi.from_buffer("uint8_t[]", masks),
        _arguments.c_strings("a caption", texts, kept),
    )


def _shown_fields(dataset: Dataset, names: Sequence[str]) -> list[str]:
    """The loader's first image field, or else the data set's, and the loader's first mask."""
    kinds = {name: field.kind for name, field in dataset.fields.items()}
    images = [name for name in [*names, *kinds] if kinds.get(name) == "image"]
    if not images:
        raise ValueError("a preview needs images of uint8 or uint16, and this data set has none")
    return images[:1] + [name for name in names if kinds.get(name) == "mask"][:1]


def of_loader(
    dataset: Dataset,
    names: Sequence[str],
    augmentation: Augmentation,
    order: Options,
    state: str,
    count: int,
) -> Preview:
    """A sample depends on its position and not on its batch, so a second loader gives the same."""
    count = _arguments.integer("count", count, 1, _MOST_SAMPLES)
    steps = augmentation.build(preview=True)
    options: dict[str, Any] = {**order, **augmentation.options(steps)}
    options.update(batch_size=count, drop_last=False, prefetch=1)
    engine = Engine(dataset._handle, ["index", *_shown_fields(dataset, names)], options)
    if not engine.number(lib.stoker_loader_length):
        raise ValueError("there is nothing to preview: the loader has no samples")
    engine.move(lib.stoker_loader_restore, state.encode())
    indices, *tensors = engine.batch(0)
    engine.close()

    views = len(steps.transforms)
    masks = [_drawable(view, options["ignore_value"]) for view in tensors[views:]]
    captions = [_caption(dataset, index) for index in indices]
    images = _side_by_side(tensors[:views], _BACKGROUND)
    draw = partial(_draw, images, _side_by_side(masks, 0) if masks else None, captions)
    return Preview(draw, captions)
