"""Asking a JSON service politely: bounded replies, and growing pauses while it is busy."""

import json
from collections.abc import Mapping
from time import sleep
from typing import Any

import httpx

from streetbuild.errors import ImageError, StreetbuildError
from streetbuild.io import storage

MAX_REPLY_BYTES = 64 * 2**20
MAX_PICTURE_BYTES = 128 * 2**20
# A rate limit is counted by the minute, so its pauses outlast one. A failing server gets only the first few.
PAUSES_S = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 60.0)
FAILURE_RETRIES = 2
LONGEST_PAUSE_S = 120.0

_RATE_LIMIT_CODE = 4


class ServiceError(StreetbuildError):
    def __init__(self, message: str, status: int | None = None, code: object = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code  # the service's own, from the reply's body

    @property
    def overloaded(self) -> bool:
        """A smaller question might get an answer."""
        return self.status in (413, 500, 502, 504)


def get_json(url: str, params: Mapping[str, Any] | None = None, token: str | None = None) -> dict[str, Any]:
    pauses_s, failures = iter(PAUSES_S), 0
    while True:
        status, reply, asked_pause_s = _ask(url, params, token)
        fault = reply.get("error") if isinstance(reply, dict) else None
        if status == 200 and isinstance(reply, dict) and not fault:
            return reply
        fault = fault if isinstance(fault, dict) else {}
        # Mapillary serves its rate limit as 403, so the body decides.
        limited = status == 429 or fault.get("code") == _RATE_LIMIT_CODE
        failures += not limited
        transient = limited or status in (None, 200, *storage.TRANSIENT_STATUSES) or fault.get("is_transient")
        pause_s = next(pauses_s, None)
        if not transient or pause_s is None or failures > FAILURE_RETRIES:
            said = str(fault.get("message", reply if status is None else "not the expected JSON"))
            said = " ".join((said.replace(token, "...") if token else said).split())[:200]
            how = "cannot be reached" if status is None else f"answered HTTP {status}"
            advice = "; run the same command later to resume" if transient else ""
            raise ServiceError(f"{storage.redact(url)} {how} ({said}){advice}", status, fault.get("code"))
        sleep(min(max(pause_s, asked_pause_s), LONGEST_PAUSE_S))


def records(reply: Mapping[str, Any], key: str, url: str) -> list[Any]:
    """A reply without its list must never pass for an empty place."""
    if not isinstance(reply.get(key), list):
        raise ServiceError(f"{storage.redact(url)} answered without a `{key}` list")
    return reply[key]


def get_picture(url: object) -> bytes:
    # A service may name a URL only, never a file of ours.
    if not isinstance(url, str) or not storage.is_url(url):
        raise ImageError("the service gives no address for the picture")
    try:
        return storage.read_bytes(url, max_bytes=MAX_PICTURE_BYTES)
    except OSError as error:
        raise ImageError(str(error)) from error


def _ask(url: str, params: Mapping[str, Any] | None, token: str | None) -> tuple[int | None, Any, float]:
    """The status, the parsed body and the pause that was asked for. With no status, the body is the cause."""
    headers = {"Authorization": f"OAuth {token}"} if token else {}
    try:
        with storage.http_client().stream("GET", url, params=params, headers=headers) as response:
            body = storage.bounded_body(response, MAX_REPLY_BYTES)
    except storage.TooLargeError as error:
        raise ServiceError(str(error), 413) from error
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        return None, type(error).__name__, 0.0
    wait = response.headers.get("retry-after", "")
    try:
        reply = json.loads(body)
    except ValueError, RecursionError:
        reply = None
    return response.status_code, reply, float(wait) if wait.isdecimal() else 0.0
