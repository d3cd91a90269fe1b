"""Building footprints: one row for each feature, with an id, and a usable polygon or the reason for having none."""

import hashlib
from collections import Counter
from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from shapely import GeometryType

from streetbuild.errors import InputError
from streetbuild.io import tables
from streetbuild.io.ids import SeenIds
from streetbuild.io.shapes import METRES_PER_DEGREE
from streetbuild.io.storage import PathLike
from streetbuild.io.vectors import CHUNK_ROWS, iter_vectors

MAX_VERTICES = 20_000
MAX_EXTENT_M = 5_000.0
FOOT_M = 0.3048

_ID_COLUMNS = ("building_id", "building_i", "id")  # a shapefile cuts names to ten letters
_ATTRIBUTES = ("year_built", "ground_elevation_m", "ground_elevation_ft")
_POLYGONAL = (GeometryType.POLYGON, GeometryType.MULTIPOLYGON)


def read_footprints(
    path: PathLike, *, id_column: str | None = None, layer: str | None = None, region: shapely.Geometry | None = None
) -> gpd.GeoDataFrame:
    """All of `iter_footprints` at once."""
    return pd.concat(iter_footprints(path, id_column=id_column, layer=layer, region=region), ignore_index=True)


def iter_footprints(
    path: PathLike,
    *,
    id_column: str | None = None,
    layer: str | None = None,
    region: shapely.Geometry | None = None,
    chunk_rows: int = CHUNK_ROWS,
) -> Iterator[gpd.GeoDataFrame]:
    """Chunks in EPSG:4326 of building_id, geometry, problem, year_built and ground_elevation_m.

    A row with a `problem` keeps its shape if that can be put on a map; otherwise its geometry is null.
    """
    id_columns = (tables.header_name(id_column),) if id_column else _ID_COLUMNS
    seen, twins = SeenIds(), Counter[str]()
    features, any_polygon = 0, False
    for chunk in iter_vectors(
        path, layer=layer, region=region, kind="polygon", columns=(*id_columns, *_ATTRIBUTES), chunk_rows=chunk_rows
    ):
        if id_column and id_columns[0] not in chunk.columns:
            tables.require(next(iter_vectors(path, layer=layer, kind="polygon", chunk_rows=1)), id_columns[0])
        shapes, problem = _checked(chunk.geometry.to_numpy())
        ids = _ids(chunk, next((name for name in id_columns if name in chunk.columns), id_columns[0]), seen, twins)
        year = tables.numbers(chunk, "year_built", strict=False)
        ground_m = tables.numbers(chunk, "ground_elevation_m")
        ground_m = ground_m.fillna(tables.numbers(chunk, "ground_elevation_ft") * FOOT_M)
        footprints = gpd.GeoDataFrame(
            {
                "building_id": ids,
                "geometry": gpd.array.from_shapely(shapes, crs=4326),
                "problem": pd.array(problem, dtype="str"),
                # Registers write 0, 9999 or -9999 for "not known".
                "year_built": year.where(year.between(800, 2200)),
                "ground_elevation_m": ground_m.where(ground_m.between(-450, 6000)),
            }
        )
        features += len(chunk)
        any_polygon |= bool((shapely.get_dimensions(chunk.geometry.to_numpy()) == 2).any())
        yield footprints.reset_index(drop=True)
    if features and not any_polygon:
        raise InputError(f"{path} has no polygons: footprints must be outlines, not points or lines")
    if not features and region is None:
        raise InputError(f"{path} has no features")


def _ids(chunk: gpd.GeoDataFrame, column: str, seen: SeenIds, twins: Counter[str]) -> pd.Series:
    ids = tables.ids(chunk, column)
    unnamed = ids.isna().to_numpy()
    if unnamed.any():
        ids[unnamed] = _shape_hashes(chunk.geometry.to_numpy()[unnamed])
    repeated = seen.add(ids)
    why = "which an earlier feature has too: ids must be unique, so mend them or name another column with --id-column"
    tables.refuse_rows(chunk, column, repeated & ~unnamed, why)
    for row in np.flatnonzero(repeated):
        twins[ids.iloc[row]] += 1
        ids.iloc[row] = f"{ids.iloc[row]}-{twins[ids.iloc[row]] + 1}"
    return ids


def _shape_hashes(shapes: np.ndarray) -> list[str]:
    """The same whichever vertex a ring starts at, whichever way it turns, and whether or not it is a multipolygon."""
    rounded = shapely.transform(_single(shapes), lambda lon_lat: np.round(lon_lat, 7) + 0.0)
    outlines = shapely.to_wkb(shapely.normalize(rounded), byte_order=1)
    return [hashlib.blake2b(outline or b"", digest_size=8).hexdigest() for outline in outlines]


def _single(shapes: np.ndarray) -> np.ndarray:
    shapes = shapes.copy()
    wrapped = (shapely.get_type_id(shapes) >= GeometryType.MULTIPOLYGON) & (shapely.get_num_geometries(shapes) == 1)
    shapes[wrapped] = shapely.get_geometry(shapes[wrapped], 0)
    return shapes


def _checked(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shapes = _single(shapes)
    problem = np.full(len(shapes), None, dtype=object)

    def note(wrong: np.ndarray, why: str) -> None:
        problem[wrong & pd.isna(problem)] = why

    west, south, east, north = bounds = shapely.bounds(shapes).T
    note(shapely.is_missing(shapes) | shapely.is_empty(shapes), "the geometry is missing or unreadable")
    note(~(np.abs(bounds.T) <= (180, 90, 180, 90)).all(axis=1), "the coordinates are not on the globe")
    note(shapely.get_num_coordinates(shapes) > MAX_VERTICES, f"the outline has more than {MAX_VERTICES:,} vertices")
    shapes[pd.notna(problem)] = None

    kinds = shapely.get_type_id(shapes)
    note(~np.isin(kinds, (*_POLYGONAL, GeometryType.GEOMETRYCOLLECTION)), "the geometry is a point or a line")
    with np.errstate(invalid="ignore"):
        extent_m = np.maximum((east - west) * np.cos(np.radians(south)), north - south) * METRES_PER_DEGREE
    note(extent_m > MAX_EXTENT_M, f"the outline is over {MAX_EXTENT_M / 1000:g} km across")

    for row in np.flatnonzero(pd.isna(problem) & ~(np.isin(kinds, _POLYGONAL) & shapely.is_valid(shapes))):
        repaired = _repaired(shapes[row])
        if repaired is None:
            fault = shapely.is_valid_reason(shapes[row]).split("[")[0].lower()
            problem[row] = "the outline has no area" if fault == "valid geometry" else f"the outline is broken: {fault}"
            if fault == "invalid coordinate":
                shapes[row] = None
        else:
            shapes[row] = repaired
    return shapes, problem


def _repaired(shape: shapely.Geometry) -> shapely.Geometry | None:
    """Spikes, slivers and parts that touch or overlap have one sensible reading. A bow tie has several."""
    parts = [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.geom_type == "Polygon"]
    if not np.isfinite(shapely.get_coordinates(shape)).all():
        return None
    valid = shapely.make_valid(parts, method="structure", keep_collapsed=False)
    drawn, kept = shapely.area(parts).sum(), shapely.area(valid).sum()
    return shapely.union_all(valid) if kept > 0 and abs(kept - drawn) <= 0.02 * kept else None
