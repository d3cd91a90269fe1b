"""Publish: one task fills a tile's gaps from its neighbourhood, and writes its part of each table."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd

from streetbuild.columns import BUILDINGS, CAMERAS, VIEWS
from streetbuild.io.geoparquet import conform, write_geoparquet, write_parquet
from streetbuild.io.storage import redact
from streetbuild.io.tables import write_csv
from streetbuild.pipeline import stac
from streetbuild.pipeline.columns import CROP, ELEMENTS, ERRORS
from streetbuild.pipeline.context import Job, points_of, with_geometry
from streetbuild.pipeline.describe import crop_name
from streetbuild.pipeline.flow import Result, Results, needed
from streetbuild.pipeline.gather import failures, joined_checkpoints, keys_of
from streetbuild.pipeline.inputs import BOUNDS
from streetbuild.pipeline.places import tile_bounds
from streetbuild.pipeline.plan import Tile
from streetbuild.pipeline.store import Tables, digest, side_by_side

_MOST_OUTSIDE_DONORS = 10_000


def publish_tile(job: Job, tile: Tile, earlier: Results) -> Result:
    """The tile's STAC item is written last, and is the receipt for its files. The notes hold its `facts`."""
    from streetbuild.imputation.complete import VERSION  # with scikit-learn, which the driver does without

    gathered = [result.key for result in needed(earlier["gather"], tile.around)]
    errors = _errors(job, tile, earlier)
    key = digest(VERSION, job.settings.of_results(), gathered, keys_of(earlier["align"]), errors.to_numpy().tolist())
    receipt = job.out.find(stac.item_name(tile.id))
    if receipt and (facts := stac.facts_of(json.loads(receipt)))["key"] == key and job.store.has("publish", key):
        return Result(key, reused=True, notes={"facts": facts, **job.store.load("publish", key, "checks")})

    buildings, checks = _completed(job, tile, earlier["gather"])
    cameras = _cameras(job, tile, earlier)
    found = joined_checkpoints(job, "measure", earlier, "views") | joined_checkpoints(
        job, "describe", earlier, "elements"
    )
    if job.settings.crops and "views" in found:
        found["views"] = found["views"].merge(_write_crops(job, tile, earlier), how="left")
    tables = as_published(job, {"buildings": buildings, "cameras": cameras, "errors": errors, **found})
    for name, table in tables.items():
        if len(table):
            write_part(job, name, tile.id, table)
        else:
            job.out.remove(stac.part_name(name, tile.id))

    facts = {
        "key": key,
        "inputs": tile.inputs,
        "rows": {name: len(table) for name, table in tables.items()},
        "status": tables["buildings"]["status"].value_counts().to_dict(),
        "imputed_floors": int((tables["buildings"]["first_floor_height_m_source"] == "imputed").sum()),
        "skipped": errors["kind"].value_counts().to_dict(),
        "first_skipped": errors[errors["kind"] != "block"].head(1).to_dict("records"),
        "credits": sorted(cameras["credit"].dropna().unique()),
    }
    job.store.save("publish", key, {"checks": checks})
    job.out.write_json(stac.item_name(tile.id), stac.item(tile, facts, cameras["captured_at"]))
    return Result(key, notes={"facts": facts, "checks": checks})


def as_published(job: Job, tables: Tables) -> Tables:
    """Each of the job's tables with exactly its columns, and empty where it is not given."""
    views = (*VIEWS, CROP) if job.settings.crops else VIEWS
    columns = {"buildings": BUILDINGS, "cameras": CAMERAS, "views": views, "errors": ERRORS}
    if job.settings.style:
        columns["elements"] = ELEMENTS
    no_shapes = gpd.GeoDataFrame(geometry=[], crs=4326)
    given = {"buildings": no_shapes, "cameras": no_shapes} | tables
    return {name: conform(given.get(name, pd.DataFrame()), wanted) for name, wanted in columns.items()}


def write_part(job: Job, name: str, part: str, table: pd.DataFrame) -> None:
    writer = write_csv if name == "errors" else write_geoparquet if "geometry" in table else write_parquet
    job.out.write_table(stac.part_name(name, part), table, writer)


