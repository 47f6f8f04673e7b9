"""The workloads, as data: which images, and what every loader must do to them."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

RATIOS = (3 / 4, 4 / 3)  # of a random crop's sides
CENTRE_SHARE = 224 / 256  # of the shorter side
AFFINE_DEGREES, AFFINE_SHIFT, AFFINE_ZOOM = 10.0, 0.1, (0.9, 1.1)
AFFINE: dict[str, Any] = {  # as RandomAffine takes them
    "degrees": AFFINE_DEGREES,
    "translate": (AFFINE_SHIFT, AFFINE_SHIFT),
    "scale": AFFINE_ZOOM,
}


@dataclass(frozen=True)
class Source:
    """A set of images. sources.py makes it."""

    name: str
    size: tuple[int, int] | None = None  # width and height, where all images share them
    quality: int = 90
    has_masks: bool = False
    is_arrays: bool = False  # gray pixels in memory, not JPEG files
    is_probe: bool = False  # a stand-in whose pixels tell their own place: see check.py

    @property
    def folder(self) -> str:
        return f"{self.name}-probe" if self.is_probe else self.name


PHOTOS = Source("photos")
PRODUCTS = Source("products", (180, 180), quality=75)
SCENES = Source("scenes", (150, 150))
FASHION = Source("fashion", (28, 28), is_arrays=True)
PAIRS = Source("pairs", (512, 512), has_masks=True)
MOSAICS = Source("mosaics", (4000, 3000))


class Crop(Enum):
    NONE = auto()
    RANDOM = auto()  # RandomResizedCrop
    CENTRE = auto()  # Resize, then CenterCrop


@dataclass(frozen=True)
class Workload:
    """The steps are done in the order of the fields. Every workload is shuffled."""

    name: str
    title: str
    source: Source
    size: int  # of the output's sides
    batch_size: int
    lead: float  # the target, over the fastest peer
    further_leads: tuple[tuple[str, float], ...] = ()  # targets over named peers
    scaled_idct: bool = False
    crop: Crop = Crop.NONE
    areas: tuple[float, float] = (0.08, 1.0)  # of a random crop
    flip: bool = False
    affine: bool = False  # bilinear, but nearest for arrays
    trivial_augment: bool = False

    @property
    def dtype(self) -> str:
        return "float32" if self.source.is_arrays else "uint8"

    @property
    def channels(self) -> int:
        return 1 if self.source.is_arrays else 3

    @property
    def is_large(self) -> bool:
        return self.source.name == MOSAICS.name

    @property
    def is_plain(self) -> bool:
        """JPEGs that are at most cropped, resized and flipped."""
        source = self.source
        return not (source.is_arrays or source.has_masks or self.affine or self.trivial_augment)

    def on_probe(self) -> "Workload":
        source = self.source
        return self if source.is_arrays else replace(self, source=replace(source, is_probe=True))


TRAINING = Workload(
    "train",
    "ImageNet training",
    PHOTOS,
    size=224,
    batch_size=64,
    lead=10,
    further_leads=(("dataloader-pillow", 12), ("ffcv-raw", 1)),
    crop=Crop.RANDOM,
    flip=True,
)
_LARGE = Workload(
    "large", "12-megapixel photos, exact", MOSAICS, 224, 8, lead=5, crop=Crop.RANDOM, flip=True
)
_FASHION = Workload("fashion", "Fashion-MNIST", FASHION, 28, 256, lead=1.5)
_ALL = (
    TRAINING,
    Workload("eval", "ImageNet evaluation", PHOTOS, 224, 64, lead=5, crop=Crop.CENTRE),
    Workload("products", "180x180 products", PRODUCTS, 180, 64, lead=5, flip=True),
    Workload("affine", "150x150, affine", SCENES, 150, 64, lead=5, flip=True, affine=True),
    _FASHION,
    replace(
        _FASHION,
        name="fashion-affine",
        title="Fashion-MNIST, affine",
        further_leads=(("dataloader-pillow", 30),),
        affine=True,
    ),
    Workload(
        "masks",
        "512x512 segmentation",
        PAIRS,
        size=512,
        batch_size=16,
        lead=5,
        crop=Crop.RANDOM,
        areas=(0.25, 1.0),
        flip=True,
    ),
    _LARGE,
    replace(_LARGE, name="large-scaled", title="12-megapixel photos, scaled", scaled_idct=True),
    replace(
        TRAINING,
        name="trivial-augment",
        title="ImageNet, TrivialAugmentWide",
        lead=5,
        further_leads=(("dataloader-torchvision", 8),),
        trivial_augment=True,
    ),
)
WORKLOADS = {workload.name: workload for workload in _ALL}
