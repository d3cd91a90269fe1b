"""Delft-FIAT's exposure and the curves that it names."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetbuild.errors import InputError
from streetbuild.exports.files import write_table
from streetbuild.flood.curves import Curves
from streetbuild.flood.doubt import likeliest_curves
from streetbuild.flood.hazus import UNIT_M
from streetbuild.flood.inventory import FLOOR
from streetbuild.io import storage


def write_fiat(buildings: gpd.GeoDataFrame, curves: Curves, folder: str, length_unit: str | None) -> None:
    """exposure.gpkg and vulnerability.csv. FIAT converts nothing, so every length is in `length_unit`."""
    if length_unit not in UNIT_M:
        raise InputError("give --length-unit ft or m, the unit of your hazard maps: Delft-FIAT converts nothing")
    unit_m = UNIT_M[length_unit]
    exposure = gpd.GeoDataFrame(
        {
            "object_id": np.arange(1, len(buildings) + 1),
            "object_name": buildings["building_id"],
            "primary_object_type": buildings["occupancy"],
            "extract_method": np.where(shapely.get_dimensions(buildings.geometry) == 2, "area", "centroid"),
            "ground_flht": buildings[FLOOR] / unit_m,
            # FIAT needs the column to hold numbers, and uses it only with water levels.
            "ground_elevtn": buildings["ground_elevation_m"] / unit_m
            if buildings["ground_elevation_m"].notna().any()
            else 0.0,
        },
        geometry=buildings.geometry,
    )
    vulnerability = {"water depth": curves.depths_m / unit_m}
    parts = (("structure", "structure_value", curves.structure), ("content", "contents_value", curves.contents))
    for (part, value, fractions), rows in zip(parts, likeliest_curves(buildings, curves).T, strict=True):
        exposure[f"fn_damage_{part}"] = [f"{part}_{row}" for row in rows]
        exposure[f"max_damage_{part}"] = buildings[value]
        vulnerability |= {f"{part}_{row}": fractions[row] for row in np.unique(rows)}
    write_table(exposure, storage.join(folder, "exposure.gpkg"), layer="exposure")
    header = f"#UNIT={length_unit}\n#METHOD{',mean' * (len(vulnerability) - 1)}\n"
    body = pd.DataFrame(vulnerability).to_csv(index=False, float_format="%.7f", lineterminator="\n")
    storage.write_bytes(storage.join(folder, "vulnerability.csv"), (header + body).encode())
