"""--classes-from may be a URL, and no output may be an HTTP one."""

from pathlib import Path

import pytest

import stoker
from packing import PHOTO, classes_of, refusal, write_photos
from servers import Server, isolate
from support import cli


@pytest.fixture
def server(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.chdir(tmp_path)
    stoker.pack(write_photos(tmp_path / "train", "a/1.jpg", "b/2.jpg"), "train.stoker")
    write_photos(tmp_path / "val", "b/3.jpg")
    with Server(tmp_path) as running:
        yield running


def test_classes_come_from_a_url_without_a_shard_being_fetched(server, tmp_path):
    url = f"{server.url}/train.stoker"
    cli("pack", "val", "out", "--classes-from", url)
    assert classes_of(tmp_path / "out") == ["a", "b"]
    assert list(stoker.pack("val", "by-path", classes_from=url).targets) == [1]
    assert list(stoker.pack([(PHOTO, "b")], "by-items", classes_from=url).targets) == [1]
    assert not any(request.is_shard for request in server.requests)


def test_a_class_that_a_url_lacks_is_named_and_its_password_is_not(server, tmp_path):
    url = server.url.replace("//", "//me:secret@") + "/train.stoker"
    message = refusal(
        write_photos(tmp_path / "val", "c/4.jpg"), tmp_path / "out", "--classes-from", url
    )
    assert f'{server.url}/train.stoker lacks the class "c"' in message


@pytest.mark.parametrize("command", ["pack", "unpack", "preview", "repair", "merge"])
def test_no_command_writes_over_http(server, tmp_path, command):
    before = sorted(tmp_path.iterdir())
    url = server.url.replace("//", "//me:secret@") + "/out.png?secret"
    message = cli(command, "val" if command == "pack" else "train.stoker", url, status=1).stderr
    assert "local path" in message and "secret" not in message
    assert (server.requests, sorted(tmp_path.iterdir())) == ([], before)


def test_a_preview_is_not_saved_over_http(server):
    with pytest.raises(stoker.Error, match="local paths and s3:// URLs"):
        stoker.Loader("train.stoker").preview().save(f"{server.url}/out.png")


def test_a_url_that_pathlib_has_mangled_is_not_taken_for_a_local_folder(server, tmp_path):
    before = sorted(tmp_path.iterdir())
    with pytest.raises(ValueError, match="Give it as a str"):
        stoker.pack("val", Path(server.url) / "out")
    with pytest.raises(ValueError, match="Give it as a str"):
        stoker.Dataset(Path(server.url) / "train.stoker")
    assert sorted(tmp_path.iterdir()) == before
