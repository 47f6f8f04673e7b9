"""`merge` never removes or replaces the last sound copy of a record."""

import itertools
import os
import shutil
from pathlib import Path

import pytest

import stoker
from images import read_files
from servers import Server, isolate
from support import cli, flip_bit

PLACES = ["bucket", "s3://bucket"]


@pytest.fixture(autouse=True)
def whole(tmp_path, monkeypatch):
    """The files of a merge of the data sets "a" and "b", in a bucket that is also a folder."""
    isolate(monkeypatch, tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        stoker.pack([{"data": name.encode() * 1000}], f"bucket/{name}", progress=False)
    stoker.merge(["bucket/a", "bucket/b"], "whole")
    with Server(tmp_path) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield read_files("whole")


def merge_and_remove(place, *options, names="ab", status=0):
    paths = [f"{place}/{name}" for name in [*names, "out"]]
    return cli("merge", *paths, "--remove-parts", *options, status=status)


def names_left():
    return sorted(path.name for path in Path("bucket").iterdir())


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("damaged", ["out", "a"])
@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_of_an_earlier_output_and_its_parts_the_sound_copy_stays(whole, place, damaged, options):
    shutil.copytree("whole", "bucket/out")
    flip_bit(min(Path("bucket", damaged).glob("*.shard")), 700)
    merge_and_remove(place, *options)
    assert read_files("bucket/out") == whole and names_left() == ["out"]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: flip_bit(path, 700)])
def test_a_damaged_output_is_not_made_again_of_damaged_parts(place, harm):
    shutil.copytree("whole", "bucket/out")
    harm(max(Path("bucket/out").glob("*.shard")))
    flip_bit(min(Path("bucket/a").glob("*.shard")), 700)
    before = read_files("bucket")
    assert "doesn't match its id" in merge_and_remove(place, status=1).stderr
    assert read_files("bucket") == before


def test_a_sound_copy_in_the_cache_does_not_vouch_for_a_damaged_part(monkeypatch):
    shutil.copytree("whole", "bucket/out")
    monkeypatch.setenv("STOKER_CACHE", "cache")
    assert stoker.Dataset("s3://bucket/a").get(0, "data") == b"a" * 1000
    flip_bit(min(Path("bucket/a").glob("*.shard")), 700)
    flip_bit(max(Path("bucket/out").glob("*.shard")), 700)
    before = read_files("bucket")
    assert "doesn't match its id" in merge_and_remove("s3://bucket", status=1).stderr
    assert read_files("bucket") == before


def test_a_copy_in_the_cache_does_not_hide_that_a_part_is_truncated(monkeypatch):
    monkeypatch.setenv("STOKER_CACHE", "cache")
    assert stoker.Dataset("s3://bucket/a").get(0, "data") == b"a" * 1000
    os.truncate(min(Path("bucket/a").glob("*.shard")), 100)
    assert "truncated" in merge_and_remove("s3://bucket", status=1).stderr
    assert names_left() == ["a", "b"]


@pytest.mark.parametrize("places", list(itertools.product(PLACES, repeat=2)))
@pytest.mark.parametrize(
    ("names", "options"),
    [("ab", []), ("abc", ["--overwrite"]), ("ba", ["--overwrite", "--remove-parts"])],
)
def test_a_damaged_shard_does_not_replace_its_sound_copy(places, names, options):
    stoker.pack([{"data": b"c"}], "bucket/c", progress=False)
    shutil.copytree("whole", "bucket/out")
    min(Path("bucket/out").glob("*.shard")).unlink()
    flip_bit(min(Path("bucket/b").glob("*.shard")), 700)
    before = read_files("bucket")
    parts = [f"{places[0]}/{name}" for name in names]
    result = cli("merge", *parts, f"{places[1]}/out", *options, status=1)
    assert "doesn't match its id" in result.stderr
    assert read_files("bucket").items() >= before.items()


def test_an_output_of_symbolic_links_to_the_parts_gets_the_shards_themselves(whole):
    shutil.copytree("whole", "bucket/out")
    shard = min(Path("bucket/out").glob("*.shard"))
    shard.unlink()
    shard.symlink_to(Path("../a", shard.name))
    merge_and_remove("bucket")
    assert read_files("bucket/out") == whole and names_left() == ["out"]


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
@pytest.mark.parametrize("places", [PLACES, PLACES[::-1]])
def test_a_part_that_is_the_output_through_a_mounted_bucket_stays(whole, places, options):
    shutil.copytree("whole", "bucket/out")
    result = cli("merge", *(f"{place}/out" for place in places), "--remove-parts", *options)
    assert read_files("bucket/out") == whole and "under another name" in result.stderr


@pytest.mark.parametrize("place", PLACES)
def test_the_parts_that_a_stopped_removal_left_do_not_replace_the_whole(whole, place):
    shutil.copytree("whole", "bucket/out")
    shutil.rmtree("bucket/a")
    assert (
        "may be the only copy" in merge_and_remove(place, "--overwrite", names="b", status=1).stderr
    )
    assert read_files("bucket/out") == whole and names_left() == ["b", "out"]
    assert len(stoker.merge([f"{place}/b"], f"{place}/out", overwrite=True)) == 1


def test_the_parts_that_are_left_are_known_in_any_order():
    stoker.pack([{"data": b"c"}], "bucket/c", progress=False)
    stoker.merge([f"bucket/{name}" for name in "abc"], "bucket/out")
    shutil.rmtree("bucket/a")
    before = read_files("bucket")
    assert "only copy" in merge_and_remove("bucket", "--overwrite", names="cb", status=1).stderr
    assert read_files("bucket") == before


@pytest.mark.parametrize("place", PLACES)
def test_another_data_set_is_replaced_and_a_lone_part_is_moved(whole, place):
    stoker.pack([{"data": b"1"}, {"data": b"2"}, {"data": b"3"}], "bucket/out", shard_size=1)
    merge_and_remove(place, "--overwrite")
    stoker.merge([f"{place}/out"], f"{place}/moved", remove_parts=True)
    assert read_files("bucket/moved") == whole and names_left() == ["moved"]


@pytest.mark.parametrize("place", PLACES)
def test_a_part_given_twice_is_refused_and_stays(place):
    assert "doubled" in merge_and_remove(place, names=["a", "b", "a/"], status=1).stderr
    assert names_left() == ["a", "b"]
