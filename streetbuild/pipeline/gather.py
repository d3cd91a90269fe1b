"""Gather: one task puts a tile's measured buildings in one table, which it and its neighbours are imputed from."""

import pandas as pd

from streetbuild.attributes.decide import decide
from streetbuild.columns import BUILDINGS
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.flow import Result, Results
from streetbuild.pipeline.plan import Tile
from streetbuild.pipeline.store import Tables, digest, side_by_side

BLOCK_STAGES = ("perceive", "align", "measure", "describe")


def gather_tile(job: Job, tile: Tile, earlier: Results) -> Result:
    failed = sorted(failures(earlier, ("measure", "describe")))
    key = digest(job.versions, tile.inputs, keys_of(earlier["measure"]), keys_of(earlier["describe"]), failed)
    if job.store.has("gather", key):
        return Result(key, reused=True)

    planned = job.planned(tile.id)
    footprints = planned["footprints"][planned["footprints"]["wanted"]].drop(columns=["hash", "wanted"])
    buildings = footprints.merge(_decided(job, earlier), on="building_id", how="left")
    status = buildings["status"].astype("str").fillna("no_imagery").mask(buildings["block_id"].isin(failed), "failed")
    buildings["status"] = status.mask(buildings["problem"].notna(), "invalid_geometry")
    buildings["n_views"] = buildings["n_views"].astype(float).fillna(0)
    job.store.save("gather", key, {"buildings": buildings, "known": planned["known"]})
    return Result(key)


def keys_of(results: dict[str, Result]) -> list[str]:
    return sorted(result.key for result in results.values() if result.key)


def failures(results: Results, stages: tuple[str, ...] = BLOCK_STAGES) -> dict[str, str]:
    """Each failed block's or tile's first error."""
    return {
        name: f"{stage}: {result.error}"
        for stage in reversed(stages)
        for name, result in results.get(stage, {}).items()
        if result.error
    }


def joined_checkpoints(job: Job, stage: str, earlier: Results, *names: str) -> Tables:
    """Each of the named tables that any block has, put end to end."""
    blocks = side_by_side(lambda key: job.store.load(stage, key, *names), keys_of(earlier[stage]))
    parts = {name: [tables[name] for tables in blocks if len(tables.get(name, ()))] for name in names}
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items() if frames}


def _decided(job: Job, earlier: Results) -> pd.DataFrame:
    measured = joined_checkpoints(job, "measure", earlier, "buildings").get("buildings")
    if measured is None:
        return pd.DataFrame(columns=["building_id", "status", "n_views"]).astype({"building_id": "str"})
    described = joined_checkpoints(job, "describe", earlier, "readings", "appearance", "estimates", "styles")
    described = {name: table.set_index("building_id") for name, table in described.items()}
    decided = decide(measured, described.get("readings"), described.get("appearance"))
    decided = job.science.models.apply(decided, described.get("estimates"))
    if "styles" in described:
        styles = described["styles"].filter(decided["building_id"][decided["status"] == "seen"], axis=0)
        decided = decided.join(styles, on="building_id")
    return decided.filter([column.name for column in BUILDINGS])
