"""The band: any picture, redrawn as a level equirectangular strip, in which every vertical is a column."""

import numpy as np

from streetbuild.geometry.camera import Lens, camera_to_world, rays_at
from streetbuild.perception.canvas import Canvas, HostCanvas

WIDTH = 2048
HEIGHT = 672
HORIZON_ROW = 468  # from 82 degrees up, for a cornice over a narrow street, to 36 degrees down
RADIANS_PER_PX = 2 * np.pi / WIDTH


def azimuth_at(x: np.ndarray) -> np.ndarray:
    return x * RADIANS_PER_PX - np.pi


def elevation_at(y: np.ndarray) -> np.ndarray:
    return (HORIZON_ROW - y) * RADIANS_PER_PX


def shrink_for_band(canvas: Canvas, lens: Lens) -> Canvas:
    """The picture at about the band's resolution, so that resampling it does not alias."""
    width, height = canvas.size
    scale = 1 / (lens.pixels_per_radian(width, height) * RADIANS_PER_PX)
    if scale > 0.8:
        return canvas
    scale = 1 / round(1 / scale) if abs(1 / scale - round(1 / scale)) < 0.15 else scale  # whole factors are quick
    return canvas.shrunk(round(width * scale), round(height * scale))


def level_band(canvas: Canvas, lens: Lens, pitch_deg: float, roll_deg: float) -> np.ndarray:
    to_level = camera_to_world(0, pitch_deg, roll_deg)
    return canvas.resampled(lens, lambda x, y: rays_at(azimuth_at(x), elevation_at(y)) @ to_level, WIDTH, HEIGHT)


def band_coverage(lens: Lens, width: int, height: int, pitch_deg: float, roll_deg: float) -> np.ndarray:
    """Which pixels of the band a picture of this shape reaches."""
    if lens.whole_sphere:
        return np.ones((HEIGHT, WIDTH), bool)
    white = np.full((max(round(512 * height / width), 2), 512), 255, np.uint8)
    return level_band(HostCanvas(white), lens, pitch_deg, roll_deg) == 255
