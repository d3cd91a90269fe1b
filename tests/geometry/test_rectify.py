import numpy as np
import pytest

from streetbuild.geometry.camera import Lens, camera_to_world
from streetbuild.geometry.rectify import facade_picture

VIEW = {
    "left_east_m": -3.0,
    "left_north_m": 10.0,
    "right_east_m": 3.0,
    "right_north_m": 10.0,
    "ground_up_m": -2.0,
    "top_up_m": 3.0,
}


def chequer(east_m, up_m):
    return ((np.floor(east_m) + np.floor(up_m)) % 2 * 255).astype(np.uint8)


@pytest.mark.parametrize(
    "camera",
    [
        {"heading_deg": 20, "pitch_deg": 0, "roll_deg": 0},
        {"heading_deg": 180, "pitch_deg": 6, "roll_deg": -9},  # the wall lies across the seam
        {"heading_deg": 170, "pitch_deg": 0, "roll_deg": 0, "crop_left": 0.8, "crop_width": 0.4},
        {"heading_deg": 10, "pitch_deg": 5, "roll_deg": 12, "projection": "perspective", "focal_norm": 0.4, "k1": -0.1},
    ],
)
def test_a_chequered_wall_comes_out_square(camera):
    y, x = np.indices((1000, 2000)) + 0.5
    to_world = camera_to_world(camera["heading_deg"], camera["pitch_deg"], camera["roll_deg"])
    rays = Lens.from_row(camera).unproject(x, y, 2000, 1000) @ to_world.T
    on_wall = 10 * rays / np.maximum(rays[..., 1:2], 0.01)
    picture, window = facade_picture(chequer(on_wall[..., 0], on_wall[..., 2]), camera, VIEW, pixels_per_m=20)

    assert picture.shape == (140, 160)
    assert window.row_of(0) == 120
    row, column = (np.indices(picture.shape) + 0.5) / 20
    assert ((picture > 127) == (chequer(column - 4, 4 - row) > 127)).mean() > 0.99
