"""A source at a URL gives the bytes that it gives from a disk, and no failure loses an image."""

import bz2
import gzip
import itertools
import re
import signal
import threading
import zipfile

import numpy as np
import pytest

import images
import sources
import stoker
from containers import write_tar, write_zip
from packing import refusal
from servers import ACCESS_KEY, SECRET_KEY, Handler, Server, isolate, point_at, signal_when_stalled
from sources import FLAT, PICTURES, TREE
from support import HANG_SECONDS, cli, python_command
from test_bson import encode

MIB = 2**20


@pytest.fixture
def top(tmp_path):
    """The bucket's folder."""
    (tmp_path / "bucket").mkdir()
    return tmp_path / "bucket"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    with Server(tmp_path) as running:
        running.buckets.page_size = 5
        point_at(monkeypatch, running.url)
        monkeypatch.setenv("STOKER_URL_TIMEOUT", str(HANG_SECONDS))
        yield running


def at(url, top, arguments):
    return [str(argument).replace(str(top), url) for argument in arguments]


def assert_packs_alike(top, arguments, url="s3://bucket"):
    """Also the warnings must agree. Gives the remote run's command."""
    outs = top.with_name("local"), top.with_name("remote")
    command = ["pack", *at(url, top, arguments), outs[1]]
    local, remote = cli("pack", *arguments, outs[0]), cli(*command)
    assert images.read_files(outs[1]) == images.read_files(outs[0])
    assert warnings(remote.stderr) == warnings(local.stderr.replace(str(top), url))
    return command


def warnings(text):
    return [line for line in text.splitlines() if "warning" in line]


def is_listing(request):
    return "list-type=2" in request.target


def first_byte(request):
    return int(re.search(r"\d+", request.headers["range"])[0])


# ---- More kinds of source ----


def plain_tar(top):
    return [write_tar(top / "in.tar", dict(reversed(TREE.items())))]


def zip_with_long_names(top):
    files = {f"{'/'.join(['d' * 200] * 8)}/{key}": PICTURES[0] for key in ("1.jpg", "2.jpg")}
    return [write_zip(top / "in.zip", files, zipfile.ZIP_BZIP2), "--label-type", "none"]


def tar_of_tars(top):
    inner = {f"{name}.tar": write_tar(top / "one", FLAT).read_bytes() for name in "ab"}
    return [write_tar(top / "in.tar", inner)]


def paths_into_a_zip(top):
    sources.table(top)
    archive = write_zip(top / "all.zip", images.read_files(top))
    return [archive / "in", "--labels", archive / "labels.csv"]


def zipped_masks(top):
    source, flag, folder = sources.masks(top)
    return [source, flag, write_zip(top / "masks.zip", images.read_files(folder))]


def masks_inside(top):
    sources.masks(top)
    return [f"{top}/", "--masks", top / "masks"]


def pattern(top):
    sources.bson_splits(top)
    sources.bson_products(top, "in/train-more.bson", [3])
    return [top / "i?/train*"]


def pattern_of_folders(top):
    sources.webdataset(top)
    return [top / "[h-j]n"]


def pattern_of_folders_alone(top):
    sources.bson_splits(top)
    sources.bson_products(top, "is-a-file.bson", [3])
    return [f"{top}/i*/"]


def idx_file(top):
    return [sources.idx_files(top)[0] / "a-images-idx3-ubyte.gz"]


def cifar_with_names(top):
    images.write_files(top / "in", {"batches.meta.txt": "\n".join("abcdefghij").encode()})
    return sources.cifar_batch(top)


def untidy_folder(top):
    odd = ["a/no extension", "a/é &+%41<?#.jpg", "a/deep/1.jpg", "a-b/1.jpg", "a.b/\x01\r.jpg"]
    others = ["a/notes.txt", "a/empty.jpg", ".git/1.jpg", "a/.DS_Store", "old/.stoker-lock"]
    files = dict.fromkeys([*odd, "old/1.jpg"], PICTURES[0]) | dict.fromkeys(others, b"")
    (images.write_files(top / "in put", files) / "a-class-with-no-file").mkdir()
    images.write_files(top / "in put too", TREE)
    return [top / "in put"]


