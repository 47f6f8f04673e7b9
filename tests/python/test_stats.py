"""Loader.stats."""

import json
import os

import pytest

import stoker
from stoker import transforms as T
from support import python, training_loader


def test_stats_count_what_was_delivered(pets):
    loader = training_loader(pets.dataset, threads=3, prefetch=5)
    assert (loader.stats()["batches"], loader.stats()["samples"]) == (0, 0)
    list(loader)
    next(iter(loader))
    stats = json.loads(json.dumps(loader.stats()))
    assert (stats["batches"], stats["samples"]) == (8, 61)
    assert (stats["threads"], stats["prefetch"]) == (3, 5)
    assert stats["queue_bytes"] >= 5 * 8 * 24 * 24 * 3
    assert stats["images_per_second"] == pytest.approx(61 / stats["seconds"], rel=0.01)
    assert 0 <= stats["wait_seconds"] <= stats["seconds"]
    assert 0 < stats["read_seconds"] + stats["decode_seconds"] <= 3 * stats["seconds"]


def test_a_small_crop_reads_little_of_a_large_photo(pack, large_photo):
    loader = stoker.Loader(pack([large_photo]).dataset, transform=T.CenterCrop(32), prefetch=1)
    list(loader)
    assert 0 < loader.stats()["bytes_read"] < len(large_photo) / 10


def test_the_environment_can_force_a_lower_level(pets):
    code = "print(support.training_loader(sys.argv[1]).stats()['cpu'])"
    with open("/proc/cpuinfo") as file:
        flags = set(file.read().split())
    needs = {"scalar": set(), "avx2": {"avx2"}, "avx512": {"avx512vbmi", "avx512_vnni", "gfni"}}
    needs["neon"] = {"asimd"}
    levels = [level for level in needs if needs[level] <= flags]
    assert python(code, pets.path, STOKER_CPU="").stdout.strip() == levels[-1]
    for level in levels:
        assert python(code, pets.path, STOKER_CPU=level).stdout.strip() == level


def test_the_default_thread_count_honours_affinity(pets):
    code = f"""
        import os
        os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])
        print(support.training_loader(sys.argv[1]).stats()["threads"])
    """
    assert python(code, pets.path).stdout.strip() == "1"
