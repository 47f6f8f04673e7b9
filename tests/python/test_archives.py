"""Zips and tars, written by zipfile and tarfile."""

import gzip
import io
import os
import random
import tarfile
import zipfile

import numpy as np
import pytest

import images
import stoker
from containers import (
    assert_holds,
    cut,
    pack_one,
    pack_splits,
    picture,
    refusal,
    write_tar,
    write_zip,
)
from support import assert_same, cli, flip_bit

NAMES = ["10/b.jpg", "2/a.jpg", "2/deep/a.jpg", "cafe\u0301/x.jpg", "кот/猫.jpg", "犬/" + "n" * 120]
FILES = {name: picture(seed) for seed, name in enumerate(NAMES)}
LABELS = [0, 1, 1, 2, 3, 4]
LITTER = {"__MACOSX/pets/2/._a.jpg": b"\0\5\26\7", "pets/.DS_Store": b"", "pets/2/Thumbs.db": b"x"}
PETS = {"cats/a.jpg": picture(1), "cats/b.jpg": picture(2), "dogs/c.jpg": picture(3)}

WRITERS = {
    "stored zip": lambda path, files: write_zip(path, files, zipfile.ZIP_STORED),
    "zip": write_zip,
    "bzip2 zip": lambda path, files: write_zip(path, files, zipfile.ZIP_BZIP2),
    "lzma zip": lambda path, files: write_zip(path, files, zipfile.ZIP_LZMA),
    "pax tar": write_tar,
    "gnu tar": lambda path, files: write_tar(path, files, format=tarfile.GNU_FORMAT),
    "tar.gz": lambda path, files: write_tar(path, files, "gz"),
    "tar.bz2": lambda path, files: write_tar(path, files, "bz2"),
    "tar.xz": lambda path, files: write_tar(path, files, "xz"),
}


def shards(path):
    return {shard.name: shard.read_bytes() for shard in path.glob("*.shard")}


@pytest.mark.parametrize("kind", WRITERS)
def test_archive_gives_the_bytes_that_its_folder_gives(tmp_path, kind):
    members = [(f"pets/{name}", data) for name, data in FILES.items()] + list(LITTER.items())
    random.Random(0).shuffle(members)
    dataset, _ = pack_one(WRITERS[kind](tmp_path / "download", dict(members)))
    assert_holds(dataset, FILES, LABELS)
    pack_one(images.write_files(tmp_path / "folder", FILES))
    assert shards(tmp_path / "download.stoker") == shards(tmp_path / "folder.stoker")


@pytest.mark.parametrize("kind", ["zip", "pax tar"])
def test_names_are_the_same_in_the_locale_that_python_sets(tmp_path, kind):
    source = WRITERS[kind](tmp_path / "pets", FILES)
    assert_holds(stoker.pack(source, tmp_path / "out"), FILES, LABELS)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_zip64_that_was_written_to_a_pipe_is_read(tmp_path, monkeypatch, method):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    write_zip(pipe := Pipe(), PETS, method)
    assert b"PK\6\6" in pipe.getvalue() and b"PK\7\10" in pipe.getvalue()
    (tmp_path / "pets.zip").write_bytes(pipe.getvalue())
    assert_holds(pack_one(tmp_path / "pets.zip")[0], PETS, [0, 0, 1])


def test_old_windows_names_are_read_as_zipfile_reads_them(tmp_path):
    member = zipfile.ZipInfo("caf?\\a.jpg")
    member.create_system = 0
    source = write_zip(tmp_path / "old.zip", {member: picture(0), "tea/b.jpg": picture(1)})
    source.write_bytes(source.read_bytes().replace(b"caf?", b"caf\x82"))
    expected = [name.replace("\\", "/") for name in zipfile.ZipFile(source).namelist()]
    assert list(pack_one(source)[0].keys) == expected == ["café/a.jpg", "tea/b.jpg"]


