"""What bench/latency runs in each loader's environment: python -m latency_jobs JOB ARGUMENTS.

ARGUMENTS is a JSON object. The last line printed is the result, as JSON.
"""

import io
import json
import math
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.photos import find_jpegs
from harness.workloads import TRAINING
from loaders import _pillow

SHARD_BYTES = 64 << 20  # litData's advice, and within WebDataset's
SHUFFLE_BUFFER = 1000


def _jpegs(photos: str, count: int) -> Iterable[bytes]:
    files = [path.read_bytes() for path in find_jpegs(Path(photos))]
    return (files[index % len(files)] for index in range(count))


def pack_stoker(photos: str, count: int, out: str) -> None:
    import stoker

    stoker.pack(((jpeg, 0) for jpeg in _jpegs(photos, count)), out)


def pack_webdataset(photos: str, count: int, out: str) -> None:
    import webdataset

    os.mkdir(out)
    with webdataset.ShardWriter(f"{out}/%d.tar", maxsize=SHARD_BYTES, verbose=0) as writer:
        for index, jpeg in enumerate(_jpegs(photos, count)):
            writer.write({"__key__": str(index), "jpg": jpeg, "cls": 0})


def pack_litdata(photos: str, count: int, out: str) -> None:
    from litdata.streaming import Cache

    os.mkdir(out)
    writer = Cache(out, chunk_bytes=SHARD_BYTES)
    for index, jpeg in enumerate(_jpegs(photos, count)):
        writer[index] = {"jpg": jpeg, "cls": 0}
    writer.done()
    writer.merge()


def read_stoker(url: str, cache: str | None, **options: Any) -> dict[str, float]:
    """One whole epoch, from before the data set is opened."""
    import stoker
    from stoker import transforms as T

    steps = [T.RandomResizedCrop(TRAINING.size), T.RandomHorizontalFlip()]
    start, cpu, first, images = time.perf_counter(), time.process_time(), 0.0, 0
    dataset = stoker.Dataset(url, cache=cache)
    with stoker.Loader(dataset, TRAINING.batch_size, transform=steps, **options) as loader:
        for batch, _ in loader:
            first = first or time.perf_counter() - start
            images += len(batch)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    return {"rate": images / seconds, "first": first, "cpu": cpu / images}


_STEPS = _pillow.Steps(TRAINING)


def _decode(sample: dict[str, Any]) -> tuple[Any, Any]:
    return _STEPS(io.BytesIO(sample["jpg"]), int(sample["cls"]))


def _stream(loader: Iterable[Any], workers: int, seconds: float) -> dict[str, float]:
    """The clock starts once every worker has delivered, so a peer doesn't pay for starting."""
    images = 0
    batches = iter(loader)
    for _ in range(workers):
        next(batches)
    running = now = time.perf_counter()
    for number, (batch, _) in enumerate(batches, 1):
        images += len(batch)
        now = time.perf_counter()
        if now - running > seconds and number % workers == 0:
            break
    return {"rate": images / (now - running)}


def read_webdataset(urls: list[str], workers: int, seconds: float) -> dict[str, float]:
    import webdataset
    from torch.utils.data import DataLoader

    # With no cache, which would have it wait for each whole shard.
    shards = webdataset.WebDataset(urls, shardshuffle=len(urls))
    dataset = shards.shuffle(SHUFFLE_BUFFER).map(_decode)
    return _stream(DataLoader(dataset, TRAINING.batch_size, num_workers=workers), workers, seconds)


def read_litdata(url: str, cache: str, workers: int) -> dict[str, float]:
    """A whole epoch, since it downloads far ahead, and a part would pay for more than it got."""
    from litdata import StreamingDataLoader, StreamingDataset

    server = {"endpoint_url": os.environ["AWS_ENDPOINT_URL"]}
    dataset = StreamingDataset(
        url, cache, shuffle=True, transform=_decode, storage_options=server, max_cache_size="100GB"
    )
    loader = StreamingDataLoader(dataset, batch_size=TRAINING.batch_size, num_workers=workers)
    return _stream(loader, workers, math.inf)


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
