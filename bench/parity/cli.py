"""The command line of bench/accuracy, which sets up an environment and runs the checks in it."""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from harness import fashion_mnist, photos
from harness.cli import default_cache
from harness.environments import Cache, SetupError
from loaders import _pytorch, stoker_loader

ENVIRONMENT = replace(
    _pytorch.ENVIRONMENT,
    name="accuracy",
    pip=("timm==1.0.*",),
    checkout=stoker_loader.ENVIRONMENT.checkout,
)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/accuracy", description="Compare models' results with Stoker and torchvision."
    )
    add = parser.add_argument
    add("photos", type=Path, metavar="PHOTO_DIR", help="a folder with JPEG files, at any depth")
    add("--cache", type=Path, default=default_cache(), metavar="DIR", help="default: %(default)s")
    arguments = parser.parse_args()
    if not photos.find_jpegs(arguments.photos):
        parser.error(f"{arguments.photos} must be a folder with JPEGs")
    if fashion_mnist.missing():
        parser.error(fashion_mnist.missing())
    return arguments


def main() -> int:
    arguments = _parse_arguments()
    cache = Cache(arguments.cache.resolve())
    print(f"Setting up: {ENVIRONMENT.name}", file=sys.stderr, flush=True)
    try:
        cache.install(ENVIRONMENT)
    except SetupError as error:
        print(f"  {error}", file=sys.stderr)
        return 1
    return subprocess.call(
        [cache.python(ENVIRONMENT), "-m", "parity.checks", arguments.photos.resolve()],
        cwd=Path(__file__).parent.parent,
        env=cache.variables(ENVIRONMENT),
    )
