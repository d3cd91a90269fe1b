"""Each command's time on a small and a large input, from a shell and from Python. The figures are in docs/speed.md.

python -m benchmarks.commands

The Python function is called in a process that has already imported it. `train` is in benchmarks/training.py.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr
from pathlib import Path
from unittest.mock import patch

import geopandas as gpd
import numpy as np
import rasterio

import streetbuild
from benchmarks.scale import write_region
from streetbuild.simulation.scene import write_scene
from tests.flood.grids import write_grid
from tests.sources.services import serving_scene

SIZES = {"small": (16, 300), "large": (320, 100_000)}  # metres of filmed street, and footprints with no imagery
UNNAMED = {"report": "run", "evaluate": "run", "describe": "photos"}  # the argument that a command takes first


def time_command(name: str, what: str, out: Path, **options: object) -> Path:
    """Prints a row of the table, and returns where the function wrote."""
    words = [
        word
        for option, value in options.items()
        for word in ([value] if option == UNNAMED.get(name) else [f"--{option.replace('_', '-')}", value])
        if word is not True
    ]
    command = [sys.executable, "-m", "streetbuild", name, *map(str, words), "--out", out.with_stem(f"{out.stem}-shell")]
    function, start = getattr(streetbuild, name), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    between = time.perf_counter()
    with open(os.devnull, "w") as nowhere, redirect_stderr(nowhere):
        function(out=out, **options | ({"depth": [options["depth"]]} if "depth" in options else {}))
    print(f"| `{name}` | {what} | {between - start:.1f} | {time.perf_counter() - between:.1f} |", flush=True)
    return out


def write_depths(path: Path, footprints: str) -> Path:
    bounds, side = gpd.read_parquet(footprints).total_bounds + np.array([-1, -1, 1, 1]) * 1e-3, 2000
    transform = rasterio.transform.from_bounds(*bounds, side, side)
    write_grid(path, np.random.default_rng(0).uniform(0, 3, (side, side)), crs=4326, transform=transform, tiled=True)
    return path


def time_imagery(folder: Path, length_m: float) -> None:
    scene = folder / "scene"
    write_scene(scene, seed=length_m, length_m=length_m)
    images = f"{len(list((scene / 'images').iterdir()))} panoramas"
    with serving_scene(scene) as (environment, area), patch.dict(os.environ, environment):
        time_command("fetch", f"{images}, from loopback", folder / "fetched", area=area)
    inputs = {"footprints": scene / "footprints.geojson", "images": scene / "cameras.csv"}
    run = time_command("run", images, folder / "filmed", **inputs, crops=True)
    time_command("report", images, folder / "filmed.html", run=run)
    time_command("evaluate", images, folder / "filmed.json", run=run, truth=scene)
    for crop in sorted((run / "crops").rglob("*.jpg"))[length_m // 10 :]:
        crop.unlink()
    time_command("describe", f"{length_m // 10} facades", folder / "described.csv", photos=run / "crops")


def time_tables(folder: Path, count: int) -> None:
    region, rows = write_region(folder, count), f"{count:,} buildings"
    run = time_command(
        "run", f"{rows}, no imagery", folder / "run", footprints=region["footprints"], known=region["known"]
    )
    depth = f"100={write_depths(folder / 'depths.tif', region['footprints'])}"
    time_command("loss", rows, folder / "loss", buildings=run, depth=depth, depth_unit="m", unit_cost=1500)
    time_command("export", f"{rows}, GeoPackage", folder / "town.gpkg", buildings=run)
    time_command("report", rows, folder / "town.html", run=run)
    time_command("evaluate", rows, folder / "town.json", run=run, truth=region["known"], source="both")


if __name__ == "__main__":
    print("| Command | Input | Shell, s | Python, s |\n|---|---|---|---|")
    for length_m, count in SIZES.values():
        with tempfile.TemporaryDirectory() as scratch:
            time_imagery(Path(scratch), length_m)
            time_tables(Path(scratch), count)
