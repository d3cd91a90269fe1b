"""How well one image fits the map at each offset on a grid."""

from dataclasses import dataclass

import numpy as np
import shapely

from streetbuild.alignment.priors import Priors
from streetbuild.alignment.survey import Survey
from streetbuild.classes import Pixel
from streetbuild.geometry.visibility import sweep
from streetbuild.perception.observation import COLUMNS

GRID_SIDE = 21
_COLUMNS = 256
_STEP_RAD = 2 * np.pi / _COLUMNS
_RANGES_M = np.geomspace(1.5, 150, 48)
_COLUMN_WEIGHT = 0.1  # neighbouring columns say much the same thing
_STRONGEST_ENDS = 24


@dataclass(frozen=True)
class Fit:
    """At each node of the grid, shaped (east, north)."""

    log_likelihood: np.ndarray
    heading_rad: np.ndarray  # the best there


def grid_steps_m(position_sd_m: float) -> np.ndarray:
    return np.linspace(-2.4, 2.4, GRID_SIDE) * position_sd_m


def search(survey: Survey, priors: Priors, image: int, steps_m: np.ndarray) -> Fit:
    observation, edges = survey.observations[image], survey.walls.edges
    centre, heading_rad = survey.position[image], float(np.nan_to_num(survey.heading_rad[image]))
    nodes = centre + np.stack(np.meshgrid(steps_m, steps_m, indexing="ij"), axis=-1)

    # Most edges are hidden from the whole grid; a few nodes find those worth sweeping from all of them.
    distance_m = edges.distance_m(centre)
    scouts = nodes[2::4, 2::4][::2, ::2].reshape(-1, 2)
    seen = sweep(edges, np.flatnonzero(distance_m <= survey.reach_m), scouts, heading_rad, _COLUMNS)[1]
    among = np.union1d(seen[seen >= 0], np.flatnonzero(distance_m < steps_m[-1]))
    nodes = nodes.reshape(-1, 2)
    range_m, edge = sweep(edges, among, nodes, heading_rad, _COLUMNS)
    range_m = np.clip(range_m, _RANGES_M[0], _RANGES_M[-1]).astype(np.float32)

    heading_sd_rad = priors.heading_sd_rad[image]
    widest = int(min(2.5 * heading_sd_rad / _STEP_RAD, _COLUMNS // 2))
    turns = np.arange(-widest, widest + 1)
    face = np.append(survey.walls.face_of_edge, -1)[edge]
    score = _column_fit(observation.profile, priors.camera_height_m[image], range_m, turns)
    score += _end_fit(observation.ends, range_m, face, turns, steps_m[1] - steps_m[0])
    score -= 0.5 * (turns * _STEP_RAD / heading_sd_rad) ** 2

    indoors = np.zeros(len(nodes), bool)
    for building in np.unique(edges.building[distance_m < 1.5 * steps_m[-1]]):
        indoors |= shapely.contains_xy(survey.shapes[building], nodes)
    indoors |= range_m.min(axis=1) <= _RANGES_M[0]  # no camera drives that close to a wall
    shape = len(steps_m), len(steps_m)
    best = heading_rad + turns[score.argmax(axis=1)] * _STEP_RAD
    return Fit((score.max(axis=1) - 6 * indoors).reshape(shape), best.reshape(shape))


def _column_fit(profile: np.ndarray, camera_height_m: float, range_m: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Does each column's wall, or its lack of one, suit the range at which the map has a wall?"""
    stride = COLUMNS // _COLUMNS
    column = profile[stride // 2 :: stride, None]
    too_high = np.arctan2(-camera_height_m, _RANGES_M) - column["foot"]
    misfit = too_high / np.hypot(0.025, 0.15 * column["foot"])
    misfit = np.where(column["below_foot"] == Pixel.GROUND, misfit, np.maximum(misfit, 0))
    height_m = _RANGES_M * np.tan(column["wall_top"]) + camera_height_m
    wall = np.log(0.2 + 0.8 * np.exp(-0.5 * misfit**2)) - np.clip(height_m / 25 - 1, 0, 1.5)
    hidden = np.where(column["sky"] < np.arctan2(2.0, _RANGES_M), 2.0, 0.3 * np.isfinite(column["sky"]))
    table = np.where(np.isfinite(column["foot"]), wall, -hidden * np.clip(2 - _RANGES_M / 40, 0, 1)).astype(np.float32)

    slot = np.rint(np.log(range_m / np.float32(_RANGES_M[0])) / np.float32(np.log(_RANGES_M[1] / _RANGES_M[0])))
    cell = slot.astype(np.intp) + np.arange(_COLUMNS) * len(_RANGES_M)
    turned = np.stack([np.roll(table, turn, axis=0).ravel() for turn in turns], axis=1)
    return _COLUMN_WEIGHT * (np.ones(_COLUMNS, np.float32) @ turned.take(cell, axis=0))


def _end_fit(ends: np.ndarray, range_m: np.ndarray, face: np.ndarray, turns: np.ndarray, step_m: float) -> np.ndarray:
    """Does each facade end fall where the map has one, more often than chance would have it?"""
    ends = ends[np.argsort(-ends["strength"])[:_STRONGEST_ENDS]]
    starts = face != np.roll(face, 1, axis=1)
    corner_m = np.minimum(range_m, np.roll(range_m, 1, axis=1))
    index = np.arange(_COLUMNS, dtype=np.int16)
    before = np.maximum.accumulate(np.where(starts, index, -_COLUMNS), axis=1)
    before = np.where(before < 0, before[:, -1:] - _COLUMNS, before)
    after = np.minimum.accumulate(np.where(starts, index, 2 * _COLUMNS)[:, ::-1], axis=1)[:, ::-1]
    after = np.roll(np.where(after >= _COLUMNS, after[:, :1] + _COLUMNS, after), -1, axis=1)
    after[:, -1] += _COLUMNS

    place = (((ends["azimuth"][:, None] + np.pi) / _STEP_RAD + turns) % _COLUMNS).astype(np.float32).ravel()
    column = place.astype(int) % _COLUMNS
    left, right = before[:, column], after[:, column]
    nearest = np.where(place - left < right - place, left, right)
    doubt_m = np.float32(0.6 * step_m / _STEP_RAD)
    spread = np.hypot(np.float32(0.6), doubt_m / np.take_along_axis(corner_m, nearest % _COLUMNS, axis=1))
    odds = np.minimum((right - left) / (2.5 * spread), 6) * np.exp(-0.5 * ((place - nearest) / spread) ** 2)
    trust = np.repeat(np.clip(ends["strength"] * 1.3, 0, 0.8), len(turns))
    return np.log(1 - trust + trust * odds).reshape(len(face), len(ends), len(turns)).sum(axis=1)
