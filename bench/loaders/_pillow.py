"""A workload's steps in Pillow, for the loaders that run a Python function on each sample."""

from collections.abc import Callable
from typing import Any

from harness import draws
from harness.contender import Setting
from harness.workloads import Workload

MATRICES_AT_ONCE = 256


def settings(workload: Workload) -> list[Setting]:
    # Averaging whole blocks of pixels first pays only in a large reduction.
    return [{"reducing_gap": 1.0}] if workload.is_large else [{}]


def note(workload: Workload) -> str:
    if not workload.is_large:
        return ""
    return "scaled IDCT" if workload.scaled_idct else "block averages before the resize"


class Steps:
    """From an image's file and its label or mask's file, to arrays: HWC, and HW for a mask."""

    def __init__(
        self,
        workload: Workload,
        last_step: Callable[[Any], Any] = lambda image: image,
        reducing_gap: float | None = None,
    ) -> None:
        self._workload = workload
        self._last_step = last_step
        self._reducing_gap = reducing_gap
        self._matrices: list[list[float]] = []

    def __call__(self, file: Any, target: Any) -> tuple[Any, Any]:
        import numpy
        from PIL import Image

        workload = self._workload
        image: Image.Image = Image.open(file)
        box = draws.box(workload, *image.size)
        if shift := draws.idct_shift(workload, box):
            image.draft("RGB", (image.width >> shift, image.height >> shift))
        if image.mode != "RGB":  # convert() would copy an RGB image
            image = image.convert("RGB")
        flip = not workload.affine and draws.flip(workload)
        image = self._place(image, draws.shrunk(box, shift), flip, Image.Resampling.BILINEAR)
        if workload.affine:
            image = self.warp(image, Image.Resampling.BILINEAR)
        if workload.source.has_masks:
            mask = self._place(Image.open(target), box, flip, Image.Resampling.NEAREST)
            target = numpy.asarray(mask)
        return numpy.asarray(self._last_step(image)), target

    def warp(self, image: Any, kind: Any) -> Any:
        from PIL import Image

        try:
            matrix = self._matrices.pop()
        except IndexError:
            drawn = draws.affine_matrices(self._workload, MATRICES_AT_ONCE)
            matrix, *self._matrices = drawn.reshape(MATRICES_AT_ONCE, -1).tolist()
        return image.transform(image.size, Image.Transform.AFFINE, matrix, kind)

    def _place(self, image: Any, box: draws.Box, flip: bool, kind: Any) -> Any:
        from PIL import Image

        left, top, width, height = box
        size = (self._workload.size, self._workload.size)
        if (width, height) != size or image.size != size:
            corners = (left, top, left + width, top + height)
            image = image.resize(size, kind, corners, self._reducing_gap)
        return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if flip else image
