"""Drawings of trees, bushes and hedges, as RGBA."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from streetbuild.simulation.materials import colour
from streetbuild.simulation.textures import Colour, noise, pick

TREE_PIXELS = 512


def tree(rng: Generator, leaf: Colour | None) -> np.ndarray:
    """A trunk that forks again and again; with no leaf colour it stays bare."""
    size = TREE_PIXELS
    image, crown = np.zeros((size, size, 4), np.uint8), np.zeros((size // 4, size // 4), np.float32)
    bark = [*(colour(rng, "wood", "black", "asphalt") * 0.65).tolist(), 255]
    trunk, spread = size * rng.uniform(0.24, 0.38), rng.uniform(0.35, 0.6)
    limbs = [(size / 2, float(size), rng.normal(0, 0.04), trunk, rng.uniform(9, 20))]
    for depth in range(9 if leaf is None else 5):
        forks = []
        for x, y, lean, length, thick in limbs:
            tip = x + length * math.sin(lean), y - length * math.cos(lean)
            cv2.line(image, (round(x), round(y)), (round(tip[0]), round(tip[1])), bark, max(1, round(thick)))
            if depth >= 2 and leaf is not None:
                cv2.circle(crown, (round(tip[0] / 4), round(tip[1] / 4)), int(rng.integers(7, 15)), 1.0, -1)
            reach = size * 0.165 * 0.74**depth
            for way in (-1, 1, 0)[: 3 if depth < 2 else 2]:
                turn = way * spread + rng.normal(0, 0.22)
                forks.append((*tip, lean * 0.9 + turn, reach * rng.uniform(0.65, 1.2), thick * 0.6))
        limbs = forks
    if leaf is None:
        return image
    crown[:5] = crown[:, :5] = crown[:, -5:] = 0  # or the picture's border would cut it straight
    leaves = _foliage(rng, cv2.resize(cv2.GaussianBlur(crown, (0, 0), 3), (size, size)), leaf)
    return np.where(leaves[..., 3:] > 0, leaves, image)


def palm(rng: Generator, leaf: Colour) -> np.ndarray:
    """A bare trunk under a ball of drooping fronds, twice as high as it is wide."""
    image, crown = np.zeros((384, 192, 4), np.uint8), np.array([96 + rng.normal(0, 4), 90])
    bark = [*(colour(rng, "wood", "asphalt", "grey") * 0.7).tolist(), 255]
    cv2.line(image, (96, 384), crown.astype(int).tolist(), bark, int(rng.integers(9, 17)))
    for angle in rng.uniform(-2.7, 2.7, 60):
        steps = np.linspace(0.1, 1, 14)[:, None]
        spine = crown + rng.uniform(45, 80) * (steps * (math.sin(angle), -math.cos(angle)) + steps**2 * (0, 0.3))
        paint = [*(np.asarray(leaf) * rng.uniform(0.45, 1.2)).tolist(), 255]
        leaflets = np.stack([spine, spine + rng.normal(0, 8, spine.shape)], axis=1)
        cv2.polylines(image, [spine.astype(np.int32), *leaflets.astype(np.int32)], False, paint, 2)
    return image


def bush(rng: Generator, leaf: Colour, conical: bool = False) -> np.ndarray:
    up, across = np.mgrid[1:0:192j, -1:1:192j]
    reach = np.abs(across) * 1.1 + up if conical else np.hypot(across, (up - 0.35) / 0.65)
    return _foliage(rng, np.clip((1 - reach) * 4, 0, 1).astype(np.float32), leaf)


def hedge(rng: Generator, leaf: Colour) -> np.ndarray:
    density = np.clip(np.linspace(0, rng.uniform(5, 25), 96, dtype=np.float32), 0, 1.6)
    return _foliage(rng, np.tile(density[:, None], (1, 256)), leaf)


def _foliage(rng: Generator, density: np.ndarray, leaf: Colour) -> np.ndarray:
    rows, columns = density.shape
    size, grain = (columns, rows), pick(rng, [2, 3, 4, 6])
    leaves, clumps = (noise(rng, size, (columns // cell, rows // cell)) for cell in (grain, 24))
    alpha = (density + np.minimum(density * 3, 1) * (0.22 * leaves + 0.17 * clumps) > rng.uniform(0.45, 0.75))[
        ..., None
    ]
    light = 1 + 0.25 * noise(rng, size, (columns // grain, rows // grain)) + 0.2 * np.roll(clumps, -5, axis=0)
    light *= np.linspace(1.15, 0.65, rows, dtype=np.float32)[:, None]
    return np.dstack([light[..., None] * leaf, np.full_like(light, 255)]) * alpha
