"""Made the folder version_1, which every later Stoker must read as it was written.

    PYTHONPATH=tests/python python tests/compatibility/make_version_1.py FOLDER

Never make that folder again: its worth is that an old Stoker wrote it. The expected values are the
items' own, and the expected pixels are Pillow's. Only the loaders' states and the order that
follows them come from Stoker. In a folder that exists, it only adds the states of new loaders.
"""

import io
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import format_reader
import images
import stoker
from version_1_loaders import LOADERS, SAVED_BY, make_loader, resume

SHORTEST_SIDE = 9
NUMBERS = 130  # three pages of an index
TAGS = ["wet", "dry", "größer"]
MASKS_AS_FILES = ["turned.jpg", "kept.png"]
FIELDS = {
    "mask": stoker.Field("mask", "uint16"),
    "label": "class",
    "tags": stoker.Field("classes", classes=TAGS),
    "count": "integer",
    "boxes": stoker.Field("array", "float32", (-1, 4)),
    "caption": "text",
    "blob": "bytes",
}


def photo(seed, height=SHORTEST_SIDE, width=11):
    return images.photo(height, width, seed)


def fast_files():
    files = {
        f"{sampling}.jpg": images.jpeg(photo(seed, 18, 35), sampling, 50)
        for seed, sampling in enumerate(images.SAMPLINGS)
    }
    bands = images.jpeg(photo(10, 34, 70), "420", 30, ["-progressive"])
    stark = images.stark(SHORTEST_SIDE, 11, cell=2)
    palette = Image.fromarray(stark).quantize(5)
    deep = photo(11).astype(np.uint16) * 250
    return files | {
        "bands.jpg": images.with_segments(bands, images.segment(0xFE, b"a comment")) + b"trailer",
        "wide-codes.jpg": images.jpeg(stark, "444", 100),
        "wide-tables.jpg": images.jpeg(photo(12), "444", 4),
        "turned.jpg": images.turned_jpeg(photo(13), 6),
        "cmyk.jpg": images.save(Image.fromarray(photo(14)).convert("CMYK"), "JPEG", optimize=True),
        "rgb.png": images.png(photo(15), exif=images.exif(3)),
        "flat.png": images.png(np.full((20, 20, 3), 77, np.uint8), transparency=(77, 77, 77)),
        "alpha.png": images.png(np.dstack([photo(16), photo(17)[..., 0]])),
        "palette.png": images.png(palette, transparency=1),
        "two-bits.png": images.raw_png(photo(18)[..., :1] >> 6, 2),
        "deep.png": images.raw_png(deep[..., :1], 16),
        "plain.bmp": images.save(photo(19), "BMP"),
        "lossless.webp": images.save(stark, "WEBP", lossless=True),
        "lossy.webp": images.save(photo(20), "WEBP"),
    }


def make_item(number, key, file, label):
    """Each field that may lack a value lacks it somewhere."""
    height, width, _ = images.decode(file).shape
    rows, columns = np.indices((height, width), np.uint16)
    is_bare = number % 5 == 4
    mask = (rows // 4 + columns // 6) * np.uint16(300 if number % 2 else 1)
    return {
        "key": key,
        "image": file,
        "mask": images.raw_png(mask[..., None], 16) if key in MASKS_AS_FILES else mask,
        "label": None if is_bare else label,
        "tags": None if is_bare else [place for place in range(3) if number >> place & 1],
        "count": (-3) ** number,
        "boxes": None if is_bare else np.arange(number % 3 * 4, dtype="f4").reshape(-1, 4) / 8,
        "caption": None if is_bare else f"Bild № {number}",
        "blob": None if is_bare else bytes(range(number % 4)),
    }


def pack_everything(out):
    """Three runs, whose shards each number their classes otherwise than the manifest."""
    kept = {
        "kept.jpg": images.save(photo(21), "JPEG", optimize=True),
        "kept.png": images.png(photo(22)),
    }
    runs = [
        (fast_files(), ["zebra", "moth", "ant"], {}),
        (kept, ["moth", "bee"], {"store": "original", "append": True}),
        ({"shrunk.jpg": images.jpeg(photo(23, 40, 30))}, ["ant"], {"max_side": 16, "append": True}),
    ]
    items = []
    for files, labels, options in runs:
        first = 0 if "max_side" in options else len(items)
        made = [
            make_item(number, key, file, labels[number // 3 % len(labels)])
            for number, (key, file) in enumerate(files.items(), first)
        ]
        stoker.pack(made, out, fields=FIELDS, shard_size="8K", progress=False, **options)
        items += made
    return items


def describe(items, records):
    """The values as JSON, and the arrays. A shrunk image has no source to be compared with."""
    values, arrays = [], {}
    for item, record in zip(items, records, strict=True):
        key, is_shrunk = item["key"], format_reader.read_former_size(record)
        image, mask = images.decode(item["image"]), item["mask"]
        if key in MASKS_AS_FILES:
            mask = np.asarray(Image.open(io.BytesIO(mask)), np.uint16)
        if key == "rgb.png":  # a mask of its image's stored size turns with it
            mask = np.rot90(mask, 2)
        if is_shrunk:
            image, mask = format_reader.read_image(record), format_reader.read_mask(record)
        arrays[f"{key} image"] = image
        arrays[f"{key} mask"] = mask
        if not is_shrunk:
            arrays[f"{key} file"] = np.frombuffer(item["image"], np.uint8)
        values.append(
            {name: item[name] for name in ("key", "label", "tags", "count", "caption")}
            | {"boxes": None if item["boxes"] is None else item["boxes"].tolist()}
            | {"blob": None if item["blob"] is None else item["blob"].hex()}
        )
    return values, arrays


def save_state(folder, name):
    """One from within the second epoch."""
    with make_loader(folder, name, **SAVED_BY.get(name, {})) as loader:
        loader.set_epoch(1)
        batches = iter(loader)
        next(batches), next(batches)
        return loader.state_dict()


def make_datasets(folder):
    items = pack_everything(folder / "everything")
    values, arrays = describe(items, format_reader.read_dataset(folder / "everything"))
    np.savez_compressed(folder / "arrays.npz", **arrays)
    (folder / "values.jsonl").write_text("".join(json.dumps(line) + "\n" for line in values))
    numbers = ({"key": str(number), "square": number**2} for number in range(NUMBERS))
    stoker.pack(numbers, folder / "numbers", fields={"square": "integer"}, progress=False)


def add_states(folder):
    with open(folder / "states.jsonl", "a+") as file:
        file.seek(0)
        saved = [json.loads(line)["loader"] for line in file]
        for name in LOADERS:
            if name not in saved:
                state = save_state(folder, name)
                line = {"loader": name, "state": state, "then": resume(folder, name, state)}
                print(json.dumps(line), file=file)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    if not out.exists():
        make_datasets(out)
    add_states(out)
