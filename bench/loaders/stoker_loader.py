"""Stoker, built from this checkout, with its default settings."""

from functools import partial
from typing import Any, Literal

from harness import workloads
from harness.contender import Batches, Contender, Kind, Work
from harness.environments import BENCH, Environment
from harness.workloads import Crop, Workload

ENVIRONMENT = Environment("stoker", checkout=BENCH.parent)
DATASET = "data.stoker"
COUNTED_SAMPLES = 256  # at least, for the mean of the bytes read


def pack(work: Work, store: Literal["fast", "original"]) -> None:
    import stoker

    if work.workload.source.has_masks:
        records = (
            {"image": path.read_bytes(), "mask": path.with_suffix(".png").read_bytes()}
            for path in work.jpegs()
        )
        stoker.pack(records, work.data / DATASET, store=store)
    elif not work.workload.source.is_arrays:
        stoker.pack(work.files, work.data / DATASET, store=store)


def _steps(workload: Workload) -> list[Any]:
    from stoker import transforms as T

    size, is_arrays = workload.size, workload.source.is_arrays
    steps: list[Any] = []
    if workload.crop is Crop.RANDOM:
        steps.append(T.RandomResizedCrop(size, workload.areas))
    if workload.crop is Crop.CENTRE:
        steps += [T.Resize(round(size / workloads.CENTRE_SHARE)), T.CenterCrop(size)]
    if workload.flip:
        steps.append(T.RandomHorizontalFlip())
    if workload.affine:
        kind: Literal["nearest", "bilinear"] = "nearest" if is_arrays else "bilinear"
        steps.append(T.RandomAffine(**workloads.AFFINE, interpolation=kind))
    if workload.trivial_augment:
        steps.append(T.TrivialAugmentWide(interpolation="bilinear"))
    return [*steps, T.ToTensor()] if is_arrays else steps


def make_loader(work: Work, threads: int | None = None) -> Any:
    import stoker

    workload = work.workload
    dataset: Any = work.data / DATASET
    options: dict[str, Any] = {"transform": _steps(workload), "threads": threads}
    if workload.source.is_arrays:
        dataset, options["layout"] = stoker.Dataset.from_arrays(*work.arrays()), "NCHW"
    if workload.source.has_masks:
        options["fields"] = ("image", "mask")
    if workload.scaled_idct:
        options["scaled_idct"] = True
    return stoker.Loader(dataset, workload.batch_size, shuffle=True, **options)


def batches(work: Work, threads: int | None = None) -> Batches:
    with make_loader(work, threads) as loader:
        while True:
            yield from loader


def bytes_read(work: Work) -> float:
    """For a sample, on average."""
    if work.workload.source.is_arrays:
        return work.workload.size**2
    with make_loader(work) as loader:
        while (stats := loader.stats())["samples"] < COUNTED_SAMPLES:
            for _batch in loader:
                pass
        return float(stats["bytes_read"] / stats["samples"])


CONTENDERS = [
    Contender(
        name="stoker",
        title="Stoker",
        kind=Kind.STOKER,
        environment=ENVIRONMENT,
        packages=("stoker",),
        batches=batches,
        settings=lambda _: [{}],
        pack=partial(pack, store="fast"),
        note=lambda workload: "scaled IDCT" if workload.scaled_idct else "",
    ),
    Contender(
        name="stoker-original",
        title="Stoker, --store original",
        kind=Kind.STOKER,
        environment=ENVIRONMENT,
        packages=("stoker",),
        batches=batches,
        settings=lambda workload: [{}] if workload.name == workloads.TRAINING.name else [],
        pack=partial(pack, store="original"),
    ),
]
