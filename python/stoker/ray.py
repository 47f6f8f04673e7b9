"""Packs on a Ray cluster. Importing this imports Ray."""

import contextlib
import inspect
import io
import os
import re
import shutil
import socket
import sys
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ray

import stoker
from stoker import _arguments
from stoker._errors import Error

__all__ = ["pack"]

_THREADS = 4  # few enough that a part finds room on a node that has other work
_RETRIES = 5
_SECONDS_TO_STOP = 30
_SECONDS_BETWEEN_TRIES = 0.25
_LOCKED = "another packer is writing to it"
_HOLDS_MORE = "holds these parts already, and other records"
_PART_NAME = re.compile(r"part-[0-9]+-of-([0-9]+)")
_MARK_PREFIX = "driver-"
_S3_FOLDER = re.compile(r"(s3://[^/]+/(?:.*/)?)([^/]+)/*", re.IGNORECASE)


@dataclass(frozen=True)
class _Job:
    """What all parts have in common."""

    source: str
    is_source_found: bool  # by the driver. A URL, a pattern or a folder in an archive is not
    directory: str  # the driver's, from which relative paths start
    work: str  # the folder or the URL that holds the parts
    mark: Path | None  # in a folder: an empty file beside the parts, whose name no other run has
    parts: int
    options: dict[str, Any]

    def folder(self, number: int) -> str:
        # S3 is not searched for a stopped run's parts, so those of another count are replaced.
        return f"{self.work}/part-{number}" + (f"-of-{self.parts}" if self.mark else "")


class _Report(io.StringIO):
    """Stands for a worker's stderr. Of the lines of progress it keeps the last, which sums up."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self.summary = ""

    def write(self, text: str) -> int:
        if text.startswith("stoker: warning: "):
            self.warnings.append(text)
        elif text:
            self.summary = text
        return len(text)


@contextlib.contextmanager
def _working_in(directory: str) -> Iterator[None]:
    """A node need not have the directory, if no path starts from it."""
    before = os.getcwd()
    with contextlib.suppress(OSError):
        os.chdir(directory)
    try:
        yield
    finally:
        os.chdir(before)


def _is_there(path: Path) -> bool:
    """NFS may remember that a name was absent, until the folder around it is listed."""
    if not path.exists():
        for folder in reversed(path.parents):
            with contextlib.suppress(OSError):
                os.listdir(folder)
    return path.exists()


def _check_shared(job: _Job) -> None:
    if job.mark and not _is_there(job.mark):
        missing = f"what the driver wrote in {job.work}"
    elif job.is_source_found and not _is_there(Path(job.source).absolute()):
        missing = job.source
    else:
        return
    raise Error(
        f"the node {socket.gethostname()} doesn't see {missing}. The source and the folder around "
        "the output must be on S3, or on a file system that the driver and all nodes share, at the "
        "same paths"
    )


def _pack_when_free(job: _Job, number: int) -> None:
    """The worker that had this part, of this run or of a killed one, may not have ended yet."""
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while True:
        try:
            stoker.pack(job.source, job.folder(number), part=(number, job.parts), **job.options)
            return
        except Error as error:
            if _LOCKED not in str(error) or time.monotonic() > deadline:
                raise
        time.sleep(_SECONDS_BETWEEN_TRIES)


def _pack_part(job: _Job, number: int) -> tuple[list[str], str, Exception | None]:
    """Runs on a worker. It returns an error, which Ray would wrap in its own type if raised."""
    report, error = _Report(), None
    try:
        with _working_in(job.directory), contextlib.redirect_stderr(report):
            _check_shared(job)
            _pack_when_free(job, number)
    except (Error, ValueError, TypeError, MemoryError) as raised:
        error = raised
    return report.warnings, report.summary, error


def _say(text: str) -> None:
    if sys.stderr is not None:
        print(text, end="", file=sys.stderr, flush=True)


def _collect(task: Any, name: str, said: set[str]) -> None:
    """Passes on a finished part's words. Some warnings come from every part, and are said once."""
    try:
        warnings, summary, error = ray.get(task)
    except ray.exceptions.RayError as cause:
        raise Error(f"{name} failed on Ray. The same call resumes. Ray says: {cause}") from cause
    _say("".join(warning for warning in warnings if warning not in said))
    said.update(warnings)
    if error is not None:
        raise error
    if summary:
        _say(f"{name}: {summary}")


def _pack_parts(job: _Job) -> None:
    remote = ray.remote(_pack_part).options(
        num_cpus=job.options["threads"], max_retries=_RETRIES, scheduling_strategy="SPREAD"
    )
    running: dict[Any, str] = {}
    said: set[str] = set()
    try:
        for number in range(1, job.parts + 1):
            running[remote.remote(job, number)] = f"part {number} of {job.parts}"
        while running:
            (task,), _ = ray.wait(list(running))
            _collect(task, running.pop(task), said)
    finally:
        for task in running:
            ray.cancel(task)
        if running:  # until they stop, their locks would refuse the next call
            ray.wait(list(running), num_returns=len(running), timeout=_SECONDS_TO_STOP)


def _cpus_of_nodes() -> list[int]:
    return [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]


