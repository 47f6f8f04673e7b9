"""Memory is the queue and a little more, however large the photos and however long the run."""

import os

from support import python

MB = 2**20
PRELUDE = """
    def status(name):
        return int(dict(line.split(":") for line in open("/proc/self/status"))[name][:-3]) * 1024
    start = status("VmRSS")
"""


def growth(code, *arguments):
    """Runs code that can read its memory use, and gives the numbers that it prints."""
    return [int(word) for word in python(PRELUDE + code, *arguments).stdout.split()]


def test_large_photos_on_many_threads_are_not_decoded_whole(pack, large_photo, store):
    code = """
    dataset = stoker.Dataset(sys.argv[1]).subset([0] * 8)
    support.load(dataset, [T.RandomResizedCrop(224, scale=(0.8, 1))], threads=8, prefetch=1)
    print(status("VmHWM") - start)
    """
    (peak,) = growth(code, pack([large_photo], store=store).path)
    assert peak < 64 * MB


def test_memory_is_the_queue_and_stays_flat_over_epochs(pets):
    code = """
    steps = [T.RandomResizedCrop(224)]
    loader = support.training_loader(sys.argv[1], transform=steps, threads=4, prefetch=4)
    for epoch in range(60):
        for batch in loader:
            pass
        print(status("VmRSS") - start)
    """
    used, queue = growth(code, pets.path), (4 + 2) * 8 * 224 * 224 * 3
    assert max(used) < queue + 16 * MB
    assert used[-1] - used[20] < 3 * MB  # less than three of the 280 batches in between


def test_keeping_labels_does_not_keep_images(pets):
    code = """
    loader = support.training_loader(sys.argv[1], transform=[T.CenterCrop(512)], prefetch=2)
    kept = [labels for _ in range(10) for _, _, labels in loader]
    print(status("VmHWM") - start)
    """
    (peak,) = growth(code, pets.path)
    assert peak < 64 * MB  # of 400 MB delivered


def test_making_and_dropping_loaders_leaks_nothing(pets):
    code = """
    for round in range(300):
        next(iter(support.training_loader(sys.argv[1], threads=2)))
        stoker.Dataset(sys.argv[1]).subset([1])[0]
        print(status("VmRSS") - start)
    """
    used = growth(code, pets.path)
    assert used[-1] - used[100] < 2 * MB


def test_packing_large_photos_on_many_threads_keeps_to_a_budget(large_photo, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/0.jpg").write_bytes(large_photo)
    for number in range(1, 24):
        os.link(tmp_path / "source/0.jpg", tmp_path / f"source/{number}.jpg")
    code = """
    stoker.pack(sys.argv[1], sys.argv[2], threads=24)
    print(status("VmHWM") - start)
    """
    (peak,) = growth(code, tmp_path / "source", tmp_path / "out")
    assert peak < 1024 * MB  # their coefficients together take 1,650 MB
