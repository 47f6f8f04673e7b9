"""Lets the library ask a Python function for S3 credentials, from any thread."""

import atexit
import datetime as dt
import itertools
import logging
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

from stoker._library import CData, ffi
from stoker._waiting import Remote

Function: TypeAlias = Callable[[], Any]

# Each member of stoker_credentials, with what boto3 and STS call it.
_NAMES = {
    "access_key": ("aws_access_key_id", "AccessKeyId"),
    "secret_key": ("aws_secret_access_key", "SecretAccessKey"),
    "session_token": ("token", "aws_session_token", "SessionToken"),
    "region": ("region_name",),
    "endpoint": ("endpoint_url",),
    "expires": ("Expiration",),
}
_MEMBERS = {name: member for member, others in _NAMES.items() for name in (member, *others)}


def _members(given: Any) -> dict[str, Any]:
    """Its errors show no value, since any may be a secret."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        found = {_MEMBERS[name]: value for name, value in given.items() if name in _MEMBERS}
    elif hasattr(given, "access_key"):
        found = {_MEMBERS[name]: getattr(given, name) for name in _MEMBERS if hasattr(given, name)}
    else:
        found = dict(zip(_NAMES, given, strict=False)) if isinstance(given, tuple) else {}
    if not found:
        raise TypeError(f"credentials must give a dict with some of: {', '.join(_NAMES)}")
    return {member: value for member, value in found.items() if value is not None}


def _fill(struct: CData, given: object) -> list[CData]:
    """Gives the strings that `struct` points at."""
    members = _members(given)
    expires = members.pop("expires", 0)
    struct.expires = int(expires.timestamp() if isinstance(expires, dt.datetime) else expires)
    strings = []
    for member, value in members.items():
        if not isinstance(value, str):
            raise TypeError(f"the credentials' {member} must be a text")
        strings.append(ffi.new("char[]", value.encode()))
        setattr(struct, member, strings[-1])
    return strings


class _Closable(Protocol):
    def close(self) -> None: ...


class Credentials(Remote):
    """Puts a function into data set options. It is called for as long as this object lives."""

    def __init__(self, function: Function, options: CData) -> None:
        self.function = function
        self.raised: BaseException | None = None
        self.is_opening = True  # its exceptions then reach the caller
        # Their threads must not call into an interpreter that is going, so they close at exit.
        self.loaders: weakref.WeakSet[_Closable] = weakref.WeakSet()
        number = next(_numbers)
        _living[number] = self
        options.credentials, options.context = _callback, ffi.cast("void *", number)


_numbers = itertools.count(1)
_living: weakref.WeakValueDictionary[int, Credentials] = weakref.WeakValueDictionary()
_this_thread = threading.local()


def _answer(context: CData, struct: CData) -> bool:
    """True if it fails. A thread that outlives its loader may find the Credentials gone."""
    credentials = _living.get(int(ffi.cast("uintptr_t", context)))
    if credentials is None:
        return True
    try:
        _this_thread.strings = _fill(struct, credentials.function())
    except BaseException as exception:  # noqa: BLE001 (it can't pass through C)
        if credentials.is_opening:
            credentials.raised = exception
        else:
            name = type(exception).__name__
            logging.getLogger("stoker").warning("the credentials function raised %s", name)
        return True
    return False


_callback = ffi.callback("int(void *, stoker_credentials *)", _answer, error=1)


@atexit.register
def _close_loaders() -> None:
    for credentials in list(_living.values()):
        for loader in list(credentials.loaders):
            loader.close()
