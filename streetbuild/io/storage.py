"""Files on disk, on S3 and behind URLs."""

import os
import posixpath
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import fsspec
import httpx
from botocore.exceptions import BotoCoreError, ClientError

from streetbuild.errors import InputError

type PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 512 * 2**20
ATTEMPTS = 3
RETRY_PAUSE_S = 0.5
TIMEOUT_S = 30.0
DOWNLOAD_DEADLINE_S = 600.0
TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
# s3fs turns most of botocore's errors into OSError, but not those about credentials and endpoints.
STORAGE_ERRORS = (OSError, BotoCoreError, ClientError)
# Read without credentials, and from AWS even when the user's own buckets are elsewhere.
PUBLIC_BUCKETS = {
    "overturemaps-us-west-2": {
        "anon": True,
        "endpoint_url": "https://s3.us-west-2.amazonaws.com",
        "client_kwargs": {"region_name": "us-west-2"},
    }
}


class TooLargeError(OSError):
    """A file or reply is past its stated limit."""


def is_url(path: PathLike) -> bool:
    return os.fspath(path).lower().startswith(("http://", "https://"))


def is_local(path: PathLike) -> bool:
    return "://" not in os.fspath(path)


def filesystem(path: PathLike) -> tuple[fsspec.AbstractFileSystem, str]:
    """The filesystem that holds a local or s3:// path, and the path within it."""
    path = os.fspath(path)
    if is_local(path):
        return fsspec.filesystem("file", auto_mkdir=True), absolute(path)
    if not path.startswith("s3://"):
        raise InputError(f"{redact(path)} is neither a local path nor an s3:// address")
    options = {
        "endpoint_url": os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
        # Other processes write beside this one, so a remembered listing would go stale.
        "use_listings_cache": False,
        "config_kwargs": {"retries": {"total_max_attempts": ATTEMPTS, "mode": "standard"}},
    }
    store = fsspec.filesystem("s3", **(options | PUBLIC_BUCKETS.get(path.split("/")[2], {})))
    store.retries = 2  # s3fs's own retries multiply botocore's
    return store, path.removeprefix("s3://").rstrip("/")


def absolute(path: PathLike) -> str:
    """A form of the path that means the same in any working directory."""
    return os.path.abspath(os.path.expanduser(path)) if is_local(path) else os.fspath(path)


def join(folder: PathLike, *names: str) -> str:
    return posixpath.join(os.fspath(folder), *names)


def parent(path: PathLike) -> str:
    return posixpath.dirname(absolute(path).rstrip("/"))


def exists(path: PathLike) -> bool:
    store, name = filesystem(path)
    return bool(store.exists(name))


def is_folder(path: PathLike) -> bool:
    store, name = filesystem(path)
    return bool(store.isdir(name))


def files_below(folder: PathLike) -> list[str]:
    """Every file at any depth, relative to the folder, in sorted order."""
    store, name = filesystem(folder)
    return sorted(found[len(name) :].lstrip("/") for found in store.find(name) if not found.endswith("/"))


def redact(url: PathLike) -> str:
    """A URL without the parts that may hold a password, token or signature. Other paths are unchanged."""
    url = os.fspath(url)
    if not is_url(url):
        return url
    return re.sub(r"(?<=://)[^/]*@", "", re.split(r"[?#]", url, maxsplit=1)[0], count=1)


@contextmanager
def reading(path: PathLike, *parser_errors: type[Exception]) -> Iterator[None]:
    """Turn a failure to reach or parse one of the user's inputs into an InputError that names it."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{redact(path)} does not exist") from error
    except (*STORAGE_ERRORS, *parser_errors) as error:
        raise InputError(f"cannot read {redact(path)}: {' '.join(str(error).split())[:300]}") from error


def open_file(path: PathLike, **options: Any) -> Any:
    store, name = filesystem(path)
    # A pipe or a device would never end.
    if is_local(path) and os.path.exists(name) and not os.path.isfile(name):
        raise OSError(f"{name} is not a file")
    return store.open(name, "rb", **options)


def read_bytes(path: PathLike, *, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """A whole file or URL. Any failure is an OSError whose text holds no secret."""
    if is_url(path):
        return _download(os.fspath(path), max_bytes)
    try:
        with open_file(path, cache_type="none") as file:
            if file.size > max_bytes:
                raise TooLargeError(f"{path} is larger than {max_bytes / 2**20:g} MB")
            return bytes(file.read())
    except (BotoCoreError, ClientError, InputError, ValueError) as error:
        raise OSError(f"{path}: {error}") from error


def write_bytes(path: PathLike, data: bytes) -> None:
    """Readers see the old file or the whole new one, never a part."""
    store, name = filesystem(path)
    if not is_local(path):
        store.pipe_file(name, data)
        return
    target = Path(name)
    target.parent.mkdir(parents=True, exist_ok=True)
    # Parquet readers pass over names that start with a dot.
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def bounded_body(response: httpx.Response, max_bytes: int) -> bytes:
    """The body of a streamed reply, given up as soon as it is too long or too slow."""
    url, deadline = redact(str(response.url)), time.monotonic() + DOWNLOAD_DEADLINE_S
    too_large = TooLargeError(f"the reply from {url} is larger than {max_bytes / 2**20:g} MB")
    if int(response.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    for piece in response.iter_bytes():
        body += piece
        if len(body) > max_bytes:
            raise too_large
        if time.monotonic() > deadline:
            raise TimeoutError(f"the reply from {url} took over {DOWNLOAD_DEADLINE_S:g} s")
    return bytes(body)


@cache
def http_client() -> httpx.Client:
    return httpx.Client(timeout=TIMEOUT_S, follow_redirects=True, headers={"User-Agent": "streetbuild"})


def _download(url: str, max_bytes: int) -> bytes:
    for attempt in range(ATTEMPTS):
        time.sleep(RETRY_PAUSE_S * attempt)
        try:
            with http_client().stream("GET", url) as response:
                if response.is_success:
                    return bounded_body(response, max_bytes)
                failure = f"HTTP {response.status_code}"
                if response.status_code not in TRANSIENT_STATUSES:
                    break
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            failure = type(error).__name__  # its text may quote the signed URL
    raise OSError(f"{redact(url)}: {failure}")