FILES = [
    sources.zip_archive,
    sources.tar_archive,
    sources.tfrecord,
    sources.shuffled_stream,
    plain_tar,
    zip_with_long_names,
    tar_of_tars,
    paths_into_a_zip,
    idx_file,
    cifar_with_names,
]
FOLDERS = [zipped_masks, masks_inside, untidy_folder]
PATTERNS = [pattern, pattern_of_folders, pattern_of_folders_alone]


# ---- The same bytes ----


@pytest.mark.parametrize("kind", [*sources.KINDS, *FOLDERS, *PATTERNS, paths_into_a_zip])
def test_each_kind_of_source_on_s3_packs_as_from_a_disk(server, top, kind):
    server.keys = {ACCESS_KEY: (SECRET_KEY, None)}
    assert_packs_alike(top, kind(top))


@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file_over_http_packs_as_from_a_disk(server, top, kind):
    assert_packs_alike(top, kind(top), f"{server.url}/bucket")
    assert not any(map(is_listing, server.requests))


def test_a_path_into_an_archive_is_percent_encoded_over_http(server, top):
    write_zip(top / "my set.zip", {"é +%41/a/1.jpg": PICTURES[0], "other/2.jpg": PICTURES[1]})
    dataset = stoker.pack(f"{server.url}/bucket/my%20set.zip/%C3%A9%20+%2541", top / "out")
    assert list(dataset.keys) == ["a/1.jpg"]


@pytest.mark.parametrize("is_s3", [False, True])
def test_a_path_into_an_archive_needs_only_the_right_to_that(server, top, is_s3):
    """So it is with a presigned URL, and in a bucket that may not be listed."""
    server.fault = lambda request: None if request.path[-4:] == ".zip" else FAULTS["denies access"]
    url = "s3://bucket" if is_s3 else f"{server.url}/bucket"
    assert_packs_alike(top, paths_into_a_zip(top), url)
    server.fault = lambda request: None if request.path[-4:] == ".tar" else FAULTS["denies access"]
    assert "denies access" in refusal(f"{url}/none.tar/in", top / "out")


@pytest.mark.parametrize("kind", [sources.shuffled_folder, sources.webdataset])
def test_a_part_is_the_same_and_packing_it_again_does_nothing(top, kind):
    command = assert_packs_alike(top, [*kind(top), "--part", "2/3"])
    assert "already holds these" in cli(*command).stdout


def test_a_url_is_appended_once(top):
    for out in "local", "remote":
        stoker.pack(images.write_files(top / "old", {"3/x.jpg": PICTURES[0]}), top.with_name(out))
    command = assert_packs_alike(top, [*sources.folder(top), "--append"])
    assert "already holds these" in cli(*command).stdout


def test_an_output_inside_the_source_is_no_part_of_it(top):
    stoker.pack(*sources.folder(top), top / "local")
    cli("pack", "s3://bucket/in", "s3://bucket/in/packed/out")
    assert images.read_files(top / "in/packed/out") == images.read_files(top / "local")
    assert (
        "already holds these" in cli("pack", "s3://bucket/in", "s3://bucket/in/packed/out").stdout
    )


@pytest.mark.parametrize("kind", [sources.table, sources.masks])
def test_a_local_source_takes_labels_and_masks_from_a_url(top, tmp_path, kind):
    source, flag, path, *_ = kind(top)
    stoker.pack(source, tmp_path / "local", **{flag[2:]: path})
    stoker.pack(source, tmp_path / "remote", **{flag[2:]: f"s3://bucket/{path.name}"})
    assert images.read_files(tmp_path / "remote") == images.read_files(tmp_path / "local")


def test_urls_that_differ_only_in_their_secrets_are_two_files_and_no_secret_shows(server, top):
    source, _, table, *_ = sources.table(top)
    files = {"secret-1": write_zip(top / "in.zip", images.read_files(source)), "secret-2": table}
    cli("pack", files["secret-1"], top / "local", "--labels", table)

    def serve_by_query(handler):
        handler.path = f"/bucket/{files[handler.path.rpartition('=')[2]].name}"
        handler.serve()

    server.fault = lambda _: serve_by_query
    url = server.url.replace("//", "//me:secret@") + "/get/?id=secret-"
    result = cli("pack", f"{url}1", top / "remote", "--labels", f"{url}2")
    assert images.read_files(top / "remote") == images.read_files(top / "local")
    assert f"{server.url}/get/" in result.stderr and "secret" not in result.stderr + result.stdout


