import json
import shutil
import sys
from dataclasses import replace

import geopandas as gpd
import pandas as pd
import pytest

from streetbuild.cli import main
from streetbuild.errors import InputError
from streetbuild.pipeline import job, publish
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.lock import locked
from streetbuild.pipeline.settings import load_settings
from streetbuild.pipeline.summary import in_words
from tests.pipeline.doubles import CORRUPT, assert_same_rows, errors_of, jpeg, rows_of, run_with, street, write_town

pytestmark = pytest.mark.usefixtures("inline")


def made(summary):
    return {stage: work["made"] for stage, work in summary["work"].items() if work["made"]}


def test_a_finished_job_starts_no_ray_and_loads_no_model(town, fake, monkeypatch):
    (town["images"].parent / "a1.jpg").write_bytes(CORRUPT)
    run_with(fake, **town)
    monkeypatch.setattr(job, "ray_session", lambda: pytest.fail("Ray was started"))
    assert run_with(fake, **town, compute={"actors": 3})["unchanged"]
    assert len(fake.calls("load")) == 1


def test_new_imagery_redoes_only_what_it_touches(tmp_path, fake):
    streets = [street("a", 0, east_m=20), street("b", 900, east_m=20), street("far", 30_000, east_m=100)]
    town = write_town(tmp_path / "town", *streets)
    run_with(fake, **town, out=tmp_path / "out")
    (tmp_path / "out/loss.json").write_text("{}")
    footprints, cameras = street("new", 2, east_m=25, count=2)
    write_town(tmp_path / "town", *streets, (footprints[:0], cameras))

    summary = run_with(fake, **town, out=tmp_path / "out")
    assert made(summary) == {"perceive": 2} | dict.fromkeys(("align", "measure", "describe", "gather", "publish"), 1)
    assert f"Updated the earlier output: 1 of {summary['counts']['tiles']} tiles" in in_words(summary)
    assert [file.parent.name for file in (tmp_path / "out").rglob("loss.json")] == ["superseded"]
    run_with(fake, **town, out=tmp_path / "fresh")
    assert_same_rows(tmp_path / "out", tmp_path / "fresh")


def test_a_replaced_file_is_perceived_again_and_a_deleted_part_comes_back(town, fake):
    run_with(fake, **town)
    (town["images"].parent / "a0.jpg").write_bytes(jpeg(1))
    assert made(run_with(fake, **town))["perceive"] == 1
    next(town["out"].glob("buildings/*")).unlink()
    assert made(run_with(fake, **town)) == {"publish": 1}
    assert len(rows_of(town["out"])["buildings"]) == 16


def test_other_settings_are_refused_until_overwritten_and_then_reuse_the_observations(town, fake, tmp_path):
    run_with(fake, **town)
    changed = {"alignment": {"gps_sd_m": 5}, "block_images": 4, "tile_zoom": 14}
    with pytest.raises(InputError, match=r"alignment.gps_sd_m was 3.0 and is now 5.0.*--overwrite"):
        run_with(fake, **town, **changed)
    with pytest.raises(InputError, match="the version of perception"):
        run_with(replace(fake, version="2"), **town)
    assert (town["out"] / "_SUCCESS").exists()

    (town["out"] / "errors/notes.txt").touch()
    assert "perceive" not in made(run_with(fake, **town, **changed, overwrite=True))
    assert (town["out"] / "errors/notes.txt").exists()
    run_with(fake, **town | {"out": tmp_path / "fresh"}, **changed)
    assert_same_rows(town["out"], tmp_path / "fresh")


def test_a_reader_never_sees_a_moved_building_twice(town, fake, monkeypatch):
    run_with(fake, **town)
    footprints = gpd.read_parquet(town["footprints"])
    footprints.assign(building_id=footprints["building_id"].to_numpy()[::-1]).to_parquet(town["footprints"])
    write_part, seen = publish.write_part, []

    def write_and_read(*arguments):
        write_part(*arguments)
        state = json.loads((town["out"] / "run.json").read_text())["state"]
        ids = pd.read_parquet(town["out"] / "buildings")["building_id"]
        seen.append((state, (town["out"] / "_SUCCESS").exists(), ids.is_unique))

    monkeypatch.setattr(publish, "write_part", write_and_read)
    run_with(fake, **town)
    assert set(seen) == {("unfinished", False, True)}


def test_a_failed_block_is_marked_and_the_next_run_retries_it(town, fake, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("streetbuild.commands.run.Science", lambda models: replace(fake, broken_at="a0n"))
    monkeypatch.setattr(sys, "argv", ["streetbuild", "run", *(f"--{name}={path}" for name, path in town.items())])
    with pytest.raises(SystemExit, match="1"):
        main()
    printed, summary = capsys.readouterr(), json.loads((town["out"] / "run.json").read_text())
    assert "8 seen, 8 failed" in printed.out and "the same command retries" in printed.err
    assert summary["state"] == "failed" and not (town["out"] / "_SUCCESS").exists()
    assert summary["counts"]["status"]["failed"] == summary["counts"]["status"]["seen"] == 8
    (reason,) = errors_of(town["out"])["reason"]
    assert reason.startswith("measure: ValueError: cannot fetch https://host/a.jpg (doubles.py")

    assert made(run_with(fake, **town)) == {"measure": 1, "describe": 1, "gather": 1, "publish": 2}
    assert errors_of(town["out"]).empty
    run_with(fake, **town | {"out": tmp_path / "fresh"})
    assert_same_rows(town["out"], tmp_path / "fresh")


def test_a_worker_with_other_weights_stores_nothing(town, fake):
    driver = Job.of(load_settings(None, town), fake)
    summary = job.run_job(replace(driver, science=replace(fake, version="2")))
    assert "a worker has perception version 2, and the driver 1" in next(iter(summary["failures"].values()))
    assert not (town["out"] / "_work/observations").exists()


def test_format_version_1_is_recognised_and_a_later_one_is_refused_by_name(town, fake):
    run_with(fake, **town)
    manifest = json.loads((town["out"] / "run.json").read_text())
    (town["out"] / "run.json").write_text(json.dumps(manifest | {"format_version": 1}))
    assert run_with(fake, **town)["unchanged"]
    (town["out"] / "run.json").write_text(json.dumps({"format_version": 7}))
    with pytest.raises(InputError, match="has format version 7"):
        run_with(fake, **town, overwrite=True)
    assert len(rows_of(town["out"])["buildings"]) == 16


def test_a_folder_of_the_users_own_is_never_overwritten(town, fake):
    shutil.copytree(town["images"].parent, town["out"] / "buildings")
    with pytest.raises(InputError, match=r"buildings/ but no run\.json"):
        run_with(fake, **town, overwrite=True)
    assert (town["out"] / "buildings/cameras.csv").exists()


def test_two_jobs_cannot_share_a_folder(town, fake):
    with locked(str(town["out"] / "_work/lock")), pytest.raises(InputError, match="another job is writing"):
        run_with(fake, **town)
    assert run_with(fake, **town)["state"] == "complete"
