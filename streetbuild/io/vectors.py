"""Maps in any format and CRS, as shapes in longitude and latitude."""

import json
import zipfile
from collections.abc import Collection, Iterator

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyproj
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from streetbuild.errors import InputError
from streetbuild.io import storage, tables
from streetbuild.io.gdal import Kind, Wanted, gdal_chunks, is_gzipped_geojson
from streetbuild.io.parquet import geometry_metadata, is_parquet, open_parquet
from streetbuild.io.shapes import LON_LAT, area_in, from_wkb
from streetbuild.io.storage import PathLike

CHUNK_ROWS = 100_000

_WKT_COLUMNS = ("geometry", "wkt", "geom", "the_geom", "geometry_wkt")
_PARSER_ERRORS = (pa.ArrowException, DataSourceError, DataLayerError, zipfile.BadZipFile, pyproj.exceptions.ProjError)


def read_vectors(
    path: PathLike,
    *,
    layer: str | None = None,
    region: shapely.Geometry | None = None,
    kind: Kind | None = None,
    columns: Collection[str] | None = None,
) -> gpd.GeoDataFrame:
    """All of `iter_vectors` at once."""
    return pd.concat(iter_vectors(path, layer=layer, region=region, kind=kind, columns=columns))


def iter_vectors(
    path: PathLike,
    *,
    layer: str | None = None,
    region: shapely.Geometry | None = None,
    kind: Kind | None = None,
    columns: Collection[str] | None = None,
    chunk_rows: int = CHUNK_ROWS,
) -> Iterator[gpd.GeoDataFrame]:
    """At least one chunk of flat shapes in EPSG:4326, with headers in lower_snake_case.

    `region`, in longitude and latitude, keeps the features that touch it. `kind` picks the layer when a file has
    several. `columns` lists the attributes to read where they exist. A shape that cannot be parsed is null.
    """

    def wanted(name: str) -> bool:
        return columns is None or tables.header_name(name) in columns

    rows = 0
    with storage.reading(path, *_PARSER_ERRORS, json.JSONDecodeError, UnicodeDecodeError):
        if is_parquet(path):
            chunks = _geoparquet_chunks(path, region, wanted, chunk_rows)
        elif str(path).lower().endswith((".csv", ".tsv", ".txt", ".csv.gz")) and not is_gzipped_geojson(path):
            chunks = _wkt_chunks(path, wanted, chunk_rows)
        else:
            chunks = gdal_chunks(path, layer, region, kind, wanted, chunk_rows)
        for attributes, shapes in chunks:
            attributes = attributes.drop(columns="geometry", errors="ignore")
            chunk = gpd.GeoDataFrame(attributes.reset_index(drop=True), geometry=_in_lon_lat(shapes, path))
            chunk.index = pd.RangeIndex(rows + 1, rows + 1 + len(chunk))
            chunk.attrs["path"] = str(path)
            rows += len(chunk)
            yield chunk if region is None else chunk[touches(region, chunk.geometry.to_numpy())]


def credits_of(path: PathLike, *, kind: Kind, layer: str | None = None) -> list[str]:
    """What a map's `credit` column says in its first rows. `fetch` writes one."""
    chunk = next(iter_vectors(path, layer=layer, kind=kind, columns=("credit",), chunk_rows=1000))
    return sorted(tables.texts(chunk, "credit").dropna().unique())


def touches(region: shapely.Geometry, shapes: np.ndarray) -> np.ndarray:
    shapely.prepare(region)
    return shapely.intersects(region, shapes)


def off_the_globe(lon: float, lat: float) -> str:
    """The likely reason for a position that is no longitude and latitude."""
    if abs(lon) <= 90 and abs(lat) <= 180:
        return "longitude and latitude look swapped"
    return "these look like projected coordinates, not degrees"


def _in_lon_lat(shapes: gpd.array.GeometryArray, path: PathLike) -> gpd.array.GeometryArray:
    if shapes.crs is None or not (shapes.crs.is_geographic or shapes.crs.is_projected):
        raise InputError(f"{path} states no CRS: save it with one (a shapefile needs its .prj file beside it)")
    crs = shapes.crs.to_2d()
    flat = np.asarray(shapes)
    deep = shapely.has_z(flat) | shapely.has_m(flat)
    flat[deep] = shapely.force_2d(flat[deep])
    if not crs.equals(LON_LAT, ignore_axis_order=True):
        flat = shapely.transform(
            flat, pyproj.Transformer.from_crs(crs, LON_LAT, always_xy=True).transform, interleaved=False
        )
    corners = shapely.bounds(flat)[:, :2]
    astray = (np.abs(corners) > (180, 90)).any(axis=1)
    if astray.sum() > len(flat) / 2:
        lon, lat = corners[astray][0]
        why = off_the_globe(lon, lat) if crs.is_geographic else "its shapes lie outside that CRS"
        raise InputError(f"{path} is read as {crs.name}, but has a shape at ({lon:.7g}, {lat:.7g}): {why}")
    return gpd.array.from_shapely(flat, crs=LON_LAT)


def _geoparquet_chunks(
    path: PathLike, region: shapely.Geometry | None, wanted: Wanted, chunk_rows: int
) -> Iterator[tuple[pd.DataFrame, gpd.array.GeometryArray]]:
    source = open_parquet(path)
    geometry = geometry_metadata(source.schema)
    if geometry is None:
        raise InputError(f"{path} is plain Parquet: it has no GeoParquet metadata to name its geometry and CRS")
    name, about = geometry
    stated = about.get("crs", "OGC:CRS84")
    crs = None if stated is None else pyproj.CRS.from_user_input(stated)
    for batch in source.batches(
        chunk_rows=chunk_rows,
        wanted=lambda column: column == name or (column != "bbox" and wanted(column)),
        area=area_in(crs, region),
    ):
        if about["encoding"] == "WKB":
            shapes = from_wkb(batch[name])
        else:
            tag = {"ARROW:extension:name": f"geoarrow.{about['encoding']}"}
            native = batch.select([name]).cast(pa.schema([batch.field(name).with_metadata(tag)]))
            shapes = gpd.GeoDataFrame.from_arrow(native).geometry.to_numpy()
        yield tables.from_arrow(batch.drop_columns(name), path), gpd.array.from_shapely(shapes, crs=crs)


def _wkt_chunks(
    path: PathLike, wanted: Wanted, chunk_rows: int
) -> Iterator[tuple[pd.DataFrame, gpd.array.GeometryArray]]:
    for chunk in tables.iter_table(path, aliases={"geometry": _WKT_COLUMNS}, chunk_rows=chunk_rows):
        tables.require(chunk, "geometry")
        shapes = shapely.from_wkt(chunk["geometry"].to_numpy(object, na_value=None), on_invalid="fix")
        yield chunk[list(filter(wanted, chunk.columns))], gpd.array.from_shapely(shapes, crs=LON_LAT)
