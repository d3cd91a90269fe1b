"""Writing the output's tables."""

import io
from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd

from streetbuild.columns import Column
from streetbuild.io import storage
from streetbuild.io.storage import PathLike

ROW_GROUP_ROWS = 50_000
ZSTD_LEVEL = 11

# Nullable throughout, so that a file of nulls has the same schema as its neighbours.
_DTYPES = {"string": "str", "float64": "float64", "int32": "Int32", "bool": "boolean"}


def conform(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """Exactly these columns with their types, null where absent. A GeoDataFrame keeps its geometry, last."""
    absent = pd.Series(None, index=frame.index, dtype=object)
    table = pd.DataFrame(
        {column.name: frame.get(column.name, absent).astype(_DTYPES[column.dtype]) for column in columns}
    )
    if isinstance(frame, gpd.GeoDataFrame):
        return gpd.GeoDataFrame(table, geometry=frame.geometry.array)
    return table


def write_geoparquet(frame: gpd.GeoDataFrame, path: PathLike) -> None:
    """GeoParquet 1.1 in longitude and latitude, with a bbox covering and rows in Hilbert order."""
    frame = frame.set_crs(4326) if frame.crs is None else frame.to_crs(4326)
    placed = np.isfinite(frame.geometry.bounds.to_numpy()).all(axis=1)
    order = np.full(len(frame), np.inf)
    if placed.any():
        # The margin keeps the curve defined when every shape lies on one line.
        bounds = frame.geometry[placed].total_bounds + np.array([0, 0, 1e-6, 1e-6])
        order[placed] = frame.geometry[placed].hilbert_distance(total_bounds=bounds)
    frame = frame.iloc[np.argsort(order, kind="stable")].drop(columns="bbox", errors="ignore")
    _write(frame, path, schema_version="1.1.0", write_covering_bbox=True)


def write_parquet(frame: pd.DataFrame, path: PathLike) -> None:
    """A table without geometry."""
    _write(frame, path)


def _write(frame: pd.DataFrame, path: PathLike, **options: object) -> None:
    frame = frame.copy(deep=False)
    frame.attrs = {}  # pandas would store them, and they name the user's input paths
    buffer = io.BytesIO()
    frame.to_parquet(
        buffer, index=False, compression="zstd", compression_level=ZSTD_LEVEL, row_group_size=ROW_GROUP_ROWS, **options
    )
    storage.write_bytes(path, buffer.getvalue())
