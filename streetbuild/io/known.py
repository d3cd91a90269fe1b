"""Surveyed values and elevation certificates: read, checked, put in metres and matched to footprints."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetbuild.columns import BUILDING_TYPES, CATEGORIES, FOUNDATIONS, LENGTHS, LOWER_LEVELS
from streetbuild.errors import InputError
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import POSITION_NAMES, header_name, numbers, read_table, refuse_rows, texts

FOOT_M = 0.3048
REACH_M = 10.0
DEGREE_M = 111_195.0
AGREE_M = 0.05  # two statements of one length may differ by their rounding

RANGES_M = {
    "height_m": (1.5, 900.0),
    "eave_height_m": (1.0, 900.0),
    "first_floor_height_m": (-1.5, 8.0),
    "ground_elevation_m": (-450.0, 6000.0),
    "first_floor_elevation_m": (-450.0, 6000.0),
}
VALUES = (*(column.name for column in (*LENGTHS, *CATEGORIES)), "datum")

_GROUPS = {"AGR": 1, "COM": 10, "EDU": 2, "GOV": 2, "IND": 6, "REL": 1, "RES": 6}
OCCUPANCIES = tuple(
    f"{group}{number}{size}"
    for group, count in _GROUPS.items()
    for number in range(1, count + 1)
    for size in ("ABCDEF" if (group, number) == ("RES", 3) else [""])
)
_OTHER_FOUNDATION_NAMES = {
    **dict(zip("scbpiwf", ("slab", "crawl", "basement", "pier", "pile", "wall", "fill"), strict=True)),
    **dict.fromkeys(("crawl_space", "crawlspace"), "crawl"),
    "slab_on_grade": "slab",
    "solid_wall": "wall",
    "piers": "pier",
    "piles": "pile",
}
_ALIASES = {**POSITION_NAMES, "building_id": ("id",), "storeys": ("stories",), "datum": ("vertical_datum",)}


@dataclass(frozen=True)
class Matched:
    rows: pd.DataFrame  # one for each building: building_id and VALUES
    skipped: pd.DataFrame  # item, reason


def read_known(path: PathLike) -> pd.DataFrame:
    """The table's rows with building_id, lon, lat and VALUES, in metres. The index is the row's number in the file."""
    table = read_table(path, aliases=_ALIASES)
    name = table.attrs["path"]
    if "building_id" not in table and not {"lon", "lat"} <= set(table):
        raise InputError(f"{name} needs a building_id column, or lon and lat; it has {', '.join(table.columns[:20])}")
    known = pd.DataFrame({"building_id": texts(table, "building_id")})
    for axis, limit in (("lon", 180), ("lat", 90)):
        known[axis] = numbers(table, axis)
        refuse_rows(table, axis, known[axis].abs() > limit, "which is not in degrees")
    known = known.assign(**{length: _metres(table, length) for length in RANGES_M}, **_categories(table))
    known.attrs["path"] = name
    known = known.dropna(how="all", subset=VALUES[:-1])
    if known.empty:
        raise InputError(f"{name} gives no value in any of {', '.join(VALUES[:-1])}; a length may end in _ft")
    nowhere = known.building_id.isna() & (known.lon.isna() | known.lat.isna())
    if nowhere.any():
        raise InputError(f"{name}, row {nowhere.idxmax()}: there is no building_id, and no lon and lat")
    _complete_certificates(known)
    refuse_rows(known, "eave_height_m", known.eave_height_m > known.height_m + AGREE_M, "which is above height_m")
    refuse_rows(known, "building_id", _disputed(known), "which another row gives different values: keep one of them")
    return known


def datum_name(text: str) -> str:
    """One spelling for each of the two datums of United States certificates; any other name as it is given."""
    squeezed = re.sub(r"[\W_]", "", text.upper())
    if re.match(r"(NAVD|NORTHAMERICANVERTICALDATUM(OF)?)(19)?88", squeezed):
        return "NAVD88"
    if re.match(r"(NGVD|NATIONALGEODETICVERTICALDATUM(OF)?)(19)?29", squeezed):
        return "NGVD29"
    return text.strip()


def _metres(table: pd.DataFrame, name: str) -> pd.Series:
    stem = name.removesuffix("_m")
    for column in table.columns:
        if re.fullmatch(rf"{stem}(_(met(er|re)s?|feet|foot|cm|mm|in|inches))?", column):
            raise InputError(f"{table.attrs['path']}: give the column {column} as {stem}_m or {stem}_ft")
    metres, feet_m = numbers(table, name), numbers(table, f"{stem}_ft") * FOOT_M
    refuse_rows(table, name, (metres - feet_m).abs() > AGREE_M, f"which disagrees with {stem}_ft")
    low, high = RANGES_M[name]
    advice = "; give an elevation as first_floor_elevation, with ground_elevation" if "floor_height" in name else ""
    for column, values in ((name, metres), (f"{stem}_ft", feet_m)):
        wrong = (values < low) | (values > high)
        refuse_rows(table, column, wrong, f"which is not between {low:g} and {high:g} m{_whose(table, wrong)}{advice}")
    return metres.fillna(feet_m.round(6))


def _whose(table: pd.DataFrame, wrong: pd.Series) -> str:
    ids = texts(table, "building_id")[wrong].head(1).dropna()
    return "".join(f" (building {building_id[:60]!r})" for building_id in ids)


def _categories(table: pd.DataFrame) -> dict[str, pd.Series]:
    storeys = numbers(table, "storeys")
    refuse_rows(table, "storeys", (storeys < 1) | (storeys > 200), "which is not between 1 and 200")
    occupancy = _words(table, "occupancy").str.upper().str.replace(r"^RES1_\w+", "RES1", regex=True)
    return {
        "storeys": np.floor(storeys),  # the half of a storey and a half is an attic
        "foundation_type": _one_of(table, _words(table, "foundation_type"), FOUNDATIONS, _OTHER_FOUNDATION_NAMES),
        "lower_level": _one_of(table, _words(table, "lower_level", keep="none"), LOWER_LEVELS, {}),
        "building_type": _one_of(table, _words(table, "building_type"), BUILDING_TYPES, {}),
        "occupancy": _one_of(table, occupancy, OCCUPANCIES, {}),
        "style": _words(table, "style"),
        "datum": texts(table, "datum").map(datum_name, na_action="ignore").astype("str"),
    }


def _words(table: pd.DataFrame, column: str, keep: str | None = None) -> pd.Series:
    words = texts(table, column).map(header_name, na_action="ignore").astype("str").rename(column)
    return words.mask(words.isin(("", "na", "n_a", "nan", "none", "null", "unknown")) & (words != keep))


def _one_of(table: pd.DataFrame, words: pd.Series, allowed: tuple[str, ...], others: Mapping[str, str]) -> pd.Series:
    words = words.replace(others)
    refuse_rows(table, str(words.name), words.notna() & ~words.isin(allowed), f"not one of {', '.join(allowed)}")
    return words


def _complete_certificates(known: pd.DataFrame) -> None:
    """Any two of the floor's height, its elevation and the ground's give the third."""
    height, floor, ground = known.first_floor_height_m, known.first_floor_elevation_m, known.ground_elevation_m
    derived = (floor - ground).round(6)
    low, high = RANGES_M["first_floor_height_m"]
    for wrong, why in (
        ((derived < low) | (derived > high), f"is not between {low:g} and {high:g} m; check their units"),
        ((derived - height).abs() > AGREE_M, "disagrees with first_floor_height"),
    ):
        if wrong.any():
            raise InputError(
                f"{known.attrs['path']}, row {wrong.idxmax()}{_whose(known, wrong)}: first_floor_elevation less "
                f"ground_elevation is {derived[wrong].iloc[0]:.2f} m, which {why}"
            )
    known["first_floor_height_m"] = height.fillna(derived)
    known["first_floor_elevation_m"] = floor.fillna(ground + height)
    known["ground_elevation_m"] = ground.fillna(floor - height)


def _disputed(known: pd.DataFrame) -> pd.Series:
    """The rows of buildings that are given two different values of one attribute."""
    repeated = known[known.building_id.notna() & known.building_id.duplicated(keep=False)]
    differ = (repeated.groupby("building_id")[list(VALUES)].nunique() > 1).any(axis=1)
    return known.building_id.isin(differ.index[differ])


def match_known(known: pd.DataFrame, footprints: Iterable[gpd.GeoDataFrame]) -> Matched:
    """Gives each row to the footprint with its id, else the one that holds its point, else the only one within 10 m."""
    points = known.dropna(subset=["lon", "lat"])
    reach = REACH_M / DEGREE_M
    east_reach = reach / np.cos(np.radians(points.lat))
    tree = shapely.STRtree(
        shapely.box(points.lon - east_reach, points.lat - reach, points.lon + east_reach, points.lat + reach)
    )
    given_ids = set(known.building_id.dropna())
    found_ids, nearby = set(), []
    for chunk in footprints:
        found_ids |= given_ids.intersection(chunk.building_id)
        nearby.append(_footprints_near(points, tree, chunk))
    by_id = known.building_id.isin(found_ids)
    near = pd.concat(nearby).sort_values(["distance_m", "building_id"])
    near = near[(near.distance_m == 0) | (near.distance_m.groupby(level=0).transform("min") > 0)]
    count = near.groupby(level=0).size().reindex(known.index, fill_value=0)
    rows = known.assign(building_id=known.building_id.where(by_id, near.building_id[~near.index.duplicated()]))
    rows["building_id"] = rows.building_id.where(by_id | (count == 1))

    disputed = _disputed(rows) & ~by_id
    reasons = np.select(
        [disputed, rows.building_id.notna(), count > 1, known.index.isin(points.index)],
        [
            "another row gives its building different values",
            "",
            "its point could belong to more than one footprint",
            f"no footprint is within {REACH_M:g} m of its point",
        ],
        "no footprint has its building_id",
    )
    left_out = reasons != ""
    items = f"{known.attrs.get('path', 'known values')}, row " + known.index.astype(str)
    if left_out.all():
        advice = " (spreadsheets drop the leading zeros of ids)" if given_ids else " (are lon and lat swapped?)"
        raise InputError(f"no known value matches a footprint. {items[0]}: {reasons[0]}{advice}")
    merged = rows[~left_out].groupby("building_id", as_index=False)[list(VALUES)].first()
    return Matched(merged, pd.DataFrame({"item": items[left_out], "reason": reasons[left_out]}))


def _footprints_near(points: pd.DataFrame, tree: shapely.STRtree, footprints: gpd.GeoDataFrame) -> pd.DataFrame:
    """building_id and distance_m of each footprint within reach of a point, indexed by the point's row."""
    if "problem" in footprints:
        footprints = footprints[footprints.problem.isna()]
    footprint, point = tree.query(footprints.geometry.to_numpy())
    # Each pair gets its own metric frame, about its point: the points may lie in any number of map zones.
    outlines = footprints.geometry.to_numpy()[footprint]
    corners, pair = shapely.get_coordinates(outlines, return_index=True)
    origin = points[["lon", "lat"]].to_numpy()[point][pair]
    scale = DEGREE_M * np.column_stack([np.cos(np.radians(origin[:, 1])), np.ones(len(origin))])
    distance_m = shapely.distance(shapely.set_coordinates(outlines, (corners - origin) * scale), shapely.Point(0, 0))
    near = pd.DataFrame({"building_id": footprints.building_id.array[footprint], "distance_m": distance_m})
    return near.set_axis(points.index[point])[distance_m <= REACH_M]
