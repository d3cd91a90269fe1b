"""Sequences and headings from where and when pictures were taken."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyproj

from streetbuild.geometry.camera import wrap

MAX_STEP_M = 60.0
MAX_PAUSE_S = 120.0
# A bearing over a shorter base is mostly GPS noise.
MIN_BASE_M = 2.5
_REVERSAL_DEG = 120.0
_MAX_REVERSAL_SHARE = 0.25
_EARTH = pyproj.Geod(ellps="WGS84")


@dataclass(frozen=True)
class Tracks:
    first_row: np.ndarray  # the row that starts each row's unbroken stretch
    heading_deg: np.ndarray  # given headings, with the gaps filled where the track allows


def follow(group: np.ndarray, seconds: np.ndarray, lon: np.ndarray, lat: np.ndarray, heading_deg: np.ndarray) -> Tracks:
    """Order each group by time, then by row, and cut it at long steps and pauses. Any of `seconds` may be NaN."""
    if not len(group):
        return Tracks(np.empty(0, int), heading_deg)
    order = np.lexsort((seconds, group))
    group, seconds, lon, lat, given = (values[order] for values in (group, seconds, lon, lat, heading_deg))
    step_deg, _, step_m = _EARTH.inv(lon[:-1], lat[:-1], lon[1:], lat[1:])
    cut = (group[1:] != group[:-1]) | (step_m > MAX_STEP_M) | (np.diff(seconds) > MAX_PAUSE_S)
    stretch = np.r_[0, np.cumsum(cut)]
    starts = np.flatnonzero(np.r_[True, cut])

    if np.isnan(given).any():
        course = _course_deg(lon, lat, np.r_[0, np.cumsum(np.where(cut, 0, step_m))], starts, stretch)
        course[_zigzags(step_deg, ~cut & (step_m > MIN_BASE_M), stretch)] = np.nan
        # The headings that a stretch does have show how its camera was mounted.
        mount = np.bincount(stretch, np.nan_to_num(np.sin(np.radians(given - course))))
        mount = np.arctan2(mount, np.bincount(stretch, np.nan_to_num(np.cos(np.radians(given - course)))))
        given = np.where(np.isnan(given), (course + np.degrees(mount)[stretch]) % 360, given)

    back = np.argsort(order)
    return Tracks(order[starts][stretch][back], given[back])


def _course_deg(
    lon: np.ndarray, lat: np.ndarray, along_m: np.ndarray, starts: np.ndarray, stretch: np.ndarray
) -> np.ndarray:
    """The bearing from a frame a little behind to one a little ahead. A standing camera keeps the one it arrived on."""
    first, last = starts[stretch], np.r_[starts[1:] - 1, len(lon) - 1][stretch]
    behind = np.clip(np.searchsorted(along_m, along_m - MIN_BASE_M, side="right") - 1, first, last)
    ahead = np.clip(np.searchsorted(along_m, along_m + MIN_BASE_M), first, last)
    course, _, base_m = _EARTH.inv(lon[behind], lat[behind], lon[ahead], lat[ahead])
    moving = (base_m >= MIN_BASE_M) & (base_m > 0.6 * (along_m[ahead] - along_m[behind]))
    return pd.Series(course).where(moving).groupby(stretch).ffill().groupby(stretch).bfill().to_numpy(copy=True)


def _zigzags(step_deg: np.ndarray, real_step: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Rows of stretches that keep turning back: they are not in the order in which they were taken."""
    bends = real_step[:-1] & real_step[1:]
    reversals = bends & (np.abs(wrap(np.diff(step_deg), 360)) > _REVERSAL_DEG)
    counts = [np.bincount(stretch[1:-1][which], minlength=stretch[-1] + 1) for which in (reversals, bends)]
    return (counts[0] > _MAX_REVERSAL_SHARE * counts[1])[stretch]
