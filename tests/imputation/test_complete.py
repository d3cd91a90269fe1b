import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from streetbuild.errors import InputError
from streetbuild.geometry.frame import LocalFrame
from streetbuild.imputation import donors
from streetbuild.imputation.agreement import summarise
from streetbuild.imputation.complete import complete
from streetbuild.imputation.ground import add_ground, ground_at

FRAME = LocalFrame(-81.0, 26.4)
FLOOR = "first_floor_height_m"
LENGTHS = [FLOOR, "eave_height_m", "height_m"]
CLASSES = ["storeys", "foundation_type", "building_type"]


def town(count, seed=0):
    """Footprints and their truth. New houses are raised, narrow ones are mobile, and storeys vary by district."""
    random = np.random.default_rng(seed)
    east, north = np.array(np.divmod(np.arange(count), 25)) * 25.0
    year, mobile = random.integers(1940, 2020, count), random.uniform(size=count) < 0.15
    raised = ~mobile & (random.uniform(size=count) < np.where(year > 1985, 0.85, 0.1))
    floor_m = np.select([mobile, raised], [0.6, 2.2], 0.1) + random.uniform(0, 0.6, count)
    storeys = np.where(
        mobile, 1, np.round(2 + np.sin(east / 90) * np.cos(north / 130) + random.normal(0, 0.3, count)).clip(1)
    )
    eave_m = floor_m + storeys * random.uniform(2.7, 3.2, count)
    truth = pd.DataFrame(
        {
            "building_id": [f"{number:05}" for number in range(count)],
            FLOOR: floor_m,
            "eave_height_m": eave_m,
            "height_m": eave_m + np.where(mobile, 0.4, random.uniform(0, 3, count)),
            "storeys": storeys,
            "foundation_type": np.select([mobile, raised], ["mobile", "pier"], "slab"),
            "building_type": np.where(mobile, "mobile_home", "residential"),
        }
    )
    boxes = shapely.box(
        east, north, east + np.where(mobile, 4.5, random.uniform(8, 11, count)), north + random.uniform(9, 13, count)
    )
    facts = {"building_id": truth.building_id, "year_built": year}
    return gpd.GeoDataFrame(facts, geometry=FRAME.shapes_to_lon_lat(boxes), crs=4326), truth


def run(buildings, known=None, **options):
    known = None if known is None else pd.DataFrame(known)
    return complete(buildings, buildings.building_id, known=known, **options).buildings


def measured(footprints, **values):
    """The first building with values from imagery; a length's interval is 0.2 m either way."""
    for name, value in list(values.items()):
        values |= (
            {f"{name}_low": value - 0.2, f"{name}_high": value + 0.2}
            if name in LENGTHS
            else {f"{name}_confidence": 0.8}
        )
    return footprints.join(pd.DataFrame([values]))


@pytest.mark.parametrize("unseen", ["scattered", "a district", "value by value"])
def test_intervals_and_confidences_are_calibrated(unseen):
    footprints, truth = town(1500)
    random = np.random.default_rng(1)
    hidden = {
        "scattered": random.uniform(size=(1500, 1)) < 0.5,
        "a district": np.arange(1500)[:, None] >= 750,
        "value by value": random.uniform(size=(1500, 6)) < 0.5,
    }[unseen]
    found = run(footprints, truth.mask(np.c_[np.zeros(1500, bool), np.broadcast_to(hidden, (1500, 6))]))
    for name in LENGTHS:
        rows, true = found[found[f"{name}_source"] == "imputed"], truth[name][found[f"{name}_source"] == "imputed"]
        assert 0.85 <= true.between(rows[f"{name}_low"], rows[f"{name}_high"]).mean() <= 0.97, name
        assert (rows[name] - true).abs().mean() < 0.95 * (true - true.median()).abs().mean(), name
    for name in CLASSES:
        rows = found[found[f"{name}_source"] == "imputed"]
        # This town's storeys differ less in height than imputation assumes, so it may do better than it claims.
        right = (rows[name] == truth[name][rows.index]).mean()
        assert -0.07 < right - rows[f"{name}_confidence"].mean() < 0.15, name


