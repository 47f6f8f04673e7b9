"""Data sets on a real S3 server, SeaweedFS, which checks signatures."""

import datetime as dt
import html
import http.client
import json
import os
import re
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from urllib.parse import quote

import pytest

import images
import sources
import stoker
from servers import ACCESS_KEY, SECRET_KEY, isolate, point_at, signature
from support import HANG_SECONDS, assert_same, cli, reserved_port, samples, training_loader

if os.environ.get("STOKER_FRAMEWORKS") != "1":
    pytest.skip("STOKER_FRAMEWORKS is not 1", allow_module_level=True)

FOLDERS = ["pets", "a b/day=1+2&3/é~(100%41)#?"]
PORTS = [
    f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
]


def ask(host, method, target, body=b""):
    """Gives the status and the body."""
    now = dt.datetime.now(dt.timezone.utc)
    scope = f"{now:%Y%m%d}/us-east-1/s3/aws4_request"
    headers = {
        "host": host,
        "x-amz-content-sha256": "UNSIGNED-PAYLOAD",
        "x-amz-date": f"{now:%Y%m%dT%H%M%SZ}",
    }
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, SignedHeaders={';'.join(headers)}, "
        f"Signature={signature(SECRET_KEY, method, target, headers, scope)}"
    )
    with closing(http.client.HTTPConnection(host, timeout=HANG_SECONDS)) as server:
        server.request(method, target, body, headers)
        answer = server.getresponse()
        return answer.status, answer.read()


def put(host, path, body=b""):
    """Gives whether the server took it."""
    with suppress(OSError):
        return ask(host, "PUT", quote(path), body)[0] in (200, 409)
    return False


def start(folder, ports):
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identities = [
        {"name": "tester", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": ["Read:public"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    command = ["weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=64"]
    command += ["-volume.minFreeSpace=0", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    command += [f"{flag}={port}" for flag, port in zip(PORTS, ports, strict=True)]
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with (folder / "log").open("w") as log:
        return subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)


@pytest.fixture(scope="module")
def ports():
    with ExitStack() as stack:
        yield [stack.enter_context(reserved_port()) for _ in PORTS]


@pytest.fixture(scope="module")
def host(pets, ports, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    host = f"127.0.0.1:{ports[0]}"
    files = {path.name: path.read_bytes() for path in pets.path.iterdir()}
    uploads = {"/private": b"", "/public": b""}
    for place in ["public", *(f"private/{name}" for name in FOLDERS)]:
        uploads |= {f"/{place}/{name}": data for name, data in files.items()}
    uploads |= {f"/private/lost/{name}": data for name, data in files.items() if ".shard" in name}
    # These sort first, and push the shards onto a listing's second page.
    uploads |= {f"/private/lost/-{number}": b"" for number in range(1000)}
    with start(folder, ports) as server:
        try:
            deadline = time.monotonic() + HANG_SECONDS
            for path, data in uploads.items():
                while not put(host, path, data):
                    is_starting = server.poll() is None and time.monotonic() < deadline
                    assert is_starting, (folder / "log").read_text()
                    time.sleep(0.2)
            yield host
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def variables(host, tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    point_at(monkeypatch, f"http://{host}")


@pytest.mark.parametrize("folder", FOLDERS)
def test_s3_gives_the_same_bytes_as_the_disk(pets, tmp_path, folder):
    url = f"s3://private/{folder}"
    dataset = stoker.Dataset(url, cache=tmp_path / "cache")
    with training_loader(dataset) as remote, training_loader(pets.path) as local:
        assert samples(remote) == samples(local)
    assert list(dataset.keys) == list(pets.dataset.keys)
    cli("verify", url)


def test_a_wrong_secret_is_refused(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(stoker.Error, match="HTTP 403 SignatureDoesNotMatch"):
        stoker.Dataset("s3://private/pets")


def test_only_a_public_bucket_opens_without_credentials(pets, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert_same(stoker.Dataset("s3://public").get(7), pets.dataset.get(7))
    with pytest.raises(stoker.Error, match="had no credentials"):
        stoker.Dataset("s3://private/pets")


def test_a_missing_folder_is_not_found():
    with pytest.raises(stoker.Error, match="HTTP 404 NoSuchKey"):
        stoker.Dataset("s3://private/absent")


def fetched(host, folder):
    """The objects under a folder of the bucket "private", by the tests' own requests."""
    prefix = quote(f"{folder}/", safe="")
    _, listing = ask(host, "GET", f"/private/?list-type=2&prefix={prefix}")
    keys = [html.unescape(key) for key in re.findall("<Key>(.*?)</Key>", listing.decode())]
    return {key[len(folder) + 1 :]: ask(host, "GET", quote(f"/private/{key}"))[1] for key in keys}


def test_a_source_on_s3_packs_as_its_local_copy(host, tmp_path):
    assert all(put(host, f"/private/a b+é/in/{key}", data) for key, data in sources.TREE.items())
    cli("pack", images.write_files(tmp_path / "in", sources.TREE), tmp_path / "local")
    cli("pack", "s3://private/a b+é/in", tmp_path / "remote")
    assert images.read_files(tmp_path / "remote") == images.read_files(tmp_path / "local")


def test_parts_are_packed_merged_and_removed_on_s3(host, tmp_path):
    (source,) = sources.splits(tmp_path)
    folder = f"made/{FOLDERS[1]}"
    for top in [tmp_path / "local", f"s3://private/{folder}"]:
        parts = [f"{top}/part-{k}" for k in (1, 2)]
        for k, part in enumerate(parts, 1):
            stoker.pack(source, part, part=(k, 2), shard_size=sources.SHARD_SIZE)
        stoker.merge(parts, f"{top}/merged", remove_parts=True)
    assert fetched(host, folder) == images.read_files(tmp_path / "local") != {}


def test_large_shards_are_uploaded_appended_to_copied_and_replaced(host, tmp_path):
    large = [{"data": bytes(range(251)) * 36000}]
    for top in [tmp_path, "s3://private/large"]:
        stoker.pack(large, f"{top}/first")
        stoker.pack([{"data": b"small"}], f"{top}/first", append=True)
        stoker.merge([f"{top}/first"], f"{top}/copy")
        stoker.pack([{"data": b"other"}], f"{top}/first", overwrite=True)
    assert fetched(host, "large") == images.read_files(tmp_path)


def test_records_are_unpacked_to_s3(host, tmp_path):
    stoker.pack(
        [{"key": f"{folder}/x", "data": b"1", "n": 1} for folder in FOLDERS], tmp_path / "set"
    )
    for out in [tmp_path / "files", "s3://private/files"]:
        cli("unpack", tmp_path / "set", out)
    assert fetched(host, "files") == images.read_files(tmp_path / "files") != {}


def test_a_dead_packers_lock_is_taken_over(host, tmp_path):
    assert put(host, "/private/locked/.stoker-lock", b"another 100 7\n")
    for out in [tmp_path, "s3://private/locked"]:
        stoker.pack([{"number": 1}], out)
    assert fetched(host, "locked") == images.read_files(tmp_path)


def test_repair_lists_the_shards_of_a_lost_manifest(pets, tmp_path):
    cli("repair", "s3://private/lost", tmp_path / "mended", status=3)
    assert list(stoker.Dataset(tmp_path / "mended").keys) == list(pets.dataset.keys)
