import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from streetbuild.errors import InputError
from streetbuild.flood import inventory
from tests.flood.grids import write_grid
from tests.flood.town import FOOT_M, assess, fast_rows, grids, run_rows, saved


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"depth_unit": None}, "never guessed"),
        ({"depth_unit": "cm"}, "--depth-unit"),
        ({"depth": []}, "at least one raster"),
        ({"depth": ["grid.tif"]}, "100=grid.tif"),
        ({"depth": ["100=a.tif", "100.0=b.tif"]}, "twice"),
        ({"depth": ["0.01=a.tif"]}, "greater than or equal to 1"),
        ({"depth": ["100=absent.tif"]}, "absent.tif"),
        ({"zone": "lake"}, "riverine"),
        ({"discount_rate": 3}, "--discount-rate"),
        ({"unit_cost": ["HOUSE=5"]}, "HOUSE"),
        ({"unit_cost": "nan"}, "--unit-cost"),
        ({"curve_region": "Europe"}, "--curves"),
    ],
)
def test_bad_options_are_refused_by_name(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        assess(tmp_path, fast_rows(), {100: 1}, **options)


@pytest.mark.parametrize(
    ("buildings", "cause"),
    [
        (fast_rows(2, FltyId=7), "row 3.*ids must be unique"),
        (fast_rows().drop(columns="Occ"), "no column occupancy"),
        (fast_rows().drop(columns="FirstFloorHt"), "no floor heights"),
        (fast_rows(Longitude=700_000), "projected"),
        (fast_rows(Longitude=10), "misses every building"),
        (fast_rows(0), "no buildings"),
        (run_rows(first_floor_quantiles_m="[1, 2]"), "list of 10"),
    ],
)
def test_bad_buildings_are_refused_by_name(tmp_path, buildings, cause):
    with pytest.raises(InputError, match=cause):
        assess(tmp_path, buildings, {100: 1})


def test_a_grid_that_contradicts_its_options_is_refused(tmp_path):
    with pytest.raises(InputError, match="values are in metre, but --depth-unit is ft"):
        assess(tmp_path, fast_rows(), depth=grids(tmp_path, {100: 1}, unit="metre"))
    with pytest.raises(InputError, match="elevations as --surface"):
        assess(tmp_path, fast_rows(2), {100: [1555, -9999]})


def test_water_surface(tmp_path):
    buildings = run_rows(4, ground_elevation_m=[-2, 0.5, 3, None], datum="NAVD88")
    surface = grids(tmp_path, {100: [-1, 1, 1, 1]}, crs="EPSG:32615+5703")
    losses = assess(tmp_path, buildings, surface=surface, depth_unit="m").losses
    np.testing.assert_allclose(losses.depth_m, [1, 0.5, 0, np.nan])
    assert losses.reason[3] == "no ground elevation" and np.isnan(losses.structure_loss[3])


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({}, {"datum": "NAVD88"}, "no building has a ground elevation"),
        ({"ground_elevation_m": 1, "datum": "NGVD 1929"}, {"datum": "NAVD88"}, "NAVD88, but ground.*NGVD29"),
        ({"ground_elevation_m": 1, "datum": "NAVD88"}, {}, "states no vertical datum"),
        ({"ground_elevation_m": 1}, {"datum": "NAP"}, "--ground-datum NAP"),
        ({"ground_elevation_m": 1600}, {"datum": "NAP", "ground_datum": "nap"}, "over 100 m from the ground"),
    ],
)
def test_a_water_surface_needs_ground_on_its_datum(tmp_path, columns, options, cause):
    with pytest.raises(InputError, match=cause):
        assess(tmp_path, run_rows(**columns), surface=grids(tmp_path, {100: 9}), **options)


def test_a_masked_out_footprint_is_wet_but_a_point_there_is_dry(tmp_path):
    values = np.full((50, 50), 2.0)
    values[19:31, 19:31] = -9999
    depth = {100: write_grid(tmp_path / "masked.tif", values)}
    assert assess(tmp_path, run_rows(), depth=depth).losses.depth_m[0] == pytest.approx(2 * FOOT_M)
    assert assess(tmp_path, fast_rows(), depth=depth).losses.depth_m[0] == 0


def test_a_row_of_totals_is_no_building(tmp_path):
    buildings = pd.concat([fast_rows(), pd.DataFrame({"FltyId": ["Total"], "Cost": 100_000})])
    assert assess(tmp_path, buildings, {100: 1}).summary["buildings"] == 1


