"""What the adapters' tests share. Importing this skips a test file, unless STOKER_FRAMEWORKS=1."""

import os
import sys

import numpy as np
import pytest

import stoker
from format_reader import read_dataset
from support import flip_bit, run

if os.environ.get("STOKER_FRAMEWORKS") != "1":
    pytest.skip("STOKER_FRAMEWORKS is not 1", allow_module_level=True)

# Each is read once, when its framework starts.
os.environ.setdefault("KERAS_BACKEND", "jax")
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
os.environ["GLOO_SOCKET_IFNAME"] = "lo"

RECORDS = 45
SIDE = 8


def bars(records=RECORDS, side=SIDE, **fields):
    """Noise with a bright band, whose place is the label: one of three. Any network learns it."""
    rng = np.random.default_rng(records)
    pixels = rng.integers(0, 100, (records, side, side, 3), np.uint8)
    labels = np.arange(records) % 3
    for image, label in zip(pixels, labels, strict=True):
        image[label * side // 3 : (label + 1) * side // 3] += 150
    return stoker.Dataset.from_arrays(pixels, labels, **fields)


def damaged_bars(path, corrupt):
    """The same, packed in several shards, with one record corrupt."""
    stoker.pack(
        ({"image": image, "label": label} for image, label in bars()), path, shard_size="4K"
    )
    record = read_dataset(path)[corrupt]
    flip_bit(record.shard, record.head[5])
    return path


def order(dataset, epoch, **options):
    """The records that stoker.Loader gives in an epoch."""
    defaults = {"shuffle": True, "fields": ("index",)}
    with stoker.Loader(dataset, 8, **defaults | options) as loader:
        loader.set_epoch(epoch)
        return records(loader)


def records(batches):
    """The batches' last field, which is their index, as one list."""
    return [index for batch in batches for index in batch[-1].tolist()]


def torchrun(script, ranks, *arguments, **options):
    """Runs a script on so many ranks of the CPU, which meet on loopback."""
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    return run([*launcher, *loopback, script, *arguments], env=variables, **options)
