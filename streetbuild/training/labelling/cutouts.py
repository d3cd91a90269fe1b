"""Pieces of the public pictures for the simulator to use as textures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streetbuild.classes import UNKNOWN, Pixel, any_of
from streetbuild.training.labelling.pictures import read_mask, read_picture
from streetbuild.training.labelling.public import Cmp, cmp_pixels, filled, read_cmp, roboflow_polygons

# The shortest side worth keeping.
OPENINGS_PX = {"windows": (Cmp.WINDOW, 18), "doors": (Cmp.DOOR, 18), "shops": (Cmp.SHOP, 30)}
POLYGONS_PX = {"cars": ("car", 20), "plants": ("vegetation", 30)}
WINDOWS_PER_FACADE = 4
IN_FRONT = any_of(Pixel.VEGETATION, Pixel.OBJECT)


def cut_outs(train_folder: Path, masks_folder: Path | None = None) -> dict[str, list[Any]]:
    """RGBA `windows`, `doors`, `shops`, `cars` and `plants`, and `facades` as (RGB, uint8 map of `Pixel`).

    CMP labels hidden parts as if seen; with the masks of `make_masks`, openings known to be hidden are left out.
    """
    found: dict[str, list[Any]] = {kind: [] for kind in (*OPENINGS_PX, *POLYGONS_PX, "facades")}
    for path in sorted((train_folder / "cmp").glob("*.webp")):
        picture, labels = read_picture(path), read_cmp(path)
        hidden = np.zeros(labels.shape, bool)
        if masks_folder is not None:
            mask = read_mask(masks_folder / "cmp" / f"{path.stem}.png")
            hidden = (mask & IN_FRONT > 0) & (mask != UNKNOWN)
        hidden |= picture.max(axis=2) < 3  # the black corners left by rectification
        for kind, (label, shortest_px) in OPENINGS_PX.items():
            pieces = list(_rectangles(picture, (labels == label) & ~hidden, labels == label, shortest_px))
            found[kind] += pieces[:: len(pieces) // WINDOWS_PER_FACADE + 1] if kind == "windows" else pieces
        box = _box(labels != Cmp.BACKGROUND)
        if (labels[box] != Cmp.BACKGROUND).mean() > 0.95 and hidden[box].mean() < 0.05:
            found["facades"].append((picture[box].copy(), cmp_pixels(labels)[box].copy()))
    for name, (shape, polygons) in roboflow_polygons(train_folder / "facades").items():
        picture = read_picture(train_folder / "facades" / name)
        for kind, (category, shortest_px) in POLYGONS_PX.items():
            for polygon in polygons[category]:
                whole = polygon.min() > 2 and (polygon.max(axis=0) < np.array(shape[::-1]) - 3).all()
                if whole and np.ptp(polygon, axis=0).min() >= shortest_px:
                    inside = filled(shape, [polygon])
                    found[kind].append(_with_alpha(picture, inside, _box(inside)))
    return found


def _rectangles(picture: np.ndarray, seen: np.ndarray, labelled: np.ndarray, shortest_px: int) -> Iterator[np.ndarray]:
    _, _, boxes, _ = cv2.connectedComponentsWithStats(labelled.astype(np.uint8), connectivity=4)
    for left, top, width, height, _ in boxes[1:]:
        box = slice(top, top + height), slice(left, left + width)
        if min(width, height) >= shortest_px and seen[box].mean() > 0.95:
            yield _with_alpha(picture, np.ones_like(seen), box)


def _box(inside: np.ndarray) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(inside.astype(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def _with_alpha(picture: np.ndarray, inside: np.ndarray, box: tuple[slice, slice]) -> np.ndarray:
    return np.dstack([picture[box], inside[box] * np.uint8(255)])
