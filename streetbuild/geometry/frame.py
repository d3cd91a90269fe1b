"""A local metric frame, so that no step depends on a UTM zone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyproj
import shapely


@dataclass(frozen=True)
class LocalFrame:
    """Metres east and north of an origin, where y points to true north."""

    lon: float
    lat: float

    @cached_property
    def _projection(self) -> pyproj.Proj:
        return pyproj.Proj(proj="tmerc", lon_0=self.lon, lat_0=self.lat, ellps="WGS84")

    def to_metres(self, lon_lat: np.ndarray) -> np.ndarray:
        return np.column_stack(self._projection(lon_lat[:, 0], lon_lat[:, 1]))

    def to_lon_lat(self, east_north: np.ndarray) -> np.ndarray:
        return np.column_stack(self._projection(east_north[:, 0], east_north[:, 1], inverse=True))

    def shapes_to_metres(self, shapes: np.ndarray) -> np.ndarray:
        return shapely.transform(shapes, self.to_metres)

    def shapes_to_lon_lat(self, shapes: np.ndarray) -> np.ndarray:
        return shapely.transform(shapes, self.to_lon_lat)
