"""A batch that someone holds is never overwritten, and a loader cleans up after itself."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import assert_same, python, samples, training_loader


def test_listed_batches_are_distinct_and_intact_after_close(pets):
    expected = samples(training_loader(pets.dataset, batch_size=2))
    loader = training_loader(pets.dataset, batch_size=2, prefetch=1, threads=3)
    batches = list(loader)
    loader.close()
    del loader
    gc.collect()
    list(training_loader(pets.dataset, batch_size=2, seed=1))  # would take any freed memory
    assert len({array.ctypes.data for batch in batches for array in batch}) == 3 * 27
    assert samples(batches) == expected


def test_a_view_of_a_batch_survives_later_epochs(pets):
    loader = training_loader(pets.dataset, prefetch=2)
    _, images, labels = next(iter(loader))
    views = images[3, ::2], labels[1:]
    copies = [view.copy() for view in views]
    del images, labels
    for _ in range(3):
        assert len(samples(loader)) == 53
    for view, copy in zip(views, copies, strict=True):
        assert_same(view, copy)


def test_writing_into_a_batch_changes_no_other(pets):
    reference, loader = training_loader(pets.dataset), training_loader(pets.dataset, prefetch=1)
    for _ in range(2):
        for expected, batch in zip(reference, loader, strict=True):
            assert samples([batch]) == samples([expected])
            for array in batch:
                array.fill(255)


def test_dropped_batches_are_reused(pets):
    loader = training_loader(pets.dataset, batch_size=1, prefetch=2)
    assert len({images.ctypes.data for _ in range(3) for _, images, _ in loader}) <= 6


def test_batches_may_be_used_and_dropped_on_other_threads(pets):
    loader = training_loader(pets.dataset, batch_size=1)
    with ThreadPoolExecutor(4) as pool:
        rows = [row for (row,) in pool.map(samples, ([batch] for batch in loader))]
    assert rows == samples(training_loader(pets.dataset))


def test_a_closed_loader_says_so(pets):
    loader = training_loader(pets.dataset)
    batches = iter(loader)
    next(batches)
    loader.close()
    loader.close()
    for use in [lambda: next(batches), lambda: list(loader), lambda: loader.batch(0)]:
        with pytest.raises(ValueError, match="closed"):
            use()


def test_a_thousand_abandoned_loaders_leave_no_memory_thread_or_descriptor(pets):
    code = """
        import ctypes, gc, os, time
        def abandon(count):
            for n in range(count):
                shuffle = [False, True, "blocks"][n % 3]
                loader = support.training_loader(sys.argv[1], batch_size=1, shuffle=shuffle)
                batches = iter(loader)
                if n % 2:
                    batch = next(batches)
                if n % 5 == 0:
                    loader.close()
                if n % 7 == 0:
                    loader.cycle = loader, batches
        def holdings():
            gc.collect()
            while len(os.listdir("/proc/self/task")) > threads:
                time.sleep(0.01)
            ctypes.CDLL(None).malloc_trim(0)
            resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
            return len(os.listdir("/proc/self/fd")), len(gc.get_objects()), resident
        threads = len(os.listdir("/proc/self/task"))
        abandon(50)
        before = holdings()
        abandon(1000)
        print(*(now - then for now, then in zip(holdings(), before)))
    """
    descriptors, objects, resident = map(int, python(code, pets.path).stdout.split())
    assert descriptors == 0
    assert objects < 100
    assert resident < 4 << 20  # one loader takes some hundred KB. The C tests count exactly
