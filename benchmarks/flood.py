"""Time and memory of `streetbuild loss`, beside sphere-flood, on made-up buildings.

python benchmarks/flood.py [--buildings 1000000] [--footprints 100000]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely

WEST, NORTH, SIDE_DEG, CELLS = -90.4, 30.2, 0.4, 8192  # cells of about 5 m
SPHERE = """
import sys
from sphere.core.schemas.fast_buildings import FastBuildings
from sphere.flood.analysis.hazus_flood import HazusFloodAnalysis
from sphere.flood.default_vulnerability import DefaultFloodVulnerability
from sphere.flood.single_value_reader import SingleValueRaster

buildings = FastBuildings(sys.argv[1])
buildings.gdf[["BldgDamageFnID", "CDDF_ID", "IDDF_ID", "InventoryCostUSD"]] = 0
curves = DefaultFloodVulnerability(buildings, "R")
HazusFloodAnalysis(buildings, curves, SingleValueRaster(sys.argv[2])).calculate_losses()
print(buildings.building_loss.sum())
"""


def write_inputs(folder: Path, points: int, footprints: int) -> None:
    rng = np.random.default_rng(0)
    wave = np.sin(np.linspace(0, 60, CELLS, dtype="float32"))
    depth_ft = (5 + 4 * wave[:, None] + 4 * wave).round(2)
    transform = rasterio.Affine(SIDE_DEG / CELLS, 0, WEST, 0, -SIDE_DEG / CELLS, NORTH)
    profile = {"crs": "EPSG:4326", "transform": transform, "nodata": -9999, "tiled": True, "compress": "deflate"}
    with rasterio.open(
        folder / "depth.tif", "w", "GTiff", CELLS, CELLS, 1, dtype="float32", zlevel=1, **profile
    ) as grid:
        grid.write(np.where(depth_ft > 0, depth_ft, -9999), 1)

    def places(count: int) -> tuple[np.ndarray, np.ndarray]:
        """Neighbours stand near each other in the file, as they do in an inventory sorted by census block."""
        east, south = rng.uniform(0.001, SIDE_DEG - 0.001, (2, count))
        order = np.lexsort((east, south // 0.01))
        return (WEST + east[order]).round(7), (NORTH - south[order]).round(7)

    def classes(count: int) -> np.ndarray:
        return rng.choice(["RES1", "RES2", "RES3A", "COM1"], count, p=[0.8, 0.05, 0.05, 0.1])

    lon, lat = places(points)
    occupancy, cost = classes(points), rng.integers(50, 500, points) * 1000
    fast = {
        "FltyId": np.arange(points),
        "Occ": occupancy,
        "Cost": cost,
        "ContentCost": cost // 2,
        "Area": rng.integers(800, 4000, points),
        "NumStories": np.where(occupancy == "RES2", 1, rng.integers(1, 3, points)),
        "FoundationType": rng.choice([4, 5, 7], points),
        "FirstFloorHt": rng.uniform(0.5, 4, points).round(2),
    }
    pd.DataFrame({**fast, "Longitude": lon, "Latitude": lat}).to_csv(folder / "fast.csv", index=False)

    lon, lat = places(footprints)
    floor_m = rng.uniform(0.3, 2, footprints)
    run = {
        "building_id": np.arange(footprints).astype(str),
        "occupancy": classes(footprints),
        "storeys": rng.integers(1, 3, footprints),
        "foundation_type": rng.choice(["slab", "crawl", "pier"], footprints),
        "first_floor_height_m": floor_m,
        "first_floor_height_m_low": floor_m - 0.2,
        "first_floor_height_m_high": floor_m + 0.3,
        **{f"{name}_confidence": 0.8 for name in ("storeys", "foundation_type", "building_type")},
        "occupancy_confidence": 0.7,
    }
    shapes = shapely.box(lon, lat, lon + 1.2e-4, lat + 1e-4)
    gpd.GeoDataFrame(run, geometry=shapes, crs=4326).to_parquet(folder / "run.parquet")


def measure(name: str, *arguments: object) -> tuple[float, str]:
    """Runs a Python process from its start to its end. Returns its CPU seconds and what it printed."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    cpu_s = usage.ru_utime + usage.ru_stime
    print(f"{name}: {cpu_s:.1f} CPU s, {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB at most")
    return cpu_s, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--buildings", type=int, default=1_000_000)
    parser.add_argument("--footprints", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child starts with its parent's peak memory, so the parent must stay small.
        writer = multiprocessing.Process(target=write_inputs, args=(folder, options.buildings, options.footprints))
        writer.start()
        writer.join()
        grid, out = folder / "depth.tif", folder / "out"
        loss = ("-m", "streetbuild", "loss", "--depth-unit", "ft", "--out", out, "--buildings")

        ours_s, _ = measure(
            f"streetbuild, {options.buildings:,} points", *loss, folder / "fast.csv", f"--depth=100={grid}"
        )
        theirs_s, printed = measure("sphere-flood, the same", "-c", SPHERE, folder / "fast.csv", grid)
        total = pd.read_parquet(out / "losses", columns=["structure_loss"])["structure_loss"].sum()
        their_total = float(printed.split()[-1])
        print(f"{theirs_s / ours_s:.1f} times as fast; structure loss {total:,.0f} against {their_total:,.0f}")

        floods = [f"--depth={period}={grid}" for period in (10, 25, 50, 100, 500)]
        measure(
            f"streetbuild, {options.footprints:,} uncertain footprints, 5 floods",
            *loss,
            folder / "run.parquet",
            *floods,
        )


if __name__ == "__main__":
    main()
