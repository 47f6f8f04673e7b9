"""The loaders whose states are in tests/compatibility/version_1."""

import stoker
from stoker import transforms as T
from support import digest

# Crops and flips show the random draws, and no library's version changes these records' pixels.
CROPS = {
    "records": [0, 1, 2, 3, 4, 5, 6, 9, 11, 14],
    "transform": [T.RandomCrop(6), T.RandomHorizontalFlip()],
    "fields": ("index", "image"),
    "batch_size": 4,
}
BLOCKS = {"shuffle": "blocks", "seed": 5, "read_ahead": "64K", "batch_size": 5}
LOADERS = {
    "in order": {},
    "shuffled": {"shuffle": True, "seed": 2**63 + 5},
    "one rank of three": {"shuffle": True, "rank": 1, "world_size": 3},
    "weighted": {"weights": [number % 7 for number in range(130)], "shuffle": True, "seed": 3},
    "cropped": CROPS | {"shuffle": True, "seed": 9},
    "blocks": BLOCKS,
    "blocks on more ranks": BLOCKS | {"rank": 2, "world_size": 3},
}
# How the loader that saved the state differed.
SAVED_BY = {"blocks on more ranks": {"rank": 0, "world_size": 2, "batch_size": 9}}


def make_loader(folder, name, **changes):
    options = {"fields": ("index", "square"), "batch_size": 16} | LOADERS[name] | changes
    records = options.pop("records", None)
    dataset = stoker.Dataset(folder / ("everything" if records else "numbers"))
    return stoker.Loader(dataset.subset(records) if records else dataset, **options)


def resume(folder, name, state):
    """The records from the state to the end of the next epoch, and a digest of their values."""
    with make_loader(folder, name, seed=0) as loader:
        loader.load_state_dict(state)
        batches = [*loader, *loader]
    order = [int(index) for batch in batches for index in batch[0]]
    return {"order": order, "digest": digest(*(batch[1] for batch in batches))}
