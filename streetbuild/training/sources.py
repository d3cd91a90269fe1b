"""Where training data comes from: a run's output, a table of true values, and labelled pictures."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd

from streetbuild.attributes.plausible import LOOKS_LIKE
from streetbuild.errors import ImageError, InputError
from streetbuild.io import storage
from streetbuild.io.footprints import read_footprints
from streetbuild.io.known import match_known, read_known
from streetbuild.io.tables import read_table
from streetbuild.networks.subjects import Row
from streetbuild.perception.pictures import decode

MORE_BLOCKS = "label buildings on more street blocks"
_LEAST_WIDTH_PX = 2048
_JPEG_QUALITY = 95
_MOST_THREADS = 16


@dataclass(frozen=True)
class Sources:
    data: str
    truth: str | None = None
    labels: str | None = None
    pairs: str | None = None


@dataclass(frozen=True)
class Run:
    footprints: gpd.GeoDataFrame  # usable ones, with block_id
    cameras: pd.DataFrame
    views: pd.DataFrame

    @property
    def block_of(self) -> pd.Series:
        return self.footprints.set_index("building_id")["block_id"]

    def map_images[Result](
        self, views: pd.DataFrame, use: Callable[[np.ndarray, Row, list[Row]], Result]
    ) -> tuple[list[Result], list[str]]:
        """`use(picture, camera, its rows of views)` for each image, and why any other image could not be read."""
        cameras = self.cameras.set_index("image_id", drop=False)
        images = [(cameras.loc[name].to_dict(), rows.to_dict("records")) for name, rows in views.groupby("image_id")]

        def used(image: tuple[Row, list[Row]]) -> Result | str:
            try:
                picture = decode(storage.read_bytes(image[0]["file"]), min_width=_LEAST_WIDTH_PX)
            except (OSError, ImageError) as error:
                return f"{image[0]['file']}: {error}"
            return use(picture, *image)

        results = in_threads(used, images)
        unread = [result for result in results if isinstance(result, str)]
        if 2 * len(unread) > len(results):
            raise InputError(f"{len(unread)} of the run's {len(results)} images cannot be read, such as {unread[0]}")
        return [result for result in results if not isinstance(result, str)], unread


def is_run(path: str) -> bool:
    with storage.reading(path):
        return all(storage.exists(storage.join(path, part)) for part in ("buildings", "cameras", "views"))


def read_run(path: str) -> Run:
    if not is_run(path):
        raise InputError(f"{path} is not the output of a run with images: it needs buildings/, cameras/ and views/")
    footprints = read_footprints(storage.join(path, "buildings"))
    buildings, cameras, views = (read_table(storage.join(path, part)) for part in ("buildings", "cameras", "views"))
    footprints = footprints[footprints["problem"].isna()].merge(buildings[["building_id", "block_id"]])
    return Run(footprints, cameras.drop(columns=["geometry", "bbox"], errors="ignore"), views)


def read_truth(path: str | None, run: Run) -> pd.DataFrame:
    """True values of the buildings that the run saw, by building id, in the classes that a picture can tell apart."""
    if path is None:
        raise InputError("this recipe needs --truth: a table of true values, laid out as for `run --known`")
    truth = match_known(read_known(path), [run.footprints]).rows.set_index("building_id")
    truth = truth[truth.index.isin(run.views["building_id"])]
    return truth.assign(
        foundation_type=truth["foundation_type"].replace(LOOKS_LIKE), storeys=truth["storeys"].clip(upper=3)
    )


def read_picture(path: str) -> np.ndarray:
    with storage.reading(path, ImageError):
        return decode(storage.read_bytes(path))


def in_threads[Item, Result](use: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(use, items))


def packed(picture: np.ndarray) -> bytes:
    """A tenth of the size, so that a city's crops fit in memory."""
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
