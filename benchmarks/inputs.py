"""CPU seconds and peak memory of the readers and the report on a large made-up town.

python benchmarks/inputs.py [ROWS]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.csv
import shapely

from streetbuild.columns import BUILDINGS
from streetbuild.commands.report import report
from streetbuild.io.footprints import iter_footprints, read_footprints
from streetbuild.io.geoparquet import conform, write_geoparquet
from streetbuild.io.images import iter_images

ROW_LENGTH = 1000
TILE_ROWS = 100_000


def write_town(folder: Path, rows: int) -> str:
    number = np.arange(rows)
    lon, lat = 4 + number % ROW_LENGTH * 2e-4, 52 + number // ROW_LENGTH * 3e-4
    images = {"file": [f"{name}.jpg" for name in range(rows)], "lon": lon.round(7), "lat": lat.round(7)}
    pyarrow.csv.write_csv(pa.table(images | {"captured_at": number.astype("datetime64[s]")}), folder / "images.csv")
    for tile in np.array_split(number, -(-rows // TILE_ROWS)):
        values = {"building_id": tile, "block_id": tile // 40, "status": "no_imagery", "height_m": 5 + tile % 7}
        boxes = shapely.box(lon[tile], lat[tile] + 1e-4, lon[tile] + 1.5e-4, lat[tile] + 2e-4)
        buildings = conform(gpd.GeoDataFrame(values, geometry=boxes, crs=4326), BUILDINGS)
        write_geoparquet(buildings, folder / "buildings" / f"{tile[0]}.parquet")
    return f"{rows:,} rows"


def measure(name: str, step: Callable[[], str]) -> None:
    """In a process of its own, so that the peak is this step's."""

    def run() -> None:
        start_s = time.process_time()
        result = step()
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{name:34}{time.process_time() - start_s:6.1f} s{peak_mb:6.0f} MB  {result}", flush=True)

    # The default, forkserver, could not be handed a closure.
    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"{name} failed")


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        town, street = Path(name), shapely.box(4.01, 52.001, 4.02, 52.004)
        footprints, images = town / "buildings", town / "images.csv"
        measure("writing the town", lambda: write_town(town, rows))
        measure("footprints", lambda: f"{sum(map(len, iter_footprints(footprints))):,} rows")
        measure("footprints in a few streets", lambda: f"{len(read_footprints(footprints, region=street)):,} rows")
        measure("image CSV, inferring tracks", lambda: f"{sum(len(part.rows) for part in iter_images(images)):,} rows")
        measure("report by block", lambda: f"{Path(report(run=town)).stat().st_size / 2**20:.1f} MB page")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
