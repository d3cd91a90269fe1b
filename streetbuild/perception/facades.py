"""A box for each facade, and an embedding that keeps its layout."""

from collections.abc import Mapping

import cv2
import numpy as np

from streetbuild.geometry.bearings import column_of
from streetbuild.geometry.camera import wrap
from streetbuild.perception.band import HORIZON_ROW, RADIANS_PER_PX
from streetbuild.perception.network import FEATURE_STRIDE, FEATURES
from streetbuild.perception.observation import COLUMNS, FACADE

GRID = 4  # cells on each side of a layout
LAYOUT_SIZE = GRID * GRID * (FEATURES + 3)
_SAMPLES = 3  # on each side of a cell
_CONTEXT = 0.5  # of a facade's width, taken in on each side: twin houses differ most in what stands beside them
_STEP = 2 * np.pi / COLUMNS
_MIN_COLUMNS = 10
_MIN_END_STRENGTH = 0.15
_WIDEST_HIDDEN_COLUMNS = 40


def find_facades(profile: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The stretches of wall between facade ends, without embeddings."""
    wall = np.isfinite(profile["wall_top"])
    cuts = np.zeros(COLUMNS, bool)
    cuts[column_of(_firm_ends(profile, ends)["azimuth"], COLUMNS)] = True
    cuts |= ~wall & (profile["sky"] < 0.05)
    seen = np.flatnonzero(wall & ~cuts)
    gaps = np.diff(seen, append=seen[:1] + COLUMNS)
    passed = np.cumsum(np.tile(cuts, 2))
    last = np.flatnonzero((passed[seen + gaps] > passed[seen]) | (gaps > _WIDEST_HIDDEN_COLUMNS))

    boxes = []
    for before, end in zip(np.roll(last, 1), last, strict=True):
        first = seen[(before + 1) % len(seen)]
        count = (seen[end] - first) % COLUMNS + 1
        columns = profile[(first + np.arange(count)) % COLUMNS]
        if _MIN_COLUMNS <= count < COLUMNS / 2 and np.isfinite(columns["eave"]).mean() > 0.4:
            azimuth = wrap((first + count / 2) * _STEP - np.pi)
            boxes.append((azimuth, (count + 1) * _STEP, np.nanmax(columns["eave"]), np.nanmin(columns["foot"]), 0))
    return np.array(boxes, FACADE)


def _firm_ends(profile: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Without those too near a stronger one to bound a facade, as drainpipes and door frames are."""
    ends = ends[ends["strength"] >= _MIN_END_STRENGTH]
    beside = (column_of(ends["azimuth"], COLUMNS)[:, None] + np.arange(-8, 9)) % COLUMNS
    # The foot's dip is the angle that one camera height, about 2 m, spans on that wall.
    reach_rad = np.tan(-np.fmin.reduce(profile["foot"][beside], axis=1))
    near = np.abs(wrap(ends["azimuth"][:, None] - ends["azimuth"])) < reach_rad[:, None]
    return ends[~(near & (ends["strength"] > ends["strength"][:, None])).any(axis=1)]


def layouts_of(facades: np.ndarray, profile: np.ndarray, features: np.ndarray, band: np.ndarray) -> np.ndarray:
    """The trunk's features and the colour, averaged in a grid that follows each facade's eave and foot."""
    colour = cv2.resize(band, features.shape[1::-1], interpolation=cv2.INTER_AREA) / np.float32(64)
    steps = (np.arange(GRID * _SAMPLES) + 0.5) / (GRID * _SAMPLES)
    azimuth = facades["azimuth"][:, None] + (steps - 0.5) * (1 + 2 * _CONTEXT) * facades["width"][:, None]
    columns = profile[column_of(azimuth, COLUMNS)]
    top, bottom = (
        np.tan(np.where(np.isfinite(columns[edge]), columns[edge], facades[side][:, None]))[:, None]
        for edge, side in (("eave", "top"), ("foot", "bottom"))
    )
    elevation = np.arctan(top + steps[:, None] * (bottom - top))
    y = np.clip((HORIZON_ROW - elevation / RADIANS_PER_PX) / FEATURE_STRIDE, 0, len(features) - 1).astype(int)
    x = column_of(azimuth, features.shape[1])[:, None]
    samples = np.concatenate([features[y, x], colour[y, x]], axis=-1)
    cells = samples.reshape(len(facades), GRID, _SAMPLES, GRID, _SAMPLES, FEATURES + 3).mean(axis=(2, 4))
    return cells.reshape(len(facades), LAYOUT_SIZE)


def embed(layouts: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """Unit vectors, whose dot product is high for two views of one facade."""
    projected = layouts @ weights["weight"].T + weights["bias"]
    return projected / np.linalg.norm(projected, axis=1, keepdims=True)
