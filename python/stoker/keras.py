"""A data set for Keras 3's fit, evaluate and predict. Importing this imports Keras."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras

from stoker import _arguments
from stoker._adapter import checked_batch_function, has_rank, map_arrays
from stoker._dataset import Dataset
from stoker._engine import Batch
from stoker._loader import Loader
from stoker._preview import Preview
from stoker._stats import Stats

__all__ = ["PyDataset"]

# Before it trains, Keras looks at up to this many batches, and then says that an epoch has ended.
_PROBED_BATCHES = 2
_WORKER_KEYWORDS = ("workers", "use_multiprocessing", "max_queue_size")
_LAYOUTS = {"channels_last": "NHWC", "channels_first": "NCHW"}


def _gpu_importer() -> Callable[[Any], Any]:
    backend = keras.config.backend()
    if backend == "torch":
        from stoker.torch import _to_tensor

        return _to_tensor
    if backend == "jax":
        from stoker.jax import _copy_in

        return _copy_in
    raise ValueError(f"Keras on {backend} takes batches only from the host: leave device out")


def _keras_shares_indices_out() -> bool:
    """Whether other processes ask for the other indices, so that all must agree on each."""
    distribution = keras.distribution.distribution()
    return getattr(distribution, "num_data_shards", 1) > 1 and distribution.auto_shard_dataset


def _own_share() -> dict[str, int]:
    """This process's rank and world size, if the records are Stoker's to share out."""
    if _keras_shares_indices_out():
        return {}
    distribution = keras.distribution.distribution()
    if hasattr(distribution, "num_data_shards"):  # processes that split a model need the same data
        return {"rank": distribution.data_shard_id, "world_size": distribution.num_data_shards}
    backend = keras.config.backend()
    if backend == "torch":
        from stoker.torch import _group_share

        return _group_share()
    if backend == "jax":
        from stoker.jax import _process_share

        return _process_share()
    return {}


class _Epoch:
    """Gives each index one of the epoch's batches, for good, and each batch to one index."""

    def __init__(self, loader: Loader, number: int) -> None:
        loader.set_epoch(number)
        self.number = number
        self.requests = 0
        self.cursor = 0  # the index that next() gives
        self.loader = loader
        self._stream = iter(loader)
        self._streamed = 0
        self._places: dict[int, int] = {}
        self._taken: set[int] = set()

    def batch(self, index: int, any_will_do: bool) -> Batch:
        """`any_will_do` lets a new index have the next batch, which has been prefetched."""
        self.requests += 1
        if index in self._places:
            return tuple(self.loader.batch(self._places[index]))
        while self._streamed in self._taken:
            self._next()
        place = self._streamed if any_will_do or index in self._taken else index
        batch = self._next() if place == self._streamed else self.loader.batch(place)
        self._places[index] = place
        self._taken.add(place)
        return tuple(batch)

    def _next(self) -> Any:
        batch = next(self._stream)
        self._streamed += 1
        return batch