@pytest.mark.parametrize("seed", range(4))
def test_imputed_values_agree_with_each_other_and_with_what_is_given(seed):
    footprints, truth = town(300, seed)
    gaps = np.random.default_rng(seed).uniform(size=truth.shape) < 0.75
    gaps[:, 0] = False
    found = run(footprints, truth.mask(gaps))
    assert found[LENGTHS + CLASSES].notna().all(axis=None)
    assert (found.eave_height_m <= found.height_m).all()
    assert (found.eave_height_m >= found[FLOOR] + 2 * found.storeys - 1e-9).all()
    assert (found[FLOOR][found.foundation_type == "slab"] <= 0.9).all()
    assert (found.storeys[found.building_type == "mobile_home"] == 1).all()
    assert (found.building_type[found.foundation_type == "mobile"] == "mobile_home").all()
    for name in LENGTHS:
        assert found[name].between(found[f"{name}_low"], found[f"{name}_high"]).all()


def test_a_large_tile_is_imputed_patch_by_patch_from_local_donors(monkeypatch):
    monkeypatch.setattr(donors, "MOST_TARGETS", 100)
    monkeypatch.setattr(donors, "MOST_DONORS", 100)
    footprints, truth = town(800)
    floor_m = np.where(truth.index < 400, 0.2, 3.0)
    found = run(footprints, truth[["building_id"]].assign(**{FLOOR: floor_m})[::2])
    assert (found[FLOOR] == floor_m).mean() > 0.95


def test_a_tower_among_houses_gets_a_towers_height():
    footprints, truth = town(100)
    truth.loc[0, LENGTHS + CLASSES] = [np.nan, np.nan, np.nan, 20, None, None]
    tower = run(footprints, truth).iloc[0]
    assert tower.height_m_low < 62 < tower.height_m_high < 85
    assert tower.occupancy == "RES3E"


def test_the_result_does_not_depend_on_row_order_and_holds_only_owned_rows():
    footprints, truth = town(200)
    owned = footprints.building_id[:80]
    first = complete(footprints.assign(status="no_imagery"), owned, known=truth[::2]).buildings
    shuffled = footprints.assign(status="no_imagery").sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(complete(shuffled, owned[::-1], known=truth[::2][::-1]).buildings, first)
    assert first.building_id.tolist() == owned.tolist()
    assert (first.status == "no_imagery").all()
    assert first.crs == 4326


def test_with_nothing_to_learn_from_values_stay_null():
    footprints, truth = town(20)
    assert run(footprints)[[*LENGTHS, *CLASSES, "occupancy", f"{FLOOR}_source"]].isna().all(axis=None)
    found = run(footprints, truth[["building_id", FLOOR]][:5])
    assert found[f"{FLOOR}_source"].tolist() == ["known"] * 5 + ["imputed"] * 15
    assert found[["height_m", *CLASSES]].isna().all(axis=None)
    assert complete(footprints, []).buildings.empty


def test_one_donor_gives_a_wide_interval_and_quantiles_that_match_it():
    row = run(town(5)[0], {"building_id": ["00000"], FLOOR: [0.3]}).iloc[1]
    quantiles = json.loads(row.first_floor_quantiles_m)
    assert row[FLOOR] == 0.3
    assert quantiles == sorted(quantiles)
    assert [len(quantiles), quantiles[0], quantiles[-1]] == [10, row[f"{FLOOR}_low"], row[f"{FLOOR}_high"]]
    assert quantiles[-1] > 1.5


def test_an_unusable_footprint_keeps_its_known_values_and_gets_no_guess():
    footprints, truth = town(10)
    footprints.loc[:1, "geometry"] = None
    found = run(footprints.assign(problem=["empty", "empty"] + [None] * 8), truth[1:8])
    assert found[f"{FLOOR}_source"].fillna("").tolist() == [""] + ["known"] * 7 + ["imputed"] * 2
    assert found.footprint_area_m2[2] == pytest.approx(FRAME.shapes_to_metres(footprints.geometry[2]).area, abs=0.02)