def _parts_at_once(threads: int) -> int:
    return max(sum(cpus // threads for cpus in _cpus_of_nodes()), 1)


def _parts_of_stopped_run(work: Path) -> int:
    """0 if there was none."""
    for path in sorted(work.iterdir(), key=os.path.getmtime, reverse=True):
        if match := _PART_NAME.fullmatch(path.name):
            return int(match[1])
    return 0


@contextlib.contextmanager
def _marked(work: Path) -> Iterator[Path]:
    """Makes the folder of the parts and a new mark in it, and at last removes it if it is empty."""
    mark = work / f"{_MARK_PREFIX}{uuid.uuid4().hex}"
    try:
        work.mkdir(parents=True, exist_ok=True)
        mark.touch()
    except OSError as cause:
        raise Error(f"{work}: can't make the folder of the parts: {cause.strerror}") from None
    try:
        yield mark
    finally:
        with contextlib.suppress(OSError):
            mark.unlink(missing_ok=True)
            work.rmdir()


def _remove_parts(work: Path) -> None:
    """With those of stopped runs. The data set is whole by now, so a failure is only a warning."""
    try:
        for path in list(work.iterdir()):
            if _PART_NAME.fullmatch(path.name):
                shutil.rmtree(path)
            elif re.fullmatch(_MARK_PREFIX + "[0-9a-f]{32}", path.name):
                path.unlink()
    except OSError as cause:
        _say(f"stoker: warning: {work} is no longer needed, but can't be removed: {cause}\n")


def _check_options(options: dict[str, Any]) -> None:
    inspect.signature(stoker.pack).bind_partial(**options)
    if options.pop("part", None) is not None:
        raise ValueError("part doesn't apply on Ray, which packs all the parts. Give parts=n")
    if options.get("append"):
        raise ValueError("append doesn't apply on Ray. Pack to a new folder, and merge the two")


def _work_on_s3(out: str) -> str | None:
    """Where the parts wait, if `out` is a URL. That may hold a password, so it is not repeated."""
    if "://" not in out:
        return None
    if folder := _S3_FOLDER.fullmatch(out):
        return f"{folder[1]}.{folder[2]}.parts"
    raise ValueError("out must be a path that the nodes share, or s3://BUCKET/FOLDER")


def _run(job: _Job, out: str, overwrite: bool) -> Any:
    _pack_parts(job)
    folders = [job.folder(number) for number in range(1, job.parts + 1)]
    try:
        return stoker.merge(folders, out, overwrite=overwrite, remove_parts=not job.mark)
    except Error as error:
        if not overwrite or _HOLDS_MORE not in str(error):
            raise
    # No part is missing here, so the other records are what the caller wants replaced.
    stoker.merge(folders, out, overwrite=True)
    return stoker.merge(folders, out, remove_parts=True)


def pack(
    source: _arguments.Path,
    out: _arguments.Path,
    *,
    parts: int | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Any:
    """Packs a source in parts on Ray, merges them, and gives what `stoker.pack` would.

    Call `ray.init` first. The driver and all nodes must share the source and the folder around
    `out`, or reach them on S3. A part whose worker dies resumes on another. If the call fails or
    the driver dies, the parts stay in a hidden folder beside `out`, and the same call resumes them.

    Args:
        source: A path or URL that the command `stoker pack` takes.
        out: The data set's folder, or an s3:// URL.
        parts: By default, as many as the cluster can pack at once or, unless `out` is on S3, as a
            stopped run had.
        threads: The CPUs that each part reserves and uses. By default 4, or all of a smaller node.
        overwrite: Whether to replace a different data set that is at `out`.
        **options: Those of `stoker.pack`, but for `append` and `part`.
    """
    source = os.fsdecode(_arguments.path("source", source))
    out = os.fsdecode(_arguments.path("out", out))
    parts = _arguments.count_or_automatic("parts", parts)
    threads = _arguments.count_or_automatic("threads", threads)
    overwrite = _arguments.flag("overwrite", overwrite)
    _check_options(options)
    if not source or not out:
        raise ValueError("source and out must not be empty")
    work_on_s3 = _work_on_s3(out)
    if not ray.is_initialized():
        raise RuntimeError('Ray is not connected. Call ray.init(address="auto") first')

    threads = threads or min(max(_cpus_of_nodes(), default=0) or _THREADS, _THREADS)
    # A part that other options left is replaced. One that these left is kept, or resumed.
    options |= {"threads": threads, "overwrite": True}
    new_job = partial(_Job, source, os.path.exists(source), os.getcwd(), options=options)
    if work_on_s3:
        return _run(new_job(work_on_s3, None, parts or _parts_at_once(threads)), out, overwrite)
    # Beside `out`, shards can be linked. Hidden, the folder is no class of a source around it.
    target = Path(os.path.realpath(out))
    work = target.parent / f".{target.name}.parts"
    with _marked(work) as mark:
        # A stopped run's count comes first, so that it resumes on a cluster of another size.
        parts = parts or _parts_of_stopped_run(work) or _parts_at_once(threads)
        merged = _run(new_job(str(work), mark, parts), out, overwrite)
        _remove_parts(work)
    return merged
