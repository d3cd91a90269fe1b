"""Domes and towers: what stands out of a building's silhouette on an axis of symmetry, or in a pair about one.

The method and its thresholds are Shalunts, Haxhimusa and Sablatnig's (2012). They give sizes in pixels for pictures of
under a megapixel, which are taken here as 800 pixels long.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import regionprops
from skimage.segmentation import felzenszwalb

from streetbuild.style.symmetry import symmetry_axes

LONGEST_SIDE = 320
_SCALE = LONGEST_SIDE / 800
LEAST_LEAP = 18 * _SCALE
DOME_AXES, LEAST_ROUNDNESS, LEAST_DOME_BOX = 5, 0.37, 1500 * _SCALE**2
TOWER_AXES, LEAST_SOLIDITY, LEAST_TOWER_BOX = 2, 0.72, 5000 * _SCALE**2
TOWER_SLENDERNESS, PAIR_SLENDERNESS = 1.5, 0.6  # height over width; a pair shows only what rises over the gable
MOST_LEAPS = 3
SKY_TEXTURE = 12.0  # a segment with a stronger mean gradient, in grey levels, is not sky


@dataclass(frozen=True)
class Segment:
    kind: str  # dome or tower
    mask: np.ndarray  # over the whole picture, shrunk to LONGEST_SIDE


def domes_and_towers(picture: np.ndarray) -> list[Segment]:
    scale = LONGEST_SIDE / max(picture.shape[:2])
    size = [max(round(side * scale), 8) for side in picture.shape[1::-1]]
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    axes = symmetry_axes(grey)
    if not len(axes):
        return []
    building = _silhouette(small, grey)
    towers = next((found for axis in axes[:TOWER_AXES] if (found := _towers(building, axis))), [])
    for axis in axes[:DOME_AXES]:
        for dome in filter(_is_dome, _standing_out(building, axis)[::-1]):
            touched = any((tower & dome).any() for tower in towers)
            # A lantern is part of its dome, and a cupola of its tower.
            if not touched or (len(towers) == 1 and dome.sum() >= towers[0].sum()):
                apart = [] if touched else [Segment("tower", tower) for tower in towers]
                return [*apart, Segment("dome", dome)]
    return [Segment("tower", tower) for tower in towers]


def _silhouette(picture: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """All but the sky, which is the smooth segments along the top edge and those like them that they lead to."""
    labels = felzenszwalb(picture, scale=150, sigma=0.6, min_size=25)
    ids = np.arange(labels.max() + 1)
    gradient = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    smooth = ndimage.median(gradient, labels, ids) < SKY_TEXTURE / 2
    colour = np.column_stack([ndimage.mean(channel, labels, ids) for channel in picture.transpose(2, 0, 1)])
    on_top = smooth & (np.bincount(labels[0], minlength=len(ids)) >= 0.08 * labels.shape[1])
    if not on_top.any():
        return np.ones(labels.shape, bool)
    difference = (colour[:, None] - colour[on_top]).transpose(2, 0, 1)
    alike = np.abs(difference).max(axis=0).min(axis=1) < 30
    cloud = (colour.mean(axis=1) > colour[on_top].mean()) & (colour[:, 2] > colour[:, 0] - 4)
    parts, _ = ndimage.label((smooth & (alike | cloud))[labels])
    sky = np.isin(parts, parts[0][parts[0] > 0])
    # Wires, crosses and the thin segments that form along an edge are no part of the outline.
    parts, _ = ndimage.label(ndimage.binary_opening(np.pad(~sky, 2, "edge"), np.ones((3, 3)))[2:-2, 2:-2])
    return np.isin(parts, parts[-1][parts[-1] > 0])


def _standing_out(building: np.ndarray, column: int) -> list[np.ndarray]:
    """The silhouette from the peak over `column` down to each of the first rows where its outline leaps sideways.

    The first leap may be only from a lantern or a pinnacle, and a later one onto the main roof.
    """
    width, top, parts = building.shape[1], building[:, column].argmax(), []
    mask, before = np.zeros_like(building), (column, column)
    for row in range(top, len(building)):
        gaps = np.flatnonzero(~building[row])
        left, right = gaps[gaps <= column].max(initial=-1) + 1, gaps[gaps >= column].min(initial=width)
        ends = right <= left or left == 0 or right == width
        # Near its crown a dome widens in leaps of its own.
        past_crown = row - top > 0.15 * (before[1] - before[0]) + 2
        if past_crown and (ends or max(before[0] - left, right - before[1]) > LEAST_LEAP):
            # An axis seldom passes through the very peak, so whatever stands on the rows so far is added.
            over = np.zeros_like(building)
            over[:row, slice(*before)] = building[:row, slice(*before)]
            labels, _ = ndimage.label(over | mask)
            parts.append(labels == labels[top, column])
        if ends or len(parts) == MOST_LEAPS:
            break
        mask[row, left:right], before = True, (left, right)
    return parts


def _towers(building: np.ndarray, axis: int) -> list[np.ndarray]:
    heights = len(building) - np.where(building.any(axis=0), building.argmax(axis=0), len(building))
    peaks = [_middle_of_highest(heights[:axis]), axis + _middle_of_highest(heights[axis:])]
    beside = [
        [
            mask
            for mask in _standing_out(building, peak)
            if not mask[:, axis].any() and _is_tower(mask, PAIR_SLENDERNESS)
        ]
        for peak in peaks
    ]
    if all(beside):
        left, right = (ndimage.center_of_mass(masks[-1])[1] for masks in beside)
        if abs(left + right - 2 * axis) < 0.35 * (right - left):
            return [masks[-1] for masks in beside]
    return [mask for mask in _standing_out(building, axis) if _is_tower(mask, TOWER_SLENDERNESS)][-1:]


def _middle_of_highest(heights: np.ndarray) -> int:
    highest = np.flatnonzero(heights >= heights.max() - 1)
    return int(highest[len(highest) // 2])


def _is_tower(mask: np.ndarray, least_slenderness: float) -> bool:
    return any(
        part.area_bbox > LEAST_TOWER_BOX
        and part.solidity > LEAST_SOLIDITY
        and part.image.shape[0] >= least_slenderness * part.image.shape[1]
        for part in regionprops(mask.astype(np.uint8))
    )


def _is_dome(mask: np.ndarray) -> bool:
    """Round enough, as the slides ask, and symmetric and curved: a tree, a gable or a square tower is as round."""
    return any(
        part.area_bbox > LEAST_DOME_BOX
        and 4 * part.area / (np.pi * part.axis_major_length**2) > LEAST_ROUNDNESS
        and (part.image & part.image[:, ::-1]).sum() > 0.85 * part.area
        and _is_curved(part.image.sum(axis=1))
        for part in regionprops(mask.astype(np.uint8))
    )


def _is_curved(widths: np.ndarray) -> bool:
    """Whether the outline widens steadily from a third of its width to nearly all of it, and faster at first."""
    start, middle, end = (np.argmax(widths >= share * widths.max()) for share in (0.35, 0.65, 0.95))
    steady = np.diff(widths[start : end + 1]).max(initial=0) < 0.2 * widths.max()
    shoulder = middle - start  # a hemisphere's is 0.09 of its width, and a flat top's next to nothing
    return bool(steady and start > 0 and shoulder > 0.05 * widths.max() and end - middle > 1.2 * shoulder)
