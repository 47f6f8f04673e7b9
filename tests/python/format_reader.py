"""A reader of the format, written from docs/format.md and sharing no code with the library.

It checks every checksum, and that every byte of a shard belongs to something.
"""

import itertools
import json
import struct
from dataclasses import dataclass
from pathlib import Path

import lz4.block
import numpy as np
import xxhash

MAGIC = b"\x89STOKER\n"
FOOTER_SIZE = 72
PAGE_RECORDS = 64
TILES, PIXELS, JPEG_FILE, PNG_FILE, WEBP_FILE = 1, 2, 3, 4, 5
COLUMNS = {"image": 16, "mask": 16, "class": 8, "integer": 8}
HAS_PALETTE, IS_UPRIGHT = 1, 2


def checksum(data, seed=0):
    return xxhash.xxh3_64_intdigest(data, seed % 2**64)


class Cursor:
    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def take(self, size):
        assert self.at + size <= len(self.data), "a length runs past the end"
        self.at += size
        return self.data[self.at - size : self.at]

    def unpack(self, layout):
        return struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))

    def check_since(self, start, seed):
        expected = checksum(self.data[start : self.at], seed)
        assert self.unpack("Q") == (expected,), f"the checksum of the bytes from {start} fails"
        return expected

    def finish(self):
        assert self.at == len(self.data), "bytes are left over"


# ---- Manifest, shards and records ----


@dataclass
class Section:
    preamble: bytes
    chunks: list  # of bytes
    spans: list  # for each chunk, its range of offsets in the shard


@dataclass
class Picture:
    """The value of an image or mask field."""

    sections: dict
    width: int
    height: int
    codec: int
    orientation: int
    channels: int
    bits: int
    source: int
    reason: int
    flags: int


@dataclass
class Record:
    """Its values are attributes too, and so are those of its image."""

    shard: Path
    head: range
    key: str
    values: dict  # by field. None where it has no value

    def __getattr__(self, name):
        return self.values[name] if name in self.values else getattr(self.values["image"], name)


def read_manifest(directory):
    text = (Path(directory) / "manifest.json").read_bytes()
    assert text[:31] == b'{"checksum":"%016x",' % checksum(text[31:])
    manifest = json.loads(text)
    assert (manifest["format"], manifest["format_version"]) == ("stoker", 1)
    assert manifest["requires"] == []
    return manifest


def read_dataset(directory):
    manifest = read_manifest(directory)
    assert all(field["column"] == COLUMNS.get(field["type"], 0) for field in manifest["fields"])
    return [
        record
        for entry in manifest["shards"]
        for record in _read_shard(Path(directory) / entry["name"], entry, manifest)
    ]


def _schema(description):
    return [field | {"classes": None} for field in description["fields"]]


def _widen_masks(fields):
    return [field | {"dtype": "uint16"} if field["type"] == "mask" else field for field in fields]


def _read_shard(path, entry, manifest):
    data = path.read_bytes()
    assert len(data) == entry["bytes"]
    columns_size = sum(field["column"] for field in manifest["fields"])
    footer_at = len(data) - FOOTER_SIZE
    footer = Cursor(data, footer_at)
    count, description_at, index_at, shard_id, description_hash = footer.unpack("5Q")
    description_size, row_size, salt, version, magic = footer.unpack("4I8s")
    footer.check_since(footer_at, footer_at)
    assert (magic, version, row_size) == (MAGIC, 1, 24 + columns_size)
    assert count == entry["records"] > 0
    assert f"{shard_id:016x}" == entry["id"]

    text = data[description_at : description_at + description_size]
    assert checksum(text) == description_hash
    assert checksum(data[: description_at + description_size]) == shard_id
    description = json.loads(text)
    assert description["requires"] == []
    assert _schema(manifest) in (_schema(description), _widen_masks(_schema(description)))
    fields = [
        field | {"places": [common.index(name) for name in own]}
        for field, own, common in zip(
            manifest["fields"], _classes(description), _classes(manifest), strict=True
        )
    ]

    body = Cursor(data)
    assert body.unpack("8sII") == (MAGIC, 1, salt)
    number, early_size = body.unpack("II")
    early = json.loads(body.take(early_size))
    body.check_since(0, 0)
    assert _schema(early) == _schema(description)
    for start, whole in zip(_classes(early), _classes(description), strict=True):
        assert start == whole[: len(start)]
    assert path.name.endswith(f"-{shard_id:016x}.shard")
    may_be_merged = len(manifest.get("packs", [])) > 1
    assert path.name.startswith(f"{number:05d}-") or may_be_merged

    keys, index = Cursor(data, description_at + description_size), Cursor(data, index_at)
    records = []
    for first in range(0, count, PAGE_RECORDS):
        in_page = min(PAGE_RECORDS, count - first)
        for key, row in _read_page(keys, index, in_page, shard_id, columns_size):
            records.append(_read_record(path, body, salt, key, row, fields))
    assert (body.at, keys.at, index.at) == (description_at, index_at, footer_at)
    return records


