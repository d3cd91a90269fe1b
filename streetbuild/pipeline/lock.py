"""One job at a time in an output folder. The lock of a job that was killed frees itself."""

import fcntl
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from botocore.exceptions import ClientError

from streetbuild.errors import InputError, StreetbuildError
from streetbuild.io import storage
from streetbuild.pipeline.store import patiently

RENEW_S = 5.0
LEASE_S = 90.0
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


@contextmanager
def locked(path: str) -> Iterator[Callable[[], None]]:
    """Yields a function that raises once the lock is lost."""
    if storage.is_local(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, "ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(f"another job is writing here: it holds {path}") from error
            yield lambda: None
    else:
        lease = _Lease(path)
        lease.take()
        renewing = threading.Thread(target=lease.renew, daemon=True)
        renewing.start()
        try:
            yield lease.check
        finally:
            lease.stopped.set()
            renewing.join()
            with suppress(*storage.STORAGE_ERRORS):
                lease.release()


class _Lease:
    """An object that its holder rewrites every few seconds, each time on condition that nobody else has.

    Whether it has lapsed is told by watching it, so no two clocks need agree.
    """

    def __init__(self, path: str) -> None:
        import boto3

        self._path = path
        self._where = dict(zip(("Bucket", "Key"), path.removeprefix("s3://").split("/", 1), strict=True))
        self._s3 = boto3.client("s3")
        self._holder = {"job": uuid.uuid4().hex, "machine": _machine(), "pid": os.getpid()}
        self._etag: str | None = None
        self._lost = False
        self.stopped = threading.Event()

    def take(self) -> None:
        first_etag, holder = self._current()
        deadline = time.monotonic() + LEASE_S
        self._etag = first_etag
        while self._etag and self._etag == first_etag and not _is_dead(holder) and time.monotonic() < deadline:
            time.sleep(1)
            self._etag, holder = self._current()
        if self._etag not in (first_etag, None) or not patiently(self._path, self._write):
            raise InputError(f"another job is writing here: it holds {self._path}")

    def renew(self) -> None:
        while not self._lost and not self.stopped.wait(RENEW_S):
            with suppress(*storage.STORAGE_ERRORS):
                self._lost = not self._write()

    def check(self) -> None:
        if self._lost:
            raise StreetbuildError(f"another job has taken {self._path}, so this one stops")

    def release(self) -> None:
        if not self._lost and self._write():
            self._s3.delete_object(**self._where)

    def _write(self) -> bool:
        body = json.dumps(self._holder | {"renewal": uuid.uuid4().hex})
        condition = {"IfMatch": self._etag} if self._etag else {"IfNoneMatch": "*"}
        try:
            self._etag = self._s3.put_object(**self._where, Body=body.encode(), **condition)["ETag"]
        except ClientError as error:
            if error.response["Error"]["Code"] not in _LOST_RACE:
                raise _plain(error) from error
            # The write that got there first may be this job's own, whose reply was lost.
            self._etag, holder = self._current()
            return holder.get("job") == self._holder["job"]
        return True

    def _current(self) -> tuple[str | None, dict[str, object]]:
        def read() -> tuple[str | None, dict[str, object]]:
            try:
                found = self._s3.get_object(**self._where)
            except ClientError as error:
                if error.response["Error"]["Code"] == "NoSuchKey":
                    return None, {}
                raise _plain(error) from error
            return found["ETag"], json.load(found["Body"])

        return patiently(self._path, read)


def _plain(error: ClientError) -> OSError:
    """As the errors that `patiently` tells apart."""
    kinds = {403: PermissionError, 404: FileNotFoundError}
    return kinds.get(error.response["ResponseMetadata"]["HTTPStatusCode"], OSError)(str(error))


def _machine() -> str:
    """Process ids mean the same wherever this does. Containers may share a host name, but not a namespace."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.readlink('/proc/self/ns/pid')}"
    return f"{socket.gethostname()} {uuid.getnode()}"


def _is_dead(holder: dict[str, object]) -> bool:
    if holder.get("machine") != _machine():
        return False
    try:
        os.kill(int(str(holder["pid"])), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
