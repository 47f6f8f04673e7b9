"""What the loaders of arrays share."""

from typing import Any


def to_floats(images: Any) -> Any:
    """From N x H x W bytes. Multiplying in place is faster than dividing into a new array."""
    batch = images.astype("float32")
    batch *= 1 / 255
    return batch[:, None]
