"""Rotations and lenses. Camera axes are x right, y forward, z up; a pixel's centre is at its index plus 0.5."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np


def camera_to_world(heading_deg: float, pitch_deg: float = 0.0, roll_deg: float = 0.0) -> np.ndarray:
    """GPano's rotation, Rz(-heading) Rx(pitch) Ry(roll), into east, north and up."""
    angles = np.radians([heading_deg, pitch_deg, roll_deg])
    (ch, cp, cr), (sh, sp, sr) = np.cos(angles), np.sin(angles)
    about_z = np.array([[ch, sh, 0], [-sh, ch, 0], [0, 0, 1]])
    about_x = np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    about_y = np.array([[cr, 0, sr], [0, 1, 0], [-sr, 0, cr]])
    return about_z @ about_x @ about_y


def tilt_of(up: np.ndarray) -> tuple[float, float]:
    """Pitch and roll in degrees, from the unit vector that points up in the camera's frame."""
    return float(np.degrees(np.arcsin(up[1]))), float(np.degrees(np.arctan2(-up[0], up[2])))


def rays_at(azimuth_rad: np.ndarray, elevation_rad: np.ndarray) -> np.ndarray:
    """Unit rays, shaped (..., 3). Azimuth runs clockwise from the y axis."""
    level = np.cos(elevation_rad)
    parts = np.sin(azimuth_rad) * level, np.cos(azimuth_rad) * level, np.sin(elevation_rad)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def wrap(angle: Any, period: float = 2 * np.pi) -> Any:
    """The same angle within half a period of zero."""
    return (angle + period / 2) % period - period / 2


@dataclass(frozen=True)
class Lens:
    """How rays map to the upright picture, whatever size it is decoded at."""

    projection: str = "equirectangular"
    focal_norm: float = 0.85
    k1: float = 0.0
    k2: float = 0.0
    # The part of a whole panorama that the picture holds, as shares of its width and height.
    crop_left: float = 0.0
    crop_top: float = 0.0
    crop_width: float = 1.0
    crop_height: float = 1.0

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Lens:
        """From a row of the image table; a missing value takes its default."""
        given = {field.name: row.get(field.name) for field in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None and value == value})

    @property
    def wraps(self) -> bool:
        return self.projection == "equirectangular" and self.crop_width > 0.999

    @property
    def whole_sphere(self) -> bool:
        return self.wraps and self.crop_height > 0.999

    def pixels_per_radian(self, width: int, height: int) -> float:
        if self.projection == "equirectangular":
            return width / self.crop_width / (2 * np.pi)
        return self.focal_norm * max(width, height)

    def project(self, rays: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Pixel coordinates of camera-frame rays; NaN where the lens cannot see. They may lie outside the picture."""
        right, forward, up = rays[..., 0], rays[..., 1], rays[..., 2]
        if self.projection == "equirectangular":
            # Wrap about the crop's middle, so that a ray just outside a crop lands just outside the picture.
            across = wrap(np.arctan2(right, forward) / (2 * np.pi) + 0.5 - self.crop_left - self.crop_width / 2, 1.0)
            down = 0.5 - np.arctan2(up, np.sqrt(right * right + forward * forward)) / np.pi
            return (across / self.crop_width + 0.5) * width, (down - self.crop_top) / self.crop_height * height
        depth = np.where(forward > 1e-3, forward, np.nan)
        x, y = right / depth, -up / depth
        r2 = x * x + y * y
        scale = np.where(r2 < self._fold_r2(), 1 + self.k1 * r2 + self.k2 * r2 * r2, np.nan)
        scale = scale * self.pixels_per_radian(width, height)
        return x * scale + width / 2, y * scale + height / 2

    def unproject(self, x: np.ndarray, y: np.ndarray, width: int, height: int) -> np.ndarray:
        """Unit camera-frame rays through pixel coordinates."""
        if self.projection == "equirectangular":
            azimuth = (x / width * self.crop_width + self.crop_left - 0.5) * 2 * np.pi
            return rays_at(azimuth, (0.5 - y / height * self.crop_height - self.crop_top) * np.pi)
        focal = self.pixels_per_radian(width, height)
        right, up = np.broadcast_arrays((x - width / 2) / focal, (height / 2 - y) / focal)
        radii = np.linspace(0, np.sqrt(self._fold_r2()), 8192)
        seen = np.maximum(np.hypot(right, up), 1e-12)
        undo = np.interp(seen, radii * (1 + self.k1 * radii**2 + self.k2 * radii**4), radii) / seen
        rays = np.stack([right * undo, np.ones_like(right), up * undo], axis=-1)
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)

    def _fold_r2(self) -> float:
        """Past this squared radius the polynomial turns back, and would show far rays inside the picture."""
        roots = np.roots([5 * self.k2, 3 * self.k1, 1])
        return min([36.0, *(float(root.real) for root in roots if abs(root.imag) < 1e-9 and root.real > 0)])
