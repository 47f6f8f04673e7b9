"""Writes the kinds of TIFF, BMP and GIF that Pillow reads but can't write."""

import struct
import zlib

import numpy as np


def _packed_rows(samples, bits, order):
    if bits == 16:
        return samples.astype(f"{order}u2").tobytes()
    all_bits = np.unpackbits(samples.astype(np.uint8)[..., None], axis=-1)
    return np.packbits(all_bits[..., -bits:].reshape(len(samples), -1), axis=1).tobytes()


def tiff(samples, bits, photometric, *, tiled=False, planar=False, order="<", tags=None):
    """Height x width x channels samples under Deflate, in strips of 5 rows or tiles of 16x16."""
    height, width, channels = samples.shape
    down, across = (16, 16) if tiled else (5, width)
    if tiled:
        samples = np.pad(samples, [(0, -height % down), (0, -width % across), (0, 0)])
    blocks = [
        zlib.compress(_packed_rows(plane[y : y + down, x : x + across], bits, order))
        for plane in (np.split(samples, channels, axis=2) if planar else [samples])
        for y in range(0, height, down)
        for x in range(0, width, across)
    ]
    sizes = [len(block) for block in blocks]
    offsets = list(8 + np.cumsum([0, *sizes[:-1]]))
    places = (
        {322: [across], 323: [down], 324: offsets, 325: sizes}
        if tiled
        else {273: offsets, 278: [down], 279: sizes}
    )
    entries = {256: [width], 257: [height], 258: [bits] * channels, 259: [8], 262: [photometric]}
    entries |= {277: [channels], 284: [1 + planar]} | places | (tags or {})

    body, directory = b"".join(blocks), struct.pack(f"{order}H", len(entries))
    for tag, values in sorted(entries.items()):
        value = struct.pack(f"{order}{len(values)}H", *values)
        if len(value) > 4:
            value, body = struct.pack(f"{order}I", 8 + len(body)), body + value
        directory += struct.pack(f"{order}HHI4s", tag, 3, len(values), value)
    start = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(body))
    return start + body + directory + bytes(4)


def bmp(data, width, height, bits, *, compression=0, table=b"", header_size=40, masks=(), gap=0):
    """`table` is the palette. A negative height puts the top row first."""
    if header_size == 12:
        header = struct.pack("<I4H", 12, width, height, 1, bits)
    else:
        header = struct.pack("<IiiHHI12xI4x", header_size, width, height, 1, bits, compression, 0)
        header = (header + struct.pack(f"<{len(masks)}I", *masks)).ljust(header_size, b"\0")
    before = header + table + bytes(gap)
    return struct.pack("<2sI4xI", b"BM", 14 + len(before + data), 14 + len(before)) + before + data


def bmp_runs(indices, bits):
    """Starts each row with 8 pixels as they are, and gives each further one as a run."""
    data = b""
    for row in indices[::-1]:
        data += bytes([0, 8]) + _packed_rows(row[None, :8], bits, "<")
        data += b"".join(bytes([1, index << 8 - bits]) for index in row[8:].tolist()) + bytes(2)
    return data + b"\0\1"


def gif_on_screen(data, width, height, left, top):
    """Moves a GIF's only frame onto a larger screen."""
    frame = data.index(b",\0\0\0\0" + data[6:10], 13)
    screen, corner = struct.pack("<2H", width, height), struct.pack("<2H", left, top)
    return data[:6] + screen + data[10 : frame + 1] + corner + data[frame + 5 :]
