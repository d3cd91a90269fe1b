"""Buildings from a run's output, a FAST table or the National Structure Inventory, under one set of names."""

from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from streetbuild.errors import InputError
from streetbuild.flood.hazus import FOOT_M, OCCUPANCIES, foundation_named
from streetbuild.flood.labels import translated
from streetbuild.flood.zones import ZONE_COLUMNS, stated_zones
from streetbuild.io import storage, tables
from streetbuild.io.ids import SeenIds
from streetbuild.io.known import RANGES_M, datum_name
from streetbuild.io.parquet import geometry_metadata, is_parquet, open_parquet
from streetbuild.io.shapes import LON_LAT
from streetbuild.io.storage import PathLike
from streetbuild.io.vectors import iter_vectors, off_the_globe

CHUNK_ROWS = 100_000
FLOOR = "first_floor_height_m"
FLOOR_RANGE_M = (-5.0, 15.0)  # past this it is an elevation, or a code for "not known"
UNREADABLE = -1.0  # stands for a value that is there but is no number, which must not pass for a blank one

_CONFIDENCES = tuple(f"{name}_confidence" for name in ("occupancy", "building_type", "storeys", "foundation_type"))
_PLAIN_NUMBERS = (f"{FLOOR}_low", f"{FLOOR}_high", "height_m", "footprint_area_m2", "buildingddf", "contentddf")
_VALUES = ("structure_value", "contents_value")
# Each name, then FAST's and the National Structure Inventory's. Their lengths are in feet.
_ALIASES = {
    "building_id": ("fltyid", "fd_id", "id"),
    "lon": (*tables.POSITION_NAMES["lon"], "x"),
    "lat": (*tables.POSITION_NAMES["lat"], "y"),
    "occupancy": ("occ", "occtype"),
    "storeys": ("numstories", "num_story", "stories"),
    "foundation_type": ("foundationtype", "found_type"),
    "first_floor_height_ft": ("firstfloorht", "found_ht"),
    "floor_area_ft2": ("sqft",),
    "structure_value": ("cost", "val_struct"),
    "contents_value": ("contentcost", "val_cont"),
    "ground_elevation_ft": ("ground_elv",),
    "buildingddf": (),
    "contentddf": (),
}


def buildings_path(path: PathLike) -> str:
    """The buildings of a run's output folder, or else the path itself."""
    with storage.reading(path):
        inner = storage.join(path, "buildings")
        return inner if storage.is_folder(path) and storage.is_folder(inner) else str(path)


def iter_features(path: PathLike) -> Iterator[gpd.GeoDataFrame]:
    """Chunks with the file's own columns, and its shapes or else points from its longitudes and latitudes."""
    path = buildings_path(path)
    with storage.reading(path, pa.ArrowException):
        if is_parquet(path):
            is_map = geometry_metadata(open_parquet(path).schema) is not None
        else:
            is_map = not path.lower().endswith((".csv", ".tsv", ".txt", ".csv.gz"))
    if is_map:
        yield from iter_vectors(path, chunk_rows=CHUNK_ROWS)
        return
    for table in tables.iter_table(path, aliases={}, chunk_rows=CHUNK_ROWS):
        features = gpd.GeoDataFrame(table, geometry=_points(_renamed(table)), crs=LON_LAT)
        features.attrs = table.attrs
        placeless = features.geometry.isna()
        if placeless.any():
            # A spreadsheet's row of totals is no building.
            first = tables.texts(table, table.columns[0])
            features = features[~(placeless & first.str.fullmatch(r"(?i)(grand )?totals?:?|sum:?"))]
        yield features


def iter_buildings(path: PathLike, values: PathLike | None = None) -> Iterator[gpd.GeoDataFrame]:
    """Chunks that always have the same columns, in metres. Whatever is blank or unusable is null."""
    seen, count, valued = SeenIds(), 0, 0
    given = None if values is None else _read_values(values)
    for features in iter_features(path):
        if features.empty:
            continue
        buildings = _buildings(features)
        repeated = seen.add(buildings["building_id"])
        tables.refuse_rows(buildings, "building_id", repeated, "which an earlier row has too: ids must be unique")
        if given is not None:
            found = given.reindex(buildings["building_id"]).set_axis(buildings.index)
            buildings[list(_VALUES)] = found.fillna(buildings[list(_VALUES)])
            valued += int(found.notna().any(axis=1).sum())
        count += len(buildings)
        yield buildings.reset_index(drop=True)
    if not count:
        raise InputError(f"{path} has no buildings")
    if given is not None and not valued:
        raise InputError(f"{values} gives no value for any building_id in {path}")


