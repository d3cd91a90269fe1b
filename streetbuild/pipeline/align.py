"""Align: one task corrects the poses of a block's images, with a halo of its neighbours' to lean on."""

from streetbuild.pipeline.context import Job, points_of
from streetbuild.pipeline.flow import Result, Results, needed
from streetbuild.pipeline.plan import Block
from streetbuild.pipeline.science import IMAGE_HALO_M, REACH_M
from streetbuild.pipeline.store import digest


def align_block(job: Job, block: Block, earlier: Results) -> Result:
    images = job.planned(block.tile)["images"]
    own = images[(images["block_id"] == block.id) & images["problem"].isna()]
    images = job.images_near(block.tiles, points_of(own), IMAGE_HALO_M)
    perceived = needed(earlier["perceive"], images["block_id"].unique())
    images = images[~images["image_id"].isin([name for result in perceived for name in result.notes["skipped"]])]
    owned = images["block_id"] == block.id
    if not owned.any():
        return Result()

    footprints = job.footprints_near(block.tiles, points_of(images), REACH_M)
    key = digest(
        job.versions["streetbuild"],
        job.versions["measurement"],
        job.settings.alignment.model_dump(),
        images["hash"][owned],
        images["hash"],
        footprints["hash"],
    )
    if job.store.has("align", key):
        return Result(key, reused=True)
    observations = job.store.observations(images)
    # The URL stays in the plan, where its signature is sealed.
    cameras = job.science.align(footprints, images.drop(columns="file"), observations, job.settings)
    job.store.save("align", key, {"cameras": cameras[cameras["block_id"] == block.id].drop(columns="block_id")})
    return Result(key)
