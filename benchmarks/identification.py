"""Every identification method on the same detections. The tables are in docs/identification.md.

python benchmarks/identification.py ../shared/data/rendered/terraces [--cache FOLDER] [--true-boxes] [--error-share 0.5]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import streetbuild.alignment.paper.optimise  # noqa: F401  so that no method's time includes an import
from streetbuild.alignment.align import align
from streetbuild.attributes.measure import measure
from streetbuild.evaluation.cameras import score_cameras
from streetbuild.evaluation.truth import read_truth
from streetbuild.evaluation.views import score_views
from streetbuild.geometry.bearings import bearing_of
from streetbuild.io import storage
from streetbuild.io.footprints import read_footprints
from streetbuild.io.images import read_images
from streetbuild.perception.facades import embed, layouts_of
from streetbuild.perception.observation import FACADE, Observation
from streetbuild.perception.perceiver import Perceiver, level
from streetbuild.perception.version import perception_version
from streetbuild.settings import AlignmentSettings, ViewSettings

METHODS = {
    "`clip`": AlignmentSettings(method="clip"),
    "`instance`": AlignmentSettings(method="instance"),
    "`instance-aligned`": AlignmentSettings(method="instance-aligned"),
    "`group-aligned`, 3 m": AlignmentSettings(method="group-aligned"),
    "`group-aligned`, 5 m": AlignmentSettings(method="group-aligned", paper_bound_m=5),
    "`sequence-aligned`": AlignmentSettings(),
}
SHARES = ("single_view_accuracy", "single_view_f1", "multi_view_accuracy", "multi_view_f1", "buildings_right")
LEAST_VISIBLE_SHARE = 0.25  # of a facade that still gets a true box

perceiver = cache(Perceiver)


def observe(row: dict, true_views: pd.DataFrame | None) -> Observation:
    """With `true_views`, their boxes stand in for the detected ones, as annotated boxes do in the paper."""
    image = level(storage.read_bytes(row["file"]), row)
    (maps,) = perceiver().segment([image])
    observation = perceiver().read(image, maps)
    if true_views is None:
        return observation
    views = true_views[(true_views.image_id == row["image_id"]) & (true_views.visible_share >= LEAST_VISIBLE_SHARE)]
    columns = views[["x_left", "x_right"]].to_numpy().T
    left, right = bearing_of(image.lens.unproject(columns, observation.height / 2, *image.full_size))
    facades = np.zeros(len(views), FACADE)
    facades["width"] = (right - left) % (2 * np.pi)
    facades["azimuth"] = left + facades["width"] / 2
    facades["top"], facades["bottom"] = np.radians([25, -10])  # used only in columns where no wall is found
    layouts = layouts_of(facades, observation.profile, maps.features, image.band)
    facades["embedding"] = embed(layouts, perceiver().segmenter.embedding_weights)
    return replace(observation, facades=facades)


def cached(folder: Path | None, row: dict, make: Callable[[dict], Observation]) -> Observation:
    if folder is None:
        return make(row)
    path = folder / f"{row['image_id']}.npz"
    if not path.exists():
        storage.write_bytes(path, make(row).to_bytes())
    return Observation.from_bytes(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--cache", type=Path, help="folder of <image_id>.npz observations; missing ones are added")
    parser.add_argument("--true-boxes", action="store_true", help="use the true facade boxes, with our embeddings")
    parser.add_argument("--error-share", type=float, default=1.0, help="share of each position's error to keep")
    options = parser.parse_args()

    footprints, truth = read_footprints(options.scene / "footprints.geojson"), read_truth([options.scene])
    images, folder = read_images(options.scene / "cameras.csv").rows, options.cache
    for axis in ("lon", "lat"):
        images[axis] += (1 - options.error_share) * (images.image_id.map(truth["cameras"][axis]) - images[axis])
    true_views = truth["views"] if options.true_boxes else None
    if folder and options.true_boxes:
        folder = folder / f"true-boxes-{perception_version()}"
    observations = {
        row["image_id"]: cached(folder, row, lambda row: observe(row, true_views)) for row in images.to_dict("records")
    }

    headers = "Single-view accuracy", "F1", "Multi-view accuracy", "F1", "`buildings_right`", "Position error", "Align"
    print("| Method |", " | ".join(headers), "|\n" + "|---" * (len(headers) + 1) + "|")
    for name, settings in METHODS.items():
        start = time.process_time()
        cameras = align(footprints, images, observations, settings)
        seconds = time.process_time() - start
        links = measure(footprints, footprints.building_id, cameras, observations, settings, ViewSettings()).views
        scores = score_views(truth["views"], links) | score_cameras(truth["cameras"], cameras.set_index("image_id"))
        cells = *(f"{scores[share]:.0%}" for share in SHARES), f"{scores['median_error_m']:.2f} m", f"{seconds:.2f} s"
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
