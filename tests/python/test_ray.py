"""stoker.ray.pack, on a local cluster."""

import contextlib
import fcntl
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

import frameworks  # noqa: F401 (it skips this file)
import images
import local_ray
import sources
import stoker
from servers import ACCESS_KEY, SECRET_KEY, Server, isolate
from support import HANG_SECONDS, python_command, wait_for
from test_pack_parts import contents

# isort: split
import psutil
import ray

SLOWLY = {"threads": 1, "shard_size": "100K"}
HELD = "0/held.jpg"


@pytest.fixture(scope="module")
def aws_config(tmp_path_factory):
    """The workers get their variables at the start, but this file can be written later."""
    return tmp_path_factory.mktemp("aws") / "config"


@pytest.fixture(scope="module", autouse=True)
def address(build, aws_config):
    """Its workers' reads can be held: see `held`."""
    with contextlib.ExitStack() as stack:
        settings = stack.enter_context(pytest.MonkeyPatch.context())
        isolate(settings, aws_config.parent)
        settings.setenv("AWS_CONFIG_FILE", str(aws_config))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LD_PRELOAD", str(build / "tests/c/guest/libstalling.so"))
            address = stack.enter_context(local_ray.cluster())
        yield address


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """A source that takes a while, and what one process makes of it."""
    top = tmp_path_factory.mktemp("many")
    photos = {f"{n}/{n}.jpg": images.jpeg(images.photo(600, 800, n), quality=20) for n in range(3)}
    source = images.write_files(top / "in", photos)
    for number in range(3, 500):
        first = source / list(photos)[number % 3]
        os.link(first, first.with_stem(str(number)))
    (source / HELD).write_bytes(photos["0/0.jpg"])
    stoker.pack(source, top / "whole")
    return source, contents(top / "whole")


@pytest.fixture
def held(many, tmp_path, monkeypatch):
    """Until this link is removed, no worker gets past a photo in the first half of `many`."""
    monkeypatch.chdir(tmp_path)
    link = tmp_path / "stalled"
    link.symlink_to(many[0] / HELD)
    yield link
    link.unlink(missing_ok=True)


def packers(folder):
    """Those of the cluster's workers that have a file open in the folder."""

    def is_packing(process):
        try:
            return any(Path(file.path).is_relative_to(folder) for file in process.open_files())
        except psutil.Error:
            return False

    return list(filter(is_packing, psutil.Process().children(recursive=True)))


def packer_in_mid_part(part):
    (worker,) = wait_for(lambda: packers(part))
    wait_for(lambda: len(list(part.glob(".stoker-*.note"))) > 1)
    return worker


def warnings_in(text):
    return sorted(line for line in text.splitlines() if line.startswith("stoker: warning"))


def test_the_records_and_the_warnings_are_those_of_one_process(tmp_path, capsys):
    (source,) = sources.folder(tmp_path)
    options = {"shuffle": True, "seed": 5, "max_side": 20}
    whole = stoker.pack(source, tmp_path / "whole", **options)
    expected = warnings_in(capsys.readouterr().err)
    packed = stoker.ray.pack(source, tmp_path / "out", parts=3, **options)
    said = capsys.readouterr().err
    assert list(packed.keys) == list(whole.keys)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert warnings_in(said) == expected != []
    assert "part 3 of 3: Packed" in said
    assert sorted(os.listdir(tmp_path)) == ["in", "out", "whole"]


def test_splits_give_a_dict_and_paths_start_from_the_drivers_folder(tmp_path, monkeypatch, capsys):
    sources.splits(tmp_path)
    monkeypatch.chdir(tmp_path)
    packed = stoker.ray.pack("in", "out", threads=1, progress=False)
    assert {name: len(split) for name, split in packed.items()} == {"train": 12, "val": 1}
    assert len(list(tmp_path.glob("out/train/*.shard"))) == local_ray.CPUS
    assert "Packed" not in capsys.readouterr().err


def test_nodes_that_share_only_s3_pack_the_same_records(tmp_path, aws_config):
    bucket = tmp_path / "bucket"
    bucket.mkdir()
    (source,) = sources.folder(bucket)
    stoker.pack(source, tmp_path / "whole")
    with Server(tmp_path) as server:
        server.keys = {ACCESS_KEY: (SECRET_KEY, None)}
        aws_config.write_text(
            f"[default]\nendpoint_url = {server.url}\n"
            f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
        )
        stoker.ray.pack("s3://bucket/in", "s3://bucket/sets/out/", parts=3)
        assert contents(bucket / "sets/out") == contents(tmp_path / "whole")
        more = images.write_files(tmp_path / "more", {"new/0.png": images.png(images.noise(3, 3))})
        stoker.pack(more, bucket / "sets/out", append=True)
        stoker.ray.pack("s3://bucket/in", "s3://bucket/sets/out/", parts=3, overwrite=True)
    assert contents(bucket / "sets/out") == contents(tmp_path / "whole")
    assert {path.parent.name for path in (bucket / "sets").rglob("*") if path.is_file()} == {"out"}


def test_a_part_whose_worker_is_killed_resumes(tmp_path, many, held, capsys):
    source, expected = many
    with ThreadPoolExecutor() as pool:
        packing = pool.submit(stoker.ray.pack, source, tmp_path / "out", parts=2, **SLOWLY)
        try:
            packer_in_mid_part(tmp_path / ".out.parts/part-1-of-2").kill()
        finally:
            held.unlink()
        packing.result(HANG_SECONDS)
    assert "resuming" in capsys.readouterr().err
    assert contents(tmp_path / "out") == expected


