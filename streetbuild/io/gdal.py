"""Maps in the formats that GDAL reads."""

import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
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
from pyogrio.errors import DataSourceError

from streetbuild.errors import InputError
from streetbuild.io import storage, tables
from streetbuild.io.shapes import area_in, from_wkb
from streetbuild.io.storage import PathLike

type Kind = Literal["polygon", "line", "point"]
type Wanted = Callable[[str], bool]

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_MAP_SUFFIXES = (".shp", ".gpkg", ".geojson", ".fgb", ".gml")


def gdal_chunks(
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
        area = area_in(crs, region)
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
                    shapes = from_wkb(batch[name])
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
    try:
        listed = [(source, *entry) for source in _sources(local) for entry in pyogrio.list_layers(source)]
    except DataSourceError as error:
        if "not recognized" not in str(error):
            raise
        raise InputError(f"cannot read {path}: it is empty, damaged or not a map file") from error
    layers = [(source, name, shape.lower()) for source, name, shape in listed if shape is not None]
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
    if is_gzipped_geojson(local):
        return [f"{'GeoJSONSeq:' if local.lower().endswith('.csv.gz') else ''}/vsigzip/{local}"]
    if not local.lower().endswith(".zip"):
        return [local]
    with zipfile.ZipFile(local) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    inside = [name for name in names if name.lower().endswith(_MAP_SUFFIXES)]
    inside += sorted({name.split(".gdb/")[0] + ".gdb" for name in names if ".gdb/" in name})
    return [f"/vsizip/{local}/{name}" for name in inside] or [local]


def is_gzipped_geojson(path: PathLike) -> bool:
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
