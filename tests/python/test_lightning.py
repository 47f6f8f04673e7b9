"""stoker.torch.DataLoader under Lightning's Trainer."""

import json
import os
import sys
from pathlib import Path

import pytest

from frameworks import RECORDS, bars, order, records
from stoker import transforms as T
from support import run

# isort: split
import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

import stoker.torch

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

BATCH = 8
STEPS = 6  # in an epoch


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3 * 8 * 8, 3)
        self.trained, self.validated = [], []

    def training_step(self, batch, _number):
        images, labels, _ = batch
        self.trained += records([batch])
        return torch.nn.functional.cross_entropy(self.layer(images.flatten(1)), labels)

    def validation_step(self, batch, _number):
        if not self.trainer.sanity_checking:
            self.validated += records([batch])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(folder, checkpoint=None, **options):
    """The loaders are made before the Trainer, and so before any process group."""
    fields = ("image", "label", "index")
    train, validation = (
        stoker.torch.DataLoader(bars(), BATCH, shuffle, transform=T.ToTensor(), fields=fields)
        for shuffle in (True, False)
    )
    trainer = lightning.Trainer(
        accelerator="cpu",
        default_root_dir=folder,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )
    model = Recorder()
    trainer.fit(model, train, validation, ckpt_path=checkpoint)
    return model


def seed_of(model):
    return model.trainer.train_dataloader.state_dict()["seed"]


def epochs(count, **options):
    return [index for epoch in range(count) for index in order(bars(), epoch, **options)]


def test_each_epoch_has_a_new_order_and_validates_every_record(tmp_path):
    model = fit(tmp_path, max_epochs=3)
    assert model.trained == epochs(3, seed=seed_of(model))
    assert model.validated == list(range(RECORDS)) * 3


def test_resuming_from_an_epochs_end_goes_on_with_the_next(tmp_path):
    # Here Lightning loads no state and only sets the epoch, so the seed must come from the script.
    torch.manual_seed(1)
    first = fit(tmp_path, max_epochs=2)
    torch.manual_seed(1)
    second = fit(tmp_path, first.trainer.checkpoint_callback.best_model_path, max_epochs=4)
    assert first.trained + second.trained == epochs(4, seed=seed_of(first))


@pytest.mark.parametrize("step", [2, STEPS, STEPS + 3])
def test_resuming_from_any_step_neither_repeats_nor_skips_a_record(tmp_path, step):
    saver = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1)
    whole = fit(tmp_path, max_epochs=3, callbacks=saver).trained
    done = step // STEPS * RECORDS + step % STEPS * BATCH
    assert fit(tmp_path, tmp_path / f"step={step}.ckpt", max_epochs=3).trained == whole[done:]


def test_two_ranks_that_lightning_starts_share_each_epoch(tmp_path):
    run([sys.executable, __file__, tmp_path], env=os.environ | {"MASTER_ADDR": "127.0.0.1"})
    for rank in range(2):
        trained, validated = json.loads((tmp_path / f"{rank}.json").read_text())
        assert trained == epochs(2, rank=rank, world_size=2)
        assert validated == list(range(rank, RECORDS, 2)) * 2


if __name__ == "__main__":
    ranked = fit(sys.argv[1], max_epochs=2, devices=2, strategy="ddp")
    seen = json.dumps([ranked.trained, ranked.validated])
    Path(sys.argv[1], f"{ranked.global_rank}.json").write_text(seen)
    ranked.trainer.strategy.barrier()
