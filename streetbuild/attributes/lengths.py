"""Distributions over a length, from the facade reader's readings and from rays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from streetbuild.appearance.cutouts import UNDER_GROUND
from streetbuild.appearance.reading import BINS
from streetbuild.attributes.estimate import Estimate

type Row = Mapping[str, Any]

LEVELS = np.linspace(0.05, 0.95, 10)  # the 5, 15, ... 95% quantiles
# The reader's own doubt was learnt on simulated houses. These two allow for a real one's being unlike all of them.
# The first is a share of the cutout's height: 0.05 m for a house's floor, and most for a ridge, which stands back.
_UNLIKE_SD = {"floor": 0.004, "eave": 0.008, "top": 0.04}
_MISREAD_SHARE = 0.01
_EXPECTED_GROUND_SD_M = 0.4  # where the reader is as unsure of the ground as this, it has only the expected one
_WRONG_LINE_SHARE = 0.1  # of lengths by rays, which followed a porch roof or the building behind
_CHANCE_SILLS_PER_M = 0.5  # how thickly edges that are no floor lie on a wall, such as a railing's or a store's door's
_FOOT_SD_M = 0.07  # the ground is not level along a wall, and a low plinth looks like pavement in every view
_SAMPLES = (np.arange(200) + 0.5) / 200
_NORMAL = ndtri((np.arange(25) + 0.5) / 25)


def read_density(readings: Sequence[Row], line: str, grid_m: np.ndarray) -> np.ndarray:
    """What several readings say together of a line's height. Where they disagree, both answers are kept."""
    density = np.ones(len(grid_m))
    for reading in readings:
        span_m, chances = reading["span_m"], reading[line]
        heights_m = np.arange(BINS) * span_m / BINS
        ground_sd_m = np.sqrt(np.cov(heights_m, aweights=reading["ground_row"], bias=True))
        guessed_m = reading["ground_sd_m"] * min(ground_sd_m / _EXPECTED_GROUND_SD_M, 1) ** 2
        blurred = gaussian_filter1d(chances[:-1], np.hypot(_UNLIKE_SD[line], guessed_m / span_m) * BINS)
        above = chances[-1] * (grid_m > (1 - UNDER_GROUND) * span_m - 1)
        own = np.interp(grid_m, heights_m[:-1], blurred, right=0) * BINS + above + _MISREAD_SHARE
        # One network reads every view, and errs alike in all: n views count as the root of n.
        density *= own ** (1 / np.sqrt(len(readings)))
    return density / density.sum()


def ray_odds(ray: Estimate, grid_m: np.ndarray, *, contested: bool) -> np.ndarray:
    """The likelihood of each true length, given one by rays. If `contested`, a reading may show them to be wrong."""
    if not contested:
        return _normal(grid_m, ray)
    wrong = Estimate(ray.value, max(0.3 * ray.value, 3 * ray.sd))
    return (1 - _WRONG_LINE_SHARE) * _normal(grid_m, ray) + _WRONG_LINE_SHARE * _normal(grid_m, wrong) + 1e-9


def sill_odds(sills: np.ndarray, grid_m: np.ndarray) -> np.ndarray:
    """The likelihood of each floor height, given `sills_of`'s rows."""
    odds = np.ones(len(grid_m))
    for height_m, sd_m, seen in sills:
        odds += seen / _CHANCE_SILLS_PER_M * _normal(grid_m, Estimate(max(height_m, 0), sd_m))
    return odds


def median_of(grid_m: np.ndarray, density: np.ndarray) -> float:
    return float(_quantiles(grid_m, density, 0.5))


def quantiles_of(grid_m: np.ndarray, density: np.ndarray, log_scale: Estimate) -> np.ndarray:
    """At LEVELS, of the length times a doubtful scale."""
    blurred = gaussian_filter1d(density, _FOOT_SD_M / (grid_m[1] - grid_m[0]))
    factors = np.exp(log_scale.value) * np.maximum(1 + log_scale.sd * _NORMAL, 0)
    return np.quantile(np.outer(_quantiles(grid_m, blurred, _SAMPLES), factors), LEVELS)


def _quantiles(grid_m: np.ndarray, density: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    return np.interp(levels, (np.cumsum(density) - density / 2) / density.sum(), grid_m)


def _normal(grid_m: np.ndarray, around: Estimate) -> np.ndarray:
    return np.exp(-0.5 * ((grid_m - around.value) / around.sd) ** 2) / (around.sd * np.sqrt(2 * np.pi))
