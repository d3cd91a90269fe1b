import csv
import json
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from sphere.core.schemas.fast_buildings import FastBuildings
from sphere.core.schemas.nsi_buildings import NsiBuildings
from sphere.flood.analysis.hazus_flood import HazusFloodAnalysis
from sphere.flood.default_vulnerability import DefaultFloodVulnerability
from sphere.flood.single_value_reader import SingleValueRaster

from streetbuild.commands.export import export
from streetbuild.commands.loss import loss
from streetbuild.errors import InputError
from tests.flood.grids import placed
from tests.flood.town import FOOT_M, assess, grids, run_rows, saved

DEPTHS_FT = {100: [2.5, 4, 9, 3]}


@pytest.fixture
def run(tmp_path):
    buildings = run_rows(
        4,
        occupancy=["RES1", "RES1", "RES2", "COM1"],
        storeys=[1, 2, 1, 4],
        foundation_type=["slab", "basement", "mobile", "slab"],
        first_floor_height_m=[0.3, 1.2, 0.9, 0.0],
        height_m=[5.0, 8.0, 4.0, 14.0],
        ground_elevation_m=3.048,
        datum="NAVD88",
    )
    return saved(tmp_path, buildings)


def test_sphere_computes_our_losses_from_the_fast_export(tmp_path, run):
    export(buildings=run, out=tmp_path / "fast.csv", format="fast")
    table = pd.read_csv(tmp_path / "fast.csv")
    assert table.FoundationType.tolist() == [7, 4, 2, 7] and (table.FirstFloorHt > 0).all()
    assert table.Area[1] == pytest.approx(200 / FOOT_M**2, abs=0.01)

    buildings = FastBuildings(str(tmp_path / "fast.csv"))
    buildings.gdf[["BldgDamageFnID", "CDDF_ID", "IDDF_ID", "InventoryCostUSD"]] = 0
    with SingleValueRaster(grids(tmp_path, DEPTHS_FT)[100]) as grid:
        HazusFloodAnalysis(buildings, DefaultFloodVulnerability(buildings, "R"), grid).calculate_losses()
    np.testing.assert_allclose(
        buildings.building_loss, assess(tmp_path, run, DEPTHS_FT).losses.structure_loss, rtol=2e-3
    )


@pytest.mark.parametrize(
    ("format", "name"), [("fast", "a.csv"), ("nsi", "a.csv"), ("nsi", "a.parquet"), (None, "a.gpkg"), (None, "a.csv")]
)
def test_an_export_read_back_gives_the_same_losses(tmp_path, run, format, name):
    assert export(buildings=run, out=tmp_path / name, format=format).written == 4
    before, after = (assess(tmp_path, source, DEPTHS_FT).losses for source in (run, tmp_path / name))
    pd.testing.assert_frame_equal(after, before, rtol=2e-3)


def test_nsi_codes(tmp_path, run):
    export(buildings=run, out=tmp_path / "nsi.gpkg", format="nsi")
    table = gpd.read_file(tmp_path / "nsi.gpkg")
    assert table.occtype.tolist() == ["RES1-1SNB", "RES1-2SWB", "RES2", "COM1"]
    assert table.found_type.tolist() == ["S", "B", "P", "S"] and (table.ground_elv == 10).all()
    assert NsiBuildings(str(tmp_path / "nsi.gpkg")).gdf.occtype.tolist() == ["RES1", "RES1", "RES2", "COM1"]


@pytest.mark.parametrize(("unit", "per_foot"), [("ft", 1), ("m", FOOT_M)])
def test_fiat_exposure_and_curves_give_our_losses(tmp_path, run, unit, per_foot):
    export(buildings=run, out=tmp_path / "fiat", format="fiat", length_unit=unit, zone="coastal_v")
    exposure = gpd.read_file(tmp_path / "fiat" / "exposure.gpkg")
    assert (tmp_path / "fiat" / "vulnerability.csv").read_text().startswith(f"#UNIT={unit}\n#METHOD,mean,")
    curves = pd.read_csv(tmp_path / "fiat" / "vulnerability.csv", comment="#", index_col=0)
    found = [
        np.interp(depth_ft * per_foot - row.ground_flht, curves.index, curves[row.fn_damage_content])
        * row.max_damage_content
        for depth_ft, row in zip(DEPTHS_FT[100], exposure.itertuples(), strict=True)
    ]
    np.testing.assert_allclose(
        found, assess(tmp_path, run, DEPTHS_FT, zone="coastal_v").losses.contents_loss, rtol=1e-5
    )


