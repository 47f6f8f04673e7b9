"""Translates torchvision's transforms, v1 and v2, by reading their attributes.

It knows a class by its module and its name, so it needs no import of torchvision, and doesn't take
a subclass, which may do anything, for its parent.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from stoker import transforms as T
from stoker._torchvision_steps import MaskFill, ToBytes, ToFloats, ToRgb
from stoker.transforms._builder import WAY_OUT

_TORCH_LISTS = ("torch.nn.modules.container.Sequential", "torch.nn.modules.container.ModuleList")
_FLOATS = ("float32", "float16", "bfloat16")
_IMAGE_TYPES = ("Image", "Tensor")  # PIL's and torchvision's Image have one name
_OWN_STEPS = ("Crop", "InterpolationMode", "Views")
_OWN_ARGUMENTS = ("padding_mode", "labels_getter")  # where torchvision's step has no such attribute


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _is_torchvision(kind: type) -> bool:
    return kind.__module__.startswith("torchvision.transforms.")


def _is_v2(step: object) -> bool:
    return type(step).__module__.startswith("torchvision.transforms.v2.")


def _for_images(name: str, by_type: Mapping[Any, Any]) -> Any:
    """The images' entry in one of v2's dicts, whose keys are types and "others"."""
    values = [value for key, value in by_type.items() if _key_name(key) in _IMAGE_TYPES]
    if any(value != values[0] for value in values):
        raise ValueError(f"{name} differs between the types of image")
    return values[0] if values else by_type.get("others")


def _key_name(key: object) -> object:
    return key.__name__ if isinstance(key, type) else key


def _mask_fill(fills: Mapping[Any, Any]) -> list[MaskFill]:
    """The key "others" speaks of masks only where images have an entry of their own."""
    named = {_key_name(key): value for key, value in fills.items()}
    others = named.get("others") if named.keys() & _IMAGE_TYPES else None
    value = named.get("Mask", others)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return [] if value is None else [MaskFill(value)]


def _namesake(step: Any, name: str = "", **given: object) -> list[object]:
    """Stoker's step of the same name. Its arguments, but for those given, are the attributes."""
    kind = getattr(T, name or type(step).__name__)
    for parameter in inspect.signature(kind).parameters:
        if parameter not in given and (hasattr(step, parameter) or parameter not in _OWN_ARGUMENTS):
            given[parameter] = getattr(step, parameter)
    if "antialias" in given:
        # None is False for tensors, and "warn" was the default of some releases.
        given["antialias"] = bool(given["antialias"])
    fill = given.get("fill")
    if isinstance(fill, Mapping):
        return [*_mask_fill(fill), kind(**given | {"fill": _for_images("fill", fill)})]
    return [kind(**given)]


def _random_crop(step: Any) -> object:
    if _is_v2(step) and step.padding:
        left, right, top, bottom = step.padding
        return _namesake(step, padding=(left, top, right, bottom))
    return _namesake(step)


def _random_erasing(step: Any) -> object:
    return _namesake(step, value="random" if step.value is None else step.value)


def _mix(step: Any) -> object:
    if getattr(step._labels_getter, "__name__", "") != "_find_labels_default_heuristic":
        raise ValueError("it has a labels_getter of its own")
    return _namesake(step)


def _to_dtype(step: Any) -> object:
    dtype = _for_images("dtype", step.dtype) if isinstance(step.dtype, Mapping) else step.dtype
    name, scale = str(dtype).removeprefix("torch."), getattr(step, "scale", True)
    if dtype is None:
        return []
    if name == "uint8":
        return ToBytes(type(step).__name__, scale)
    if name not in _FLOATS:
        raise ValueError(f"images are uint8, {', '.join(_FLOATS)}, not {name}")
    return ToFloats(name, scale)


def _to_pil_image(step: Any) -> object:
    if step.mode not in (None, "L", "RGB", "RGBA"):
        raise ValueError(f"it has the mode {step.mode!r}")
    return ToBytes("ToPILImage", scale=True)


def _weights_preset(step: Any) -> object:
    """What `weights.transforms()` gives for a classifier."""
    resize = _namesake(step, "Resize", size=step.resize_size, max_size=None)
    return [resize, T.CenterCrop(step.crop_size), T.Normalize(step.mean, step.std)]


def _nothing(_step: object) -> object:
    return []


_RULES: dict[str, Callable[[Any], object]] = {
    **{name: _namesake for name in T.__all__ if name not in _OWN_STEPS},
    "ConvertImageDtype": _to_dtype,
    "CutMix": _mix,
    "Identity": _nothing,
    "ImageClassification": _weights_preset,
    "MixUp": _mix,
    "PILToTensor": _nothing,
    "RGB": lambda _step: ToRgb(),
    "RandomCrop": _random_crop,
    "RandomErasing": _random_erasing,
    "ToDtype": _to_dtype,
    "ToImage": _nothing,
    "ToPILImage": _to_pil_image,
    "ToPureTensor": _nothing,
    "ToTensor": lambda _step: ToFloats("float32", scale=True),
}


def _refusal(step: object) -> TypeError:
    kind = type(step)
    parents = [each for each in kind.__mro__ if _is_torchvision(each) and each.__name__ in _RULES]
    if _is_torchvision(kind):
        reason = f"torchvision's {kind.__name__} has no counterpart in Stoker"
    elif parents:
        reason = (
            f"{_full_name(kind)} is a subclass of torchvision's {parents[0].__name__}, and may "
            "not do what that does"
        )
    elif isinstance(step, type):
        return TypeError(f"{step.__name__} is a class: a step is made by {step.__name__}(...)")
    elif callable(step):
        name = getattr(step, "__qualname__", _full_name(kind))
        reason = f"the transform {name} is Python code, which the loader's threads can't run"
    else:
        return TypeError(
            "a transform must be a step of stoker.transforms or of torchvision, or a list of "
            f"them, not {step!r}"
        )
    return TypeError(f"{reason}. {WAY_OUT}")


def translate(step: Any) -> object:
    """Gives a step of Stoker's, or a list. The steps inside either may still need translating."""
    kind = type(step)
    if _full_name(kind) in _TORCH_LISTS:
        return list(step)
    if not _is_torchvision(kind) or kind.__name__ not in _RULES:
        raise _refusal(step)
    try:
        return _RULES[kind.__name__](step)
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(
            f"torchvision's {kind.__name__} can't be translated: {error}. {WAY_OUT}"
        ) from None
