"""`_work/` in the output: observations and checkpoints that later runs reuse, and this run's scratch files."""

import hashlib
import io
import json
import os
import random
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from botocore.exceptions import NoCredentialsError
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from streetbuild.io import storage

type Tables = dict[str, pd.DataFrame]

PATIENCE_S = 120.0
_FINAL_ERRORS = (FileNotFoundError, PermissionError, NoCredentialsError, storage.TooLargeError)
_THREADS = 16
_NONCE_BYTES = 12


class KilledWorkerError(Exception):
    """Too many workers have died doing one thing."""


def patiently[T](path: str, action: Callable[[], T]) -> T:
    """Does something to a path, waiting out an outage of its S3 server with ever longer pauses."""
    deadline, pause_s = time.monotonic() + PATIENCE_S, 0.5
    while True:
        try:
            return action()
        except storage.STORAGE_ERRORS as error:
            if isinstance(error, _FINAL_ERRORS) or not path.startswith("s3://") or time.monotonic() > deadline:
                raise
        time.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(2 * pause_s, 8)


def side_by_side[T](function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """For calls that wait on a network."""
    with ThreadPoolExecutor(_THREADS) as threads:
        return list(threads.map(function, items))


def digest(*parts: Any) -> str:
    """A key for anything that JSON holds. A column of row hashes counts as a set."""

    def of_rows(hashes: pd.Series) -> str:
        return hashlib.sha256(np.sort(hashes.to_numpy(np.uint64)).tobytes()).hexdigest()

    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=of_rows).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Folder:
    """Files below one path, local or on S3."""

    root: str

    def path(self, name: str) -> str:
        return storage.join(self.root, name)

    def refuse_unreachable(self) -> None:
        """Without patience: a server that does not answer at the start is more likely mistyped than down."""
        files, path = storage.filesystem(self.root)
        with suppress(FileNotFoundError):
            files.cat_file(storage.join(path, "run.json"))

    def read(self, name: str) -> bytes:
        files, path = storage.filesystem(self.path(name))
        return patiently(self.root, lambda: files.cat_file(path))

    def find(self, name: str) -> bytes | None:
        try:
            return self.read(name)
        except FileNotFoundError:
            return None

    def write(self, name: str, data: bytes) -> None:
        patiently(self.root, lambda: storage.write_bytes(self.path(name), data))

    def write_json(self, name: str, content: Any) -> None:
        self.write(name, json.dumps(content, indent=1, allow_nan=False).encode())

    def write_table(self, name: str, table: pd.DataFrame, writer: Callable[[Any, str], None]) -> None:
        patiently(self.root, lambda: writer(table, self.path(name)))

    def names(self, folder: str) -> list[str]:
        return patiently(self.root, lambda: storage.files_below(self.path(folder)))

    def remove(self, name: str) -> None:
        files, path = storage.filesystem(self.path(name))
        with suppress(FileNotFoundError):
            patiently(self.root, lambda: files.rm_file(path))

    def remove_folder(self, folder: str) -> None:
        side_by_side(self.remove, [f"{folder}/{name}" for name in self.names(folder)])


@dataclass(frozen=True)
class Store(Folder):
    # A plan holds the images' URLs, which may be signed. Its key is never stored, so no later reader has them.
    secret: bytes = field(default_factory=lambda: AESGCM.generate_key(256), repr=False)

    def save(self, stage: str, key: str, tables: Tables) -> None:
        """Several tables as one file, so that all of them exist or none."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, table in tables.items():
                part = io.BytesIO()
                table.reset_index(drop=True).to_feather(part, compression="zstd")
                archive.writestr(name, part.getvalue())
        self.write(f"{stage}/{key}", buffer.getvalue())

    def has(self, stage: str, key: str) -> bool:
        return self.find(f"{stage}/{key}") is not None

    def load(self, stage: str, key: str, *names: str) -> Tables:
        """Those of the named tables that the checkpoint has."""
        with zipfile.ZipFile(io.BytesIO(self.read(f"{stage}/{key}"))) as archive:
            return {name: pd.read_feather(archive.open(name)) for name in names if name in archive.namelist()}

    def observations(self, images: pd.DataFrame) -> dict[str, bytes]:
        found = side_by_side(self.read, "observations/" + images["observation"])
        return dict(zip(images["image_id"], found, strict=True))

    def seal(self, name: str, data: bytes) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        self.write(f"scratch/{name}", nonce + AESGCM(self.secret).encrypt(nonce, data, name.encode()))

    def unseal(self, name: str) -> bytes:
        sealed = self.find(f"scratch/{name}")
        if sealed is None:
            raise OSError(f"a worker cannot see {self.root}: on a cluster, --out must be on S3 or on a shared disk")
        return AESGCM(self.secret).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], name.encode())

    @contextmanager
    def counting_deaths(self, name: str, most: float = np.inf) -> Iterator[int]:
        """Yields how many workers have died inside this block of code. Only a death leaves the count behind."""
        marker = f"scratch/deaths/{name}"
        deaths = int(self.find(marker) or 0)
        if deaths >= most:
            raise KilledWorkerError(f"the worker died {deaths} times")
        self.write(marker, b"%d" % (deaths + 1))
        try:
            yield deaths
        finally:
            self.remove(marker)
