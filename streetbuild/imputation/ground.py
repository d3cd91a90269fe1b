"""The ground's elevation, from a terrain model or from neighbours, and the first floor's elevation over it."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree
from scipy.stats import t as student

from streetbuild.errors import InputError
from streetbuild.imputation.features import nearest
from streetbuild.imputation.rules import FLOOR
from streetbuild.io.known import FOOT_M, RANGES_M, datum_name
from streetbuild.io.rasters import Raster, open_raster
from streetbuild.io.storage import PathLike

GROUND, ELEVATION = "ground_elevation_m", "first_floor_elevation_m"
TERRAIN_ERROR_M = 0.25  # assumed half-width of the 90% interval of a terrain model, or of the footprints' column
NEIGHBOURS, LEAST_NEIGHBOURS, REACH_M = 8, 3, 150.0


def ground_at(dem: PathLike, lon: np.ndarray, lat: np.ndarray, *, unit: str | None = None) -> np.ndarray:
    """The terrain model's elevation in metres under each point, or NaN."""
    with open_raster(dem) as raster:
        return raster.at_points(lon, lat).value * _unit_m(raster, unit)


def add_ground(
    footprints: gpd.GeoDataFrame, dem: PathLike, *, unit: str | None = None, datum: str | None = None
) -> gpd.GeoDataFrame:
    """The footprints with ground_elevation_m, its interval and its datum, wherever the terrain model covers them.

    The street wall may be any side, so the interval spans the ground all round the outline.
    """
    outlines = footprints.geometry.to_numpy()
    if "problem" in footprints:
        outlines = np.where(footprints.problem.isna(), outlines, None)
    corners, owner = shapely.get_coordinates(outlines, return_index=True)
    with open_raster(dem) as raster:
        unit_m = _unit_m(raster, unit)
        ground_m = pd.Series(raster.over_shapes(outlines).value * unit_m)
        around = pd.Series(raster.at_points(*corners.T).value * unit_m).groupby(owner).agg(["min", "max"])
        datum = datum or (raster.vertical_crs.datum.name if raster.vertical_crs and raster.vertical_crs.datum else None)
    around = around.reindex(ground_m.index)
    sampled = {
        GROUND: ground_m,
        f"{GROUND}_low": ground_m - np.hypot((ground_m - around["min"]).clip(lower=0).fillna(0), TERRAIN_ERROR_M),
        f"{GROUND}_high": ground_m + np.hypot((around["max"] - ground_m).clip(lower=0).fillna(0), TERRAIN_ERROR_M),
        "datum": pd.Series(datum and datum_name(datum), index=ground_m.index, dtype="str"),
    }
    covered = ground_m.notna().to_numpy()
    return footprints.assign(
        **{
            name: values.set_axis(footprints.index).where(covered, footprints.get(name, np.nan))
            for name, values in sampled.items()
        }
    )


def _unit_m(raster: Raster, unit: str | None) -> float:
    unit = (unit or raster.unit or _unit_of_map(raster)).lower()
    if re.fullmatch(r"m|met(er|re)s?", unit):
        return 1.0
    if re.search(r"foot|feet|ft", unit):
        return FOOT_M
    raise InputError(f"{raster.name}: its elevations are in {unit}; give their unit as m or ft")


def _unit_of_map(raster: Raster) -> str:
    """Metres, unless the map's own coordinates are in feet: then the elevations are as often in one as the other."""
    return "no stated unit" if re.search("foot|feet", raster.map_unit) else "m"


def impute_ground(buildings: pd.DataFrame, rows: np.ndarray, east_north_m: np.ndarray, wanted: np.ndarray) -> None:
    """Fills the ground of the `wanted` among `rows` from three or more close neighbours that share a datum."""
    ground_m, datums = buildings[GROUND].to_numpy()[rows], buildings.datum.array[rows]
    donors = np.flatnonzero(~np.isnan(ground_m))
    targets = np.flatnonzero(np.isnan(ground_m) & wanted & buildings[ELEVATION].isna().to_numpy()[rows])
    if not len(donors) or not len(targets):
        return
    distance_m, around = nearest(KDTree(east_north_m[donors]), east_north_m[targets], NEIGHBOURS)
    codes = pd.factorize(datums)[0][donors[around]]
    usable = (distance_m <= REACH_M) & (codes == codes[:, :1])
    enough = usable.sum(axis=1) >= LEAST_NEIGHBOURS
    filled, around, usable = rows[targets[enough]], donors[around[enough]], usable[enough]
    freedom = usable.sum(axis=1) - 1
    mean_m = np.average(ground_m[around], axis=1, weights=usable / (distance_m[enough] + 5) ** 2)
    variance = (usable * (ground_m[around] - mean_m[:, None]) ** 2).sum(axis=1) / freedom
    half_m = np.hypot(student.ppf(0.95, freedom) * np.sqrt(variance), TERRAIN_ERROR_M)
    buildings.loc[filled, [GROUND, f"{GROUND}_low", f"{GROUND}_high"]] = np.c_[mean_m, mean_m - half_m, mean_m + half_m]
    buildings.loc[filled, f"{GROUND}_source"] = "imputed"
    buildings.loc[filled, "datum"] = datums[around[:, 0]]


def derive_floor_height(buildings: pd.DataFrame) -> None:
    """Where only the floor's elevation is known, its height is that less the ground, if the result is plausible."""
    height_m = buildings[ELEVATION] - buildings[GROUND]
    rows = height_m.between(*RANGES_M[FLOOR]) & (buildings[f"{FLOOR}_source"] != "known")
    for end, opposite in (("", ""), ("_low", "_high"), ("_high", "_low")):
        buildings.loc[rows, FLOOR + end] = buildings[ELEVATION] - buildings[GROUND + opposite]
    buildings.loc[rows, f"{FLOOR}_source"] = "known"


def add_floor_elevation(buildings: pd.DataFrame) -> None:
    """Ground plus floor height. Their errors are independent, and the weaker of their sources is the sum's."""
    rows = buildings[ELEVATION].isna() & buildings[GROUND].notna() & buildings[FLOOR].notna()
    elevation_m = buildings[GROUND] + buildings[FLOOR]
    buildings.loc[rows, ELEVATION] = elevation_m
    for end, sign in (("_low", -1), ("_high", 1)):
        reach_m = np.hypot(*(buildings[name + end] - buildings[name] for name in (GROUND, FLOOR)))
        buildings.loc[rows, ELEVATION + end] = elevation_m + sign * reach_m
    source = buildings[f"{FLOOR}_source"].mask(buildings[f"{GROUND}_source"] == "imputed", "imputed")
    buildings.loc[rows, f"{ELEVATION}_source"] = source
