"""Cutting a tile into street blocks.

Each image and building gets an anchor on its street, so both sides of a street stay together. The anchors are put in
order along a Hilbert curve, and a block is a stretch of that curve. It is cut at the roundest position on offer and
named after where it starts, so that new imagery in one street moves no cut, and changes no name, in another.
"""

import geopandas as gpd
import numpy as np
import shapely
from scipy.spatial import KDTree

from streetbuild.pipeline.places import UNPLACED, Flat, tile_bounds

BUILDINGS_PER_IMAGE = 8  # a block holds at most this many times as many buildings as it may hold images
_CAMERA_TO_STREET_M = 20.0
_BUILDING_TO_STREET_M = 60.0
_CURVE_END = 2**32


def cut_blocks(
    tile: str, cameras: np.ndarray, buildings: np.ndarray, streets: np.ndarray, block_images: int
) -> tuple[np.ndarray, np.ndarray]:
    """The block id of each camera and each building. Points and street lines are in longitude and latitude."""
    if tile == UNPLACED:
        return np.full(len(cameras), tile, object), np.full(len(buildings), tile, object)
    bounds = np.reshape(tile_bounds(tile), (2, 2))
    flat = Flat(bounds[0, 1])
    anchors = _anchors(cameras * flat.scale, buildings * flat.scale, flat.shapes(streets))
    positions = [_on_curve(points, bounds * flat.scale) for points in anchors]
    limits = (block_images, block_images * BUILDINGS_PER_IMAGE)
    starts = _cuts([(np.sort(kind), limit) for kind, limit in zip(positions, limits, strict=True)], 0, _CURVE_END)
    names = np.array([f"{tile}-{f'{start:08x}'.rstrip('0') or 0}" for start in starts], object)
    camera_blocks, building_blocks = (names[np.searchsorted(starts, kind, "right") - 1] for kind in positions)
    return camera_blocks, building_blocks


def _anchors(cameras: np.ndarray, buildings: np.ndarray, streets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A camera is on its street already, but a centre line brings the lanes and the repeated drives together."""
    camera_anchors = _snapped(cameras, streets, _CAMERA_TO_STREET_M)
    distance_m, nearest = KDTree(cameras).query(buildings, distance_upper_bound=_BUILDING_TO_STREET_M)
    passed = np.isfinite(distance_m)
    building_anchors = np.empty_like(buildings)
    building_anchors[passed] = camera_anchors[nearest[passed]]
    building_anchors[~passed] = _snapped(buildings[~passed], streets, _BUILDING_TO_STREET_M)
    return camera_anchors, building_anchors


def _snapped(points: np.ndarray, streets: np.ndarray, reach_m: float) -> np.ndarray:
    snapped = points.copy()
    if len(streets):
        shapes = shapely.points(points)
        point, street = shapely.STRtree(streets).query_nearest(shapes, reach_m, all_matches=False)
        snapped[point] = shapely.get_coordinates(shapely.shortest_line(streets[street], shapes[point]))[::2]
    return snapped


def _on_curve(points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    if not len(points):
        return np.empty(0, np.int64)
    return gpd.GeoSeries.from_xy(*points.T).hilbert_distance(total_bounds=bounds.ravel()).to_numpy(np.int64)


def _cuts(kinds: list[tuple[np.ndarray, int]], start: int, end: int) -> list[int]:
    """Where the blocks between two positions start, given each kind's sorted positions and a block's most of it."""
    for positions, limit in kinds:
        inside = positions[slice(*np.searchsorted(positions, [start, end]))]
        if len(inside) > limit:
            spare = limit // 4  # on each side of the cut, so that no block is a sliver
            low, high = int(inside[spare - 1]), int(inside[-spare])
            if low < high:
                zeros = (low ^ high).bit_length() - 1
                cut = high >> zeros << zeros
                return _cuts(kinds, start, cut) + _cuts(kinds, cut, end)
    return [start]
