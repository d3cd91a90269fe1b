"""A block's footprints, cameras and observations, gathered in one metric frame."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetbuild.geometry.faces import Walls, walls_of
from streetbuild.geometry.frame import LocalFrame
from streetbuild.geometry.visibility import Sight, look
from streetbuild.perception.observation import COLUMNS, Observation


@dataclass(frozen=True)
class Survey:
    frame: LocalFrame
    building_ids: np.ndarray
    shapes: np.ndarray
    walls: Walls
    images: pd.DataFrame  # those that have an observation
    observations: list[Observation]
    position: np.ndarray
    heading_rad: np.ndarray
    reach_m: float

    def sight(self, image: int, position: np.ndarray | None = None, heading_rad: float | None = None) -> Sight:
        """What the map puts in each column of an observation, from the image's pose or from another."""
        position = self.position[image] if position is None else position
        heading_rad = self.heading_rad[image] if heading_rad is None else heading_rad
        return look(self.walls, position, heading_rad, COLUMNS, self.reach_m)

    def optional(self, column: str) -> np.ndarray:
        """A numeric column of the image table, NaN where absent."""
        return self.images.reindex(columns=[column])[column].to_numpy(float, na_value=np.nan)


@dataclass(frozen=True)
class Poses:
    """A row for each of a survey's images."""

    position: np.ndarray
    heading_rad: np.ndarray
    heading_sd_rad: np.ndarray
    camera_height_m: np.ndarray
    camera_height_sd_m: np.ndarray
    position_sd_m: np.ndarray
    ambiguous: np.ndarray


def survey_of(
    footprints: pd.DataFrame, images: pd.DataFrame, observations: Mapping[str, Observation], reach_m: float
) -> Survey:
    """Rows are sorted by id, so that no result depends on the order that they came in."""
    footprints = footprints.sort_values("building_id")
    images = images[images["image_id"].isin(list(observations))].sort_values("image_id").reset_index(drop=True)
    lon_lat = images[["lon", "lat"]].to_numpy(float)
    frame = LocalFrame(*lon_lat[0]) if len(images) else LocalFrame(0, 0)
    shapes = frame.shapes_to_metres(np.asarray(footprints["geometry"]))
    return Survey(
        frame,
        footprints["building_id"].to_numpy(object),
        shapes,
        walls_of(shapes),
        images,
        [observations[image_id] for image_id in images["image_id"]],
        frame.to_metres(lon_lat),
        np.radians(images["heading_deg"].to_numpy(float, na_value=np.nan)),
        reach_m,
    )
