"""Turns the values of an item into the members of a stoker_value."""

import contextlib
import errno
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from stoker import _arguments, _arrays
from stoker._arrays import Array
from stoker._fields import Field
from stoker._library import ffi

Members: TypeAlias = dict[str, Any]

_BYTES = bytes | bytearray | memoryview
_FAULTS_OF_A_FILE = {
    *(errno.EACCES, errno.EPERM, errno.ENOENT, errno.ENOTDIR, errno.EISDIR),
    *(errno.ELOOP, errno.ENXIO, errno.ENAMETOOLONG, errno.EINVAL),  # the last, from a wild seek
}
_MODES_AS_THEY_ARE = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_DEPTH_AT = 24


class UnusableImageError(Exception):
    """The item is to be skipped."""


@contextlib.contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts the place in front of the message of an error that is the item's fault."""
    try:
        yield
    except UnusableImageError as error:
        raise UnusableImageError(f"{place}: {error}") from None
    except TypeError as error:
        raise TypeError(f"{place}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def is_pil_image(value: object) -> bool:
    """Without importing Pillow, which whoever has such an image has done."""
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def _raise_if_of_storage(error: Exception) -> None:
    """A failure of a disk, a mount or this process may pass, so skipping would lose a good file."""
    if isinstance(error, OSError) and error.errno and error.errno not in _FAULTS_OF_A_FILE:
        raise error


def _loaded(image: Any) -> Any:
    try:
        image.load()
    except (OSError, SyntaxError, ValueError) as error:  # all of which Pillow's decoders raise
        _raise_if_of_storage(error)
        raise UnusableImageError(f"Pillow can't decode it: {error}") from None
    return image


def _data(data: Any) -> Members:
    view = ffi.from_buffer(data)
    return {"data": view, "size": len(view)}


def _file(value: Any) -> Members | None:
    """None if the value is neither a file's bytes nor its path."""
    if value is None:
        raise UnusableImageError("it is None")
    if isinstance(value, str) and value.startswith(("s3://", "http://", "https://")):
        raise UnusableImageError("it is a URL. Download it, and give its bytes")
    if isinstance(value, str | os.PathLike):
        try:
            with open(value, "rb") as file:
                value = file.read()
        except OSError as error:
            error.filename = os.fspath(value)
            _raise_if_of_storage(error)
            raise UnusableImageError(f"can't read {os.fspath(value)!r}: {error.strerror}") from None
    return _data(bytes(value)) if isinstance(value, _BYTES) else None


def _pixels(samples: Array) -> Members:
    if not samples.size:
        raise UnusableImageError("it has no pixels")
    height, width, channels = samples.shape
    size = {"height": height, "width": width, "channels": channels, "bits": 8 * samples.itemsize}
    return _data(np.ascontiguousarray(samples, samples.dtype.name)) | size


def image_samples(value: Any) -> Array:
    array = np.asarray(value)
    if array.dtype.name not in _arrays.SAMPLE_DTYPES:
        raise TypeError(
            "an image must be a file's bytes or path, a PIL image, or an array of uint8 or uint16, "
            f"not a {type(value).__name__} of {array.dtype}. Convert it, or state that the field "
            'is an "array" with fields='
        )
    samples = array[..., None] if array.ndim == 2 else array
    if samples.ndim != 3 or not 1 <= samples.shape[2] <= 4:
        raise ValueError(
            f"an image must be height x width, or that x 1 to 4 channels, not {array.shape}. "
            "Transpose one whose channels come first"
        )
    return samples


def _pil_samples(image: Any) -> Array:
    if image.mode not in _MODES_AS_THEY_ARE:
        has_alpha = "transparency" in image.info or image.mode[-1] in "Aa"
        image = image.convert("L" if image.mode == "1" else "RGBA" if has_alpha else "RGB")
    array = np.asarray(image)
    # Older Pillows open a 16-bit PNG as 32-bit integers.
    fits_16_bits = image.mode == "I" and not (array >> 16).any()
    return image_samples(array.astype(np.uint16) if fits_16_bits else array)


def _image(must_be_gray: bool, value: Any) -> Members:
    if is_pil_image(value):
        members = _pixels(_pil_samples(_loaded(value)))
    else:
        members = _file(value) or _pixels(image_samples(value))
    if must_be_gray and members.get("channels", 1) > 2:
        raise ValueError(
            "it has colour, but would be loaded as gray, as the first item is. State the channels, "
            "as in fields={'image': stoker.Field('image', channels=3)}"
        )
    return members


def _mask_samples(value: Any) -> Array:
    array = np.asarray(_loaded(value) if is_pil_image(value) else value)
    samples = array[..., None] if array.ndim == 2 else array
    if samples.shape[2:] != (1,):
        raise ValueError(f"a mask must be height x width class numbers, not {array.shape}")
    return _arrays.mask_samples("a mask", samples)


def mask_dtype(value: Any) -> str:
    """That of the field whose first mask this is."""
    try:
        file = _file(value)
        if file is None:
            return _mask_samples(value).dtype.name
    except UnusableImageError:  # which is reported when the item is added
        return "uint8"
    start = ffi.buffer(file["data"])[: _PNG_DEPTH_AT + 1]
    is_deep = start.startswith(_PNG_SIGNATURE) and start[_PNG_DEPTH_AT:] == bytes([16])
    return "uint16" if is_deep else "uint8"


def _mask(field: Field, value: Any) -> Members:
    if file := _file(value):
        return file
    samples = _mask_samples(value)
    if field.dtype == "uint8" and samples.max(initial=0) > np.iinfo(np.uint8).max:
        raise ValueError(
            f"it holds {samples.max()}, but the field is uint8. State a wider one, as in "
            "fields={'mask': stoker.Field('mask', 'uint16')}"
        )
    return _pixels(samples.astype(field.dtype, copy=False))


def _integer(value: Any) -> Members:
    number = int(value) if isinstance(value, bool | np.bool_) else value
    limit = _arguments.INT64_MAX
    return {"number": _arguments.integer("like the first item's, it", number, -limit - 1, limit)}


def _place(places: Mapping[str, int], value: Any, lowest: int) -> int:
    if not isinstance(value, str):
        return _arguments.integer("a class's number", value, lowest, len(places) - 1)
    if value not in places:
        raise ValueError(f"{value!r} is not one of the classes")
    return places[value]


def _class(places: Mapping[str, int], value: Any) -> Members:
    if value is None:
        return {"number": -1}
    if places:
        return {"number": _place(places, value, -1)}
    return _data(_arguments.c_text("without classes=, a class", value))


def _classes(places: Mapping[str, int], value: Any) -> Members:
    if value is None:
        return {}
    chosen = [_place(places, item, 0) for item in ([value] if isinstance(value, str) else value)]
    if len(set(chosen)) < len(chosen) == len(places):
        raise ValueError("give the classes' names or numbers, not a multi-hot row")
    return _data(np.array(sorted(set(chosen)), np.uint32).tobytes())


def _array(field: Field, value: Any) -> Members:
    if value is None:
        return {}
    array, shape = np.asarray(value), field.shape or ()
    if -1 in shape[:1]:
        array = array.reshape(0, *shape[1:]) if array.shape == (0,) else array
        shape = (*array.shape[:1], *shape[1:]) if array.ndim else shape
    if array.shape != shape:
        raise ValueError(
            f"its shape is {array.shape}, but the field's is {field.shape}. If the first size "
            "varies, state it as -1, with fields= and a stoker.Field"
        )
    if array.dtype.kind not in "biuf":
        raise TypeError(f"it must be numbers, not {value!r}")
    with np.errstate(all="ignore"):
        stored = array.astype(field.dtype)
    is_rounded = stored.dtype.kind == "f"
    if (np.isinf(stored) != np.isinf(array) if is_rounded else stored != array).any():
        raise ValueError(f"the field's {field.dtype} can't hold it. State another with fields=")
    return _data(stored.tobytes())


def _text(value: Any) -> Members:
    if not isinstance(value, str | None):
        raise TypeError(f"it must be text, not a {type(value).__name__}")
    return {} if value is None else _data(value.encode())


def _bytes(value: Any) -> Members:
    if not isinstance(value, _BYTES | None):
        raise TypeError(f"it must be bytes, not a {type(value).__name__}")
    return {} if value is None else _data(bytes(value))


def converter(field: Field, is_stated: bool) -> Callable[[Any], Members]:
    """A function from a value to members, which keep what they point at alive."""
    places = {name: place for place, name in enumerate(field.classes)}
    by_kind: dict[str, Callable[[Any], Members]] = {
        "image": functools.partial(_image, field.channels == 1 and not is_stated),
        "mask": functools.partial(_mask, field),
        "class": functools.partial(_class, places),
        "classes": functools.partial(_classes, places),
        "integer": _integer,
        "array": functools.partial(_array, field),
        "text": _text,
        "bytes": _bytes,
    }
    return _arguments.choice("a field's kind", field.kind, by_kind)
