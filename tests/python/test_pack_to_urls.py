"""Packing, merging and repairing to s3:// URLs, on a server that misbehaves."""

import contextlib
import itertools
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

import images
import sources
import stoker
from images import read_files
from servers import ACCESS_KEY, SECRET_KEY, Server, isolate, point_at, signal_when_stalled
from support import cli, flip_bit, python_command, run

URL, OUT, LOCK = "s3://bucket/out", Path("bucket/out"), ".stoker-lock"
HOUR = 3600
LARGE = [{"data": bytes(range(251)) * 36000}]  # two parts of an upload


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("bucket").mkdir()
    pictures = sources.PICTURES[3:]
    for name, first in [("old", 0), ("new", 2), ("other", 5)]:
        images.write_files(Path(name), {f"a/{n}.jpg": pictures[n] for n in (first, first + 1)})
    with Server(tmp_path) as running:
        running.keys = {ACCESS_KEY: (SECRET_KEY, None)}
        point_at(monkeypatch, running.url)
        monkeypatch.setenv("STOKER_URL_TIMEOUT", str(HOUR))  # no lock lapses or is renewed unasked
        yield running


def pack(source, out=URL, **options):
    """With a shard for each record."""
    return stoker.pack(source, out, shard_size=1, threads=1, progress=False, **options)


def items():
    return [(data, "a") for data in read_files("new").values()]


def packed(source, **options):
    pack(source, "local", overwrite=True, **options)
    return read_files("local")


def start_with(files):
    shutil.rmtree(OUT, ignore_errors=True)
    if files:
        images.write_files(OUT, files)


def let_locks_lapse():
    for path in Path("bucket").rglob(LOCK):
        path.write_text(path.read_text().replace(f" {HOUR * 1000} ", " 0 "))


def is_write(request):
    return request.method != "GET"


def uploads(server):
    return [each for each in server.requests if each.is_shard and each.method == "PUT"]


def at_write(server, number, act):
    """`act` answers that write, counted from 0. Gives a list that then has the request."""
    counter, met = itertools.count(), []

    def fault(request):
        if not is_write(request) or next(counter) != number:
            return None
        met.append(request)
        return act

    server.fault = fault
    return met


def refuse(status, code):
    return lambda handler: handler.refuse(status, code)


def do_unheard(handler):
    handler.server.buckets.do(handler.record)
    handler.refuse(504, "GatewayTimeout")


def holds(files):
    """Whether the output is this data set, whatever else it has."""
    return read_files(OUT).items() >= files.items()


# ---- The same bytes ----


def test_splits_are_stored_with_the_bytes_of_a_local_pack_and_only_once(server, tmp_path):
    server.buckets.page_size, server.region = 3, "eu-north-1"
    (source,) = sources.splits(tmp_path)
    folder = "bucket/a b/é+1&%41?"
    for out in ["local", f"s3://{folder}/"]:
        cli("pack", source, out, "--shard-size", sources.SHARD_SIZE)
    assert read_files(folder) == read_files("local")
    assert len(uploads(server)) == len(list(Path("local").rglob("*.shard"))) > 2
    server.requests.clear()
    again = stoker.pack(source, f"s3://{folder}", shard_size=sources.SHARD_SIZE)
    assert set(again) == {"train", "val"} and not any(map(is_write, server.requests))


@pytest.mark.parametrize("conditions", ["heeded", "ignored", "refused"])
def test_appending_and_overwriting_give_the_local_bytes_and_spare_other_objects(server, conditions):
    server.buckets.conditions = conditions
    others = {"README": b"text", "00007-0123456789abcdef.shard": b"no shard", "in/side": b""}
    steps = [("old", {}), ("new", {"append": True}), (items(), {"append": True})]
    for source, options in [*steps, ("other", {"overwrite": True})]:
        assert len(pack(source, **options)) == len(pack(source, "local", **options))
        if source == "old":
            images.write_files(OUT, others)
        assert read_files(OUT) == read_files("local") | others


def test_repair_writes_to_a_url():
    files = packed("old")
    flip_bit(min(Path("local").glob("*.shard")), 0)
    cli("repair", "local", URL)
    assert read_files(OUT) == files
    assert "would change" in cli("repair", URL, f"{URL}/in", status=2).stderr


