"""One file per library. Each public module here lists its rows in CONTENDERS."""

import importlib
import pkgutil

from harness.contender import Contender


def discover() -> dict[str, Contender]:
    """Every contender by name, Stoker's first."""
    found: list[Contender] = []
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            found += importlib.import_module(f"{__name__}.{module.name}").CONTENDERS
    return {each.name: each for each in sorted(found, key=lambda each: each.kind.value)}
