"""A loader of JAX arrays. Importing this imports JAX."""

import warnings
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stoker
from stoker import _arguments
from stoker._adapter import Adapter, has_rank, map_arrays
from stoker._engine import Batch

__all__ = ["Loader"]


def _copy_in(tensor: Any) -> Any:
    """Copies a DLPack object into JAX's own memory, on the same device.

    JAX doesn't declare the stream that computes, so Stoker can't tell when a shared batch has been
    read. The batch is therefore held until the copy has ended.
    """
    shared = jax.dlpack.from_dlpack(tensor)
    return jnp.array(shared, copy=True).block_until_ready()


def _process_share() -> dict[str, int]:
    return {"rank": jax.process_index(), "world_size": jax.process_count()}


def _narrowed(array: Any) -> Any:
    """Unless told otherwise JAX has no 64-bit integers, and would wrap large ones in silence."""
    dtype = jax.dtypes.canonicalize_dtype(array.dtype)
    if dtype == array.dtype:
        return array
    narrow = array.astype(dtype)
    if dtype.kind in "iu" and not np.array_equal(narrow, array):
        raise OverflowError(
            f"a field holds {array[narrow != array][0]}, which is beyond JAX's {dtype}. "
            "Call jax.config.update('jax_enable_x64', True) first"
        )
    return narrow


def _padded(item: Any, rows: int) -> Any:
    """Repeats the item's rows, since blank ones would upset a batch norm."""
    if isinstance(item, tuple):
        return tuple(_padded(view, rows) for view in item)
    if len(item) == rows:
        return item
    sources = np.arange(rows) % len(item)
    return [item[row] for row in sources] if isinstance(item, list) else item[sources]


def _loading_device(device: Any) -> str:
    """Where Stoker puts a batch. JAX takes it from there."""
    if isinstance(device, str):
        return device
    if isinstance(device, jax.Device) and "cuda" in device.client.platform_version.lower():
        return f"cuda:{device.local_hardware_id}"
    if device is None or isinstance(device, jax.Device | jax.sharding.Sharding):
        return "cpu"
    raise TypeError(f"device must be a JAX device or sharding, 'cpu' or 'cuda:N', not {device!r}")


class Loader(Adapter):
    """Streams batches of JAX arrays, all of one shape. It takes `stoker.Loader`'s arguments.

    Each of JAX's processes gets its share, unless `rank` or `world_size` is given.

    Args:
        drop_last: By default a short last batch is padded if `fields` has "valid", which is false
            for the added rows, and is otherwise left out. With False and no "valid", it stays
            short, and a jitted function is compiled once more for it.
        device: A JAX device, a sharding, "cpu" or "cuda:N". By default, JAX's default device.
            Over several processes, a sharding gives global arrays, and `batch_size` is still this
            process's part.
    """

    def __init__(
        self,
        dataset: stoker.Dataset | _arguments.Path,
        batch_size: int = 1,
        *,
        drop_last: bool | None = None,
        device: Any = None,
        **options: Any,
    ) -> None:
        self._pads = "valid" in (options.get("fields") or ())
        self._target = jax.local_devices(backend="cpu")[0] if device == "cpu" else device
        options |= {
            "batch_size": batch_size,
            "drop_last": not self._pads if drop_last is None else drop_last,
            "device": _loading_device(device),
        }
        if options.get("pad") is None:
            options["pad"] = True  # a process with fewer batches would leave the others waiting
        super().__init__(dataset, options)

        left_out = self._current()._samples() % batch_size
        is_training = options.get("shuffle") or options.get("weights") is not None
        if left_out and drop_last is None and not self._pads and not is_training:
            warnings.warn(
                f"the last {left_out} records don't fill a batch, and are left out. Add 'valid' to "
                "fields to have them padded, or pass drop_last",
                stacklevel=2,
            )

    def _placement(self) -> dict[str, Any]:
        return {} if has_rank(self._options) else _process_share()

    def _convert(self, batch: Batch, loader: stoker.Loader) -> Batch:
        rows = loader.batch_size
        items = []
        for name, item in zip(loader.fields, batch, strict=True):
            item = map_arrays(
                lambda x: _narrowed(x) if type(x) is np.ndarray else _copy_in(x), item
            )
            if name == "valid":
                item = _padded(item, rows) & (np.arange(rows) < len(item))
            elif self._pads:
                item = _padded(item, rows)
            items.append(map_arrays(self._place, item))
        return tuple(items)

    def _place(self, array: Any) -> Any:
        target = self._target
        if isinstance(target, str):  # Stoker has put it there
            return array
        if isinstance(target, jax.sharding.Sharding) and not target.is_fully_addressable:
            return jax.make_array_from_process_local_data(target, array)
        return jax.device_put(array, target)
