"""A street of terraced houses, with exact detections and a planted pose error."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import shapely

from streetbuild.geometry.camera import wrap
from streetbuild.geometry.frame import LocalFrame
from streetbuild.perception.observation import (
    COLUMNS,
    EMBEDDING_SIZE,
    FACADE,
    FACADE_END,
    OPENING,
    PROFILE,
    Observation,
)

FRAME = LocalFrame(4.9, 52.4)
HALF_STREET_M = 9.0


@dataclass(frozen=True)
class Terrace:
    footprints: pd.DataFrame
    images: pd.DataFrame  # as reported
    observations: dict[str, Observation]
    position: np.ndarray  # true
    shown: dict[str, list[str]]  # the building in each of an image's detections

    def errors_m(self, cameras):
        found = cameras.set_index("image_id").loc[self.images["image_id"], ["lon", "lat"]]
        return np.hypot(*(FRAME.to_metres(found.to_numpy()) - self.position).T)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def terrace(bias_m=(0.0, 0.0), heading_bias_deg=0.0, *, cameras=6, seed=0):
    """Along the x axis, with houses of 4.5 to 6.5 m on both sides. `bias_m` is one for all, or one for each camera."""
    rng = np.random.default_rng(seed)
    fronts, shapes = [], []
    for side in (1, -1):
        edges = np.cumsum(rng.uniform(4.5, 6.5, cameras + 5)) - 20
        for start, stop in pairwise(edges):
            shapes.append(shapely.box(start, side * HALF_STREET_M, stop, side * (HALF_STREET_M + 10)))
            fronts.append([(start, side * HALF_STREET_M), (stop, side * HALF_STREET_M)][::side])
    ids = np.array([f"b{number:02}" for number in range(len(shapes))])
    looks = unit(rng.normal(size=(len(ids), EMBEDDING_SIZE)))

    position = np.column_stack([np.arange(cameras) * 5.0, rng.normal(0, 0.3, cameras)])
    heading_deg = rng.uniform(0, 360, cameras)
    observations, shown = {}, {}
    for number in range(cameras):
        offset = np.array(fronts) - position[number]
        left, right = np.arctan2(offset[..., 0], offset[..., 1]).T - np.radians(heading_deg[number])
        facades = np.zeros(len(ids), FACADE)
        facades["width"] = wrap(right - left)
        facades["azimuth"] = wrap(left + facades["width"] / 2)
        facades["embedding"] = unit(looks + rng.normal(0, 0.03, looks.shape))
        empty = np.zeros(COLUMNS, PROFILE), np.zeros(0, FACADE_END), np.zeros(0, OPENING)
        observations[f"i{number}"] = Observation(4096, 2048, "equirectangular", 0.0, 0.0, *empty, facades)
        shown[f"i{number}"] = ids.tolist()

    lon, lat = FRAME.to_lon_lat(position + bias_m).T
    images = pd.DataFrame(
        {"image_id": list(observations), "lon": lon, "lat": lat, "heading_deg": heading_deg + heading_bias_deg}
    )
    footprints = pd.DataFrame({"building_id": ids, "geometry": FRAME.shapes_to_lon_lat(np.array(shapes))})
    return Terrace(footprints, images, observations, position, shown)
