"""Street blocks in place of buildings, for a run too large to draw in full."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetbuild.reporting.fields import ATTRIBUTES, Field

SUMMARY = (
    Field("buildings", "Buildings", "count"),
    Field("seen_share", "Share seen", "ratio", "Share of the block's buildings that imagery shows"),
)
_NUMBERS = [field.name for field in ATTRIBUTES if field.kind != "category"]
_CATEGORIES = [field.name for field in ATTRIBUTES if field.kind == "category"]


class Blocks:
    """Sums by block, added to a piece at a time. A block may be split between pieces."""

    def __init__(self) -> None:
        self._sums: list[pd.DataFrame] = []
        self._counts: list[pd.DataFrame] = []
        self._hulls: list[pd.Series] = []
        self._losses: list[pd.Series] = []
        self._categories: dict[str, list[pd.Series]] = {name: [] for name in _CATEGORIES}

    def add_buildings(self, buildings: gpd.GeoDataFrame) -> None:
        values = buildings[_NUMBERS].astype("float64").assign(seen_share=buildings["status"].isin(["seen"]))
        self._sums.append(values.groupby(buildings["block_id"]).sum())
        self._counts.append(values.groupby(buildings["block_id"]).count())
        for name in _CATEGORIES:
            self._categories[name].append(buildings.groupby(["block_id", name]).size())
        drawn = buildings[~buildings["status"].isin(["invalid_geometry"])]
        self._hulls.append(_hulls(pd.Series(drawn.geometry.to_numpy(), drawn["block_id"])))

    def add_risk(self, risk: pd.DataFrame) -> None:
        self._losses.append(risk["annual_loss"].astype("float64").groupby(risk["block_id"]).sum(min_count=1))

    def table(self) -> pd.DataFrame:
        """A row for each block: means of the numbers, the commonest categories, and the summed loss."""
        sums, counts = (pd.concat(parts).groupby(level=0).sum() for parts in (self._sums, self._counts))
        table = (sums / counts.where(counts > 0)).assign(buildings=counts["seen_share"])
        for name, parts in self._categories.items():
            by_count = pd.concat(parts).groupby(level=[0, 1]).sum().sort_values(ascending=False, kind="stable")
            table[name] = by_count.reset_index(level=1)[name].groupby(level=0).first()
        if self._losses:
            table["annual_loss"] = pd.concat(self._losses).groupby(level=0).sum(min_count=1)
        table["geometry"] = _hulls(pd.concat(self._hulls))
        return table.dropna(subset="geometry").rename_axis("block_id").reset_index()


def _hulls(shapes: pd.Series) -> pd.Series:
    shapes = shapes[shapes.index.notna()].dropna().sort_index()
    codes, blocks = pd.factorize(shapes.index)
    hulls = shapely.convex_hull(shapely.geometrycollections(shapes.to_numpy(), indices=codes)) if len(shapes) else []
    return pd.Series(shapely.simplify(np.array(hulls, object), 2e-5), blocks)
