"""A source that goes away in mid-run, as an unmounted disk does, is not taken for deleted files."""

import contextlib
import io

import pytest

import images
import stoker
from packing import write_photos

KEYS = ["a/1.jpg", "a/2.jpg", "a/3.jpg", "b/4.jpg", "b/5.jpg"]


@pytest.fixture
def source(tmp_path):
    return images.write_files(write_photos(tmp_path / "in", *KEYS), {"notes.txt": b""})


def pack_and_meanwhile(source, change, cue="notes.txt"):
    """The warning of the text file comes after the listing, and before any image is read."""

    class Listener(io.StringIO):
        def write(self, text):
            if cue in text:
                change()
            return len(text)

    with contextlib.redirect_stderr(Listener()):
        return stoker.pack(source, source.with_name("out"), shard_size=1)


@pytest.mark.parametrize("leaves_mount_point", [False, True])
@pytest.mark.parametrize("folder", ["", "b"])
def test_a_folder_that_goes_away_stops_the_run_until_it_is_back(
    source, tmp_path, capsys, folder, leaves_mount_point
):
    def unmount():
        (source / folder).rename(tmp_path / "away")
        if leaves_mount_point:
            (source / folder).mkdir()

    stoker.pack(source, tmp_path / "whole", shard_size=1)
    with pytest.raises(stoker.Error, match=r"\.jpg: its folder has gone.*Pack the same again"):
        pack_and_meanwhile(source, unmount)
    (tmp_path / "away").replace(source / folder)
    stoker.pack(source, tmp_path / "out", shard_size=1)
    assert ("resuming" in capsys.readouterr().err) == bool(folder)
    assert images.read_files(tmp_path / "out") == images.read_files(tmp_path / "whole")


def test_a_source_that_goes_away_while_it_is_listed_stops_the_run(source, tmp_path):
    (source / "a/loop").symlink_to(source)
    with pytest.raises(stoker.Error, match="in/b: its folder has gone"):
        pack_and_meanwhile(source, lambda: source.rename(tmp_path / "away"), "links back")


def test_a_link_whose_target_goes_away_stops_the_run(source, tmp_path):
    disk = write_photos(tmp_path / "disk", "6.jpg")
    (source / "b/6.jpg").symlink_to(disk / "6.jpg")
    with pytest.raises(stoker.Error, match=r"6\.jpg: its target"):
        pack_and_meanwhile(source, lambda: disk.rename(tmp_path / "away"))


def test_a_file_that_is_deleted_is_skipped(source):
    assert list(pack_and_meanwhile(source, (source / KEYS[0]).unlink).keys) == KEYS[1:]
