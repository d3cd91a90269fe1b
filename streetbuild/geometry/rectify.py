"""Resampling a picture along chosen rays: onto a wall's plane, or onto anything else that is smooth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from streetbuild.geometry.camera import Lens, camera_to_world

# Rays are projected on a lattice this many pixels apart and interpolated between, which is far quicker.
_LATTICE_PX = 8
_UNSEEN = -1e5


def resample(
    picture: np.ndarray, lens: Lens, rays: Callable[[np.ndarray, np.ndarray], np.ndarray], width: int, height: int
) -> np.ndarray:
    """A picture whose pixel (x, y) shows camera-frame ray `rays(x, y)`; black where the source shows nothing."""
    lattice_x, lattice_y = (
        (np.arange(-1, -(-size // _LATTICE_PX) + 1) + 0.5) * _LATTICE_PX for size in (width, height)
    )
    source_height, source_width = picture.shape[:2]
    x, y = lens.project(rays(lattice_x[None], lattice_y[:, None]), source_width, source_height)
    if lens.wraps:
        x[:, 0] = np.unwrap(x[:, 0], period=source_width)
        x = np.unwrap(x, period=source_width)
    elif lens.projection == "equirectangular":
        # Behind a cropped panorama x jumps from one side to the other; nothing may be interpolated across that.
        x[:, 1:][np.abs(np.diff(x)) > source_width / 2] = np.nan

    def dense(lattice: np.ndarray) -> np.ndarray:
        known = np.nan_to_num(lattice - 0.5, nan=_UNSEEN).astype(np.float32)
        grown = cv2.resize(known, None, fx=_LATTICE_PX, fy=_LATTICE_PX, interpolation=cv2.INTER_LINEAR)
        return grown[_LATTICE_PX : _LATTICE_PX + height, _LATTICE_PX : _LATTICE_PX + width]

    map_x, map_y = (
        dense(x),
        dense(np.clip(y, 0.5, source_height - 0.5) if lens.wraps and lens.crop_height > 0.999 else y),
    )
    if not lens.wraps:
        return cv2.remap(picture, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT)
    view = cv2.remap(picture, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    if lens.crop_height <= 0.999:
        view[(map_y < 0) | (map_y > source_height - 1)] = 0
    return view


@dataclass(frozen=True)
class Window:
    """Where a rectified picture lies on its wall."""

    top_m: float  # of the picture, above the ground
    margin_m: float
    pixels_per_m: float

    def row_of(self, height_m: float) -> float:
        return (self.top_m - height_m) * self.pixels_per_m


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
    left = np.array([view["left_east_m"], view["left_north_m"], 0.0])
    along = np.array([view["right_east_m"], view["right_north_m"], 0.0]) - left
    length_m = float(np.linalg.norm(along))
    width_m, height_m = length_m + 2 * margin_m, view["top_up_m"] - view["ground_up_m"] + 2 * margin_m
    scale = min(pixels_per_m, longest / max(width_m, height_m))
    to_world = camera_to_world(camera["heading_deg"], camera["pitch_deg"], camera["roll_deg"])
    corner = (left - margin_m * along / length_m + [0, 0, view["top_up_m"] + margin_m]) @ to_world
    rightward, downward = along / length_m / scale @ to_world, -to_world[2] / scale

    def rays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return corner + x[..., None] * rightward + y[..., None] * downward

    size = max(round(width_m * scale), 1), max(round(height_m * scale), 1)
    return resample(picture, Lens.from_row(camera), rays, *size), Window(height_m - margin_m, margin_m, scale)
