"""The shipped weights, on simulated streets that they were not trained on."""

import numpy as np
import pandas as pd
import pytest

from streetbuild.alignment.align import align
from streetbuild.attributes.measure import measure
from streetbuild.errors import ImageError
from streetbuild.geometry.camera import Lens
from streetbuild.io.footprints import read_footprints
from streetbuild.io.images import read_images
from streetbuild.io.storage import read_bytes
from streetbuild.perception.band import RADIANS_PER_PX
from streetbuild.perception.canvas import HostCanvas
from streetbuild.perception.observation import OPENING, Observation
from streetbuild.perception.perceiver import Perceiver
from streetbuild.perception.sills import sharpen_sills
from streetbuild.settings import AlignmentSettings, ViewSettings
from streetbuild.simulation.scene import write_scene
from tests.exact_streets import metres


@pytest.fixture(scope="module")
def perceiver():
    return Perceiver()


@pytest.mark.parametrize(("seed", "kind"), [(21, "terraces"), (22, "coast")])
def test_pictures_alone_correct_poses_and_give_heights(perceiver, tmp_path, seed, kind):
    write_scene(tmp_path, seed=seed, kind=kind, length_m=54, spacing_m=9, origin=(-90.0, 29.6))
    footprints, images = read_footprints(tmp_path / "footprints.geojson"), read_images(tmp_path / "cameras.csv").rows
    found = perceiver.observe([(read_bytes(row["file"]), row) for row in images.to_dict("records")])
    stored = {name: Observation.from_bytes(each.to_bytes()) for name, each in zip(images.image_id, found, strict=True)}

    cameras, true_cameras = (
        align(footprints, images, stored, AlignmentSettings()),
        pd.read_csv(tmp_path / "truth/cameras.csv"),
    )
    assert np.median(np.hypot(*(metres(images) - metres(true_cameras)).T)) > 2
    assert np.median(np.hypot(*(metres(cameras) - metres(true_cameras)).T)) < 0.3
    assert (cameras.roll_deg - true_cameras.roll_deg).abs().median() < 0.4

    truth = pd.read_csv(tmp_path / "truth/buildings.csv", index_col="building_id")
    buildings = measure(footprints, truth.index, cameras, stored, AlignmentSettings(), ViewSettings()).buildings
    rays = buildings.set_index("building_id")
    assert (rays.eave_height_m - truth.eave_height_m).abs().fillna(9).median() < 0.3
    misses_m = [
        np.abs(rays.sills[name][::3] - floor_m).min(initial=9) for name, floor_m in truth.first_floor_height_m.items()
    ]
    assert np.median(misses_m) < 0.15


@pytest.mark.parametrize("row", [{}, {"projection": "perspective", "focal_norm": 30.0, "pitch_deg": -89.0}])
def test_a_picture_of_nothing_is_an_empty_observation_and_a_broken_one_an_error(perceiver, row):
    black = b"P6 128 64 255\n" + bytes(128 * 64 * 3)
    empty, broken = perceiver.observe([(black, row), (b"not a picture", row)])
    assert not len(empty.openings)
    assert isinstance(broken, ImageError)


def test_a_sill_moves_to_the_edge_in_the_picture_and_stays_where_there_is_none():
    picture = np.zeros((2048, 4096, 3), np.uint8)
    picture[1100:, :2048] = 200
    sill_rad = (1024 - 1100) * np.pi / 2048
    doors = np.zeros(2, OPENING)
    doors["azimuth"], doors["width"], doors["door"], doors["bottom"] = [-1, 1], 0.05, 1, sill_rad + 1.5 * RADIANS_PER_PX
    sharpen_sills(doors, HostCanvas(picture), Lens(), 0, 0)
    assert (doors["bottom"] - sill_rad) / RADIANS_PER_PX == pytest.approx([0, 1.5], abs=0.25)
