"""Drawings of windows, doors, shop fronts and railings. Each is stretched to fit its opening."""

import cv2
import numpy as np
from numpy.random import Generator

from streetbuild.simulation.materials import colour
from streetbuild.simulation.textures import Colour, noise, pick


def _fill(image: np.ndarray, left: float, right: float, top: float, bottom: float, paint: Colour) -> None:
    """Sides are shares of the image."""
    rows, columns = image.shape[:2]
    x, y = round(left * columns), round(top * rows)
    image[y : max(y + 1, round(bottom * rows)), x : max(x + 1, round(right * columns))] = paint


def _glass(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    """A dark room behind a patchy reflection."""
    reflection = np.clip(noise(rng, size, (2, 3), 3) * rng.uniform(0.05, 0.5) + rng.uniform(-0.1, 0.6), 0, 1)
    return colour(rng, "black") * 0.7 + reflection[..., None] * colour(rng, "sky", "sky", "grey", "white") * 0.75


def _frame(image: np.ndarray, paint: Colour, across: float, down: float, *, sill: bool = True) -> None:
    _fill(image, 0, across, 0, 1, paint)
    _fill(image, 1 - across, 1, 0, 1, paint)
    _fill(image, 0, 1, 0, down, paint)
    if sill:
        _fill(image, 0, 1, 1 - down, 1, paint)


def _recess(image: np.ndarray, depth: float) -> None:
    rows, columns = image.shape[:2]
    image[: round(rows * depth * 0.6)] *= 0.55
    image[:, : round(columns * depth * 0.5)] *= 0.65


def window(rng: Generator, frame: Colour, variant: int) -> np.ndarray:
    """One seed gives one design; variants differ in what is behind the glass."""
    room = np.random.default_rng([int(rng.integers(2**31)), variant])
    image = _glass(rng, (64, 96)) * room.uniform(0.6, 1.25)
    cloth, reach = colour(room, "white", "white", "sand", "grey", "pastel") * 0.8, room.uniform(0.15, 0.45)
    dressing = pick(room, ["none", "none", "curtains", "blind"])
    if dressing == "curtains":
        _fill(image, 0, reach, 0, 1, cloth)
        _fill(image, 1 - reach, 1, 0, 1, cloth * 0.9)
    elif dressing == "blind":
        _fill(image, 0, 1, 0, 2 * reach, cloth)
    bar = rng.uniform(0.012, 0.04)
    for share in np.linspace(0, 1, pick(rng, [2, 3, 3, 3, 4]))[1:-1]:
        _fill(image, share - bar, share + bar, 0, 1, frame)
    for share in pick(rng, [(), (0.5,), (0.28,), (0.28,), (0.33, 0.66), (0.25, 0.5, 0.75)]):
        _fill(image, 0, 1, share - bar * 0.7, share + bar * 0.7, frame)
    border = rng.uniform(0.03, 0.14)
    _frame(image, frame, border, border * 0.7)
    _recess(image, pick(rng, [0, 0.06, 0.15]))
    alpha = np.ones((96, 64, 1), np.float32)
    if rng.random() < 0.12:  # an arched head
        down, across = np.mgrid[1:0:16j, -1:1:64j]
        alpha[:16, :, 0] = down**2 + across**2 < 1.05
    return np.dstack([image * alpha, alpha * 255])


def door(rng: Generator, frame: Colour) -> np.ndarray:
    leaf = colour(rng, "black", "black", "wood", "wood", "strong", "strong", "white", "grey")
    image = leaf * (1 + noise(rng, (64, 128), (16, 3))[..., None] * 0.04)
    head = pick(rng, [0.0, 0.0, 0.2])
    edges = np.linspace(head + 0.08, 0.96, pick(rng, [1, 2, 3, 3, 4]))
    glazed, glass = rng.random() < 0.5, _glass(rng, (1, 1))[0, 0]
    for left, right in pick(rng, [[(0.24, 0.76)], [(0.2, 0.45), (0.55, 0.8)]]):
        for row in range(len(edges) - 1):
            top, bottom = edges[row], edges[row + 1] - 0.05
            _fill(image, left, right, top, bottom, leaf * 0.6 + 12)
            _fill(image, left + 0.03, right - 0.03, top + 0.015, bottom - 0.015, glass if glazed and not row else leaf)
    if head:
        _fill(image, 0, 1, 0, head, glass)
        _fill(image, 0, 1, head - 0.03, head, frame)
    _fill(image, 0.78, 0.84, 0.55, 0.59, colour(rng, "sand", "grey"))
    border = rng.uniform(0.02, 0.13)
    _frame(image, frame, border, border / 2, sill=False)
    _recess(image, pick(rng, [0, 0.08, 0.2]))
    return image


def shop(rng: Generator) -> np.ndarray:
    image, frame = _glass(rng, (192, 128)), colour(rng, "black", "black", "strong", "white", "grey", "wood")
    for _ in range(rng.integers(25)):
        left, top = rng.uniform(0, 0.9), rng.uniform(0.3, 0.85)
        goods = colour(rng, "pastel", "strong", "sand", "white") * rng.uniform(0.3, 0.9)
        _fill(image, left, left + rng.uniform(0.02, 0.12), top, top + rng.uniform(0.03, 0.25), goods)
    for share in np.linspace(0, 1, rng.integers(2, 6))[1:-1]:
        _fill(image, share - 0.01, share + 0.01, 0, 1, frame)
    _frame(image, frame, 0.025, rng.uniform(0.02, 0.12))
    _fill(image, 0, 1, 0, 0.2, colour(rng, "strong", "black", "white"))
    name = "".join(map(chr, rng.integers(65, 91, rng.integers(4, 10))))
    sign = np.clip(image, 0, 255).astype(np.uint8)
    ink = colour(rng, "white", "pastel", "strong").tolist()
    cv2.putText(sign, name, (int(rng.integers(8, 60)), 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, ink, 2)
    return sign


def slats(rng: Generator, paint: Colour) -> np.ndarray:
    """A shutter, a vent or a garage door."""
    image = np.ones((64, 32, 1), np.float32) * paint
    image[:: rng.integers(3, 12)] *= rng.uniform(0.5, 0.8)
    _frame(image, np.asarray(paint) * 0.85, 0.06, 0.03)
    return image


def railing(rng: Generator, paint: Colour, solid_share: float) -> np.ndarray:
    """Upright bars between two rails. It repeats sideways."""
    alpha = np.zeros((64, 128, 1), np.float32)
    pitch = pick(rng, [8, 8, 16])
    alpha[:, np.arange(128) % pitch < max(1, pitch * solid_share)] = 1
    top = pick(rng, [0, 0, 10])
    alpha[top : top + 4] = alpha[52:56] = 1
    return _cut(rng, alpha[..., 0], paint)


def balustrade(rng: Generator, paint: Colour) -> np.ndarray:
    """A deck's railing between two posts: balusters, level rails, crosses or a solid panel. It repeats sideways."""
    alpha, style = np.zeros((64, 128), np.uint8), pick(rng, ["upright"] * 6 + ["level", "level", "crossed", "solid"])
    if style == "upright":
        alpha[:56, np.arange(128) % pick(rng, [8, 8, 16]) < rng.integers(2, 5)] = 1
    elif style == "level":
        alpha[np.arange(64) % pick(rng, [12, 20, 30]) < rng.integers(1, 8)] = 1
    elif style == "crossed":
        cv2.polylines(alpha, [np.array([(0, 0), (127, 55), (127, 0), (0, 55)])], True, 1, 3)
    else:
        alpha[:] = 1
    alpha[:5] = alpha[53:57] = alpha[:, :6] = 1
    return _cut(rng, alpha, paint)


def lattice(rng: Generator, paint: Colour) -> np.ndarray:
    """Crossed laths or spaced slats. It repeats both ways."""
    down, across = np.mgrid[:128, :128]
    crossed = ((down + across) % 16 < 6) | ((down - across) % 16 < 6)
    return _cut(rng, pick(rng, [crossed, crossed, down % 16 < 11, across % 16 < 11]), paint)


def garage_door(rng: Generator, paint: Colour) -> np.ndarray:
    image = np.ones((96, 128, 1), np.float32) * paint
    rows, panels, glazed = pick(rng, [4, 4, 5, 16]), pick(rng, [0, 4, 4, 8]), rng.random() < 0.35
    for row in range(rows):
        _fill(image, 0, 1, row / rows, row / rows + 0.01, np.asarray(paint) * 0.7)
        for panel in range(panels * (rows < 6)):
            shade = colour(rng, "black") if glazed and not row else np.asarray(paint) * 0.9
            _fill(
                image, (panel + 0.15) / panels, (panel + 0.85) / panels, (row + 0.25) / rows, (row + 0.8) / rows, shade
            )
    _recess(image, rng.uniform(0.03, 0.15))
    _frame(image, colour(rng, "white", "white", "grey"), 0.025, 0.035, sill=False)
    return image * (0.12 if rng.random() < 0.1 else 1)  # left open


def _cut(rng: Generator, solid: np.ndarray, paint: Colour) -> np.ndarray:
    alpha, grain = solid[..., None].astype(np.float32), noise(rng, solid.shape[::-1], (32, 2))[..., None]
    return np.dstack([alpha * paint * (1 + grain * 0.06), alpha * 255])
