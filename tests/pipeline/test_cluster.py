"""Several Ray nodes, with every input and output on SeaweedFS."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import s3fs

import streetbuild
from streetbuild.errors import InputError, StreetbuildError
from streetbuild.io import storage
from streetbuild.pipeline import lock
from streetbuild.simulation.scene import write_scene
from tests.pipeline.doubles import assert_same_rows, rows_of, run_with, street, write_town
from tests.pipeline.nodes import ROOT, local_cluster
from tests.pipeline.seaweed import BUCKET, SECRET_KEY, Seaweed, wait_until


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    server = Seaweed(tmp_path_factory.mktemp("seaweed"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        patch.setattr("boto3.DEFAULT_SESSION", None)
        try:
            server.start()
            yield server
        finally:
            server.kill()
            s3fs.S3FileSystem.clear_instance_cache()


def copy(source, target):
    for name in storage.files_below(source):
        storage.write_bytes(storage.join(target, name), storage.read_bytes(storage.join(source, name)))
    return target


def test_one_job_at_a_time_holds_a_prefix(s3, monkeypatch):
    monkeypatch.setattr(lock, "RENEW_S", 0.2)
    path = f"s3://{BUCKET}/locked/lock"
    with lock.locked(path), pytest.raises(InputError, match="another job is writing"), lock.locked(path):
        pass
    assert not storage.exists(path)

    monkeypatch.setattr(lock, "LEASE_S", 1)
    storage.write_bytes(path, b'{"job": "lapsed", "machine": "another", "pid": 1}')
    with lock.locked(path) as check, pytest.raises(StreetbuildError, match="has taken"):
        storage.write_bytes(path, b'{"job": "usurper"}')
        wait_until(check, "the loss to be noticed", 60)
    assert b"usurper" in storage.read_bytes(path)


def test_killing_an_actor_a_node_the_server_and_the_driver_loses_and_doubles_nothing(s3, fake, tmp_path, inline):
    # Streets 20 km apart, so that their tiles are no neighbours. They are worked on from north to south.
    names = ["early", "actor", "node", "server", "driver"]
    streets = [street(name, -20_000 * number, east_m=100, count=4) for number, name in enumerate(names)]
    town = write_town(tmp_path / "town", *streets)
    early = run_with(fake, **town, out=tmp_path / "alone")["counts"]["tiles"] - 1  # all but the last street's
    for call in Path(fake.log).iterdir():
        call.unlink()
    inputs, out = copy(tmp_path / "town", f"s3://{BUCKET}/town"), f"s3://{BUCKET}/faults"
    options = {name: f"{inputs}/{path.name}" for name, path in town.items()} | {"out": out, "compute": {"actors": 2}}
    holds = {name: Path(fake.log, f"hold-{name}1") for name in names[1:]}
    for hold in holds.values():
        hold.touch()

    def held_by(name):
        assert driver.poll() is None, (tmp_path / "driver.log").read_text()
        return next((int(pid) for image_id, pid in fake.calls("observe") if image_id == f"{name}1"), None)

    command = [sys.executable, "-m", "tests.pipeline.doubles", json.dumps([{"log": fake.log}, options])]
    with local_cluster(job_server=False) as (environment, kill_node_of), open(tmp_path / "driver.log", "w") as log:
        driver = subprocess.Popen(command, env=environment, cwd=ROOT, stdout=log, stderr=log)
        try:
            os.kill(wait_until(lambda: held_by("actor"), "the first actor"), signal.SIGKILL)
            holds["actor"].unlink()

            kill_node_of(wait_until(lambda: held_by("node"), "the second street"))
            holds["node"].unlink()

            wait_until(lambda: held_by("server"), "the third street")
            s3.kill()
            holds["server"].unlink()
            time.sleep(20)
            s3.start()

            wait_until(lambda: held_by("driver") and len(storage.files_below(f"{out}/stac")) == early, "tiles to land")
            assert json.loads(storage.read_bytes(f"{out}/run.json"))["state"] == "unfinished"
        finally:
            driver.kill()
            driver.wait()
        holds["driver"].unlink()

        resumed = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=900)
        assert resumed.returncode == 0, resumed.stderr
    summary = json.loads(resumed.stdout)
    assert summary["state"] == "complete" and not any(summary["counts"]["skipped"].values())
    assert 0 < summary["work"]["perceive"]["made"] <= 4 and summary["work"]["publish"]["reused"] == early

    loads = len(fake.calls("load"))
    assert run_with(fake, **options)["unchanged"] and len(fake.calls("load")) == loads
    assert_same_rows(copy(out, tmp_path / "copy"), tmp_path / "alone")


def test_a_submitted_job_gives_the_rows_of_a_single_node(s3, tmp_path, inline):
    scene = tmp_path / "scene"
    write_scene(scene, seed=1, kind="coast", length_m=20, width=1024, gps_error_m=1, one_sided=True)
    inputs, out = copy(scene, f"s3://{BUCKET}/scene"), f"s3://{BUCKET}/submitted"
    paths = {"footprints": "footprints.geojson", "images": "cameras.csv"}
    arguments = [f"--{name}={inputs}/{file}" for name, file in paths.items()] + [
        f"--out={out}",
        "--no-gpu",
        "--actors=2",
    ]
    with local_cluster(job_server=True) as (environment, _):
        command = [ROOT / "jobs/submit.sh", "heights.yaml", *arguments]
        sent = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1500)
    assert sent.returncode == 0, sent.stdout + sent.stderr
    assert SECRET_KEY not in sent.stdout + sent.stderr + storage.read_bytes(f"{out}/run.json").decode()

    streetbuild.run(**{name: scene / file for name, file in paths.items()}, out=tmp_path / "alone")
    assert rows_of(tmp_path / "alone")["buildings"]["eave_height_m"].notna().any()
    assert_same_rows(copy(out, tmp_path / "copy"), tmp_path / "alone")
