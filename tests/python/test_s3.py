"""Credentials, regions and endpoints, against a server that checks signatures."""

import collections
import datetime as dt
import pickle
import shutil

import pytest

import stoker
from servers import ACCESS_KEY, SECRET_KEY, Server, isolate
from support import assert_same, python

URL = "s3://bucket/pets"


@pytest.fixture
def server(pets, tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    shutil.copytree(pets.path, tmp_path / "bucket/pets")
    with Server(tmp_path) as running:
        running.keys = {ACCESS_KEY: (SECRET_KEY, None)}
        monkeypatch.setenv("AWS_ENDPOINT_URL", running.url)
        yield running


@pytest.fixture
def variables(server, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)


def write_aws_file(server, name, text):
    (server.root / ".aws").mkdir(exist_ok=True)
    (server.root / ".aws" / name).write_text(text)


def fixed_keys():
    return {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY}


def test_variables_sign_with_a_session_token(pets, server, variables, monkeypatch):
    server.keys[ACCESS_KEY] = (SECRET_KEY, "a/token==")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a/token==\n")
    assert_same(stoker.Dataset(URL).get(9), pets.dataset.get(9))


def test_a_wrong_region_is_corrected_once(pets, server, variables):
    server.region = "eu-north-1"
    assert_same(stoker.Dataset(URL).get(9), pets.dataset.get(9))
    assert ["us-east-1" in str(request) for request in server.requests].count(True) == 1


def test_a_profile_gives_keys_and_region_and_is_read_again_when_refused(pets, server, monkeypatch):
    def write_keys(token):
        server.keys[ACCESS_KEY] = (SECRET_KEY, token)
        keys = f"aws_access_key_id={ACCESS_KEY}\r\naws_secret_access_key = {SECRET_KEY}\n"
        other = "[default]\naws_access_key_id = OTHER\naws_secret_access_key = other\n"
        write_aws_file(server, "credentials", f"{other}[lab]\n{keys}aws_session_token = {token}")

    write_keys("first")
    server.region = "ap-south-1"
    write_aws_file(server, "config", "# ours\n[profile lab]\nregion = ap-south-1\n")
    monkeypatch.setenv("AWS_PROFILE", "lab")
    dataset = stoker.Dataset(URL)
    assert len(server.requests) == 1
    write_keys("second")
    assert_same(dataset.get(9), pets.dataset.get(9))


@pytest.mark.parametrize(
    ("config", "cause"),
    [("[profile other]", 'no profile "lab"'), ("[profile lab]\nsso_session = x", "boto3")],
)
def test_a_profile_that_cannot_serve_is_refused_before_any_request(
    server, monkeypatch, config, cause
):
    write_aws_file(server, "config", config)
    monkeypatch.setenv("AWS_PROFILE", "lab")
    with pytest.raises(stoker.Error, match=cause):
        stoker.Dataset(URL)
    assert not server.requests


def test_without_credentials_requests_are_anonymous(pets, server, monkeypatch):
    with pytest.raises(stoker.Error, match=r"HTTP 403.*had no credentials"):
        stoker.Dataset(URL)
    server.keys = None
    assert len(stoker.Dataset(URL)) == len(pets.dataset)
    monkeypatch.setenv("AWS_NO_SIGN_REQUEST", "YES")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    stoker.Dataset(URL)
    assert not any("authorization" in request.headers for request in server.requests)


def test_a_refusal_shows_no_key(server, variables, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "TESTTOKEN")
    server.keys[ACCESS_KEY] = ("another", "TESTTOKEN")
    with pytest.raises(stoker.Error, match=r"SignatureDoesNotMatch.*AWS variables") as caught:
        stoker.Dataset(URL)
    assert not any(secret in str(caught.value) for secret in (ACCESS_KEY, SECRET_KEY, "TESTTOKEN"))
    assert len(server.requests) == 1


def test_a_redirect_is_followed_unsigned(pets, server, variables):
    with Server(server.root) as other:
        server.fail(lambda it: it.answer(307, headers={"Location": other.url + it.path}))
        assert_same(stoker.Dataset(URL).get(9), pets.dataset.get(9))
        assert other.requests
        assert ACCESS_KEY not in str(other.requests)


def test_the_function_outranks_variables_and_survives_pickling(pets, variables, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "stale")
    dataset = pickle.loads(pickle.dumps(stoker.Dataset(URL, credentials=fixed_keys)))
    assert_same(dataset.get(9), pets.dataset.get(9))


def test_the_function_is_asked_again_by_a_loader_when_its_keys_are_refused(pets, server):
    frozen = collections.namedtuple("frozen", "access_key secret_key token")
    calls = []

    def current():
        calls.append(server.keys[ACCESS_KEY])
        return frozen(ACCESS_KEY, *calls[-1])

    dataset = stoker.Dataset(URL, credentials=current).subset(range(0, 53, 4))
    server.keys[ACCESS_KEY] = ("second secret", "second token")
    with stoker.Loader(dataset, 1, transform=[stoker.transforms.CenterCrop(8)]) as loader:
        assert len(list(loader)) == len(dataset)
    assert len(calls) == 2


def test_the_function_is_asked_again_when_its_keys_expire(server):
    calls = []

    def expiring():
        calls.append(dt.datetime.now(dt.timezone.utc) + dt.timedelta(hours=len(calls)))
        return fixed_keys() | {"expires": calls[-1]}

    dataset = stoker.Dataset(URL, credentials=expiring)
    while dt.datetime.now(dt.timezone.utc) < calls[0] + dt.timedelta(seconds=2.1):
        server.closing.wait(0.1)
    dataset.get(0)
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("function", "cause"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: SECRET_KEY, TypeError)]
)
def test_a_failing_function_is_the_cause_of_the_error(server, function, cause):
    with pytest.raises(stoker.Error, match="credentials function failed") as caught:
        stoker.Dataset(URL, credentials=function)
    assert isinstance(caught.value.__cause__, cause)
    assert SECRET_KEY not in str(caught.value.__cause__)


def test_python_exits_cleanly_while_a_loader_asks_the_function(server):
    def refuse_records(request):
        if request.is_shard and ACCESS_KEY in str(request) and is_loading.exists():
            return lambda handler: handler.refuse(403, "AccessDenied")
        return None

    is_loading, server.fault, server.keys = server.root / "loading", refuse_records, None
    code = """
        import os, threading, time
        threading.excepthook = lambda _: None  # the training ends in a refusal, or is closed
        asked = threading.Event()
        def keys():
            if os.path.exists(sys.argv[3]):
                asked.set()
                time.sleep(0.1)
            return sys.argv[2], "secret"
        loader = support.training_loader(stoker.Dataset(sys.argv[1], credentials=keys))
        open(sys.argv[3], "w").close()
        def train():
            while not asked.is_set():
                for _ in loader:
                    pass
        threading.Thread(target=train, daemon=True).start()
        asked.wait()
    """
    assert python(code, URL, ACCESS_KEY, is_loading).stderr == ""
