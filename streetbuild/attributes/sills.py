"""Level edges that rays place to a few centimetres, any of which may be the floor. The facade reader says which is."""

import numpy as np

from streetbuild.attributes.estimate import fuse
from streetbuild.attributes.readings import Reading
from streetbuild.classes import Pixel
from streetbuild.perception.observation import LEAST_DOOR_SHARE, OUTSIDE

_DOOR_HEIGHT_M, _DOOR_WIDTH_M = 1.75, (0.5, 3.5)  # anything shorter is partly hidden, or leads down to a basement
_SAME_DOOR_M = 0.8, 0.5  # along the wall, and up it
_HIDING = (Pixel.VEGETATION, Pixel.OBJECT, OUTSIDE)
_LOWEST_FOOTING_M, _FEWEST_COLUMNS = 0.3, 5  # a lower plinth says little about the floor behind it
_MISSED_PLINTH_SD_M = 0.1  # where no footing shows, a low one may have been taken for pavement in every view
_JOISTS_SD_M = 0.15  # a footing ends at the floor, or under its joists


def sills_of(readings: list[Reading]) -> list[tuple[float, float, float]]:
    """For each door's sill and the footing's top in the views of one face: its height, its doubt, how many saw it."""
    sightings = [
        (door["along_m"], door["bottom_m"], np.hypot(door["sd_m"], reading.ground.sd))
        for reading in readings
        for door in reading.openings[reading.openings["door"] > LEAST_DOOR_SHARE]
        if door["top_m"] - door["bottom_m"] > _DOOR_HEIGHT_M
        and _DOOR_WIDTH_M[0] < door["width_m"] < _DOOR_WIDTH_M[1]
        and door["below"] not in _HIDING
    ]
    sills, left = [], np.reshape(sightings, (-1, 3))
    while len(left):
        same = (np.abs(left[:, None, :2] - left[:, :2]) < _SAME_DOOR_M).all(axis=2)
        door = same[same.sum(axis=1).argmax()]
        sills.append((*fuse(left[door, 1:]), float(door.sum())))
        left = left[~door]
    if footings := [footing for reading in readings if (footing := _footing(reading))]:
        top = fuse(np.array(footings))
        return [*sills, (top.value, float(np.hypot(top.sd, _JOISTS_SD_M)), len(footings) / len(readings))]
    return [(height_m, float(np.hypot(sd_m, _MISSED_PLINTH_SD_M)), seen) for height_m, sd_m, seen in sills]


def _footing(reading: Reading) -> tuple[float, float] | None:
    """The top of a foundation or an open level, from the columns that show the wall down to the ground."""
    heights_m = reading.heights_m("floor")[reading.heights_m("foot") < _LOWEST_FOOTING_M]
    if len(heights_m) < _FEWEST_COLUMNS:
        return None
    low_m, line_m, high_m = np.quantile(heights_m, [0.25, 0.6, 0.85])
    sd_m = np.linalg.norm([reading.ray_sd_m, reading.ground.sd, high_m - low_m])
    return (line_m, sd_m) if line_m > _LOWEST_FOOTING_M else None
