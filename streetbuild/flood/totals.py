"""Losses added up over blocks, the user's polygons and everything."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetbuild.flood.assessment import ANNUAL, Assessed
from streetbuild.io.rasters import points_on

# A rarer flood this much shallower than a more frequent one is no rounding error.
_SHALLOWER_M = 0.1


@dataclass(frozen=True)
class Totals:
    """Sums that can be added to those of other chunks. Each table has the columns that `of` gives a building."""

    overall: pd.DataFrame  # one row
    blocks: pd.DataFrame
    areas: pd.DataFrame  # by the polygon's position
    counts: Counter[tuple[str, object]]  # buildings by (topic, label)

    @classmethod
    def of(cls, assessed: Assessed, periods: Sequence[float], areas: gpd.GeoDataFrame | None) -> Totals:
        losses, risk, water = assessed
        loss = (losses["structure_loss"] + losses["contents_loss"]).to_numpy().reshape(len(risk), -1)
        # One camera, one model and one neighbourhood's guess make errors move together, so the bounds are summed too.
        each = pd.DataFrame(
            {
                "buildings": 1,
                "buildings_without_loss": np.isnan(loss).any(axis=1).astype(int),
                **{name: risk[name] for name in ANNUAL},
                **{f"loss_{period:g}": column for period, column in zip(periods, loss.T, strict=True)},
            }
        )
        area = building = np.empty(0, int)
        if areas is not None:
            points = shapely.points(points_on(risk.geometry.to_numpy()))
            points[risk.geometry.isna() | risk.geometry.is_empty] = None
            area, building = shapely.STRtree(points).query(areas.geometry, "intersects")

        counts = Counter[tuple[str, object]]()
        for topic in ("reason", "zone", "zone_source", "value_source"):
            counts.update({(topic, label): int(count) for label, count in risk[topic].value_counts().items()})
        by_flood = water._asdict() | {"wet": water.depth_m > 0, "dry": water.depth_m == 0, "no_loss": np.isnan(loss)}
        for topic in ("outside", "no_ground", "absurd", "wet", "dry", "no_loss"):
            counts.update(
                {(topic, period): int(rows.sum()) for period, rows in zip(periods, by_flood[topic].T, strict=True)}
            )
        counts["shallower", None] = int((np.diff(water.depth_m) < -_SHALLOWER_M).any(axis=1).sum())
        counts["worth_raising", None] = int((risk["benefit_cost_ratio"] > 1).sum())
        return cls(
            _summed(each, np.zeros(len(each))),
            _summed(each, risk["block_id"]),
            _summed(each.take(building), area),
            counts,
        )

    @classmethod
    def merged(cls, parts: Sequence[Totals]) -> Totals:
        tables = (pd.concat([getattr(part, name) for part in parts]) for name in ("overall", "blocks", "areas"))
        overall, blocks, areas = (_summed(table, table.index).round(2) for table in tables)
        return cls(overall, blocks, areas, sum((part.counts for part in parts), Counter()))

    def by_block(self) -> pd.DataFrame:
        return self.blocks.rename_axis("block_id").reset_index()

    def by_area(self, areas: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
        """The polygons with their own columns and the sums, which are zero where a polygon holds no building."""
        sums = self.areas.reindex(range(len(areas)), fill_value=0).set_axis(areas.index)
        return areas.assign(**dict(sums.items()))


def _summed(table: pd.DataFrame, groups: np.ndarray | pd.Series | pd.Index) -> pd.DataFrame:
    """A sum of nothing but nulls is null, not zero."""
    return table.groupby(groups).sum(min_count=1)