@pytest.mark.parametrize(
    ("source", "labels"), [("/in", "/labels.csv"), ("/in", "/in"), ("/in", "")]
)
def test_one_archive_under_two_queries_is_refused(server, top, source, labels):
    paths_into_a_zip(top)
    url = f"{server.url}/bucket/all.zip"
    arguments = [f"{url}{source}?id=1", top / "out", "--labels", f"{url}{labels}?id=2"]
    assert "the same query" in cli("pack", *arguments, status=1).stderr


@pytest.mark.parametrize("gap", ["//", "/./"])
def test_a_url_with_a_name_that_only_a_disk_would_drop_says_so(top, gap):
    images.write_files(top / "in", TREE)
    assert "Leave that out" in cli("pack", f"s3://bucket/in{gap}*", top / "out", status=1).stderr


# ---- Requests ----


def test_a_folder_takes_one_request_for_each_file_and_all_are_under_way_at_once(server, top):
    images.write_files(top / "in", TREE | {f"{n}.txt": b"text" for n in range(7)})
    barriers = {".jpg": threading.Barrier(len(TREE) - 1), ".txt": threading.Barrier(7)}

    def wait_for_the_rest(handler):
        barriers[handler.path[-4:]].wait(HANG_SECONDS)
        handler.serve()

    server.fault = lambda request: None if is_listing(request) else wait_for_the_rest
    cli("pack", "s3://bucket/in/", top / "out", "--threads", "1")
    targets = [request.target for request in server.requests if not is_listing(request)]
    assert len(targets) == len(set(targets)) == len(TREE) - 1 + 7  # one picture is empty


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_takes_one_request_for_each_member(server, top, method):
    files = {f"{n}.png": images.png(images.noise(150, 150, n)) for n in range(12)}
    assert_packs_alike(top, [write_zip(top / "in.zip", files, method)])
    assert len(server.requests) <= len(files) + 4  # its size, its kind, its end and its directory


def large_products(count, size, seed=0):
    """What follows a JPEG's end is kept, but costs nothing to encode."""
    pad = np.random.default_rng(seed).bytes
    return [{"_id": n, "imgs": [PICTURES[0] + pad(size)], "category_id": 1} for n in range(count)]


