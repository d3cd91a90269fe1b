"""Which views of a building are looked at as a whole, and their cutouts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from streetbuild.appearance.cutouts import HOUSE_SPAN_M, Cutout, span_for, wall_cutout

type Read = Callable[[Sequence[Cutout]], pd.DataFrame]  # `Reader.read`

DECODE_WIDTH = 3000
_VIEWS = 2
_LEAST_QUALITY = 0.25  # as a share of the best view's; a glimpse adds time and no accuracy
_TALL_M = 9.5  # a higher eave may be out of a house's cutout
_FARTHEST_FLOOR_M = 60.0  # the reader has seen no house from farther
_FARTHEST_TALL_FLOOR_M = 45.0  # beyond this, cars and hedges hide a block's ground floor
_STREET_HOUSE_M = 14.0


def looks_of(buildings: pd.DataFrame, views: pd.DataFrame) -> pd.DataFrame:
    """Rows of `measure`'s views, each with the `span_m` of a cutout to read."""
    seen = buildings[buildings["status"] == "seen"].set_index("building_id")
    views = views[views["building_id"].isin(seen.index) & (views["rank"] < _VIEWS) & (views["quality"] > 0)]
    views = views[views["quality"] >= _LEAST_QUALITY * views.groupby("building_id")["quality"].transform("max")]
    eave_m = views["building_id"].map(seen["eave_height_m"]).astype(float)
    top_m = eave_m.fillna(views["top_up_m"] - views["ground_up_m"])
    # Rays place a high eave better than the reader does, as a patch of such a cutout is over a metre of wall.
    whole = views.assign(span_m=top_m.map(span_for))[eave_m.isna() & (top_m > _TALL_M) & (views["rank"] == 0)]
    lowest_storeys = views[
        views["distance_m"] < np.where(top_m > _STREET_HOUSE_M, _FARTHEST_TALL_FLOOR_M, _FARTHEST_FLOOR_M)
    ]
    return pd.concat([lowest_storeys.assign(span_m=HOUSE_SPAN_M), whole], ignore_index=True)


def wants_appearance(buildings: pd.DataFrame) -> pd.Series:
    """SigLIP is asked about free-standing houses, which are what its prompts describe."""
    low = ~(buildings["eave_height_m"].astype(float) > _STREET_HOUSE_M)
    return (buildings["status"] == "seen") & (buildings["attached"] == 0) & low


def readings_of(picture: np.ndarray, camera: Mapping[str, Any], looks: pd.DataFrame, read: Read) -> pd.DataFrame:
    """A row for each of the `looks` in one picture."""
    cutouts = [wall_cutout(picture, camera, look, look["span_m"]) for look in looks.to_dict("records")]
    return read(cutouts).join(looks[["building_id", "rank", "ground_sd_m"]].reset_index(drop=True))
