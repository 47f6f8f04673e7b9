"""Past each limit of docs/limits.md comes a clear refusal, for little memory, disk or time."""

import copy
import gzip
import json
import os
import struct
import tarfile
import zipfile
import zlib

import pytest

import format_reader
import images
import stoker
from containers import out_of, write_tar, write_zip
from packing import PHOTO, write_photos
from support import cli, python_command, run

MIB = 2**20
# The processor's seconds only turn endless work into a failure.
CAPS = [f"--as={10**9}", f"--fsize={400 * MIB}", "--cpu=30"]
EXPANDS = "expands to over 256 MiB and over 500 times its size"


def capped(*arguments, status=1):
    return cli(*arguments, status=status, limits=CAPS).stderr


def refusal(source, *options):
    message = capped("pack", source, out_of(source), "--threads", 2, *options)
    assert not list(out_of(source).rglob("manifest.json"))
    return message


def skipped(source):
    """The warnings of a run that must pack all but one file."""
    message = capped("pack", source, out_of(source), "--threads", 2, status=0)
    assert len(stoker.Dataset(out_of(source))) == 1
    return message


def python_refusal(code, *arguments):
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = run(python_command(code, *arguments), 1, limits=CAPS, env=variables)
    return result.stderr.splitlines()[-1]


def gzipped_with_zeros(start, mebibytes):
    """Joined gzip streams are one, so this takes no time to make."""
    return gzip.compress(start) + gzip.compress(bytes(MIB)) * mebibytes


# ---- Images ----


def jpeg_claiming(width, height):
    data = images.save(images.photo(16, 16), "JPEG", progressive=True)
    at = data.index(b"\xff\xc2") + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]


def interlaced_png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 6, 0, 0, 1)
    data = images.png(images.photo(16, 16))
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def jpeg_with_endless_scans():
    """Arithmetic coding lets a few bytes stand for all of its 3 GB of coefficients."""
    data = images.jpeg(images.photo(16, 16), "444", options=["-progressive", "-arithmetic"])
    at, scan = data.index(b"\xff\xca") + 5, data[data.rindex(b"\xff\xda") : -2]
    return data[:at] + struct.pack(">HH", 23000, 23000) + data[at + 4 : -2] + scan * 500 + data[-2:]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: jpeg_claiming(30000, 30000), "too large at 30000x30000"),
        (lambda: interlaced_png_claiming(30000, 30000), "too large at 30000x30000"),
        (lambda: interlaced_png_claiming(2**20 + 1, 1), "too large at 1048577x1"),
        (lambda: b"P6 30000 30000 255 " + bytes(99), "too large at 30000x30000"),
        (jpeg_with_endless_scans, "over 500 scans"),
        (lambda: jpeg_claiming(23000, 23000), "truncated"),
        (lambda: interlaced_png_claiming(23000, 23000), "truncated"),
        (lambda: b"P6 23000 23000 255 " + bytes(99), "truncated"),
    ],
)
def test_an_image_is_skipped_before_memory_is_taken_for_it(tmp_path, make, cause):
    images.write_files(tmp_path / "in", {"a.jpg": make(), "b.jpg": PHOTO})
    message = skipped(tmp_path / "in")
    assert "a.jpg" in message and cause in message


def test_a_file_over_2_gib_is_skipped_unread(tmp_path):
    write_photos(tmp_path / "in", "a.jpg", "b.jpg")
    os.truncate(tmp_path / "in/a.jpg", 2**31 + 1)
    assert "limit of 2 GiB" in skipped(tmp_path / "in")


# ---- Archives and folders ----


def tar_start(name, size):
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf()


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.tar.gz", tar_start("cat/a.jpg", 1900 * MIB)),
        ("images-idx3-ubyte.gz", struct.pack(">4I", 0x803, 1, 23000, 23000)),
    ],
    ids=["tar", "idx"],
)
def test_a_stream_that_expands_without_measure_is_refused(tmp_path, name, start):
    (tmp_path / name).write_bytes(gzipped_with_zeros(start, 2000))
    message = refusal(tmp_path / name)
    assert name in message and EXPANDS in message


