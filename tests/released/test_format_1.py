"""What users stored with the first release. Commit 521963d wrote `format_1/` in /srv/town: never rewrite it."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import streetbuild
from streetbuild.perception.observation import Observation

STORED = Path(__file__).parent / "format_1"


@pytest.fixture
def town(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    manifest = tmp_path / "run/run.json"
    manifest.write_text(manifest.read_text().replace("/srv/town", str(tmp_path)))
    return tmp_path


def table(folder):
    return pd.read_parquet(folder).set_index("building_id").sort_index()


def floods(town):
    return {"depth": {years: town / f"scene/depth_{years}.tif" for years in (10, 100, 500)}, "depth_unit": "m"}


def test_its_report_shows_every_building_with_its_loss_and_pictures(town):
    page = Path(streetbuild.report(run=town / "run", images=town / "scene/cameras.csv")).read_text()
    assert all(name in page for name in table(town / "run/buildings").index)
    assert "annual_loss" in page and "data:image/" in page


@pytest.mark.parametrize("name", ["all.gpkg", "all.cityjson"])
def test_it_exports(town, name):
    assert streetbuild.export(buildings=town / "run", out=town / name).written == 25


def test_its_values_are_exported_as_they_were_stored(town):
    streetbuild.export(buildings=town / "run", out=town / "all.csv")
    stored, exported = table(town / "run/buildings"), pd.read_csv(town / "all.csv", index_col="building_id")
    lengths = stored.select_dtypes("float").columns
    pd.testing.assert_frame_equal(exported.loc[stored.index, lengths].astype(float), stored[lengths], atol=1e-3)
    assert exported["foundation_type"].to_dict() == stored["foundation_type"].to_dict()


def test_it_is_priced_as_it_was(town):
    streetbuild.loss(buildings=town / "run", out=town / "again", **floods(town))
    before, after = (table(town / name / "losses").filter(like="_loss") for name in ("run", "again"))
    assert before.sum().min() > 0
    pd.testing.assert_frame_equal(after[before.columns], before)


def test_its_observations_open():
    files = [file for file in (STORED / "run/_work/observations").rglob("*") if file.is_file()]
    assert [Observation.from_bytes(file.read_bytes()).width for file in files] == [1024] * 4


def test_it_is_updated(town, shared_ray):
    before, footprints = table(town / "run/buildings"), town / "scene/footprints.geojson"
    outlines = json.loads(footprints.read_text())
    demolished = outlines["features"].pop()["properties"]["building_id"]
    footprints.write_text(json.dumps(outlines))

    # The manual asks for --overwrite when streetbuild's version has changed.
    summary = streetbuild.run(
        footprints=footprints,
        images=town / "scene/cameras.csv",
        out=town / "run",
        overwrite=True,
        views={"max_distance_m": 25},
    )
    after = table(town / "run/buildings")
    assert summary["replaced"] and not summary["failures"]
    assert list(after.index) == list(before.index.drop(demolished))
    assert set(before.columns) <= set(after.columns) and (after["status"] == "seen").sum() >= 4
    assert (town / "run/superseded/loss.json").read_bytes() == (STORED / "run/loss.json").read_bytes()


def test_its_model_gives_the_answer_that_it_gave():
    row = streetbuild.describe(STORED / "scene/images/s00_000.jpg", model=STORED / "model").iloc[0]
    assert row["first_floor_height_m"] == pytest.approx(2.668, abs=0.01)
    assert (row["foundation_type"], row["storeys"]) == ("pier", 1)
