"""Fusing the facade reader's readings with each other and with rays."""

import json

import numpy as np
import pandas as pd
import pytest

from streetbuild.attributes.decide import EAVE, FLOOR, HEIGHT, decide
from streetbuild.networks.models import rescaled
from tests.attributes.readings import read_as, table_of

NO_RAYS = {"building_id": "b", "status": "seen", "n_views": 1, "position_ambiguous": False, "narrow_side_m": 8.0}
NO_RAYS |= {"sills": np.zeros(0), "window_rows": np.zeros(0), "scale_sd": 0.01, "identity_sd": 0.0}
NO_RAYS |= {"long_side_m": 12.0, "attached": 0, "lens_sd": 0.0}
NO_RAYS |= dict.fromkeys((EAVE, f"{EAVE}_sd", HEIGHT, f"{HEIGHT}_sd"), np.nan)
ON_PILES = {"floor": 4.0, "eave": 6.6, "foundation_type": "pier", "storeys": 1}


def decided(*readings, looks=None, **rays):
    return decide(pd.DataFrame([NO_RAYS | rays]), table_of(("b", each) for each in readings), looks).iloc[0]


def width_m(row, name=FLOOR):
    return row[f"{name}_high"] - row[f"{name}_low"]


def test_a_store_door_between_piles_is_not_the_floor_and_the_open_level_no_storey():
    row = decided(read_as(**ON_PILES), sills=np.array([0.05, 0.03, 3]), **{EAVE: 6.6, f"{EAVE}_sd": 0.2})
    assert row[FLOOR] == pytest.approx(4, abs=0.1)
    assert (row.foundation_type, row.lower_level, row.storeys, row.lower_level_source) == ("pier", "open", 1, "imagery")


def test_a_sill_that_rays_place_sharpens_the_readers_floor():
    alone, fused = (
        decided(read_as(0.75, foundation_type="crawl"), sills=sills)
        for sills in (np.zeros(0), np.array([0.62, 0.02, 5]))
    )
    assert alone[FLOOR] == pytest.approx(0.75, abs=0.03) and fused[FLOOR] == pytest.approx(0.62, abs=0.02)
    assert width_m(fused) < 0.7 * width_m(alone)


@pytest.mark.parametrize(
    "readings",
    [
        [read_as((0.2, 3.0), foundation_type={"slab": 0.5, "wall": 0.5})],
        [read_as(0.2, foundation_type="slab"), read_as(3.0, foundation_type="wall")],
    ],
    ids=["in one view", "in two views"],
)
def test_competing_floors_are_both_kept_and_the_value_is_one_of_them(readings):
    row = decided(*(reading | {"building_type": np.eye(3)[0]} for reading in readings))
    quantiles_m = np.array(json.loads(row.first_floor_quantiles_m))
    assert (quantiles_m < 0.7).sum() >= 3 and (quantiles_m > 2.5).sum() >= 3 and (np.diff(quantiles_m) >= 0).all()
    assert quantiles_m[[0, -1]] == pytest.approx([row[f"{FLOOR}_low"], row[f"{FLOOR}_high"]], abs=1e-3)
    assert row[FLOOR] == pytest.approx({"slab": 0.2, "wall": 3.0}[row.foundation_type], abs=0.15)
    assert row.foundation_type_confidence < 0.7 and row.lower_level_confidence < 0.7


def test_a_lone_view_and_a_guessed_ground_widen_the_interval():
    one = decided(read_as(**ON_PILES))
    assert width_m(one) > 1.1 * width_m(decided(read_as(**ON_PILES), read_as(**ON_PILES)))
    hidden = read_as(**ON_PILES, ground_sd_m=0.4)
    assert width_m(decided(hidden | {"ground_sd_m": 0.45})) > 1.5 * width_m(decided(hidden))


def test_an_assumed_focal_length_widens_the_interval_however_sure_the_reader_is():
    known, assumed = (decided(read_as(**ON_PILES), scale_sd=0.25, lens_sd=sd) for sd in (0, 0.125))
    assert width_m(assumed) > 2 * width_m(known)


def test_the_reader_overrules_rays_that_followed_a_porch_roof_or_the_block_behind():
    for ray_m in (3.0, 9.5):
        row = decided(read_as(0.2, 6.0), read_as(0.2, 6.1), **{EAVE: ray_m, f"{EAVE}_sd": 0.2})
        assert row[EAVE] == pytest.approx(6.05, abs=0.2)


def test_rays_alone_give_an_eave_above_the_cutout_and_nothing_gives_none():
    assert decided(read_as(), **{EAVE: 18.0, f"{EAVE}_sd": 0.3})[EAVE] == pytest.approx(18, abs=0.05)
    assert np.isnan(decided(read_as())[EAVE])


def test_an_empty_lot_gets_no_value_but_one_view_of_the_house_is_enough():
    rays = {EAVE: 4.0, f"{EAVE}_sd": 0.2}
    empty = decided(read_as(present=False), **rays)
    assert (empty.status, empty.n_views) == ("occluded", 0) and "imagery" not in set(empty)
    assert decided(read_as(present=False), read_as(**ON_PILES), **rays)[FLOOR] == pytest.approx(4, abs=0.1)


def test_appearance_cannot_put_a_slab_or_a_mobile_home_in_the_air():
    looks = {f"foundation_{kind}": 0.0 for kind in ("crawl", "basement", "pier", "wall")}
    looks |= {"foundation_slab": 0.5, "foundation_mobile": 0.5, "type_mobile_home": 0.5, "type_residential": 0.5}
    looks |= {"type_commercial": 0, "storeys_1": 1, "storeys_2": 0, "storeys_3": 0}
    row = decided(read_as(**ON_PILES), looks=pd.DataFrame([looks], ["b"]))
    assert (row.foundation_type, row.building_type) == ("pier", "residential")


def test_a_long_narrow_footprint_makes_a_doubtful_home_mobile_unless_it_is_in_a_terrace():
    doubtful = read_as(0.7, 3.0, foundation_type={"crawl": 0.7, "mobile": 0.3}, storeys=1)
    shapes = {}, {"narrow_side_m": 4.3}, {"narrow_side_m": 4.3, "attached": 2}
    assert [decided(doubtful, **shape).foundation_type for shape in shapes] == ["crawl", "mobile", "crawl"]


def test_the_last_digits_of_a_reading_change_no_value():
    reading = read_as(**ON_PILES)
    nudged = reading | {"floor": reading["floor"] * np.random.default_rng(0).normal(1, 1e-7, len(reading["floor"]))}
    assert decided(nudged).equals(decided(reading))


def test_recalibrating_stretches_the_quantiles_with_the_interval():
    row = rescaled(decided(read_as(**ON_PILES)).to_frame().T, {FLOOR: 2.0}).iloc[0]
    assert width_m(row) == pytest.approx(2 * width_m(decided(read_as(**ON_PILES))))
    assert np.ptp(json.loads(row.first_floor_quantiles_m)) == pytest.approx(width_m(row), abs=0.01)
