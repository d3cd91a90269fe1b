"""Perceive: Ray Data actors turn each image into an observation, which they store. No pixel crosses the cluster."""

import json
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import asdict
from itertools import batched
from typing import Any

from streetbuild.errors import ImageError, InputError
from streetbuild.pipeline.cluster import ray_data
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.flow import Result, attempt, explain
from streetbuild.pipeline.image_files import read_image
from streetbuild.pipeline.plan import Block
from streetbuild.pipeline.store import KilledWorkerError, side_by_side
from streetbuild.pipeline.workers import Batcher, Pool

type Row = dict[str, Any]

_MOST_PIECE_IMAGES = 64
_PIECES_PER_ACTOR = 16  # so that the actors of a small job finish together
_DEATHS_PER_IMAGE = 2  # one could be a spot machine's
_DEATHS_WHILE_LOADING = 3
# Enough for every image to be a killer, in the piece and in the one queued ahead of it.
_PIECE_RETRIES = 2 * _MOST_PIECE_IMAGES * _DEATHS_PER_IMAGE + 10


class PerceiveImages:
    """An actor. It loads the model once, when it first has an image in hand."""

    def __init__(self, job: Job, device: str) -> None:
        self._job, self._device = job, device
        self._batcher = Batcher(job.settings.compute.batch_images)
        self._perceiver: Any = None

    def __call__(self, piece: Row) -> Row:
        return piece | {"result": json.dumps(asdict(attempt(self._perceive, piece)))}

    def _perceive(self, piece: Row) -> Result:
        images = self._job.planned(piece["tile"])["images"]
        images = images[(images["block_id"] == piece["block"]) & images["pending"]][piece["start"] : piece["stop"]]
        rows, name = images.to_dict("records"), f"{piece['block']}-{piece['start']}"
        skipped: dict[str, str] = {}
        with self._job.store.counting_deaths(name) as deaths:
            size = 1 if deaths else self._job.settings.compute.batch_images
            for batch in batched(rows, size, strict=False):
                if not deaths or self._job.store.find(f"observations/{batch[0]['observation']}") is None:
                    skipped |= self._batch(batch, name, suspect=deaths > 0)
        return Result(notes={"skipped": skipped})

    def _batch(self, rows: Sequence[Row], piece_name: str, *, suspect: bool) -> dict[str, str]:
        """A file that cannot be fetched is tried again by the next run. One that cannot be perceived is not."""
        store = self._job.store
        files = list(zip(side_by_side(read_image, [row["file"] for row in rows]), rows, strict=True))
        skipped = {row["image_id"]: str(data) for data, row in files if isinstance(data, ImageError)}
        items = [(data, row) for data, row in files if isinstance(data, bytes)]
        if not items:
            return skipped
        if self._perceiver is None:
            self._job.refuse_other_versions()
            with store.counting_deaths(f"{piece_name}-loading", _DEATHS_WHILE_LOADING):
                self._perceiver = self._job.science.perceiver(self._device)
        writes = []
        for (_, row), found in zip(items, self._alone(*items) if suspect else self._observe(items), strict=True):
            if isinstance(found, ImageError):
                skipped[row["image_id"]] = str(found)
                writes.append((f"unreadable/{row['observation']}", str(found).encode()))
            else:
                writes.append((f"observations/{row['observation']}", found.to_bytes()))
        side_by_side(lambda write: store.write(*write), writes)
        return skipped

    def _observe(self, items: Sequence[tuple[bytes, Row]]) -> list[Any]:
        return [found for batch in self._batcher.map(self._perceiver.observe, items) for found in batch]

    def _alone(self, item: tuple[bytes, Row]) -> list[Any]:
        """A worker died on this piece, so its images go one by one, until the one to blame is found."""
        try:
            with self._job.store.counting_deaths(item[1]["observation"], _DEATHS_PER_IMAGE):
                return self._observe([item])
        except KilledWorkerError as error:
            return [ImageError(f"{error} on this image")]


def perceive(
    job: Job, blocks: list[Block], pool: Pool, advance: Callable[[int], None]
) -> Generator[tuple[str, Result]]:
    """Each block's id as its images are done, with the reasons for those that were `skipped` in the notes."""
    images = {block.id: block.images for block in blocks}
    # Results are held back until an image has been read, so that a hopeless job publishes nothing.
    any_read, held = any(block.pending < block.images for block in blocks), []
    for block_id, result in _by_block(job, blocks, pool, advance):
        held.append((block_id, result))
        any_read |= not result.error and len(result.notes["skipped"]) < images[block_id]
        if any_read:
            yield from held
            held = []
    if held and not any(result.error for _, result in held):
        job.store.remove_folder("unreadable")  # the fault may be the machine's
        image_id, reason = min(held[0][1].notes["skipped"].items())
        raise InputError(f"no image could be read. {image_id}: {reason}")
    yield from held


def _by_block(
    job: Job, blocks: list[Block], pool: Pool, advance: Callable[[int], None]
) -> Iterator[tuple[str, Result]]:
    yield from ((block.id, Result(reused=True, notes={"skipped": {}})) for block in blocks if not block.pending)
    left = {block.id: block.pending for block in blocks if block.pending}
    parts: dict[str, list[Result]] = defaultdict(list)
    try:
        for piece in _on_actors(job, _pieces(blocks, pool.size), pool) if left else ():
            block_id, count = piece["block"], int(piece["stop"] - piece["start"])
            parts[block_id].append(Result(**json.loads(piece["result"])))
            advance(count)
            left[block_id] -= count
            if not left[block_id]:
                del left[block_id]
                yield block_id, _merged(parts.pop(block_id))
    except Exception as error:
        yield from ((block_id, Result(error=explain(error))) for block_id in left)


def _pieces(blocks: list[Block], actors: int) -> list[Row]:
    even_share = sum(block.pending for block in blocks) // (actors * _PIECES_PER_ACTOR)
    size = min(max(even_share, 2), _MOST_PIECE_IMAGES)
    return [
        {"tile": block.tile, "block": block.id, "start": start, "stop": min(start + size, block.pending)}
        for block in blocks
        for start in range(0, block.pending, size)
    ]


def _on_actors(job: Job, pieces: list[Row], pool: Pool) -> Iterator[Row]:
    data, actors = ray_data(), min(pool.size, len(pieces))
    perceived = data.from_items(pieces, override_num_blocks=len(pieces)).map(
        PerceiveImages,
        fn_constructor_args=(job, pool.device),
        compute=data.ActorPoolStrategy(size=actors),
        max_task_retries=_PIECE_RETRIES,
        **pool.resources,
    )
    for batch in perceived.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from batch.to_pylist()


def _merged(parts: list[Result]) -> Result:
    skipped = {image_id: reason for part in parts for image_id, reason in part.notes.get("skipped", {}).items()}
    error = next((part.error for part in parts if part.error), None)
    return Result(error=error, seconds=sum(part.seconds for part in parts), notes={"skipped": skipped})
