"""A server on loopback that serves a folder as HTTP or S3 does, and misbehaves on request."""

import contextlib
import hashlib
import hmac
import os
import re
import socket
import ssl
import struct
import subprocess
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from buckets import Buckets, RefusedError
from support import HANG_SECONDS, run

ACCESS_KEY, SECRET_KEY = "TESTACCESSKEY", "test/secret+key"


def isolate(monkeypatch, home):
    """Takes away every setting that could lead a request off this machine."""
    for name in list(os.environ):
        if re.match(r"AWS_|STOKER_(CACHE|URL|USE_)|SSL_CERT|.*_CA_BUNDLE|.*_PROXY", name.upper()):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))


def point_at(monkeypatch, endpoint):
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)


def signal_when_stalled(server, command, stop, **options):
    """Gives the command's exit status and stderr."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            assert server.stalled.wait(HANG_SECONDS)
            process.send_signal(stop)
            _, errors = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()
    return process.returncode, errors


def signature(secret, method, target, headers, scope):
    """AWS Signature Version 4, over all of `headers`, whose names are in lower case."""
    path, _, query = target.partition("?")
    names = sorted(headers)
    lines = [method, path, "&".join(sorted(query.split("&")))]
    lines += [f"{name}:{headers[name]}" for name in names]
    lines += ["", ";".join(names), headers["x-amz-content-sha256"]]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    message = "\n".join(["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, digest])
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), message]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def make_certificate(folder, subject="IP:127.0.0.1"):
    """Gives the paths of a self-signed certificate and its key."""
    paths = folder / "certificate.pem", folder / "key.pem"
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2"]
    names = ["-subj", "/CN=test", "-addext", f"subjectAltName={subject}"]
    run(["openssl", "req", "-x509", *kind, *names, "-out", paths[0], "-keyout", paths[1]])
    return paths


@dataclass
class Request:
    target: str
    headers: dict
    port: int  # the client's, which tells connections apart
    sent: int = 0
    method: str = "GET"
    body: bytes = field(default=b"", repr=False)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def is_shard(self):
        return ".shard" in self.target


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.record = Request(self.path, headers, self.client_address[1], method=self.command)
        self.record.body = self.rfile.read(int(headers.get("content-length", 0)))
        with self.server.lock:
            self.server.requests.append(self.record)
            fault = self.server.fault(self.record)
        if fault:
            fault(self)
        elif self.is_authorized():
            self.serve()

    def do_PUT(self):
        self.do_GET()

    def do_POST(self):
        self.do_GET()

    def do_DELETE(self):
        self.do_GET()

    def answer(self, status, body=b"", headers=None, cut=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.record.sent = len(body[:cut])
        self.wfile.write(body[:cut])
        self.close_connection = cut is not None

    def refuse(self, status, code, headers=None):
        """Echoes the request, as S3 does."""
        body = f"<Error><Code>{code}</Code><Message>{self.record}</Message></Error>"
        self.answer(status, body.encode(), headers)

    def is_authorized(self):
        server, headers = self.server, self.record.headers
        if server.keys is None:
            return True
        pattern = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        match = re.fullmatch(pattern, headers.get("authorization", ""))
        if not match or match[1] not in server.keys:
            return self.refuse(403, "AccessDenied")
        if match[2].split("/")[1] != server.region:
            return self.refuse(301, "PermanentRedirect", {"x-amz-bucket-region": server.region})
        secret, token = server.keys[match[1]]
        signed = {name: headers[name] for name in match[3].split(";")}
        if signed.get("x-amz-security-token") != token:
            return self.refuse(400, "ExpiredToken")
        if any(name.startswith("x-amz-") for name in headers.keys() - signed.keys()):
            return self.refuse(403, "AccessDenied")
        if signature(secret, self.command, self.path, signed, match[2]) != match[4]:
            return self.refuse(403, "SignatureDoesNotMatch")
        return True

    def serve(self, **how):
        request, buckets = replace(self.record, target=self.path), self.server.buckets
        try:
            if request.method != "GET" or request.query.keys() & {"list-type", "uploads"}:
                status, body, headers = buckets.do(request)
                return self.answer(status, body.encode(), headers)
            file, tag = buckets.open(request)
        except RefusedError as refusal:
            return self.refuse(*refusal.args)
        with file:
            return self.send_file(file, {"ETag": tag}, **how)

    def send_file(self, file, headers, change=bytes, cut=None, longest=None, ranges=True):
        if not ranges or "Range" not in self.headers:
            return self.answer(200, file.read(), headers)
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        size = os.fstat(file.fileno()).st_size
        body = os.pread(file.fileno(), last + 1 - first, first)[:longest]
        if not body:
            return self.answer(416, headers={"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {first}-{first + len(body) - 1}/{size}"
        return self.answer(
            206, change(body), headers, None if cut is None else int(len(body) * cut)
        )

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
        self.close_connection = True

    def stall(self):
        self.server.stalled.set()
        self.server.closing.wait()
        self.close_connection = True


class Server(ThreadingHTTPServer):
    """`fault` gets each request, and gives None or a function that answers it through a Handler.

    With `keys`, which maps access keys to a secret and a token, it checks signatures. `buckets`
    does what S3 does beyond reading, and has the settings for that.
    """

    request_queue_size = 512

    def __init__(self, root, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.requests, self.fault = root, [], lambda _: None
        self.keys, self.region, self.buckets = None, "us-east-1", Buckets(root)
        self.lock, self.stalled, self.closing = threading.Lock(), *(threading.Event() for _ in "12")
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """Clients hang up, on purpose."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        with contextlib.suppress(OSError):
            self.server_close()

    def take_shard_bytes(self):
        """How much of the shards was sent since the last call."""
        with self.lock:
            requests, self.requests = self.requests, []
        return sum(request.sent for request in requests if request.is_shard)

    def fail(self, fault, times=None):
        """Answers the next requests for shards like this, or all of them."""
        left = iter(range(times or 2**62))
        self.fault = lambda request: (
            fault if request.is_shard and next(left, None) is not None else None
        )