def test_swapped_return_periods_are_pointed_out(tmp_path):
    assert any("less water" in note for note in assess(tmp_path, fast_rows(), {10: 5, 100: 1}).summary["notes"])


@pytest.mark.parametrize("name", ["nsi.csv", "nsi.parquet", "nsi.gpkg"])
def test_an_inventory_row_equals_the_same_fast_row(tmp_path, name):
    fast = fast_rows(2, NumStories=[2, 1.5], FoundationType=[4, 7], ContentCost=9000)
    nsi = pd.DataFrame({"fd_id": [1, 2], "occtype": ["RES1-2SWB", "RES1-SLNB"], "found_type": ["B", "S"]})
    nsi = nsi.assign(
        num_story=2, sqft=1000, found_ht=1, val_struct=1e5, val_cont=9000, x=fast.Longitude, y=fast.Latitude
    )
    if name.endswith("gpkg"):
        gpd.GeoDataFrame(nsi, geometry=gpd.points_from_xy(nsi.x, nsi.y), crs=4326).to_crs(5070).to_file(tmp_path / name)
    else:
        (nsi.to_csv if name.endswith("csv") else nsi.to_parquet)(tmp_path / name, index=False)
    expected, found = (assess(tmp_path, source, {100: [3, 3]}).losses for source in (fast, tmp_path / name))
    pd.testing.assert_frame_equal(found.drop(columns="building_id"), expected.drop(columns="building_id"))


def test_own_curves_take_the_narrowest_match_and_are_zero_below_their_first_depth(tmp_path):
    (tmp_path / "curves.csv").write_text(
        "occupancy,foundation_type,depth_ft,structure_percent,contents_percent\n"
        "RES1,pier,0,40,0\nRES1,pier,4,80,0\nRES,,2,40,60\nRES,,0,20,20\n"
    )
    buildings = fast_rows(5, Occ=["RES1", "RES1", "RES2", "RES1", "COM1"], FoundationType=[7, 2, 2, 7, 7])
    losses = assess(tmp_path, buildings, {100: [2, 2, 9, 0.9, 2]}, curves=tmp_path / "curves.csv").losses
    assert losses.structure_loss[:4].tolist() == pytest.approx([30_000, 50_000, 40_000, 0])
    assert losses.contents_loss[0] == pytest.approx(20_000) and losses.reason[4] == "no damage curve"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("occupancy,depth,structure,contents\nall,0,0,0\n", "unit is never guessed"),
        ("occupancy,depth_m,structure,contents\nall,0,20,0\n", "structure_percent"),
        ("occupancy,depth_m,structure,contents\nhut,0,0,0\n", "hut"),
        ("occupancy,depth_m,structure,contents\nall,1,0,0\nall,1,1,1\n", "row 3.*already has"),
        ("occupancy,depth_m,structure,contents\nall,0,0,0\nall,1,,1\n", "row 3.*needs a value"),
        ("Type,Flood depth [m],Asia_Mean,Europe_Mean\nResidential buildings,0,0,0\n", "one of asia, europe"),
    ],
)
def test_bad_curves_are_refused_by_name(tmp_path, text, cause):
    (tmp_path / "curves.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        assess(tmp_path, fast_rows(), {100: 1}, curves=tmp_path / "curves.csv")


def test_a_rerun_replaces_its_own_files_and_a_refusal_keeps_them(tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "CHUNK_ROWS", 1)
    assess(tmp_path, run_rows(3, block_id="a"), {100: [1, 1, 1]})
    (tmp_path / "out" / "risk" / "_mine.txt").write_text("keep")
    assert len(assess(tmp_path, fast_rows(), {100: 1}).risk) == 1

    def files():
        return {path.name + path.parent.name: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}

    before = files()
    assert len(before) == 4
    with pytest.raises(InputError):
        assess(tmp_path, fast_rows(Longitude=10), {100: 1})
    assert files() == before


def test_command_line_reports_and_a_small_input_starts_no_ray(tmp_path):
    program = "import sys, atexit, streetbuild.cli as c; atexit.register(lambda: print('ray' in sys.modules)); c.main()"
    arguments = ["--buildings", saved(tmp_path, fast_rows()), "--out", tmp_path / "out", "--depth-unit", "ft"]
    arguments += ["--depth", f"100={grids(tmp_path, {100: 1})[100]}", "--unit-cost", "900", "--raise-m", "1"]
    done = subprocess.run([sys.executable, "-c", program, "loss", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "100-year flood: 1 wet" in done.stdout and "riverine, the default" in done.stdout
    assert done.stdout.endswith("False\n")