def test_a_long_stream_is_read_in_a_few_large_ranges(server, top):
    (top / "in.bson").write_bytes(encode(large_products(150, MIB // 4)))
    assert_packs_alike(top, [top / "in.bson"])
    assert len(server.requests) <= 13
    assert sum(request.sent for request in server.requests) < 38 * MIB


def test_a_tar_is_listed_without_fetching_its_large_members(server, top):
    files = {"a/1.jpg": PICTURES[0], "a/.1": bytes(9 * MIB), "b/.2": bytes(9 * MIB)}
    assert_packs_alike(top, [write_tar(top / "in.tar", files | {"b/2.jpg": PICTURES[1]})])
    assert sum(request.sent for request in server.requests) < 3 * MIB


# ---- Failures ----

FAULTS = {
    "gave up": lambda handler: handler.refuse(503, "SlowDown"),
    "failed connection": Handler.reset,
    "denies access": lambda handler: handler.refuse(403, "AccessDenied"),
    "removed from the server": lambda handler: handler.refuse(404, "NoSuchKey"),
}


def assert_stops_and_resumes(server, top, arguments, fault, cause):
    arguments = [*arguments, "--shard-size", "1"]
    cli("pack", *arguments, top.with_name("local"))
    command = ["pack", *at("s3://bucket", top, arguments), top.with_name("remote")]
    server.fault = fault
    stopped = cli(*command, status=1).stderr
    assert cause in stopped and "Pack the same again to resume" in stopped
    assert not any(cause in line for line in warnings(stopped))
    server.fault = lambda _: None
    assert "resuming" in cli(*command).stderr
    assert images.read_files(top.with_name("remote")) == images.read_files(top.with_name("local"))


@pytest.fixture
def one_attempt(monkeypatch):
    monkeypatch.setenv("STOKER_URL_ATTEMPTS", "1")


@pytest.mark.parametrize("cause", FAULTS)
def test_an_image_that_fails_to_come_is_not_skipped(server, top, one_attempt, cause):
    def fault(request):
        return FAULTS[cause] if request.target.endswith("/07.jpg") else None

    assert_stops_and_resumes(server, top, sources.folder(top), fault, cause)


def test_a_member_that_fails_to_come_is_not_skipped(server, top, one_attempt):
    arguments = sources.zip_archive(top)
    with zipfile.ZipFile(arguments[0]) as archive:
        start = archive.getinfo("20/07.jpg").header_offset

    def fault(request):
        return Handler.reset if first_byte(request) == start else None

    assert_stops_and_resumes(server, top, arguments, fault, "failed connection")


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress])
def test_a_stream_that_fails_between_records_has_not_ended(server, top, one_attempt, compress):
    """Its first range ends with a record, and with one of the compressed streams in the file."""
    large = compress(encode(large_products(3, 84_000)))
    size = room = MIB // 4 - len(large)
    for seed in itertools.count():
        last = compress(encode(large_products(1, size, seed)))
        if len(last) == room:
            break
        size += room - len(last)
    (top / "in.bson").write_bytes(large + last + last)

    def fault(request):
        return Handler.reset if first_byte(request) else None

    assert_stops_and_resumes(server, top, [top / "in.bson"], fault, "failed connection")


@pytest.mark.parametrize("name", ["a/no-extension", "a-labels-idx1-ubyte", "labels.csv"])
def test_a_file_that_fails_while_the_source_is_opened_stops_the_run(server, top, one_attempt, name):
    images.write_files(top / "in", {"a/no-extension": PICTURES[0]})
    arguments = idx_file(top) if "idx" in name else sources.table(top)
    server.fault = lambda request: Handler.reset if request.target.endswith(name) else None
    source, *options = at("s3://bucket", top, arguments)
    message = refusal(source, top / "out", *options)
    assert name in message and "failed connection" in message


@pytest.mark.parametrize(
    "body",
    [
        "<ListBucketResult><Contents><Key>in/3/08.jpg</Key><Size>1</Size></Contents>",
        "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        "<ListBucketResult><Contents><Key>in/3/08.jpg</Key></Contents></ListBucketResult>",
        "<html>Sign in</html>",
    ],
)
def test_a_listing_that_is_not_whole_is_refused(server, top, body):
    sources.folder(top)
    server.fault = lambda request: (
        (lambda handler: handler.answer(200, body.encode())) if "token" in request.target else None
    )
    assert "not a whole listing" in refusal("s3://bucket/in", top / "out")


def test_a_listing_that_goes_in_a_circle_is_refused(server, top):
    def fault(request):
        number = int(request.query.get("continuation-token", 0))
        token = f"<NextContinuationToken>{number + 1 if number < 9 else 7}</NextContinuationToken>"
        page = f"<ListBucketResult>{token}</ListBucketResult>" if len(server.requests) < 99 else ""
        return lambda handler: handler.answer(200, page.encode())

    server.fault = fault
    assert "listing never ends" in refusal("s3://bucket/in/", top / "out")


@pytest.mark.parametrize(("folder", "cue"), [(b"a page", "token"), (b"", "list-type")])
def test_a_listing_that_fails_below_an_archives_name_stops_the_run(server, top, folder, cue):
    images.write_files(top / "in.zip/in", TREE)

    def fault(request):
        if request.path.endswith(".zip"):
            return lambda handler: handler.answer(200, folder)
        return FAULTS["denies access"] if cue in request.target else None

    server.fault = fault
    assert "denies access" in refusal("s3://bucket/in.zip/in", top / "out")


def serve_keys(server, keys):
    """Lists keys that no folder could hold. Each has a picture, or has the size 0."""
    entries = (
        f"<Contents><Key>{k}</Key><Size>{size}</Size></Contents>" for k, size in keys.items()
    )
    listing = f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()

    def answer(handler):
        is_picture = handler.path.removeprefix("/bucket/") in keys
        handler.answer(200, PICTURES[0] if is_picture else listing)

    server.fault = lambda _: answer


def test_folder_markers_and_doubled_slashes_in_keys_do_no_harm(server, top):
    size = len(PICTURES[0])
    serve_keys(server, {"in/": 0, "in/a": 0, "in/a//1.jpg": size, "in/./b/2.jpg": size, "in/c/": 0})
    dataset = stoker.pack("s3://bucket/in/", top / "out", strict=True)
    assert (list(dataset.keys), dataset.classes) == (["a/1.jpg", "b/2.jpg"], ["a", "b", "c"])


@pytest.mark.parametrize("other", ["in//a.jpg", "in/a.jpg/b.jpg"])
def test_keys_that_would_hide_each_other_are_refused(server, top, other):
    serve_keys(server, {"in/a.jpg": 1, other: 1})
    assert "s3://bucket/in/a.jpg would be two files" in refusal("s3://bucket/in/", top / "out")


def test_an_image_that_has_become_a_folders_marker_is_refused(server, top):
    """SeaweedFS lists it so, once there is a key below it."""
    serve_keys(server, dict.fromkeys(["in/a.jpg/", "in/a.jpg/b.jpg"], len(PICTURES[0])))
    assert "in/a.jpg/ would be two files" in refusal("s3://bucket/in/", top / "out")


def test_keys_that_a_pattern_does_not_match_do_no_harm(server, top):
    sources.bson_products(top, "a.bson", [3])
    sizes = {"a.bson": (top / "a.bson").stat().st_size, "b": 1, "b/c": 1}
    serve_keys(server, sizes)
    list_keys = server.fault
    server.fault = lambda request: list_keys(request) if request.query.get("prefix") == "" else None
    assert_packs_alike(top, [top / "*.bson"])


@pytest.mark.parametrize("growth", [b"", b"more"])
def test_an_archive_that_is_replaced_meanwhile_stops_the_run(server, top, growth):
    (source,) = sources.zip_archive(top)

    def replace_before_the_members(request):
        if len(server.requests) == 4:
            (top / "new").write_bytes(source.read_bytes()[::-1] + growth)
            (top / "new").replace(source)

    server.fault = replace_before_the_members
    assert "replaced on the server" in refusal("s3://bucket/in.zip", top / "out")


@pytest.mark.parametrize("path", ["in", "in/", "in/*.tar"])
def test_a_folder_over_http_is_refused_with_the_way_out(server, top, path):
    sources.webdataset(top)
    url = server.url.replace("//", "//me:secret@") + f"/bucket/{path}?secret"
    message = refusal(url, top / "out")
    assert "HTTP can't list a folder" in message and "s3://" in message and "secret" not in message


@pytest.mark.parametrize(("path", "status"), [("in", 200), ("in/", 403)])
def test_a_page_that_stands_for_a_folder_is_refused_with_the_way_out(server, top, path, status):
    server.fault = lambda _: lambda handler: handler.answer(status, b"<h1>Index of /in</h1>")
    assert "HTTP can't list a folder" in refusal(f"{server.url}/{path}", top / "out")


@pytest.mark.parametrize("line", ["s3://bucket/i", "s3://bucket/in --labels s3://bucket/in/no.csv"])
def test_a_url_with_nothing_is_named(top, line):
    sources.folder(top)
    source, *options = line.split()
    assert f"{line.split()[-1]}: there is nothing" in refusal(source, top / "out", *options)


def test_a_file_needs_no_right_to_list_and_a_folder_none_to_miss_a_key(server, top):
    sources.folder(top)
    sources.zip_archive(top)
    server.fault = lambda request: FAULTS["denies access"] if is_listing(request) else None
    assert len(stoker.pack("s3://bucket/in.zip", top / "a")) == len(TREE) - 2
    server.fault = lambda request: FAULTS["denies access"] if request.target[-3:] == "/in" else None
    assert len(stoker.pack("s3://bucket/in", top / "b")) == len(TREE) - 2


STALLS = {
    "listing": ("in", is_listing),
    "image": ("in", lambda request: request.target.endswith("07.jpg")),
    "directory": ("in.zip", first_byte),
}


@pytest.mark.parametrize(
    ("stall", "in_python"), [*((stall, False) for stall in STALLS), ("directory", True)]
)
def test_ctrl_c_ends_a_run_that_waits_on_the_server(server, top, monkeypatch, stall, in_python):
    monkeypatch.setenv("STOKER_URL_TIMEOUT", str(2 * HANG_SECONDS))
    sources.folder(top)
    sources.zip_archive(top)
    name, is_stalled = STALLS[stall]
    server.fault = lambda request: Handler.stall if is_stalled(request) else None
    command = python_command("stoker.pack(*sys.argv[1:])") if in_python else ["stoker", "pack"]
    command += [f"s3://bucket/{name}", top / "out"]
    status, _ = signal_when_stalled(server, command, signal.SIGINT)
    assert status == -signal.SIGINT
