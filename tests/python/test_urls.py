"""Data sets at http:// and https:// URLs, on a server that misbehaves."""

import base64
import os
import pickle
import shutil
import signal
import socket

import pytest

import stoker
from servers import Handler, Server, isolate, make_certificate, signal_when_stalled
from support import (
    assert_same,
    cli,
    python,
    python_command,
    samples,
    training_loader,
    wait_for,
)

PASSING_FAULTS = {
    "HTTP 429": lambda handler: handler.refuse(429, "SlowDown", {"Retry-After": 0}),
    "HTTP 500": lambda handler: handler.refuse(500, "InternalError"),
    "HTTP 503": lambda handler: handler.refuse(503, "SlowDown"),
    "failed connection": Handler.reset,
    "stall": Handler.stall,
    "cut short": lambda handler: handler.serve(cut=0),
}


@pytest.fixture
def server(pets, tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    shutil.copytree(pets.path, tmp_path / "pets")
    with Server(tmp_path) as running:
        yield running


@pytest.fixture
def url(server):
    return f"{server.url}/pets"


def epoch(dataset, **options):
    with training_loader(dataset, **options) as loader:
        return samples(loader)


def first_shard(server):
    return min((server.root / "pets").glob("*.shard"))


def failure(action):
    with pytest.raises(stoker.Error) as caught:
        action()
    return str(caught.value)


def unless_late(make, words):
    """Under a short time limit, a sound answer may miss it too. Any other failure is raised."""

    def attempt():
        try:
            return [make()]
        except stoker.Error as error:
            if words not in str(error):
                raise
        return []

    return wait_for(attempt)[0]


@pytest.mark.filterwarnings("ignore:.*sorted by class")
@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_a_url_gives_the_batches_of_the_path(pets, url, shuffle):
    assert epoch(url, shuffle=shuffle) == epoch(pets.path, shuffle=shuffle)


def test_a_dataset_at_a_url_has_keys_and_labels_and_can_be_pickled(pets, url):
    dataset = pickle.loads(pickle.dumps(stoker.Dataset(url + "/").subset([40, 2])))
    assert list(dataset.keys) == [pets.dataset.keys[40], pets.dataset.keys[2]]
    assert_same(dataset.targets, pets.dataset.targets[[40, 2]])
    assert_same(dataset.get(0), pets.dataset.get(40))


def test_the_command_reads_urls(pets, url):
    cli("verify", url)
    assert f'"records": {len(pets.dataset)}' in cli("info", "--json", url).stdout


def test_one_connection_serves_reads_in_turn(server, url):
    list(stoker.Dataset(url))
    assert len(server.requests) > 50
    assert len({request.port for request in server.requests}) == 1


@pytest.mark.parametrize("cause", PASSING_FAULTS)
def test_a_passing_fault_is_tried_again_and_a_lasting_one_is_named(
    pets, server, url, monkeypatch, cause
):
    if cause == "stall":
        monkeypatch.setenv("STOKER_URL_TIMEOUT", "0.3")
    server.fail(PASSING_FAULTS[cause], times=2)
    assert_same(stoker.Dataset(url).get(0), pets.dataset.get(0))
    monkeypatch.setenv("STOKER_URL_ATTEMPTS", "2")
    server.fail(PASSING_FAULTS[cause])
    dataset = unless_late(lambda: stoker.Dataset(url), "stall")
    message = failure(lambda: dataset.get(0))
    assert cause in message
    assert "after 2 attempts" in message
    assert first_shard(server).name in message


@pytest.mark.parametrize("partly", [{"cut": 0.9}, {"longest": 3000}])
def test_what_a_short_answer_brought_is_not_fetched_again(pets, server, url, partly):
    stoker.Dataset(url).get(5)
    plain = server.take_shard_bytes()
    server.fail(lambda handler: handler.serve(**partly), times=5)
    assert_same(stoker.Dataset(url).get(5), pets.dataset.get(5))
    assert server.take_shard_bytes() == plain


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda handler: handler.serve(ranges=False), "ignores the Range header"),
        (lambda handler: handler.answer(206, b"x", {"Content-Range": "bytes 1-1/2"}), "Range"),
        (lambda handler: handler.refuse(403, "AccessDenied"), "denies access (HTTP 403"),
        (lambda handler: handler.refuse(404, "NoSuchKey"), "not found on the server (HTTP 404"),
        (lambda handler: handler.answer(302, headers={"Location": handler.path}), "without end"),
        (lambda handler: handler.answer(302, headers={"Location": "file:///"}), "won't follow"),
    ],
)
def test_a_lasting_fault_has_its_own_error_and_is_not_skipped(server, url, fault, cause):
    server.fail(fault)
    message = failure(lambda: epoch(url, on_error="skip"))
    assert cause in message
    assert url in message


