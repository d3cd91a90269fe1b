"""The pictures that the facade reader takes: a wall at a known scale, or a building in a photo with no pose."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from streetbuild.geometry.camera import Lens, camera_to_world
from streetbuild.geometry.rectify import face_ends, wall_picture

PATCH_PX = 14
ROWS, COLUMNS = 26, 14  # of patches
SIZE_PX = COLUMNS * PATCH_PX, ROWS * PATCH_PX
HOUSE_SPAN_M = 13.0  # half a metre of wall to a patch
UNDER_GROUND = 2.25 / HOUSE_SPAN_M  # share of a cutout under the expected ground, which may be a metre or two off
FACTS = 8
_WIDEST = 1.5  # times the span; of a longer wall, a part is enough
_MARGIN = 0.15  # of the wall's width, on each side
_PHOTO_ASPECT = 1.6  # a photo's cutout is at most this much wider than high, before it is squeezed


@dataclass(frozen=True)
class Cutout:
    picture: np.ndarray
    span_m: float  # from its bottom to its top; NaN for a photo with no pose
    facts: np.ndarray  # what the pixels do not show: how it was seen, and how sure its scale is


def span_for(top_m: float) -> float:
    """Of a cutout that shows the whole of a building that is about so high, with room for it to be much higher."""
    return max(1.6 * top_m + 5, 1.5 * HOUSE_SPAN_M)


def wall_cutout(
    picture: np.ndarray, camera: Mapping[str, Any], view: Mapping[str, Any], span_m: float = HOUSE_SPAN_M
) -> Cutout:
    """From a row of `cameras`, and a row of `views` with `scale_sd`: the share by which its lengths may be off."""
    left, right = face_ends(view)
    lens, length_m = Lens.from_row(camera), math.dist(left, right)
    along, width_m = (right - left) / length_m, min(length_m, _WIDEST * span_m)
    middles = left + np.linspace(width_m / 2, length_m - width_m / 2, 9)[:, None] * along
    middle = middles[_best_shown(middles, picture, camera)]
    width_m += 2 * max(_MARGIN * width_m, 1.0)

    distance_m, bottom_m = float(np.hypot(*middle)), view["ground_up_m"] - UNDER_GROUND * span_m
    sharpness = lens.pixels_per_radian(*picture.shape[1::-1]) / distance_m / (SIZE_PX[1] / span_m)
    oversampling = int(np.clip(math.ceil(sharpness), 1, 4))  # or fine siding would alias
    ends = middle - along * width_m / 2, middle + along * width_m / 2
    size = SIZE_PX[0] * oversampling, SIZE_PX[1] * oversampling
    large = wall_picture(picture, camera, ends, (bottom_m, bottom_m + span_m), size)
    facts = (
        0,
        math.log(min(sharpness, 1.2)),
        math.log(span_m / HOUSE_SPAN_M),
        math.log(width_m / span_m),
        math.log(distance_m / span_m),
        2 * abs(middle @ along) / distance_m - 1,
        -8 * view["ground_up_m"] / span_m - 1,
        math.log(np.clip(view["scale_sd"], 0.01, 0.25) / 0.05),
    )
    return Cutout(cv2.resize(large, SIZE_PX, interpolation=cv2.INTER_AREA), span_m, np.array(facts, np.float32))


def photo_cutout(picture: np.ndarray, building: np.ndarray) -> Cutout:
    """`building` marks the pixels that show one. The largest piece is placed about where a house's wall would be."""
    count, _, boxes, _ = cv2.connectedComponentsWithStats(building.astype(np.uint8))
    box = boxes[1 + boxes[1:, cv2.CC_STAT_AREA].argmax(), :4] if count > 1 else (0, 0, *building.shape[::-1])
    left, top, width, height = np.multiply(box, len(picture) / len(building))
    across = width * (1 + 2 * _MARGIN)
    down = max(height * 1.6, across / _PHOTO_ASPECT)
    shrink = min(SIZE_PX[1] / down, 1)
    small = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    corner = np.array([left - _MARGIN * width, top + height - (1 - UNDER_GROUND) * down])
    to_source = shrink * np.column_stack([np.diag(np.divide((across, down), SIZE_PX)), corner])
    cut = cv2.warpAffine(small, to_source, SIZE_PX, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return Cutout(cut, math.nan, np.eye(FACTS, dtype=np.float32)[0])


def _best_shown(points: np.ndarray, picture: np.ndarray, camera: Mapping[str, Any]) -> int:
    """In a whole panorama the nearest point, and in any other picture the one nearest to its middle."""
    lens, (height, width) = Lens.from_row(camera), picture.shape[:2]
    if lens.wraps:
        return int(np.hypot(*points.T).argmin())
    x, _ = lens.project(points @ camera_to_world(camera["heading_deg"])[:2], width, height)
    return int(np.nan_to_num(np.abs(x - width / 2), nan=np.inf).argmin())
