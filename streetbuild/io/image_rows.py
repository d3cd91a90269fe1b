"""The checks and defaults of an image table that need only the row itself."""

import re

import numpy as np
import pandas as pd

from streetbuild.io import storage, tables
from streetbuild.io.photos import upright_sizes
from streetbuild.io.times import times
from streetbuild.io.vectors import off_the_globe

ALIASES = {
    "lon": (*tables.POSITION_NAMES["lon"], "gpslongitude", "gps_longitude", "x"),
    "lat": (*tables.POSITION_NAMES["lat"], "gpslatitude", "gps_latitude", "y"),
    "file": ("sourcefile", "path", "filepath", "file_path", "image_path", "filename", "file_name", "url", "image_url"),
    "image_id": ("id",),
    "heading_deg": ("heading", "compass_angle", "bearing", "azimuth", "gpsimgdirection"),
    "pitch_deg": ("pitch",),
    "roll_deg": ("roll",),
    "hfov_deg": ("hfov",),
    "projection": ("camera_type",),
    "sequence": ("sequence_id",),
    "captured_at": ("timestamp", "datetime", "datetimeoriginal"),
}
PROJECTIONS = {
    **dict.fromkeys(("equirectangular", "spherical", "panorama", "360"), "equirectangular"),
    **dict.fromkeys(("perspective", "pinhole", "flat"), "perspective"),
}
RANGES = {
    "heading_deg": (-360, 720),
    "pitch_deg": (-90, 90),
    "roll_deg": (-360, 360),
    "focal_norm": (0.1, 20),
    "hfov_deg": (3, 360),
    "k1": (-10, 10),
    "k2": (-10, 10),
    "crop_left": (0, 1),
    "crop_top": (0, 1),
    "crop_width": (0.01, 1),
    "crop_height": (0.01, 1),
    "camera_height_m": (0.1, 20),
    "accuracy_m": (-np.inf, np.inf),
}
_DEFAULTS = {"k1": 0.0, "k2": 0.0, "crop_left": 0.0, "crop_top": 0.0, "crop_width": 1.0, "crop_height": 1.0}
WIDEST_FLAT_DEG = 157


def checked_rows(table: pd.DataFrame, folder: str) -> pd.DataFrame:
    """Typed columns, with `problem` set where a row cannot be used. `folder` is what relative files are below."""
    tables.require(table, "file", "lon", "lat")
    rows = pd.DataFrame({name: tables.numbers(table, name) for name in ("lon", "lat", *RANGES)})
    astray = (rows["lon"].abs() > 180) | (rows["lat"].abs() > 90)
    if astray.any():
        lon, lat = rows.loc[astray, ["lon", "lat"]].iloc[0]
        tables.refuse_rows(table, "lat", astray, f"with lon {lon:.7g}: {off_the_globe(lon, lat)}")
    for name, (low, high) in RANGES.items():
        tables.refuse_rows(table, name, (rows[name] < low) | (rows[name] > high), f"outside {low} to {high}")

    rows["file"], default_id = _files(tables.texts(table, "file"), folder)
    rows["image_id"] = tables.ids(table, "image_id").fillna(default_id)
    rows["heading_deg"] %= 360
    rows["heading_from_track"] = tables.texts(table, "heading_from_track").str.lower().isin(("true", "1"))
    rows["accuracy_m"] = rows["accuracy_m"].where(rows["accuracy_m"] > 0)
    rows["captured_at"] = times(table, "captured_at")
    for name in ("sequence", "credit", "camera", "problem"):
        rows[name] = tables.texts(table, name)
    _settle_lens(rows, table)

    nowhere = rows["lon"].isna() | rows["lat"].isna() | ((rows["lon"] == 0) & (rows["lat"] == 0))
    for wrong, why in ((rows["file"].isna(), "no file"), (nowhere, "no position")):
        rows["problem"] = rows["problem"].mask(wrong & rows["problem"].isna(), why)
    return rows.fillna(_DEFAULTS)


def _files(given: pd.Series, folder: str) -> tuple[pd.Series, pd.Series]:
    """Where each file is, and the id that it gets by default."""
    remote = given.str.contains("://", regex=False)
    file = given.where(remote, given.str.replace("\\", "/", regex=False).str.removeprefix("./"))
    prefix = folder.rstrip("/") + "/"
    file = file.where(remote | file.str.match("/|[A-Za-z]:/"), prefix + file)
    if (upward := file.str.contains("/../", regex=False) & ~file.str.match("(?i)https?://")).any():
        file[upward] = file[upward].map(_without_parents)  # S3 has no parent folders
    name = file.str.removeprefix(prefix)
    if (urls := name.str.match("(?i)https?://")).any():
        name[urls] = name[urls].map(storage.redact)
    return file, name.str.replace(r"^\w+://[^/]*/|\.\w{1,5}$", "", regex=True)


def _without_parents(path: str) -> str:
    count = 1
    while count and not storage.is_local(path):
        path, count = re.subn(r"(?<!/)/[^/]+/\.\./", "/", path, count=1)
    return path


def _settle_lens(rows: pd.DataFrame, table: pd.DataFrame) -> None:
    """The projection stays null when nothing hints at it; the picture's shape then decides."""
    given = tables.texts(table, "projection").str.lower()
    projection = given.map(PROJECTIONS).astype("str")
    unknown = given.notna() & projection.isna()
    rows["problem"] = rows["problem"].mask(
        unknown, "the projection " + given + " is not equirectangular or perspective"
    )

    hfov_deg = rows.pop("hfov_deg")
    projection = projection.mask(projection.isna() & ((hfov_deg == 360) | (rows["crop_width"] > 0)), "equirectangular")
    projection = projection.mask(projection.isna() & (hfov_deg.notna() | rows["focal_norm"].notna()), "perspective")
    rows["projection"] = projection

    by_angle = (projection == "perspective") & rows["focal_norm"].isna() & hfov_deg.notna()
    if by_angle.any():
        tables.refuse_rows(table, "hfov_deg", by_angle & (hfov_deg > WIDEST_FLAT_DEG), "too wide for a flat picture")
        # The angle spans the width, and the focal length is a share of the longer side.
        aspect = tables.numbers(table, "width") / tables.numbers(table, "height")
        if (unsized := by_angle & aspect.isna() & rows["file"].notna()).any():
            aspect[unsized] = [width / height for width, height in upright_sizes(rows["file"][unsized].tolist())]
        focal_norm = 0.5 / np.tan(np.radians(hfov_deg) / 2) * aspect.clip(upper=1).fillna(1)
        rows["focal_norm"] = rows["focal_norm"].mask(by_angle, focal_norm)