def test_known_values_win_and_the_imagerys_error_is_reported():
    buildings = measured(town(3)[0], first_floor_height_m=2.0, foundation_type="pier", eave_height_m=6.0)
    known = pd.DataFrame({"building_id": ["00000"], FLOOR: [2.5], "foundation_type": ["pile"]})
    result = complete(buildings, buildings.building_id, known=known)
    row = result.buildings.iloc[0]
    assert row[[FLOOR, f"{FLOOR}_low", f"{FLOOR}_source", "eave_height_m_source"]].tolist() == [
        2.5,
        2.5,
        "known",
        "imagery",
    ]
    assert summarise(result.checks) == {
        FLOOR: {"n": 1, "mae_m": 0.5, "bias_m": -0.5, "inside_interval": 0.0},
        "foundation_type": {"n": 1, "accuracy": 1.0},
    }


def test_a_reading_that_a_known_value_rules_out_gives_way():
    footprints, truth = town(40)
    known = pd.concat([truth[1:], pd.DataFrame({"building_id": ["00000"], FLOOR: [3.0], "height_m": [8.9]})])
    row = run(measured(footprints, foundation_type="slab", eave_height_m=9.0), known).iloc[0]
    assert row[["foundation_type", "foundation_type_source"]].tolist() == ["pier", "imputed"]
    assert row[["eave_height_m", "eave_height_m_source"]].tolist() == [8.9, "imagery"]


@pytest.mark.parametrize(
    ("use", "storeys", "side_m", "expected"),
    [
        ("residential", 2, 11, "RES1"),
        ("residential", 5, 8, "RES3B"),
        ("residential", 3, 22, "RES3D"),
        ("residential", 12, 30, "RES3F"),
        ("mobile_home", 1, 8, "RES2"),
        ("commercial", 1, 30, "COM1"),
    ],
)
def test_occupancy_follows_from_use_and_floor_area(use, storeys, side_m, expected):
    footprints = town(1)[0].set_geometry([FRAME.shapes_to_lon_lat(shapely.box(0, 0, side_m, side_m))], crs=4326)
    row = run(measured(footprints, building_type=use, storeys=storeys)).iloc[0]
    assert (row.occupancy, row.occupancy_source) == (expected, "imagery")
    assert 0 < row.occupancy_confidence <= 0.8


def test_a_known_occupancy_wins_and_a_ruled_one_is_never_called_known():
    known = {"building_id": ["00000", "00001"], "occupancy": ["EDU1", None], "building_type": [None, "mobile_home"]}
    found = run(town(2)[0], known)
    assert found[["occupancy", "occupancy_source", "building_type"]].values.tolist() == [
        ["EDU1", "known", "commercial"],
        ["RES2", "imputed", "mobile_home"],
    ]


def slope(path, crs):
    """Ground that stands 10 units high at the town's origin and rises one unit in 10 m to the east."""
    to_map = gpd.GeoSeries([shapely.Point(FRAME.lon, FRAME.lat)], crs=4326).to_crs(crs.split("+")[0])
    transform = rasterio.Affine(1, 0, to_map.x[0] - 20, 0, -1, to_map.y[0] + 80)
    with rasterio.open(path, "w", "GTiff", 100, 100, 1, crs, transform, "float32") as raster:
        raster.write(np.tile(10 + (np.arange(100) - 19.5) / 10, (100, 1)), 1)
    return path


def test_a_terrain_model_gives_elevations_with_its_datum(tmp_path):
    footprints = town(5)[0].assign(ground_elevation_m=3.0)
    dem = slope(tmp_path / "dem.tif", "EPSG:26917+5703")
    found = run(measured(add_ground(footprints, dem), first_floor_height_m=1.0), datum="EGM96")
    row, width_m = found.iloc[0], FRAME.shapes_to_metres(footprints.geometry[0]).bounds[2]
    assert row.ground_elevation_m == pytest.approx(10 + width_m / 20, abs=0.1)
    assert row.ground_elevation_m_low < 10 < 10 + width_m / 10 < row.ground_elevation_m_high
    assert row.first_floor_elevation_m == row.ground_elevation_m + 1
    assert row.first_floor_elevation_m_low < row.ground_elevation_m_low + 1
    assert found.first_floor_elevation_m_source[:2].tolist() == ["imagery", "imputed"]
    assert found.datum.tolist() == ["NAVD88"] * 4 + ["EGM96"]  # the last lies outside the model
    assert found.ground_elevation_m[4] == 3.0


