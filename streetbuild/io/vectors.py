"""Maps in any format and CRS, as shapes in longitude and latitude."""

import json
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import pyproj
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from streetbuild.errors import InputError
from streetbuild.io import storage, tables
from streetbuild.io.parquet import geometry_metadata, is_parquet, open_parquet
from streetbuild.io.storage import PathLike

Kind = Literal["polygon", "line", "point"]
Wanted = Callable[[str], bool]

CHUNK_ROWS = 100_000
LON_LAT = pyproj.CRS.from_epsg(4326)

_WKT_COLUMNS = ("geometry", "wkt", "geom", "the_geom", "geometry_wkt")
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_MAP_SUFFIXES = (".shp", ".gpkg", ".geojson", ".fgb", ".gml")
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
        elif str(path).lower().endswith((".csv", ".tsv", ".txt", ".csv.gz")) and not _is_gzipped_geojson(path):
            chunks = _wkt_chunks(path, wanted, chunk_rows)
        else:
            chunks = _gdal_chunks(path, layer, region, kind, wanted, chunk_rows)
        for attributes, shapes in chunks:
            attributes = attributes.drop(columns="geometry", errors="ignore")
            chunk = gpd.GeoDataFrame(attributes.reset_index(drop=True), geometry=_in_lon_lat(shapes, path))
            chunk.index = pd.RangeIndex(rows + 1, rows + 1 + len(chunk))
            chunk.attrs["path"] = str(path)
            rows += len(chunk)
            yield chunk if region is None else chunk[touches(region, chunk.geometry.to_numpy())]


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


def _area_in(crs: pyproj.CRS | None, region: shapely.Geometry | None) -> shapely.Geometry | None:
    """A shape in the file's CRS that covers the region."""
    if region is None or crs is None or not (crs.is_geographic or crs.is_projected):
        return None
    if crs.equals(LON_LAT, ignore_axis_order=True):
        return region
    bounds = pyproj.Transformer.from_crs(LON_LAT, crs, always_xy=True).transform_bounds(*region.bounds)
    return shapely.box(*bounds) if np.isfinite(bounds).all() else None


def _from_wkb(column: pa.ChunkedArray) -> np.ndarray:
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    # "fix" closes rings that were left open.
    return shapely.from_wkb(column.to_numpy(), on_invalid="fix")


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
        area=_area_in(crs, region),
    ):
        if about["encoding"] == "WKB":
            shapes = _from_wkb(batch[name])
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


def _gdal_chunks(
    path: PathLike,
    layer: str | None,
    region: shapely.Geometry | None,
    kind: Kind | None,
    wanted: Wanted,
    chunk_rows: int,
) -> Iterator[tuple[pd.DataFrame, gpd.array.GeometryArray]]:
    with _on_disk(path) as local:
        with _quiet_gdal():
            source, layer = _chosen_layer(local, path, layer, kind)
            info = pyogrio.read_info(source, layer=layer)
        crs = pyproj.CRS.from_user_input(info["crs"]) if info["crs"] else None
        area = _area_in(crs, region)
        with pyogrio.open_arrow(
            source,
            layer=layer,
            columns=list(filter(wanted, info["fields"])),
            bbox=None if area is None else area.bounds,
            batch_size=chunk_rows,
            return_fids=True,
            use_pyarrow=True,
        ) as (meta, reader):
            name = meta["geometry_name"] or "wkb_geometry"
            key_name = _key_name(source, layer, info)
            for batch in _at_least_one(reader):
                try:
                    shapes = _from_wkb(batch[name])
                except NotImplementedError:
                    # Arcs: GDAL turns them into short straight edges, but only on this slower path.
                    wkb = pyogrio.raw.read(source, layer=layer, columns=[], fids=batch.column(0).to_numpy())[2]
                    shapes = shapely.from_wkb(wkb, on_invalid="fix")
                attributes = batch.remove_column(0).drop_columns(name)
                if key_name and wanted(key_name):
                    attributes = attributes.append_column(key_name, batch.column(0))
                yield (
                    tables.from_arrow(attributes, path).reindex(range(len(batch))),
                    gpd.array.from_shapely(shapes, crs),
                )


