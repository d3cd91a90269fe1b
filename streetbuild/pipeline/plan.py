"""Plan: cut each tile into blocks, see which images are still to be perceived, and find each block's neighbours."""

import pickle
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import shapely

from streetbuild.errors import InputError
from streetbuild.io import images as image_table
from streetbuild.io.storage import redact
from streetbuild.pipeline.blocks import cut_blocks
from streetbuild.pipeline.cluster import ray_data
from streetbuild.pipeline.context import Job, with_geometry
from streetbuild.pipeline.image_files import identify
from streetbuild.pipeline.inputs import BOUNDS, Inputs, tables_in
from streetbuild.pipeline.places import Bounds, grown, tiles_around
from streetbuild.pipeline.science import CAMERA_MARGIN_M, IMAGE_HALO_M, REACH_M
from streetbuild.pipeline.store import Tables, digest, side_by_side

# Up to this many input rows, the driver has the plan sooner than Ray Data has a worker.
SMALL_ROWS = 5_000

_NO_IMAGES = pd.DataFrame(columns=image_table.COLUMNS).astype({"lon": float, "lat": float, "file": "str"})
_NO_FOOTPRINTS = pd.DataFrame(columns=["building_id", "problem", "wkb", "wanted", *BOUNDS]).astype(
    {"wanted": bool} | dict.fromkeys(BOUNDS, float)
)


@dataclass
class Block:
    id: str
    tile: str
    images: int  # whose files are there
    pending: int  # of those, with no observation yet
    image_bounds: Bounds | None
    building_bounds: Bounds | None
    tiles: list[str] = field(default_factory=list)  # that its halos reach into
    halo_blocks: list[str] = field(default_factory=list)  # whose images may help to align its own
    camera_blocks: list[str] = field(default_factory=list)  # whose images may show its buildings


@dataclass
class Tile:
    id: str
    inputs: str  # a digest of its rows
    blocks: list[Block]
    extent: Bounds  # a footprint may reach beyond the tile that owns it
    on_terrain: bool  # the terrain model covers one of its buildings
    first_problem: str | None  # with an image
    around: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    tiles: list[Tile]

    @property
    def blocks(self) -> list[Block]:
        return [block for tile in self.tiles for block in tile.blocks]


def is_small(inputs: Inputs) -> bool:
    return inputs.rows <= SMALL_ROWS


def make_plan(job: Job, inputs: Inputs) -> Plan:
    """The rows go to the job's store, tile by tile. The driver keeps a few numbers for each block."""
    if is_small(inputs):
        tiles = [plan_tile(job, tile, inputs.of(tile)) for tile in inputs.tiles]
    else:
        side_by_side(lambda tile: job.store.seal(f"inputs/{tile}", inputs.of(tile)), inputs.tiles)
        dataset = ray_data().from_items(inputs.tiles, override_num_blocks=len(inputs.tiles))
        planned = dataset.map(_plan_on_worker, fn_args=(job,), max_retries=5).iter_rows()
        by_id = {row["item"]: pickle.loads(row["tile"]) for row in planned}
        tiles = [by_id[tile] for tile in inputs.tiles]
        if errors := [tile for tile in tiles if isinstance(tile, Exception)]:
            raise errors[0]
    plan = Plan(tiles)
    if job.settings.dem and not any(tile.on_terrain for tile in tiles):
        raise InputError(f"{redact(job.settings.dem)} covers none of the footprints")
    if job.settings.images and not any(block.images for block in plan.blocks):
        raise InputError(f"no image could be read. {next(tile.first_problem for tile in tiles if tile.first_problem)}")
    _link(plan, job.settings.views.max_distance_m)
    return plan


def cut_tile(tile: str, data: bytes, block_images: int) -> Tables:
    """A tile's footprints and images with their `block_id`, and its known values."""
    tables = tables_in(data)
    footprints = tables.get("footprints", _NO_FOOTPRINTS).sort_values("building_id", ignore_index=True)
    images = tables.get("images", _NO_IMAGES).sort_values("image_id", ignore_index=True)
    streets = shapely.from_wkb(tables["streets"]["wkb"].to_numpy() if "streets" in tables else [])
    middles = footprints[BOUNDS].to_numpy().reshape(-1, 2, 2).mean(axis=1)
    image_blocks, building_blocks = cut_blocks(tile, images[["lon", "lat"]].to_numpy(), middles, streets, block_images)
    return {
        "footprints": footprints.assign(block_id=pd.array(building_blocks, "str")),
        "images": images.assign(block_id=pd.array(image_blocks, "str")),
        "known": tables.get("known", pd.DataFrame({"building_id": pd.array([], "str")})),
    }


