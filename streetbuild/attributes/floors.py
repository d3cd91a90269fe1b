"""The first floor's height: the main door's sill where it shows, and whatever else shows it where it does not."""

import math

import numpy as np

from streetbuild.attributes.estimate import Estimate, fuse
from streetbuild.attributes.readings import Reading
from streetbuild.attributes.storeys import Row, is_sunken
from streetbuild.classes import Pixel
from streetbuild.perception.observation import LEAST_DOOR_SHARE, OUTSIDE

_DOOR_M = Estimate(2.15, 0.3)
_SHORTEST_DOOR_M = 1.75  # a shorter one leads down to a basement
_WINDOW_SILL_M = Estimate(0.9, 0.35)
_SHOP_FLOOR_M = Estimate(0.1, 0.15)
_HIGHEST_FLOOR_M = 6.0
_SAME_DOOR_M = 0.8
_FARTHEST_M = 45.0
_HIDING = (Pixel.VEGETATION, Pixel.OBJECT, OUTSIDE)


def first_floor_of(readings: list[Reading], rows: list[Row], shop_share: float) -> Estimate | None:
    readings = [reading for reading in readings if reading.range_m.min() < _FARTHEST_M]
    if not readings:
        return None
    base = _floor_line(readings)
    shop = _SHOP_FLOOR_M if shop_share > 0.3 else None
    hints = [hint for hint in (base, _over_basement(rows), _from_windows(rows, base), shop) if hint]
    hint = fuse(hints) if hints else None
    floor = _main_sill(readings, hint) or hint
    return floor and Estimate(max(floor.value, 0), floor.sd)


def base_m(reading: Reading) -> np.ndarray:
    """The height of the foundation or open level in each column that shows the wall down to the ground."""
    return reading.heights_m("floor")[reading.heights_m("foot") < 0.3]


def _floor_line(readings: list[Reading]) -> Estimate | None:
    """The top of an open level or a tall foundation. A low plinth says little about the floor behind it."""
    lines = []
    for reading in readings:
        heights_m = base_m(reading)
        if len(heights_m) < 5:
            continue
        low_m, line_m, high_m = np.quantile(heights_m, [0.25, 0.6, 0.85])
        if line_m > 0.3:
            lines.append(Estimate(line_m, math.hypot(reading.ray_sd_m, reading.ground.sd, high_m - low_m, 0.1)))
    if len(lines) < 0.3 * len(readings) or not lines:
        return None
    line = fuse(lines)
    return Estimate(line.value, float(np.hypot(line.sd, 0.15)))


def _over_basement(rows: list[Row]) -> Estimate | None:
    """A basement's windows end just under the floor above it."""
    tops_m = [row.top_m for row in rows if is_sunken(row) and row.top_m - row.bottom_m > 0.5]
    return Estimate(max(tops_m) + 0.1, 0.3) if tops_m else None


def _from_windows(rows: list[Row], base: Estimate | None) -> Estimate | None:
    lowest = next((row for row in rows if not is_sunken(row)), None)
    # A first row higher than a ground floor's, with nothing seen under it, is an upper storey's.
    if lowest is None or lowest.bottom_m > 2.8 + (base.value if base else 0):
        return None
    return Estimate(max(lowest.bottom_m - _WINDOW_SILL_M.value, 0.05), _WINDOW_SILL_M.sd)


def _main_sill(readings: list[Reading], hint: Estimate | None) -> Estimate | None:
    """Of the doors that several views agree on, the one that suits the floor: not a basement's, nor a balcony's."""
    sightings = []
    for reading in readings:
        for door in reading.openings[reading.openings["door"] > LEAST_DOOR_SHARE]:
            size_m, sd_m = door["top_m"] - door["bottom_m"], np.hypot(door["sd_m"], reading.ground.sd)
            weight = door["door"] ** 2 * reading.weight * (1 if 0.7 < door["width_m"] < 1.8 else 0.4)
            if not 0.5 < door["width_m"] < 3.5 or size_m < 0.7:
                continue
            if door["below"] in _HIDING:
                sill = Estimate(min(door["top_m"] - _DOOR_M.value, door["bottom_m"]), np.hypot(sd_m, _DOOR_M.sd))
                weight *= 0.4
            elif size_m > _SHORTEST_DOOR_M:
                sill = Estimate(door["bottom_m"], sd_m)
                weight *= 2 if door["below"] == Pixel.STAIRS else 1
            else:
                continue
            if -0.3 < sill.value < _HIGHEST_FLOOR_M:
                sightings.append((door["along_m"], *sill, weight))
    if not sightings:
        return None
    along_m, sill_m, sd_m, weight = np.array(sightings).T
    same = (np.abs(along_m - along_m[:, None]) < _SAME_DOOR_M) & (np.abs(sill_m - sill_m[:, None]) < 1.0)
    expected = hint or Estimate(0.3, 0.8)
    suits = 1 / (1 + ((sill_m - expected.value) / (expected.sd + 0.6)) ** 4)
    best = (same @ weight * suits).argmax()
    if suits[best] < 0.05:
        return None
    sill = fuse(np.column_stack([sill_m, sd_m])[same[best]])
    if hint and sill.sd > 0.5 * hint.sd:
        return fuse([sill, hint])
    # The further a door is from what the rest of the wall says, the likelier it is the wrong one.
    return Estimate(sill.value, float(np.hypot(sill.sd, 0.4 * max(abs(sill.value - expected.value) - 0.2, 0))))
