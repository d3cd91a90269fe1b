import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod

from streetbuild.geometry.camera import Lens, camera_to_world, rays_at, tilt_of
from streetbuild.geometry.frame import LocalFrame

seeded = settings(derandomize=True, max_examples=40, deadline=None)
LENSES = [
    Lens(),
    Lens(crop_left=0.8, crop_top=0.2, crop_width=0.4, crop_height=0.5),
    Lens("perspective", 0.85),
    Lens("perspective", 0.5, -0.2, 0.035),
    Lens("perspective", 0.44, 0.19, 0.145),
]


def test_rotation_follows_gpano():
    forward, right = np.array([0, 1, 0]), np.array([1, 0, 0])
    assert camera_to_world(90) @ forward == pytest.approx([1, 0, 0])
    assert camera_to_world(0, 30) @ forward == pytest.approx([0, np.sqrt(3) / 2, 0.5])
    assert camera_to_world(0, 0, 30) @ right == pytest.approx([np.sqrt(3) / 2, 0, -0.5])


@seeded
@given(st.floats(0, 360), st.floats(-80, 80), st.floats(-170, 170))
def test_tilt_is_read_back_from_the_up_vector(heading, pitch, roll):
    assert tilt_of(camera_to_world(heading, pitch, roll)[2]) == pytest.approx((pitch, roll), abs=1e-6)


@seeded
@given(st.sampled_from(LENSES), st.floats(1, 1999), st.floats(1, 999))
def test_a_pixel_returns_to_itself(lens, x, y):
    ray = lens.unproject(np.array([x]), np.array([y]), 2000, 1000)
    assert np.ravel(lens.project(ray, 2000, 1000)) == pytest.approx([x, y], abs=0.02)


def test_known_rays_land_on_known_pixels():
    ray = rays_at(np.radians([90.0]), np.radians([45.0]))
    assert np.ravel(Lens().project(ray, 400, 200)) == pytest.approx([300, 50])
    x, y = Lens("perspective", 0.5, 0.1).project(np.array([[0.5, 1, 0]]), 400, 200)
    assert (x[0], y[0]) == pytest.approx((200 + 200 * 0.5 * 1.025, 100))


def test_rays_behind_a_lens_or_past_its_fold_are_not_seen():
    x, _ = Lens("perspective", 0.5, -0.2).project(np.array([[0, -1, 0], [2.2, 1, 0]]), 400, 200)
    assert np.isnan(x).all()


@seeded
@given(st.floats(-180, 180), st.floats(-75, 75), st.floats(0, 360))
def test_a_local_frame_keeps_distances_and_bearings(lon, lat, bearing):
    far = np.array([Geod(ellps="WGS84").fwd(lon, lat, bearing, 500)[:2]])
    expected = 500 * np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
    assert LocalFrame(lon, lat).to_metres(far)[0] == pytest.approx(expected, abs=0.01)
