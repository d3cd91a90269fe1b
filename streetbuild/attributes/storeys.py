"""Storeys, from rows of windows, the height of the wall and the look of the whole."""

import numpy as np

from streetbuild.attributes.estimate import Estimate
from streetbuild.attributes.readings import Reading

_ROW_GAP_M = 1.9  # openings closer than this, one above another, belong to one storey
_STOREY_M = 3.1
_STOREY_LOG_SD = 0.14
_LOWEST_STOREY_M = 2.2
_ABOVE_TOP_STOREY_M = 0.3
_TALLEST_VENT_M = 0.45
_SUNKEN_M = 1.6  # basement windows and vents end below the height of a head
_MISCOUNTED_SHARE = 0.02


def rows_of(readings: list[Reading]) -> np.ndarray:
    """The bottom and top of each row of windows on which the views of a face agree, from the lowest up."""
    openings = np.concatenate([reading.openings for reading in readings])
    weights = np.concatenate([np.full(len(reading.openings), reading.weight**2) for reading in readings])
    size_m = openings["top_m"] - openings["bottom_m"]
    window = (openings["door"] < 0.5) & (size_m > 0.25) & (size_m < 4.5) & (openings["width_m"] > 0.3)
    openings, weights = openings[window], (weights * np.minimum(size_m * openings["width_m"], 2.5))[window]
    middle_m = (openings["top_m"] + openings["bottom_m"]) / 2
    nearness = np.exp(-0.5 * ((middle_m - middle_m[:, None]) / 0.4) ** 2)
    support = nearness @ weights
    rows, left = [], support > 0.08 * support.max(initial=0)
    while left.any():
        peak = np.flatnonzero(left)[support[left].argmax()]
        members = nearness[peak] * weights * np.where(openings["whole"], 1, 0.1)
        bottom_m, top_m = (float(np.average(openings[side], weights=members)) for side in ("bottom_m", "top_m"))
        rows.append((bottom_m, top_m))
        left &= np.abs(middle_m - middle_m[peak]) > max(_ROW_GAP_M, 0.8 * (top_m - bottom_m))
    return np.reshape(sorted(rows, key=sum), (-1, 2))


def has_basement_windows(rows: np.ndarray) -> bool:
    return bool(((rows[:, 1] < _SUNKEN_M) & (rows[:, 1] - rows[:, 0] > _TALLEST_VENT_M)).any())


def storey_chances(rows: np.ndarray, eave: Estimate | None, floor_m: float, by_looks: np.ndarray) -> np.ndarray:
    """For 1, 2, ... storeys. The last of the odds `by_looks` stands for that many or more."""
    counts = np.arange(1, len(by_looks) + 1 + (int(eave.value / _LOWEST_STOREY_M) if eave else 0))
    chances = by_looks[np.minimum(counts, len(by_looks)) - 1]
    if eave:
        measured = _by_height(counts, eave, floor_m) * _by_rows(counts, rows, eave, floor_m)
        chances = chances * (measured / measured.sum() + _MISCOUNTED_SHARE / len(counts))
    return chances / chances.sum()


def _by_height(counts: np.ndarray, eave: Estimate, floor_m: float) -> np.ndarray:
    wall_m = max(eave.value - floor_m - _ABOVE_TOP_STOREY_M, 1.0)
    # A single storey may be a garage or a warehouse, so its height says little.
    spread = np.hypot(np.where(counts == 1, 2 * _STOREY_LOG_SD, _STOREY_LOG_SD), eave.sd / wall_m)
    odds = np.exp(-0.5 * (np.log(wall_m / counts / _STOREY_M) / spread) ** 2) / spread + 1e-4
    return odds * np.where((counts > 1) & (wall_m / counts < _LOWEST_STOREY_M), 0.1, 1)


def _by_rows(counts: np.ndarray, rows: np.ndarray, eave: Estimate, floor_m: float) -> np.ndarray:
    """Height fills in rows that are missing, behind a hedge or as a shop front."""
    highest_m = eave.value + 0.3 + 0.5 * min(eave.sd, 1)  # anything higher is a dormer
    rows = rows[(rows[:, 1] >= _SUNKEN_M) & (rows.mean(axis=1) > floor_m + 0.5) & (rows[:, 1] < highest_m)]
    if not len(rows):
        return np.ones(len(counts))
    gaps_m = np.diff(rows.mean(axis=1))
    # The lower middle gap, since a row that was missed doubles one.
    storey_m = float(np.clip(np.quantile(gaps_m, 0.5, method="lower"), 2.5, 4.2)) if len(gaps_m) else _STOREY_M
    between = np.maximum(np.floor(gaps_m / storey_m + 0.35), 1).sum()
    below = max((rows[0, 0] - floor_m + 0.3) // max(storey_m, 3.0), 0)
    above = max((eave.value - eave.sd - rows[-1, 1]) // max(storey_m, 3.0), 0)
    counted = 1 + between + below + above
    return (0.03 + 0.08 * min(counted - len(rows), 5)) ** np.abs(counts - counted)