def test_splits_in_an_archive_share_their_classes(tmp_path):
    files = {f"data/train/{name}": data for name, data in PETS.items()}
    splits = pack_splits(write_zip(tmp_path / "a.zip", files | {"data/val/dogs/d.jpg": picture(4)}))
    assert_holds(splits["train"], PETS, [0, 0, 1])
    assert_holds(splits["val"], {"dogs/d.jpg": picture(4)}, [1])


def test_zips_in_a_zip_are_folders(tmp_path):
    train = write_zip(io.BytesIO(), {f"train/{name}": data for name, data in PETS.items()})
    test = write_zip(io.BytesIO(), {"dogs/d.jpg": picture(4)})
    files = {"train.zip": train.getvalue(), "test.zip": test.getvalue(), "sample.csv": b"id\n"}
    splits = pack_splits(write_zip(tmp_path / "contest.zip", files))
    assert_holds(splits["train"], PETS, [0, 0, 1])
    assert_holds(splits["test"], {"dogs/d.jpg": picture(4)}, [1])


def test_table_beside_a_zip_in_a_zip_gives_its_labels(tmp_path):
    files = {"a.jpg": picture(0), "b.jpg": picture(1)}
    train = write_zip(io.BytesIO(), files).getvalue()
    source = write_zip(tmp_path / "a.zip", {"train.zip": train, "t.csv": b"id,label\na,y\nb,x\n"})
    assert_holds(pack_one(source, "--labels", source / "t.csv")[0], files, [1, 0])


def test_archives_in_a_folder_are_folders(tmp_path):
    (tmp_path / "pets").mkdir()
    write_zip(tmp_path / "pets" / "cats.zip", {"a.jpg": picture(1), "b.jpg": picture(2)})
    write_tar(tmp_path / "pets" / "dogs.tar.gz", {"dogs/c.jpg": picture(3)}, "gz")
    assert_holds(pack_one(tmp_path / "pets")[0], PETS, [0, 0, 1])


def test_tar_of_a_tar_for_each_class_is_read_as_imagenet(tmp_path):
    files = {f"n0{number}/n0{number}_7.JPEG": picture(number) for number in range(3)}
    classes = {
        f"{key[:3]}.tar": write_tar(tmp_path / key[:3], {key[4:]: data}).read_bytes()
        for key, data in files.items()
    }
    assert_holds(pack_one(write_tar(tmp_path / "train.tar", classes))[0], files, [0, 1, 2])


def test_labels_and_masks_work_with_archives(tmp_path):
    files = {f"{name}.jpg": picture(0) for name in "ab"}
    masks = [np.full((24, 32), value, np.uint8) for value in (3, 7)]
    write_zip(
        tmp_path / "masks.zip", {"a.png": images.png(masks[0]), "b.png": images.png(masks[1])}
    )
    (tmp_path / "labels.csv").write_text("id,label\nb,cat\na,dog\n")
    source = write_tar(tmp_path / "photos.tgz", files | {"b.txt": b"a caption"}, "gz")
    options = "--labels", tmp_path / "labels.csv", "--masks", tmp_path / "masks.zip"
    dataset, _ = pack_one(source, *options)
    assert_holds(dataset, files, [1, 0])
    for index, mask in enumerate(masks):
        assert_same(dataset.get(index, "mask"), mask)


def test_class_folders_with_captions_are_not_taken_for_webdataset(tmp_path):
    files = {"cats/a.jpg": picture(0), "cats/a.txt": b"a cat", "dogs/b.jpg": picture(1)}
    assert pack_one(write_tar(tmp_path / "pets.tar", files))[0].classes == ["cats", "dogs"]


