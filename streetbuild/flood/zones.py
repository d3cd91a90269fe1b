"""Each building's flood zone, and where that came from."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetbuild.errors import InputError
from streetbuild.flood.hazus import ZONES, zone_named
from streetbuild.flood.labels import first_that_holds, named, positions, translated
from streetbuild.io import tables
from streetbuild.io.storage import PathLike
from streetbuild.io.vectors import read_vectors

ZONE_COLUMNS = ("flood_zone", "fld_zone", "firmzone", "zone")
# FEMA maps rivers and coasts with the same A zones, so those letters say only that the waves are not high.
NOT_V, UNKNOWN = "not_v", "unknown"
_RISING = (NOT_V, *ZONES)


def stated_zones(table: pd.DataFrame, column: str) -> pd.Series:
    """One of ZONES, NOT_V or UNKNOWN, or null where blank. A bare A is FEMA's letter, except in a column `zone`."""

    def zone_of(text: str) -> str:
        letters = re.sub(r"[\W_]", "", text.upper()).removeprefix("ZONE")
        if re.fullmatch(r"A[EHO]|A\d+|AR\w*|[BCD]|X\w*|OPENWATER|AREANOTINCLUDED", letters):
            return NOT_V
        if letters == "A" and column != "zone":
            return NOT_V
        return "coastal_v" if re.fullmatch(r"V(O|\d+)", letters) else zone_named(letters) or UNKNOWN

    return translated(tables.texts(table, column), zone_of)


def read_zones(path: PathLike) -> gpd.GeoDataFrame:
    polygons = read_vectors(path, kind="polygon", columns=ZONE_COLUMNS)
    column = next((name for name in ZONE_COLUMNS if name in polygons), None)
    if column is None:
        raise InputError(f"{path} has no zone column: name it one of {', '.join(ZONE_COLUMNS)}")
    zones = stated_zones(polygons, column)
    tables.refuse_rows(polygons, column, zones == UNKNOWN, f"not one of {', '.join(ZONES)} or a FEMA zone such as VE")
    return gpd.GeoDataFrame({"zone": zones}, geometry=polygons.geometry)


def with_zones(buildings: gpd.GeoDataFrame, polygons: gpd.GeoDataFrame | None, option: str | None) -> gpd.GeoDataFrame:
    """The building's own column, else the most severe polygon that it touches, else the option, else riverine."""
    own = positions(buildings["zone"], _RISING)
    mapped = np.full(len(buildings), -1)
    if polygons is not None:
        # Querying with the polygons prepares them, and they may have a great many vertices.
        polygon, building = shapely.STRtree(buildings.geometry.to_numpy()).query(polygons.geometry, "intersects")
        np.maximum.at(mapped, building, positions(polygons["zone"], _RISING)[polygon])
    given = _RISING.index(option or "riverine")
    fallback = np.where((own == 0) | (mapped == 0), min(given, _RISING.index("coastal_a")), given)
    unknown = (buildings["zone"] == UNKNOWN).to_numpy()
    return buildings.assign(
        zone=named(np.select([unknown, own > 0, mapped > 0], [-1, own, mapped], fallback), _RISING),
        zone_source=first_that_holds(
            {"column": unknown | (own > 0), "polygons": mapped > 0, "option" if option else "default": ~unknown}
        ),
    )
