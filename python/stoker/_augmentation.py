"""A loader's transform, checked against its data set and turned into options."""

from typing import Any

from stoker import _arguments, _steps
from stoker._dataset import Dataset
from stoker._library import ffi

USUAL_IGNORE_VALUE = 255
_LARGEST_IGNORE_VALUE = 65535


def _without_images(dataset: Dataset, argument: str) -> ValueError:
    array = dataset.fields.get("image")
    if array is None or array.kind != "array":
        return ValueError(f"{argument} applies to images, and this data set has none")
    return ValueError(
        f"{argument} applies only to images of uint8 or uint16, with a height and a width. These "
        f"are {array.dtype} of shape {array.shape}, so they are served as they are. Convert them, "
        "as with (x * 255).round().astype('uint8'), and scale with ToTensor() or Normalize(); or "
        "change them in a batch_function"
    )


class Augmentation:
    """Builds the steps for the loader, and again for each preview."""

    def __init__(
        self, dataset: Dataset, transform: _steps.Steps, ignore_value: int | None, dtype: object
    ) -> None:
        if ignore_value is not None:
            ignore_value = _arguments.integer(
                "ignore_value", ignore_value, 0, _LARGEST_IGNORE_VALUE
            )
        self._transform, self._ignore_value = transform, ignore_value
        stored = [field.channels for field in dataset.fields.values() if field.kind == "image"]
        if not stored and transform not in (None, [], ()):
            raise _without_images(dataset, "a transform")
        if not stored and dtype is not None:
            raise _without_images(dataset, "dtype")
        self._channels = dataset._reading.channels or next(iter(stored), None) or 3

    def build(self, preview: bool = False) -> _steps.Built:
        return _steps.build(self._transform, channels=self._channels, preview=preview)

    def options(self, steps: _steps.Built) -> dict[str, Any]:
        """Members of stoker_loader_options, which keep the steps alive."""
        choices = (self._ignore_value, steps.ignore_value, USUAL_IGNORE_VALUE)
        options = {"ignore_value": next(value for value in choices if value is not None)}
        if not steps.has_views:
            return {**options, "transform": steps.transforms[0]}
        views = ffi.gc(ffi.new("stoker_transform *[]", steps.transforms), lambda _: steps)
        return {**options, "views": views, "view_count": len(steps.transforms)}