def test_hard_links_are_followed_and_unsafe_members_are_named(tmp_path):
    odd = {
        "./dogs/same.jpg": (tarfile.LNKTYPE, "./cats/a.jpg"),
        "dogs/lost.jpg": (tarfile.LNKTYPE, "nowhere.jpg"),
        "dogs/soft.jpg": (tarfile.SYMTYPE, "c.jpg"),
        "birds": (tarfile.SYMTYPE, "cats"),
        "/absolute/e.jpg": picture(5),
        "dogs/../../f.jpg": picture(6),
    }
    source = write_tar(tmp_path / "pets.tar", PETS | odd)
    assert "absolute" in refusal(source, "--strict")
    dataset, warnings = pack_one(source)
    assert_holds(dataset, PETS | {"dogs/same.jpg": PETS["cats/a.jpg"]}, [0, 0, 1, 1])
    assert dataset.classes == ["cats", "dogs"]
    for name in list(odd)[1:]:
        assert f"{name}: " in warnings


@pytest.mark.parametrize("kind", ["stored zip", "zip"])
def test_damaged_zip_member_is_skipped_and_named(tmp_path, kind):
    source = WRITERS[kind](tmp_path / "pets.zip", PETS)
    start = zipfile.ZipFile(source).getinfo("cats/b.jpg").header_offset
    flip_bit(source, start + 500)
    assert "cats/b.jpg" in refusal(source, "--strict")
    dataset, warnings = pack_one(source)
    assert list(dataset.keys) == ["cats/a.jpg", "dogs/c.jpg"]
    assert "cats/b.jpg" in warnings and f"byte {start}" in warnings


def test_encrypted_members_are_named(tmp_path):
    def mark_encrypted(path, names):
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in PETS.items():
                archive.writestr(name, data)
                archive.getinfo(name).flag_bits |= name in names
        return path

    assert "encrypted. Unzip it" in refusal(mark_encrypted(tmp_path / "all.zip", PETS))
    dataset, warnings = pack_one(mark_encrypted(tmp_path / "one.zip", ["cats/b.jpg"]))
    assert len(dataset) == 2
    assert "cats/b.jpg: it is encrypted" in warnings


@pytest.mark.parametrize("kind", ["zip", "pax tar", "tar.gz", "tar.xz"])
def test_archive_that_is_cut_short_is_refused(tmp_path, kind):
    source = WRITERS[kind](tmp_path / f"pets.{kind.split()[-1]}", PETS)
    message = refusal(cut(source, min(source.stat().st_size - 100, 2500)))
    assert f"{source} is damaged at byte" in message


def test_damaged_tar_header_is_refused_with_its_offset(tmp_path):
    source = write_tar(tmp_path / "pets.tar", PETS)
    with tarfile.open(source) as archive:
        start = archive.getmember("cats/b.jpg").offset
    flip_bit(source, start + 3)
    assert f"damaged at byte {start}:" in refusal(source)


def test_gzip_checksum_is_checked(tmp_path):
    source = write_tar(tmp_path / "pets.tar", PETS)
    source.write_bytes(gzip.compress(source.read_bytes()))
    flip_bit(source, source.stat().st_size - 6)
    assert "incorrect data check" in refusal(source)


def test_tar_with_no_end_marker_is_packed_with_a_warning(tmp_path):
    source = write_tar(tmp_path / "pets.tar", PETS)
    with tarfile.open(source) as archive:
        cut(source, archive.getmember("dogs/c.jpg").offset)
    assert "no end marker" in refusal(source, "--strict")
    dataset, warnings = pack_one(source)
    assert len(dataset) == 2
    assert "no end marker" in warnings


def test_packing_an_archive_again_changes_nothing_and_leaves_no_scratch(tmp_path):
    source = write_tar(tmp_path / "pets.tgz", PETS, "gz")
    cli("pack", source, tmp_path / "out")
    before = (tmp_path / "out" / "manifest.json").stat().st_ino
    cli("pack", source, tmp_path / "out")
    assert (tmp_path / "out" / "manifest.json").stat().st_ino == before
    assert sorted(os.listdir(tmp_path)) == ["out", "pets.tgz"]