# ---- Merging ----


@pytest.mark.parametrize("out", [URL, str(OUT)])
@pytest.mark.parametrize("place", ["bucket", "s3://bucket", "HTTP/bucket"])
def test_parts_from_anywhere_merge_to_the_local_bytes(server, place, out):
    for k in (1, 2):
        pack("new", f"s3://bucket/part {k}", part=(k, 2))
    stoker.merge(["bucket/part 1", "bucket/part 2"], "local")
    server.keys = None if "HTTP" in place else server.keys
    server.requests.clear()
    place = place.replace("HTTP", server.url)
    stoker.merge([f"{place}/part {k}" for k in (2, 1)], out)
    assert read_files(OUT) == read_files("local")
    if out == URL:
        assert [not each.body for each in uploads(server)] == [place.startswith("s3")] * 2


def test_of_a_shard_that_the_server_copies_only_the_end_is_fetched(server):
    pack(LARGE, "bucket/part")
    stoker.merge(["s3://bucket/part"], URL)
    reads = [each for each in server.requests if each.is_shard and "/part/" in each.path]
    starts = [int(each.headers["range"].removeprefix("bytes=").split("-")[0]) for each in reads]
    assert min(starts) >= len(LARGE[0]["data"])


def test_a_damaged_shard_is_not_copied_from_a_url():
    pack("new", "s3://bucket/part")
    flip_bit(min(Path("bucket/part").glob("*.shard")), 500)
    with pytest.raises(stoker.CorruptError, match="doesn't match its id"):
        stoker.merge(["s3://bucket/part"], "merged")
    assert not Path("merged").exists()


def test_a_copy_gets_the_footer_that_was_checked(server):
    pack(LARGE, "bucket/part")
    (shard,) = Path("bucket/part").glob("*.shard")
    end = shard.read_bytes()[-200:]  # more than a footer

    def spoil_long_tail(body):
        return body[:-1] + bytes([body[-1] ^ 1]) if body.endswith(end) else body

    server.fault = lambda request: (
        (lambda handler: handler.serve(change=spoil_long_tail)) if request.is_shard else None
    )
    stoker.merge(["s3://bucket/part"], "merged")
    assert Path("merged", shard.name).read_bytes() == shard.read_bytes()


@pytest.mark.parametrize("place", ["bucket", "s3://bucket"])
def test_removing_the_parts_leaves_only_other_files(tmp_path, place):
    (source,) = sources.splits(tmp_path)
    parts = [f"{place}/parts/{k}" for k in (1, 2)]
    for k, part in enumerate(parts, 1):
        stoker.pack(source, part, part=(k, 2))
    stoker.merge(parts, "local")
    Path("bucket/parts/2/val/README").write_text("text")
    assert "warning" not in cli("merge", *parts, URL, "--remove-parts").stderr
    assert read_files(OUT) == read_files("local")
    left = sorted(path.name for path in Path("bucket/parts").rglob("*"))
    assert left == ["2", "README", "val"]


def test_a_part_that_changed_after_it_was_merged_is_not_removed(server, capfd):
    pack("old", "part")

    def append_and_serve(handler):
        pack("new", "part", append=True)
        handler.serve()

    at_write(server, 0, append_and_serve)
    assert len(stoker.merge(["part"], URL, remove_parts=True)) == 2
    assert "part is merged, but not removed" in capfd.readouterr().err
    cli("verify", "part")


def test_an_output_is_not_removed_as_a_part(tmp_path):
    files = packed("old")
    start_with(files)
    for alias in [f"{URL}/", "S3://bucket/out"]:
        with pytest.raises(ValueError, match="would change"):
            stoker.merge([alias], URL, remove_parts=True)
    (source,) = sources.splits(tmp_path)
    stoker.pack(source, "splits")
    Path("links").mkdir()
    for split in ["train", "val"]:
        Path("links", split).symlink_to(Path("splits", split).absolute())
    assert len(stoker.merge(["links"], "splits", remove_parts=True)["val"]) == 1
    assert read_files(OUT) == files


# ---- Failures that pass ----


def damage_body(handler):
    handler.record.body = handler.record.body[::-1]
    handler.serve()


def fail_in_the_body(handler):
    is_slow = handler.command == "POST" or "x-amz-copy-source" in handler.record.headers
    handler.refuse(200 if is_slow else 409, "InternalError")


