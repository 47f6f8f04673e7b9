"""A read that never returns: timeout= names its file, and nothing else waits for it."""

import signal

import pytest

import stoker
from support import python, samples, training_loader

# Reads of the last shard hang from here on.
STALL = """
        import os, signal, threading
        os.chdir(sys.argv[2])
        os.symlink(sys.argv[3], "stalled")
"""


@pytest.fixture
def stalled(pets, build, tmp_path):
    """Runs code, and gives its output and the stuck shard's name."""
    shard = max(pets.path.glob("*.shard"))
    preload = str(build / "tests/c/guest/libstalling.so")

    def run(code, status=0):
        result = python(STALL + code, pets.path, tmp_path, shard, status=status, LD_PRELOAD=preload)
        return result.stdout + result.stderr, shard.name

    return run


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_a_stuck_read_is_an_error_that_names_the_file_and_is_not_skipped(stalled, shuffle):
    code = f"""
        options = dict(shuffle={shuffle!r}, timeout=0.5, on_error="skip", threads=2)
        loader, message = None, ""
        while os.path.basename(sys.argv[3]) not in message:  # a sound read may be late too
            try:
                loader = loader or support.training_loader(sys.argv[1], **options)
                loader.set_epoch(0)
                list(loader)
                sys.exit("the stuck records were skipped")
            except stoker.Error as error:
                message = str(error)
                assert "timed out" in message
        print(message)
        loader.set_epoch(3), loader.state_dict(), loader.stats(), loader.close()
    """
    output, shard = stalled(code)
    assert f"{shard}: reading record" in output
    assert "timed out" in output


def test_an_uncaught_timeout_ends_the_program(stalled):
    code = """
        list(support.training_loader(sys.argv[1], timeout=0.2))
    """
    output, _ = stalled(code, status=1)
    assert "stoker.Error" in output.splitlines()[-1]


def test_ctrl_c_ends_a_program_that_waits_for_a_stuck_read(stalled):
    code = """
        loader = support.training_loader(sys.argv[1])
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        list(loader)
    """
    output, _ = stalled(code, status=-signal.SIGINT)
    assert output.endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize("timeout", [None, 0, 600, float("inf")])
def test_a_timeout_that_is_not_reached_changes_nothing(pets, timeout):
    expected = samples(training_loader(pets.dataset))
    assert samples(training_loader(pets.dataset, timeout=timeout)) == expected


@pytest.mark.parametrize(("timeout", "kind"), [(-1, ValueError), ("5", TypeError)])
def test_a_wrong_timeout_is_refused(pets, timeout, kind):
    with pytest.raises(kind, match="timeout must be"):
        stoker.Loader(pets.dataset, timeout=timeout)