def test_a_missing_data_set_and_a_closed_port_are_named(server):
    assert "HTTP 404" in failure(lambda: stoker.Dataset(f"{server.url}/absent"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert f"gave up on {host}" in failure(lambda: stoker.Dataset(f"http://{host}/pets"))


@pytest.mark.parametrize("change", [lambda data: data[::-1], lambda data: data + b"more"])
def test_a_replaced_shard_is_named_as_such(server, url, change):
    dataset = stoker.Dataset(url)
    dataset.get(0)
    other = server.root / "other"
    other.write_bytes(change(first_shard(server).read_bytes()))
    other.replace(first_shard(server))
    assert "was replaced on the server" in failure(lambda: dataset.get(1))


def test_the_same_shard_uploaded_again_is_read_on(pets, server, url):
    dataset = stoker.Dataset(url)
    dataset.get(0)
    os.utime(first_shard(server), (1, 1))
    assert_same(dataset.get(1), pets.dataset.get(1))


def test_password_and_query_go_with_each_request_and_into_no_message(server, url):
    secret = url.replace("://", "://me:hunter%402@") + "?token=hunter3"
    dataset = stoker.Dataset(secret)
    dataset.get(0)
    for request in server.requests:
        assert request.target.endswith("?token=hunter3")
        assert (
            request.headers["authorization"] == f"Basic {base64.b64encode(b'me:hunter@2').decode()}"
        )
    shown = [repr(dataset)]
    server.fail(lambda handler: handler.refuse(403, "AccessDenied"))
    shown += [failure(lambda: dataset.get(50)), cli("verify", secret, status=1).stderr]
    shown += [cli("pack", server.root, secret, status=1).stderr]
    assert [text for text in shown if url not in text] == []
    shown += [failure(lambda: stoker.Dataset(secret.replace("%40", "/")))]
    server.fault = lambda _: None
    shown += [cli(command, secret).stdout for command in ("info", "verify")]
    assert not any("hunter" in text for text in shown)


def test_a_redirect_takes_the_password_to_no_other_server(pets, server, url):
    with Server(server.root) as other:
        server.fail(lambda handler: handler.answer(307, headers={"Location": target(handler)}))

        def target(handler):
            return other.url.removeprefix("http:") + handler.path.partition("?")[0]

        dataset = stoker.Dataset(url.replace("://", "://me:hunter2@") + "?token=hunter3")
        assert_same(dataset.get(0), pets.dataset.get(0))
        assert other.requests
        assert not any("authorization" in request.headers for request in other.requests)
        assert "hunter" not in str(other.requests)


def test_tls_is_verified(pets, server, tmp_path, monkeypatch):
    certificate = make_certificate(tmp_path)
    with Server(server.root, certificate) as secure:
        url = f"{secure.url}/pets"
        assert "certificate is not trusted" in failure(lambda: stoker.Dataset(url))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
        assert "absent.pem" in failure(lambda: stoker.Dataset(url))
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate[0]))
        assert epoch(url) == epoch(pets.path)
        secure.fail(lambda handler: handler.answer(302, headers={"Location": server.url}))
        assert "not HTTPS" in failure(lambda: stoker.Dataset(url).get(0))
    with Server(server.root, make_certificate(tmp_path, "DNS:elsewhere.invalid")) as misnamed:
        assert "another host" in failure(lambda: stoker.Dataset(f"{misnamed.url}/pets"))


def test_closing_a_loader_ends_its_stalled_reads(server, url, monkeypatch):
    monkeypatch.setenv("STOKER_URL_TIMEOUT", "1000")  # so that nothing else ends them
    of_other_tests = stoker_threads()
    with unless_late(lambda: training_loader(url, timeout=0.5), "timed out") as loader:
        server.fail(Handler.stall)
        failure(lambda: [list(loader) for _ in range(20)])
        assert stoker_threads() - of_other_tests
    wait_for(lambda: stoker_threads() <= of_other_tests)


def stoker_threads():
    threads = os.listdir("/proc/self/task")
    return {t for t in threads if open_text(f"/proc/self/task/{t}/comm").startswith("stoker")}


def open_text(path):
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""


WAITS = {
    "opening": "dataset()",
    "opening with credentials": "dataset(credentials=dict)",
    "a record": "dataset()[0]",
    "keys": "list(dataset().keys)",
    "labels": "dataset().targets",
    "making a loader": "stoker.Loader(dataset())",
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_the_wait_for_a_silent_server(server, url, wait):
    server.fault = lambda request: (request.is_shard or "opening" in wait) and Handler.stall
    opener = "dataset = lambda **options: stoker.Dataset(sys.argv[1], **options)\n"
    command = python_command(opener + WAITS[wait], url)
    variables = os.environ | {"STOKER_URL_TIMEOUT": "1000"}
    _, errors = signal_when_stalled(server, command, signal.SIGINT, env=variables)
    assert "KeyboardInterrupt" in errors


def test_a_forked_child_reads_while_its_parent_does_with_few_descriptors(url):
    code = """
        import os, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        dataset = stoker.Dataset(sys.argv[1], cache="~/cache")
        loader = support.training_loader(dataset)
        child = os.fork()
        if not child:
            loader = support.training_loader(dataset)
        assert sorted(support.indices(loader)) == list(range(53))
        os._exit(os.waitpid(child, 0)[1] != 0 if child else 0)
    """
    python(code, url)
