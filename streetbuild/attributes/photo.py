"""Storeys, foundation and use from one photo that has no pose and no footprint."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import ndimage

from streetbuild.appearance.cutouts import Cutout, photo_cutout
from streetbuild.attributes.plausible import class_odds, joint, lower_level_of, most_likely
from streetbuild.classes import BUILDING, Pixel

LEAST_BUILDING_CHANCE = 0.1
_TALL_COUNT_CHANCE = 0.6  # that the rows give a tall building's storeys exactly


def decide_photo(looks: Mapping[str, float], reading: Mapping[str, Any], classes: np.ndarray) -> dict[str, Any]:
    """From `Appearance`'s row, the facade reader's, and each pixel's class probabilities. Nothing for no building."""
    if looks["building"] < LEAST_BUILDING_CHANCE:
        return {}
    foundation, use, levels = class_odds([reading], looks, posed=False)
    posterior = joint(foundation[None], use[None], np.array([[*levels[:2], levels[2:].max()]]))
    decided = most_likely(posterior).to_dict("records")[0]
    # Only tall buildings are counted: on a house, a gable's window or a gap between piers passes for a row.
    if decided["storeys"] == 3:
        decided["storeys"] = max(window_rows(classes), 3)
        decided["storeys_confidence"] *= _TALL_COUNT_CHANCE
    return decided | lower_level_of(decided["foundation_type"], posterior[0].sum(axis=(1, 2)), [reading])


def cutout_of(picture: np.ndarray, classes: np.ndarray) -> Cutout:
    return photo_cutout(picture, np.isin(classes.argmax(axis=0), (*BUILDING, Pixel.STAIRS)))


def window_rows(classes: np.ndarray) -> int:
    """The most openings that stand one over another. Unlike level rows, such columns survive a slanted view."""
    labels = classes.argmax(axis=0)
    parts, _ = ndimage.label(np.isin(labels, (Pixel.WINDOW, Pixel.DOOR, Pixel.SHOP)))
    least_side = 0.012 * max(labels.shape)
    boxes = [
        (down.start, down.stop, across.start, across.stop)
        for down, across in ndimage.find_objects(parts)
        if min(down.stop - down.start, across.stop - across.start) >= least_side and _in_wall(labels, down, across)
    ]
    if not boxes:
        return 0
    top, bottom, left, right = np.array(sorted(boxes)).T
    height, width, middle = bottom - top, right - left, (top + bottom) / 2
    overlap = np.minimum(right, right[:, None]) - np.maximum(left, left[:, None])
    taller, shorter = np.maximum(height, height[:, None]), np.minimum(height, height[:, None])
    step = middle[:, None] - middle  # from each opening up to each other
    # A storey is more than a window high, and a vent or a fanlight is far smaller than the opening next to it.
    under = (overlap > 0.3 * np.minimum(width, width[:, None])) & (step > 1.1 * taller) & (shorter > 0.35 * taller)
    stacked = np.ones(len(boxes), int)
    for box in range(len(boxes)):
        stacked[box] += stacked[under[box]].max(initial=0)
    return int(stacked.max())


def _in_wall(labels: np.ndarray, down: slice, across: slice) -> bool:
    """Dormers, skylights and basement windows make no storey."""
    reach = (across.stop - across.start) // 2 + 1
    beside = labels[down, max(across.start - reach, 0) : across.stop + reach]
    other = np.isin(beside, (Pixel.ROOF, Pixel.SKY, Pixel.FOUNDATION, Pixel.OPEN_LEVEL))
    return bool(other.sum() <= (beside == Pixel.WALL).sum())
