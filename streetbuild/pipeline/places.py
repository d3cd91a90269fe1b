"""Web map tiles, and what lies near what. Distances here choose halos, so they need only be good to a percent."""

from dataclasses import dataclass

import numpy as np
import shapely

from streetbuild.io.shapes import METRES_PER_DEGREE

type Bounds = tuple[float, float, float, float]

UNPLACED = "unplaced"  # the tile of footprints that have no position
_MAX_LAT = 85.05


def tile_ids(lon_lat: np.ndarray, zoom: int) -> np.ndarray:
    """`zoom-x-y` for each point."""
    count, (lon, lat) = 2**zoom, lon_lat.T
    placed = np.isfinite(lon) & np.isfinite(lat)
    north = np.arcsinh(np.tan(np.radians(np.nan_to_num(lat).clip(-_MAX_LAT, _MAX_LAT))))
    x = ((np.nan_to_num(lon) / 360 + 0.5) * count).astype(int).clip(0, count - 1)
    y = ((0.5 - north / (2 * np.pi)) * count).astype(int)
    codes, which = np.unique(np.where(placed, x * count + y, -1), return_inverse=True)
    names = [UNPLACED if code < 0 else f"{zoom}-{code // count}-{code % count}" for code in codes]
    return np.array(names, object)[which]


def tile_bounds(tile: str) -> Bounds:
    zoom, x, y = map(int, tile.split("-"))
    west, east = (np.array([x, x + 1]) / 2**zoom - 0.5) * 360
    south, north = np.degrees(np.arctan(np.sinh((0.5 - np.array([y + 1, y]) / 2**zoom) * 2 * np.pi)))
    return float(west), float(south), float(east), float(north)


def tiles_around(tile: str) -> list[str]:
    """The tile and the eight that touch it."""
    if tile == UNPLACED:
        return [tile]
    zoom, x, y = map(int, tile.split("-"))
    return [f"{zoom}-{x + across}-{y + down}" for across in (-1, 0, 1) for down in (-1, 0, 1)]


def curve_position(tile: str) -> int:
    """The tile's place on a Z curve. Work goes in this order, so that a tile's neighbours finish soon after it."""
    if tile == UNPLACED:
        return -1
    _, x, y = map(int, tile.split("-"))
    return 2 * int(f"{x:b}", 4) + int(f"{y:b}", 4)


def grown(bounds: Bounds | np.ndarray, margin_m: float) -> np.ndarray:
    """One box or an array of them, wider on each side."""
    bounds = np.asarray(bounds, float)
    lat = np.abs(bounds[..., 1::2]).max(axis=-1, keepdims=True).clip(max=_MAX_LAT)
    north_deg = np.full_like(lat, 1.01 * margin_m / METRES_PER_DEGREE)
    east_deg = north_deg / np.cos(np.radians(lat))
    return bounds + np.concatenate([-east_deg, -north_deg, east_deg, north_deg], axis=-1)


@dataclass(frozen=True)
class Flat:
    """Degrees scaled to metres at one latitude."""

    lat: float

    @property
    def scale(self) -> np.ndarray:
        return METRES_PER_DEGREE * np.array([np.cos(np.radians(min(abs(self.lat), _MAX_LAT))), 1])

    def shapes(self, lon_lat_shapes: np.ndarray) -> np.ndarray:
        return shapely.transform(lon_lat_shapes, lambda lon_lat: lon_lat * self.scale)


def within(shapes: np.ndarray, others: np.ndarray, distance_m: float) -> np.ndarray:
    """Which of `shapes` lie within the distance of any of `others`. Both are in longitude and latitude."""
    flat = Flat(shapely.bounds(others[0])[1])
    near = np.zeros(len(shapes), bool)
    near[shapely.STRtree(flat.shapes(others)).query_nearest(flat.shapes(shapes), distance_m, all_matches=False)[0]] = 1
    return near
