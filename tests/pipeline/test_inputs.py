"""Unusable input stops before Ray starts, and before anything is written."""

import sys

import geopandas as gpd
import pandas as pd
import pytest

import streetbuild
from streetbuild.cli import main
from streetbuild.errors import InputError
from streetbuild.pipeline import job
from streetbuild.pipeline.settings import load_settings


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    monkeypatch.setattr(job, "ray_session", lambda: pytest.fail("Ray was started"))


def edit_cameras(change):
    return lambda town: change(pd.read_csv(town["images"])).to_csv(town["images"], index=False)


def drop_crs(town):
    gpd.read_parquet(town["footprints"]).set_crs(None, allow_override=True).to_parquet(town["footprints"])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda town: town["images"].unlink(), "cameras.csv does not exist"),
        (lambda town: town["footprints"].unlink(), "footprints.parquet does not exist"),
        (lambda town: town["footprints"].write_text("text"), "footprints.parquet"),
        (drop_crs, "no CRS"),
        (edit_cameras(lambda rows: rows.drop(columns="lat")), "lat"),
        (edit_cameras(lambda rows: rows.assign(lat=rows["lat"] + 0.01)), "nowhere near"),
        (edit_cameras(lambda rows: rows.assign(lon=rows["lat"], lat=rows["lon"].clip(-90))), "look swapped"),
        (lambda town: town.update(bbox="1,1,2,2"), "no usable footprint in the area"),
        (lambda town: town.update(method="best"), "alignment.method"),
        (lambda town: town.update(dem=town["images"]), "cameras.csv"),
        (lambda town: town.update(depth="100=none.tif"), "--depth-unit"),
        (lambda town: town.update({"depth": "100=none.tif", "depth-unit": "m"}), "none.tif"),
        (lambda town: town.update(model=town["images"].parent), "card.json"),
        (lambda town: town.pop("footprints"), "give --footprints"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(town, spoil, cause, monkeypatch, capsys):
    spoil(town)
    monkeypatch.setattr(sys, "argv", ["streetbuild", "run", *(f"--{name}={value}" for name, value in town.items())])
    with pytest.raises(SystemExit) as stop:
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code == 2 and cause in line
    assert not town["out"].exists()


def test_a_run_whose_files_are_all_missing_fails(town):
    for file in town["images"].parent.glob("*.jpg"):
        file.unlink()
    with pytest.raises(InputError, match=r"no image could be read.*does not exist"):
        streetbuild.run(**town)


def test_the_command_line_overrules_the_job_file_one_setting_at_a_time(tmp_path):
    config = tmp_path / "job.yaml"
    config.write_text("footprints: s3://b/f.parquet\nout: s3://b/o/\nalignment: {method: clip, gps_sd_m: 5}\n")
    settings = load_settings(config, {"method": "instance", "out": None})
    assert (settings.out, settings.alignment.method, settings.alignment.gps_sd_m) == ("s3://b/o", "instance", 5)
    config.write_text("footprints: f\nout: o\nviews: {max_distanse_m: 5}\n")
    with pytest.raises(InputError, match=r"views\.max_distanse_m: there is no such setting"):
        load_settings(config, {})


def test_a_dry_run_counts_the_work_and_writes_nothing(town):
    edit_cameras(lambda rows: rows[:1])(town)
    estimate = streetbuild.run(**town, dry_run=True)
    assert [estimate[name] for name in ("buildings", "images", "tiles", "blocks")] == [16, 1, 2, 2]
    assert estimate["coverage"] == 6 / 16  # three pairs of houses, 17 m apart, are within 50 m
    assert not town["out"].exists()