def _classes(description):
    return [field.get("classes", []) for field in description["fields"]]


def _read_page(keys, index, count, shard_id, columns_size):
    keys_at, index_at = keys.at, index.at
    names = [keys.take(*keys.unpack("H")) for _ in range(count)]
    keys.check_since(keys_at, shard_id + keys_at)
    assert index.unpack("QQ") == (keys_at, keys.at - keys_at)
    rows = [index.unpack(f"QIIQ{columns_size}s") for _ in range(count)]
    index.check_since(index_at, shard_id + index_at)
    return zip(names, rows, strict=True)


def _read_record(path, body, salt, key, row, fields):
    offset, size, head_size, head_hash, columns = row
    assert body.at == offset
    assert body.unpack("4sIIH") == (b"\x89REC", salt, head_size, len(key))
    (section_count,) = body.unpack("H")
    assert body.take(len(columns) + len(key)) == columns + key
    listed = {}
    for _ in range(section_count):
        tag, field, version, flags, preamble_size, chunk_count = body.unpack("4sHBBII")
        assert (version, flags) == (1, tag == b"DATA")
        assert (field, tag) not in listed
        preamble = body.take(preamble_size)
        listed[field, tag] = preamble, [body.unpack("IQ") for _ in range(chunk_count)]
    assert body.check_since(offset, salt * 2**32 + offset) == head_hash
    assert body.at == offset + head_size

    sections = [{} for _ in fields]
    for (field, tag), (preamble, chunks) in listed.items():
        section = sections[field][tag.decode()] = Section(preamble, [], [])
        for chunk_size, chunk_hash in chunks:
            section.spans.append(range(body.at, body.at + chunk_size))
            section.chunks.append(body.take(chunk_size))
            assert checksum(section.chunks[-1]) == chunk_hash
    assert body.at == offset + size

    columns = Cursor(columns)
    values = {
        field["name"]: _read_value(field, columns, own)
        for field, own in zip(fields, sections, strict=True)
    }
    name = key.decode(errors="surrogateescape")
    return Record(path, range(offset, offset + head_size), name, values)


def _read_value(field, columns, sections):
    kind = field["type"]
    if kind in ("image", "mask"):
        *numbers, zero = columns.unpack("II8B")
        picture = Picture(sections, *numbers)
        assert zero == 0 and bool(picture.codec) == bool(sections)
        return picture if picture.codec else None
    if kind in ("class", "integer"):
        assert sections == {}
        (number,) = columns.unpack("q")
        return field["places"][number] if kind == "class" and number != -1 else number
    if not sections:
        return None
    data = sections["DATA"].preamble + b"".join(sections["DATA"].chunks)
    if kind == "classes":
        return [field["places"][place] for place in np.frombuffer(data, "<u4")]
    if kind == "array":
        return np.frombuffer(data, field["dtype"]).reshape(field["shape"])
    return {"text": bytes.decode, "bytes": bytes}[kind](data)


def _expand(chunk, size):
    data = chunk if len(chunk) == size else lz4.block.decompress(chunk, uncompressed_size=size)
    assert len(data) == size
    return data