def _at_least_one(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    batch = _next_table(reader)
    yield reader.schema.empty_table() if batch is None else batch
    while batch is not None and (batch := _next_table(reader)) is not None:
        yield batch


def _next_table(reader: pa.RecordBatchReader) -> pa.Table | None:
    with _quiet_gdal():
        batch = next(reader, None)
    return None if batch is None else pa.Table.from_batches([batch])


def _quiet_gdal() -> warnings.catch_warnings:
    """GDAL warns of each broken shape, which the caller reports by id."""
    return warnings.catch_warnings(action="ignore", category=RuntimeWarning)


def _key_name(source: str, layer: str, info: dict) -> str | None:
    """GDAL keeps a whole-number key apart from the fields. This is its name, if the file has one."""
    name = info["fid_column"]
    if not name and info["driver"].startswith("GeoJSON"):
        with _quiet_gdal():
            first = pyogrio.raw.read(source, layer=layer, read_geometry=False, max_features=50, return_fids=True)[1]
        name = None if np.array_equal(first, np.arange(len(first))) else "id"  # else GDAL only counted the features
    return name if name and name.lower() not in map(tables.header_name, info["fields"]) else None


def _chosen_layer(local: str, path: PathLike, layer: str | None, kind: Kind | None) -> tuple[str, str]:
    layers = [
        (source, name, shape.lower())
        for source in _sources(local)
        for name, shape in pyogrio.list_layers(source)
        if shape is not None
    ]
    if layer is not None:
        fitting = [entry for entry in layers if entry[1].lower() == layer.lower()]
    elif kind is not None and len(layers) > 1:
        fitting = [entry for entry in layers if kind in entry[2] or entry[2].startswith(("unknown", "geometry"))]
    else:
        fitting = layers
    if len(fitting) == 1:
        return fitting[0][:2]
    names = ", ".join(name for _, name, _ in fitting or layers)
    if fitting:
        raise InputError(f"{path} has several layers ({names}): choose one with --layer")
    sought = f"layer named {layer}" if layer else f"{kind or 'map'} layer"
    raise InputError(f"{path} has no {sought}; its layers are: {names or 'none'}")


def _sources(local: str) -> list[str]:
    """What to hand GDAL, which looks neither into a zip's folders nor past a misleading name."""
    if _is_gzipped_geojson(local):
        return [f"{'GeoJSONSeq:' if local.lower().endswith('.csv.gz') else ''}/vsigzip/{local}"]
    if not local.lower().endswith(".zip"):
        return [local]
    with zipfile.ZipFile(local) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    inside = [name for name in names if name.lower().endswith(_MAP_SUFFIXES)]
    inside += sorted({name.split(".gdb/")[0] + ".gdb" for name in names if ".gdb/" in name})
    return [f"/vsizip/{local}/{name}" for name in inside] or [local]


def _is_gzipped_geojson(path: PathLike) -> bool:
    """Microsoft's footprints are named .csv.gz, but hold a GeoJSON feature on each line."""
    if not str(path).lower().endswith(".gz"):
        return False
    store, name = storage.filesystem(path)
    with store.open(name, "rb", compression="gzip") as file:
        return bool(file.read(1) == b"{")


@contextmanager
def _on_disk(path: PathLike) -> Iterator[str]:
    """GDAL has its own S3 client, which would not share the endpoint and credentials of ours."""
    store, name = storage.filesystem(path)
    if storage.is_local(path):
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        local = Path(folder, Path(name).name)
        if local.suffix.lower() == ".shp":
            for part in store.find(name.rpartition("/")[0], maxdepth=1):
                if Path(part).stem == local.stem and Path(part).suffix.lower() in _SHAPEFILE_PARTS:
                    store.get_file(part, str(local.with_name(Path(part).name)))
        else:
            store.get(name, str(local), recursive=store.isdir(name))
        yield str(local)
