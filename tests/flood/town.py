"""A row of buildings, each on its own 50 m cell, and floods over them."""

from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from streetbuild.commands.loss import loss
from tests.flood.grids import lon_lat, placed, write_grid

CELL_M = 50
FOOT_M = 0.3048
SHARED = Path(__file__).parents[3] / "shared" / "data" / "flood"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the reference data in ../shared")


class Result(NamedTuple):
    summary: dict
    losses: pd.DataFrame
    risk: gpd.GeoDataFrame


def fast_rows(count=1, **columns):
    """One-storey houses on slabs, worth 100,000 and half as much again in contents."""
    lon, lat = lon_lat((np.arange(count) + 0.5) * CELL_M, np.full(count, CELL_M / 2))
    house = {"Occ": "RES1", "Cost": 100_000, "Area": 1000, "NumStories": 1, "FoundationType": 7, "FirstFloorHt": 1.0}
    return pd.DataFrame({"FltyId": ids(count), "Longitude": lon, "Latitude": lat, **house, **columns})


def run_rows(count=1, **columns):
    """As a run writes them: 10 m square footprints, and no values."""
    shapes = placed(*(shapely.box(20 + at * CELL_M, 20, 30 + at * CELL_M, 30) for at in range(count)))
    house = {"occupancy": "RES1", "storeys": 1, "foundation_type": "slab", "first_floor_height_m": FOOT_M}
    return gpd.GeoDataFrame(
        {"building_id": ids(count), "footprint_area_m2": 100.0, **house, **columns}, geometry=shapes, crs=4326
    )


def ids(count):
    return [f"{number:04}" for number in range(count)]


def saved(folder, buildings):
    if isinstance(buildings, gpd.GeoDataFrame):
        (folder / "run" / "buildings").mkdir(parents=True, exist_ok=True)
        buildings.to_parquet(folder / "run" / "buildings" / "tile.parquet")
        return folder / "run"
    buildings.to_csv(folder / "buildings.csv", index=False)
    return folder / "buildings.csv"


def grids(folder, levels, **options):
    """`levels` gives, for each return period, the value of each building's cell."""
    return {
        period: write_grid(folder / f"{period}.tif", [np.atleast_1d(row)], cell=CELL_M, dtype="float64", **options)
        for period, row in levels.items()
    }


def assess(folder, buildings, depths_ft=None, **options):
    path = buildings if isinstance(buildings, str | Path) else saved(folder, buildings)
    options = {"depth": grids(folder, depths_ft or {}), "depth_unit": "ft", **options}
    summary = loss(buildings=path, out=folder / "out", **options)
    losses = pd.read_parquet(folder / "out" / "losses").sort_values(["building_id", "return_period"])
    risk = gpd.read_parquet(folder / "out" / "risk").sort_values("building_id")
    return Result(summary, losses.reset_index(drop=True), risk.reset_index(drop=True))
