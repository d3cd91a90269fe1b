"""A value with its doubt, and how several readings become one."""

from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    value: float
    sd: float


def weighted_quantile(values: np.ndarray, weights: np.ndarray, share: float = 0.5) -> float:
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(values[order][np.searchsorted(reached, share * reached[-1])])


def agreeing(values: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """Weights for readings, in which those that disagree with the best-supported one count for next to nothing."""
    nearness = np.exp(-0.5 * (values - values[:, None]) ** 2 / (sds**2 + sds[:, None] ** 2))
    centre = values[(nearness @ (1 / sds)).argmax()]
    for _ in range(3):
        weights = 1 / (sds * (1 + ((values - centre) / (2.5 * sds)) ** 2)) ** 2
        centre = weights @ values / weights.sum()
    return weights


def fuse(readings: list[Estimate] | np.ndarray) -> Estimate:
    """A robust mean. Its doubt shrinks with more readings only so far, and grows where they disagree."""
    values, sds = np.asarray(readings, float).T
    weights = agreeing(values, sds)
    mean = weights @ values / weights.sum()
    scatter = weighted_quantile(np.abs(values - mean), 1 / sds, 0.6)
    # One network reads every view of a wall, and errs alike in all of them.
    noise = max(1 / np.sqrt(weights.sum()), 0.6 * sds.min())
    return Estimate(float(mean), float(np.hypot(noise, 0.7 * scatter)))
