"""The verdict of Loader.stats and `stoker bench`, and stoker.watch."""

import json
import os
import re
import time

import numpy as np
import pytest

import images
import stoker
from stoker import transforms as T
from support import cli, python, run, training_loader

SLOW_DISK = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

ssize_t pread(int file, void *to, size_t size, off_t offset) {
  nanosleep(&(struct timespec){.tv_nsec = 20 * 1000 * 1000}, NULL);
  return syscall(SYS_pread64, file, to, size, offset);
}
ssize_t pread64(int, void *, size_t, off_t) __attribute__((alias("pread")));
"""


@pytest.fixture(scope="module")
def slow_disk(tmp_path_factory):
    """Environment variables under which each read takes 20 ms."""
    library = tmp_path_factory.mktemp("disk") / "slow_disk.so"
    run(["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library], input=SLOW_DISK)
    return {"LD_PRELOAD": str(library)}


@pytest.fixture(scope="module")
def packed_photos(pack):
    return pack([images.jpeg(images.photo(64, 64, seed)) for seed in range(4)] * 6)


@pytest.fixture
def photos(packed_photos):
    """Just read, since a machine may soon drop its cache, and its own disk would get the blame."""
    images.read_files(packed_photos.path)
    return packed_photos


def after_an_epoch(dataset, transform, step_seconds=0):
    with stoker.Loader(dataset, 2, transform=transform, threads=1) as loader:
        for _ in loader:
            time.sleep(step_seconds)
        return loader.stats()


def test_a_slow_disk_gets_the_blame(photos, slow_disk):
    code = """
        import json
        loader = stoker.Loader(sys.argv[1], 2, threads=2)
        list(loader)
        print(json.dumps(loader.stats()))
    """
    stats = json.loads(python(code, photos.path, **slow_disk).stdout)
    assert stats["limit"] == "disk"
    assert "faster disk" in stats["verdict"]
    assert stats["read_seconds"] > stats["decode_seconds"] + stats["augment_seconds"]


def test_a_slow_disk_under_a_full_shuffle_is_told_of_blocks(photos, slow_disk):
    code = """
        for shuffle in True, "blocks":
            loader = stoker.Loader(sys.argv[1], 2, shuffle=shuffle, threads=2)
            list(loader)
            print(loader.stats()["verdict"])
    """
    full, blocks = python(code, photos.path, **slow_disk).stdout.splitlines()
    assert 'shuffle="blocks"' in full and "--store original" in full
    assert "blocks" not in blocks


def test_slow_augmenting_puts_the_blame_on_the_cpu(photos):
    steps = [T.Resize(1000), T.GaussianBlur(15), T.Resize(8)]
    stats = after_an_epoch(photos.dataset, steps)
    assert stats["limit"] == "cpu"
    assert stats["augment_seconds"] > stats["decode_seconds"] + stats["read_seconds"]


def test_slow_decoding_puts_the_blame_on_the_cpu(pack):
    progressive = images.jpeg(images.photo(800, 800), options=["-progressive"])
    dataset = pack([progressive], store="original").dataset.subset([0] * 24)
    stats = after_an_epoch(dataset, T.CenterCrop(8))
    assert stats["limit"] == "cpu"
    assert stats["decode_seconds"] > stats["augment_seconds"] + stats["read_seconds"]


def test_a_slow_trainer_gets_the_blame(photos):
    stats = after_an_epoch(photos.dataset.subset(range(10)), T.CenterCrop(8), step_seconds=0.2)
    assert stats["limit"] == "trainer"


def test_there_is_no_verdict_before_the_first_batches(pets):
    assert training_loader(pets.dataset).stats()["limit"] == "unknown"


def test_stats_are_a_dict_that_prints_as_the_verdict_and_the_times(photos):
    stats = after_an_epoch(photos.dataset, None)
    assert json.loads(json.dumps(stats)) == stats
    assert str(stats) == repr(stats)
    text = " ".join(str(stats).split())
    assert text.startswith(stats["verdict"])
    assert re.search(
        "24 images in .* reading .* decoding .* augmenting .* uploading .* waiting", text
    )


def bench(dataset, *options, **variables):
    command = ["bench", dataset.path, "--batch-size", 2, "--threads", 2, "--seconds", 0.1, *options]
    return cli(*command, env=os.environ | variables).stdout


def test_bench_tells_a_slow_disk_cpu_and_trainer_apart(photos, slow_disk):
    results = [
        bench(photos, "--json", **slow_disk),
        bench(photos, "--json", "--size", 1000, "--augment", "trivial", "--seconds", 0.5),
        bench(photos, "--json", "--step", 200),
    ]
    assert [json.loads(result)["limit"] for result in results] == ["disk", "cpu", "trainer"]


def test_bench_prints_the_rate_the_times_and_the_verdict(photos):
    text = " ".join(bench(photos).split())
    assert "batches of 2 at 64 x 64" in text
    assert re.search(r"\d+ a second, on 2 threads.* decoding .* waiting .* Limited by", text)


@pytest.mark.parametrize(
    "option",
    [
        "--size=0",
        "--batch-size=0",
        "--threads=x",
        "--seconds=0",
        "--seconds=nan",
        "--step=-1",
        "--augment=all",
    ],
)
def test_bench_refuses_a_wrong_option(photos, option):
    assert f"{option.split('=')[0]} needs" in cli("bench", photos.path, option, status=2).stderr


def test_bench_fails_on_what_has_no_images(tmp_path):
    stoker.pack([{"number": np.arange(3)}], tmp_path / "numbers")
    assert "no images" in cli("bench", tmp_path / "numbers", status=1).stderr
    assert "missing" in cli("bench", tmp_path / "missing", status=1).stderr


class Clock:
    """Stands in for time, and is a loader that takes 10 s to start and `wait` for each item."""

    def __init__(self, monkeypatch, wait):
        self.now, self.wait = 0.0, wait
        monkeypatch.setattr("stoker._watch.perf_counter", lambda: self.now)

    def __iter__(self):
        self.now += 10
        for item in range(5):
            yield item
            self.now += self.wait


@pytest.mark.parametrize(
    ("wait", "share", "words"), [(3.75, 0.75, "75% of the time"), (0, 0, "wouldn't help")]
)
def test_watch_measures_each_pass_apart_from_its_start_up(monkeypatch, capsys, wait, share, words):
    clock = Clock(monkeypatch, wait)
    watched = stoker.watch(clock)
    for _ in range(2):
        for _ in watched:
            clock.now += 1
        times = watched.waiting
        assert (times.items, times.startup_seconds, times.work_seconds) == (5, 10, 5)
        assert (times.wait_seconds, times.waiting_share) == (4 * wait, share)
        (report,) = capsys.readouterr().err.splitlines()
        assert words in report


def test_watch_reports_a_pass_that_is_left_unless_told_not_to(capsys):
    for report in [True, False]:
        for item in stoker.watch(range(9), report=report):
            if item == 3:
                break
        assert ("4 items" in capsys.readouterr().err) == report


def test_watch_keeps_the_items_the_length_and_the_attributes(pets):
    watched = stoker.watch(training_loader(pets.dataset, fields=("index",)))
    watched.set_epoch(3)
    assert (len(watched), watched.state_dict()["epoch"]) == (7, 3)
    assert sorted(np.concatenate([indices for (indices,) in watched])) == list(range(53))
    assert list(stoker.watch(letter for letter in "abc")) == list("abc")
    with pytest.raises(TypeError):
        len(stoker.watch(iter([])))
    with pytest.raises(TypeError, match="loop over"):
        stoker.watch(7)
