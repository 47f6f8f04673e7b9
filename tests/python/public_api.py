"""Describes what Stoker offers to programs. Run this file to write the lists in tests/api again.

A released line may never change or go, but for a struct's size when it has grown at its end, and a
signature that has gained an optional argument.
"""

import importlib
import inspect
import pkgutil
import re
import subprocess
from functools import partial
from pathlib import Path

import stoker
from stoker import _declarations, _library
from stoker._library import ffi

LISTS = Path(__file__).resolve().parents[1] / "api"
LIBRARIES = ("libstoker", "libstoker-pack")
PROTOCOLS = [f"__{name}__" for name in ("init", "call", "len", "getitem", "iter", "next", "enter")]
MODULES = ["stoker"] + [
    f"stoker.{module.name}"
    for module in pkgutil.iter_modules(stoker.__path__)
    if not module.name.startswith(("_", "lib"))
]


def exports(name):
    """A library's symbols, each with its type in the header."""
    path = Path(_declarations.__file__).with_name(f"{name}.so")
    symbols = subprocess.check_output(["nm", "-DP", "--defined-only", path], text=True)
    library = _library.load(path.name)
    for symbol in sorted(line.split()[0] for line in symbols.splitlines()):
        yield f"{symbol}: {ffi.typeof(getattr(library, symbol)).cname}"


def is_open_struct(name):
    try:
        return ffi.typeof(name).kind == "struct" and ffi.sizeof(name) > 0
    except ffi.error:  # a handle has no size
        return False


def types():
    """The header's constants and layouts, which are the same on x86-64 and AArch64."""
    for name in sorted(filter(str.isupper, dir(_library.lib))):
        yield f"{name} = {getattr(_library.lib, name)}"
    for name in ffi.list_types()[0]:
        if is_open_struct(name):
            yield f"{name}: {ffi.sizeof(name)} bytes"
            for member, field in ffi.typeof(name).fields:
                yield f"{name}.{member} at {field.offset}: {field.type.cname}"


def signature(function):
    """Without the annotations, which each Python prints in its own way."""
    whole = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    bare = whole.replace(parameters=parameters, return_annotation=whole.empty)
    return re.sub(r"<[^<>]* at 0x\w+>", "...", str(bare))


def is_ours(thing):
    return getattr(thing, "__module__", "").split(".")[0] == "stoker"


def members(name, class_):
    inherited = {key for base in filter(is_ours, class_.__mro__) for key in vars(base)}
    for key in sorted(inherited):
        if key in PROTOCOLS or not key.startswith("_"):
            value = getattr(class_, key)
            yield f"{name}.{key}{signature(value) if callable(value) else ''}"


def names(module_name):
    module = importlib.import_module(module_name)
    own = [key for key, value in vars(module).items() if inspect.getmodule(value) is module]
    for name in sorted(getattr(module, "__all__", [key for key in own if key[0] != "_"])):
        value = getattr(module, name)
        if inspect.isclass(value):
            yield f"class {name}"
            yield from members(name, value)
        else:
            yield name + (signature(value) if callable(value) else "")


DESCRIBERS = (
    {"types": types}
    | {name: partial(exports, name) for name in LIBRARIES}
    | {name: partial(names, name) for name in MODULES}
)


def describe(name):
    return "".join(line + "\n" for line in DESCRIBERS[name]())


if __name__ == "__main__":
    for list_name in DESCRIBERS:
        (LISTS / f"{list_name}.txt").write_text(describe(list_name))
