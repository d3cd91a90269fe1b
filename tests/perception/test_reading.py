import numpy as np
import pytest

from streetbuild.classes import Pixel
from streetbuild.perception.band import HEIGHT, RADIANS_PER_PX, elevation_at
from streetbuild.perception.network import STRIDE
from streetbuild.perception.observation import COLUMNS, OUTSIDE
from streetbuild.perception.openings import read_openings
from streetbuild.perception.profile import read_profile


def layered(*layers):
    """Labels from (class, first row) pairs, top down."""
    labels = np.zeros((HEIGHT // STRIDE, COLUMNS), int)
    for pixel, row in layers:
        labels[row:] = pixel
    return labels


def certain(labels):
    return (labels == np.arange(len(Pixel))[:, None, None]).astype(np.float32)


def test_a_column_is_read_past_a_porch_roof_and_a_branch_but_not_past_its_own_roof():
    behind = (Pixel.WALL, 60), (Pixel.ROOF, 80), (Pixel.CORNICE, 100)
    wall = (Pixel.WALL, 106), (Pixel.VEGETATION, 130), (Pixel.WALL, 150), (Pixel.ROOF, 200), (Pixel.WALL, 205)
    column = read_profile(certain(layered(*behind, *wall, (Pixel.FOUNDATION, 250), (Pixel.GROUND, 260))))[7]
    for name, row in {"sky": 60, "top": 80, "eave": 100, "wall_top": 106, "floor": 250, "foot": 260}.items():
        assert column[name] == pytest.approx(elevation_at(row * STRIDE), abs=1e-6), name
    assert (column["below_foot"], column["above_eave"], column["above_top"]) == (Pixel.GROUND, Pixel.ROOF, Pixel.WALL)


def test_a_boundary_is_placed_within_a_row():
    classes = certain(layered((Pixel.WALL, 100), (Pixel.GROUND, 260)))
    classes[[Pixel.SKY, Pixel.WALL], 99] = [[0.7], [0.3]]
    assert read_profile(classes)[0]["eave"] == pytest.approx(elevation_at(99.7 * STRIDE), abs=1e-6)


def test_a_wall_that_leaves_the_picture_has_no_roofline():
    classes = certain(layered((Pixel.WALL, 0), (Pixel.GROUND, 260)))
    assert read_profile(classes)[0]["above_eave"] == OUTSIDE
    classes[:, :120] = 0
    assert read_profile(classes)[0]["above_eave"] == OUTSIDE


def test_a_door_across_the_seam_is_one_door():
    labels = layered((Pixel.WALL, 100), (Pixel.STAIRS, 250))
    labels[220:250, :4] = labels[220:250, -8:] = Pixel.DOOR
    (door,) = read_openings(certain(labels))
    cell_rad = STRIDE * RADIANS_PER_PX
    assert (door["azimuth"], door["width"]) == pytest.approx((np.pi - 2 * cell_rad, 12 * cell_rad), abs=1e-3)
    assert (door["top"], door["bottom"]) == pytest.approx(elevation_at(np.array([220, 250]) * STRIDE), abs=1e-4)
    assert (door["door"], door["below"]) == (1, Pixel.STAIRS)
