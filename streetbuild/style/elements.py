"""The parts of a facade that show its style, and where they are in the picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.measure import label, regionprops

from streetbuild.style.skyline import domes_and_towers

MOST_WINDOWS = 4
LEAST_WINDOW_PX = 24  # along its longer side: a smaller one shows no style
LEAST_ORNAMENTED_PX = 32  # a window's width


@dataclass(frozen=True)
class Element:
    kind: str  # facade, dome, tower, window or ornament
    box: tuple[int, int, int, int]  # x_left, x_right, y_top, y_bottom
    picture: np.ndarray
    mask: np.ndarray | None = None  # the part of `picture` that is the dome or tower


def whole_facade(picture: np.ndarray) -> Element:
    return Element("facade", (0, picture.shape[1], 0, picture.shape[0]), picture)


def find_elements(picture: np.ndarray, window_chance: np.ndarray) -> list[Element]:
    """Domes, towers, the largest windows, and the places over and under the very largest where ornament would be.

    `window_chance` is the segmentation network's map of windows, at any scale.
    """
    elements = []
    for segment in domes_and_towers(picture):
        mask = cv2.resize(segment.mask.astype(np.uint8), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        for part in regionprops(mask):
            elements.append(_cut(segment.kind, picture, part.bbox, (-0.1, 1.1, -0.05, 1.1), mask > 0))

    scale = np.tile(np.divide(picture.shape[:2], window_chance.shape), 2)
    parts = sorted(regionprops(label(window_chance > 0.5)), key=lambda part: -part.area)
    boxes = [part.bbox * scale for part in parts if part.extent > 0.5]
    boxes = [box for box in boxes if (box[2:] - box[:2]).max() >= LEAST_WINDOW_PX][:MOST_WINDOWS]
    elements += [_cut("window", picture, box, (-0.35, 1.35, -0.4, 1.15)) for box in boxes]
    for box in boxes[:1]:
        if box[3] - box[1] >= LEAST_ORNAMENTED_PX:
            elements += [_cut("ornament", picture, box, (-0.3, 1.3, *rows)) for rows in ((-0.4, 0.3), (0.85, 1.4))]
    return elements


def _cut(
    kind: str, picture: np.ndarray, bounds: np.ndarray, shares: tuple[float, ...], mask: np.ndarray | None = None
) -> Element:
    """The part that reaches from and to these shares of the width and of the height of (top, left, bottom, right)."""
    top, left, bottom, right = bounds
    x_left, x_right = np.clip(left + np.multiply(shares[:2], right - left), 0, picture.shape[1]).round().astype(int)
    y_top, y_bottom = np.clip(top + np.multiply(shares[2:], bottom - top), 0, picture.shape[0]).round().astype(int)
    y_top = min(y_top, y_bottom - 1)
    part = np.s_[y_top:y_bottom, x_left:x_right]
    box = (int(x_left), int(x_right), int(y_top), int(y_bottom))
    return Element(kind, box, picture[part], None if mask is None else mask[part])
