"""Decides the fields of a data set from its first item, and from what the user states."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from stoker import _fields, _item_values
from stoker._arrays import mask_shapes
from stoker._fields import Field

_MASK_MODES = ("P", "L", "1", "I", "I;16", "I;16B", "I;16L")


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") and not _item_values.is_pil_image(value)


def _kind(name: str, value: Any, has_classes: bool) -> str:
    if name in ("image", "mask"):
        return name
    if _item_values.is_pil_image(value):
        return "image"
    if name == "label" and has_classes:
        return "classes" if isinstance(value, set) or np.ndim(value) else "class"
    if value is None:
        raise TypeError("None doesn't tell what it holds. State that with fields=")
    if isinstance(value, str):
        return "class" if name == "label" else "text"
    if isinstance(value, bytes | bytearray | memoryview):
        return "bytes"
    array = np.asarray(list(value) if isinstance(value, set) else value)
    if name == "label" and array.dtype.kind == "U":
        return "classes"
    return "integer" if array.ndim == 0 and array.dtype.kind in "biu" else "array"


def _completed_array(name: str, field: Field, value: Any) -> Field:
    if field.dtype is not None and field.shape is not None:
        return field
    array = np.asarray(value)
    if array.dtype.name not in _fields.DTYPES:
        raise TypeError(
            f"a {type(value).__name__} like this can't be stored. Give an image, numbers, text or "
            "bytes, or leave it out"
        )
    is_python_target = name == "label" and array.dtype == float and not _is_array(value)
    dtype = field.dtype or ("float32" if is_python_target else array.dtype.name)
    return Field("array", dtype, array.shape if field.shape is None else field.shape)


def _completed(name: str, field: Field, value: Any) -> Field:
    """Fills in what a field leaves open."""
    if field.kind == "array":
        return _completed_array(name, field, value)
    if field.kind == "image" and field.channels is None and _is_array(value):
        channels = _item_values.image_samples(value).shape[2]
        return dataclasses.replace(field, channels=1 if channels == 2 else channels)
    if field.kind == "mask" and field.dtype is None:
        return dataclasses.replace(field, dtype=_item_values.mask_dtype(value))
    if field.kind == "classes" and not field.classes:
        raise ValueError("several classes to a record need the list of them all. Give classes=")
    return field


def _stated_fields(stated: Mapping[str, str | Field] | None) -> dict[str, Field]:
    if not isinstance(stated, Mapping | None):
        raise TypeError(f"fields must be a dict like {{'depth': 'image'}}, not {stated!r}")
    return {
        name: field if isinstance(field, Field) else Field(field)
        for name, field in (stated or {}).items()
    }


def label_is_mask(
    item: Mapping[str, Any],
    stated: Mapping[str, str | Field] | None,
    size_of_file: Callable[[Any], tuple[int, int]],
) -> bool:
    """Whether the label has a class for each pixel, and so must move with the image."""
    given = _stated_fields(stated)
    has_image = "image" in item and given.get("image", Field("image")).kind == "image"
    if "label" in given or "mask" in item or not has_image:
        return False
    if "mask" in given:
        return True
    image, label = item["image"], item.get("label")
    if _item_values.is_pil_image(label):
        return getattr(label, "mode", None) in _MASK_MODES
    array = np.asarray(label if _is_array(label) else ())
    if array.dtype.kind not in "biu" or array.ndim not in (2, 3):
        return False
    if _item_values.is_pil_image(image):
        return array.shape in mask_shapes(image.height, image.width)
    if _is_array(image):
        return array.shape in mask_shapes(*_item_values.image_samples(image).shape[:2])
    height, width = size_of_file(image)
    # EXIF may have turned it.
    return array.shape in mask_shapes(height, width) + mask_shapes(width, height)


def infer(
    item: Mapping[str, Any],
    stated: Mapping[str, str | Field] | None,
    classes: Iterable[str] | None,
    source_classes: object,
) -> dict[str, Field]:
    """`source_classes` are the source's own, as torchvision's data sets have them."""
    given = _stated_fields(stated)
    for name in [*given, *(["label"] if classes is not None else [])]:
        if name not in item:
            raise ValueError(
                f"item 0 lacks the field {name!r}, which fields= or classes= describes"
            )
    is_number = isinstance(item.get("label"), int | np.integer)
    if classes is None and is_number and "label" not in given and isinstance(source_classes, list):
        classes = source_classes
    names = () if classes is None else _fields.class_names(classes)

    fields = {}
    for name, value in item.items():
        if name == "key":
            continue
        with _item_values.naming(f"item 0: field {name!r}"):
            if name in ("index", "valid"):
                raise ValueError("a loader gives that name a meaning of its own. Rename it")
            field = given.get(name) or Field(_kind(name, value, bool(names)))
            if name == "label" and names:
                if field.kind not in ("class", "classes"):
                    raise ValueError(f"classes= doesn't apply to a field of kind {field.kind!r}")
                field = dataclasses.replace(field, classes=names)
            fields[name] = _completed(name, field, value)
    # A mask belongs to the first image field, which should be "image" wherever the dict has it.
    return dict(sorted(fields.items(), key=lambda entry: entry[0] != "image"))
