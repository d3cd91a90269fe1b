"""A real S3 server on loopback, which a test can kill and bring back."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import boto3
import pytest
from botocore.config import Config

from streetbuild.io.storage import STORAGE_ERRORS

ROOT = Path(__file__).parents[2]
BUCKET, ACCESS_KEY, SECRET_KEY = "town", "test-access-key", "test-secret-key"


def wait_until(condition, what, timeout_s=240):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.3)
    return found


class Seaweed:
    def __init__(self, folder):
        program = shutil.which("weed", path=f"{ROOT}/.tools/seaweedfs/bin{os.pathsep}{os.environ['PATH']}")
        if not program:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("SeaweedFS is not installed; .ci/run installs it")
        identity = {"name": "test", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
        names = [f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")]
        with ExitStack() as stack:
            ports = {
                name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names
            }
        self._folder = folder
        self._command = [
            *(program, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-master.raftHashicorp"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        self._client = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1").client(
            "s3", endpoint_url=self.environment["AWS_ENDPOINT_URL"], config=Config(retries={"total_max_attempts": 1})
        )

    def start(self):
        with open(self._folder / "log", "ab") as log:
            self._process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        wait_until(self._takes_writes, "SeaweedFS", 240)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _takes_writes(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()[-2000:]
        try:
            if not self._client.list_buckets().get("Buckets"):
                self._client.create_bucket(Bucket=BUCKET)
            return self._client.put_object(Bucket=BUCKET, Key="probe", Body=b"probe")
        except STORAGE_ERRORS:
            return False
