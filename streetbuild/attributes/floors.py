"""The first floor's height: the main door's sill where it shows, and whatever else shows it where it does not."""

import numpy as np

from streetbuild.attributes.estimate import Estimate, fuse
from streetbuild.attributes.readings import Reading
from streetbuild.attributes.storeys import Row, is_sunken
from streetbuild.classes import Pixel

_DOOR_M = Estimate(2.15, 0.25)
_WINDOW_SILL_M = Estimate(0.85, 0.3)
_SHOP_FLOOR_M = Estimate(0.1, 0.15)
_HIGHEST_FLOOR_M = 6.0
_SAME_DOOR_M = 0.8
_FARTHEST_M = 45.0
_UNDER_A_SILL = (Pixel.GROUND, Pixel.STAIRS, Pixel.FOUNDATION, Pixel.OPEN_LEVEL, Pixel.WALL)


def first_floor_of(readings: list[Reading], rows: list[Row], shop_share: float) -> Estimate | None:
    readings = [reading for reading in readings if reading.range_m.min() < _FARTHEST_M]
    if not readings:
        return None
    base = _floor_line(readings)
    windows = _from_windows(rows, base)
    hints = [hint for hint in (base, windows, _SHOP_FLOOR_M if shop_share > 0.3 else None) if hint]
    sill = _main_sill(readings, fuse(hints) if hints else None)
    found = [sill, *hints] if sill else hints
    if not found:
        return None
    floor = fuse(found)
    return Estimate(max(floor.value, 0), min(floor.sd, sill.sd if sill else np.inf))


def base_m(reading: Reading) -> np.ndarray:
    """The height of the foundation or open level in each column that shows the wall down to the ground."""
    return reading.heights_m("floor")[reading.heights_m("foot") < 0.3]


def _floor_line(readings: list[Reading]) -> Estimate | None:
    """The top of an open level or a tall foundation. A low plinth says little about the floor behind it."""
    lines = []
    for reading in readings:
        heights_m = base_m(reading)
        if len(heights_m) >= 5 and (line_m := float(np.median(heights_m))) > 0.3:
            lines.append(Estimate(line_m, np.sqrt(reading.ray_sd_m**2 + reading.ground.sd**2 + 0.1**2)))
    if len(lines) < 0.3 * len(readings) or not lines:
        return None
    line = fuse(lines)
    return Estimate(line.value, float(np.hypot(line.sd, 0.15)))


def _from_windows(rows: list[Row], base: Estimate | None) -> Estimate | None:
    lowest = next((row for row in rows if not is_sunken(row)), None)
    # A first row higher than a ground floor's, with nothing seen under it, is an upper storey's.
    if lowest is None or lowest.bottom_m > 2.6 + (base.value if base else 0):
        return None
    return Estimate(max(lowest.bottom_m - _WINDOW_SILL_M.value, 0.05), _WINDOW_SILL_M.sd)


def _main_sill(readings: list[Reading], hint: Estimate | None) -> Estimate | None:
    """Of the doors that several views agree on, the one that suits the floor: not a basement's, nor a balcony's."""
    sightings = []
    for reading in readings:
        for door in reading.openings[reading.openings["door"] > 0.5]:
            size_m = door["top_m"] - door["bottom_m"]
            if not 0.5 < door["width_m"] < 3.5 or size_m < 0.7:
                continue
            sd_m = np.hypot(door["sd_m"], reading.ground.sd)
            if door["below"] in _UNDER_A_SILL and size_m > 1.6:
                sill = Estimate(door["bottom_m"], sd_m)
            else:
                sill = Estimate(min(door["top_m"] - _DOOR_M.value, door["bottom_m"]), np.hypot(sd_m, _DOOR_M.sd))
            if -0.4 < sill.value < _HIGHEST_FLOOR_M:
                sightings.append((reading.face, door["along_m"], *sill, door["door"] * reading.weight))
    if not sightings:
        return None
    face, along_m, sill_m, sd_m, weight = np.array(sightings).T
    same = (face == face[:, None]) & (np.abs(along_m - along_m[:, None]) < _SAME_DOOR_M)
    same &= np.abs(sill_m - sill_m[:, None]) < 1.0
    expected = hint or Estimate(0.3, 0.8)
    suits = 1 / (1 + ((sill_m - expected.value) / (expected.sd + 0.2)) ** 4)
    best = (same @ weight * suits).argmax()
    if suits[best] < 0.02:
        return None
    return fuse(np.column_stack([sill_m, sd_m])[same[best]])
