"""Each image format, as images and as masks, against Pillow."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

import image_files
import images
import stoker
from images import save
from stoker import transforms as T
from support import assert_same, cli, load_one

HEIGHT, WIDTH = 27, 37
RNG = np.random.default_rng(0)
RGB = Image.fromarray(images.photo(HEIGHT, WIDTH))
RGBA = Image.fromarray(np.dstack([RGB, images.photo(HEIGHT, WIDTH, 5)[..., 0]]))
PALETTE = RGB.quantize(13)
INDICES = np.asarray(PALETTE)
WORDS = RNG.integers(0, 1 << 16, (HEIGHT, WIDTH, 4), np.uint16)
BYTES = (WORDS >> 8).astype(np.uint8)
MODES = {"RGB": RGB, "RGBA": RGBA, "P": PALETTE, "I;16": Image.fromarray(WORDS[..., 0])}
MODES |= {mode: RGBA.convert(mode) for mode in ("1", "L", "LA", "CMYK", "YCbCr")}


def noise_bmp(bits, height=HEIGHT, **options):
    data = RNG.bytes((WIDTH * bits + 31) // 32 * 4 * HEIGHT)
    return image_files.bmp(data, WIDTH, height, bits, **options)


def runs_bmp(bits):
    runs, table = image_files.bmp_runs(INDICES, bits), RNG.bytes(4 << bits)
    return image_files.bmp(runs, WIDTH, HEIGHT, bits, compression=3 - bits // 4, table=table)


def text_pnm(kind, samples, greatest=""):
    numbers = " ".join(map(str, samples.ravel()))
    return f"P{kind} # a remark\n{WIDTH}\t{HEIGHT}\n{greatest}\n{numbers}\n".encode()


def tiffs():
    tiff = image_files.tiff
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16"):
        for compression in ("raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"):
            yield save(MODES[mode], "TIFF", compression=compression, strip_size=400)
    yield save(MODES["1"], "TIFF", compression="group4")
    yield save(RGB, "TIFF", compression="tiff_lzw", tiffinfo={317: 2})
    yield save(RGB, "TIFF", big_tiff=True)
    yield save(RGB, "TIFF", save_all=True, append_images=[PALETTE])
    yield save(MODES["YCbCr"], "TIFF", compression="tiff_lzw")
    for mode in ("L", "RGB", "YCbCr"):
        yield save(MODES[mode], "TIFF", compression="jpeg")
    for tiled in (False, True):
        yield tiff(BYTES[..., :3], 8, 2, tiled=tiled, planar=True)
        yield tiff(WORDS[..., :3], 16, 2, tiled=tiled, order=">")
        yield tiff(WORDS, 16, 2, tiled=tiled, planar=True, tags={338: [2]})
        for bits in (1, 2, 4, 8):
            yield tiff(BYTES[..., :1] >> 8 - bits, bits, 0, tiled=tiled)
    yield tiff(BYTES, 8, 2, tags={338: [1]})
    yield tiff(INDICES[..., None], 4, 3, tags={320: WORDS.ravel()[:48]})


def bmps():
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        yield save(MODES[mode], "BMP")
    yield runs_bmp(8)
    yield runs_bmp(4)
    yield noise_bmp(4, table=RNG.bytes(64))
    yield noise_bmp(8, table=RNG.bytes(768), header_size=12)
    yield noise_bmp(8, -HEIGHT, table=RNG.bytes(1024), header_size=124)
    yield noise_bmp(24, -HEIGHT, gap=10)
    yield noise_bmp(32, compression=3, masks=(0xFF0000, 0xFF00, 0xFF))
    yield noise_bmp(32, compression=3, header_size=124, masks=(0xFF << 24, 0xFF0000, 0xFF00, 0xFF))


def gifs():
    yield save(MODES["L"], "GIF")
    yield save(MODES["1"], "GIF")
    yield save(PALETTE, "GIF", interlace=False, comment="a, b")
    yield save(PALETTE, "GIF", transparency=3)
    yield save(PALETTE, "GIF", save_all=True, append_images=[MODES["L"]], loop=0)
    yield save(Image.fromarray(images.noise(150, 150)).quantize(), "GIF")
    yield image_files.gif_on_screen(save(PALETTE, "GIF"), 50, 40, 4, 7)
    yield image_files.gif_on_screen(save(PALETTE, "GIF", transparency=5), 50, 40, 13, 0)


def pnms():
    for mode in ("1", "L", "RGB", "I;16"):
        yield save(MODES[mode], "PPM")
    yield text_pnm(1, INDICES % 2)
    yield text_pnm(2, INDICES, 12)
    yield text_pnm(2, WORDS[..., 0] >> 4, 4095)
    yield text_pnm(3, BYTES[..., :3], 255)
    yield f"P6 {WIDTH} {HEIGHT} 100\n".encode() + (BYTES[..., :3] % 101).tobytes()


def webps():
    for image in (RGB, RGBA):
        yield save(image, "WEBP", quality=70)
        yield save(image, "WEBP", lossless=True)
        yield save(image, "WEBP", save_all=True, append_images=[image.rotate(180)])


def pngs():
    yield save(RGB, "PNG", transparency=RGB.getpixel((3, 3)))
    yield save(MODES["L"], "PNG", transparency=MODES["L"].getpixel((3, 3)))
    yield save(PALETTE, "PNG", transparency=bytes([0, 100, 200]))


def pillow(data, mode):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode.startswith("I"):  # Pillow would clip 16-bit gray
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.atleast_3d(image.convert("RGBA").convert(mode))


def by_key(files):
    """With no extension, since the bytes must tell the format."""
    return {f"{number:03}": data for number, data in enumerate(files)}


def pack_command(folder, files, *options, masks=None, status=0):
    if masks:
        options += ("--masks", images.write_files(folder / "masks", masks))
    source = images.write_files(folder / "source", files)
    return cli("pack", source, folder / "out", *options, status=status)


@pytest.mark.parametrize("make", [tiffs, bmps, gifs, pnms, webps, pngs])
def test_each_kind_of_file_gives_pillows_pixels_in_any_channels(pack, make, store):
    packed = pack(by_key(make()), store=store, strict=True)
    for mode in ("L", "RGB", "RGBA"):
        dataset = stoker.Dataset(packed.path, channels=len(mode))
        for index, (key, data) in enumerate(packed.files.items()):
            expected = pillow(data, mode)
            assert_same(dataset.get(index, "image"), expected, (key, mode))
            crop = load_one(dataset, index, [T.Crop(5, 3, 11, 20)])
            assert_same(crop, expected[5:16, 3:23], (key, mode))


def test_sixteen_bit_bmps_are_within_a_level_of_pillow(pack):
    packed = pack(by_key([noise_bmp(16), noise_bmp(16, compression=3, masks=(0xF800, 0x7E0, 31))]))
    for index, data in enumerate(packed.files.values()):
        assert np.abs(packed.dataset[index][0].astype(int) - pillow(data, "RGB")).max() <= 1


def test_all_of_pngsuite_gives_pillows_pixels_and_alpha(pack, pngsuite, store):
    files = {name: data for name, data in pngsuite.items() if not name.startswith("x")}
    dataset = stoker.Dataset(pack(files, store=store, strict=True).path, channels=4)
    for index, name in enumerate(dataset.keys):
        expected = pillow(files[name], "RGBA")
        if name in ("tbbn0g04.png", "tbwn0g16.png"):  # Pillow misses that their white is clear
            expected = np.where(expected[..., :1] == 255, np.uint8([255, 255, 255, 0]), expected)
        assert_same(dataset.get(index, "image"), expected, name)


def test_the_corrupt_files_of_pngsuite_are_named(tmp_path, pngsuite):
    result = pack_command(tmp_path, pngsuite)
    kept = set(stoker.Dataset(tmp_path / "out").keys)
    assert set(pngsuite) - kept == {name for name in pngsuite if name.startswith("x")}
    assert all(name in result.stderr for name in set(pngsuite) - kept)


def test_a_value_range_maps_sixteen_bits_of_any_format(pack):
    gray = WORDS[..., :1]
    files = [save(MODES["I;16"], kind) for kind in ("PNG", "TIFF", "PPM")]
    files.append(image_files.tiff(gray, 16, 1, tiled=True, order=">"))
    dataset = stoker.Dataset(pack(by_key(files)).path, channels=1, value_range=(9000, 50000))
    expected = np.floor((gray - 9000.0) * 255 / 41000 + 0.5).clip(0, 255).astype(np.uint8)
    for index in range(len(files)):
        assert_same(dataset.get(index, "image"), expected, index)


@pytest.mark.parametrize("kind", ["TIFF", "WEBP", "PNG"])
def test_all_orientations_come_upright_also_after_unpacking(pack, tmp_path, kind):
    files = by_key(save(RGB, kind, exif=images.exif(turn), lossless=True) for turn in range(1, 9))
    packed = pack(files)
    cli("unpack", packed.path, tmp_path)
    restored = images.read_files(tmp_path).values()
    for index, data in enumerate(restored):
        expected = images.decode(save(RGB, "PNG", exif=images.exif(index + 1)))
        assert_same(packed.dataset[index][0], expected, index)
        assert_same(images.decode(data), expected, index)
    assert len(restored) == 8


def test_unusable_files_are_named_with_the_reason(tmp_path):
    cut = {f"cut.{kind}": save(RGB, kind)[:-200] for kind in ("TIFF", "WEBP", "BMP", "GIF", "PPM")}
    others = {
        "a.heic": (b"\0\0\0\x18ftypheic" + bytes(99), "HEIC is not supported"),
        "b.jpg": (b"\0\0\0\x1cftypavif" + bytes(99), "AVIF is not supported"),
        "c.tif": (save(RGB.convert("F"), "TIFF"), "floating-point"),
        "d.tif": (save(RGB.convert("I"), "TIFF"), "signed"),
        "e.tif": (image_files.tiff(np.dstack([BYTES, BYTES]), 8, 1), "8 channels"),
        "f.tif": (image_files.tiff(BYTES[..., :3], 8, 2, tags={254: [1]}), "camera raw"),
        "g.bmp": (noise_bmp(24, compression=4), "compression 4"),
        "h.pgm": (text_pnm(2, INDICES, 5), "over its greatest value"),
    } | {name: (data, "is truncated") for name, data in cut.items()}
    files = {name: data for name, (data, _) in others.items()} | {"good.png": save(RGB, "PNG")}
    lines = pack_command(tmp_path, files).stderr.splitlines()
    assert list(stoker.Dataset(tmp_path / "out").keys) == ["good.png"]
    for name, (_, reason) in others.items():
        assert any(name in line and reason in line for line in lines), (name, lines)


def pack_masks(folder, masks, *options, image=None, status=0):
    files = {f"{key}.jpg": image or save(RGB, "JPEG") for key in by_key(masks)}
    masks = {f"{key}.png": data for key, data in by_key(masks).items()}
    return pack_command(folder, files, *options, masks=masks, status=status)


def test_masks_of_any_format_keep_their_numbers(tmp_path, store):
    masks = [save(PALETTE, kind, optimize=False) for kind in ("PNG", "GIF", "BMP", "TIFF")]
    masks += [runs_bmp(4), text_pnm(2, INDICES, 12), images.raw_png(INDICES[..., None], 4)]
    masks += [save(INDICES.astype(np.uint16), "PNG"), save(INDICES, "WEBP", lossless=True)]
    masks += [save(Image.fromarray(INDICES).convert(mode), "PNG") for mode in ("RGB", "RGBA")]
    lossy = save(INDICES * 20, "JPEG")
    pack_masks(tmp_path, [*masks, lossy], "--store", store, "--strict")
    dataset = stoker.Dataset(tmp_path / "out")
    for index in range(len(masks)):
        assert_same(dataset.get(index, "mask"), INDICES, index)
    assert_same(dataset.get(len(masks), "mask"), pillow(lossy, "L")[..., 0])


def test_masks_keep_numbers_over_255(tmp_path):
    pack_masks(tmp_path, [save(MODES["I;16"], kind) for kind in ("PNG", "TIFF", "PPM")], "--strict")
    dataset = stoker.Dataset(tmp_path / "out")
    for index in range(3):
        assert np.array_equal(dataset.get(index, "mask"), WORDS[..., 0])


@pytest.mark.parametrize(
    ("mask", "reason"),
    [
        (RGB, "has colours"),
        (MODES["LA"], "alpha varies"),
        (PALETTE.resize((9, 5)), "the mask is 9x5, but its image is 37x27"),
    ],
)
def test_a_mask_that_would_be_misread_is_refused(tmp_path, mask, reason):
    assert reason in pack_masks(tmp_path, [save(mask, "PNG")], "--strict", status=1).stderr


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("max_side", [None, 16])
def test_masks_stay_on_their_turned_photo(tmp_path, turn, max_side):
    tagged = save(INDICES, "PNG", exif=images.exif(turn))
    upright = Image.fromarray(pillow(tagged, "L")[..., 0])
    masks = [tagged, save(INDICES, "PNG")]
    if turn > 4:  # only then does the size tell
        masks += [save(upright, "PNG"), save(upright.rotate(180), "PNG", exif=images.exif(3))]
    options = ("--max-side", max_side) if max_side else ()
    pack_masks(
        tmp_path, masks, "--strict", *options, image=save(RGB, "JPEG", exif=images.exif(turn))
    )
    dataset = stoker.Dataset(tmp_path / "out")
    for index in range(len(masks)):
        size = np.array(dataset.get(index, "image").shape[:2])
        assert size.max() == (max_side or WIDTH)
        rows, columns = (
            (2 * np.arange(new) + 1) * old // (2 * new)
            for new, old in zip(size, upright.size[::-1], strict=True)
        )
        assert_same(dataset.get(index, "mask"), np.asarray(upright)[rows][:, columns], index)


def mean_difference(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("quality", [40, 95])
def test_larger_photos_shrink_upright_as_with_pillow(pack, quality):
    large = images.photo(210, 300)
    files = [images.turned_jpeg(large, turn) for turn in range(1, 9)]
    files += [save(Image.fromarray(large).convert(mode), "PNG") for mode in ("L", "P", "RGB")]
    packed = pack(by_key([save(RGB, "JPEG"), *files]), max_side=100, quality=quality)
    dataset = stoker.Dataset(packed.path, exif="ignore")
    assert_same(dataset[0][0], images.decode(save(RGB, "JPEG")))
    for index, data in enumerate(files, 1):
        upright = Image.fromarray(images.decode(data))
        small = upright.resize((upright.width // 3, upright.height // 3), Image.Resampling.BICUBIC)
        expected = images.decode(save(small, "JPEG", quality=quality))
        # Rounding moves a few coefficients by a step, which is little beside the JPEG's own loss.
        assert mean_difference(dataset[index][0], expected) < mean_difference(small, expected) / 2


def test_alpha_and_sixteen_bits_shrink_without_jpeg(pack):
    files = [save(RGBA, "PNG"), save(MODES["I;16"].point(lambda value: value / 16), "TIFF")]
    packed = pack(by_key(files), max_side=15)
    size, bicubic = (15, 11), Image.Resampling.BICUBIC
    bands = [band.resize(size, bicubic) for band in RGBA.split()]
    assert mean_difference(stoker.Dataset(packed.path, channels=4)[0][0], np.dstack(bands)) < 0.1
    words = Image.open(io.BytesIO(files[1])).convert("F").resize(size, bicubic)
    fine = stoker.Dataset(packed.path, channels=1, value_range=(1900, 2155))[1][0][..., 0]
    assert mean_difference(fine, (np.asarray(words) - 1900).clip(0, 255)) < 0.5
