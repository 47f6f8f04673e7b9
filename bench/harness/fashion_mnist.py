"""Reads Fashion-MNIST, from Debian's package dataset-fashion-mnist or from $FASHION_MNIST."""

import gzip
import os
from pathlib import Path
from typing import Any, Literal

FOLDER = Path(os.environ.get("FASHION_MNIST") or "/usr/share/datasets/fashion-mnist")
SIDE = 28
_IMAGES_HEADER, _LABELS_HEADER = 16, 8


def missing() -> str:
    """What the user must do to get it, or nothing if it is there."""
    if (FOLDER / "train-images-idx3-ubyte.gz").is_file():
        return ""
    return (
        f"Fashion-MNIST is not in {FOLDER}: install the package dataset-fashion-mnist, "
        "or set FASHION_MNIST to the absolute path of a folder with its four .gz files"
    )


def load(split: Literal["train", "t10k"]) -> tuple[Any, Any]:
    """N x 28 x 28 bytes, and N int64 labels."""
    import numpy

    def read(name: str, header: int) -> Any:
        data = gzip.decompress((FOLDER / f"{split}-{name}-ubyte.gz").read_bytes())
        return numpy.frombuffer(data, numpy.uint8, offset=header).copy()

    images = read("images-idx3", _IMAGES_HEADER).reshape(-1, SIDE, SIDE)
    return images, read("labels-idx1", _LABELS_HEADER).astype(numpy.int64)
