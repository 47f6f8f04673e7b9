"""`unpack` and previews write to s3:// URLs as they do to a disk."""

import os
import signal
from pathlib import Path

import pytest

import stoker
from images import read_files, write_files
from packing import PHOTO
from servers import ACCESS_KEY, SECRET_KEY, Server, isolate, point_at, signal_when_stalled
from support import cli, python_command

URL, OUT = "s3://bucket/out", Path("bucket/out")


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("bucket").mkdir()
    stoker.pack(write_files(Path("in"), {f"a/{n}.jpg": PHOTO for n in range(4)}), "set")
    with Server(tmp_path) as running:
        running.keys = {ACCESS_KEY: (SECRET_KEY, None)}
        point_at(monkeypatch, running.url)
        yield running


def test_files_of_any_size_and_name_get_the_local_bytes_once():
    values = {"empty": b"", "a b/é+1&%41?#": b"odd", "in parts": bytes(range(251)) * 36000}
    stoker.pack([{"key": key, "data": data, "n": 1} for key, data in values.items()], "odd")
    cli("unpack", "odd", "local")
    assert "wrote 4 files" in cli("unpack", "odd", f"{URL}/").stdout
    assert read_files(OUT) == read_files("local")
    assert "wrote 0 files; 4 already there" in cli("unpack", "odd", URL).stdout


@pytest.mark.parametrize("url", [URL, f"{URL}/", f"{URL}//"])
def test_a_different_object_is_replaced_only_on_request(url):
    cli("unpack", "set", "local")
    files = read_files("local")
    data = files["a/0.jpg"]
    others = {"a/0.jpg": data[::-1], "a/1.jpg": data + b"!", "a/2.jpg": data[:-1]}
    write_files(OUT, others)
    assert cli("unpack", "set", url, status=1).stderr.count("Use --overwrite") == 3
    assert read_files(OUT) == files | others
    cli("unpack", "set", url, "--overwrite")
    assert read_files(OUT) == files


def test_an_older_object_of_the_same_size_is_not_taken_for_a_dropped_upload(server):
    size = 9 << 20
    stoker.pack([{"key": "large", "data": b"2" * size}], "new")
    write_files(OUT, {"data/large.bin": b"1" * size})
    answers = iter([(500, "InternalError"), (404, "NoSuchUpload")])
    server.fault = lambda request: (
        (lambda handler: handler.refuse(*next(answers)))
        if request.method == "POST" and "uploadId" in request.query
        else None
    )
    assert "has dropped its upload" in cli("unpack", "new", URL, "--overwrite", status=1).stderr


@pytest.mark.parametrize("is_reset", [False, True])
def test_an_upload_whose_completion_went_unheard_counts(server, is_reset):
    data = bytes(range(251)) * 36000
    stoker.pack([{"key": "large", "data": data}], "new")

    def complete_unheard(handler):
        server.fault = lambda _: None
        server.buckets.do(handler.record)
        if is_reset:  # libcurl then sends it again by itself
            handler.reset()
        else:
            handler.refuse(504, "GatewayTimeout")

    server.fault = lambda request: (
        complete_unheard if request.method == "POST" and request.body else None
    )
    cli("unpack", "new", URL)
    assert (OUT / "data/large.bin").read_bytes() == data
    assert sum(each.method == "POST" and bool(each.body) for each in server.requests) == 2


def test_a_key_that_is_unfit_costs_only_its_own_record():
    keys = ["../../outside", "a//b", "long/" * 205 + "x", os.fsdecode(b"\xff"), "fit"]
    stoker.pack([{"key": key, "data": b"1"} for key in keys], "odd")
    assert "4 failed" in cli("unpack", "odd", URL, status=1).stdout
    assert list(read_files("bucket")) == ["out/data/fit.bin"]


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_refusal_of_the_servers_stops_the_unpacking(server, method):
    server.fault = lambda request: (
        (lambda handler: handler.refuse(403, "AccessDenied")) if request.method == method else None
    )
    result = cli("unpack", "set", URL, "--overwrite", status=1)
    assert result.stderr.count("denies access") == 1 and "3 to go" in result.stdout
    assert not OUT.exists()


@pytest.mark.parametrize(
    "command",
    [
        ["stoker", "unpack", "set", URL],
        python_command(f"stoker.Loader('set').preview().save({URL!r})"),
    ],
)
def test_ctrl_c_ends_a_stalled_upload(server, command):
    server.fault = lambda request: (lambda handler: handler.stall()) if request.body else None
    variables = os.environ | {"STOKER_URL_TIMEOUT": "3600"}
    status, _ = signal_when_stalled(server, command, signal.SIGINT, env=variables)
    assert status == -signal.SIGINT


def test_a_preview_is_uploaded_with_the_local_bytes():
    for out in ["local.png", f"{URL}/command.png"]:
        cli("preview", "set", out)
    preview = stoker.Loader("set").preview()
    preview.save(f"{URL}/python.png")
    expected = {"command.png": Path("local.png").read_bytes(), "python.png": preview.png}
    assert read_files(OUT) == expected


@pytest.mark.parametrize("url", ["s3://bucket", "s3://bucket/", f"{URL}/"])
def test_a_preview_needs_the_name_of_a_file(server, url):
    assert "Is a directory" in cli("preview", "set", url, status=1).stderr
    assert server.requests == []
