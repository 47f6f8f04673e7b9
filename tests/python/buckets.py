"""What S3 does beyond reading an object, for the server in servers.py. A bucket is a top folder."""

import base64
import contextlib
import hashlib
import itertools
import re
import threading
from urllib.parse import quote_plus, unquote
from xml.sax.saxutils import escape

SMALLEST_PART = 5 << 20


class RefusedError(Exception):
    """With a status, and S3's name for the error."""


def element(name, *content):
    return f"<{name}>{''.join(map(str, content))}</{name}>"


def md5_tag(data):
    return f'"{hashlib.md5(data).hexdigest()}"'


class Buckets:
    """Each operation takes a request, and gives a status, a body and headers."""

    def __init__(self, root):
        self.root, self.page_size = root, 1000
        self.conditions = "heeded"  # or "ignored", or "refused"
        self.uploads = {}  # by id: the path, and the parts by number
        self._tags, self._ids, self._lock = {}, itertools.count(), threading.Lock()

    def path(self, target):
        return self.root / unquote(target).lstrip("/")

    def tag(self, path, status):
        """What was uploaded has its MD5, and any other file a tag that changes with it."""
        version = f'"{status.st_ino}-{status.st_mtime_ns}"'
        known, tag = self._tags.get(path, (None, None))
        return tag if known == version else version

    def open(self, request):
        """Gives the file and its tag."""
        with self._lock:
            path = self._existing(request.path)
            return path.open("rb"), self.tag(path, path.stat())

    def do(self, request):
        if request.method == "GET":
            operation = self._list_uploads if "uploads" in request.query else self._list
        elif "uploadId" in request.query:
            steps = {"PUT": self._put_part, "POST": self._complete, "DELETE": self._abort}
            operation = steps[request.method]
        else:
            steps = {"PUT": self._put, "POST": self._begin, "DELETE": self._delete}
            operation = steps[request.method]
        if not (self.root / request.path.split("/")[1]).is_dir():
            raise RefusedError(404, "NoSuchBucket")
        self._check_body(request)
        with self._lock:
            return operation(request)

    def _existing(self, target):
        if not self.path(target).is_file():
            raise RefusedError(404, "NoSuchKey")
        return self.path(target)

    def _check_body(self, request):
        digest = hashlib.sha256(request.body).hexdigest()
        if request.headers.get("x-amz-content-sha256", digest) != digest:
            raise RefusedError(400, "XAmzContentSHA256Mismatch")
        md5 = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        if request.body and request.headers.get("content-md5") != md5:
            raise RefusedError(400, "BadDigest")
        if request.method in ("PUT", "POST") and "content-length" not in request.headers:
            raise RefusedError(411, "MissingContentLength")

    def _condition(self, request, name):
        if name in request.headers and self.conditions == "refused":
            raise RefusedError(501, "NotImplemented")
        return request.headers.get(name) if self.conditions == "heeded" else None

    def _match(self, request, name, target):
        if wanted := self._condition(request, name):
            path = self._existing(target)
            if wanted != self.tag(path, path.stat()):
                raise RefusedError(412, "PreconditionFailed")

    def _content(self, request):
        if not (source := request.headers.get("x-amz-copy-source")):
            return request.body
        self._match(request, "x-amz-copy-source-if-match", source)
        data = self._existing(source).read_bytes()
        if span := request.headers.get("x-amz-copy-source-range"):
            first, last = map(int, re.findall(r"\d+", span))
            return data[first : last + 1]
        return data

    def _store(self, path, data):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # a reader keeps what it has opened
        path.write_bytes(data)
        status = path.stat()
        self._tags[path] = f'"{status.st_ino}-{status.st_mtime_ns}"', md5_tag(data)

    def _stored(self, request, data):
        if request.method == "POST" or "x-amz-copy-source" in request.headers:
            tag = md5_tag(data).replace('"', "&quot;")
            return 200, element("Result", element("ETag", tag)), {}
        return 200, "", {"ETag": md5_tag(data)}

    def _put(self, request):
        self._match(request, "if-match", request.path)
        if self._condition(request, "if-none-match") and self.path(request.path).exists():
            raise RefusedError(412, "PreconditionFailed")
        data = self._content(request)
        self._store(self.path(request.path), data)
        return self._stored(request, data)

    def _delete(self, request):
        self._match(request, "if-match", request.path)
        path = self.path(request.path)
        with contextlib.suppress(OSError):
            path.unlink()
            while (path := path.parent).parent != self.root:
                path.rmdir()
        return 204, "", {}

    def _begin(self, request):
        name = f"upload/{next(self._ids)}+"
        self.uploads[name] = request.path, {}
        return 200, element("Result", element("UploadId", name)), {}

    def _parts(self, request):
        path, parts = self.uploads.get(request.query["uploadId"], (None, None))
        if path != request.path:
            raise RefusedError(404, "NoSuchUpload")
        return parts

    def _put_part(self, request):
        data = self._parts(request)[request.query["partNumber"]] = self._content(request)
        return self._stored(request, data)

    def _complete(self, request):
        parts = self._parts(request)
        named = re.findall(r"<PartNumber>(\d+)</PartNumber><ETag>(.*?)<", request.body.decode())
        if any(md5_tag(parts.get(number, b"")) != tag for number, tag in named):
            raise RefusedError(400, "InvalidPart")
        if any(len(parts[number]) < SMALLEST_PART for number, _ in named[:-1]):
            raise RefusedError(400, "EntityTooSmall")
        data = b"".join(parts[number] for number, _ in named)
        self._store(self.path(request.path), data)
        del self.uploads[request.query["uploadId"]]
        return self._stored(request, data)

    def _abort(self, request):
        self._parts(request)
        del self.uploads[request.query["uploadId"]]
        return 204, "", {}

    def _list_uploads(self, request):
        keys = {name: unquote(path).split("/", 2)[2] for name, (path, _) in self.uploads.items()}
        found = [
            element("Upload", element("Key", escape(key)), element("UploadId", name))
            for name, key in keys.items()
            if key.startswith(request.query["prefix"])
        ]
        return 200, element("ListMultipartUploadsResult", *found), {}

    def _entries(self, bucket, prefix, delimiter):
        """Each key's size, or None for a common prefix. An empty folder is a key with a "/"."""
        entries = {}
        for path in (bucket / prefix.rpartition("/")[0]).rglob("*"):
            key = str(path.relative_to(bucket)) + "/" * path.is_dir()
            if not key.startswith(prefix) or (path.is_dir() and any(path.iterdir())):
                continue
            if delimiter and (end := key.find(delimiter, len(prefix))) >= 0:
                entries[key[: end + 1]] = None
            else:
                entries[key] = 0 if path.is_dir() else path.stat().st_size
        return entries

    def _list(self, request):
        query, prefix = request.query, request.query.get("prefix", "")
        entries = self._entries(self.path(request.path), prefix, query.get("delimiter"))
        after = bytes.fromhex(query.get("continuation-token", "")).decode()
        keys = sorted(key for key in entries if key > after)
        page = keys[: min(self.page_size, int(query.get("max-keys", self.page_size)))]
        is_encoded = query.get("encoding-type") == "url"
        encode = (lambda key: quote_plus(key, "/")) if is_encoded else escape
        xml = [element("Prefix", encode(prefix)), element("EncodingType", "url") * is_encoded]
        xml.append(element("IsTruncated", str(page != keys).lower()))
        if page != keys:
            xml.append(element("NextContinuationToken", page[-1].encode().hex()))
        for key in page:
            if entries[key] is None:
                xml.append(element("CommonPrefixes", element("Prefix", encode(key))))
            else:
                size = element("Size", entries[key])
                xml.append(element("Contents", element("Key", encode(key)), size))
        return 200, element("ListBucketResult", *xml), {}