def read_metadata(record):
    """The segments and trailer of a JPEG, or what is before and after a PNG's pixels."""
    section = record.sections["JMET" if record.codec == TILES else "PMET"]
    first, second = struct.unpack_from("<II", section.preamble)
    assert len(section.chunks) == (first + second > 0)
    data = _expand(b"".join(section.chunks), first + second)
    return data[:first], data[first:]


def read_file(record):
    assert record.codec in (JPEG_FILE, PNG_FILE, WEBP_FILE)
    assert record.sections["DATA"].preamble == b""
    return b"".join(record.sections["DATA"].chunks)


def read_image(record):
    """Tiles or pixels, as upright RGB."""
    image = {TILES: _decode_tiles, PIXELS: _decode_pixels}[record.codec](record)
    return _turn(image, record.orientation)


def read_mask(record):
    """A mask that is stored as pixels, upright."""
    mask = record.mask
    assert (mask.codec, mask.channels) == (PIXELS, 1)
    runs = _read_runs(mask)[0][:, 0].astype(np.uint16)
    values = runs[:, 0] << 8 | runs[:, 1] if mask.bits == 16 else runs[:, 0]
    return _turn(values, 1 if mask.flags & IS_UPRIGHT else record.image.orientation)


def read_former_size(record):
    """The width and height that a shrunk image had, or None."""
    section = record.sections.get("SIZE")
    return section and struct.unpack("<II", section.preamble)


def _turn(image, orientation):
    if orientation > 4:
        image = image.swapaxes(0, 1)
    return np.flip(image, [(), (1,), (0, 1), (0,)][(orientation - 1) % 4])


# ---- Pixels ----


def _read_runs(record):
    """The bytes by row, channel, high or low, and column, and the palette."""
    section = record.sections["DATA"]
    preamble = Cursor(section.preamble)
    band_rows, entries = preamble.unpack("II")
    palette = np.zeros((256, 4), np.uint8)
    palette[:entries] = np.frombuffer(preamble.take(4 * entries), np.uint8).reshape(-1, 4)
    preamble.finish()

    row_shape = (record.channels, 2 if record.bits == 16 else 1, record.width)
    data = b"".join(
        _expand(chunk, min(band_rows, record.height - top) * int(np.prod(row_shape)))
        for top, chunk in zip(range(0, record.height, band_rows), section.chunks, strict=True)
    )
    return np.frombuffer(data, np.uint8).reshape(-1, *row_shape), palette