@pytest.mark.parametrize(
    "fault", [refuse(503, "SlowDown"), do_unheard, damage_body, fail_in_the_body]
)
def test_every_write_may_fail_once(server, fault):
    pack(LARGE, "bucket/part")
    pack(LARGE, "local")
    stoker.merge(["local"], "merged")
    failed = set()

    def fail_first(request):
        what = request.method, request.target
        if not is_write(request) or what in failed:
            return None
        failed.add(what)
        return fault

    server.fault = fail_first
    pack(LARGE)
    assert read_files(OUT) == read_files("local")
    assert {each.query["partNumber"] for each in uploads(server)} == {"1", "2"}
    stoker.merge(["s3://bucket/part"], "s3://bucket/copy")
    assert read_files("bucket/copy") == read_files("merged")
    assert not any(parts for _, parts in server.buckets.uploads.values())


# ---- Stopping ----

RUNS = {
    "pack": lambda out: pack("new", out),
    "append": lambda out: pack("new", out, append=True),
    "overwrite": lambda out: pack("new", out, overwrite=True),
    "writer": lambda out: pack(items(), out, overwrite=True),
    "merge": lambda out: stoker.merge(["s3://bucket/part"], out, overwrite=True),
}


def old_and_new(kind):
    pack("new", "bucket/part")
    old = {} if kind == "pack" else packed("old")
    RUNS[kind]("local")
    return old, read_files("local")


def run_until(server, run, number, last):
    """The server gives out with that write, which `last` answers. False if there are fewer."""

    def give_out(handler):
        server.fault = lambda _: refuse(503, "SlowDown")
        last(handler)

    met = at_write(server, number, give_out)
    with contextlib.suppress(stoker.Error):
        run(URL)
    server.fault = lambda _: None
    let_locks_lapse()
    return bool(met)


@pytest.mark.parametrize("kind", RUNS)
def test_a_stop_at_any_write_leaves_the_old_or_the_new_and_the_same_call_ends_it(
    server, monkeypatch, kind
):
    monkeypatch.setenv("STOKER_URL_ATTEMPTS", "1")
    old, new = old_and_new(kind)
    for number in itertools.count():
        start_with(old)
        if not run_until(server, RUNS[kind], number, do_unheard):
            break
        if (OUT / "manifest.json").exists():
            assert holds(new) or (old and holds(old)), number
        else:
            assert not old
            with pytest.raises(stoker.Error, match="is unfinished"):
                stoker.Dataset(URL)
        was_committed, there = holds(new), set(read_files(OUT))
        server.requests.clear()
        RUNS[kind](URL)
        assert read_files(OUT) == new, number
        if kind in ("pack", "append", "overwrite") and not was_committed:
            assert not there & {Path(each.path).name for each in uploads(server)}
    assert number >= 11 and read_files(OUT) == new


@pytest.mark.parametrize("kind", ["append", "writer"])
def test_another_run_removes_the_shards_of_one_that_stopped(server, monkeypatch, kind):
    monkeypatch.setenv("STOKER_URL_ATTEMPTS", "1")
    old, _ = old_and_new(kind)
    packed("old")
    pack("other", "local", append=True)
    for number in itertools.count():
        start_with(old)
        run_until(server, RUNS[kind], number, do_unheard)
        if read_files(OUT)["manifest.json"] != old["manifest.json"]:
            break
        pack("other", append=True)
        assert read_files(OUT) == read_files("local"), number
    assert number >= 7


def test_a_damaged_shard_is_not_taken_for_the_upload_that_was_to_replace_it(server, monkeypatch):
    monkeypatch.setenv("STOKER_URL_ATTEMPTS", "1")
    start_with(new := packed("new"))
    flip_bit(min(OUT.glob("*.shard")), 500)
    run_until(server, RUNS["overwrite"], 3, refuse(503, "SlowDown"))
    assert len(uploads(server)) == 1
    RUNS["overwrite"](URL)
    assert read_files(OUT) == new


def test_a_writer_that_hears_nothing_of_its_commit_keeps_the_shards(server, monkeypatch):
    monkeypatch.setenv("STOKER_URL_ATTEMPTS", "1")
    server.fault = lambda request: (
        do_unheard if is_write(request) and request.path.endswith("manifest.json") else None
    )
    with pytest.raises(stoker.Error, match="gave up on"):
        pack(items())
    assert holds(packed(items()))