def plan_tile(job: Job, tile: str, data: bytes) -> Tile:
    tables = cut_tile(tile, data, job.settings.block_images)
    footprints, images, known = tables["footprints"], identify(job, tables["images"]), tables["known"]
    on_terrain = False
    if job.settings.dem:
        footprints, images, on_terrain = _with_ground(job, footprints, images)
    footprints["hash"] = _row_hashes(footprints.drop(columns=["block_id", "wanted"]))
    images["hash"] = _row_hashes(images.drop(columns=["block_id", "file", "problem", "pending"]))
    job.store.seal(f"plan/{tile}", pickle.dumps({"footprints": footprints, "images": images, "known": known}))

    inputs = digest(
        _row_hashes(footprints[["hash", "block_id", "wanted"]]),
        _row_hashes(images[["hash", "block_id"]]),
        _row_hashes(known),
    )
    problems = images.dropna(subset="problem")
    first_problem = f"{problems['image_id'].iloc[0]}: {problems['problem'].iloc[0]}" if len(problems) else None
    corners = [footprints.loc[footprints["problem"].isna(), BOUNDS].to_numpy(), images[["lon", "lat"]].to_numpy()]
    lon_lat = pd.DataFrame(np.concatenate([part.reshape(-1, 2) for part in corners]))
    extent = (*lon_lat.min(), *lon_lat.max())
    return Tile(tile, inputs, _blocks(tile, footprints, images), extent, on_terrain, first_problem)


def _plan_on_worker(row: dict[str, Any], job: Job) -> dict[str, Any]:
    try:
        return row | {"tile": pickle.dumps(plan_tile(job, row["item"], job.store.unseal(f"inputs/{row['item']}")))}
    except (InputError, OSError) as error:
        return row | {"tile": pickle.dumps(error)}  # raised here, it would reach the user inside Ray's traceback


def _row_hashes(rows: pd.DataFrame) -> pd.Series:
    if "wkb" in rows:  # pandas would try to read the bytes as text
        rows = rows.assign(wkb=[outline and outline.hex() for outline in rows["wkb"]])
    return pd.util.hash_pandas_object(rows, index=False)


def _with_ground(job: Job, footprints: pd.DataFrame, images: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    from streetbuild.imputation.ground import add_ground, ground_at

    dem, unit = job.settings.dem, job.settings.dem_unit
    assert dem
    if len(images):
        images = images.assign(ground_elevation_m=ground_at(dem, *images[["lon", "lat"]].to_numpy().T, unit=unit))
    if not footprints["problem"].isna().any():
        return footprints, images, False
    grounded = add_ground(with_geometry(footprints), dem, unit=unit, datum=job.settings.datum)
    covered = bool(grounded["ground_elevation_m_low"].notna().any())
    return pd.DataFrame(grounded.drop(columns="geometry")).assign(wkb=footprints["wkb"]), images, covered


def _blocks(tile: str, footprints: pd.DataFrame, images: pd.DataFrame) -> list[Block]:
    def bounds_by_block(rows: pd.DataFrame, columns: list[str]) -> dict[str, Any]:
        groups = rows.groupby("block_id")
        corners = pd.concat([groups[columns[:2]].min(), groups[columns[-2:]].max()], axis=1)
        return dict(zip(corners.index, corners.itertuples(index=False, name=None), strict=True))

    present = images[images["problem"].isna()]
    image_bounds = bounds_by_block(present, ["lon", "lat"])
    building_bounds = bounds_by_block(footprints[footprints["wanted"] & footprints["problem"].isna()], BOUNDS)
    counts, pending = (rows["block_id"].value_counts().to_dict() for rows in (present, present[present["pending"]]))
    return [
        Block(name, tile, counts.get(name, 0), pending.get(name, 0), image_bounds.get(name), building_bounds.get(name))
        for name in sorted({*footprints["block_id"].unique(), *images["block_id"].unique()})
    ]


def _link(plan: Plan, max_distance_m: float) -> None:
    """Neighbours by bounding box. A task then takes just the rows that it needs from them."""
    planned = {tile.id for tile in plan.tiles}
    for tile in plan.tiles:
        tile.around = [name for name in tiles_around(tile.id) if name in planned]

    blocks = plan.blocks
    nowhere = (np.nan,) * 4
    images = np.array([block.image_bounds or nowhere for block in blocks])
    buildings = np.array([block.building_bounds or nowhere for block in blocks])
    camera_reach_m = max_distance_m + CAMERA_MARGIN_M
    for one, other in _pairs(images, images, IMAGE_HALO_M):
        blocks[one].halo_blocks.append(blocks[other].id)
    for one, other in _pairs(buildings, images, camera_reach_m):
        blocks[one].camera_blocks.append(blocks[other].id)

    whole = np.hstack([np.fmin(images, buildings)[:, :2], np.fmax(images, buildings)[:, 2:]])
    extents = np.array([tile.extent for tile in plan.tiles])
    for one, tile_number in _pairs(whole, extents, max(IMAGE_HALO_M + REACH_M, 2 * camera_reach_m)):
        blocks[one].tiles.append(plan.tiles[tile_number].id)


def _pairs(bounds: np.ndarray, others: np.ndarray, distance_m: float) -> list[list[int]]:
    return shapely.STRtree(shapely.box(*others.T)).query(shapely.box(*grown(bounds, distance_m).T)).T.tolist()
