import numpy as np
import pandas as pd
import pytest

from streetbuild.geometry.camera import wrap
from streetbuild.geometry.frame import LocalFrame
from streetbuild.io.footprints import read_footprints
from streetbuild.io.images import read_images
from streetbuild.simulation.drive import drive
from streetbuild.simulation.scene import write_scene
from streetbuild.simulation.street import make_street

ORIGIN = (151.2, -33.9)


def errors_m(poses):
    pairs = zip(poses.true, poses.reported, strict=True)
    return np.array([(told.east_m - true.east_m, told.north_m - true.north_m) for true, told in pairs])


def test_the_planted_bias_is_in_the_reported_poses():
    street = make_street(0, "blocks")
    assert np.allclose(errors_m(drive(street, 1, bias_m=(2, -1), drift_m=0, jitter_m=0)), (2, -1))
    noisy = drive(street, 1, spacing_m=0.5, bias_m=3, drift_m=0, jitter_m=0.2)
    assert np.hypot(*noisy.bias_m) == pytest.approx(3)
    assert errors_m(noisy).mean(axis=0) == pytest.approx(noisy.bias_m, abs=0.05)
    assert errors_m(noisy).std(axis=0) == pytest.approx(0.2, rel=0.15)


def test_drift_is_smooth():
    drift_m = errors_m(drive(make_street(0, "blocks", length_m=400), 2, bias_m=0, drift_m=1, jitter_m=0))
    assert 0.7 < drift_m.std() < 1.3
    assert np.abs(np.diff(drift_m, axis=0)).max() < 0.5


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    write_scene(folder, seed=1, kind="terraces", length_m=32, width=512, drives=2, origin=ORIGIN, tilt_sd_deg=0)
    return folder


def test_the_product_reads_a_scene(scene):
    images, footprints = read_images(scene / "cameras.csv"), read_footprints(scene / "footprints.geojson")
    assert len(images.rows) == len(list((scene / "images").iterdir())) == 8
    assert footprints.problem.isna().all()
    assert set(pd.read_csv(scene / "truth/buildings.csv").building_id) < set(footprints.building_id)
    frame = LocalFrame(*ORIGIN)
    true, told = (
        frame.to_metres(t[["lon", "lat"]].to_numpy()) for t in (pd.read_csv(scene / "truth/cameras.csv"), images.rows)
    )
    assert np.linalg.norm(told - true, axis=1).mean() == pytest.approx(3, abs=0.8)


def test_true_views_follow_from_the_written_footprints_and_true_cameras(scene):
    frame, views = LocalFrame(*ORIGIN), pd.read_csv(scene / "truth/views.csv")
    shapes = read_footprints(scene / "footprints.geojson").set_index("building_id").geometry
    cameras = pd.read_csv(scene / "truth/cameras.csv", index_col="image_id")
    assert (views.visible_share > 0.5).sum() > 10
    for view in views.itertuples():
        camera = cameras.loc[view.image_id]
        corners = frame.to_metres(np.array(shapes[view.building_id].exterior.coords))
        east_m, north_m = (corners - frame.to_metres(np.array([[camera.lon, camera.lat]]))).T
        columns = ((np.degrees(np.arctan2(east_m, north_m)) - camera.heading_deg) / 360 + 0.5) * 512
        assert max(np.abs(wrap(columns - x, 512)).min() for x in (view.x_left, view.x_right)) < 0.1
        assert (view.x_right - view.x_left) % 512 < 256
