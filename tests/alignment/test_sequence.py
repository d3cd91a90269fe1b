from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from streetbuild.alignment.align import IMAGE_HALO_M, align
from streetbuild.classes import Pixel
from streetbuild.geometry.bearings import bearing_of
from streetbuild.geometry.faces import walls_of
from streetbuild.geometry.visibility import look
from streetbuild.perception.observation import COLUMNS, FACADE, FACADE_END, OPENING, PROFILE, Observation
from streetbuild.settings import AlignmentSettings
from tests.exact_streets import FRAME, exact_street, metres


def aligned(street, images):
    return align(street.footprints, images, street.observations, AlignmentSettings())


@pytest.mark.parametrize(
    "scene", [(1, "terraces"), (2, "terraces", 80, True), (3, "coast"), (4, "city")], ids=lambda scene: str(scene)
)
@pytest.mark.parametrize("bias_m", [(2.5, -2.0), (-1.0, 3.5)])
def test_a_planted_bias_is_recovered(scene, bias_m):
    street = exact_street(*scene)
    images = street.reported(*bias_m, turn_deg=2, jitter_m=0.25)
    assert np.median(street.errors_m(images)) > 3

    cameras = aligned(street, images)
    assert np.median(street.errors_m(cameras)) < 0.15
    assert street.errors_m(cameras).max() < 0.8
    assert cameras.turned_deg.median() == pytest.approx(-2, abs=0.3)
    assert cameras.moved_m.median() == pytest.approx(np.hypot(*bias_m), abs=0.4)
    assert cameras.camera_height_m.median() == pytest.approx(street.cameras.camera_height_m.median(), abs=0.1)
    assert not cameras.position_ambiguous.any()


def test_a_good_pose_stays_good():
    street = exact_street(4, "city")
    assert street.errors_m(aligned(street, street.reported())).max() < 0.2


def test_a_lone_photo_is_aligned():
    street = exact_street(3, "coast")
    assert street.errors_m(aligned(street, street.reported(2, 2).iloc[[4]])).max() < 0.2


def test_a_lone_photo_with_no_heading_finds_one():
    street = exact_street(3, "coast")
    camera = aligned(street, street.reported(1, 1).iloc[[4]].assign(heading_deg=np.nan))
    assert camera.heading_deg[0] == pytest.approx(street.cameras.heading_deg[4], abs=0.5)


def test_a_table_needs_no_sequence_and_no_order():
    street = exact_street(1, "terraces")
    images = street.reported(2, -2, jitter_m=0.2)
    shuffled = images.drop(columns="sequence").sample(frac=1, random_state=0)
    assert metres(aligned(street, shuffled)) == pytest.approx(metres(aligned(street, images)), abs=1e-6)


def test_one_frame_may_stray_from_its_drive():
    street = exact_street(3, "coast")
    images = street.reported(2, 0)
    images.iloc[4] = street.reported(0, 2).iloc[4]
    assert street.errors_m(aligned(street, images)).max() < 0.3


def test_smaller_blocks_move_no_camera():
    street = exact_street(1, "terraces")
    images = street.reported(2.5, -2, jitter_m=0.25)
    whole, given = metres(aligned(street, images)), metres(images)
    for image in (0, 4, 8):
        near = np.hypot(*(given - given[image]).T) <= IMAGE_HALO_M
        part = aligned(street, images[near]).set_index("image_id").loc[[images.image_id[image]]]
        assert metres(part)[0] == pytest.approx(whole[image], abs=0.1)


def test_an_unread_image_and_an_empty_map_change_nothing():
    street = exact_street(3, "coast")
    images = street.reported(1, 1)
    some = {name: street.observations[name] for name in images.image_id[:3]}
    cameras = align(street.footprints[:0], images, some, AlignmentSettings())
    assert list(cameras.image_id) == list(images.image_id)
    assert cameras.moved_m.max() < 0.05


def test_an_endless_terrace_is_ambiguous():
    houses = np.array([shapely.box(x, y, x + 5, y + 10) for x in range(-300, 300, 5) for y in (8, -18)])
    sight = look(walls_of(houses), np.array([2.5, 0.0]), 0.0, COLUMNS, 120)
    profile = np.zeros(COLUMNS, PROFILE)
    for name, height_m in {"foot": -2.3, "wall_top": 5, "sky": 5}.items():
        profile[name] = np.arctan2(height_m, sight.range_m)
    profile["below_foot"] = Pixel.GROUND
    corners = np.array([(x - 2.5, y) for x in range(-15, 25, 5) for y in (8, -8)])
    ends = np.array([(azimuth, 0.9) for azimuth in bearing_of(corners)], FACADE_END)
    seen = Observation(4096, 2048, "equirectangular", 0, 0, profile, ends, np.zeros(0, OPENING), np.zeros(0, FACADE))
    footprints = pd.DataFrame(
        {"building_id": np.arange(len(houses)).astype(str), "geometry": FRAME.shapes_to_lon_lat(houses)}
    )
    # Reported midway between two places that look the same.
    images = pd.DataFrame({"image_id": ["p"], "lon": FRAME.lon, "lat": FRAME.lat, "heading_deg": 0.0})

    camera = align(footprints, images, {"p": seen}, AlignmentSettings()).iloc[0]
    assert camera.position_ambiguous
    assert camera.position_sd_m > 2
    blank = replace(seen, ends=ends[:0])
    assert np.isnan(
        align(footprints, images.assign(heading_deg=np.nan), {"p": blank}, AlignmentSettings()).heading_deg[0]
    )
