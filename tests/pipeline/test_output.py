import json
from dataclasses import replace
from pathlib import Path

import dask_geopandas
import duckdb
import geopandas as gpd
import jsonschema
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyproj
import pystac
import pytest
import rasterio
import referencing
import shapely

from streetbuild.columns import BUILDINGS, CAMERAS, VIEWS
from streetbuild.errors import InputError
from streetbuild.pipeline.columns import CROP, ELEMENTS, ERRORS
from streetbuild.pipeline.summary import in_words
from tests.io.servers import serving
from tests.pipeline.doubles import (
    CORRUPT,
    FRAME,
    assert_same_rows,
    errors_of,
    jpeg,
    rows_of,
    run_with,
    street,
    write_town,
)

pytestmark = pytest.mark.usefixtures("inline")
ROOT = Path(__file__).parents[2]


def add_footprints(town, shapes):
    more = gpd.GeoDataFrame({"building_id": list(shapes)}, geometry=list(shapes.values()), crs=4326)
    pd.concat([gpd.read_parquet(town["footprints"]), more], ignore_index=True).to_parquet(town["footprints"])


def in_degrees(shape):
    return FRAME.shapes_to_lon_lat(shape)


def test_every_footprint_gets_its_row_and_the_output_opens_everywhere(town, fake):
    bow_tie = in_degrees(shapely.Polygon([(0, 50), (9, 59), (9, 50), (0, 59)]))
    add_footprints(town, {"bow tie": bow_tie, "nothing": None, "far": in_degrees(shapely.box(900, 0, 909, 9))})
    (town["images"].parent / "a1.jpg").write_bytes(CORRUPT)
    (town["images"].parent / "a2.jpg").unlink()
    summary, out = run_with(fake, **town), town["out"]

    assert summary["counts"]["status"] == dict(seen=16, occluded=0, no_imagery=1, invalid_geometry=2, failed=0)  # noqa: C408
    errors = errors_of(out).set_index("item")
    assert errors["kind"].to_dict() == {"a1": "image", "a2": "image", "bow tie": "footprint", "nothing": "footprint"}
    assert "image" in errors["reason"]["a1"] and "does not exist" in errors["reason"]["a2"]
    assert "Skipped: images 2, footprints 2" in in_words(summary)
    cameras = gpd.read_parquet(out / "cameras").set_index("image_id")
    assert sorted(cameras.index[cameras["moved_m"].isna()]) == ["a1", "a2"] and len(cameras) == 8

    buildings = gpd.read_parquet(out / "buildings")
    assert list(buildings.columns) == [*(column.name for column in BUILDINGS), "geometry"]
    assert buildings["building_id"].is_unique and len(buildings) == 19
    assert len(dask_geopandas.read_parquet(out / "buildings").compute(scheduler="sync")) == 19
    assert duckdb.sql(f"select count(distinct building_id) from '{out}/buildings/*.parquet'").fetchall() == [(19,)]

    manifest = json.loads((out / "run.json").read_text())
    assert (manifest["state"], manifest["credits"]) == ("complete", ["Made up"]) and (out / "_SUCCESS").exists()
    collection = pystac.Collection.from_file(out / "stac/collection.json")
    items = list(collection.get_items())
    for part in (collection, *items):
        part.validate()
    assets = {Path(asset.get_absolute_href()) for item in items for asset in item.assets.values()}
    assert assets == {*out.glob("*/*.parquet"), *out.glob("errors/*.csv")}


def test_the_files_validate_against_the_geoparquet_schema(town, fake):
    schema_file = ROOT.parent / "shared/data/formats/geoparquet_1.1/schema.json"
    if not schema_file.exists():
        pytest.skip("the schema is not at hand")
    run_with(fake, **town)
    projjson = referencing.Resource.from_contents(
        json.loads(Path(pyproj.datadir.get_data_dir(), "projjson.schema.json").read_text())
    )
    registry = referencing.Registry(retrieve=lambda uri: projjson)
    files = [*town["out"].glob("buildings/*"), *town["out"].glob("cameras/*")]
    assert len(files) == 4
    for file in files:
        geo = json.loads(pq.read_schema(file).metadata[b"geo"])
        jsonschema.validate(geo, json.loads(schema_file.read_text()), registry=registry)
        assert "covering" in geo["columns"]["geometry"]


def test_measurements_do_not_depend_on_how_the_work_is_cut(tmp_path, fake):
    town = write_town(tmp_path / "town", street("a", 0, east_m=-150, count=20), street("b", 40))
    whole = run_with(fake, **town, out=tmp_path / "whole")
    cut = run_with(fake, **town, out=tmp_path / "cut", block_images=4, tile_zoom=17)
    assert cut["counts"]["blocks"] > 3 * whole["counts"]["blocks"]
    assert_same_rows(tmp_path / "cut", tmp_path / "whole", ignoring=["block_id"])


def test_an_area_gives_its_buildings_the_rows_that_the_whole_gives_them(town, fake, tmp_path):
    run_with(fake, **town)
    run_with(fake, **town | {"out": tmp_path / "area"}, bbox=in_degrees(shapely.box(-70, 5, -40, 30)).bounds)
    whole, area = (rows_of(out)["buildings"].set_index("building_id") for out in (town["out"], tmp_path / "area"))
    assert list(area.index) == ["a0n", "a1n"]
    pd.testing.assert_frame_equal(area, whole.loc[area.index])


