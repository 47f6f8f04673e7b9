"""WebDataset: tar shards, decoded with Pillow in DataLoader's workers."""

import io
from pathlib import Path
from typing import Any

from harness.contender import Batches, Contender, Kind, Work
from loaders import _pillow, _pytorch

SHARDS = 4
SHUFFLE_BUFFER = 1000  # samples, still encoded; fewer if the data set has fewer


def pack(work: Work) -> None:
    import webdataset

    samples = work.samples()
    for shard in range(SHARDS):
        with webdataset.TarWriter(str(work.data / f"{shard}.tar")) as writer:
            for path, target in samples[shard::SHARDS]:
                extra = (
                    {"png": target.read_bytes()} if isinstance(target, Path) else {"cls": target}
                )
                writer.write({"__key__": path.stem, "jpg": path.read_bytes(), **extra})


def batches(work: Work, **setting: Any) -> Batches:
    import webdataset

    steps = _pillow.Steps(work.workload, _pytorch.last_step(work.workload), **setting)

    def load(sample: dict[str, bytes]) -> tuple[Any, Any]:
        target = io.BytesIO(sample["png"]) if "png" in sample else int(sample["cls"])
        return steps(io.BytesIO(sample["jpg"]), target)

    shards = [str(path) for path in sorted(work.data.iterdir())]
    buffered = min(SHUFFLE_BUFFER, len(work.jpegs()))
    dataset = (
        # Resampled shards never end, so no worker restarts or runs dry.
        webdataset.WebDataset(shards, resampled=True, shardshuffle=False)
        # Filled at once: while it grows, each sample delivered would cost two reads.
        .shuffle(buffered, initial=buffered)
        .map(load)  # not decode("pil"), whose conversion copies every image
    )
    return _pytorch.batches(dataset, work.workload)


CONTENDERS = [
    Contender(
        name="webdataset",
        title="WebDataset",
        kind=Kind.PEER,
        environment=_pytorch.ENVIRONMENT,
        packages=("webdataset", "torch", "pillow"),
        batches=batches,
        settings=lambda workload: [] if workload.source.is_arrays else _pillow.settings(workload),
        pack=pack,
        note=_pillow.note,
    ),
]
