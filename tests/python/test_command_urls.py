"""The commands that read a data set take a URL, and fetch it in long runs."""

import json
import re

import pytest

import images
import stoker
from format_reader import read_dataset
from servers import Server, isolate
from support import cli, flip_bit

RECORDS, SHARDS = 300, 2


@pytest.fixture
def server(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    items = [
        {"key": f"{n}.png", "image": images.noise(40, 40, n), "label": "a"} for n in range(RECORDS)
    ]
    stoker.pack(items, tmp_path / "set", shard_size="1M")
    with Server(tmp_path) as running:
        yield running


def test_a_url_gives_what_its_path_gives_in_a_few_requests_for_each_shard(server, tmp_path):
    path, url = tmp_path / "set", f"{server.url}/set"
    record = read_dataset(path)[-1]
    flip_bit(record.shard, record.head[20])
    size = sum(shard.stat().st_size for shard in path.glob("*.shard"))

    def results(dataset, command, out):
        takes_out = command[0] in ("unpack", "repair")
        status = {"info": 0, "repair": 3}.get(command[0], 1)
        result = cli(*command, dataset, *[out] * takes_out, status=status)
        text = (result.stdout + result.stderr).replace(str(out), "").replace(str(dataset), "")
        return text, images.read_files(out)

    for command in ["info"], ["verify"], ["verify", "--deep"], ["unpack"], ["repair"]:
        expected = results(path, command, tmp_path / f"{command[0]}-path")
        assert results(url, command, tmp_path / f"{command[0]}-url") == expected
        assert len(server.requests) <= 10 * SHARDS
        assert server.take_shard_bytes() <= 1.25 * size


def test_repair_takes_the_names_from_a_damaged_manifest_where_nothing_lists(server, tmp_path):
    flip_bit(tmp_path / "set/manifest.json", 20)
    result = cli("repair", f"{server.url}/set", tmp_path / "out", status=3)
    assert f"saved {RECORDS} records" in result.stdout


@pytest.mark.parametrize("command", ["verify", "unpack", "repair"])
def test_a_server_that_fails_ends_the_command_and_is_not_asked_for_each_record(server, command):
    def refuse_records(request):
        is_refused = request.is_shard and re.match(r"bytes=\d{1,3}-\d{5}", request.headers["range"])
        return is_refused and (lambda handler: handler.refuse(403, "AccessDenied"))

    server.fault = refuse_records
    out = [] if command == "verify" else [server.root / "out"]
    assert "403" in cli(command, f"{server.url}/set", *out, status=1).stderr
    assert len(server.requests) < 10
    assert not (server.root / "out/manifest.json").exists()


def test_bench_and_preview_take_a_url_and_show_no_secret(server, tmp_path):
    url = server.url.replace("//", "//me:secret@") + "/set"
    shown = cli("bench", url, "--seconds=0.01", "--shuffle=blocks").stdout
    assert f"{server.url}/set: " in shown and "secret" not in shown
    stats = json.loads(cli("bench", url, "--seconds=0.01", "--shuffle=none", "--json").stdout)
    assert stats["samples"] >= RECORDS
    cli("preview", url, tmp_path / "remote.png")
    cli("preview", tmp_path / "set", tmp_path / "local.png")
    assert (tmp_path / "remote.png").read_bytes() == (tmp_path / "local.png").read_bytes()
