"""Makes test images, and decodes them without Stoker."""

import io
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

SAMPLINGS = {
    "gray": ["-grayscale"],
    "444": ["-sample", "1x1"],
    "422": ["-sample", "2x1"],
    "420": ["-sample", "2x2"],
    "440": ["-sample", "1x2"],
    "411": ["-sample", "4x1"],
}
EXIF_ORIENTATION = 0x0112
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def photo(height, width, seed=0):
    """Smooth colours with hard edges and grain, so that any shift or flip shows."""
    coarse = Image.fromarray(noise(height // 12 + 2, width // 12 + 2, seed))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC), np.int16)
    edges = np.asarray(coarse.resize((width, height), Image.Resampling.NEAREST)) // 128 * 60
    grain = noise(height, width, seed + 1) // 16
    return (smooth + edges + grain - 38).clip(0, 255).astype(np.uint8)


def stark(height, width, seed=0, cell=1):
    """Cells of saturated colours, which give the largest coefficients that an encoder makes."""
    cells = noise(height // cell + 1, width // cell + 1, seed) // 128 * 255
    return cells.repeat(cell, 0).repeat(cell, 1)[:height, :width]


def coordinates(height, width):
    """Each pixel's red is its row, and its green its column."""
    rows, columns = np.indices((height, width), np.uint8)
    return np.dstack([rows, columns, np.full_like(rows, 255)])


def save(image, kind, **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, kind, **options
    )
    return file.getvalue()


def png(pixels, **options):
    return save(pixels, "PNG", compress_level=1, **options)


def _filter_through(command, data):
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def jpeg(pixels, sampling="420", quality=90, options=()):
    """Uses cjpeg, since Pillow writes neither 4:4:0 nor 4:1:1."""
    command = ["cjpeg", "-quality", str(quality), *SAMPLINGS[sampling], *options]
    return _filter_through(command, save(pixels, "PPM"))


def exif(orientation):
    tags = Image.Exif()
    tags[EXIF_ORIENTATION] = orientation
    return tags.tobytes()


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def with_segments(data, *segments):
    """Puts segments after the JFIF one that starts a JPEG."""
    end = 4 + int.from_bytes(data[4:6], "big")
    return data[:end] + b"".join(segments) + data[end:]


def turned_jpeg(pixels, orientation, sampling="420"):
    return with_segments(jpeg(pixels, sampling), segment(0xE1, exif(orientation)))


def jpeg_parts(data):
    """Yields (marker, start, end) for each segment, through the end-of-image marker."""
    at = 2
    while True:
        at = data.index(b"\xff", at)
        marker = data[at + 1]
        if marker == 0xD9:
            yield marker, at, at + 2
            return
        if marker in (0x00, 0xFF) or 0xD0 <= marker <= 0xD7:
            at += 1
            continue
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4], "big")
        yield marker, at, end
        at = end


def jpeg_metadata(data):
    """The APPn and COM segments, joined, and what follows the image."""
    parts = list(jpeg_parts(data))
    kept = [data[start:end] for marker, start, end in parts if marker >> 4 == 14 or marker == 0xFE]
    return b"".join(kept), data[parts[-1][2] :]


def jpeg_coefficients(data):
    """Bytes that are equal for JPEGs with the same coefficients, tables and frame."""
    return _filter_through(["jpegtran", "-copy", "none"], data)


def with_flat_tables(data, value):
    """Replaces cjpeg's 8-bit quantisation tables, to reach values that no picture gives."""
    changed = bytearray(data)
    for marker, start, end in jpeg_parts(data):
        if marker == 0xDB:
            changed[start + 5 : end] = bytes([value] * 64)
    return bytes(changed)


def png_chunks(data):
    """A PNG's (type, content) pairs."""
    assert data.startswith(PNG_SIGNATURE)
    chunks, at = [], len(PNG_SIGNATURE)
    while not chunks or chunks[-1][0] != b"IEND":
        size, kind = struct.unpack_from(">I4s", data, at)
        chunks.append((kind, data[at + 8 : at + 8 + size]))
        at += size + 12
    return chunks


def raw_png(samples, bits):
    """Writes height x width x channels samples of any depth, which Pillow can't."""
    height, width, channels = samples.shape
    all_bits = np.unpackbits(samples.astype(">u2")[..., None].view(np.uint8), axis=-1)
    rows = np.packbits(all_bits[..., -bits:].reshape(height, -1), axis=1)
    colour_type = [0, 4, 2, 6][channels - 1]
    chunks = [
        b"IHDR" + struct.pack(">II5B", width, height, bits, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(np.pad(rows, [(0, 0), (1, 0)]).tobytes()),
        b"IEND",
    ]
    return PNG_SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def decode(data, upright=True):
    """Pillow's RGB, which for a JPEG is libjpeg-turbo's."""
    image = Image.open(io.BytesIO(data))
    if upright:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit gray, where Stoker scales it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return np.asarray(image.convert("RGB"))


def write_files(folder, files):
    for key, data in files.items():
        path = Path(folder, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return folder


def read_files(folder):
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