def test_a_zip_member_that_expands_without_measure_is_skipped(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jpg", bytes(MIB))
        archive.getinfo("a.jpg").file_size = 1900 * MIB
        archive.writestr("b.jpg", PHOTO)
    assert EXPANDS in skipped(tmp_path / "a.zip")


def test_zip_entries_that_share_their_bytes_count_together(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jpg", PHOTO + bytes(4 * MIB))
        for number in range(100):
            archive.filelist.append(copy.copy(archive.filelist[0]))
            archive.filelist[-1].filename = f"{number}.jpg"
    assert EXPANDS in refusal(tmp_path / "a.zip")


def test_archives_in_an_archive_count_together(tmp_path):
    inner = write_zip(tmp_path / "inner.zip", {"a.jpg": PHOTO + bytes(4 * MIB)}).read_bytes()
    outer = write_zip(tmp_path / "a.zip", {f"{number}.zip": inner for number in range(100)})
    assert EXPANDS in refusal(outer)


def test_an_archive_may_lie_inside_two_others_and_no_more(tmp_path):
    path = write_zip(tmp_path / "0.zip", {"cat/a.jpg": PHOTO})
    for depth in 1, 2, 3:
        write, name = (write_tar, f"{depth}.tar") if depth % 2 else (write_zip, f"{depth}.zip")
        path = write(tmp_path / name, {path.name: path.read_bytes()})
    assert len(stoker.pack(tmp_path / "2.zip", tmp_path / "out")) == 1
    assert "0.zip is an archive inside 3 others, and the limit is 2" in refusal(path)


def test_a_path_too_long_for_a_key_is_skipped(tmp_path):
    source = write_tar(tmp_path / "a.tar", {"a/" * 100_000 + "a.jpg": PHOTO, "b/b.jpg": PHOTO})
    assert "its path is too long" in skipped(source)


def test_folders_that_links_multiply_are_refused(tmp_path):
    for depth in range(30):
        (tmp_path / f"in/{depth}").mkdir(parents=True)
        for name in "ab":
            (tmp_path / f"in/{depth}/{name}").symlink_to(f"../{depth + 1}")
    assert "links lead into the same" in refusal(tmp_path / "in")


def test_a_bson_document_over_256_mib_is_refused(tmp_path):
    first = b"\x10_id\0\1\0\0\0\x04imgs\0\5\0\0\0\0\0"
    (tmp_path / "a.bson").write_bytes(
        struct.pack("<i", 4 + len(first)) + first + struct.pack("<i", 2**30)
    )
    assert "over the limit of 256 MiB" in refusal(tmp_path / "a.bson")


# ---- Tables ----


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"file,label\na.jpg,cat" + b"\n" * 10**8, "over 100000000 lines"),
        (lambda: b"file" + b",x" * 10**6 + b"\na.jpg,1\n", "over 100000 cells"),
        (lambda: b"file" + b",x" * 90_000 + b"\na.jpg,1" * 90_000, "over 100 times as many"),
        (lambda: gzipped_with_zeros(b"file,label\n", 2000), EXPANDS),
    ],
)
def test_a_table_past_a_limit_is_refused(tmp_path, make, cause):
    write_photos(tmp_path / "in", "a.jpg")
    (tmp_path / "t.csv").write_bytes(make())
    message = refusal(tmp_path / "in", "--labels", tmp_path / "t.csv")
    (tmp_path / "t.csv").unlink()
    assert "t.csv" in message and cause in message


# ---- Data sets ----


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("{str(n): 'a' for n in range(65536)}", "1 to 65535 fields"),
        ("{str(n): 1 for n in range(129)}", "columns take over 1024 bytes"),
    ],
)
def test_a_writer_refuses_too_many_fields(tmp_path, item, cause):
    assert cause in python_refusal(f"stoker.pack([{item}], sys.argv[1])", tmp_path / "out")


def write_manifest(path, fields, shards="[]"):
    rest = f'"format":"stoker","format_version":1,"requires":[],"shards":{shards},'
    rest += f'"fields":{fields}}}'
    start = f'{{"checksum":"{format_reader.checksum(rest.encode()):016x}",'
    (path / "manifest.json").write_text(start + rest)


def text_fields(count):
    return json.dumps([{"name": str(n), "type": "text", "column": 0} for n in range(count)])


def class_field(names):
    return f'[{{"name":"label","type":"class","column":8,"classes":[{names}]}}]'


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: text_fields(65536), "1 to 65535"),
        (lambda: class_field('"",' * 2_500_000 + '""'), "over 2500000 classes"),
        (lambda: "[" * 10**6, "maximum parsing depth"),
    ],
)
def test_a_manifest_past_a_limit_is_refused_though_its_checksum_holds(tmp_path, make, cause):
    write_manifest(tmp_path, make())
    message = capped("info", tmp_path)
    assert "manifest.json" in message and cause in message


def test_a_manifest_over_256_mib_is_refused_unread(tmp_path):
    write_manifest(tmp_path, text_fields(1))
    os.truncate(tmp_path / "manifest.json", 900 * MIB)
    assert "over 256 MiB" in capped("info", tmp_path)


def test_a_count_of_records_that_no_shard_backs_costs_nothing(tmp_path):
    shard = {"name": "0.shard", "bytes": 2**50, "records": 2**40, "id": "0" * 16}
    write_manifest(tmp_path, text_fields(1), json.dumps([shard]))
    (tmp_path / "0.shard").write_bytes(bytes(100))
    result = cli("verify", tmp_path, status=1, limits=CAPS)
    assert "the shard is truncated" in result.stdout + result.stderr
