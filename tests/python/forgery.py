"""Changes data sets and makes their checksums fit again, as another writer could."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path

import format_reader
from format_reader import FOOTER_SIZE, checksum

VERSION_1 = Path(__file__).parents[1] / "compatibility" / "version_1"


def rewrite_manifest(path, change):
    """Changes the manifest, and gives it a valid checksum."""
    manifest = format_reader.read_manifest(path)
    del manifest["checksum"]
    change(manifest)
    rest = json.dumps(manifest).encode()[1:]
    start = b'{"checksum":"%016x",' % format_reader.checksum(rest)
    (path / "manifest.json").write_bytes(start + rest)


@dataclass
class Shard:
    data: bytearray
    records: list  # as they were read before the change


def _seal(data, start, end, seed):
    """The block's last eight bytes become the checksum of those before."""
    struct.pack_into("<Q", data, end - 8, checksum(data[start : end - 8], seed))
    return data[end - 8 : end]


def _seal_record(data, before, record, salt):
    head = record.head
    for picture in record.values.values():
        for section in getattr(picture, "sections", {}).values():
            for span in section.spans:
                old, new = (checksum(each[span.start : span.stop]) for each in (before, data))
                at = before.index(struct.pack("<Q", old), head.start)
                struct.pack_into("<Q", data, at, new)
    return _seal(data, head.start, head.stop, salt * 2**32 + head.start)


def rewrite_shard(path, change):
    """Changes the first shard, which has one index page. No length may change, and of the chunks
    only those of images and masks."""
    name = format_reader.read_manifest(path)["shards"][0]["name"]
    before = (path / name).read_bytes()
    records = [record for record in format_reader.read_dataset(path) if record.shard.name == name]
    shard = Shard(bytearray(before), records)
    change(shard)
    data, footer_at = shard.data, len(before) - FOOTER_SIZE
    assert len(data) == len(before)
    description_at, index_at, size, row_size, salt = struct.unpack_from(
        "<8x2Q16x3I", data, footer_at
    )
    _seal(data, 0, records[0].head.start, 0)
    for number, record in enumerate(records):
        row, columns = index_at + 16 + number * row_size, record.head.start + 16
        head_checksum = _seal_record(data, before, record, salt)
        data[row + 16 : row + row_size] = head_checksum + data[columns : columns + row_size - 24]
    keys_at = description_at + size
    shard_id = checksum(data[:keys_at])
    _seal(data, keys_at, index_at, shard_id + keys_at)
    _seal(data, index_at, footer_at, shard_id + index_at)
    struct.pack_into("<2Q", data, footer_at + 24, shard_id, checksum(data[description_at:keys_at]))
    _seal(data, footer_at, len(data), footer_at)
    (path / name).write_bytes(data)
    rewrite_manifest(path, lambda manifest: manifest["shards"][0].update(id=f"{shard_id:016x}"))
