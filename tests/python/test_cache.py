"""The local cache of a data set at a URL."""

import os
import shutil
import subprocess

import numpy as np
import pytest

import stoker
from servers import Handler, Server, isolate
from support import HANG_SECONDS, assert_same, cli, flip_bit, python, python_command

RECORDS = 240
READ_ALL = """
    shuffle = {"records": True, "blocks": "blocks"}[sys.argv[2]]
    options = dict(shuffle=shuffle, rank=int(sys.argv[3]), world_size=int(sys.argv[4]))
    with stoker.Loader(sys.argv[1], 8, read_ahead="2M", **options) as loader:
        print(sum(len(images) for images, _ in loader))
"""


def noise(seed):
    return np.random.default_rng(seed).integers(0, 256, (RECORDS, 64, 64, 3), np.uint8)


def pack_noise(path, seed):
    stoker.pack(((image, 0) for image in noise(seed)), path, shard_size="1M", overwrite=True)


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    path = tmp_path_factory.mktemp("cache") / "noise"
    pack_noise(path, 1)
    return path


@pytest.fixture
def server(packed, tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    shutil.copytree(packed, tmp_path / "noise")
    monkeypatch.setenv("STOKER_CACHE", str(tmp_path / "cache"))
    with Server(tmp_path) as running:
        yield running


@pytest.fixture
def url(server):
    return f"{server.url}/noise"


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def entries(server):
    return sorted((server.root / "cache").glob("*.stoker-cache"))


def check_epoch(dataset, seed=1, **options):
    with stoker.Loader(dataset, RECORDS, fields=("image", "index"), **options) as loader:
        ((pixels, indices),) = loader
        assert_same(pixels, noise(seed)[indices])


@pytest.mark.parametrize("shuffle", ["records", "blocks"])
def test_ranks_fetch_the_data_set_about_once_and_then_not_at_all(packed, server, url, shuffle):
    commands = [python_command(READ_ALL, url, shuffle, rank, 2) for rank in range(2)]
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    assert sum(int(rank.communicate(timeout=HANG_SECONDS)[0]) for rank in ranks) == RECORDS
    assert 0.95 * size_of(packed) < server.take_shard_bytes() < 1.2 * size_of(packed)
    check_epoch(url, shuffle=shuffle == "records" or shuffle, seed=1)
    assert server.take_shard_bytes() == 0


def test_a_small_cache_keeps_its_limit_and_still_gives_hits(packed, server, url):
    limit = size_of(packed) // 2
    dataset = stoker.Dataset(url, cache=server.root / "small", cache_size=limit)
    for _ in range(2):
        server.take_shard_bytes()
        assert_same(np.stack([image for image, _ in dataset]), noise(1))
    assert size_of(server.root / "small") <= limit
    assert server.take_shard_bytes() < 0.6 * size_of(packed)


def test_a_replaced_data_set_takes_the_room_of_the_old_but_of_nothing_else(packed, server, url):
    limit = size_of(packed) * 5 // 4
    (server.root / "cache").mkdir()
    foreign = server.root / "cache/notes.stoker-cache"
    foreign.write_bytes(bytes(limit))
    os.utime(foreign, (1, 1))
    check_epoch(stoker.Dataset(url, cache_size=limit))
    pack_noise(server.root / "noise", 2)
    check_epoch(stoker.Dataset(url, cache_size=limit), seed=2)
    server.take_shard_bytes()
    check_epoch(stoker.Dataset(url, cache_size=limit), seed=2)
    assert server.take_shard_bytes() == 0
    assert size_of(server.root / "cache") - foreign.stat().st_size <= limit


def test_damaged_entries_are_fetched_again_and_mended(server, url):
    check_epoch(url)
    first, second, third = entries(server)
    for offset in range(0, first.stat().st_size, 9973):
        flip_bit(first, offset)
    os.truncate(second, second.stat().st_size // 2)
    third.write_bytes(first.read_bytes())
    for is_mended in (False, True):
        server.take_shard_bytes()
        check_epoch(url)
        assert (server.take_shard_bytes() == 0) == is_mended


def test_bad_bytes_from_the_server_do_not_stay(server, url):
    dataset = stoker.Dataset(url)
    dataset.get(0)
    server.fail(lambda handler: handler.serve(change=lambda body: body[::-1]))
    with pytest.raises(stoker.CorruptError):
        dataset.get(30)
    server.fault = lambda _: None
    assert_same(dataset.get(30), noise(1)[30])


def test_a_killed_process_holds_nobody_up(server, url):
    passing = iter(range(12))
    server.fault = lambda _: Handler.stall if next(passing, None) is None else None
    with subprocess.Popen(python_command(READ_ALL, url, "records", 0, 1)) as child:
        assert server.stalled.wait(HANG_SECONDS)
        child.kill()
    server.fault = lambda _: None
    assert entries(server)
    check_epoch(url)


def test_a_disk_that_takes_no_more_only_slows_reading(server, url):
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200000, 200000))\n"
    code += "print(support.digest(support.load(sys.argv[1])))"
    expected = python("print(support.digest(support.load(sys.argv[1])))", server.root / "noise")
    assert python(code, url).stdout == expected.stdout
    check_epoch(url)


def test_the_command_uses_the_cache(server, url, tmp_path):
    cli("preview", url, tmp_path / "grid.png")
    assert entries(server)


def test_bad_cache_settings_are_refused(server, url, monkeypatch):
    with pytest.raises(stoker.Error, match="can't use the cache"):
        stoker.Dataset(url, cache=server.root / "noise/manifest.json")
    monkeypatch.setenv("STOKER_CACHE_SIZE", "plenty")
    with pytest.raises(ValueError, match="STOKER_CACHE_SIZE"):
        stoker.Dataset(url)
    monkeypatch.delenv("STOKER_CACHE")
    with pytest.raises(ValueError, match="give cache too"):
        stoker.Dataset(url, cache_size="1G")