@pytest.mark.parametrize("format", ["fast", "nsi", "csv"])
def test_text_never_becomes_a_formula_and_skipped_rows_are_listed(tmp_path, format):
    buildings = run_rows(3, building_id=["=1+1", "@SUM(A1)", "-2+3"], occupancy=["RES1", "RES1", None])
    done = export(buildings=saved(tmp_path, buildings), out=tmp_path / "out.csv", format=format)
    cells = [
        cell for path in tmp_path.glob("out.*") for row in csv.reader(path.read_text().splitlines()) for cell in row
    ]
    assert {"'=1+1", "'@SUM(A1)", "'-2+3"} <= set(cells) and not set(buildings.building_id) & set(cells)
    assert done.skipped.reason.tolist() == ([] if format == "csv" else ["no usable occupancy class"])


def test_a_runs_risk_goes_beside_its_buildings(tmp_path, run):
    depth = grids(tmp_path, dict.fromkeys((10, 100, 500), DEPTHS_FT[100]))
    summary = loss(buildings=run, out=run, depth=depth, depth_unit="ft")
    export(buildings=run, out=tmp_path / "all.gpkg")
    table = gpd.read_file(tmp_path / "all.gpkg")
    assert table.annual_loss.sum() == pytest.approx(summary["annual_loss"], abs=0.01)
    assert (table.geom_type == "Polygon").all() and table.height_m.tolist() == [5, 8, 4, 14]


def test_cityjson_solids_are_closed_face_outwards_and_load_in_cjio(tmp_path):
    court = shapely.box(0, 0, 20, 20).difference(shapely.box(5, 5, 15, 15))
    pair = shapely.MultiPolygon([shapely.box(30, 0, 40, 10), shapely.box(50, 0, 55, 10).reverse()])
    buildings = run_rows(4, height_m=[10, 4, None, 3], ground_elevation_m=2.0)
    buildings.geometry = [*placed(court, pair, shapely.box(60, 0, 70, 9)), None]
    done = export(buildings=saved(tmp_path, buildings), out=tmp_path / "town.city.json")
    assert done.skipped.reason.tolist() == ["no height", "no usable footprint"]
    # In a process of its own, since importing cjio makes `json` round every float.
    reading = "c = cjio.cityjson.reader(open('town.city.json')); print(c.get_epsg(), *c.calculate_bbox()[2::3])"
    printed = subprocess.check_output([sys.executable, "-c", f"import cjio.cityjson; {reading}"], cwd=tmp_path)
    assert list(map(float, printed.split())) == pytest.approx([32615, 2, 12])

    model = json.loads((tmp_path / "town.city.json").read_text())
    assert len(model["CityObjects"]) == 4
    vertices = np.array(model["vertices"]) * model["transform"]["scale"]
    volumes = []
    for solid in (solid for part in model["CityObjects"].values() for solid in part.get("geometry", [])):
        rings = [ring for face in solid["boundaries"][0] for ring in face]
        edges = [(ring[at - 1], ring[at]) for ring in rings for at in range(len(ring))]
        assert len(set(edges)) == len(edges) and set(edges) == {(end, start) for start, end in edges}
        fans = [[ring[0], ring[at - 1], ring[at]] for ring in rings for at in range(2, len(ring))]
        volumes.append(np.linalg.det(vertices[fans]).sum() / 6)
    assert sorted(volumes) == pytest.approx([200, 400, 3000], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out", {}, "give --format"),
        ("out.xlsx", {"format": "fast"}, "must end in .csv"),
        ("out", {"format": "fiat"}, "--length-unit"),
        ("out.json", {"crs": "EPSG:4326"}, "in metres"),
        ("out.json", {"crs": "nowhere"}, "EPSG code"),
        ("run", {"format": "fiat", "length_unit": "m"}, "one of the inputs"),
    ],
)
def test_refusals(tmp_path, run, name, options, cause):
    with pytest.raises(InputError, match=cause):
        export(buildings=run, out=tmp_path / name, **options)
