"""Copying the chosen pictures, so that a table outlives the addresses that it came from."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields

import geopandas as gpd
import pandas as pd

from streetbuild.errors import ImageError
from streetbuild.io import storage
from streetbuild.io.times import DTYPE
from streetbuild.perception.pictures import decode
from streetbuild.sources.provider import Frame, Provider, Skipped

DOWNLOADERS = 8
FOLDER = "images"


def file_of(frame: Frame) -> str:
    return f"{FOLDER}/{frame.provider}/{frame.image_id}.jpg"


def download(frames: list[Frame], providers: Mapping[str, Provider], out: str) -> Iterator[Frame | Skipped]:
    """Each frame once its picture is below `out`, or why it is not. Pictures already there are left alone."""
    present = {f"{FOLDER}/{name}" for name in storage.files_below(storage.join(out, FOLDER))}

    def copy(frame: Frame) -> Frame | Skipped:
        if file_of(frame) not in present:
            try:
                data = providers[frame.provider].picture(frame)
                decode(data, min_width=256)  # an error page or half a file must not be kept as done
            except ImageError as error:
                return Skipped(frame.image_id, str(error))
            storage.write_bytes(storage.join(out, file_of(frame)), data)
        return frame

    pool = ThreadPoolExecutor(DOWNLOADERS)
    try:
        yield from pool.map(copy, frames)
    finally:
        pool.shutdown(cancel_futures=True)


def image_table(frames: list[Frame]) -> gpd.GeoDataFrame:
    table = pd.DataFrame(map(asdict, frames), columns=[field.name for field in fields(Frame)]).drop(columns="url")
    table.insert(1, "file", [file_of(frame) for frame in frames])
    table["captured_at"] = pd.to_datetime(table["captured_at"], format="ISO8601", utc=True, errors="coerce").astype(
        DTYPE
    )
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table["lon"], table["lat"]), crs=4326)
