"""Placing each door's sill on an edge in the decoded picture, which is finer than the network's map."""

import numpy as np

from streetbuild.geometry.camera import Lens, camera_to_world, rays_at
from streetbuild.perception.band import RADIANS_PER_PX
from streetbuild.perception.canvas import Canvas
from streetbuild.perception.observation import LEAST_DOOR_SHARE

_STEPS_PX = np.linspace(-4, 4, 33)  # of the band, about where the network put the sill
_TRUST_PX = 1.5
_ACROSS = np.linspace(-0.2, 0.2, 7)  # of the door's width
_LEAST_CONTRAST = 4.0


def sharpen_sills(openings: np.ndarray, canvas: Canvas, lens: Lens, pitch_deg: float, roll_deg: float) -> None:
    """Moves the bottom of each door to the strongest edge close by, where there is one."""
    doors = np.flatnonzero(openings["door"] > LEAST_DOOR_SHARE)
    if not len(doors):
        return
    azimuth = openings["azimuth"][doors, None, None] + openings["width"][doors, None, None] * _ACROSS
    elevation = openings["bottom"][doors, None, None] + _STEPS_PX[:, None] * RADIANS_PER_PX
    rays = rays_at(azimuth, elevation) @ camera_to_world(0, pitch_deg, roll_deg)
    places = lens.project(rays, *canvas.size)
    x, y = (np.nan_to_num(place - 0.5).reshape(len(doors), -1).astype(np.float32) for place in places)
    colour = canvas.sampled(x, y).reshape(len(doors), len(_STEPS_PX), len(_ACROSS), 3).mean(axis=2)
    contrast = np.abs(colour[:, 2:] - colour[:, :-2]).mean(axis=2)
    pull = (contrast * np.exp(-0.5 * (_STEPS_PX[1:-1] / _TRUST_PX) ** 2) + _LEAST_CONTRAST) ** 4
    openings["bottom"][doors] += pull @ _STEPS_PX[1:-1] / pull.sum(axis=1) * RADIANS_PER_PX
