"""The image table: where each picture is, and what is known of the camera that took it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from streetbuild.errors import InputError
from streetbuild.io import storage, tables
from streetbuild.io.ids import SeenIds, hashed
from streetbuild.io.image_rows import ALIASES, checked_rows
from streetbuild.io.parquet import geometry_metadata, is_parquet, open_parquet
from streetbuild.io.photos import photo_chunks, photos_below
from streetbuild.io.storage import PathLike
from streetbuild.io.tracks import MAX_STEP_M, follow
from streetbuild.io.vectors import iter_vectors

CHUNK_ROWS = 100_000
COLUMNS = (
    *("image_id", "file", "lon", "lat", "heading_deg", "heading_from_track", "pitch_deg", "roll_deg"),
    *("projection", "focal_norm", "k1", "k2", "crop_left", "crop_top", "crop_width", "crop_height"),
    *("sequence", "captured_at", "camera_height_m", "accuracy_m", "credit"),
)
_POINT_MAPS = (".geojson", ".gpkg", ".shp", ".fgb")
# Frames just outside a region still give the track at its edge. This many degrees hold a step, short of the poles.
_TRACK_MARGIN_DEG = MAX_STEP_M / 20_000


class ImageTable(NamedTuple):
    rows: pd.DataFrame
    skipped: pd.DataFrame  # item, reason


def read_images(path: PathLike, *, region: shapely.Geometry | None = None) -> ImageTable:
    """All of `iter_images` at once."""
    rows, skipped = zip(*iter_images(path, region=region), strict=True)
    return ImageTable(pd.concat(rows, ignore_index=True), pd.concat(skipped, ignore_index=True))


def iter_images(
    path: PathLike, *, region: shapely.Geometry | None = None, chunk_rows: int = CHUNK_ROWS
) -> Iterator[ImageTable]:
    """A table or a folder of photos, as at least one chunk of COLUMNS. Any InputError comes before the first.

    A track may run through the whole table, so the checked rows wait on disk while only positions and times are held.
    """
    seen, skipped, positions = SeenIds(), [], []
    around = None if region is None else region.buffer(_TRACK_MARGIN_DEG)
    with tempfile.TemporaryDirectory() as waiting:
        for number, rows in enumerate(_checked_chunks(path, around, chunk_rows)):
            usable = rows["problem"].isna()
            item = rows["image_id"][~usable].fillna("row " + rows.index[~usable].to_series().astype("str"))
            skipped.append(pd.DataFrame({"item": item, "reason": rows["problem"][~usable]}))
            rows = rows[usable & _inside(around, rows)]
            rows.attrs["path"] = str(path)
            why = "which an earlier row has too: each picture needs one row and an image_id of its own"
            tables.refuse_rows(rows, "image_id", seen.add(rows["image_id"]), why)
            positions.append(_positions(rows))
            rows.to_pickle(Path(waiting, str(number)))

        whole, unusable = pd.concat(positions), pd.concat(skipped, ignore_index=True)
        if whole.empty and region is None:
            why = f": {unusable['item'].iloc[0]}: {unusable['reason'].iloc[0]}" if len(unusable) else ""
            raise InputError(f"{path} has no usable image{why}")
        tracks = follow(*(whole[name].to_numpy() for name in ("group", "seconds", "lon", "lat", "heading_deg")))
        # Named after its first picture, a sequence keeps its name when others are added.
        first_id = whole["id"].to_numpy()[tracks.first_row]

        start = 0
        for number in range(len(positions)):
            rows = pd.read_pickle(Path(waiting, str(number)))
            here = slice(start, start := start + len(rows))
            rows["heading_from_track"] |= rows["heading_deg"].isna() & ~np.isnan(tracks.heading_deg[here])
            rows["heading_deg"] = tracks.heading_deg[here]
            if (unnamed := rows["sequence"].isna().to_numpy()).any():
                rows.loc[unnamed, "sequence"] = [f"track-{key:016x}" for key in first_id[here][unnamed].tolist()]
            rows.attrs = {}
            rows = rows.loc[_inside(region, rows), list(COLUMNS)].reset_index(drop=True)
            yield ImageTable(rows, unusable if number == 0 else unusable[:0])


def _inside(region: shapely.Geometry | None, rows: pd.DataFrame) -> np.ndarray:
    if region is None:
        return np.ones(len(rows), bool)
    shapely.prepare(region)
    return shapely.intersects_xy(region, rows["lon"].to_numpy(), rows["lat"].to_numpy())


def _positions(rows: pd.DataFrame) -> pd.DataFrame:
    group = rows["sequence"]
    if group.isna().any():
        # One camera's photos share a folder; some providers give every URL a folder of its own.
        folder = rows["file"].str.replace(r"(?i)^https?://.*|[^/]*$", "", regex=True)
        group = group.fillna("\n" + folder + rows["camera"].fillna(""))
    seconds = (rows["captured_at"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return rows[["lon", "lat", "heading_deg"]].assign(id=hashed(rows["image_id"]), group=hashed(group), seconds=seconds)


def _checked_chunks(path: PathLike, region: shapely.Geometry | None, chunk_rows: int) -> Iterator[pd.DataFrame]:
    with storage.reading(path, ValueError):
        folder = storage.absolute(path).rstrip("/") if storage.is_folder(path) else None
        if folder and (names := photos_below(folder)):
            chunks = photo_chunks(folder, names, chunk_rows)
        elif folder and not is_parquet(folder):
            raise InputError(f"{path} holds no photos and no Parquet table")
        elif _holds_points(path):
            chunks, folder = _point_chunks(path, region, chunk_rows), None
        else:
            chunks, folder = tables.iter_table(path, aliases=ALIASES, chunk_rows=chunk_rows), None
    for chunk in chunks:
        yield checked_rows(chunk, folder or storage.parent(path))


def _holds_points(path: PathLike) -> bool:
    if is_parquet(path):
        return geometry_metadata(open_parquet(path).schema) is not None
    return str(path).lower().endswith(_POINT_MAPS)


def _point_chunks(path: PathLike, region: shapely.Geometry | None, chunk_rows: int) -> Iterator[pd.DataFrame]:
    for chunk in iter_vectors(path, region=region, kind="point", chunk_rows=chunk_rows):
        points = chunk.geometry.to_numpy()
        points = np.where(shapely.is_empty(points), None, points)
        table = pd.DataFrame(chunk.drop(columns="geometry"))
        # The columns win: someone who corrects a position edits them, and leaves the geometry behind.
        if not {"lon", "lat"} <= set(table.columns):
            table = table.assign(lon=shapely.get_x(points), lat=shapely.get_y(points))
        table = tables.with_aliases(table, ALIASES)
        table.attrs["path"] = str(path)
        yield table
