"""Packs image data sets and streams them to a trainer."""

import importlib
from types import ModuleType

from stoker import _library, transforms
from stoker._dataset import Dataset
from stoker._errors import CorruptError, Error
from stoker._fields import Field
from stoker._loader import Loader
from stoker._pack import merge, pack
from stoker._watch import watch

__all__ = [
    "CorruptError",
    "Dataset",
    "Error",
    "Field",
    "Loader",
    "merge",
    "pack",
    "transforms",
    "watch",
]

__version__: str = _library.text(_library.lib.stoker_version())


def __getattr__(name: str) -> ModuleType:
    """Imports an adapter, and with it its framework, only when it is first used."""
    if name not in ("torch", "keras", "jax", "ray"):
        raise AttributeError(f"module 'stoker' has no attribute {name!r}")
    return importlib.import_module(f"stoker.{name}")
