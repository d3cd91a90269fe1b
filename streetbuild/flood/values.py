"""What each building and its contents are worth, and where those figures came from."""

from collections.abc import Mapping

import geopandas as gpd
import numpy as np

from streetbuild.flood.hazus import OCCUPANCIES, contents_share
from streetbuild.flood.labels import first_that_holds, positions
from streetbuild.flood.settings import is_of_class


def with_values(buildings: gpd.GeoDataFrame, unit_cost: Mapping[str, float]) -> gpd.GeoDataFrame:
    """Fills blank values. Both are null if either is negative or unreadable, or if both are zero."""
    occupancy = positions(buildings["occupancy"], OCCUPANCIES)
    per_m2 = np.array([*(_unit_cost_of(name, unit_cost) for name in OCCUPANCIES), np.nan])[occupancy]
    share = np.array([*map(contents_share, OCCUPANCIES), np.nan])[occupancy]
    has_structure, has_contents = buildings["structure_value"].notna(), buildings["contents_value"].notna()
    structure = buildings["structure_value"].where(has_structure, buildings["floor_area_m2"] * per_m2)
    contents = buildings["contents_value"].where(has_contents, structure * share)
    usable = (structure >= 0) & (contents >= 0) & (structure + contents > 0)
    return buildings.assign(
        structure_value=structure.where(usable),
        contents_value=contents.where(usable),
        value_source=first_that_holds({"column": usable & has_structure, "floor_area": usable}),
        contents_source=first_that_holds({"column": usable & has_contents, "hazus_share": usable}),
        unit_cost_per_m2=np.where(usable & ~has_structure, per_m2, np.nan),
    )


def _unit_cost_of(occupancy: str, unit_cost: Mapping[str, float]) -> float:
    return unit_cost[max((name for name in unit_cost if is_of_class(occupancy, name)), key=len, default="all")]
