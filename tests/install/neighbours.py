"""Does the main job among other imaging libraries: neighbours.py COMMAND MODULE...

It imports the modules in the order given, and makes all their libraries' symbols global.
"""

import ctypes
import importlib
import os
import sys
from pathlib import Path

import numpy as np


def load(name):
    module = importlib.import_module(name)
    if name == "stoker":
        for library in Path(module.__file__).parent.glob("*.so"):
            ctypes.CDLL(library, os.RTLD_GLOBAL)
    if name == "torchvision":
        ctypes.CDLL(next(Path(module.__file__).parent.glob("image*.so")), os.RTLD_GLOBAL)


def assert_the_neighbours_still_decode(path):
    import cv2
    import torchvision
    from PIL import Image

    expected = np.asarray(Image.open(path))
    np.testing.assert_array_equal(cv2.imread(path)[..., ::-1], expected)
    np.testing.assert_array_equal(torchvision.io.decode_image(path).permute(1, 2, 0), expected)


if __name__ == "__main__":
    sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)
    for module_name in sys.argv[2:]:
        load(module_name)
    importlib.import_module("main_job").main(sys.argv[1])
    assert_the_neighbours_still_decode("images/plain.jpg")
    assert_the_neighbours_still_decode("images/plain.png")
