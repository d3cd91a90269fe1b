"""Measure: one task measures a block's buildings, from the aligned cameras of whichever blocks see them."""

import numpy as np
import pandas as pd

from streetbuild.pipeline.context import Job, points_of, with_geometry
from streetbuild.pipeline.flow import Result, Results, needed
from streetbuild.pipeline.plan import Block
from streetbuild.pipeline.science import CAMERA_MARGIN_M
from streetbuild.pipeline.store import digest, side_by_side


def measure_block(job: Job, block: Block, earlier: Results) -> Result:
    """Its notes say whether there is anything to `describe`."""
    rows = job.planned(block.tile)["footprints"]
    own = with_geometry(rows[(rows["block_id"] == block.id) & rows["wanted"] & rows["problem"].isna()])
    outlines, reach_m = own.geometry.to_numpy(), job.settings.views.max_distance_m + CAMERA_MARGIN_M
    images = job.images_near(block.tiles, outlines, reach_m)
    camera_keys = [result.key for result in needed(earlier["align"], images["block_id"].unique()) if result.key]
    if not camera_keys:
        return Result()

    footprints = job.footprints_near(block.tiles, np.concatenate([outlines, points_of(images)]), reach_m)
    key = digest(camera_keys, job.settings.views.model_dump(), own["hash"], footprints["hash"])
    if reused := job.store.has("measure", key):
        buildings = job.store.load("measure", key, "buildings")["buildings"]
    else:
        cameras = pd.concat(side_by_side(lambda at: job.store.load("align", at, "cameras")["cameras"], camera_keys))
        cameras = cameras[cameras["image_id"].isin(images["image_id"])]
        observations = job.store.observations(cameras)
        measured = job.science.measure(footprints, own["building_id"].tolist(), cameras, observations, job.settings)
        buildings, shown_in = measured.buildings, cameras[cameras["image_id"].isin(measured.views["image_id"])]
        job.store.save("measure", key, {"buildings": buildings, "views": measured.views, "cameras": shown_in})
    return Result(key, reused=reused, notes={"describe": bool((buildings["status"] == "seen").any())})
