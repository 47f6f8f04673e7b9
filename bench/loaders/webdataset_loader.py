"""WebDataset: tar shards, decoded with Pillow in DataLoader's workers."""

import io
from collections.abc import Iterator
from typing import Any

from harness.contender import Contender, Kind, Work
from loaders import _pytorch

SHARDS = 4
SHUFFLE_BUFFER = 1000  # samples, still encoded


def pack(work: Work) -> None:
    import webdataset

    samples = work.samples()
    for shard in range(SHARDS):
        with webdataset.TarWriter(str(work.data / f"{shard}.tar")) as writer:
            for path, label in samples[shard::SHARDS]:
                writer.write({"__key__": path.stem, "jpg": path.read_bytes(), "cls": label})


def batches(work: Work) -> Iterator[Any]:
    import webdataset

    transform = _pytorch.pillow_transform(work)
    shards = [str(path) for path in sorted(work.data.iterdir())]
    dataset = (
        # Resampled shards never end, so no worker restarts or runs dry.
        webdataset.WebDataset(shards, resampled=True, shardshuffle=False)
        .shuffle(SHUFFLE_BUFFER)
        # Not decode("pil"), whose conversion copies every image.
        .map(lambda sample: (transform(io.BytesIO(sample["jpg"])), int(sample["cls"])))
    )
    return _pytorch.data_loader_batches(work, dataset, batch_size=work.batch_size)


CONTENDERS = [
    Contender(
        name="webdataset",
        title="WebDataset",
        kind=Kind.JPEG_PEER,
        environment=_pytorch.ENVIRONMENT,
        packages=("webdataset", "torch", "pillow"),
        batches=batches,
        pack=pack,
        note="shards drawn with replacement",
    ),
]
