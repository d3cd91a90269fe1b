"""What a job would do, found without Ray, without opening an image, and without writing to the output."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from streetbuild.pipeline.inputs import BOUNDS, read_inputs, tables_in
from streetbuild.pipeline.places import UNPLACED, Flat, tile_bounds, tiles_around
from streetbuild.pipeline.plan import cut_tile
from streetbuild.pipeline.settings import JobSettings

NEAR_M = 50.0
# Rounded up from the runs in docs/operations.md.
_CORE_S_PER_IMAGE, _CORE_S_PER_BUILDING = 1.0, 0.001
_CORE_S_PER_SEEN_BUILDING = 2.5
_STORED_BYTES_PER_IMAGE = 35_000


def dry_run(settings: JobSettings) -> dict[str, Any]:
    counts = dict.fromkeys(("tiles", "blocks", "buildings", "images", "buildings_near_an_image"), 0)
    with tempfile.TemporaryDirectory() as folder:
        inputs = read_inputs(settings, Path(folder))
        cameras = {tile: _positions(inputs.of(tile)) for tile in inputs.tiles}
        for tile in inputs.tiles:
            tables = cut_tile(tile, inputs.of(tile), settings.block_images)
            footprints, images = tables["footprints"][tables["footprints"]["wanted"]], tables["images"]
            counts["tiles"] += 1
            counts["blocks"] += len({*tables["footprints"]["block_id"], *images["block_id"]})
            counts["buildings"] += len(footprints)
            counts["images"] += len(images)
            if tile != UNPLACED:
                scale = Flat(tile_bounds(tile)[1]).scale
                tree = KDTree(np.concatenate([cameras[name] for name in tiles_around(tile) if name in cameras]) * scale)
                middles = footprints[BOUNDS].to_numpy().reshape(-1, 2, 2).mean(axis=1)
                counts["buildings_near_an_image"] += int((tree.query(middles * scale)[0] <= NEAR_M).sum())
    core_s = counts["images"] * _CORE_S_PER_IMAGE + counts["buildings"] * _CORE_S_PER_BUILDING
    core_s += counts["buildings_near_an_image"] * _CORE_S_PER_SEEN_BUILDING
    return counts | {
        "dry_run": True,
        "coverage": counts["buildings_near_an_image"] / counts["buildings"],
        "core_hours": core_s / 3600,
        "work_gb": counts["images"] * _STORED_BYTES_PER_IMAGE / 1e9,
    }


def _positions(data: bytes) -> np.ndarray:
    images = tables_in(data).get("images")
    return np.empty((0, 2)) if images is None else images[["lon", "lat"]].to_numpy()


def in_words(estimate: dict[str, Any]) -> str:
    hours = estimate["core_hours"]
    compute = f"{hours:,.1f} core-hours" if hours >= 1 else f"{hours * 60:.1f} core-minutes"
    return (
        f"{estimate['buildings']:,} buildings and {estimate['images']:,} images, "
        f"in {estimate['blocks']:,} street blocks and {estimate['tiles']:,} tiles\n"
        f"Coverage: {estimate['coverage']:.0%} of the buildings have a camera within {NEAR_M:g} m\n"
        f"From scratch on CPUs: about {compute}, and {estimate['work_gb']:.2g} GB of stored observations"
    )
