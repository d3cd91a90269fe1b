"""Tables as compact columns, with their shapes on the page's map."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely

from streetbuild.reporting.fields import Field

EARTH_RADIUS_M = 6_378_137.0
SIMPLIFY_M = 0.15

_PARTS = ("", "_low", "_high", "_confidence", "_source", "_depth_m")
_FACTS = ("block_id", "position_ambiguous", "datum", "reason")


@dataclass(frozen=True)
class MapPlane:
    """Mercator metres from an origin: unlike a local frame, it keeps shapes and north true over a whole continent."""

    origin_x: float
    origin_y: float

    @classmethod
    def around(cls, shapes: np.ndarray) -> MapPlane:
        lon_lat = shapely.get_coordinates(shapes[:1000])
        return cls(*(np.median(cls(0, 0).place(lon_lat), axis=0).round().tolist() if len(lon_lat) else (0, 0)))

    def place(self, lon_lat: np.ndarray) -> np.ndarray:
        lon, lat = np.radians(lon_lat[:, 0]), np.radians(lon_lat[:, 1].clip(-85, 85))
        return EARTH_RADIUS_M * np.column_stack([lon, np.arcsinh(np.tan(lat))]) - (self.origin_x, self.origin_y)


def layer(table: pd.DataFrame, id_column: str, fields: Iterable[Field], plane: MapPlane) -> dict[str, Any]:
    """Columns that hold no value are left out. Each ring is a flat list of x and y."""
    names = [*(field.name + part for field in fields for part in _PARTS), *_FACTS]
    shapes = table["geometry"].to_numpy()
    if "status" in table:
        shapes = np.where(table["status"].isin(["invalid_geometry"]), None, shapes)
    shapes = shapely.simplify(shapely.transform(shapes, plane.place), SIMPLIFY_M)
    polygons, row_of = shapely.get_parts(shapes, return_index=True)
    rings, polygon_of = shapely.get_rings(polygons, return_index=True)
    outlines: list[list[list[float]]] = [[] for _ in shapes]
    for row, ring in zip(row_of[polygon_of], rings, strict=True):
        outlines[row].append(shapely.get_coordinates(ring)[:-1].round(1).ravel().tolist())
    columns = {name: _plain(table[name]) for name in names if name in table and table[name].notna().any()}
    return {"ids": _plain(table[id_column]), "rings": outlines, "columns": columns}


def camera_layer(cameras: pd.DataFrame | None, plane: MapPlane) -> dict[str, Any] | None:
    if cameras is None:
        return None
    after = cameras[["lon", "lat"]].to_numpy(float)
    before = cameras[["given_lon", "given_lat"]].to_numpy(float, na_value=np.nan)
    return {
        "ids": _plain(cameras["image_id"]),
        "before": plane.place(np.where(np.isnan(before), after, before)).round(2).tolist(),
        "after": plane.place(after).round(2).tolist(),
        **{name: _plain(cameras[name]) for name in ("moved_m", "turned_deg", "position_ambiguous")},
    }


def _plain(column: pd.Series) -> list[Any]:
    if pd.api.types.is_float_dtype(column):
        column = column.round(2).where(np.isfinite(column))
    return column.to_numpy(object, na_value=None).tolist()
