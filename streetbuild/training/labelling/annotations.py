"""Points, polygons and facade boundaries that a vision-language model wrote down while looking at the pictures.

annotations.json lists every picture that the teacher sees, in pixels of its mask. A label names the classes allowed.
"""

import json
from dataclasses import dataclass
from importlib.resources import files

import cv2
import numpy as np

from streetbuild.classes import Pixel, any_of
from streetbuild.training.labelling.public import filled

POINT_RADIUS_PX = 4
# These shapes are drawn to their edges, so their class is ruled out this far above, below and beside them.
# Without that the teacher sees only the inside of rare things, and paints them too large.
SURROUND_PX = {
    any_of(Pixel.DOOR): (12, 12, 14),
    any_of(Pixel.WINDOW): (8, 8, 8),
    any_of(Pixel.STAIRS): (8, 12, 0),
    any_of(Pixel.CORNICE): (14, 20, 0),
    any_of(Pixel.ROOF): (0, 18, 0),
}


@dataclass(frozen=True)
class Annotation:
    points: list[tuple[int, np.ndarray]]  # (bits, x and y)
    shapes: list[tuple[int, np.ndarray]]  # (bits, corners)
    boundaries: list[int]  # columns where a facade ends
    checked: list[list[int]]  # column ranges in which every boundary is listed

    def painted(self, mask: np.ndarray) -> np.ndarray:
        """A copy of the mask with the shapes and points drawn over it."""
        mask = mask.copy()
        for bits, (above, below, beside) in SURROUND_PX.items():
            if outlines := [corners for drawn, corners in self.shapes if drawn == bits]:
                inside = filled(mask.shape, outlines).astype(np.uint8)
                near = cv2.dilate(inside, np.ones((above + below + 1, 2 * beside + 1)), anchor=(beside, below))
                mask[(near > cv2.dilate(inside, np.ones((3, 3)))) & (mask != bits)] &= ~np.uint16(bits)
        for bits, corners in self.shapes:
            cv2.fillPoly(mask, [corners], bits)
        for bits, point in self.points:
            cv2.circle(mask, point.tolist(), POINT_RADIUS_PX, bits, cv2.FILLED)
        return mask


def read_annotations() -> dict[str, Annotation]:
    """By path inside the training folder."""
    entries = json.loads(files(__package__).joinpath("annotations.json").read_text())
    return {
        name: Annotation(
            points=[(_bits(label), np.array(point)) for label, point in entry.get("points", [])],
            shapes=[(_bits(label), np.array(xy, np.int32).reshape(-1, 2)) for label, xy in entry.get("shapes", [])],
            boundaries=sorted(entry.get("boundaries", [])),
            checked=entry.get("checked", []),
        )
        for name, entry in entries.items()
    }


def _bits(label: str) -> int:
    return any_of(*(Pixel[name] for name in label.split("|")))
