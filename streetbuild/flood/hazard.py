"""The depth of water at each building in each flood."""

import re
from typing import NamedTuple

import geopandas as gpd
import numpy as np

from streetbuild.errors import InputError
from streetbuild.flood.hazus import UNIT_M
from streetbuild.flood.settings import LossSettings
from streetbuild.io.known import datum_name
from streetbuild.io.rasters import Raster, open_raster, points_on

MAX_DEPTH_M = 100.0


class Water(NamedTuple):
    """Each is (buildings, floods), in rising order of return period."""

    depth_m: np.ndarray  # zero where dry; NaN where any of the three below holds
    outside: np.ndarray
    no_ground: np.ndarray
    absurd: np.ndarray  # over MAX_DEPTH_M from the ground


def check_hazards(settings: LossSettings) -> None:
    """Refuse rasters that cannot be used, before any long work."""
    for period, path in (settings.depth | settings.surface).items():
        with open_raster(path) as raster:
            stated = (raster.unit or "").strip().lower()
            unit = (
                "m" if re.fullmatch("m|met(er|re)s?", stated) else "ft" if re.search("f(oo|ee|)t", stated) else stated
            )
            if unit in ("m", "ft", "cm", "mm", "dm") and unit != settings.depth_unit:
                raise InputError(
                    f"{path} says that its values are in {stated}, but --depth-unit is {settings.depth_unit}"
                )
            if period in settings.surface:
                _surface_datum(raster, settings)


def water_at(buildings: gpd.GeoDataFrame, settings: LossSettings) -> Water:
    floods = [_flood(buildings, period, settings) for period in settings.periods]
    return Water(*(np.column_stack(part) for part in zip(*floods, strict=True)))


def _flood(buildings: gpd.GeoDataFrame, period: float, settings: LossSettings) -> Water:
    shapes, unit_m = buildings.geometry.to_numpy(), UNIT_M[str(settings.depth_unit)]
    is_surface = period in settings.surface
    ground_m = buildings["ground_elevation_m"].to_numpy() if is_surface else np.zeros(len(shapes))
    with open_raster((settings.depth | settings.surface)[period]) as raster:
        level, inside = raster.over_shapes(shapes, above=ground_m / unit_m)
        depth_m = np.fmax(level * unit_m - ground_m, 0)
        absurd = depth_m > MAX_DEPTH_M
        if is_surface:
            _check_datum(buildings, raster, settings)
            # Depths given as a surface, or the wrong unit, would otherwise pass for a dry town.
            absurd |= raster.at_points(*points_on(shapes).T).value * unit_m < ground_m - MAX_DEPTH_M
    no_ground = np.isnan(ground_m)
    return Water(np.where(inside & ~no_ground & ~absurd, depth_m, np.nan), ~inside, no_ground, absurd)


def _surface_datum(raster: Raster, settings: LossSettings) -> str:
    vertical = raster.vertical_crs
    stated = datum_name(vertical.datum.name) if vertical and vertical.datum else None
    given = datum_name(settings.datum) if settings.datum else None
    if stated and given and not _same(stated, given):
        raise InputError(f"{raster.name} says that it is on the datum {stated}, but --datum is {given}")
    if not (datum := stated or given):
        raise InputError(f"{raster.name} states no vertical datum: give it, as in --datum NAVD88")
    return datum


def _check_datum(buildings: gpd.GeoDataFrame, raster: Raster, settings: LossSettings) -> None:
    water = _surface_datum(raster, settings)
    for stated in buildings["datum"][buildings["ground_elevation_m"].notna()].fillna("").unique():
        ground = stated or datum_name(settings.ground_datum or "")
        if not ground:
            raise InputError(
                f"the ground elevations state no datum: if they are on {water}, give --ground-datum {water}"
            )
        if not _same(ground, water):
            raise InputError(
                f"{raster.name} is on the datum {water}, but ground elevations are on {ground}: convert one"
            )


def _same(datum: str, other: str) -> bool:
    return re.sub(r"\W", "", datum).lower() == re.sub(r"\W", "", other).lower()
