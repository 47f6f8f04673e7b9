"""The command resumes, for each kind of source, and after real signals and failed writes."""

import os
import re
import shutil
import signal
import subprocess
import time

import pytest

import images
import sources
import stoker
from support import HANG_SECONDS, cli, python, run

# More rounds of signals, each at another moment.
ROUNDS = int(os.environ.get("STOKER_KILL_ROUNDS", "1"))


def counts(result):
    return re.sub(r"^.*?: |, in [0-9.]+ s", "", result.stdout, flags=re.MULTILINE)


def skips(result):
    return [line for line in result.stderr.splitlines() if "warning: skipped" in line]


def stop_after(shards, command, out, whole):
    """Leaves what a run does that is stopped after so many shards of its first data set."""
    first = min(whole.rglob("00000-*.shard")).relative_to(whole)
    # With a folder in that shard's place, all are written and none is committed.
    (out / first).mkdir(parents=True)
    assert "Pack the same again to resume" in cli(*command, status=1).stderr
    (out / first).rmdir()
    kept = [out / first.with_name(f".stoker-temporary-{number:05}") for number in range(shards)]
    for path in list(out.rglob(".stoker-*")):
        if path not in kept and path.with_suffix("") not in kept:
            path.unlink()
    return kept


@pytest.mark.parametrize(
    ("kind", "part"),
    [*((kind, []) for kind in sources.KINDS), (sources.bson_products, ["--part", "2/2"])],
)
def test_each_kind_of_source_resumes_to_the_same_bytes(tmp_path, kind, part):
    source, *options = kind(tmp_path)
    options += ["--shard-size", sources.SHARD_SIZE, *part]
    whole, out = tmp_path / "whole", tmp_path / "out"
    undisturbed = cli("pack", source, whole, *options)
    command = ["pack", source, out, *options]
    kept = stop_after(1 if part else 2, command, out, whole)
    for number, path in enumerate(kept):
        os.link(path, tmp_path / f"kept-{number}")
    with pytest.raises(stoker.Error, match=r"unfinished.*resumes"):
        stoker.Dataset(out)

    resumed = cli(*command)
    assert "resuming" in resumed.stderr
    assert images.read_files(out) == images.read_files(whole)
    assert sum(path.stat().st_nlink == 2 for path in out.rglob("*.shard")) == len(kept)
    assert (counts(resumed), skips(resumed)) == (counts(undisturbed), skips(undisturbed))


def test_a_changed_label_is_noticed(tmp_path):
    source, *options = sources.table(tmp_path)
    options += ["--shard-size", sources.SHARD_SIZE]
    whole, out, table = tmp_path / "whole", tmp_path / "out", tmp_path / "labels.csv"
    cli("pack", source, whole, *options)
    stop_after(2, ["pack", source, out, *options], out, whole)
    table.write_text(table.read_text().replace("01.jpg,100", "01.jpg,20"))
    assert "the source has changed" in cli("pack", source, out, *options).stderr
    cli("pack", source, whole, *options, "--overwrite")
    assert images.read_files(out) == images.read_files(whole)


def test_python_resumes_after_a_write_that_the_system_refuses(tmp_path, capsys):
    files = sources.FLAT | {"12.jpg": images.jpeg(images.noise(200, 200))}
    source, out = images.write_files(tmp_path / "in", files), tmp_path / "out"
    stoker.pack(source, tmp_path / "whole", shard_size="5K")
    failed = cli("pack", source, out, "--shard-size", "5K", status=1, limits=["--fsize=8192"])
    assert "File too large" in failed.stderr
    stoker.pack(source, out, shard_size="5K")
    assert "resuming" in capsys.readouterr().err
    assert images.read_files(out) == images.read_files(tmp_path / "whole")


def test_a_source_whose_disk_fails_stops_the_run_and_loses_no_file(tmp_path, build):
    source, out = images.write_files(tmp_path / "in", sources.FLAT), tmp_path / "out"
    cli("pack", source, tmp_path / "whole", "--shard-size=1")
    last = max(source.iterdir())
    (tmp_path / "failing").symlink_to(last)
    code = "import os; os.chdir(sys.argv[1]); stoker.pack('in', 'out', shard_size=1)"
    preload = str(build / "tests/c/guest/libstalling.so")
    failed = python(code, tmp_path, status=1, LD_PRELOAD=preload)
    assert f"{last.name}: it can't be read: Input/output error" in failed.stderr
    assert "resuming" in cli("pack", source, out, "--shard-size=1").stderr
    assert images.read_files(out) == images.read_files(tmp_path / "whole")


def test_an_item_whose_disk_fails_is_not_skipped(tmp_path):
    unreadable = "/proc/self/mem"  # whose first page gives EIO
    items = [{"image": images.noise(8, 8)}, {"image": unreadable}]
    with pytest.raises(OSError, match=f"Input/output error.*{unreadable}"):
        stoker.pack(items, tmp_path / "out")
    assert not (tmp_path / "out").exists()


# ---- Signals ----


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    source = tmp_path_factory.mktemp("many")
    for seed in range(3):
        (source / f"{seed}.jpg").write_bytes(images.jpeg(images.photo(600, 800, seed), quality=20))
    for number in range(3, 150):
        os.link(source / f"{number % 3}.jpg", source / f"{number}.jpg")
    return source


def signal_after(notes, command, out, stop):
    """Waits for so many more shards, or for the run's end. Gives the exit status and stderr."""
    notes += len(list(out.glob(".stoker-*.note")))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and len(list(out.glob(".stoker-*.note"))) < notes:
                time.sleep(0.002)
            process.send_signal(stop)
            _, errors = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()
    return process.returncode, errors


@pytest.mark.parametrize("mode", ["--shuffle", "--append", "--overwrite"])
def test_signals_leave_the_old_data_set_and_then_the_run_resumes(tmp_path, many, mode):
    whole, out = tmp_path / "whole", tmp_path / "out"

    def start(path):
        shutil.rmtree(path, ignore_errors=True)
        if mode != "--shuffle":
            cli("pack", images.write_files(tmp_path / "old", sources.FLAT), path)
        return ["stoker", "pack", many, path, "--threads", "1", "--shard-size", "100K", mode]

    def visible(path):
        return {name: data for name, data in images.read_files(path).items() if name[0] != "."}

    run(start(whole))
    rounds = 0
    while rounds < ROUNDS:
        command = start(out)
        old = visible(out)
        for stop in signal.SIGKILL, signal.SIGINT, signal.SIGKILL:
            status, errors = signal_after(2 + rounds % 8, command, out, stop)
            if visible(out) != old:  # it got to its commit first
                run(command)
                break
            assert status == -stop
            assert (stop == signal.SIGINT) == ("Pack the same again to resume" in errors)
        else:
            assert "resuming" in run(command).stderr
            rounds += 1
        assert images.read_files(out) == images.read_files(whole)


def test_packers_that_race_for_one_output_leave_one_whole_data_set(tmp_path):
    source, out = images.write_files(tmp_path / "in", sources.TREE), tmp_path / "out"
    commands = [
        ["stoker", "pack", source, out, "--overwrite", "--shard-size", size]
        for size in ("1", "3K", "5K")
    ]
    outcomes = []
    for command in commands:
        run(command)
        outcomes.append(images.read_files(out))
    for _ in range(ROUNDS):
        racers = [
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for command in commands
        ]
        for racer in racers:
            _, errors = racer.communicate(timeout=HANG_SECONDS)
            assert racer.returncode == 0 or "another packer" in errors
        assert images.read_files(out) in outcomes
