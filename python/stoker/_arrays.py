"""Turns NumPy arrays into the fields of a data set that borrows them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from stoker import _arguments, _fields
from stoker._fields import Field
from stoker._library import CData, Handle, call, ffi, lib

Array: TypeAlias = npt.NDArray[Any]

SAMPLE_DTYPES = ("uint8", "uint16")
_MOST_INFERRED_CLASSES = 2**16
_AXES = {"NHWC": (0, 1, 2, 3), "NCHW": (0, 2, 3, 1)}
_TAKEN_NAMES = ("image", "label", "mask", "index", "valid")


class _Column(NamedTuple):
    field: Field
    values: Array  # of an image or a mask: N x H x W x C


def _rows(name: str, value: object) -> Array:
    try:
        array = np.asarray(value)
        if array.dtype == object:  # as pandas holds text
            array = np.asarray(array.tolist())
    except ValueError as error:
        raise ValueError(
            f"{name} must have rows of one shape. For others, use stoker.pack"
        ) from error
    if array.ndim == 0 or array.dtype.kind not in "biufUST":
        raise TypeError(
            f"{name} must be an array of numbers or names with a row for each record, not "
            f"{array.dtype} of shape {array.shape}"
        )
    return array


def _plain(name: str, array: Array) -> _Column:
    if array.dtype.name not in _fields.DTYPES:
        raise TypeError(f"{name} can't be {array.dtype} of shape {array.shape}")
    if not (array.dtype.isnative and array[:1].flags.c_contiguous):
        array = np.ascontiguousarray(array, array.dtype.name)
    return _Column(Field("array", array.dtype.name, array.shape[1:]), array)


def _images(x: Array, axes: Sequence[int]) -> _Column:
    if x.dtype.name not in SAMPLE_DTYPES or x.ndim not in (3, 4):
        return _plain("x", x)
    if not (x.dtype.isnative and x.flags.aligned):
        raise ValueError(
            "x must be aligned and in this machine's byte order. Copy it: x.astype('uint16')"
        )
    pixels = x[..., None] if x.ndim == 3 else x.transpose(axes)
    if pixels.shape[3] not in (1, 3, 4):
        raise ValueError(
            f"x, of shape {x.shape}, has {pixels.shape[3]} channels, where an image has 1, 3 or "
            '4. Is its layout right? It is "NHWC" for channels last, and "NCHW" for channels first'
        )
    return _Column(Field("image", channels=pixels.shape[3]), pixels)


def mask_samples(name: str, masks: Array) -> Array:
    """The same class numbers as uint8 or uint16, in a copy if they are neither."""
    if masks.dtype in SAMPLE_DTYPES and masks.flags.aligned:
        return masks
    if masks.dtype.kind not in "biu":
        raise TypeError(f"{name} must hold class numbers, not {masks.dtype}. Convert with astype")
    low, high = int(masks.min(initial=0)), int(masks.max(initial=0))
    if low < 0 or high > np.iinfo(np.uint16).max:
        raise ValueError(
            f"{name} must hold numbers from 0 to 65535, not {low if low < 0 else high}. "
            "Mark pixels that are to be ignored with 255"
        )
    return masks.astype(np.min_scalar_type(high))


def mask_shapes(height: int, width: int) -> list[tuple[int, ...]]:
    return [(height, width), (height, width, 1), (1, height, width)]


def _refuse_masks_as_labels(y: Array, image: _Column) -> None:
    if image.field.kind != "image" or y.dtype.kind not in "biu":
        return
    if y.shape[1:] in mask_shapes(*image.values.shape[1:3]):
        raise ValueError(
            f"y, of shape {y.shape}, has an integer for each pixel, but no transform moves a "
            "label with its image. Give masks as from_arrays(x, masks=y). If it is meant as a "
            "plain array, give it a name, as in from_arrays(x, target=y), and give the loader "
            "fields=('image', 'target')"
        )


def _masks(masks: Array, image: _Column, axes: Sequence[int]) -> _Column:
    planes = masks.transpose(axes) if masks.ndim == 4 else masks[..., None]
    if image.field.kind != "image":
        raise ValueError("masks need images of uint8 or uint16. Convert x, or pass them by name")
    if planes.shape[1:] != (*image.values.shape[1:3], 1):
        raise ValueError(
            f"masks must be of shape {image.values.shape[:3]}, as the images are, not {masks.shape}"
        )
    planes = mask_samples("masks", planes)
    return _Column(Field("mask", planes.dtype.name), planes)


def _named_classes(name: str, array: Array, classes: Sequence[str] | None) -> _Column:
    found, inverse = np.unique(array, return_inverse=True)
    names = [item.decode() if isinstance(item, bytes) else item for item in found.tolist()]
    classes = names if classes is None else classes
    places = {item: place for place, item in enumerate(classes)}
    for item in names:
        if item not in places:
            raise ValueError(f"{name} holds {item!r}, which is not in classes")
    numbers = np.array([places[item] for item in names], np.int64)[inverse]
    return _Column(Field("class", classes=classes), numbers)


def _is_int64(array: Array) -> bool:
    return array.dtype.kind in "iu" and int(array.max(initial=0)) <= _arguments.INT64_MAX


def _values(name: str, array: Array) -> _Column:
    if array.ndim == 1 and array.dtype.kind in "UST":
        return _named_classes(name, array, None)
    if array.ndim == 1 and _is_int64(array):
        return _Column(Field("integer"), np.require(array, np.int64, "A"))
    return _plain(name, array)


def _labels(y: Array, classes: Sequence[str] | None) -> _Column:
    if classes is not None and y.shape[1:] == (1,):
        y = y[:, 0]
    if y.ndim == 1 and y.dtype.kind in "UST":
        return _named_classes("y", y, classes)
    if y.ndim != 1 or not (y.dtype == bool or _is_int64(y)):
        if classes is not None:
            raise ValueError(
                f"classes need one integer or name for each image, but y is {y.dtype} of shape "
                f"{y.shape}. For one-hot rows, give y.argmax(1)"
            )
        return _plain("y", y)
    # A copy, so that numbers that were checked against the classes can't change.
    numbers = y.astype(np.int64)
    low, high = int(numbers.min(initial=0)), int(numbers.max(initial=-1))
    if classes is None:
        if low < 0 or high >= _MOST_INFERRED_CLASSES:
            return _Column(Field("integer"), numbers)
        classes = _fields.class_names(range(high + 1))
    elif low < -1 or high >= len(classes):
        raise ValueError(
            f"y holds {low if low < -1 else high}, but there are {len(classes)} classes"
        )
    return _Column(Field("class", classes=classes), numbers)


class Arrays:
    """The origin of a data set in memory. See Dataset.from_arrays."""

    def __init__(
        self,
        x: object,
        y: object,
        masks: object,
        classes: Iterable[str] | None,
        layout: str,
        others: Mapping[str, object],
    ) -> None:
        axes = _arguments.choice("layout", layout, _AXES)
        image = _images(_rows("x", x), axes)
        self._size = len(image.values)
        self._columns = {"image": image}
        if y is not None:
            names = None if classes is None else _fields.class_names(classes)
            labels = self._checked("y", y)
            _refuse_masks_as_labels(labels, image)
            self._columns["label"] = _labels(labels, names)
        elif classes is not None:
            raise ValueError("classes name the labels, but there is no y")
        if masks is not None:
            self._columns["mask"] = _masks(self._checked("masks", masks), image, axes)
        for name, value in others.items():
            if name in _TAKEN_NAMES:
                raise TypeError(
                    f"a further field can't be named {name!r}. Images are x, labels are y, and "
                    "masks are masks"
                )
            self._columns[name] = _values(name, self._checked(name, value))

    def _checked(self, name: str, value: object) -> Array:
        array = _rows(name, value)
        if len(array) != self._size:
            raise ValueError(f"{name} has {len(array)} rows, where x has {self._size}")
        return array

    def __str__(self) -> str:
        return "arrays"

    def open(self, options: CData) -> Handle:
        # Views of its own, which nobody else can reshape or point elsewhere.
        borrowed = [column.values.view() for column in self._columns.values()]
        fields = {name: column.field for name, column in self._columns.items()}
        arrays = ffi.new("stoker_array[]", len(borrowed))
        for array, field, values in zip(arrays, fields.values(), borrowed, strict=True):
            array.data = ffi.cast("void *", values.ctypes.data)
            array.strides[0] = values.strides[0]
            if field.kind in ("image", "mask"):
                array.strides, array.bits = values.strides, 8 * values.itemsize
                array.height, array.width, array.channels = values.shape[1:]
        kept: list[CData] = []
        described = _fields.to_c(fields, kept)
        out = ffi.new("stoker_dataset **")
        call(
            lib.stoker_dataset_from_arrays, described, arrays, len(arrays), self._size, options, out
        )
        return Handle(out[0], lib.stoker_dataset_close, borrowed)
