"""Labelled pictures, real and simulated, in one form."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from streetbuild.classes import BUILDING, FACADE, Pixel, any_of
from streetbuild.perception.band import HEIGHT, HORIZON_ROW, WIDTH
from streetbuild.simulation.render import Rendering
from streetbuild.training.labelling.pictures import labelled_rows, read_mask, read_picture

NOT_AN_END, END, UNCHECKED = 0, 1, 2
BAND_ROWS = WIDTH // 4 - HORIZON_ROW, WIDTH // 4 - HORIZON_ROW + HEIGHT  # of a whole panorama
_RARE = any_of(Pixel.DOOR, Pixel.STAIRS, Pixel.OPEN_LEVEL, Pixel.FOUNDATION, Pixel.SHOP, Pixel.ROOF, Pixel.CORNICE)
_ANCHOR_STEP = 4


@dataclass(frozen=True)
class Example:
    rgb: np.ndarray
    allowed: np.ndarray  # for each pixel, the classes that it may be, as bits
    ends: np.ndarray

    @cached_property
    def anchors(self) -> list[np.ndarray]:
        """Sets of (row, column) to centre crops on, so that the sky and the road do not take most of the training."""
        allowed = self.allowed[::_ANCHOR_STEP, ::_ANCHOR_STEP]
        groups = any_of(*BUILDING), any_of(*BUILDING), _RARE, any_of(Pixel.DOOR)
        places = [np.argwhere(_only(allowed, group)) for group in groups]
        places.append(np.argwhere(allowed[::4, ::4]) * 4)
        return [(place * _ANCHOR_STEP).astype(np.int16) for place in places if len(place)]


def _only(allowed: np.ndarray, group: int) -> np.ndarray:
    return allowed | group == group


def real_examples(pictures: Path, masks: Path) -> dict[str, Example]:
    examples = {}
    for path in sorted(masks.glob("*.png")):
        rgb, allowed = read_picture(pictures / f"{path.stem}.webp"), read_mask(path)
        ends = np.full(allowed.shape, UNCHECKED, np.uint8)
        near_building = cv2.dilate((allowed & any_of(*BUILDING) > 0).astype(np.uint8), np.ones((9, 9), np.uint8))
        ends[(near_building == 0) | _only(allowed, any_of(Pixel.WINDOW, Pixel.DOOR))] = NOT_AN_END
        if (listed := path.with_suffix(".json")).exists():
            marks = json.loads(listed.read_text())
            for first, last in marks["checked"]:
                ends[:, round(first) : round(last)] = NOT_AN_END
            wall = cv2.dilate(_only(allowed, any_of(*BUILDING)).astype(np.uint8), np.ones((1, 7), np.uint8))
            for x in map(round, marks["boundaries"]):
                ends[:, max(x - 8, 0) : x + 8] = UNCHECKED  # these marks are good to a few pixels only
                line = np.s_[:, max(x - 2, 0) : x + 2]
                ends[line] = np.where(wall[line], END, UNCHECKED)
        rows = labelled_rows(rgb)
        examples[path.stem] = Example(rgb[rows], allowed[rows], ends[rows])
    return examples


def simulated_example(rendering: Rendering) -> Example:
    classes, face = rendering.classes, rendering.face
    wall = np.isin(classes, FACADE)
    in_front = np.isin(classes, (Pixel.VEGETATION, Pixel.OBJECT, Pixel.STAIRS, Pixel.CORNICE))
    changes = (face != np.roll(face, 1, 1)) & (wall | np.roll(wall, 1, 1)) & ~(in_front | np.roll(in_front, 1, 1))
    # A sloping roofline changes face from column to column too, but not for several rows at once.
    upright = cv2.morphologyEx(changes.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 1), np.uint8))
    ends = cv2.dilate(upright, np.ones((1, 4), np.uint8), anchor=(1, 0))
    return Example(rendering.rgb, np.uint16(1) << classes.astype(np.uint16), ends)
