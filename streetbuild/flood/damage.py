"""From depths of water to money: each flood's loss, the yearly mean, and its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streetbuild.flood.curves import Curves
from streetbuild.flood.doubt import Cases

LEAST_PERIODS = 3
# Just outside 5% and 95%, so that rounding cannot decide which side of an exact tie is taken.
_INTERVAL = (0.05 - 1e-6, 0.95 + 1e-6)


def annual_weights(periods: Sequence[float]) -> np.ndarray:
    """What each flood's loss adds to the expected annual loss, for return periods in rising order.

    This is Hazus's rule: trapezoids in probability, the rarest loss held beyond it, and nothing before the first.
    """
    probability = 1 / np.asarray(periods, dtype=float)
    half_step = -np.diff(probability) / 2
    return np.append(half_step, probability[-1]) + np.append(0, half_step)


@dataclass(frozen=True)
class Damage:
    """Losses of n buildings in r floods, averaged over their possible floors and curves."""

    curves: Curves
    cases: Cases
    floors_m: np.ndarray  # (n, k), equally likely
    values: np.ndarray  # (n, 2): structure and contents
    depths_m: np.ndarray  # (n, r) above the ground; zero where dry

    def losses(self) -> np.ndarray:
        """Structure and contents loss, as (n, r, 2)."""
        at = self._places(0)
        losses = np.stack([self._along(money, *at).mean(axis=1) for money in self._mean_curves], axis=-1)
        return np.minimum(losses * self._wet[..., None], self.values[:, None, :])

    def annual_loss(self, weights: np.ndarray, *, raised_m: float) -> np.ndarray:
        return (self._along(self._mean_total_curve, *self._places(raised_m)).mean(axis=1) * self._wet) @ weights

    def annual_interval(self, weights: np.ndarray) -> np.ndarray:
        """The 5% and 95% quantiles of the expected annual loss, as (n, 2)."""
        building = self.cases.building
        knot, share = self._places(0)
        losses = self._along(np.add(*self._case_curves), knot[building], share[building])
        annual = ((losses * self._wet[building, None]) @ weights).ravel()
        floors = self.floors_m.shape[1]
        order = np.lexsort((annual, np.repeat(building, floors)))
        # Each building's weights add up to one, so its quantile q lies at its own index plus q.
        passed = np.cumsum(np.repeat(self.cases.weight / floors, floors)[order])
        return annual[order][np.searchsorted(passed, np.arange(len(self.values))[:, None] + _INTERVAL)]

    @property
    def _wet(self) -> np.ndarray:
        # Many curves are above zero with the water below the floor, so dry ground has to be ruled out by itself.
        return self.depths_m > 0

    @cached_property
    def _case_curves(self) -> tuple[np.ndarray, np.ndarray]:
        structure, contents = self.values[self.cases.building].T[:, :, None]
        return structure * self.curves.structure[self.cases.structure], contents * self.curves.contents[
            self.cases.contents
        ]

    @cached_property
    def _mean_curves(self) -> tuple[np.ndarray, ...]:
        if len(self.cases.building) == len(self.values):
            return self._case_curves
        starts = np.searchsorted(self.cases.building, np.arange(len(self.values)))
        return tuple(np.add.reduceat(money * self.cases.weight[:, None], starts) for money in self._case_curves)

    @cached_property
    def _mean_total_curve(self) -> np.ndarray:
        return np.add(*self._mean_curves)

    def _places(self, raised_m: float) -> tuple[np.ndarray, np.ndarray]:
        """The curves' knot below each depth in the building, and the share of the way to the next, as (n, k, r)."""
        knots_m = self.curves.depths_m
        inside_m = self.depths_m[:, None, :] - (self.floors_m + raised_m)[:, :, None]
        place = np.interp(inside_m, knots_m, np.arange(len(knots_m)))
        knot = np.minimum(place.astype(np.intp), len(knots_m) - 2)
        return knot, place - knot

    @staticmethod
    def _along(money: np.ndarray, knot: np.ndarray, share: np.ndarray) -> np.ndarray:
        flat = knot + (np.arange(len(money)) * money.shape[1])[:, None, None]
        return money.take(flat) * (1 - share) + money.take(flat + 1) * share
