"""Takes a DLPack object as a framework would, through ctypes."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Legacy(ctypes.Structure):
    _fields_ = (("tensor", Tensor), ("context", c_void_p), ("deleter", Deleter))


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", c_int32 * 2),
        ("context", c_void_p),
        ("deleter", Deleter),
        ("flags", c_uint64),
        ("tensor", Tensor),
    )


def _capsule_function(name, result):
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, c_char_p)((name, ctypes.pythonapi))


_get_pointer = _capsule_function("PyCapsule_GetPointer", c_void_p)
_set_name = _capsule_function("PyCapsule_SetName", ctypes.c_int)


def consume(source, versioned=False, **options):
    """Gives the managed tensor, which the caller passes to delete()."""
    if versioned:
        capsule = source.__dlpack__(max_version=(1, 0), **options)
        managed = Versioned.from_address(_get_pointer(capsule, b"dltensor_versioned"))
        _set_name(capsule, b"used_dltensor_versioned")
        assert managed.version[0] == 1 and managed.flags == 0
    else:
        capsule = source.__dlpack__(**options)
        managed = Legacy.from_address(_get_pointer(capsule, b"dltensor"))
        _set_name(capsule, b"used_dltensor")
    return managed


def delete(managed):
    managed.deleter(ctypes.addressof(managed))
