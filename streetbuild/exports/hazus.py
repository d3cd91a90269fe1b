"""The tables of FEMA's FAST and of the National Structure Inventory: points, feet and Hazus's codes."""

import geopandas as gpd
import numpy as np
import pandas as pd

from streetbuild.flood.hazus import FOOT_M, FOUNDATION_CODES
from streetbuild.flood.inventory import FLOOR
from streetbuild.io.rasters import points_on

LEAST_FAST_FLOOR_FT = 0.001  # FAST wants a floor above the ground
# A mobile home stands on blocks, which Hazus counts as piers.
_CODES = FOUNDATION_CODES | {"mobile": FOUNDATION_CODES["pier"]}
_DAMAGE_CATEGORIES = {"RES": "RES", "COM": "COM", "IND": "IND", "AGR": "IND", "REL": "COM", "GOV": "PUB", "EDU": "PUB"}


def code_faults(buildings: gpd.GeoDataFrame) -> dict[str, pd.Series]:
    """Both tables need every one of these."""
    return {
        "no position": buildings.geometry.isna() | buildings.geometry.is_empty,
        "no usable occupancy class": buildings["occupancy"].isna(),
        "no usable number of storeys": buildings["storeys"].isna(),
        "no usable foundation type": buildings["foundation_type"].isna(),
        "no usable first-floor height": buildings[FLOOR].isna(),
        "no floor area": buildings["floor_area_m2"].isna(),
        "no usable value": buildings["structure_value"].isna(),
    }


def fast_table(buildings: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    columns = {
        "FltyId": buildings["building_id"],
        "Occ": buildings["occupancy"],
        "Cost": buildings["structure_value"].round(2),
        "ContentCost": buildings["contents_value"].round(2),
        "Area": _square_feet(buildings),
        "NumStories": _storeys(buildings),
        "FoundationType": buildings["foundation_type"].map({name: number for name, (number, _) in _CODES.items()}),
        "FirstFloorHt": _feet(buildings[FLOOR]).clip(lower=LEAST_FAST_FLOOR_FT),
    }
    for name in ("BuildingDDF", "ContentDDF"):
        if buildings[name.lower()].notna().any():
            columns[name] = buildings[name.lower()].round().astype("Int64")
    return _as_points(columns, buildings, "Longitude", "Latitude")


def nsi_table(buildings: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    occupancy, storeys = buildings["occupancy"], buildings["storeys"]
    band = np.select([storeys >= 3, storeys == 2, storeys == 1], ["-3S", "-2S", "-1S"], "-SL")
    basement = np.where(buildings["foundation_type"] == "basement", "WB", "NB")
    columns = {
        "fd_id": buildings["building_id"],
        "st_damcat": occupancy.str[:3].map(_DAMAGE_CATEGORIES),
        "occtype": occupancy.mask(occupancy == "RES1", occupancy + band + basement),
        "num_story": _storeys(buildings),
        "sqft": _square_feet(buildings),
        "found_type": buildings["foundation_type"].map({name: letter for name, (_, letter) in _CODES.items()}),
        "found_ht": _feet(buildings[FLOOR]),
        "val_struct": buildings["structure_value"].round(2),
        "val_cont": buildings["contents_value"].round(2),
        "firmzone": buildings["zone"].map({"coastal_v": "VE", "coastal_a": "AE"}).astype("str"),
        # Whoever reads this column will take it for NAVD88.
        "ground_elv": _feet(buildings["ground_elevation_m"]).where(buildings["datum"] == "NAVD88"),
    }
    return _as_points(columns, buildings, "x", "y")


def _as_points(columns: dict[str, pd.Series], buildings: gpd.GeoDataFrame, x: str, y: str) -> gpd.GeoDataFrame:
    lon, lat = points_on(buildings.geometry.to_numpy()).T
    return gpd.GeoDataFrame({**columns, x: lon, y: lat}, geometry=gpd.points_from_xy(lon, lat), crs=4326)


def _feet(metres: pd.Series) -> pd.Series:
    return (metres / FOOT_M).round(4)


def _square_feet(buildings: gpd.GeoDataFrame) -> pd.Series:
    return (buildings["floor_area_m2"] / FOOT_M**2).round(2)


def _storeys(buildings: gpd.GeoDataFrame) -> pd.Series:
    storeys = buildings["storeys"]
    return storeys if (storeys % 1).any() else storeys.astype(int)
