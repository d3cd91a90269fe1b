"""The CMP and Roboflow labels as bit masks, saying no more than their labellers did."""

import json
from collections import defaultdict
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from streetbuild.classes import UNKNOWN, Pixel, any_of


class Cmp(IntEnum):
    BACKGROUND = 1
    FACADE = 2
    WINDOW = 3
    DOOR = 4
    CORNICE = 5
    SILL = 6
    BALCONY = 7
    BLIND = 8
    DECO = 9
    MOLDING = 10
    PILLAR = 11
    SHOP = 12


CMP_OPENINGS = {Cmp.WINDOW: Pixel.WINDOW, Cmp.BLIND: Pixel.WINDOW, Cmp.DOOR: Pixel.DOOR, Cmp.SHOP: Pixel.SHOP}

# In painting order: later categories stand in front of earlier ones.
ROBOFLOW_BITS = {
    "street": any_of(Pixel.GROUND),
    "facade": any_of(Pixel.WALL),
    "shop": any_of(Pixel.SHOP),
    "window": any_of(Pixel.WINDOW),
    "balcony-fence": any_of(Pixel.WALL),
    "non-building-infrastructure": any_of(Pixel.OBJECT, Pixel.WALL, Pixel.STAIRS, Pixel.FOUNDATION, Pixel.GROUND),
    "vegetation": any_of(Pixel.VEGETATION),
    "fence": any_of(Pixel.OBJECT),
    "traffic-infrastructure": any_of(Pixel.OBJECT),
    "car": any_of(Pixel.OBJECT),
}

type Polygons = dict[str, list[np.ndarray]]


def read_cmp(path: Path) -> np.ndarray:
    """The `Cmp` label of each pixel; `path` is the picture or its mask."""
    return np.array(Image.open(path.with_suffix(".png")))


def cmp_pixels(labels: np.ndarray) -> np.ndarray:
    """The likeliest `Pixel` for each pixel inside a CMP facade."""
    pixels = np.full(labels.shape, Pixel.WALL, np.uint8)
    for label, pixel in CMP_OPENINGS.items():
        pixels[labels == label] = pixel
    window_rows = np.flatnonzero((pixels == Pixel.WINDOW).any(axis=1))
    if len(window_rows):
        # Window hoods are 'cornice' too: the wall's own lies above every window and runs along the facade.
        top = labels[: window_rows[0]]
        ledge = np.isin(top, (Cmp.CORNICE, Cmp.MOLDING))
        long_rows = ledge.sum(axis=1) > 0.75 * (labels != Cmp.BACKGROUND).sum(axis=1).max()
        pixels[: len(top)][ledge & long_rows[:, None]] = Pixel.CORNICE
    return pixels


def cmp_mask(path: Path) -> np.ndarray:
    labels = read_cmp(path)
    pixels = cmp_pixels(labels)
    mask = np.uint16(1) << pixels.astype(np.uint16)
    depth = share_from_top(labels != Cmp.BACKGROUND)
    wall = pixels == Pixel.WALL
    mask[wall & (depth < 0.12)] |= any_of(Pixel.CORNICE)
    mask[wall & (depth > 0.8)] |= any_of(Pixel.FOUNDATION)
    mask[wall & (depth > 0.92)] |= any_of(Pixel.STAIRS)
    mask[(pixels == Pixel.CORNICE) & (depth > 0.12)] |= any_of(Pixel.WALL)
    mask[labels == Cmp.BALCONY] |= any_of(Pixel.WINDOW)  # railings are see-through
    mask[labels == Cmp.BACKGROUND] = UNKNOWN
    return mask


def roboflow_polygons(folder: Path) -> dict[str, tuple[tuple[int, int], Polygons]]:
    """For each file name: the picture's height and width, and its polygons by category."""
    coco = json.loads((folder / "annotations.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    found: dict[int, Polygons] = defaultdict(lambda: defaultdict(list))
    for annotation in coco["annotations"]:
        rings = [np.reshape(ring, (-1, 2)).round().astype(np.int32) for ring in annotation["segmentation"]]
        found[annotation["image_id"]][names[annotation["category_id"]]].extend(rings)
    return {image["file_name"]: ((image["height"], image["width"]), found[image["id"]]) for image in coco["images"]}


def facades_masks(folder: Path) -> dict[str, np.ndarray]:
    """The mask of each Roboflow picture, by file stem."""
    return {Path(name).stem: _roboflow_mask(*labels) for name, labels in roboflow_polygons(folder).items()}


def _roboflow_mask(shape: tuple[int, int], polygons: Polygons) -> np.ndarray:
    mask = np.full(shape, UNKNOWN, np.uint16)
    for category, bits in ROBOFLOW_BITS.items():
        inside = filled(shape, polygons[category])
        mask[inside] = bits
        if category == "facade":  # drawn over doors, and sometimes over roofs
            depth = share_from_top(inside)
            mask[inside & (depth < 0.25)] |= any_of(Pixel.ROOF, Pixel.CORNICE)
            mask[inside & (depth > 0.65)] |= any_of(Pixel.DOOR, Pixel.FOUNDATION, Pixel.STAIRS)
    return mask


def filled(shape: tuple[int, ...], polygons: list[np.ndarray]) -> np.ndarray:
    inside = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:  # one at a time, or overlaps cancel
        cv2.fillPoly(inside, [polygon], 1)
    return inside.astype(bool)


def share_from_top(inside: np.ndarray) -> np.ndarray:
    """0 at the region's highest pixel in each column, 1 at its lowest."""
    top, bottom = inside.argmax(axis=0), len(inside) - 1 - inside[::-1].argmax(axis=0)
    return (np.arange(len(inside))[:, None] - top) / np.maximum(bottom - top, 1)
