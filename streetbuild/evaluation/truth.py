"""Reading true buildings, cameras and views, from a folder or from tables that say by their columns what they are."""

import re
from collections.abc import Sequence

import pandas as pd

from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.known import read_known
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import iter_table, numbers, read_table, refuse_rows, require, texts

POSE_VALUES = ("heading_deg", "pitch_deg", "roll_deg", "camera_height_m")
_SPAN = ("x_left", "x_right", "image_width")
_TABLE_NAME = re.compile(r"(buildings|cameras|views)(\.csv|\.parquet|(?=/.*\.parquet$))", re.IGNORECASE)


def read_truth(paths: Sequence[PathLike]) -> dict[str, pd.DataFrame]:
    """Whichever of `buildings`, `cameras` and `views` the paths hold."""
    truth: dict[str, pd.DataFrame] = {}
    for path in (table for given in paths for table in _tables_at(given)):
        columns = set(next(iter_table(path, chunk_rows=1)).columns)
        kind = "buildings" if "image_id" not in columns else "views" if "building_id" in columns else "cameras"
        if kind in truth:
            raise InputError(f"{truth[kind].attrs['path']} and {path} both hold true {kind}: give one of them")
        truth[kind] = {"buildings": _buildings, "cameras": _cameras, "views": _views}[kind](path)
        truth[kind].attrs["path"] = str(path)
        if truth[kind].empty:
            raise InputError(f"{path} has no rows")
    return truth


def _tables_at(path: PathLike) -> list[PathLike]:
    with storage.reading(path):
        if not storage.is_folder(path):
            return [path]
        # A scene's own cameras.csv holds the poses that the run was given, and must not be taken for the true ones.
        if storage.is_folder(storage.join(path, "truth")):
            path = storage.join(path, "truth")
        files = storage.files_below(path)
    names = {match[0] for file in files if (match := _TABLE_NAME.match(file)) and file[match.end() :][:1] in "/"}
    if names:
        return [storage.join(path, name) for name in sorted(names)]
    if not any(file.endswith(".parquet") for file in files):
        raise InputError(f"{path} holds no buildings, cameras or views table, as .csv or .parquet")
    return [path]


def _buildings(path: PathLike) -> pd.DataFrame:
    known = read_known(path)
    refuse_rows(known, "building_id", known["building_id"].isna(), "but each true building needs one")
    table = read_table(path)
    known["storeys_max"] = numbers(table, "storeys_max")
    refuse_rows(known, "storeys_max", known["storeys_max"] < known["storeys"], "which is below storeys")
    return known.groupby("building_id").first()


def _cameras(path: PathLike) -> pd.DataFrame:
    table = read_table(path)
    require(table, "lon", "lat")
    cameras = _filled(table, ("image_id",), ("lon", "lat"), POSE_VALUES)
    for axis, limit in (("lon", 180), ("lat", 90)):
        refuse_rows(table, axis, cameras[axis].abs() > limit, "which is not in degrees")
    cameras = cameras.drop_duplicates()
    refuse_rows(table.loc[cameras.index], "image_id", cameras["image_id"].duplicated(), "which has two poses")
    return cameras.set_index("image_id")


def _views(path: PathLike) -> pd.DataFrame:
    table = read_table(path)
    require(table, *_SPAN)
    views = _filled(table, ("image_id", "building_id"), _SPAN, ("distance_m", "angle_deg", "visible_share"))
    for end in ("x_left", "x_right"):
        refuse_rows(table, end, ~views[end].between(0, views["image_width"]), "which is outside image_width")
    refuse_rows(table, "x_right", views["x_right"] == views["x_left"], "the same as x_left")
    refuse_rows(table, "visible_share", views["visible_share"] > 1, "which is not a share from 0 to 1")
    return views.assign(face=texts(table, "face").fillna("")).drop_duplicates()


def _filled(table: pd.DataFrame, ids: Sequence[str], needed: Sequence[str], optional: Sequence[str]) -> pd.DataFrame:
    columns = {name: texts(table, name) for name in ids} | {name: numbers(table, name) for name in (*needed, *optional)}
    for name in (*ids, *needed):
        refuse_rows(table, name, columns[name].isna(), "but every row needs one")
    return pd.DataFrame(columns)
