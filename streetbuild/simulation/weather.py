"""The sky, the light that it gives, and haze."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from streetbuild.geometry.camera import rays_at
from streetbuild.simulation.textures import Bitmap, noise, pick

SKY_PIXELS = 512
SKY_REACH = 1.25  # of the stereographic map, on which the horizon is at 1


@dataclass(frozen=True)
class Weather:
    sun: np.ndarray  # a unit vector
    sunlight: np.ndarray  # gains for red, green and blue
    skylight: np.ndarray
    haze: np.ndarray
    visibility_m: float
    blur_px: float
    grain: float
    sky: Bitmap

    def sky_colours(self, rays: np.ndarray) -> np.ndarray:
        scale = np.float32(SKY_PIXELS / 2 / SKY_REACH) / np.maximum(1 + rays[..., 2], 0.1)
        x, y = (rays[..., axis] * scale + SKY_PIXELS / 2 for axis in (0, 1))
        return cv2.remap(self.sky.image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def light_on(self, normals: np.ndarray) -> np.ndarray:
        from_sky = 1 + 0.3 * np.minimum(normals[:, 2:], 0.6) + 0.1 * normals[:, :2] @ self.sun[:2, None]
        return from_sky * self.skylight + np.maximum(normals @ self.sun, 0)[:, None] * self.sunlight


def make_weather(rng: Generator) -> Weather:
    kind = pick(rng, ["clear", "clear", "cloudy", "cloudy", "cloudy", "overcast", "overcast", "dusk"])
    elevation_rad = rng.uniform(0.05, 0.25) if kind == "dusk" else rng.uniform(0.3, 1.2)
    sun = rays_at(np.array(rng.uniform(0, 2 * np.pi)), np.array(elevation_rad))
    zenith = 255 * np.array(colorsys.hsv_to_rgb(rng.uniform(0.55, 0.61), rng.uniform(0.3, 0.7), rng.uniform(0.65, 1)))
    horizon = zenith + (np.array([235, 240, 250]) - zenith) * rng.uniform(0.4, 1)
    cloud, cover = (
        np.full(3, rng.uniform(225, 265)),
        rng.uniform(-0.9, 0.7) if kind != "clear" else rng.uniform(-4, -1.2),
    )
    sunlight, skylight = np.array([1.05, 1, 0.9]) * rng.uniform(0.25, 0.6), rng.uniform(0.55, 0.8)
    if kind == "overcast":
        cloud, cover = rng.uniform(175, 300) * np.array([rng.uniform(0.94, 1), 0.99, 1.01]), 5.0
        horizon, sunlight, skylight = np.minimum(cloud, 255), sunlight * 0.15, rng.uniform(0.7, 1)
    elif kind == "dusk":
        horizon = np.array([250, rng.uniform(170, 220), rng.uniform(130, 200)])
        zenith, cloud = zenith * 0.7, horizon * 0.8
        sunlight, skylight = sunlight * [1.1, 0.8, 0.55], rng.uniform(0.4, 0.65)
    return Weather(
        sun,
        sunlight,
        skylight * rng.normal(1, 0.025, 3),
        horizon,
        visibility_m=300 * 12 ** rng.random(),
        blur_px=rng.uniform(0.5, 0.9),
        grain=rng.uniform(0, 3),
        sky=Bitmap.drawn(_sky, rng, sun, zenith, horizon, cloud, cover),
    )


def _sky(
    rng: Generator, sun: np.ndarray, zenith: np.ndarray, horizon: np.ndarray, cloud: np.ndarray, cover: float
) -> np.ndarray:
    steps = np.linspace(-SKY_REACH, SKY_REACH, SKY_PIXELS, dtype=np.float32)
    x, y = np.meshgrid(steps, steps)
    rays = np.dstack([2 * x, 2 * y, 1 - x * x - y * y]) / (1 + x * x + y * y)[..., None]
    up = np.maximum(rays[..., 2], 0)
    sky = zenith + (horizon - zenith) * ((1 - up) ** rng.uniform(1.5, 5))[..., None]
    # Clouds lie on a ceiling, so they crowd together towards the horizon.
    flat = rng.uniform(0.25, 0.9)
    ceiling = [((rays[..., axis] / (up + flat) * flat * 0.49 + 0.5) * SKY_PIXELS).astype(np.float32) for axis in (0, 1)]
    size, cells = (SKY_PIXELS, SKY_PIXELS), (int(rng.integers(4, 14)), int(rng.integers(4, 14)))
    thickness, shading = (cv2.remap(noise(rng, size, cells, n), *ceiling, cv2.INTER_LINEAR) for n in (5, 4))
    share = np.clip((thickness + cover) * rng.uniform(0.4, 2), 0, 1)[..., None]
    sky += share * (cloud * (0.95 + shading[..., None] * rng.uniform(0.01, 0.08)) - sky)
    return sky + np.exp((rays @ sun - 1) * rng.uniform(6, 60))[..., None] * rng.uniform(20, 130)
