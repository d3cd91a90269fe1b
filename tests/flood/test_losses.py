"""Curve 129 (one storey, riverine) is 0, 3, 13, 23 and 32% from -2 to 2 ft."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from streetbuild.columns import FOUNDATIONS
from streetbuild.flood import inventory
from streetbuild.flood.damage import annual_weights
from streetbuild.flood.doubt import possible_floors_m
from streetbuild.flood.hazus import OCCUPANCIES, ZONES
from tests.flood.grids import placed
from tests.flood.town import CELL_M, FOOT_M, assess, fast_rows, ids, run_rows

THREE_FLOODS = {10: 1.0, 100: 2.0, 500: 3.0}


def everywhere(count, floods=THREE_FLOODS):
    return {period: np.full(count, depth) for period, depth in floods.items()}


def test_hazus_annual_loss_vector():
    assert annual_weights([1, 2, 5, 25, 50, 100]) @ [5, 10, 50, 300, 1200, 3000] == pytest.approx(106.75)


def test_depth_is_taken_from_the_floor_and_dry_ground_costs_nothing(tmp_path):
    losses = assess(tmp_path, fast_rows(7), {100: [2.5, 0.5, 0, -1, -9999, 25, 60]}).losses
    assert losses.structure_loss[:5].tolist() == pytest.approx([27_500, 8_000, 0, 0, 0])
    assert losses.structure_loss[5] == pytest.approx(losses.structure_loss[6])
    assert losses.depth_m[:5].tolist() == pytest.approx([2.5 * FOOT_M, 0.5 * FOOT_M, 0, 0, 0])


def test_annual_loss_needs_three_floods(tmp_path):
    summary, _, risk = assess(tmp_path, fast_rows(ContentCost=0), THREE_FLOODS)
    by_hand = 0.09 * (13_000 + 23_000) / 2 + 0.008 * (23_000 + 32_000) / 2 + 0.002 * 32_000
    assert risk.loc[0, ["annual_loss", "annual_loss_low", "annual_loss_high"]].tolist() == pytest.approx([by_hand] * 3)
    assert summary["annual_loss"] == pytest.approx(by_hand)
    assert summary == json.loads((tmp_path / "out" / "loss.json").read_text())

    summary, losses, risk = assess(tmp_path, fast_rows(), {10: 1, 100: 2})
    assert summary["annual_loss"] is None and risk[["annual_loss", "raise_m"]].isna().all(axis=None)
    assert "3 or more" in risk.reason[0] and losses.reason.isna().all()


def test_unusable_buildings_get_null_and_a_reason_even_when_dry(tmp_path):
    faults = {
        ("Occ", "RES3"): "no usable occupancy class",
        ("Cost", "ask"): "no usable value",
        ("Cost", 0): "no usable value",
        ("Cost", -5): "no usable value",
        ("NumStories", None): "no usable number of storeys",
        ("FoundationType", 9): "no usable foundation type",
        ("FirstFloorHt", 1551): "no usable first-floor height",
        ("Latitude", None): "no position",
        ("Longitude", -100): "outside the grid",
    }
    buildings = fast_rows(len(faults) + 1).astype(object)
    for row, (column, value) in enumerate(faults, 1):
        buildings.loc[row, column] = value
    summary, losses, risk = assess(tmp_path, buildings, everywhere(len(buildings), {10: 0, 100: 2, 500: 3}))
    assert risk.reason[1:].tolist() == list(faults.values())
    assert risk.annual_loss[1:].isna().all() and losses[["structure_loss", "contents_loss"]][3:].isna().all(axis=None)
    assert summary["buildings_without_loss"] == len(faults)
    assert summary["annual_loss"] == pytest.approx(risk.annual_loss[0], abs=0.01)


def test_a_shop_needs_neither_storeys_nor_foundation(tmp_path):
    shops = fast_rows(2, Occ="COM1", NumStories=[1, None], FoundationType=[7, None])
    losses = assess(tmp_path, shops, {100: [3, 3]}).losses
    assert losses.structure_loss[1] == losses.structure_loss[0] > 0


def test_a_building_may_name_its_curve(tmp_path):
    losses = assess(tmp_path, fast_rows(3, BuildingDDF=[105, None, 99_999]), {100: [1, 1, 1]}).losses
    assert losses.structure_loss[:2].tolist() == pytest.approx([18_000, 13_000])
    assert losses.reason[2] == "no damage curve"


def test_values_come_from_a_column_or_else_from_floor_area(tmp_path):
    (tmp_path / "values.csv").write_text("building_id,structure_value\n0000,70000\n")
    buildings = run_rows(4, storeys=[1, 2, 1, 1], occupancy=["RES1", "RES1", "COM1", "COM10"])
    options = {"values": tmp_path / "values.csv", "unit_cost": ["1000", "COM1=2000"]}
    summary, _, risk = assess(tmp_path, buildings, {100: [1] * 4}, **options)
    assert risk.structure_value.tolist() == [70_000, 200_000, 200_000, 100_000]
    assert risk.contents_value.tolist() == [35_000, 100_000, 200_000, 50_000]
    assert risk.value_source.tolist() == ["column"] + ["floor_area"] * 3
    assert any("3 values come from floor area" in note for note in summary["notes"])


def test_footprints_without_an_area_column_are_measured(tmp_path):
    risk = assess(tmp_path, run_rows().drop(columns="footprint_area_m2"), {100: 1}, unit_cost=1).risk
    assert risk.structure_value[0] == pytest.approx(100, rel=1e-3)


def test_zone_from_column_then_polygons_then_option_then_default(tmp_path):
    shore = placed(shapely.box(0, 0, 2 * CELL_M, CELL_M), shapely.box(0, 0, 3 * CELL_M, CELL_M))
    gpd.GeoDataFrame({"FLD_ZONE": ["VE", "AE"]}, geometry=shore, crs=4326).to_crs(3857).to_file(tmp_path / "z.gpkg")
    buildings = fast_rows(5, flood_zone=["riverine", None, None, None, "wet"])
    summary, losses, risk = assess(tmp_path, buildings, {100: [2] * 5}, zones=tmp_path / "z.gpkg")
    assert risk.zone[:4].tolist() == ["riverine", "coastal_v", "riverine", "riverine"]
    assert losses.zone_source[:4].tolist() == ["column", "polygons", "default", "default"]
    assert losses.structure_loss[1] > losses.structure_loss[0] and risk.reason[4] == "unknown flood zone"
    assert any("2 buildings are taken as riverine" in note for note in summary["notes"])
    risk = assess(tmp_path, buildings, {100: [2] * 5}, zones=tmp_path / "z.gpkg", zone="Coastal V").risk
    assert risk.zone[:4].tolist() == ["riverine", "coastal_v", "coastal_a", "coastal_v"]


def test_a_town_of_slabs_and_stilts_is_averaged_not_taken_at_its_median(tmp_path):
    floors_m = [FOOT_M, 3.0, 1.65]
    buildings = run_rows(3, first_floor_height_m=floors_m)
    buildings["first_floor_quantiles_m"] = [None, None, json.dumps([FOOT_M] * 5 + [3.0] * 5)]
    slab, stilts, unknown = assess(tmp_path, buildings, everywhere(3)).risk.itertuples()
    assert stilts.annual_loss == 0
    assert unknown.annual_loss == pytest.approx(slab.annual_loss / 2)
    assert (unknown.annual_loss_low, unknown.annual_loss_high) == pytest.approx((0, slab.annual_loss))


@pytest.mark.parametrize(
    ("confidences", "other", "share"),
    [
        ({"storeys_confidence": 0.7}, {"storeys": 2}, 0.3),
        ({"foundation_type_confidence": 0.5}, {"foundation_type": "basement"}, 0.1),
        ({"occupancy_confidence": 0.8, "building_type_confidence": 0.8}, {"occupancy": "COM1"}, 0.2),
    ],
)
def test_doubt_about_the_class_moves_the_mean_and_widens_the_interval(tmp_path, confidences, other, share):
    buildings = run_rows(3, structure_value=1e5, contents_value=5e4)
    buildings.loc[1, list(other)] = list(other.values())
    buildings.loc[2, list(confidences)] = list(confidences.values())
    likely, rival, doubtful = assess(tmp_path, buildings, everywhere(3)).risk.itertuples()
    assert rival.annual_loss != pytest.approx(likely.annual_loss)
    assert doubtful.annual_loss == pytest.approx((1 - share) * likely.annual_loss + share * rival.annual_loss)
    ends = sorted([likely.annual_loss, rival.annual_loss])
    assert [doubtful.annual_loss_low, doubtful.annual_loss_high] == pytest.approx(ends)


def test_the_interval_holds_nine_in_ten_drawn_buildings(tmp_path):
    rng, count = np.random.default_rng(0), 2000
    drawn = run_rows(
        count,
        first_floor_height_m=rng.normal(0.6, 0.2, count),
        storeys=rng.choice([1, 2], count, p=[0.8, 0.2]),
        structure_value=1e5,
    )
    truth = assess(tmp_path, drawn, everywhere(count)).risk.annual_loss
    interval = {"first_floor_height_m_low": 0.6 - 0.329, "first_floor_height_m_high": 0.6 + 0.329}
    estimate = run_rows(first_floor_height_m=0.6, storeys_confidence=0.8, structure_value=1e5, **interval)
    (risk,) = assess(tmp_path, estimate, THREE_FLOODS).risk.itertuples()
    assert risk.annual_loss == pytest.approx(truth.mean(), rel=0.03)
    assert 0.87 < truth.between(risk.annual_loss_low, risk.annual_loss_high).mean() < 0.95


def test_totals_keep_shared_error_and_count_what_they_leave_out(tmp_path):
    buildings = run_rows(
        4,
        block_id=["a", "a", "a", "b"],
        occupancy=["RES1", "RES1", None, None],
        first_floor_height_m_low=0.1,
        first_floor_height_m_high=0.6,
    )
    shapes = placed(shapely.box(0, 0, CELL_M, CELL_M), shapely.box(0, 0, 900, CELL_M), shapely.box(0, 99, 9, 109))
    gpd.GeoDataFrame({"name": ["one", "all", "none"]}, geometry=shapes, crs=4326).to_file(tmp_path / "areas.gpkg")
    risk = assess(tmp_path, buildings, everywhere(4), areas=tmp_path / "areas.gpkg").risk
    blocks = pd.read_parquet(tmp_path / "out" / "totals" / "blocks.parquet").set_index("block_id")
    assert blocks.buildings.tolist() == [3, 1] and blocks.buildings_without_loss.tolist() == [1, 1]
    assert risk.annual_loss_high[0] > risk.annual_loss[0]
    assert blocks.annual_loss_high["a"] == pytest.approx(2 * risk.annual_loss_high[0], abs=0.01)
    assert np.isnan(blocks.annual_loss["b"]) and np.isnan(blocks.loss_100["b"])
    areas = (
        gpd.read_parquet(tmp_path / "out" / "totals" / "areas.parquet").set_index("name").loc[["one", "all", "none"]]
    )
    assert areas.buildings.tolist() == [1, 4, 0]
    assert areas.annual_loss.tolist() == pytest.approx(np.array([1, 2, 0]) * risk.annual_loss[0], abs=0.01)


def test_the_best_lift_is_checked_against_buildings_really_raised(tmp_path):
    heights_m = np.array([0, 0.5, 1, 1.5, 2])
    costs = {"raise_fixed_cost": 1000, "raise_cost_per_m2": 50, "raise_cost_per_m2_per_m": 40}
    options = {"raise_heights_m": heights_m[1:].tolist(), "horizon_years": 20, "discount_rate": 0.05, **costs}
    risk = assess(tmp_path, run_rows(5, first_floor_height_m=FOOT_M + heights_m), everywhere(5), **options).risk
    avoided = risk.annual_loss[0] - risk.annual_loss.to_numpy()
    benefit, cost = avoided * (1 - 1.05**-20) / 0.05, 1000 + 100 * (50 + 40 * heights_m)
    best = np.argmax(benefit - cost)
    assert 0 < best < 4
    found = risk.loc[0, ["raise_m", "raise_cost", "avoided_annual_loss", "benefit_cost_ratio"]].tolist()
    assert found == pytest.approx([heights_m[best], cost[best], avoided[best], benefit[best] / cost[best]])
    assert risk.raise_m[4] == 0 and np.isnan(risk.benefit_cost_ratio[4])

    dear = assess(tmp_path, run_rows(), THREE_FLOODS, raise_fixed_cost=1e7).risk
    assert dear.raise_m[0] > 0 and 0 < dear.benefit_cost_ratio[0] < 1


@pytest.mark.parametrize("seed", range(3))
def test_loss_is_bounded_free_when_dry_and_blind_to_row_order(tmp_path, monkeypatch, seed):
    rng, count = np.random.default_rng(seed), 300
    floor_m = rng.uniform(-1, 5, count)

    def sometimes(values):
        return np.where(rng.random(count) < 0.7, values, np.nan)

    buildings = run_rows(
        count,
        block_id=rng.choice(ids(7), count),
        occupancy=rng.choice(OCCUPANCIES + ("RES1",) * 20, count),
        storeys=rng.integers(1, 9, count),
        foundation_type=rng.choice(FOUNDATIONS, count),
        zone=rng.choice(ZONES, count),
        structure_value=sometimes(10 ** rng.uniform(0, 9, count)),
        first_floor_height_m=floor_m,
        first_floor_height_m_low=sometimes(floor_m - rng.random(count)),
        first_floor_height_m_high=sometimes(floor_m + rng.random(count)),
        **{
            f"{name}_confidence": sometimes(rng.integers(0, 11, count) / 10)
            for name in ("occupancy", "building_type", "storeys", "foundation_type")
        },
    )
    depths = {period: rng.choice([-9999, 0, 1, 1], count) * rng.uniform(1, 40, count) for period in (2, 50, 1000)}
    summary, losses, risk = assess(tmp_path, buildings, depths)
    for part in ("structure", "contents"):
        assert losses[f"{part}_loss"].between(0, np.repeat(risk[f"{part}_value"].to_numpy(), 3)).all()
        assert (losses[f"{part}_loss"][np.column_stack(list(depths.values())).ravel() <= 0] == 0).all()
    assert risk.annual_loss.between(risk.annual_loss_low, risk.annual_loss_high).all()

    monkeypatch.setattr(inventory, "CHUNK_ROWS", 110)
    shuffled = assess(tmp_path, buildings.sample(frac=1, random_state=seed), depths)
    assert shuffled.summary["chunks"]["local"] == 3
    pd.testing.assert_frame_equal(shuffled.losses, losses, rtol=1e-9)
    pd.testing.assert_frame_equal(shuffled.risk, risk, rtol=1e-9)
    assert shuffled.summary["annual_loss"] == pytest.approx(summary["annual_loss"], abs=0.011)


def test_a_corrected_floor_is_not_priced_by_the_quantiles_of_the_old_one():
    floors = pd.DataFrame({"": [0.3, 3.0, 0.3], "_low": [0.1, np.nan, 0.3], "_high": [0.55, np.nan, 0.3]})
    listed_m = np.linspace(0.1, 0.55, 10)
    buildings = floors.add_prefix("first_floor_height_m").assign(first_floor_quantiles_m=json.dumps(listed_m.tolist()))
    assert possible_floors_m(buildings) == pytest.approx(np.array([listed_m, [3.0] * 10, [0.3] * 10]))
