"""A table with shapes as CSV, GeoPackage or GeoParquet, by the name's ending."""

import io

import geopandas as gpd
import pandas as pd

from streetbuild.io import storage
from streetbuild.io.geoparquet import write_geoparquet
from streetbuild.io.tables import write_csv


def write_table(table: gpd.GeoDataFrame, path: str, *, layer: str) -> None:
    if path.lower().endswith(".csv"):
        write_csv(pd.DataFrame(table.drop(columns="geometry")), path)
    elif path.lower().endswith(".parquet"):
        write_geoparquet(table, path)
    else:
        # A GeoPackage's key is called fid unless it is told otherwise, and many tables have a column of that name.
        key = "row_key" if "fid" in table else "fid"
        buffer = io.BytesIO()
        table.to_file(buffer, driver="GPKG", layer=layer, index=False, layer_options={"FID": key})
        storage.write_bytes(path, buffer.getvalue())