def _renamed(table: pd.DataFrame) -> pd.DataFrame:
    """'First Floor Ht' and 'FirstFloorHt' are one header."""
    spelled = {name.replace("_", ""): name for name in reversed(table.columns)}
    aliases = {
        wanted: [*others, *(spelled.get(name.replace("_", ""), name) for name in (wanted, *others))]
        for wanted, others in _ALIASES.items()
    }
    if "firstfloorht" in spelled:
        aliases["floor_area_ft2"].append("area")  # only in FAST's table is the unit of a bare "Area" known
    return tables.with_aliases(table, aliases)


def _points(table: pd.DataFrame) -> np.ndarray:
    tables.require(table, "lon", "lat")
    lon, lat = (tables.numbers(table, axis).to_numpy() for axis in ("lon", "lat"))
    astray = (np.abs(lon) > 180) | (np.abs(lat) > 90)
    if astray.sum() > len(table) / 2:
        tables.refuse_rows(table, "lon", astray, f"and {off_the_globe(lon[astray][0], lat[astray][0])}")
    points = shapely.points(lon, lat)
    points[astray | np.isnan(lon + lat)] = None
    return points


def _buildings(features: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    table = _renamed(features)
    tables.require(table, "building_id", "occupancy")
    if "first_floor_height_ft" not in table and FLOOR not in table:
        raise InputError(f"{table.attrs['path']} has no floor heights: no column {FLOOR}, FirstFloorHt or found_ht")

    def number(name: str) -> pd.Series:
        return tables.numbers(table, name, strict=False)

    def text(name: str) -> pd.Series:
        return tables.texts(table, name)

    ids, classes = text("building_id"), text("occupancy")
    tables.refuse_rows(table, "building_id", ids.isna(), "but every building needs an id")
    floor_m = number(FLOOR).fillna(number("first_floor_height_ft") * FOOT_M)
    ground_m = number("ground_elevation_m").fillna(number("ground_elevation_ft") * FOOT_M)
    datum = translated(text("datum"), datum_name)
    is_split_level = translated(classes, lambda name: name if "-SL" in name.upper() else None).notna()
    buildings = pd.DataFrame(
        {
            "building_id": ids,
            "block_id": text("block_id"),
            "occupancy": translated(classes, _occupancy_named),
            "storeys": number("storeys").where(lambda count: count.between(0.5, 200)).mask(is_split_level, 1.5),
            "foundation_type": translated(text("foundation_type"), foundation_named),
            FLOOR: floor_m.where(floor_m.between(*FLOOR_RANGE_M)),
            "first_floor_quantiles_m": text("first_floor_quantiles_m"),
            "floor_area_m2": number("floor_area_m2").fillna(number("floor_area_ft2") * FOOT_M**2),
            "ground_elevation_m": ground_m.where(ground_m.between(*RANGES_M["ground_elevation_m"])),
            # The National Structure Inventory's ground is on NAVD88.
            "datum": datum.fillna("NAVD88") if "ground_elv" in features else datum,
            "zone": stated_zones(table, next((name for name in ZONE_COLUMNS if name in table), "zone")),
            **{name: number(name) for name in _PLAIN_NUMBERS},
            **{name: number(name).clip(0, 1) for name in _CONFIDENCES},
            **{name: _money(table, name) for name in _VALUES},
        }
    )
    if "footprint_area_m2" not in table:
        buildings["footprint_area_m2"] = _areas_m2(features.geometry.to_numpy())
    footprint_m2, floor_m2 = (
        buildings[name].where(buildings[name] > 0) for name in ("footprint_area_m2", "floor_area_m2")
    )
    buildings["footprint_area_m2"] = footprint_m2.fillna(floor_m2 / buildings["storeys"].clip(lower=1))
    buildings["floor_area_m2"] = floor_m2.fillna(footprint_m2 * buildings["storeys"])
    buildings = gpd.GeoDataFrame(buildings, geometry=features.geometry.array)
    buildings.attrs = table.attrs
    return buildings


def _occupancy_named(text: str) -> str | None:
    name = text.split("-")[0].replace(" ", "").upper()
    return name if name in OCCUPANCIES else None


def _money(table: pd.DataFrame, column: str) -> pd.Series:
    amounts = tables.numbers(table, column, strict=False)
    return amounts.mask(amounts.isna() & table[column].notna(), UNREADABLE) if column in table else amounts


def _areas_m2(shapes: np.ndarray) -> np.ndarray:
    areas_m2 = np.full(len(shapes), np.nan)
    polygons = shapely.get_dimensions(shapes) == 2
    if polygons.any():
        # An equal-area projection of the whole globe.
        areas_m2[polygons] = gpd.GeoSeries(shapes[polygons], crs=LON_LAT).to_crs(6933).area
    return areas_m2


def _read_values(path: PathLike) -> pd.DataFrame:
    table = _renamed(tables.read_table(path))
    tables.require(table, "building_id", "structure_value")
    ids = tables.texts(table, "building_id")
    tables.refuse_rows(table, "building_id", ids.duplicated(), "which an earlier row has too")
    return pd.DataFrame({name: _money(table, name) for name in _VALUES}).set_axis(ids)
