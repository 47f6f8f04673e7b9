"""The Python examples, at a small size."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import images
from frameworks import bars, torchrun
from support import cli

# isort: split
import bson

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs an example in this process, where the frameworks are already imported."""

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        variables = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out, variables

    return run_example


def write_classes(folder, count, side):
    files = {
        f"{['top', 'middle', 'bottom'][label]}/{number}.jpg": images.save(image, "JPEG")
        for number, (image, label) in enumerate(bars(count, side))
    }
    return images.write_files(folder, files)


def test_products_trains_with_no_product_on_both_sides(example, tmp_path):
    photos = [images.save(image, "JPEG") for image, _ in bars(3, 180)]
    documents = [
        {
            "_id": 7 * number,
            "category_id": 1000010653 + number % 3,
            "imgs": [{"picture": photos[number % 3]}] * (1 + number % 4),
        }
        for number in range(20)
    ]
    source = tmp_path / "train.bson"
    source.write_bytes(b"".join(map(bson.encode, documents)))
    options = ["--epochs", 1, "--batch-size", 16, "--size", 32]
    output, made = example("products.py", source, tmp_path / "packed", *options)
    train, held_out = (set(made[part].column("group")) for part in ("train_set", "held_out"))
    assert held_out and not train & held_out and len(train | held_out) == 20
    assert re.search(rf"epoch 0: loss [\d.]+, \d+ of {len(made['held_out'])} right", output)


def test_the_keras_script_gets_the_same_data_before_and_after(example, tmp_path):
    write_classes(tmp_path / "train", 12, 150)
    write_classes(tmp_path / "validation", 12, 150)
    batches = []
    for name in ("keras_before.py", "keras_after.py"):
        output, made = example(name, tmp_path, 1)
        assert "of 12 right, in {'bottom': 0, 'middle': 1, 'top': 2}" in output
        assert re.search(r"val_loss: [\d.]+", output)
        batches.append(made["validation"][0])
    for before, after in zip(*batches, strict=True):
        np.testing.assert_allclose(after, before, atol=1e-6, strict=True)


def test_the_arrays_example_learns(example, tmp_path):
    arrays = {}
    for part, count in (("train", 240), ("test", 50)):
        dataset = bars(count, 28)
        arrays[f"x_{part}"] = np.stack([image[..., 0] for image, _ in dataset])
        arrays[f"y_{part}"] = dataset.targets.astype(np.uint8)
    np.savez(tmp_path / "bars.npz", **arrays)
    output, _ = example("mnist_arrays.py", tmp_path / "bars.npz", "--epochs", 2, "--batch-size", 16)
    assert "epoch 1: 50 of 50 right" in output


def test_resnet50_trains_on_two_ranks_and_validates_each_photo_once(tmp_path):
    train, validation = tmp_path / "train.stoker", tmp_path / "val.stoker"
    cli("pack", write_classes(tmp_path / "train", 7, 64), train)
    cli("pack", write_classes(tmp_path / "val", 9, 64), validation, "--classes-from", train)
    options = ["--epochs=1", "--batch-size=4", "--size=42", "--checkpoint", tmp_path / "last.pt"]
    output = torchrun(EXAMPLES / "resnet50.py", 2, train, validation, *options).stdout
    assert re.fullmatch(r"epoch 0: loss [\d.]+, \d of 9 right\n", output)
    (tmp_path / "last.pt").unlink()


def test_segmentation_trains_and_reports_its_bottleneck(example, tmp_path):
    for number, (image, _) in enumerate(bars(4, 96)):
        mask = (image[..., 0] >= 150).astype(np.uint8)
        images.write_files(tmp_path / "photos", {f"{number}.jpg": images.save(image, "JPEG")})
        images.write_files(tmp_path / "masks", {f"{number}.png": images.png(mask)})
    folders = [tmp_path / name for name in ("photos", "masks", "packed")]
    options = ["--classes", 2, "--epochs", 2, "--batch-size", 2, "--size", 64]
    output, made = example("segmentation.py", *folders, *options, "--preview", tmp_path / "a.png")
    assert re.search(r"epoch 1: loss [\d.]+\n", output)
    assert "trainer" in output
    assert set(made["masks"].unique().tolist()) <= {0, 1, 255}
    with Image.open(tmp_path / "a.png") as preview:
        assert min(preview.size) >= 64
