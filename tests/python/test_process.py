"""Stoker inside someone's process: signals, forks, exit and limits."""

import signal
import subprocess
import threading

import numpy as np
import pytest

import stoker
from stoker import transforms as T
from support import HANG_SECONDS, python, python_command, samples, training_loader


def test_ctrl_c_interrupts_the_wait_for_a_slow_batch(pack, large_photo):
    code = """
        import os, signal, threading
        dataset = stoker.Dataset(sys.argv[1]).subset([0] * 100_000)  # an hour's work
        loader = stoker.Loader(dataset, batch_size=100_000, transform=[T.Resize((8, 8))], threads=1)
        for wait in [lambda: next(iter(loader)), lambda: loader.batch(0)]:
            try:
                threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
                wait()
            except KeyboardInterrupt:
                print("interrupted")
        loader.close()
    """
    assert python(code, pack([large_photo]).path).stdout.split() == ["interrupted"] * 2


def test_closing_from_another_thread_ends_the_wait_for_a_slow_batch(pack, large_photo):
    dataset = pack([large_photo]).dataset.subset([0] * 10_000)
    loader = training_loader(dataset, batch_size=10_000, transform=T.Resize((8, 8)), threads=1)
    threading.Timer(0.1, loader.close).start()
    with pytest.raises(ValueError, match="closed"):
        next(iter(loader))


def test_two_threads_each_get_the_slow_batch_that_they_ask_for(pack, large_photo):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        dataset = stoker.Dataset(sys.argv[1]).subset([0] * 12)
        loader = support.training_loader(dataset, batch_size=2, shuffle=False, threads=1)
        print(*(batch[0][0] for batch in ThreadPoolExecutor(2).map(loader.batch, [4, 5])))
    """
    assert python(code, pack([large_photo]).path).stdout.split() == ["8", "10"]


def test_ctrl_c_ends_a_training_loop_with_only_its_traceback(pets):
    code = """
        loader = support.training_loader(sys.argv[1], threads=4)
        print("running")
        while True:
            for batch in loader:
                pass
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(python_command(code, pets.path), **pipes) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT
    assert errors.endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("", 0),
        ("sys.exit(3)", 3),
        ("loader.close()", 0),
        ("loader.cycle = [loader, batch]; del loader, batch, batches", 0),
        ("threading.Thread(target=train, daemon=True).start(); time.sleep(0.05)", 0),
    ],
)
def test_exit_in_mid_epoch_is_quiet(pets, ending, status):
    code = f"""
        import threading, time
        loader = support.training_loader(sys.argv[1], threads=4)
        batches = iter(loader)
        batch = next(batches)
        def train():
            while True:
                list(loader)
        {ending}
    """
    result = python(code, pets.path, status=status)
    assert result.stdout + result.stderr == ""


def test_a_forked_child_keeps_its_batches_and_can_make_its_own_loader(pets):
    code = """
        import os
        dataset = stoker.Dataset(sys.argv[1])
        loader = support.training_loader(dataset, threads=4)
        batches = iter(loader)
        first = next(batches)
        expected = support.samples(support.training_loader(dataset))
        for _ in range(10):
            if os.fork() == 0:
                assert support.samples([first]) == expected[:8]
                assert support.samples(support.training_loader(dataset)) == expected
                del first, batches, loader
                sys.exit(0)
            assert os.wait()[1] == 0
        print(support.samples([first, *batches]))
    """
    assert python(code, pets.path).stdout.strip() == str(samples(training_loader(pets.dataset)))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_read_a_dataset_while_the_parents_loaders_are_busy_with_it(pets, method):
    code = """
        import multiprocessing, operator, threading
        dataset = stoker.Dataset(sys.argv[1]).subset(range(52, 0, -3))
        def train(shuffle):
            loader = support.training_loader(dataset, shuffle=shuffle, threads=2)
            while True:
                list(loader)
        for shuffle in [True, "blocks"]:
            threading.Thread(target=train, args=[shuffle], daemon=True).start()
        context = multiprocessing.get_context(sys.argv[2])
        def inherit():
            assert (dataset[3][0] == expected[3][0]).all()
            assert len(support.samples(support.training_loader(dataset, shuffle="blocks"))) == 18
        expected = list(dataset)
        with context.Pool(1) as pool:
            got = pool.starmap(operator.getitem, [(dataset, i) for i in range(18)])
        print(all((a[0] == b[0]).all() and a[1] == b[1] for a, b in zip(got, expected)))
        for _ in range(10 * (sys.argv[2] == "fork")):
            child = context.Process(target=inherit)
            child.start(), child.join()
            assert child.exitcode == 0
    """
    assert python(code, pets.path, method).stdout == "True\n"


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_an_inherited_loader_fails_clearly_in_a_forked_child(pets, shuffle):
    code = f"""
        import os
        loader = support.training_loader(sys.argv[1], shuffle={shuffle!r})
        next(iter(loader))
        if os.fork() == 0:
            try:
                list(loader)
            except RuntimeError as error:
                print(error)
            loader.close()
            sys.exit(0)
        assert os.wait()[1] == 0
    """
    assert "fork" in python(code, pets.path).stdout


def test_a_loader_has_the_threads_asked_for_until_it_is_closed(pets):
    code = """
        import os, time
        def threads():
            return len(os.listdir("/proc/self/task"))
        before = threads()
        for count, end in [(5, stoker.Loader.close), (3, id)]:
            loader = support.training_loader(sys.argv[1], threads=count)
            next(iter(loader))
            print(threads() - before)
            end(loader)
            del loader
            while threads() > before:  # the kernel lists a joined thread a little longer
                time.sleep(0.01)
    """
    assert python(code, pets.path).stdout.split() == ["5", "3"]


def test_thousands_of_shards_need_no_more_than_64_descriptors(tmp_path):
    items = ({"image": np.zeros((2, 2), np.uint8), "label": 0} for _ in range(2000))
    stoker.pack(items, tmp_path / "out", shard_size=1)
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        loaders = [
            support.training_loader(sys.argv[1], shuffle=shuffle, threads=threads)
            for shuffle, threads in [(False, 4), (True, 80), ("blocks", 4)]
        ]
        for loader in loaders:
            print(sorted(support.indices(loader)) == list(range(2000)))
    """
    assert len(list((tmp_path / "out").glob("*.shard"))) == 2000
    assert python(code, tmp_path / "out").stdout.split() == ["True"] * 3


def test_importing_loads_no_framework_and_no_driver():
    code = """
        print(*{"torch", "jax", "keras", "tensorflow", "PIL"} & set(sys.modules))
        print(*(line for line in open("/proc/self/maps") if "libcuda" in line))
    """
    assert python(code).stdout.split() == []
