"""Reading each column of a segmented band from the ground up: foot, floor, wall top, eave, roof and sky."""

import cv2
import numpy as np

from streetbuild.classes import FACADE, Pixel
from streetbuild.perception.band import RADIANS_PER_PX, azimuth_at, elevation_at
from streetbuild.perception.network import STRIDE
from streetbuild.perception.observation import FACADE_END, OUTSIDE, PROFILE

_MIN_WALL_ROWS = 2.5


def share_of(classes: np.ndarray, *which: Pixel) -> np.ndarray:
    return sum((classes[pixel] for pixel in which[1:]), classes[which[0]])


def class_beside(classes: np.ndarray, rows: np.ndarray, columns: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    """The likeliest class a few rows from each point; OUTSIDE where the picture ends there."""
    near = np.rint(rows).astype(int) + np.array(steps)[:, None]
    inside = (near >= 0) & (near < classes.shape[1])
    found = classes[:, np.clip(near, 0, classes.shape[1] - 1), columns] * inside
    return np.where(found.sum(axis=0).min(axis=0) > 0.5, found.sum(axis=1).argmax(axis=0), OUTSIDE)


def read_profile(classes: np.ndarray) -> np.ndarray:
    """From class probabilities that are zero outside the picture."""
    count, width = classes.shape[1:]
    rows, columns = np.arange(count)[:, None], np.arange(width)
    facade = share_of(classes, *FACADE)
    sky, roof, cornice = classes[Pixel.SKY], classes[Pixel.ROOF], classes[Pixel.CORNICE]

    # Each boundary is where the evidence summed from the one before it peaks. That passes a tree, a porch roof or a
    # string course, but stops at a roof with a taller building behind it.
    wall_top, wall_rows = _climb(facade - 0.5 * classes[Pixel.WINDOW] - 3 * (roof + sky) - cornice - 0.05)
    depth, _ = _climb(((facade - 2 * classes[Pixel.GROUND] - 0.05) * (rows >= wall_top))[::-1])
    foot = np.maximum(count - depth, wall_top)
    over_wall = rows < wall_top
    eave = np.minimum(_climb((2 * cornice - 1) * over_wall)[0], wall_top)
    top = np.minimum(_climb((2 * (roof + cornice) + classes[Pixel.WINDOW] - 1) * (rows < eave))[0], eave)
    within = ~over_wall & (rows < foot)

    def top_edge(inside: np.ndarray, row: np.ndarray) -> np.ndarray:
        return row + 2 - _around(inside, row)

    def thickness(pixel: Pixel) -> np.ndarray:
        return np.einsum("rc,rc->c", classes[pixel], (rows >= wall_top) & (rows < foot + 2))

    open_rows = thickness(Pixel.OPEN_LEVEL)
    foot_edge = foot - 2 + _around(facade, foot)
    own_wall = facade * (rows >= wall_top - 2) + cornice  # and not the wall of a building behind
    edges = {
        "foot": foot_edge,
        "floor": foot_edge - open_rows - thickness(Pixel.FOUNDATION),
        "wall_top": top_edge(facade, wall_top),
        "eave": top_edge(own_wall, eave),
        "top": top_edge(own_wall + roof, top),
    }
    present = (wall_rows > 0) & (np.einsum("rc,rc->c", facade, within) > _MIN_WALL_ROWS)
    profile = np.zeros(width, PROFILE)
    for name, edge in edges.items():
        profile[name] = np.where(present, elevation_at(edge * STRIDE), np.nan)
    is_sky = sky > 0.5
    under_sky = count - is_sky[::-1].argmax(axis=0)
    profile["sky"] = np.where(
        is_sky.any(axis=0), elevation_at((under_sky - 2 + _around(sky, under_sky)) * STRIDE), np.nan
    )
    profile["open_level"] = open_rows * STRIDE * RADIANS_PER_PX
    profile["shop"] = thickness(Pixel.SHOP) * STRIDE * RADIANS_PER_PX
    profile["below_foot"] = class_beside(classes, foot, columns, (0, 1, 2))
    profile["above_eave"] = class_beside(classes, eave, columns, (-1, -2, -3))
    profile["above_top"] = class_beside(classes, top, columns, (-1, -2, -3))
    return profile


def _climb(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row up to which each column's evidence, summed from the bottom, is greatest; and that sum."""
    totals = np.zeros((len(evidence) + 1, evidence.shape[1]), np.float32)
    np.cumsum(evidence[::-1], axis=0, out=totals[1:])
    return len(evidence) - totals.argmax(axis=0), totals.max(axis=0)


def _around(share: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Rows' worth of `share` in the four rows about a boundary, which places it to a fraction of a row."""
    near = np.clip(row + np.arange(-2, 2)[:, None], 0, len(share) - 1)
    return np.take_along_axis(share, near, axis=0).sum(axis=0)


def read_ends(classes: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Columns at which a facade ends: corners, party walls and outlines."""
    wall = cv2.dilate(share_of(classes, *FACADE), np.ones((1, 5), np.uint8))
    votes = (ends * wall).sum(axis=0)
    # An end need not run the wall's whole height: a low house may stand before a tall one.
    strength = votes / (np.minimum(wall.sum(axis=0), 60) + 4)
    around = np.stack([np.roll(strength, shift) for shift in range(3, -4, -1)])
    peaks = np.flatnonzero((around.argmax(axis=0) == 3) & (strength > 0.1))
    weights = around[1:6, peaks] ** 2
    found = np.zeros(len(peaks), FACADE_END)
    found["azimuth"] = azimuth_at((peaks + 0.5 + np.arange(-2, 3) @ weights / weights.sum(axis=0)) * STRIDE)
    found["strength"] = np.minimum(strength[peaks], 1)
    return found