def test_the_parts_of_a_stopped_upload_are_dropped(server, monkeypatch):
    monkeypatch.setenv("STOKER_URL_ATTEMPTS", "1")
    assert run_until(server, lambda out: pack(LARGE, out), 4, do_unheard)
    ((path, _),) = server.buckets.uploads.values()
    server.buckets.uploads["foreign"] = f"{path}.backup", {}
    pack("new")
    assert list(server.buckets.uploads) == ["foreign"]


@pytest.mark.parametrize("step", ["PUT", "POST"])
def test_an_upload_that_the_server_drops_fails_the_run(server, step):
    server.fault = lambda request: (
        refuse(404, "NoSuchUpload")
        if request.method == step and "uploadId" in request.query
        else None
    )
    with pytest.raises(stoker.Error, match="has dropped its upload"):
        pack(LARGE)
    assert not (OUT / "manifest.json").exists()


@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize(("retries", "place"), [(0, 500), (1, 500), (1, 9_000_000)])
def test_a_damaged_shard_is_not_taken_for_an_upload_that_was_dropped(
    server, is_copied, retries, place
):
    pack(LARGE, "bucket/part")
    start_with(packed(LARGE))
    flip_bit(min(OUT.glob("*.shard")), place)
    answers = iter([refuse(500, "InternalError")] * retries + [refuse(404, "NoSuchUpload")])
    server.fault = lambda request: (
        next(answers) if request.method == "POST" and request.body else None
    )
    with pytest.raises(stoker.Error, match="has dropped its upload"):
        if is_copied:
            stoker.merge(["s3://bucket/part"], URL, overwrite=True)
        else:
            pack(LARGE, overwrite=True)


def test_a_writer_that_fails_removes_what_it_uploaded(server):
    def failing():
        yield from items()
        raise KeyError

    start_with(old := packed("old"))
    with pytest.raises(KeyError):
        pack(failing(), overwrite=True)
    assert uploads(server) and read_files(OUT) == old


CALLS = {
    "command": lambda: ["stoker", "pack", "new", URL, "--shard-size", "1"],
    "path": lambda: python_command(f"stoker.pack('new', {URL!r}, shard_size=1)"),
    "items": lambda: python_command(f"stoker.pack([dict(n=1), dict(n=2)], {URL!r}, shard_size=1)"),
}


@pytest.mark.parametrize(
    ("call", "stop"), [("command", signal.SIGKILL), *((call, signal.SIGINT) for call in CALLS)]
)
def test_a_signal_ends_a_stalled_upload_and_the_next_run_resumes(server, call, stop):
    server.fault = lambda request: (
        (lambda handler: handler.stall()) if "/00001-" in request.target and request.body else None
    )
    status, _ = signal_when_stalled(server, CALLS[call](), stop)
    assert status == -stop
    server.fault = lambda _: None
    let_locks_lapse()
    message = cli(*CALLS["command"]()[1:]).stderr
    assert call == "items" or message.endswith("in 1 whole shard of an earlier run\n")
    assert read_files(OUT) == packed("new")


# ---- Two packers ----


def test_a_lock_is_taken_over_only_after_its_term():
    start_with({LOCK: b"another 300 7\n"})
    began = time.monotonic()
    pack("new")
    assert time.monotonic() - began > 0.29
    assert read_files(OUT) == packed("new")


def test_a_packer_at_work_keeps_a_second_out(server, monkeypatch):
    def with_a_long_term(handler):
        """So that it doesn't matter how late a renewal comes."""
        file, tag = server.buckets.open(handler.record)
        with file:
            handler.answer(200, file.read().replace(b" 1000 ", b" 3600000 "), {"ETag": tag})

    def interrupted():
        yield from items()
        server.fault = lambda request: (
            with_a_long_term if LOCK in request.target and not is_write(request) else None
        )
        with pytest.raises(stoker.Error, match="another packer is writing to it"):
            pack("other", overwrite=True)
        server.fault = lambda _: None

    monkeypatch.setenv("STOKER_URL_TIMEOUT", "1")
    monkeypatch.setenv("STOKER_URL_ATTEMPTS", "100")
    pack(interrupted())
    assert {name: data for name, data in read_files(OUT).items() if name != LOCK} == packed(items())


