"""Hands the library's tensors to Python without a copy: as NumPy arrays, or by DLPack."""

import ctypes
import functools
import math
from typing import Any

import numpy as np
import numpy.typing as npt

from stoker import _arguments
from stoker._fields import DTYPE_NAMES
from stoker._library import CData, call, ffi, lib

_DLPACK_CPU = 1
_DLPACK_CUDA = 2
_NO_STREAM = -1
_LEGACY_DEFAULT_STREAM = 1

_CAPSULE_NAMES = {False: b"dltensor", True: b"dltensor_versioned"}
for _name in _CAPSULE_NAMES.values():
    # A capsule points at its name, and may outlast this module when Python exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_name))

# cffi releases the GIL for every call, so calls into Python itself go through ctypes.
_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


def _address(pointer: CData) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def _python_function(name: str) -> CData:
    return ffi.cast("void *", ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)


_CAPSULE_DESTRUCTOR = _address(
    lib.stoker_dlpack_capsule_destructor(
        _python_function("PyCapsule_IsValid"), _python_function("PyCapsule_GetPointer")
    )
)


@functools.cache
def _numpy_dtype(dtype: int) -> np.dtype[Any] | None:
    """None if NumPy has no such type."""
    if dtype == lib.STOKER_DTYPE_BFLOAT16:
        try:
            import ml_dtypes  # noqa: F401 (importing it gives NumPy the type)
        except ImportError:
            return None
    return np.dtype(DTYPE_NAMES[dtype])


def _shape(tensor: CData) -> tuple[int, ...]:
    return tuple(ffi.unpack(tensor.shape, tensor.ndim))


def _stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        _version, stream = stream.__cuda_stream__()
    elif hasattr(stream, "cuda_stream"):  # PyTorch
        stream = stream.cuda_stream
    elif hasattr(stream, "ptr"):  # CuPy
        stream = stream.ptr
    return _arguments.integer("stream", stream, 0, _arguments.INT64_MAX)


class Tensor:
    """One field of a batch that NumPy can't hold. Give it to a framework's `from_dlpack`."""

    __slots__ = ("__weakref__", "_tensor")

    def __init__(self, tensor: CData) -> None:
        self._tensor = tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return _shape(self._tensor)

    @property
    def dtype(self) -> str:
        """The type's name, such as "float16"."""
        return DTYPE_NAMES[self._tensor.dtype]

    def record_stream(self, stream: Any) -> None:
        """Declares a further CUDA stream that will use the tensor: an object or a handle.

        The stream waits for the data, and the memory isn't reused before the stream is done.
        """
        call(lib.stoker_tensor_record_stream, self._tensor, _stream_handle(stream))

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        kind, index = self.__dlpack_device__()
        device = f"cuda:{index}" if kind == _DLPACK_CUDA else "cpu"
        return f"<stoker tensor of shape {self.shape}, {self.dtype}, on {device}>"

    def __array__(self, *_positional: object, **_keywords: object) -> npt.NDArray[Any]:
        # Without this, NumPy would quietly make an array of one object.
        raise TypeError(f"NumPy can't hold {self!r}: use a framework's from_dlpack")

    def __dlpack_device__(self) -> tuple[int, int]:
        if self._tensor.device == lib.STOKER_DEVICE_CUDA:
            return _DLPACK_CUDA, self._tensor.device_index
        return _DLPACK_CPU, 0

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = self.__dlpack_device__()
        if copy or (dl_device is not None and tuple(dl_device) != device):
            raise BufferError(f"{self!r} is only shared where it is: import it, then copy it")
        if device[0] == _DLPACK_CUDA and stream != _NO_STREAM:
            self.record_stream(_LEGACY_DEFAULT_STREAM if stream is None else stream)
        versioned = max_version is not None and max_version[0] >= 1
        managed = ffi.new("void **")
        call(lib.stoker_tensor_to_dlpack, self._tensor, versioned, managed)
        return _new_capsule(_address(managed[0]), _CAPSULE_NAMES[versioned], _CAPSULE_DESTRUCTOR)


def adopt(tensor: CData) -> Any:
    """Takes over one hold on a tensor. Gives an array if NumPy can hold it, or else a Tensor."""
    held = ffi.gc(tensor, lib.stoker_tensor_release)
    dtype = _numpy_dtype(tensor.dtype)
    if dtype is None or tensor.device != lib.STOKER_DEVICE_CPU:
        return Tensor(held)
    # The array keeps `data`, whose destructor is there only to keep `held`. Unlike a Python
    # function, a built-in method can't swallow a Ctrl-C that arrives while it runs.
    data = ffi.gc(tensor.data, held.__eq__)
    shape = _shape(tensor)
    return np.ndarray(shape, dtype, ffi.buffer(data, math.prod(shape) * dtype.itemsize))
