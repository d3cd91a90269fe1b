"""From a chunk of buildings to its rows of `losses/` and `risk/`."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import geopandas as gpd
import numpy as np
import pandas as pd

from streetbuild.flood.columns import LOSSES, RISK
from streetbuild.flood.curve_tables import load_curves
from streetbuild.flood.curves import NO_CURVE, Curves
from streetbuild.flood.damage import LEAST_PERIODS, Damage, annual_weights
from streetbuild.flood.doubt import likeliest_curves, possible_curves, possible_floors_m
from streetbuild.flood.hazard import MAX_DEPTH_M, Water, check_hazards, water_at
from streetbuild.flood.inventory import FLOOR
from streetbuild.flood.labels import first_that_holds
from streetbuild.flood.retrofit import RETROFIT, best_raise
from streetbuild.flood.settings import LossSettings
from streetbuild.flood.values import with_values
from streetbuild.flood.zones import read_zones, with_zones
from streetbuild.io.geoparquet import conform

ANNUAL = ("annual_loss", "annual_loss_low", "annual_loss_high")
TOO_FEW_PERIODS = f"an annual loss needs {LEAST_PERIODS} or more return periods"
# Buildings times knots and floods in one pass, which bounds its memory.
_PASS_SIZE = 200_000


class Assessed(NamedTuple):
    losses: pd.DataFrame  # each building's floods in turn
    risk: gpd.GeoDataFrame
    water: Water


@dataclass(frozen=True)
class Study:
    """All that is the same for every building."""

    settings: LossSettings
    curves: Curves
    zones: gpd.GeoDataFrame | None

    @classmethod
    def load(cls, settings: LossSettings) -> Self:
        check_hazards(settings)
        return cls(settings, load_curves(settings), None if settings.zones is None else read_zones(settings.zones))

    def assess(self, buildings: gpd.GeoDataFrame) -> Assessed:
        buildings = with_zones(with_values(buildings, self.settings.unit_cost), self.zones, self.settings.zone)
        water = water_at(buildings, self.settings)
        own = faults(buildings, self.curves)
        usable = ~np.any(list(own.values()), axis=0)
        money, yearly = self._money(buildings, np.where(usable[:, None], water.depth_m, np.nan))

        count, floods = water.depth_m.shape
        of_water = {
            "outside the grid": water.outside,
            "no ground elevation": water.no_ground,
            f"the water is over {MAX_DEPTH_M:g} m from the ground": water.absurd,
        }
        reasons = {why: np.repeat(holds[:, None], floods, axis=1) for why, holds in own.items()} | of_water
        losses = pd.DataFrame(buildings[["building_id", "zone", "zone_source"]]).take(
            np.repeat(np.arange(count), floods)
        )
        losses = losses.reset_index(drop=True).assign(
            return_period=np.tile(self.settings.periods, count),
            depth_m=water.depth_m.ravel(),
            structure_loss=money[..., 0].ravel(),
            contents_loss=money[..., 1].ravel(),
            reason=first_that_holds({why: holds.ravel() for why, holds in reasons.items()}),
        )
        yearly_reasons = {why: holds.any(axis=1) for why, holds in reasons.items()}
        risk = buildings.assign(
            **dict(zip((*ANNUAL, *RETROFIT), yearly.T, strict=True)),
            reason=first_that_holds(yearly_reasons | {TOO_FEW_PERIODS: np.full(count, floods < LEAST_PERIODS)}),
        )
        return Assessed(conform(losses, LOSSES), conform(risk, RISK), water)

    def _money(self, buildings: gpd.GeoDataFrame, depth_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Losses as (n, floods, 2), and the ANNUAL and RETROFIT columns. A NaN depth gives NaN."""
        count, floods = depth_m.shape
        known = ~np.isnan(depth_m)
        weights = annual_weights(self.settings.periods)
        money, yearly = np.zeros((count, floods, 2)), np.zeros((count, len(ANNUAL) + len(RETROFIT)))
        yearly[:, -1] = np.nan  # what needs no lift has no ratio
        table = pd.DataFrame(buildings.drop(columns=["geometry", "building_id"]))
        wet = np.flatnonzero((depth_m > 0).any(axis=1))
        step = max(1, _PASS_SIZE // (len(self.curves.depths_m) + 4 * floods))
        for start in range(0, len(wet), step):
            rows = wet[start : start + step]
            some = table.take(rows)
            values = some[["structure_value", "contents_value"]].to_numpy()
            cases = possible_curves(some, self.curves)
            damage = Damage(self.curves, cases, possible_floors_m(some), values, np.nan_to_num(depth_m[rows]))
            money[rows] = damage.losses()
            if floods >= LEAST_PERIODS:
                mean = money[rows].sum(axis=2) @ weights
                low, high = damage.annual_interval(weights).T
                # A rare, costly possibility can pull the mean past a quantile, and totals must lie within their bounds.
                yearly[rows, : len(ANNUAL)] = np.column_stack([mean, np.minimum(low, mean), np.maximum(high, mean)])
                yearly[rows, len(ANNUAL) :] = best_raise(
                    damage, weights, some["footprint_area_m2"].to_numpy(), self.settings
                )
        money[~known] = np.nan
        yearly[~known.all(axis=1) | (floods < LEAST_PERIODS)] = np.nan
        return money, yearly


def faults(buildings: gpd.GeoDataFrame, curves: Curves) -> dict[str, np.ndarray]:
    """Each reason that a building can have no loss in any flood, with the buildings that it holds for."""
    no_curve = (likeliest_curves(buildings, curves) == NO_CURVE).any(axis=1)
    holds = {
        "no position": buildings.geometry.isna() | buildings.geometry.is_empty,
        "no usable occupancy class": buildings["occupancy"].isna(),
        "unknown flood zone": buildings["zone"].isna(),
        "no usable number of storeys": no_curve & buildings["storeys"].isna(),
        "no usable foundation type": no_curve & buildings["foundation_type"].isna(),
        "no damage curve": no_curve,
        "no usable first-floor height": buildings[FLOOR].isna(),
        "no usable value": buildings["structure_value"].isna(),
    }
    return {why: np.asarray(rows) for why, rows in holds.items()}
