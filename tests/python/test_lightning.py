"""stoker.torch.DataLoader under Lightning's Trainer."""

import itertools
import json
import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from frameworks import RECORDS, bars, order, records
from stoker import transforms as T
from support import run

# isort: split
import lightning
import torch
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint

import stoker.torch

pytestmark = pytest.mark.filterwarnings("ignore:::lightning", "error:Lightning may end")

BATCH = 8
STEPS = 6  # in an epoch


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3 * 8 * 8, 3)
        self.trained, self.validated = [], []

    def training_step(self, batch, _number):
        batch = batch["only"] if isinstance(batch, dict) else batch
        images, labels, _ = batch
        self.trained += records([batch])
        return torch.nn.functional.cross_entropy(self.layer(images.flatten(1)), labels)

    def validation_step(self, batch, _number):
        if not self.trainer.sanity_checking:
            self.validated += records([batch])

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), 0.1)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1)]


def fit(folder, checkpoint=None, batch=BATCH, combined=False, loading=None, **options):
    """The loaders are made before the Trainer, and so before any process group."""
    fields = ("image", "label", "index")
    train, validation = (
        stoker.torch.DataLoader(bars(), batch, transform=T.ToTensor(), fields=fields, **own)
        for own in ({"shuffle": True, **(loading or {})}, {})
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
    trainer.fit(model, {"only": train} if combined else train, validation, ckpt_path=checkpoint)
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
    whole = fit(tmp_path, max_epochs=3, callbacks=every_step(tmp_path)).trained
    done = step // STEPS * RECORDS + step % STEPS * BATCH
    assert fit(tmp_path, tmp_path / f"step={step}.ckpt", max_epochs=3).trained == whole[done:]


def every_step(folder):
    return ModelCheckpoint(folder, "{step}", every_n_train_steps=1, save_top_k=-1)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The folder of two epochs' checkpoints, and their records."""
    folder = tmp_path_factory.mktemp("unbroken")
    halves = ModelCheckpoint(
        folder, "validated-{step}", save_top_k=-1, save_on_train_epoch_end=False
    )
    model = fit(
        folder, max_epochs=2, val_check_interval=0.5, callbacks=[every_step(folder), halves]
    )
    return folder, model.trained


@pytest.mark.parametrize("batch", [3, 16, 64])
@pytest.mark.parametrize(
    ("name", "step"), [("step", 1), ("step", 5), ("step", STEPS), ("validated-step", 3)]
)
def test_resuming_with_another_batch_size_ends_each_epoch_where_its_records_end(
    unbroken, tmp_path, name, step, batch
):
    folder, whole = unbroken
    resumed = fit(tmp_path, folder / f"{name}={step}.ckpt", batch, max_epochs=2)
    assert resumed.trained == whole[min(step * BATCH, RECORDS) :]
    assert resumed.validated == list(range(RECORDS)) * (1 if step == STEPS else 2)
    assert resumed.lr_schedulers().last_epoch == 2


def test_a_resumed_epoch_can_be_resumed_again(unbroken, tmp_path):
    folder, whole = unbroken
    fit(tmp_path, folder / "step=1.ckpt", 3, max_epochs=1, callbacks=every_step(tmp_path))
    resumed = fit(tmp_path, tmp_path / "step=4.ckpt", 16, max_epochs=2)
    assert resumed.trained == whole[BATCH + 3 * 3 :]


def test_a_run_that_resumed_from_an_epochs_last_step_can_be_resumed(unbroken, tmp_path):
    folder, whole = unbroken
    fit(tmp_path, folder / f"step={STEPS}.ckpt", max_epochs=2, callbacks=every_step(tmp_path))
    resumed = fit(tmp_path, tmp_path / f"step={STEPS + 2}.ckpt", max_epochs=2)
    assert resumed.trained == whole[RECORDS + 2 * BATCH :]
    assert resumed.global_step == 2 * STEPS


@pytest.mark.parametrize(("step", "batch"), [(STEPS - 1, 5), (STEPS - 2, 2 * BATCH)])
def test_drop_last_with_another_batch_size_steps_each_epochs_schedulers_once(tmp_path, step, batch):
    """The dropped records would now fill a batch, or those that are left no longer do."""
    options = {"loading": {"drop_last": True}, "max_epochs": 2}
    first = fit(tmp_path, callbacks=every_step(tmp_path), **options)
    resumed = fit(tmp_path, tmp_path / f"step={step}.ckpt", batch, **options)
    second_epoch = epochs(2, seed=seed_of(first))[RECORDS:]
    assert resumed.trained == second_epoch[: RECORDS // batch * batch]
    assert resumed.lr_schedulers().last_epoch == 2


def assert_two_whole_epochs(first, resumed):
    assert first.trained + resumed.trained == epochs(2, seed=seed_of(first))
    assert first.validated + resumed.validated == list(range(RECORDS)) * 2
    assert resumed.lr_schedulers().last_epoch == resumed.current_epoch == 2


@pytest.mark.parametrize("steps", [2, STEPS])
def test_a_run_that_max_steps_ended_can_be_extended(tmp_path, steps):
    first = fit(tmp_path, max_steps=steps, callbacks=ModelCheckpoint(tmp_path, "end"))
    assert_two_whole_epochs(first, fit(tmp_path, tmp_path / "end.ckpt", max_steps=2 * STEPS))


def test_a_checkpoint_from_an_epochs_start_loses_none_of_it(tmp_path):
    def save(trainer, _model):
        trainer.save_checkpoint(tmp_path / "start.ckpt")

    whole = fit(tmp_path, max_epochs=2, callbacks=LambdaCallback(on_train_epoch_start=save)).trained
    assert fit(tmp_path, tmp_path / "start.ckpt", max_epochs=2).trained == whole[RECORDS:]


def fit_and_save_within(folder, hook, step, **options):
    """As when a signal's handler or an exception saves the checkpoint."""

    def save(model, batch, _number):
        if model.global_step == step and model.training:
            model.trainer.save_checkpoint(folder / "within.ckpt")
        return batch

    with mock.patch.object(Recorder, hook, save):
        return fit(folder, max_epochs=2, **options).trained


@pytest.mark.parametrize("hook", ["on_before_batch_transfer", "on_train_batch_start"])
@pytest.mark.parametrize("step", [0, 2, STEPS - 1, STEPS])
def test_a_batch_that_was_not_yet_trained_on_comes_again(tmp_path, hook, step):
    whole = fit_and_save_within(tmp_path, hook, step)
    resumed = fit(tmp_path, tmp_path / "within.ckpt", max_epochs=2, callbacks=every_step(tmp_path))
    again = fit(tmp_path, tmp_path / f"step={STEPS + 2}.ckpt", max_epochs=2)
    assert resumed.trained == whole[min(step * BATCH, RECORDS) :]
    assert resumed.validated == list(range(RECORDS)) * (1 if step == STEPS else 2)
    assert again.trained == whole[RECORDS + 2 * BATCH :]
    assert resumed.lr_schedulers().last_epoch == again.lr_schedulers().last_epoch == 2


@pytest.mark.parametrize(
    ("steps", "batch"), [(STEPS, BATCH // 4), (STEPS, 2 * BATCH), (STEPS - 2, BATCH)]
)
def test_an_epochs_last_batch_comes_again_at_any_size_or_limit(tmp_path, steps, batch):
    options = {"limit_train_batches": steps} if steps < STEPS else {}
    whole = fit_and_save_within(tmp_path, "on_before_batch_transfer", steps - 1, **options)
    resumed = fit(tmp_path, tmp_path / "within.ckpt", batch, max_epochs=2, **options)
    assert resumed.trained == whole[(steps - 1) * BATCH :]
    assert resumed.validated == list(range(RECORDS)) * 2
    assert resumed.lr_schedulers().last_epoch == 2


@pytest.mark.parametrize("step", [2, STEPS - 1])
def test_a_batch_whose_function_raised_comes_again(tmp_path, step):
    calls = itertools.count()

    def fail_once(batch):
        if next(calls) == step:
            raise KeyError
        return batch

    on_error = ModelCheckpoint(tmp_path, "failed", save_on_exception=True, every_n_epochs=0)
    with pytest.raises(KeyError):
        fit(tmp_path, loading={"batch_function": fail_once}, max_epochs=2, callbacks=on_error)
    resumed = fit(tmp_path, tmp_path / "failed.ckpt", max_epochs=2)
    assert resumed.trained == epochs(2, seed=seed_of(resumed))[step * BATCH :]
    assert resumed.lr_schedulers().last_epoch == 2


def test_a_limit_on_an_epochs_steps_still_counts_steps(unbroken, tmp_path):
    folder, whole = unbroken
    resumed = fit(tmp_path, folder / "step=2.ckpt", 3, max_epochs=1, limit_train_batches=4)
    assert resumed.trained == whole[2 * BATCH :][: 2 * 3]


def test_combined_loaders_warn_when_records_are_left_out(unbroken, tmp_path):
    folder, whole = unbroken

    def resume(step, batch):
        checkpoint = folder / f"step={step}.ckpt"
        return fit(tmp_path, checkpoint, batch, combined=True, max_epochs=2).trained

    assert resume(2, BATCH) == whole[2 * BATCH :]
    assert resume(STEPS, 3) == whole[RECORDS:]
    with pytest.warns(UserWarning, match="Lightning may end.*combined"):
        assert len(resume(2, 2 * BATCH)) < len(whole[2 * BATCH :])


def test_two_ranks_that_lightning_starts_share_each_epoch_and_resume_from_one(unbroken, tmp_path):
    folder, whole = unbroken
    command = [sys.executable, __file__, tmp_path, folder / "step=2.ckpt"]
    run(command, env=os.environ | {"MASTER_ADDR": "127.0.0.1"})
    for rank in range(2):
        trained, validated, resumed = json.loads((tmp_path / f"{rank}.json").read_text())
        assert resumed == [*whole[2 * BATCH : RECORDS], whole[0]][rank::2]  # with its padding
        assert trained == epochs(2, rank=rank, world_size=2)
        assert validated == list(range(rank, RECORDS, 2)) * 2


if __name__ == "__main__":
    ranked = fit(sys.argv[1], max_epochs=2, devices=2, strategy="ddp")
    again = fit(sys.argv[1], sys.argv[2], max_epochs=1, devices=2, strategy="ddp")
    seen = json.dumps([ranked.trained, ranked.validated, again.trained])
    Path(sys.argv[1], f"{ranked.global_rank}.json").write_text(seen)
    ranked.trainer.strategy.barrier()
