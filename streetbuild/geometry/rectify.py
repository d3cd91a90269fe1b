"""Resampling a picture along chosen rays: onto a wall's plane, or onto anything else that is smooth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from streetbuild.geometry.camera import Lens, camera_to_world

# Rays are projected on a lattice this many pixels apart and interpolated between, which is far quicker.
LATTICE_PX = 8
_UNSEEN = -1e5

type Rays = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from a view's pixel coordinates to camera-frame rays


def resample(picture: np.ndarray, lens: Lens, rays: Rays, width: int, height: int) -> np.ndarray:
    """A picture whose pixel (x, y) shows camera-frame ray `rays(x, y)`; black where the source shows nothing."""
    source_height, source_width = picture.shape[:2]
    map_x, map_y = (
        cv2.resize(places, None, fx=LATTICE_PX, fy=LATTICE_PX)[inside_lattice(width, height)]
        for places in source_lattice(lens, (source_width, source_height), rays, width, height)
    )
    if not lens.wraps:
        return cv2.remap(picture, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT)
    view = cv2.remap(picture, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    if not lens.whole_sphere:
        view[(map_y < 0) | (map_y > source_height - 1)] = 0
    return view


def source_lattice(lens: Lens, source_size: tuple[int, int], rays: Rays, width: int, height: int) -> np.ndarray:
    """The source's column and row at each node of a lattice over the view. Columns run on past a panorama's seam."""
    lattice_x, lattice_y = ((np.arange(-1, -(-size // LATTICE_PX) + 1) + 0.5) * LATTICE_PX for size in (width, height))
    source_width, source_height = source_size
    x, y = lens.project(rays(lattice_x[None], lattice_y[:, None]), source_width, source_height)
    if lens.wraps:
        x[:, 0] = np.unwrap(x[:, 0], period=source_width)
        x = np.unwrap(x, period=source_width)
    elif lens.projection == "equirectangular":
        # Behind a cropped panorama x jumps from one side to the other; nothing may be interpolated across that.
        x[:, 1:][np.abs(np.diff(x)) > source_width / 2] = np.nan
    if lens.whole_sphere:
        y = np.clip(y, 0.5, source_height - 0.5)
    return np.nan_to_num(np.array([x, y], np.float32) - 0.5, nan=_UNSEEN)


def inside_lattice(width: int, height: int) -> tuple[slice, slice]:
    """Where the view lies in its lattice, once that is interpolated to every pixel."""
    return slice(LATTICE_PX, LATTICE_PX + height), slice(LATTICE_PX, LATTICE_PX + width)


@dataclass(frozen=True)
class Window:
    """Where a rectified picture lies on its wall."""

    top_m: float  # of the picture, above the ground
    margin_m: float
    pixels_per_m: float

    def row_of(self, height_m: float) -> float:
        return (self.top_m - height_m) * self.pixels_per_m


def face_ends(view: Mapping[str, Any]) -> np.ndarray:
    """The left and right end of a row of `views`, east and north of its camera."""
    return np.array([[view[f"{end}_east_m"], view[f"{end}_north_m"]] for end in ("left", "right")])


def facade_picture(
    picture: np.ndarray,
    camera: Mapping[str, Any],
    view: Mapping[str, Any],
    *,
    margin_m: float = 1.0,
    pixels_per_m: float = 40,
    longest: int = 768,
) -> tuple[np.ndarray, Window]:
    """A face as if seen squarely, from a row of `cameras` and a row of `views`."""
    left, right = face_ends(view)
    length_m = float(np.linalg.norm(right - left))
    width_m, height_m = length_m + 2 * margin_m, view["top_up_m"] - view["ground_up_m"] + 2 * margin_m
    scale = min(pixels_per_m, longest / max(width_m, height_m))
    size = max(round(width_m * scale), 1), max(round(height_m * scale), 1)
    along, top_m = (right - left) / length_m, view["top_up_m"] + margin_m
    ends = left - margin_m * along, left + (size[0] / scale - margin_m) * along
    rectified = wall_picture(picture, camera, ends, (top_m - size[1] / scale, top_m), size)
    return rectified, Window(height_m - margin_m, margin_m, scale)


def wall_picture(
    picture: np.ndarray,
    camera: Mapping[str, Any],
    ends: tuple[np.ndarray, np.ndarray],
    up_m: tuple[float, float],
    size: tuple[int, int],
) -> np.ndarray:
    """An upright rectangle, from its left and right end and its bottom and top, all measured from the camera."""
    to_world = camera_to_world(camera["heading_deg"], camera["pitch_deg"], camera["roll_deg"])
    corner = np.append(ends[0], up_m[1]) @ to_world
    rightward, downward = (ends[1] - ends[0]) / size[0] @ to_world[:2], (up_m[0] - up_m[1]) / size[1] * to_world[2]

    def rays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return corner + x[..., None] * rightward + y[..., None] * downward

    return resample(picture, Lens.from_row(camera), rays, *size)