def test_the_parts_of_a_killed_driver_are_resumed(tmp_path, many, held, address, capsys):
    source, expected = many
    code = f"""
        import ray
        ray.init({address!r})
        stoker.ray.pack(*sys.argv[1:], parts=1, **{SLOWLY})
    """
    with subprocess.Popen(python_command(code, source, tmp_path / "out")) as driver:
        try:
            worker = packer_in_mid_part(tmp_path / ".out.parts/part-1-of-1")
        finally:
            driver.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        worker.kill()
    held.unlink()
    stoker.ray.pack(source, tmp_path / "out", **SLOWLY)
    said = capsys.readouterr().err
    assert "resuming" in said and "part 1 of 1" in said
    assert contents(tmp_path / "out") == expected
    assert os.listdir(tmp_path) == ["out"]


def test_a_part_waits_a_while_for_the_lock_of_a_worker_that_is_ending(tmp_path, monkeypatch):
    (source,) = sources.folder(tmp_path)
    part = tmp_path / "part-1-of-1"
    part.mkdir()
    job = stoker.ray._Job(str(source), True, os.getcwd(), str(tmp_path), tmp_path / "mark", 1, {})
    job.mark.touch()
    with open(part / ".stoker-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with monkeypatch.context() as patch:
            patch.setattr(stoker.ray, "_SECONDS_TO_STOP", 0)
            *_, error = stoker.ray._pack_part(job, 1)
        assert "another packer" in str(error)

        pause_that_frees = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: lock.close())
        monkeypatch.setattr(stoker.ray, "time", pause_that_frees)
        _, summary, error = stoker.ray._pack_part(job, 1)
    assert error is None and "Packed" in summary


def test_a_part_reserves_its_threads_and_fails_when_its_retries_end(
    tmp_path, many, held, monkeypatch
):
    monkeypatch.setattr(stoker.ray, "_RETRIES", 0)
    with ThreadPoolExecutor() as pool:
        packing = pool.submit(stoker.ray.pack, many[0], tmp_path / "out", parts=1)
        (worker,) = wait_for(lambda: packers(tmp_path))
        try:
            wait_for(lambda: "CPU" not in ray.available_resources())
        finally:
            worker.kill()
        with pytest.raises(stoker.Error, match=r"part 1 of 1 failed on Ray.* same call resumes"):
            packing.result(HANG_SECONDS)


def test_a_failed_part_raises_its_own_error_and_stops_the_others(tmp_path, many):
    source = tmp_path / "in"
    source.mkdir()
    for photo in many[0].rglob("*.jpg"):
        os.link(photo, source / photo.name)
    (source / "0-empty.jpg").touch()
    with pytest.raises(stoker.Error, match="0-empty") as raised:
        stoker.ray.pack(source, tmp_path / "out", parts=2, strict=True, **SLOWLY)
    assert type(raised.value) is stoker.Error
    assert not packers(tmp_path) and not (tmp_path / "out").exists()


def test_another_data_set_needs_overwrite_and_only_parts_are_removed(tmp_path):
    (source,), out = sources.folder(tmp_path), tmp_path / "out"
    stoker.pack(source, out, label_type="none")
    with pytest.raises(stoker.Error, match="overwrite=True"):
        stoker.ray.pack(source, out, parts=3)
    images.write_files(tmp_path / ".out.parts", {"part-list/mine.txt": b"kept"})
    for overwrite in True, False:  # the second finds its own work
        assert len(stoker.ray.pack(source, out, parts=2, overwrite=overwrite).classes) == 4
    assert os.listdir(tmp_path / ".out.parts") == ["part-list"]


def test_folders_that_a_node_does_not_see_are_named(tmp_path, monkeypatch):
    (source,) = sources.folder(tmp_path)
    only_here = f"/proc/self/task/{os.getpid()}/root{source}"
    with pytest.raises(stoker.Error, match=f"doesn't see {only_here}.* all nodes share"):
        stoker.ray.pack(only_here, tmp_path / "out")
    monkeypatch.setattr(Path, "touch", lambda _path: None)
    with pytest.raises(stoker.Error, match=r"doesn't see what the driver wrote in .*\.out\.parts"):
        stoker.ray.pack(source, tmp_path / "out")
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"parts": 0}, ValueError, "parts must be"),
        ({"part": (1, 2)}, ValueError, "parts=n"),
        ({"append": True}, ValueError, "merge the two"),
        ({"shufle": True}, TypeError, "shufle"),
        ({"store": "slow"}, ValueError, "store must be"),
        ({"source": [(b"", 0)]}, TypeError, "source must be a path"),
        ({"source": ""}, ValueError, "empty"),
        ({"out": "s3://bucket/"}, ValueError, "s3://BUCKET/FOLDER"),
        ({"out": "http://127.0.0.1/out"}, ValueError, "nodes share"),
    ],
)
def test_wrong_arguments_are_refused_and_leave_nothing(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        stoker.ray.pack(**{"source": tmp_path, "out": tmp_path / "out"} | options)
    assert not os.listdir(tmp_path)


def test_no_cluster_is_started_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with pytest.raises(RuntimeError, match=r"ray\.init"):
        stoker.ray.pack(tmp_path, tmp_path / "out")
