"""Colours, and the repeating patterns of walls, roofs and paving."""

import colorsys

import numpy as np
from numpy.random import Generator

from streetbuild.simulation.textures import Bitmap, Colour, Texture, noise, pick

TILE_M = 4.0
TILE_PIXELS = 256

# Ranges of hue, saturation and value.
PALETTES = {
    "brick": ((-0.02, 0.08), (0.3, 0.72), (0.25, 0.78)),
    "sand": ((0.07, 0.14), (0.1, 0.5), (0.55, 0.95)),
    "white": ((0.0, 1.0), (0.0, 0.05), (0.85, 1.0)),
    "grey": ((0.0, 1.0), (0.0, 0.08), (0.35, 0.8)),
    "black": ((0.0, 1.0), (0.0, 0.2), (0.08, 0.3)),
    "pastel": ((-0.08, 0.66), (0.12, 0.38), (0.7, 0.98)),
    "sky": ((0.53, 0.63), (0.12, 0.5), (0.6, 0.98)),
    "strong": ((-0.06, 0.66), (0.35, 0.75), (0.25, 0.8)),
    "wood": ((0.04, 0.1), (0.25, 0.65), (0.2, 0.65)),
    "leaf": ((0.18, 0.35), (0.3, 0.78), (0.22, 0.62)),
    "autumn": ((0.04, 0.16), (0.45, 0.8), (0.4, 0.8)),
    "slate": ((0.52, 0.66), (0.03, 0.3), (0.18, 0.62)),
    "asphalt": ((0.0, 1.0), (0.0, 0.08), (0.22, 0.6)),
}
# Ranges of courses and of units in one tile, then of the joints' brightness and the units' unevenness.
PATTERNS = {
    "brick": ((32, 60), (12, 19), (0.55, 1.5), (0.04, 0.2)),
    "stone": ((7, 17), (4, 9), (0.55, 0.95), (0.01, 0.1)),
    "siding": ((14, 33), (0, 1), (0.5, 0.88), (0.0, 0.03)),
    "boards": ((0, 1), (10, 36), (0.5, 0.85), (0.0, 0.06)),
    "panels": ((1, 4), (1, 5), (0.5, 0.85), (0.0, 0.06)),
    "tiles": ((12, 28), (10, 24), (0.5, 0.85), (0.03, 0.16)),
    "render": ((0, 1), (0, 1), (1.0, 1.0), (0.0, 0.0)),
}


def colour(rng: Generator, *palettes: str) -> np.ndarray:
    hue, saturation, value = (rng.uniform(*span) for span in PALETTES[pick(rng, palettes)])
    return 255 * np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value), np.float32)


def material(rng: Generator, pattern: str, base: Colour, *, seed: int | None = None) -> Texture:
    return Texture(Bitmap.drawn(_tile, rng, pattern, base, seed=seed), TILE_M, TILE_M, repeats=True)


def wall_material(rng: Generator, *patterns: str) -> Texture:
    pattern = pick(rng, patterns)
    if pattern == "brick" and rng.random() < 0.8:
        return material(rng, pattern, colour(rng, "brick", "brick", "brick", "sand", "black"))
    if pattern == "stone":
        return material(rng, pattern, colour(rng, "sand", "sand", "grey", "white"))
    palettes = "white", "white", "sand", "sand", "pastel", "pastel", "grey", "black", "strong", "sky", "wood"
    return material(rng, pattern, colour(rng, *palettes))


def roof_material(rng: Generator) -> Texture:
    base = colour(rng, "brick", "brick", "black", "black", "grey", "asphalt", "asphalt", "wood", "strong", "white")
    return material(rng, pick(rng, ["tiles", "tiles", "tiles", "boards", "siding", "render"]), base)


def _tile(rng: Generator, pattern: str, base: Colour) -> np.ndarray:
    course_range, unit_range, joint_range, uneven_range = PATTERNS[pattern]
    courses, units = int(rng.integers(*course_range)), int(rng.integers(*unit_range))
    steps = (np.arange(TILE_PIXELS, dtype=np.float32) + 0.5) / TILE_PIXELS
    down = steps[:, None] * courses
    course = down.astype(int)
    along = steps[None] * units + (course % 2).astype(np.float32) * (0 if pattern == "panels" else 0.5)
    tones = rng.standard_normal((courses + 1, units + 1), np.float32) * rng.uniform(*uneven_range)
    shade = 1 + tones[course, along.astype(int) % max(units, 1)]
    joints = np.zeros_like(shade)
    for position, count in ((down, courses), (along, units)):
        if count:
            joints = np.maximum(joints, np.clip(1.3 - position % 1 * TILE_PIXELS / count / 1.2, 0, 1))
    shade += joints * (rng.uniform(*joint_range) - shade)
    size = TILE_PIXELS, TILE_PIXELS
    shade += noise(rng, size, (128, 128)) * rng.uniform(0, 0.06) + noise(rng, size, (24, 24)) * rng.uniform(0, 0.025)
    return shade[..., None] * np.asarray(base, np.float32)
