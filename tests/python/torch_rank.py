"""One rank of test_ranks.py's job, under torchrun. Its arguments are a folder and a batch size.

It trains a model for each kind of shuffle, side by side. The first run saves a checkpoint in
mid-epoch, goes on a little, and is killed. The second resumes, ends the epoch and evaluates.
"""

import json
import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as dist

import stoker.torch
from stoker import transforms as T

SAVED_STEP, KILLED_STEP = 5, 7


class Training:
    def __init__(self, path, batch_size, shuffle):
        self.loader = stoker.torch.DataLoader(
            path,
            batch_size,
            shuffle,
            transform=[T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize([0.4] * 3, [0.3] * 3)],
            fields=("image", "label", "index", "valid"),
            read_ahead=(1 + dist.get_rank()) << 20,  # as hosts with unlike memory would
        )
        self.network = torch.nn.Sequential(
            torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(144, 3)
        )
        self.optimizer = torch.optim.SGD(self.network.parameters(), 0.05, momentum=0.5)
        self.model = torch.nn.parallel.DistributedDataParallel(self.network)
        self.parts = {"loader": self.loader, "network": self.network, "optimizer": self.optimizer}
        self.steps = []

    def step(self, images, labels, index, valid):
        losses = torch.nn.functional.cross_entropy(self.model(images), labels, reduction="none")
        self.optimizer.zero_grad()
        (losses * valid).mean().backward()
        self.optimizer.step()
        self.steps.append(index[valid].tolist())

    def state(self):
        return {name: part.state_dict() for name, part in self.parts.items()}

    def load(self, state):
        for name, part in self.parts.items():
            part.load_state_dict(state[name])

    def count_right(self, path):
        """Over all ranks: the records that it gets right, and all records."""
        transform = [T.ToTensor(), T.Normalize([0.4] * 3, [0.3] * 3)]
        counts = torch.zeros(2, dtype=torch.int64)
        for images, labels in stoker.torch.DataLoader(path, 16, transform=transform):
            counts += torch.tensor([(self.network(images).argmax(1) == labels).sum(), len(labels)])
        dist.all_reduce(counts)
        return counts.tolist()


def survey(path):
    """This rank's batches of indices, without padding, from loaders of many kinds."""
    dataset = stoker.Dataset(path)
    kinds = {
        "stored": {},
        "blocks unpadded": {"shuffle": "blocks", "pad": False},
        "stored padded": {"pad": True},
        "shuffled": {"shuffle": True},
        "blocks": {"shuffle": "blocks"},
        "shuffled whole": {"shuffle": True, "drop_last": True},
        "blocks whole": {"shuffle": "blocks", "drop_last": True},
    }

    def batches(count, options):
        subset = dataset.subset(range(count))
        loader = stoker.torch.DataLoader(subset, 4, fields=("index", "valid"), **options)
        found = [index[valid].tolist() for index, valid in loader]
        assert len(found) == len(loader)
        return found

    return {n: {kind: batches(n, kinds[kind]) for kind in kinds} for n in (1, 2, 13, 23)}


def keras_share(path):
    """The records of this rank, and of a data set that is told to have them all."""
    os.environ["KERAS_BACKEND"] = "torch"
    shares = [
        stoker.keras.PyDataset(path, 16, fields=("index",), **options)
        for options in ({}, {"world_size": 1})
    ]
    return [[row for (index,) in share for row in index.tolist()] for share in shares]


def main(folder, batch_size):
    dist.init_process_group("gloo")
    rank, path, checkpoint = dist.get_rank(), folder / "data.stoker", folder / "checkpoint.pt"
    torch.manual_seed(rank)
    trainings = [Training(path, batch_size, shuffle) for shuffle in (True, "blocks")]
    is_resumed = checkpoint.exists()
    if is_resumed:
        for training, state in zip(trainings, torch.load(checkpoint), strict=True):
            training.load(state)

    def report(**more):
        found = {"steps": [training.steps for training in trainings], **more}
        (folder / f"{rank}-of-{dist.get_world_size()}.json").write_text(json.dumps(found))
        dist.barrier()

    for step, batches in enumerate(zip(*(each.loader for each in trainings), strict=True), 1):
        for training, batch in zip(trainings, batches, strict=True):
            training.step(*batch)
        if not is_resumed and step == SAVED_STEP and rank == 1:
            torch.save([training.state() for training in trainings], checkpoint)
        if not is_resumed and step == KILLED_STEP:
            report(saved_step=SAVED_STEP)
            os.kill(os.getpid(), signal.SIGKILL)
    right = [training.count_right(path) for training in trainings]
    report(right=right, survey=survey(path), keras=keras_share(path))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
