import numpy as np
import pandas as pd
import pytest
import shapely

from streetbuild.geometry.frame import LocalFrame
from streetbuild.pipeline.blocks import cut_blocks
from streetbuild.pipeline.places import grown, tile_bounds, tile_ids, within

TILE = "12-2104-1352"
FRAME = LocalFrame(*np.reshape(tile_bounds(TILE), (2, 2)).mean(axis=0))
NO_STREETS = np.empty(0, object)


def grid_town(seed):
    """Cameras every 7 m along 12 streets, and a house 12 m to each side of each."""
    rng = np.random.default_rng(seed)
    east, north = np.meshgrid(np.arange(0, 900, 7.0), np.arange(12) * 90.0)
    angle = rng.uniform(0, np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    cameras, origin = np.column_stack([east.ravel(), north.ravel()]), rng.uniform(-500, 500, 2)
    return [FRAME.to_lon_lat((cameras + np.array([0, side])) @ turn + origin) for side in (0, 12, -12)]


@pytest.mark.parametrize("seed", range(4))
def test_blocks_are_even_and_hold_both_sides_of_the_street(seed):
    cameras, left, right = grid_town(seed)
    of_cameras, of_buildings = cut_blocks(TILE, cameras, np.vstack([left, right]), NO_STREETS, 64)
    assert pd.Series(of_cameras).value_counts().between(16, 64).all()
    assert (of_buildings.reshape(2, -1) == of_cameras).all()


@pytest.mark.parametrize("seed", range(4))
def test_new_imagery_renames_nothing_elsewhere(seed):
    cameras, left, _ = grid_town(seed)
    extra = np.repeat(cameras[700:715], 6, axis=0) + np.random.default_rng(seed).normal(0, 1e-5, (90, 2))
    before, _ = cut_blocks(TILE, cameras, left, NO_STREETS, 64)
    after, _ = cut_blocks(TILE, np.vstack([cameras, extra]), left, NO_STREETS, 64)
    renamed = before != after[: len(cameras)]
    assert renamed.any()
    assert within(shapely.points(cameras[renamed]), shapely.points(extra), 400).all()


def test_a_centre_line_joins_the_two_sides_of_a_street_with_no_imagery():
    easts = np.arange(0, 800, 10.0)
    # The street runs along the tile's middle, where the curve is cut first.
    north, south = (FRAME.to_lon_lat(np.column_stack([easts, np.full(80, side)])) for side in (25, -15))
    line = FRAME.shapes_to_lon_lat(np.array([shapely.LineString([(-10, 5), (810, 5)])]))

    def share_together(streets):
        blocks = cut_blocks(TILE, np.empty((0, 2)), np.vstack([north, south]), streets, 4)[1].reshape(2, -1)
        return np.mean(blocks[0] == blocks[1])

    assert share_together(NO_STREETS) < 0.5
    assert share_together(line) > 0.95


def test_a_camera_that_stood_still_stays_in_one_block():
    cameras = FRAME.to_lon_lat(np.zeros((300, 2)))
    assert len(set(cut_blocks(TILE, cameras, cameras[:1], NO_STREETS, 64)[0])) == 1


def test_a_point_lies_in_its_tile_and_a_grown_box_holds_its_margin():
    rng = np.random.default_rng(0)
    lon, lat = rng.uniform(-179, 179, 50), rng.uniform(-80, 80, 50)
    for x, y, tile in zip(lon, lat, tile_ids(np.column_stack([lon, lat]), 12), strict=True):
        west, south, east, north = tile_bounds(tile)
        assert west <= x < east and south < y <= north
        corners = LocalFrame(x, y).to_metres(grown((x, y, x, y), 300).reshape(2, 2))
        assert (np.abs(corners) >= 300).all() and (np.abs(corners) < 310).all()
