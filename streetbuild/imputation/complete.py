"""Completes a tile's rows: known values win, gaps are imputed from the neighbourhood, and derived columns follow."""

import json
from collections.abc import Collection
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetbuild.attributes.plausible import LEAST_STOREY_M
from streetbuild.columns import BUILDINGS, CATEGORIES, LENGTHS
from streetbuild.geometry.frame import LocalFrame
from streetbuild.imputation import ground
from streetbuild.imputation.agreement import compare
from streetbuild.imputation.estimate import Estimate, estimates
from streetbuild.imputation.features import Places
from streetbuild.imputation.ground import ELEVATION, GROUND
from streetbuild.imputation.lower_level import add_lower_level
from streetbuild.imputation.occupancy import add_occupancy, type_of_occupancy
from streetbuild.imputation.read_floors import narrow_floors
from streetbuild.imputation.rules import FLOOR, IMPUTED, LABELS, STOREYS, TYPE, agrees, as_numbers
from streetbuild.io.known import VALUES, datum_name

VERSION = 2  # raise it whenever the same input gives other rows

_ATTRIBUTES = tuple(column.name for column in (*LENGTHS, *CATEGORIES))
_DTYPES = {
    column.name: "str" if column.dtype == "string" else "float64"
    for column in BUILDINGS
    if column.name.startswith((*_ATTRIBUTES, "datum", "footprint_area_m2", "first_floor_quantiles_m"))
}


@dataclass(frozen=True)
class Completed:
    buildings: gpd.GeoDataFrame
    checks: pd.DataFrame  # see agreement.compare


def complete(
    buildings: gpd.GeoDataFrame,
    owned_ids: Collection[str],
    *,
    known: pd.DataFrame | None = None,
    datum: str | None = None,
) -> Completed:
    """The owned rows, in order of id, with all that can be said of them. The other rows are there to learn from.

    `buildings` is footprints joined with whatever was measured, `known` is `match_known`'s rows, and `datum` is that of
    the footprints' own ground_elevation_m.
    """
    buildings = buildings.sort_values("building_id", ignore_index=True)
    table = _working_table(buildings, datum)
    owned = table.building_id.isin(owned_ids).to_numpy()
    given = _known_rows(known, table.building_id)
    checks = compare(table[owned], given[owned])
    # Storeys were counted above the floor that was read.
    moved = (table[f"{STOREYS}_source"] == "imagery") & ((given[FLOOR] - table[FLOOR]).abs() > LEAST_STOREY_M)
    _clear(table, STOREYS, moved)
    _apply_known(table, given)
    _drop_contradicted(table)

    usable = (buildings.problem.isna() if "problem" in buildings else buildings.geometry.notna()).to_numpy()
    if (usable & owned).any():
        _impute(table, buildings, usable, owned)
    table = table[owned].reset_index(drop=True)
    ground.add_floor_elevation(table)
    add_lower_level(table)
    add_occupancy(table)
    table["storeys"] = table.storeys.astype("Int32")
    rest = buildings[owned].drop(columns=list(_DTYPES), errors="ignore").reset_index(drop=True)
    return Completed(pd.concat([rest, table[list(_DTYPES)]], axis=1), checks)


def _working_table(buildings: gpd.GeoDataFrame, datum: str | None) -> pd.DataFrame:
    """Every column that is filled here, with the source of each value that is already there."""
    table = pd.DataFrame(buildings).reindex(columns=["building_id", *_DTYPES]).astype(_DTYPES)
    for name in _ATTRIBUTES:
        source = table[f"{name}_source"].fillna("known" if name == GROUND else "imagery")
        table[f"{name}_source"] = source.where(table[name].notna())
    if datum:
        table["datum"] = table.datum.mask(table.datum.isna() & table[GROUND].notna(), datum_name(datum))
    for end, sign in (("_low", -1), ("_high", 1)):
        table[GROUND + end] = table[GROUND + end].fillna(table[GROUND] + sign * ground.TERRAIN_ERROR_M)
    return table