def _decode_pixels(record):
    runs, palette = _read_runs(record)
    samples = runs[:, :, 0].transpose(0, 2, 1)
    if record.flags & HAS_PALETTE:
        return palette[samples[..., 0], :3]
    if record.bits < 8:
        samples = samples * (255 // (2**record.bits - 1))
    return samples[..., [0, 0, 0] if record.channels < 3 else [0, 1, 2]]


# ---- Tiles ----

# The place in a block, 8 * row + column, of each coefficient in JPEG's zigzag order.
ZIGZAG = sorted(range(64), key=lambda i: (i // 8 + i % 8, i if (i // 8 + i % 8) % 2 else -i))

_IDCT_TOP = np.array(
    [
        [8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260],
        [8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436],
        [8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633],
        [8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363],
    ]
)
IDCT = np.vstack([_IDCT_TOP, _IDCT_TOP[::-1] * ([1, -1] * 4)])


def _list_patterns():
    patterns = []
    for count, largest_sum in [(1, 7), (2, 4), (3, 3)]:
        for values in itertools.product([v for v in range(-7, 8) if v], repeat=count):
            if sum(map(abs, values)) <= largest_sum:
                for places in itertools.combinations(range(8), count):
                    nonzero = dict(zip(places, values, strict=True))
                    patterns.append([nonzero.get(i, 0) for i in range(8)])
    assert len(patterns) == 1232
    patterns.sort(key=lambda values: sum((v & 15) << 4 * i for i, v in enumerate(values)))
    return patterns + [[0] * 8] * 48


PATTERNS = _list_patterns()


def _wrap(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _ceil_div(a, b):
    return -(-a // b)


def _read_tile(group):
    """The coefficients of eight blocks, indexed by block, row and column."""
    (word,) = group.unpack("H")
    codes = [half for byte in group.take((word & 31) + 1) for half in (byte & 15, byte >> 4)]
    values = np.zeros((64, 8), np.int64)
    for place, code in zip(ZIGZAG, codes, strict=False):
        if code > 5:
            width = 12 if code == 15 else code - 4
            number = int.from_bytes(group.take(width), "little")
            values[place] = [_wrap(number >> i * width, width) for i in range(8)]
        elif code > 0:
            values[place] = PATTERNS[256 * (code - 1) + group.take(1)[0]]
    values[0] += _wrap(word >> 5, 11)
    return values.T.reshape(8, 8, 8)


def _read_band(chunk, tile_count):
    band = Cursor(chunk)
    tiles = []
    for size in band.unpack(f"{_ceil_div(tile_count, 4)}H"):
        group = Cursor(band.take(size))
        tiles += [_read_tile(group) for _ in range(min(4, tile_count - len(tiles)))]
        group.finish()
    band.finish()
    return tiles


def _read_tables(preamble, components):
    tables = []
    for _ in range(components):
        (kind,) = preamble.unpack("B")
        if kind == 0:
            tables.append(tables[-1])
        else:
            table = np.zeros(64, np.int64)
            table[ZIGZAG] = preamble.unpack({1: "64B", 2: "64H"}[kind])
            tables.append(table.reshape(8, 8))
    preamble.finish()
    return tables


def _to_samples(tiles, table, height, width):
    blocks = _wrap(np.array(tiles) * table, 16)
    blocks = _wrap(_wrap(IDCT @ blocks + 2**10, 32) >> 11, 16)
    blocks = (_wrap(blocks @ IDCT.T + 2**17 + 2**25, 32) >> 18).clip(0, 255)
    across = _ceil_div(width, 32)
    plane = blocks.reshape(-1, across, 2, 4, 8, 8).transpose(0, 2, 4, 1, 3, 5)
    return plane.reshape(-1, across * 32)[:height, :width]


def _upsample(plane, sx, sy, height, width):
    y, x = np.ogrid[:height, :width]
    row, column = y // sy, x // sx
    other_row = (row + y % 2 * 2 - 1).clip(0, plane.shape[0] - 1)
    other_column = (column + x % 2 * 2 - 1).clip(0, plane.shape[1] - 1)
    c, h = plane[row, column], plane[row, other_column]
    v, d = plane[other_row, column], plane[other_row, other_column]
    if (sx, sy) == (1, 2):
        return (3 * c + v + 1 + y % 2) >> 2
    if sx != 2 or plane.shape[1] <= 2:
        return c
    if sy == 1:
        return (3 * c + h + 1 + x % 2) >> 2
    return (9 * c + 3 * h + 3 * v + d + 8 - x % 2) >> 4


def _decode_tiles(record):
    section, height, width = record.sections["DATA"], record.height, record.width
    preamble = Cursor(section.preamble)
    sx, sy = preamble.unpack("BB")
    assert (sx, sy) in [(1, 1), (2, 1), (2, 2), (1, 2), (4, 1)]
    tables = _read_tables(preamble, record.channels)
    sizes = [(height, width), *[(_ceil_div(height, sy), _ceil_div(width, sx))] * 2][: len(tables)]

    tiles = [[] for _ in sizes]
    for top, chunk in zip(range(0, height, 16 * sy), section.chunks, strict=True):
        counts = [_ceil_div(size[1], 32) for size in sizes]
        counts[0] *= min(sy, _ceil_div(height - top, 16))
        band = iter(_read_band(chunk, sum(counts)))
        for component, count in zip(tiles, counts, strict=True):
            component += itertools.islice(band, count)

    luma, *chroma = [_to_samples(tiles[i], tables[i], *size) for i, size in enumerate(sizes)]
    if not chroma:
        return np.dstack([luma] * 3).astype(np.uint8)
    b, r = (_upsample(plane, sx, sy, height, width) - 128 for plane in chroma)
    offsets = [91881 * r, -22554 * b - 46802 * r, 116130 * b]
    rgb = np.dstack([luma + ((offset + 32768) >> 16) for offset in offsets])
    return rgb.clip(0, 255).astype(np.uint8)
