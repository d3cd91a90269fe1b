"""Whether the visual index puts the right pixels on each face."""

import numpy as np
import pandas as pd

from streetbuild.alignment.paper.elevations import NEAR_M
from streetbuild.errors import InputError
from streetbuild.settings import ViewSettings

_SAME_BOX = 0.5  # least overlap over union of two spans of columns


def score_views(truth: pd.DataFrame, links: pd.DataFrame) -> dict[str, float]:
    """Over the true views that pass the paper's tests of distance, angle and occlusion, where the truth gives them."""
    limits = ViewSettings()
    unclear = (
        (truth["distance_m"] > NEAR_M)
        | (truth["angle_deg"] > limits.max_angle_deg)
        | (truth["visible_share"] < limits.min_visible_share)
    )
    views = truth[~unclear].reset_index(drop=True)
    if views.empty:
        raise InputError(
            f"no true view is clear: within {NEAR_M:g} m and {limits.max_angle_deg:g} degrees, "
            f"with a visible_share of at least {limits.min_visible_share:g}"
        )
    links = links[["image_id", "building_id", "x_left", "x_right"]]
    pairs = views.reset_index(names="view").merge(links, on="image_id", suffixes=("", "_linked"))
    in_place, own = _overlap(pairs) >= _SAME_BOX, pairs["building_id"] == pairs["building_id_linked"]
    views["right"] = views.index.isin(pairs["view"][in_place & own])
    views["misplaced"] = views.index.isin(pairs["view"][own]) & ~views["right"]
    intruders = pairs["building_id_linked"][in_place & ~own]
    buildings = views.groupby("building_id")["right"].all()

    # Without distances, the widest view stands for the nearest.
    views["span"] = _span(views["x_left"], views["x_right"], views["image_width"])
    nearest = views.sort_values(["distance_m", "span", "image_id"], ascending=[True, False, True])
    return {
        "buildings": len(buildings),
        "buildings_right": (buildings & ~buildings.index.isin(intruders)).mean(),
        "views": len(views),
        "views_right": views["right"].mean(),
        "wrong_links": len(intruders),
        **_per_face("single_view", nearest.drop_duplicates(["building_id", "face"])),
        **_per_face("multi_view", views),
    }


def _per_face(scenario: str, views: pd.DataFrame) -> dict[str, float]:
    """A face that is not right in every view is a false negative, and a false positive too if it got a wrong box."""
    faces = views.groupby(["building_id", "face"]).agg(right=("right", "all"), misplaced=("misplaced", "any"))
    right = faces["right"].sum()
    return {
        f"{scenario}_accuracy": right / len(faces),
        f"{scenario}_f1": 2 * right / (right + len(faces) + faces["misplaced"].sum()),
    }


def _span(left: pd.Series, right: pd.Series, width: pd.Series) -> pd.Series:
    return right - left + width * (right < left)


def _overlap(pairs: pd.DataFrame) -> pd.Series:
    """Over union. Either span may cross a panorama's seam."""
    width = pairs["image_width"]
    true, linked = (_span(pairs[f"x_left{side}"], pairs[f"x_right{side}"], width) for side in ("", "_linked"))
    starts = (pairs["x_left_linked"] - pairs["x_left"] + turns * width for turns in (-1, 0, 1))
    shared = sum(np.maximum(np.minimum(start + linked, true) - np.maximum(start, 0), 0) for start in starts)
    return shared / (true + linked - shared)
