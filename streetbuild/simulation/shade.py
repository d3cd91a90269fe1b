"""The gloom and the shadows under decks, eaves and raised floors."""

import cv2
import numpy as np

from streetbuild.classes import Pixel
from streetbuild.simulation.raster import Raster
from streetbuild.simulation.surfaces import Surface
from streetbuild.simulation.weather import Weather

_MOST_COVERS = 24  # the nearest; the others are a few pixels wide
_DEEPEST_GLOOM = 0.62


def shade_under(covers: list[Surface], raster: Raster, weather: Weather) -> None:
    """Darkens the picture. The covers come nearest first."""
    if not covers:
        return
    solid = raster.classes != Pixel.SKY
    points = (
        (raster.rays[solid] / np.maximum(raster.nearness[solid], 1e-3)[:, None] + raster.camera).astype(np.float32).T
    )
    gloom, shadow = np.zeros((2, points.shape[1]), np.float32)
    for cover in covers[:_MOST_COVERS]:
        (origin, across, inward), (_, width_m, _, depth_m) = cover.axes, cover.bounds
        middle, reach_m = origin + (across * width_m + inward * depth_m) / 2, np.hypot(width_m, depth_m) / 2 + 2
        near = np.flatnonzero((np.abs(points[0] - middle[0]) < reach_m) & (np.abs(points[1] - middle[1]) < reach_m))
        near = near[points[2, near] < origin[2] + 0.01]
        offset = points[:, near] - middle[:, None]
        drop_m = np.maximum(-offset[2], 0)
        gloom[near] = np.maximum(gloom[near], np.tanh(_inside_m(cover, offset) / (0.5 * drop_m + 0.1)))
        sunward = offset + weather.sun[:, None] * drop_m / max(weather.sun[2], 0.2)
        shadow[near] = np.maximum(shadow[near], np.clip(_inside_m(cover, sunward) / 0.08, 0, 1))
    sun_share = weather.sunlight.mean() / (weather.sunlight.mean() + weather.skylight.mean())
    gain = np.ones(solid.shape, np.float32)
    gain[solid] = (1 - _DEEPEST_GLOOM * gloom) * (1 - 0.8 * sun_share * shadow)
    raster.rgb = cv2.multiply(raster.rgb, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def _inside_m(cover: Surface, offset: np.ndarray) -> np.ndarray:
    """How far in from the cover's nearest edge each point lies, given from its middle."""
    return (np.array(cover.bounds[1::2])[:, None] / 2 - np.abs(cover.axes[1:] @ offset)).min(axis=0)