def _completed(job: Job, tile: Tile, gathered: dict[str, Result]) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    from streetbuild.imputation.complete import complete

    own = job.store.load("gather", str(gathered[tile.id].key), "buildings", "known")
    if own["buildings"].empty:
        return gpd.GeoDataFrame(geometry=[], crs=4326), pd.DataFrame()
    donors, known = [own["buildings"]], [own["known"]]
    for name in tile.around:
        if name != tile.id:
            other = job.store.load("gather", str(gathered[name].key), "buildings", "known")
            donors.append(_donors(tile, **other))
            known.append(other["known"][other["known"]["building_id"].isin(donors[-1]["building_id"])])
    buildings = pd.concat([rows for rows in donors if len(rows)], ignore_index=True)
    if len(buildings) > len(own["buildings"]):
        buildings = buildings[~(buildings["gap"].rank(method="first") > _MOST_OUTSIDE_DONORS)]
    known = [rows for rows in known if len(rows)]
    completed = complete(
        with_geometry(buildings),
        own["buildings"]["building_id"],
        known=pd.concat(known, ignore_index=True) if known else None,
        datum=job.settings.datum,
    )
    return completed.buildings, completed.checks


def _donors(tile: Tile, buildings: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """The buildings of a neighbour that have something to teach, with their `gap` to the tile, nearest first."""
    grounded = buildings.reindex(columns=["ground_elevation_m"]).notna().any(axis=1)
    donors = buildings[(buildings["status"] == "seen") | buildings["building_id"].isin(known["building_id"]) | grounded]
    (low, high), corner = np.reshape(tile_bounds(tile.id), (2, 2)), donors[BOUNDS[:2]].to_numpy(float)
    gap = (np.maximum(low - corner, corner - high) / (high - low)).max(axis=1)
    return donors.assign(gap=gap).sort_values("gap", kind="stable").head(_MOST_OUTSIDE_DONORS)


def _cameras(job: Job, tile: Tile, earlier: Results) -> gpd.GeoDataFrame:
    """A row for every image. One that was not aligned keeps the pose that it was given."""
    given = job.planned(tile.id)["images"].set_index("image_id")
    cameras = given.assign(given_lon=given["lon"], given_lat=given["lat"])
    if (aligned := joined_checkpoints(job, "align", earlier, "cameras").get("cameras")) is not None:
        aligned = aligned.join(given[["block_id", "file"]], on="image_id").set_index("image_id")
        cameras = pd.concat([aligned, cameras.drop(aligned.index)]).sort_index()
    cameras = cameras.reset_index().assign(file=list(map(redact, cameras["file"].tolist())))
    return gpd.GeoDataFrame(cameras, geometry=gpd.array.from_shapely(points_of(cameras), crs=4326))


def _write_crops(job: Job, tile: Tile, earlier: Results) -> pd.DataFrame:
    written = []
    for key in keys_of(earlier["describe"]):
        crops = job.store.load("describe", key, "crops").get("crops", pd.DataFrame()).to_dict("records")
        for crop in crops:
            crop["crop"] = f"crops/{tile.id}/{crop_name(crop['building_id'], crop['rank'])}"
        side_by_side(lambda crop: job.out.write(crop["crop"], crop.pop("jpeg")), crops)
        written += crops
    present = {f"crops/{tile.id}/{name}" for name in job.out.names(f"crops/{tile.id}")}
    side_by_side(job.out.remove, present - {crop["crop"] for crop in written})
    return pd.DataFrame(written, columns=["building_id", "rank", "crop"])


def _errors(job: Job, tile: Tile, earlier: Results) -> pd.DataFrame:
    planned = job.planned(tile.id)
    footprints = planned["footprints"][planned["footprints"]["wanted"]]
    reasons = {
        "block": failures(earlier),
        "footprint": dict(footprints[["building_id", "problem"]].dropna().to_numpy()),
        "image": dict(planned["images"][["image_id", "problem"]].dropna().to_numpy()),
    }
    for result in earlier["perceive"].values():
        reasons["image"] |= result.notes.get("skipped", {})
    rows = [(kind, *item) for kind, items in reasons.items() for item in sorted(items.items())]
    return pd.DataFrame(rows, columns=[column.name for column in ERRORS])
