"""Ways to run Stoker and compare what it gives."""

import contextlib
import hashlib
import os
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np

import stoker
from stoker import transforms as T

HANG_SECONDS = 300  # only turns a hang into a failure
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def wait_for(find):
    deadline = time.monotonic() + HANG_SECONDS
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


@contextlib.contextmanager
def reserved_port():
    """A loopback port that nobody gets by chance. A server with SO_REUSEADDR can listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def assert_same(actual, expected, note=""):
    np.testing.assert_array_equal(actual, expected, err_msg=str(note), strict=True)


def load(dataset, transform=None, **options):
    """One epoch's images, as a single array."""
    options.setdefault("batch_size", 8)
    with stoker.Loader(dataset, transform=transform, fields=("image",), **options) as loader:
        return np.concatenate([batch for (batch,) in loader])


def load_one(dataset, index, transform, **options):
    return load(dataset.subset([index]), transform, batch_size=1, threads=1, **options)[0]


def training_loader(dataset, **options):
    """Shuffles and augments, so that order and random draws both show in its batches."""
    defaults = {
        "batch_size": 8,
        "shuffle": True,
        "seed": 7,
        "transform": [T.RandomResizedCrop(24), T.RandomHorizontalFlip()],
        "fields": ("index", "image", "label"),
    }
    return stoker.Loader(dataset, **defaults | options)


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def samples(batches):
    """For each row of a training loader's batches, its index and a digest of its other fields."""
    return [
        (int(index), digest(*rest))
        for batch in batches
        for index, *rest in zip(*batch, strict=True)
    ]


def indices(batches):
    return [index for index, _ in samples(batches)]


def flip_bit(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        (byte,) = file.read(1)
        file.seek(offset)
        file.write(bytes([byte ^ 1 << offset % 8]))


def run(command, status=0, limits=(), **options):
    """`limits` are options of prlimit. A preexec_fn would run in a fork of the tests' threads."""
    if limits:
        command = ["prlimit", *limits, *command]
    result = subprocess.run(
        [str(part) for part in command],
        check=False,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=HANG_SECONDS,
        **options,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def cli(*arguments, **options):
    return run(["stoker", *arguments], **options)


def python_command(code, *arguments):
    """The code starts with sys, stoker, T and this module imported."""
    prelude = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        "import stoker, support; from stoker import transforms as T\n"
    )
    return [sys.executable, "-u", "-c", prelude + textwrap.dedent(code), *map(str, arguments)]


def python(code, *arguments, status=0, **variables):
    """Runs code in a fresh interpreter, with these further environment variables."""
    return run(python_command(code, *arguments), status, env=os.environ | variables)