def test_known_values_and_terrain_reach_across_tiles_with_no_images(tmp_path, fake):
    town = write_town(tmp_path / "town", street("a", 0, east_m=-400, count=30))
    known = pd.DataFrame({"building_id": [*(f"a{number}n" for number in range(22)), "stranger"]})
    known.assign(first_floor_height_m=np.linspace(1, 1.2, 23)).to_csv(tmp_path / "known.csv", index=False)
    grid = {"crs": 4326, "transform": rasterio.Affine(0.01, 0, -90.02, 0, -0.01, 30.02), "dtype": "float32"}
    with rasterio.open(tmp_path / "dem.tif", "w", width=4, height=4, count=1, **grid) as dem:
        dem.write(np.full((4, 4), 10, np.float32), 1)
    options = {"known": tmp_path / "known.csv", "dem": tmp_path / "dem.tif", "dem_unit": "ft", "datum": "NAVD 88"}
    summary = run_with(fake, footprints=town["footprints"], out=tmp_path / "out", **options)

    tables = rows_of(tmp_path / "out")
    assert tables["cameras"].empty and tables["views"].empty and summary["counts"]["skipped"]["known"] == 1
    rows = tables["buildings"].set_index("building_id")
    assert rows["block_id"]["a29n"] != rows["block_id"]["a0n"]
    assert rows["first_floor_height_m_source"].value_counts().to_dict() == {"known": 22, "imputed": 38}
    assert rows["first_floor_elevation_m"].between(4.04, 4.26).all() and set(rows["datum"]) == {"NAVD88"}


def test_the_imagery_is_compared_with_known_values(town, fake, tmp_path):
    run_with(fake, **town)
    measured = rows_of(town["out"])["buildings"][["building_id", "height_m"]]
    measured.assign(height_m=measured["height_m"] + 0.5).to_csv(tmp_path / "known.csv", index=False)
    summary = run_with(fake, **town, known=tmp_path / "known.csv", overwrite=True)
    assert summary["imagery_against_known"] == {
        "height_m": {"n": 16, "mae_m": 0.5, "bias_m": -0.5, "inside_interval": 0}
    }
    assert "height_m is off by 0.50 m" in in_words(summary)


def test_crops_have_safe_names_and_siglip_loads_only_when_needed(town, fake):
    names = ["../../up", "A/b", "a/B", "x" * 300]
    add_footprints(town, {name: in_degrees(shapely.box(9 * n, 30, 9 * n + 5, 35)) for n, name in enumerate(names)})
    run_with(fake, **town, crops=True)
    views = rows_of(town["out"])["views"]
    assert {town["out"] / name for name in views["crop"]} == set(town["out"].glob("crops/*/*.jpg"))
    assert views["crop"].str.lower().nunique() == 40 and not fake.calls("siglip")

    run_with(replace(fake, detached=True, version="2"), **town, overwrite=True)
    assert len(fake.calls("siglip")) == 1 and not list(town["out"].glob("crops/*/*"))


def test_style_writes_the_elements_of_each_seen_building(tmp_path, fake):
    town = write_town(tmp_path / "town", street("a", 0, count=1))
    run_with(fake, **town, out=tmp_path / "out", style=True)
    elements = pd.read_parquet(tmp_path / "out/elements")
    assert list(elements.columns) == [column.name for column in ELEMENTS]
    assert sorted(elements["building_id"][elements["kind"] == "facade"]) == ["a0n", "a0s"]


def test_no_signature_is_written_and_a_refused_url_is_tried_again(town, fake):
    expired = {"/a3.jpg"}

    def answer(path, query, headers):
        return (403, b"") if path in expired or not query["signature"] else (200, jpeg(0))

    cameras = pd.read_csv(town["images"])
    with serving(answer) as url:
        cameras.assign(file=f"{url}/" + cameras["file"] + "?signature=hidden").to_csv(town["images"], index=False)
        first = run_with(fake, **town, crops=True)
        assert first["first_skipped"][0]["reason"].endswith("/a3.jpg: HTTP 403")
        for file in filter(Path.is_file, town["out"].rglob("*")):
            text = pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else file.read_bytes()
            assert b"hidden" not in text, file

        expired.clear()
        cameras.assign(file=f"{url}/" + cameras["file"] + "?signature=fresh").to_csv(town["images"], index=False)
        second = run_with(fake, **town, crops=True)
    assert (second["work"]["perceive"]["made"], second["counts"]["skipped"]["image"]) == (1, 0)


def test_a_run_in_which_no_image_decodes_fails_and_publishes_nothing(town, fake):
    for file in town["images"].parent.glob("*.jpg"):
        file.write_bytes(CORRUPT)
    with pytest.raises(InputError, match=r"no image could be read.*not an image"):
        run_with(fake, **town)
    assert not list(town["out"].glob("buildings/*")) and not (town["out"] / "_SUCCESS").exists()


def test_the_manual_lists_every_column():
    manual = (ROOT / "docs/outputs.md").read_text()
    for column in (*BUILDINGS, *CAMERAS, *VIEWS, CROP, *ELEMENTS, *ERRORS):
        if not column.name.endswith(("_low", "_high", "_source", "_confidence")):
            assert f"| `{column.name}` | {column.dtype} | {column.meaning} |" in manual
