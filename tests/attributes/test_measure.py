from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from streetbuild.attributes.decide import decide
from streetbuild.attributes.measure import measure
from streetbuild.settings import AlignmentSettings, ViewSettings
from tests.attributes.readings import read_as, table_of
from tests.exact_streets import exact_street

SCENES = [(1, "terraces"), (3, "coast"), (4, "city")]


def measured(street, *, cameras=None, footprints=None, owned=None):
    footprints = street.footprints if footprints is None else footprints
    cameras = street.cameras if cameras is None else cameras
    owned = footprints.building_id if owned is None else owned
    return measure(footprints, owned, cameras, street.observations, AlignmentSettings(), ViewSettings())


def decided(street, **changes):
    """The reader's part is a floor that is 0.1 m off, so that whatever is sharper comes from the rays."""
    anywhere_m = np.arange(0, 23.75, 0.25)
    rough = {"eave": anywhere_m, "top": anywhere_m, "scale_sd": 1, "sd_m": 0.2}
    readings = table_of(
        (name, read_as(row.first_floor_height_m + 0.1, **rough)) for name, row in street.truth.iterrows()
    )
    return (
        decide(measured(street, **changes).buildings, readings, None).set_index("building_id").loc[street.truth.index]
    )


@pytest.mark.parametrize("scene", SCENES, ids=str)
def test_lengths_and_storeys_match_the_truth(scene):
    street = exact_street(*scene)
    found = decided(street)
    assert (found.eave_height_m - street.truth.eave_height_m).abs().max(skipna=False) < 0.4
    assert (found.first_floor_height_m - street.truth.first_floor_height_m).abs().median(skipna=False) < 0.04
    assert list(found.storeys) == list(street.truth.storeys)
    assert not (found.height_m < found.eave_height_m).any()
    assert street.truth.eave_height_m.between(found.eave_height_m_low, found.eave_height_m_high).mean() >= 0.8


@pytest.mark.parametrize("scene", SCENES[:2], ids=str)
def test_ridges_are_placed_behind_the_wall(scene):
    street = exact_street(*scene)
    pitched = street.truth.height_m > street.truth.eave_height_m + 1
    assert pitched.sum() >= 4
    assert (decided(street).height_m - street.truth.height_m)[pitched].abs().max(skipna=False) < 0.4


def test_a_mansard_is_not_taken_for_a_towering_ridge():
    street = exact_street(8, "boulevard")
    mansards = (street.truth.height_m - street.truth.eave_height_m).between(2.6, 4.2)
    assert mansards.sum() >= 4
    assert (decided(street).height_m - street.truth.height_m)[mansards].abs().max(skipna=False) < 1


def test_a_doubtful_pose_widens_intervals_however_many_views_there_are():
    street = exact_street(1, "terraces")

    def width_m(**doubt):
        found = decided(street, cameras=street.cameras.assign(**doubt))
        return (found.eave_height_m_high - found.eave_height_m_low).median()

    assert width_m(position_sd_m=1.0) > 2 * width_m()
    assert width_m(position_ambiguous=True) > 2 * width_m()


def test_an_assumed_focal_length_and_camera_height_widen_intervals():
    street = exact_street(3, "coast")
    photos = {name: replace(each, projection="perspective") for name, each in street.observations.items()}
    known, assumed = (
        decided(replace(street, observations=photos), cameras=street.cameras.assign(focal_norm=focal))
        for focal in (0.8, np.nan)
    )
    for name in ("first_floor_height_m", "eave_height_m"):
        narrow, wide = ((each[f"{name}_high"] - each[f"{name}_low"]).mean() for each in (known, assumed))
        assert wide > 2 * narrow
    given, guessed = (
        measured(street, cameras=street.cameras.assign(camera_height_sd_m=sd)).views for sd in (0.05, 0.4)
    )
    assert guessed.ground_sd_m.mean() > given.ground_sd_m.mean()


def test_owning_fewer_buildings_changes_none_of_them():
    street = exact_street(1, "terraces")
    owned = list(street.truth.index[3:8])
    whole, part = measured(street), measured(street, owned=owned)
    for table in ("buildings", "views"):
        expected = getattr(whole, table).query("building_id in @owned").reset_index(drop=True)
        pd.testing.assert_frame_equal(getattr(part, table), expected, check_dtype=False)


def test_a_road_on_another_level_measures_nothing():
    street = exact_street(3, "coast")
    footprints = street.footprints.assign(ground_elevation_m=2.0)
    for road_m, seen in ((3.0, True), (20.0, False)):
        found = decided(street, footprints=footprints, cameras=street.cameras.assign(ground_elevation_m=road_m))
        assert set(found.status) == {"seen" if seen else "occluded"}
        assert found.eave_height_m.notna().all() == seen


def test_without_cameras_every_building_still_has_a_row():
    street = exact_street(3, "coast")
    found = decided(street, cameras=street.cameras[:0])
    assert set(found.status) == {"no_imagery"}
    assert found.first_floor_height_m.isna().all()


def test_a_view_spans_its_face_across_the_seam():
    views = measured(exact_street(4, "city")).views
    left, right = views[["left_east_m", "left_north_m"]].to_numpy(), views[["right_east_m", "right_north_m"]].to_numpy()
    subtended = np.arccos((left * right).sum(axis=1) / np.hypot(*left.T) / np.hypot(*right.T))
    assert ((views.x_right - views.x_left) % 2048).to_numpy() == pytest.approx(subtended * 2048 / (2 * np.pi), abs=0.1)
    assert (views.y_top < views.y_bottom).all()
    assert (views.groupby("building_id")["rank"].min() == 0).all()
