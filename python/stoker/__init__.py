"""Packs image data sets and streams them to a trainer."""

from stoker import _library, transforms
from stoker._dataset import Dataset
from stoker._errors import CorruptError, Error
from stoker._loader import Loader
from stoker._pack import pack

__all__ = ["CorruptError", "Dataset", "Error", "Loader", "pack", "transforms"]

__version__: str = _library.text(_library.lib.stoker_version())