def test_a_terrain_model_in_feet_is_converted_and_a_doubtful_one_refused(tmp_path):
    place = np.array([FRAME.lon]), np.array([FRAME.lat])
    assert ground_at(slope(tmp_path / "a.tif", "EPSG:26917+6360"), *place) == pytest.approx([3.048], abs=0.03)
    state_plane = slope(tmp_path / "b.tif", "EPSG:2236")
    assert ground_at(state_plane, *place, unit="ft") == pytest.approx([3.048], abs=0.03)
    with pytest.raises(InputError, match="m or ft"):
        ground_at(state_plane, *place)


def test_elevations_on_different_datums_are_never_mixed():
    known = {"building_id": ["00000", "00001"], "first_floor_elevation_m": [4.0, 4.0], "datum": ["NAVD88", "NGVD29"]}
    same, other = run(town(2)[0].assign(ground_elevation_m=1.5), known, datum="navd 88").to_dict("records")
    assert (same[FLOOR], same[f"{FLOOR}_source"], same[f"{FLOOR}_low"]) == (2.5, "known", 2.25)
    assert (other["first_floor_elevation_m"], other["datum"], other[f"{FLOOR}_source"]) == (4.0, "NGVD29", "imputed")
    assert np.isnan(other["ground_elevation_m"])


def test_ground_is_imputed_only_from_close_neighbours():
    found = run(town(25)[0].assign(ground_elevation_m=[2.0, 2.2, np.nan, 2.4] + [np.nan] * 21))
    assert found.ground_elevation_m_source[2] == "imputed"
    assert found.ground_elevation_m_low[2] < 2.3 < found.ground_elevation_m_high[2]
    assert found.ground_elevation_m[10:].isna().all()


def test_a_known_floor_and_foundation_take_the_place_of_all_that_was_read_with_them():
    read = {FLOOR: 3.0, "foundation_type": "pier", "lower_level": "open"}
    buildings = measured(town(3)[0], **read).assign(first_floor_quantiles_m=[json.dumps([3.0] * 10), None, None])
    kept = run(buildings)
    assert json.loads(kept.first_floor_quantiles_m[0]) == [3.0] * 10
    assert kept.lower_level.tolist() == ["open"] * 3
    assert kept.lower_level_source.tolist() == ["imagery", "imputed", "imputed"]

    surveyed = run(buildings, {"building_id": ["00000"], FLOOR: 0.2, "foundation_type": "slab"}).iloc[0]
    assert pd.isna(surveyed.first_floor_quantiles_m)
    assert (surveyed.lower_level, surveyed.lower_level_source) == ("none", "imputed")


@pytest.mark.parametrize("given", [{"foundation_type": "wall"}, {"lower_level": "enclosed"}])
def test_a_known_class_settles_two_rival_floors(given):
    quantiles_m = [0.1, 0.15, 0.2, 0.2, 0.25, 0.28, 2.8, 2.9, 3.0, 3.1]
    buildings = measured(town(3)[0], **{FLOOR: 0.2, "foundation_type": "slab", "lower_level": "none"})
    buildings.loc[0, [f"{FLOOR}_high", "first_floor_quantiles_m"]] = 3.1, json.dumps(quantiles_m)
    row = run(buildings, {"building_id": ["00000"], **given}).iloc[0]
    assert row[f"{FLOOR}_source"] == "imagery" and 2.8 <= row[f"{FLOOR}_low"] <= row[FLOOR] <= 3.1
    assert min(json.loads(row.first_floor_quantiles_m)) >= 2.8
    assert row.foundation_type != "slab" and row.lower_level == "enclosed"


def test_a_known_open_level_is_imputed_no_slab():
    buildings = measured(town(3)[0], **{FLOOR: 0.2, "foundation_type": "slab"})
    row = run(buildings, {"building_id": ["00002"], "lower_level": "open"}).iloc[2]
    assert row.foundation_type in ("pier", "pile", "mobile") and row[f"{FLOOR}_low"] >= 0.3


def test_storeys_counted_above_a_wrong_floor_are_not_kept():
    buildings = measured(town(3)[0], **{FLOOR: 0.2, "eave_height_m": 6.0, "storeys": 2})
    row = run(buildings, {"building_id": ["00000", "00001"], FLOOR: [3.0, None], "storeys": [None, 1]}).iloc[0]
    assert (row.storeys, row.storeys_source) == (1, "imputed")