class PyDataset(keras.utils.PyDataset):
    """Batches for Keras. It takes `stoker.Loader`'s arguments.

    Within an epoch an index always gives the same batch, and all the indices give each batch once.
    That is the loader's batch of that number, with one exception. `fit` asks in a random order
    that can't be foreseen, so from a shuffled data set it gets the batches as they are prefetched.

    Each of PyTorch's ranks or JAX's processes gets its share, unless `rank` or `world_size` is
    given, or a Keras distribution shares the indices out itself.

    Keras takes a batch's items as inputs, targets and sample weights. So where there are masks,
    `fields` is by default ("image", "mask"), without the label.

    The layout is that of `keras.config.image_data_format()`, unless `layout` says otherwise.
    `workers`, `use_multiprocessing` and `max_queue_size` are ignored: `threads` and `prefetch` take
    their place.
    """

    def __init__(
        self, dataset: Dataset | _arguments.Path, batch_size: int = 1, **options: Any
    ) -> None:
        super().__init__()
        for keyword in _WORKER_KEYWORDS:
            options.pop(keyword, None)
        options.setdefault("layout", _LAYOUTS[keras.config.image_data_format()])
        self._batch_function = checked_batch_function(options.pop("batch_function", None))
        self._import = None if str(options.get("device", "cpu")) == "cpu" else _gpu_importer()
        self._is_random = bool(options.get("shuffle")) or options.get("weights") is not None
        dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
        if options.get("fields") is None and "mask" in dataset.fields:
            options["fields"] = ("image", "mask")  # Keras would take a label after it as a weight
        if options.get("pad") is None:
            options["pad"] = True  # every step synchronises, even in evaluate
        self._options = options
        self._share = self._find_share()
        self._lock = threading.RLock()  # TensorFlow asks from threads of its own
        self._epoch = _Epoch(Loader(dataset, batch_size, **options | self._share), 0)
        self._keras_is_asking = False
        self._maker = threading.get_ident()
        self._closed = False

    def _find_share(self) -> dict[str, Any]:
        return {} if has_rank(self._options) else _own_share()

    def _current(self) -> Loader:
        """A process group or a distribution may come after this is made. The epoch restarts."""
        with self._lock:
            # Keras keeps its distribution for each thread, so the others would find none.
            may_change = threading.get_ident() == self._maker and not self._closed
            if may_change and (share := self._find_share()) != self._share:
                loader = Loader(self.dataset, self.batch_size, **self._options | share)
                self._share, self._epoch = share, _Epoch(loader, self.epoch)
            return self._epoch.loader

    def __len__(self) -> int:
        return len(self._current())

    def __getitem__(self, index: int) -> Any:
        index = _arguments.index(index, len(self), "batches")
        with self._lock:
            batch = self._epoch.batch(index, self._is_random and self._keras_is_asking)
        if self._import is not None:
            batch = map_arrays(self._import, batch)
        return self._batch_function(batch)

    def __iter__(self) -> Iterator[Any]:
        """For a loop of one's own. Each pass is the next epoch."""
        with self._lock:
            if self._epoch.requests:
                self.set_epoch(self.epoch + 1)
        return map(self.__getitem__, range(len(self)))

    def on_epoch_begin(self) -> None:
        self._keras_is_asking = not _keras_shares_indices_out()

    def on_epoch_end(self) -> None:
        with self._lock:
            self._keras_is_asking = False
            if self._epoch.requests >= min(len(self), _PROBED_BATCHES + 1):
                self.set_epoch(self.epoch + 1)

    @property
    def epoch(self) -> int:
        """The epoch that the indices refer to."""
        return self._epoch.number

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of an epoch, as `fit(initial_epoch=...)` needs."""
        with self._lock:
            self._epoch = _Epoch(self._epoch.loader, epoch)

    def stats(self) -> Stats:
        """As `stoker.Loader.stats`. Printing it gives the verdict."""
        return self._epoch.loader.stats()

    def preview(self, count: int = 16) -> Preview:
        """As `stoker.Loader.preview`."""
        return self._current().preview(count)

    def close(self) -> None:
        """Stops the threads. Batches stay intact."""
        self._closed = True
        self._epoch.loader.close()

    @property
    def dataset(self) -> Dataset:
        return self._epoch.loader.dataset

    @property
    def batch_size(self) -> int:
        return self._epoch.loader.batch_size

    # The rest are what scripts ask of flow_from_directory's iterator.

    def __next__(self) -> Any:
        """The next batch, without end: after an epoch's last comes the next epoch's first."""
        with self._lock:
            if self._epoch.cursor == len(self):
                self.set_epoch(self.epoch + 1)
            batch = self[self._epoch.cursor]
            self._epoch.cursor += 1
            return batch

    def reset(self) -> None:
        """Goes back to the start of this epoch."""
        self.set_epoch(self.epoch)

    @property
    def samples(self) -> int:
        return len(self.dataset)

    @property
    def classes(self) -> Any:
        """Every record's label."""
        return self.dataset.targets

    @property
    def class_indices(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.dataset.classes)}

    @property
    def num_classes(self) -> int:
        return len(self.dataset.classes)

    @property
    def filenames(self) -> Sequence[str]:
        """Every record's source path, relative to the folder that was packed."""
        return self.dataset.keys
