"""The flat polygons that a street is made of, and local frames to build them in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from streetbuild.classes import Pixel
from streetbuild.simulation.textures import Paint, plain

# solid: seen from the front only. card: has alpha, and two sides. billboard: a card that turns to the camera.
# label: changes the labels and leaves the colours. cover: unseen, and shades what is under it.
type Kind = Literal["solid", "card", "billboard", "label", "cover"]
type Span = tuple[float, float]
type Point = Sequence[float]
UP = (0.0, 0.0, 1.0)
BURIED_M = 3.0  # things reach this far down, so that a slope leaves no gap under them


@dataclass(frozen=True, slots=True)
class Surface:
    axes: np.ndarray  # rows: the origin, and unit vectors across and up the paint. Their cross product is the front.
    bounds: tuple[float, float, float, float]  # left, right, bottom and top along those vectors
    outline: np.ndarray | None  # convex and anticlockwise; None fills the bounds
    paint: Paint
    label: Pixel
    kind: Kind
    building: int
    face: int


@dataclass(frozen=True)
class Site:
    """A frame to build in. Facing a wall from outside, x runs right, y into the building and z up."""

    surfaces: list[Surface]
    slope: float  # of the ground, along the street
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    turn_rad: float = 0.0
    building: int = -1
    face: int = -1

    def place(self, x: float, y: float, z: float = 0.0) -> tuple[float, float, float]:
        """A point of this frame, in the street's."""
        along, aside, up = self._turn(x, y, z)
        return self.origin[0] + along, self.origin[1] + aside, self.origin[2] + up

    def ground_m(self, x: float, y: float) -> float:
        return self.place(x, y)[0] * self.slope - self.origin[2]

    def moved(self, x: float, y: float, z: float = 0.0, turn_rad: float = 0.0) -> Site:
        return replace(self, origin=self.place(x, y, z), turn_rad=self.turn_rad + turn_rad)

    def on_ground(self, x: float, y: float, turn_rad: float = 0.0) -> Site:
        return self.moved(x, y, self.ground_m(x, y), turn_rad)

    def sheet(
        self,
        origin: Point,
        bounds: tuple[float, float, float, float],
        paint: Paint,
        label: Pixel,
        kind: Kind = "solid",
        *,
        across: Point = (1, 0, 0),
        up: Point = UP,
        outline: np.ndarray | None = None,
    ) -> None:
        axes = np.array([self.place(*origin), self._turn(*across), self._turn(*up)])
        self.surfaces.append(Surface(axes, bounds, outline, paint, label, kind, self.building, self.face))

    def polygon(self, corners: Sequence[Point], paint: Paint, label: Pixel, kind: Kind = "solid") -> None:
        """Corners run anticlockwise as seen from the front; the paint runs along the first side."""
        offsets = np.array(corners, float) - corners[0]
        across = offsets[1] / math.hypot(*offsets[1])
        up = offsets[-1] - across * (offsets[-1] @ across)
        up /= math.hypot(*up)
        outline = offsets @ np.array([across, up]).T
        self.sheet(corners[0], bounds_of(outline), paint, label, kind, across=across, up=up, outline=outline)

    def box(
        self, xs: Point, ys: Point, zs: Point, paint: Paint, label: Pixel, sides: str = "flrud", kind: Kind = "solid"
    ) -> None:
        """Sides are the initials of front, back, left, right, up and down."""
        (left, right), (front, back), (bottom, top) = sorted(xs), sorted(ys), zs
        wide, deep, tall = right - left, back - front, top - bottom
        faces = {
            "f": ((left, front, bottom), (1, 0, 0), UP, wide, tall),
            "b": ((right, back, bottom), (-1, 0, 0), UP, wide, tall),
            "l": ((left, back, bottom), (0, -1, 0), UP, deep, tall),
            "r": ((right, front, bottom), (0, 1, 0), UP, deep, tall),
            "u": ((left, front, top), (1, 0, 0), (0, 1, 0), wide, deep),
            "d": ((left, back, bottom), (1, 0, 0), (0, -1, 0), wide, deep),
        }
        for side in sides:
            origin, across, up, width, height = faces[side]
            self.sheet(origin, (0, width, 0, height), paint, label, kind, across=across, up=up)

    def cover(self, xs: Span, ys: Span, z_m: float) -> None:
        self.box(xs, ys, (z_m, z_m), plain((0, 0, 0)), Pixel.ROOF, "u", "cover")

    def _turn(self, x: float, y: float, z: float) -> tuple[float, float, float]:
        cos, sin = math.cos(self.turn_rad), math.sin(self.turn_rad)
        return x * cos - y * sin, x * sin + y * cos, z


def bounds_of(outline: np.ndarray) -> tuple[float, float, float, float]:
    across, up = outline.T.tolist()
    return min(across), max(across), min(up), max(up)
