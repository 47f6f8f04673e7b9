"""torchvision's transforms, in NumPy and Pillow."""

import numpy as np
from PIL import Image


def pillow_resize(image, height, width, interpolation):
    resample = Image.Resampling[interpolation.upper()]
    return np.asarray(Image.fromarray(image).resize((width, height), resample))


def resize(image, height, width, interpolation="bilinear"):
    if interpolation == "nearest":  # floor((i + 0.5) * scale), which Pillow misses on exact ties
        rows = (2 * np.arange(height) + 1) * image.shape[0] // (2 * height)
        columns = (2 * np.arange(width) + 1) * image.shape[1] // (2 * width)
        return image[rows][:, columns]
    if interpolation == "bicubic":
        # Pillow's versions choose different orders of passes for one shape, and at hard edges the
        # orders differ by up to 30 levels. Along the rows first is the order that Stoker promises.
        image = pillow_resize(image, image.shape[0], width, interpolation)
    return pillow_resize(image, height, width, interpolation)


def resize_shorter(image, size, interpolation="bilinear"):
    height, width = image.shape[:2]
    if height < width:
        return resize(image, size, size * width // height, interpolation)
    return resize(image, size * height // width, size, interpolation)


def crop(image, top, left, height, width):
    return np.asarray(Image.fromarray(image).crop((left, top, left + width, top + height)))


def center_crop(image, height, width):
    def offset(have, want):
        return round((have - want) / 2) if have >= want else -((want - have) // 2)

    return crop(image, offset(image.shape[0], height), offset(image.shape[1], width), height, width)


def pad(image, left, top, right, bottom, mode="constant", fill=0):
    widths = [(top, bottom), (left, right)]
    if mode != "constant":
        return np.pad(image, [*widths, (0, 0)], mode)
    planes = zip(np.moveaxis(image, 2, 0), np.broadcast_to(fill, 3), strict=True)
    return np.dstack([np.pad(plane, widths, constant_values=value) for plane, value in planes])


def find(window, image):
    """Every (top, left) at which the image holds the window."""
    views = np.lib.stride_tricks.sliding_window_view(image, window.shape)[:, :, 0]
    return [tuple(place) for place in np.argwhere((views == window).all(axis=(2, 3, 4))).tolist()]


def difference(actual, expected):
    assert actual.shape == expected.shape
    return np.abs(actual.astype(np.int16) - expected)


def rectangles(crops):
    """Rows of top, left, height and width, from nearest enlargements of images.coordinates."""
    first, last = crops[:, 0, 0, :2].astype(int), crops[:, -1, -1, :2].astype(int)
    return np.hstack([first, last - first + 1])


def affine(image, angle=0, scale=1, interpolation="nearest", fill=0):
    """A clockwise turn and a zoom about the centre."""
    cos, sin = np.cos(np.radians(angle)) / scale, np.sin(np.radians(angle)) / scale
    x, y = image.shape[1] / 2, image.shape[0] / 2
    matrix = cos, sin, x - cos * x - sin * y, -sin, cos, y + sin * x - cos * y
    picture, resample = Image.fromarray(image), Image.Resampling[interpolation.upper()]
    return np.asarray(
        picture.transform(picture.size, Image.Transform.AFFINE, matrix, resample, fillcolor=fill)
    )


def gaussian_blur(image, width, height, sigma):
    result = image.astype(float)
    for axis, size in enumerate([height, width]):
        weights = np.exp(-0.5 * ((np.arange(size) - size // 2) / sigma) ** 2)
        widths = [(size // 2,) * 2 if each == axis else (0, 0) for each in range(image.ndim)]
        padded = np.pad(result, widths, "reflect")
        windows = np.lib.stride_tricks.sliding_window_view(padded, size, axis)
        result = windows @ weights / weights.sum()
    return result.round().astype(np.uint8)


def shift_hue(image, share):
    hsv = np.array(Image.fromarray(image).convert("HSV"))
    hsv[..., 0] += np.uint8(int(share * 255) % 256)
    return np.asarray(Image.frombytes("HSV", image.shape[1::-1], hsv.tobytes()).convert("RGB"))
