"""Storeys, from rows of windows and the height of the wall."""

from dataclasses import dataclass

import numpy as np

from streetbuild.attributes.estimate import Estimate
from streetbuild.attributes.readings import Reading

_ROW_GAP_M = 1.9  # openings closer than this, one above another, belong to one storey
_STOREY_M = 3.1
_STOREY_LOG_SD = 0.14
_LOWEST_STOREY_M = 2.2
_ABOVE_TOP_STOREY_M = 0.3


@dataclass(frozen=True)
class Row:
    middle_m: float
    bottom_m: float
    top_m: float


def rows_of(readings: list[Reading]) -> list[Row]:
    """Rows of windows from the lowest up, on which the views of a face agree."""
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
        rows.append(Row((bottom_m + top_m) / 2, bottom_m, top_m))
        left &= np.abs(middle_m - middle_m[peak]) > max(_ROW_GAP_M, 0.8 * (top_m - bottom_m))
    return sorted(rows, key=lambda row: row.middle_m)


def is_sunken(row: Row) -> bool:
    """Basement windows and vents end below the height of a head."""
    return row.top_m < 1.6


def count_storeys(rows: list[Row], eave: Estimate | None, floor_m: float) -> tuple[int, float] | None:
    """The count and its probability. Height fills in rows that are missing, behind a hedge or as a shop front."""
    if eave is None:
        return None
    counts = np.arange(1, 3 + int(eave.value / 2.2))
    wall_m = max(eave.value - floor_m - _ABOVE_TOP_STOREY_M, 1.0)
    # A single storey may be a garage or a warehouse, so its height says little.
    spread = np.hypot(np.where(counts == 1, 2 * _STOREY_LOG_SD, _STOREY_LOG_SD), eave.sd / wall_m)
    belief = np.exp(-0.5 * (np.log(wall_m / counts / _STOREY_M) / spread) ** 2) / spread + 1e-4
    belief[1:] *= np.where(wall_m / counts[1:] < _LOWEST_STOREY_M, 0.1, 1)

    highest_m = eave.value + 0.3 + 0.5 * min(eave.sd, 1)  # anything higher is a dormer
    lived_in = [row for row in rows if not is_sunken(row) and row.middle_m > floor_m + 0.5 and row.top_m < highest_m]
    if lived_in:
        middles_m = np.array([row.middle_m for row in lived_in])
        gaps_m = np.diff(middles_m)
        # The lower middle gap, since a row that was missed doubles one.
        storey_m = float(np.clip(np.quantile(gaps_m, 0.5, method="lower"), 2.5, 4.2)) if len(gaps_m) else _STOREY_M
        between = np.maximum(np.floor(gaps_m / storey_m + 0.35), 1).sum()
        below = max((lived_in[0].bottom_m - floor_m + 0.3) // max(storey_m, 3.0), 0)
        above = max((eave.value - eave.sd - lived_in[-1].top_m) // max(storey_m, 3.0), 0)
        counted = 1 + between + below + above
        guessed = counted - len(lived_in)
        belief *= (0.03 + 0.08 * min(guessed, 5)) ** np.abs(counts - counted)
    return int(counts[belief.argmax()]), float(min(belief.max() / belief.sum(), 0.98))