def _known_rows(known: pd.DataFrame | None, ids: pd.Series) -> pd.DataFrame:
    rows = pd.DataFrame(index=ids) if known is None else known.set_index("building_id").reindex(ids)
    rows = rows.reindex(columns=VALUES).astype({name: _DTYPES[name] for name in VALUES}).reset_index(drop=True)
    return rows.assign(**{TYPE: rows[TYPE].fillna(type_of_occupancy(rows.occupancy))})


def _apply_known(table: pd.DataFrame, given: pd.DataFrame) -> None:
    # A row has one datum. Ground from elsewhere stays beside a known floor elevation only if it shares that one's.
    certified = given[GROUND].notna() | given[ELEVATION].notna()
    _clear(table, GROUND, certified & (given.datum.fillna("") != table.datum.fillna("")))
    table["datum"] = table.datum.mask(certified, given.datum)
    for name in _ATTRIBUTES:
        rows = given[name].notna()
        if rows.any():
            for column in _columns_of(name):
                stated = {"source": "known", "confidence": 1.0}.get(column.removeprefix(f"{name}_"), given[name])
                table[column] = table[column].mask(rows, stated)
    ground.derive_floor_height(table)


def _drop_contradicted(table: pd.DataFrame) -> None:
    """Forgets a reading that a known value rules out, even at the ends of its interval, so that it is imputed."""
    values = as_numbers(table)
    known = {name: np.where(table[f"{name}_source"] == "known", values[name], np.nan) for name in values}
    for name in IMPUTED:
        rows = np.flatnonzero(table[f"{name}_source"] == "imagery")
        readings = table[_columns_of(name)[:3]].to_numpy() if name.endswith("_m") else values[name][:, None]
        possible = agrees(name, readings[rows], {key: column[rows] for key, column in known.items()}).any(axis=1)
        _clear(table, name, table.index.isin(rows[~possible]))
    narrow_floors(table, known)
    # What is left is within its doubt of the known value, and must not cross it.
    eave, height = values["eave_height_m"], values["height_m"]
    for name, limit in (("eave_height_m", known["height_m"]), ("height_m", known["eave_height_m"])):
        table[name] = table[name].mask((eave > height) & (table[f"{name}_source"] == "imagery") & (limit > 0), limit)


def _impute(table: pd.DataFrame, buildings: gpd.GeoDataFrame, usable: np.ndarray, owned: np.ndarray) -> None:
    values = as_numbers(table)
    teaches = table[[*IMPUTED, GROUND]].notna().any(axis=1).to_numpy()
    rows = np.flatnonzero(usable & (owned | teaches))
    outlines = buildings.geometry.to_numpy()
    frame = LocalFrame(*shapely.get_coordinates(outlines[usable & owned][0])[0])
    years = buildings.reindex(columns=["year_built"]).year_built.to_numpy(float, na_value=np.nan)
    places = Places.of(frame.shapes_to_metres(outlines[rows]), years[rows], table[GROUND].to_numpy()[rows])
    table.loc[rows, "footprint_area_m2"] = places.area_m2
    for estimate in estimates(places, {name: column[rows] for name, column in values.items()}, owned[rows]):
        _write(table, rows[estimate.rows], estimate)
    ground.impute_ground(table, rows, places.east_north_m, owned[rows])


def _write(table: pd.DataFrame, rows: np.ndarray, estimate: Estimate) -> None:
    name = estimate.name
    table.loc[rows, name] = np.array(LABELS[name])[estimate.values.astype(int)] if name in LABELS else estimate.values
    table.loc[rows, f"{name}_source"] = "imputed"
    if estimate.quantiles is None:
        table.loc[rows, f"{name}_confidence"] = estimate.confidence
        return
    table.loc[rows, f"{name}_low"], table.loc[rows, f"{name}_high"] = estimate.quantiles[:, [0, -1]].T
    if name == FLOOR:
        table.loc[rows, "first_floor_quantiles_m"] = list(map(json.dumps, estimate.quantiles.round(3).tolist()))


def _columns_of(name: str) -> list[str]:
    return [name + end for end in ("", "_low", "_high", "_confidence", "_source") if name + end in _DTYPES]


def _clear(table: pd.DataFrame, name: str, rows: pd.Series | np.ndarray) -> None:
    if rows.any():
        table.loc[rows, _columns_of(name)] = np.nan
