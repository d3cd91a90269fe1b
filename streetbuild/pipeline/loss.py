"""Flood loss chunk by chunk: in this process while the input is small, and on Ray Data once it proves large."""

import json
import pickle
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import geopandas as gpd

from streetbuild.errors import InputError, StreetbuildError
from streetbuild.flood.assessment import Study
from streetbuild.flood.inventory import iter_buildings
from streetbuild.flood.settings import LossSettings
from streetbuild.flood.summary import refuse_useless_grids, summarise
from streetbuild.flood.totals import Totals
from streetbuild.io import storage
from streetbuild.io.geoparquet import write_geoparquet, write_parquet
from streetbuild.io.vectors import read_vectors

# Ray takes seconds to start, so it is worth starting only for what is left after this much work.
LOCAL_CPU_S = 30.0
# The driver reads this many chunks ahead, which bounds what the object store holds.
WAVE_CHUNKS = 64

Chunks = Iterator[tuple[int, gpd.GeoDataFrame]]


@dataclass(frozen=True)
class _Job:
    study: Study
    areas: gpd.GeoDataFrame | None
    staging: str

    def assess(self, number: int, buildings: gpd.GeoDataFrame) -> Totals:
        """The files' names are fixed, so a retried task replaces its own."""
        assessed = self.study.assess(buildings)
        write_parquet(assessed.losses, storage.join(self.staging, "losses", f"part-{number:05}.parquet"))
        write_geoparquet(assessed.risk, storage.join(self.staging, "risk", f"part-{number:05}.parquet"))
        return Totals.of(assessed, self.study.settings.periods, self.areas)


def run_loss(buildings: str, out: str, settings: LossSettings) -> dict[str, Any]:
    """Results are staged, so that a refusal or a crash leaves the earlier ones in `out` as they were."""
    # Workers have another working directory.
    grids = {
        kind: {period: storage.absolute(path) for period, path in getattr(settings, kind).items()}
        for kind in ("depth", "surface")
    }
    study = Study.load(settings.model_copy(update=grids))
    areas = None if settings.areas is None else read_vectors(settings.areas, kind="polygon")
    job = _Job(study, areas, storage.join(storage.absolute(out), f".loss-{uuid.uuid4().hex}"))
    store, staging = storage.filesystem(job.staging)
    try:
        chunks = enumerate(iter_buildings(buildings, settings.values))
        local = list(
            _in_this_process(job, chunks, {"auto": LOCAL_CPU_S, "local": float("inf"), "ray": 0}[settings.engine])
        )
        remote = _on_ray(job, chunks)
        totals = Totals.merged(local + remote)
        refuse_useless_grids(totals, settings)
        summary = summarise(totals, study) | {"chunks": {"local": len(local), "ray": len(remote)}}
        if len(totals.blocks):
            write_parquet(totals.by_block(), storage.join(job.staging, "totals", "blocks.parquet"))
        if areas is not None:
            write_geoparquet(totals.by_area(areas), storage.join(job.staging, "totals", "areas.parquet"))
        _publish(job.staging, out, summary)
    except storage.STORAGE_ERRORS as error:
        raise StreetbuildError(f"cannot write to {out}: {error}") from error
    finally:
        with suppress(*storage.STORAGE_ERRORS):
            store.rm(staging, recursive=True)
    return summary


def _in_this_process(job: _Job, chunks: Chunks, cpu_s: float) -> Iterator[Totals]:
    deadline = time.process_time() + cpu_s
    while time.process_time() < deadline and (chunk := next(chunks, None)):
        yield job.assess(*chunk)


def _on_ray(job: _Job, chunks: Chunks) -> list[Totals]:
    first = next(chunks, None)
    if first is None:
        return []
    from streetbuild.pipeline.cluster import ray_session

    parts: list[Totals] = []
    with ray_session():
        import ray.data

        rest = chain([first], chunks)
        while wave := [ray.put(chunk) for chunk in islice(rest, WAVE_CHUNKS)]:
            places = ray.data.range(len(wave), override_num_blocks=len(wave))
            # By default a chunk that kills its worker is tried again for ever.
            for row in places.map(_assess_on_worker, fn_args=(job, wave), max_retries=3).iter_rows():
                result = pickle.loads(row["result"])
                if isinstance(result, InputError):
                    raise result
                parts.append(result)
    return parts


def _assess_on_worker(row: dict[str, int], job: _Job, wave: list[Any]) -> dict[str, bytes]:
    import ray

    try:
        return {"result": pickle.dumps(job.assess(*ray.get(wave[row["id"]])))}
    except InputError as error:
        # Raised here, it would reach the user inside Ray's traceback.
        return {"result": pickle.dumps(error)}


def _publish(staging: str, out: str, summary: dict[str, Any]) -> None:
    """loss.json goes first and comes back last: while it exists, the tables beside it are whole and its own."""
    store, root = storage.filesystem(out)
    source = storage.filesystem(staging)[1]
    earlier = ["loss.json", "totals/blocks.parquet", "totals/areas.parquet"]
    for folder in ("losses", "risk"):
        names = storage.files_below(storage.join(out, folder))
        earlier += [f"{folder}/{name}" for name in names if name.startswith("part-") and name.endswith(".parquet")]
    for name in earlier:
        with suppress(FileNotFoundError):
            store.rm_file(storage.join(root, name))
    for name in storage.files_below(staging):
        store.mv(storage.join(source, name), storage.join(root, name))
    storage.write_bytes(storage.join(out, "loss.json"), json.dumps(summary, indent=2, allow_nan=False).encode())
