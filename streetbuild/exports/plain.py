"""Every column of the buildings, with their risk beside them."""

import geopandas as gpd
import pandas as pd

from streetbuild.errors import InputError
from streetbuild.flood.inventory import buildings_path, iter_features
from streetbuild.io import storage
from streetbuild.io.rasters import points_on
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import read_table


def everything(path: PathLike) -> gpd.GeoDataFrame:
    """The file's columns, a point on each building as lon and lat, and `risk/` if the path is a run that has it."""
    table = pd.concat(iter_features(path), ignore_index=True)
    if table.empty:
        raise InputError(f"{path} has no buildings")
    table[["lon", "lat"]] = points_on(table.geometry.to_numpy())
    if buildings_path(path) != str(path) and storage.exists(storage.join(path, "loss.json")):
        risk = read_table(storage.join(path, "risk")).rename(columns={"reason": "loss_reason"})
        added = [name for name in risk if name not in table and name != "bbox"]
        table = table.merge(risk[["building_id", *added]], on="building_id", how="left")
    return table
