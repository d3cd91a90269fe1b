"""`streetbuild demo`."""

from typing import Any

import numpy as np
from rasterio.io import MemoryFile
from rasterio.transform import from_bounds

from streetbuild.commands.evaluate import evaluate
from streetbuild.commands.run import run
from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.footprints import read_footprints
from streetbuild.io.storage import PathLike
from streetbuild.simulation.scene import write_scene

_MARKER = "ABOUT.txt"
_ABOUT = b"Written by `streetbuild demo`. The street and its floods are made up.\n"
_DEEPEST_M = {10: 0.4, 100: 1.2, 500: 2.0}  # by return period in years


def demo(*, out: PathLike = "demo", seed: int = 0, length_m: float = 80.0) -> dict[str, Any]:
    """Simulate a street in `out`/scene and run the main job on it, into `out`/run.

    Returns `run`'s summary, with `scores` against the simulation's truth.
    """
    marker, scene, results = (storage.join(out, name) for name in (_MARKER, "scene", "run"))
    with storage.reading(out):
        if storage.files_below(out) and not (storage.exists(marker) and storage.read_bytes(marker) == _ABOUT):
            raise InputError(f"{out} holds files that are not the demo's: choose another --out")
        storage.write_bytes(marker, _ABOUT)
    write_scene(scene, seed=seed, length_m=length_m)
    footprints = storage.join(scene, "footprints.geojson")
    summary = run(
        footprints=footprints,
        images=storage.join(scene, "cameras.csv"),
        streets=storage.join(scene, "streets.geojson"),
        out=results,
        overwrite=True,
        depth=_write_floods(scene, read_footprints(footprints).total_bounds),
        depth_unit="m",
        report=True,
    )
    return summary | {"scores": evaluate(results, truth=storage.join(scene, "truth"))}


def _write_floods(scene: str, bounds: np.ndarray) -> dict[int, str]:
    """Water that deepens towards the south-west."""
    size = 32
    slope = 1 - np.add.outer(np.arange(size)[::-1], np.arange(size)) / (2 * size)
    transform = from_bounds(*(bounds + np.array([-1, -1, 1, 1]) * 1e-4), size, size)
    grids = {years: storage.join(scene, f"depth_{years}.tif") for years in _DEEPEST_M}
    for years, path in grids.items():
        with MemoryFile() as file:
            with file.open("GTiff", size, size, 1, "EPSG:4326", transform, "float32") as raster:
                raster.write((slope * _DEEPEST_M[years]).astype(np.float32), 1)
            storage.write_bytes(path, file.read())
    return grids