def race(server, first_at, second_at):
    """One packer stalls with that write on its way, and a second takes over. The write arrives just
    before that one of the second's, or after its end. Gives those two writes, if they were made."""
    late = []

    def arrive():
        with contextlib.suppress(Exception):
            server.buckets.do(late.pop())

    def arrive_and_serve(handler):
        arrive()
        handler.serve()

    def take_over(handler):
        late.append(handler.record)
        let_locks_lapse()
        second = at_write(server, second_at, arrive_and_serve)
        with contextlib.suppress(stoker.Error):
            pack("other", overwrite=True)
        first.extend(second)
        arrive()
        server.fault = lambda _: None
        handler.answer(200, b"<ETag>x</ETag>", {"ETag": "x"})

    first = at_write(server, first_at, take_over)
    with contextlib.suppress(stoker.Error):
        pack("new", overwrite=True)
    return first


def test_a_stalled_packer_that_wakes_up_cannot_harm_the_one_that_took_over(server):
    old, other = packed("old"), packed("other")
    for number in itertools.count(1):
        start_with(old)
        if not race(server, number, -1):
            break
        assert holds(other), number
    assert number > 11


def test_a_late_commit_never_names_shards_that_are_gone(server):
    old, new, other = map(packed, ["old", "new", "other"])
    for number in itertools.count():
        start_with(old)
        commit, *second = race(server, 7, number)
        assert commit.path.endswith("manifest.json") and holds(other) != holds(new), number
        if not second:
            break
    assert number > 11


def test_a_packer_that_lost_its_lock_says_so_and_changes_nothing_more(server):
    def interrupted():
        yield from items()
        let_locks_lapse()
        pack("other")
        server.requests.clear()

    with pytest.raises(stoker.Error, match="has lost its lock"):
        pack(interrupted())
    assert not any(map(is_write, server.requests)) and read_files(OUT) == packed("other")


def test_a_shard_that_is_removed_meanwhile_is_not_committed():
    def interrupted():
        yield from items()
        min(OUT.glob("*.shard")).unlink()

    with pytest.raises(stoker.Error, match="has removed 1 of the new shards"):
        pack(interrupted())
    assert not OUT.exists()


# ---- Refusals ----


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (URL, "Stoker won't write among other files"),
        ("s3://bucket", "Stoker won't write among other files"),
        ("s3://absent/out", "its bucket is not found"),
        ("s3://bucket/a/../out", 'is empty, "." or ".."'),
        ("s3://me:secret@bucket/out", "an S3 URL is s3://bucket/folder"),
    ],
)
def test_an_unfit_output_is_refused_before_any_write(server, url, cause):
    start_with({"photo.jpg": b"mine"})
    message = cli("pack", "new", url, "--overwrite", status=1).stderr
    assert cause in message and "secret" not in message
    assert not any(map(is_write, server.requests))


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_a_missing_permission_is_told_before_any_shard_and_shows_no_secret(
    server, monkeypatch, method
):
    server.keys[ACCESS_KEY] = (SECRET_KEY, "secret-token")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "secret-token")
    server.fault = lambda request: refuse(403, "AccessDenied") if request.method == method else None
    message = cli("pack", "new", URL, status=1).stderr
    assert "denies access" in message and "secret" not in message and ACCESS_KEY not in message
    assert not uploads(server)


def test_a_shard_waits_in_tmpdir():
    message = cli("pack", "new", URL, status=1, env=os.environ | {"TMPDIR": "absent"}).stderr
    assert "room for a shard in TMPDIR" in message and not OUT.exists()


# ---- Forks ----

FORKING = """
import os, sys

def items():
    yield from [dict(n=1), dict(n=2), dict(n=3)]
    if not os.fork():
        sys.exit()
    os.wait()

stoker.pack(items(), {!r}, shard_size=1)
"""


@pytest.mark.parametrize("out", [URL, str(OUT)])
def test_a_forked_child_that_exits_leaves_the_writers_shards_alone(out):
    run(python_command(FORKING.format(out)))
    assert read_files(OUT) == packed([{"n": n} for n in (1, 2, 3)])
