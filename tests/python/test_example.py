"""examples/train.c."""

import math
import re

import numpy as np

import images
from support import run


def test_the_example_learns_which_half_is_brighter(build, pack):
    files = {}
    for number in range(120):
        name = ["bottom", "neither", "top"][number % 3]
        light = np.linspace(-40, 40, 48)[:, None, None] * (1 - number % 3)
        pixels = (images.photo(48, 64, number) // 2 + 60 + light).astype(np.uint8)
        files[f"{name}/{number}.jpg"] = images.save(pixels, "JPEG")
    output = run([build / "examples/train", pack(files).path]).stdout
    epochs = re.findall(r"loss ([\d.]+), (\d+) of 120 right", output)
    (first_loss, _), (last_loss, right) = epochs[0], epochs[-1]
    assert len(epochs) == 10
    assert float(last_loss) < min(float(first_loss), math.log(3)) / 2
    assert int(right) > 100


def test_the_example_explains_what_it_cannot_train_on(build, pack, tmp_path):
    program, flat = build / "examples/train", pack([images.png(images.noise(4, 4))])
    assert "usage" in run([program], status=2).stderr
    assert "missing" in run([program, tmp_path / "missing"], status=1).stderr
    assert "no classes" in run([program, flat.path], status=1).stderr
