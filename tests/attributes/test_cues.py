"""Single cues, on readings made to order."""

from dataclasses import replace

import numpy as np
import pytest

from streetbuild.attributes.eaves import wall_top_of
from streetbuild.attributes.estimate import Estimate, fuse
from streetbuild.attributes.readings import PLACED_OPENING, Reading
from streetbuild.attributes.sills import sills_of
from streetbuild.attributes.storeys import storey_chances
from streetbuild.classes import Pixel
from streetbuild.perception.observation import PROFILE

ALONG_M = np.linspace(0.5, 7.5, 60)


def reading(outline_m=9.0, depth_m=10.0, doors=()):
    """A wall 8 m long, seen squarely from 2 m up. Doors are (along, bottom, top, class below)."""
    profile = np.zeros(len(ALONG_M), PROFILE)
    profile["eave"] = profile["wall_top"] = np.arctan2(outline_m - 2, depth_m)
    profile["foot"] = profile["floor"] = np.arctan2(-2, depth_m)
    openings = np.array([(at, 1, low, high, 1, 0.03, below, True) for at, low, high, below in doors], PLACED_OPENING)
    range_m = np.full(len(ALONG_M), depth_m)
    return Reading(0, 0, Estimate(-2, 0.02), True, depth_m, 1, 0.01, False, 0.002, profile, range_m, ALONG_M, openings)


def test_a_gable_rises_from_its_eave():
    top = wall_top_of([reading(6 + 3 * (1 - np.abs(ALONG_M / 4 - 1)))], 8)
    assert (top.eave.value, top.gable_m) == pytest.approx((6, 3), abs=0.05)


def test_a_line_tilted_by_a_wrong_heading_is_no_gable():
    top = wall_top_of([reading(9 + 0.4 * (ALONG_M - 4))], 8)
    assert (top.eave.value, top.gable_m) == pytest.approx((9, 0), abs=0.05)


def test_an_overhang_is_triangulated_from_near_and_far_views():
    views = [reading(2 + 13 * depth_m / (depth_m - 0.5), depth_m) for depth_m in (6.0, 12.0, 25.0)]
    for view in views:
        view.profile["wall_top"] = np.arctan2(12.8, view.depth_m)
    assert min(view.heights_m("eave").min() for view in views) > 15.25
    assert wall_top_of(views, 8).eave.value == pytest.approx(15, abs=0.15)


def test_each_whole_door_gives_one_sill_however_many_views_show_it():
    doors = [(1, 0.0, 1.3, Pixel.GROUND), (3, 1.9, 3.8, Pixel.OBJECT), (5, 1.4, 3.5, Pixel.STAIRS)]
    ((height_m, _, seen),) = sills_of([reading(doors=doors)] * 3)
    assert (height_m, seen) == pytest.approx((1.4, 3))


def counted(rows, eave, floor_m):
    return 1 + storey_chances(np.array(rows), eave, floor_m, np.ones(4)).argmax()


def test_storeys_count_a_shop_floor_but_not_dormers_or_a_basement():
    upper = [(middle_m - 0.8, middle_m + 0.8) for middle_m in (5.5, 8.6, 11.7)]
    assert counted([(0.1, 0.7), *upper, (14.2, 15.4)], Estimate(13.4, 0.2), 0.1) == 4


def test_fusing_ignores_an_outlier_and_stops_gaining_from_more_views():
    assert fuse([(5.0, 0.1), (5.1, 0.1), (4.9, 0.1), (12, 0.1)]).value == pytest.approx(5, abs=0.01)
    assert fuse([(5.0, 0.1)] * 100).sd >= 0.05


def test_a_mansard_found_in_some_columns_gives_the_eave_of_all():
    view = reading(22.0)
    view.profile["top"] = view.profile["eave"]
    view.profile["eave"][::5] = view.profile["wall_top"][::5] = np.arctan2(19 - 2, 10)
    view.profile["above_eave"][::5] = Pixel.ROOF
    assert wall_top_of([view], 8).eave.value == pytest.approx(19, abs=0.1)


def test_glimpses_with_a_taller_building_behind_do_not_outvote_a_clear_view():
    glimpses = [replace(reading(11.6), weight=0.05) for _ in range(3)]
    assert wall_top_of([reading(7.0), *glimpses], 8).eave.value == pytest.approx(7, abs=0.1)


@pytest.mark.parametrize(
    ("middles_m", "eave", "storeys"),
    [
        ((2.2, 8.4, 11.5), Estimate(13.2, 0.2), 4),  # a row is hidden
        ((2.2, 5.3, 8.4, 11.5), Estimate(16.0, 2.5), 4),  # a doubtful eave adds none
        ((2.2, 5.3, 8.4, 11.5), Estimate(11.7, 1.0), 4),  # and takes none away
    ],
)
def test_storeys_survive_a_missing_row_and_a_doubtful_eave(middles_m, eave, storeys):
    assert counted([(middle_m - 0.7, middle_m + 0.7) for middle_m in middles_m], eave, 0.3) == storeys
