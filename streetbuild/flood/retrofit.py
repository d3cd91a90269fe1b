"""Whether raising a building pays, and by how much to raise it."""

import numpy as np

from streetbuild.flood.damage import Damage
from streetbuild.flood.settings import LossSettings

RETROFIT = ("raise_m", "raise_cost", "avoided_annual_loss", "benefit_cost_ratio")
# Less than this a year is rounding, not a benefit.
_LEAST_AVOIDED = 1e-6


def present_value_factor(horizon_years: int, discount_rate: float) -> float:
    """What one unit at the end of each year is worth today."""
    return float(np.sum((1 + discount_rate) ** -np.arange(1.0, horizon_years + 1)))


def best_raise(damage: Damage, weights: np.ndarray, footprint_m2: np.ndarray, settings: LossSettings) -> np.ndarray:
    """The RETROFIT columns, as (n, 4): the lift with the largest net benefit or, if none pays, the best ratio."""
    heights_m = np.sort(settings.raise_heights_m)
    annual = np.column_stack([damage.annual_loss(weights, raised_m=height_m) for height_m in (0, *heights_m)])
    avoided = annual[:, :1] - annual[:, 1:]
    per_m2 = settings.raise_cost_per_m2 + settings.raise_cost_per_m2_per_m * heights_m
    cost = settings.raise_fixed_cost + np.where(per_m2 > 0, footprint_m2[:, None] * per_m2, 0)
    benefit = avoided * present_value_factor(settings.horizon_years, settings.discount_rate)
    pays = (benefit > cost).any(axis=1, keepdims=True)
    # Rounding lets the lowest of equally good lifts win.
    best = np.where(pays, benefit - cost, benefit / cost).round(9).argmax(axis=1)
    cost, avoided, benefit = (table[np.arange(len(best)), best] for table in (cost, avoided, benefit))
    retrofit = np.column_stack([heights_m[best], cost, avoided, benefit / cost])
    retrofit[np.isnan(cost)] = np.nan
    retrofit[(annual[:, :1] - annual[:, 1:]).max(axis=1) < _LEAST_AVOIDED] = (0, 0, 0, np.nan)
    return retrofit
