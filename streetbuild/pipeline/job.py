"""The main job: plan, perceive, align, measure, describe, publish."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from streetbuild.errors import InputError, StreetbuildError
from streetbuild.io.storage import STORAGE_ERRORS
from streetbuild.pipeline import output
from streetbuild.pipeline.align import align_block
from streetbuild.pipeline.cluster import ray_session
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.describe import Describers
from streetbuild.pipeline.flow import Flow, Needs, Results, explain
from streetbuild.pipeline.gather import BLOCK_STAGES, gather_tile
from streetbuild.pipeline.inputs import read_inputs
from streetbuild.pipeline.lock import locked
from streetbuild.pipeline.measure import measure_block
from streetbuild.pipeline.perceive import perceive
from streetbuild.pipeline.plan import Plan, Tile, is_small, make_plan
from streetbuild.pipeline.progress import showing
from streetbuild.pipeline.publish import publish_tile
from streetbuild.pipeline.summary import finish
from streetbuild.pipeline.workers import Pool, as_tasks, pools


def run_job(job: Job, *, overwrite: bool = False) -> dict[str, Any]:
    """Returns run.json, with the path `out`, and whether the job `replaced` earlier output or found it `unchanged`."""
    started = time.monotonic()
    with ExitStack() as stack:
        inputs = read_inputs(job.settings, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        read = time.monotonic()
        check_lock, earlier = stack.enter_context(_claimed(job, overwrite))
        if not is_small(inputs):
            stack.enter_context(ray_session())
        plan = make_plan(job, inputs)
        planned = time.monotonic()

        current = output.current_tiles(job, plan, earlier)
        if earlier and output.is_finished(job, plan, earlier, current, inputs.skipped_digest):
            return earlier | {"out": job.out.root, "replaced": False, "unchanged": True}
        stack.enter_context(ray_session())
        actors = pools(job.settings.compute)
        output.begin(job, current)
        results = run_stages(job, plan, *actors, check_lock)

        now = time.monotonic()
        seconds = {"read": read - started, "plan": planned - read, "stages": now - planned, "total": now - started}
        manifest = finish(job, plan, inputs, results, seconds)
        return manifest | {"out": job.out.root, "replaced": earlier is not None, "unchanged": False}


def run_stages(job: Job, plan: Plan, perceivers: Pool, describer_pool: Pool, check_lock: Callable[[], None]) -> Results:
    """Each block and tile moves on as soon as its neighbours allow, so tiles land while images are still being read."""
    filmed = [block for block in plan.blocks if block.images]
    in_view = [block for block in plan.blocks if block.camera_blocks]
    describers, pieces = Describers(job, describer_pool), list[int]()

    def own_blocks(tile: Tile) -> Needs:
        return dict.fromkeys(BLOCK_STAGES, tuple(block.id for block in tile.blocks))

    flow = Flow(job.settings.compute.tasks)
    flow.stream("perceive", filmed, perceive(job, filmed, perceivers, pieces.append))
    flow.stage("align", filmed, as_tasks(job, align_block), lambda block: {"perceive": block.halo_blocks})
    flow.stage("measure", in_view, as_tasks(job, measure_block), lambda block: {"align": block.camera_blocks})
    flow.stage("describe", in_view, describers.start, lambda block: {"measure": [block.id]}, describer_pool.size)
    flow.stage("gather", plan.tiles, as_tasks(job, gather_tile), own_blocks)
    flow.stage(
        "publish", plan.tiles, as_tasks(job, publish_tile), lambda tile: {"gather": tile.around, **own_blocks(tile)}
    )

    pending = sum(block.pending for block in filmed)
    with closing(describers), showing(lambda: flow.counts() | {"perceive": (sum(pieces), pending)}) as show_progress:
        return flow.run(check_lock, show_progress)


@contextmanager
def _claimed(job: Job, overwrite: bool) -> Iterator[tuple[Callable[[], None], dict[str, Any] | None]]:
    """The output's lock and its earlier run.json. Scratch files are cleared before and after."""
    with ExitStack() as stack:
        try:
            job.out.refuse_unreachable()
            check_lock = stack.enter_context(locked(job.store.path("lock")))
            earlier = output.earlier_run(job, overwrite=overwrite)
            job.store.remove_folder("scratch")
        except STORAGE_ERRORS as error:
            raise InputError(f"cannot write to {job.out.root}: {error}") from error
        try:
            yield check_lock, earlier
        except STORAGE_ERRORS as error:
            raise StreetbuildError(f"the job stopped, and the same command resumes it: {explain(error)}") from error
        finally:
            with suppress(StreetbuildError, *STORAGE_ERRORS):
                check_lock()
                job.store.remove_folder("scratch")
