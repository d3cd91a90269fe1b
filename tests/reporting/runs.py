"""A run's output made by hand: five houses in a row, and a panorama of their walls with known heights."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
from PIL import Image

from streetbuild import columns
from streetbuild.geometry.camera import Lens
from streetbuild.io.geoparquet import conform, write_geoparquet, write_parquet
from streetbuild.io.tables import write_csv
from tests.io.samples import houses, lon_lat

MARKUP = "</script><img src=x onerror=alert(1)><!--$x"
IDS = ["007", "__proto__", "009", MARKUP, "011"]
CAMERA_EAST_M, CAMERA_UP_M, WALL_NORTH_M = 24, 2.5, 10
SILL_M, EAVE_M = 1.2, 6.4


def panorama():
    """Green ground, a black plinth up to the sill, a red wall up to the eave, and blue sky."""
    rays = Lens().unproject(np.arange(1024)[None] + 0.5, np.arange(512)[:, None] + 0.5, 1024, 512)
    height_m = CAMERA_UP_M + rays[..., 2] * WALL_NORTH_M / np.maximum(rays[..., 1], 1e-6)
    colours = np.array([(0, 255, 0), (0, 0, 0), (255, 0, 0), (0, 0, 255)], np.uint8)
    return Image.fromarray(colours[np.digitize(height_m, [0, SILL_M, EAVE_M])])


def buildings():
    table = houses(5).assign(
        building_id=IDS,
        block_id=["west", "west", "west", "east", "east"],
        status=["no_imagery", "seen", "seen", "seen", "occluded"],
        n_views=[0, 5, 3, 1, 0],
        position_ambiguous=[False, False, False, True, False],
        storeys=[1, 2, 2, 2, 3],
        storeys_confidence=0.85,
        foundation_type=["slab", "crawl", "crawl", "crawl", "pier"],
        foundation_type_confidence=0.7,
    )
    lengths = {"height_m": [5, 7, 8.3, 9, 12], "eave_height_m": EAVE_M, "first_floor_height_m": SILL_M}
    for name, values in lengths.items():
        table[name] = values
        table[f"{name}_low"], table[f"{name}_high"] = table[name] - 0.2, table[name] + 0.3
    for name in (*lengths, "storeys", "foundation_type"):
        table[f"{name}_source"] = np.where(table["status"] == "seen", "imagery", "imputed")
    return table


def write_run(folder, *, imagery=True, state="complete"):
    table = conform(buildings(), columns.BUILDINGS)
    for block, rows in table.groupby("block_id"):
        write_geoparquet(rows, folder / "buildings" / f"{block}.parquet")
    record = {"format_version": 1, "state": state, "map_credits": ["The town's survey"]}
    record["imagery_against_known"] = {"first_floor_height_m": {"n": 2, "mae_m": 0.25}} if imagery else {}
    (folder / "run.json").write_text(json.dumps(record))
    if not imagery:
        return folder

    panorama().save(folder / "street.png")
    (lon, lat), (given_lon, given_lat) = lon_lat(CAMERA_EAST_M, 0), lon_lat(CAMERA_EAST_M + 3, 0)
    camera = {"image_id": "street", "file": str(folder / "street.png"), "credit": MARKUP, "lon": lon, "lat": lat}
    camera |= {"given_lon": given_lon, "given_lat": given_lat, "moved_m": 3, "projection": "equirectangular"}
    camera |= {"heading_deg": 0, "pitch_deg": 0, "roll_deg": 0}
    cameras = gpd.GeoDataFrame([camera], geometry=gpd.points_from_xy([lon], [lat]), crs=4326)
    write_geoparquet(conform(cameras, columns.CAMERAS), folder / "cameras" / "west.parquet")

    left_m = 10 * np.arange(1, 4) - CAMERA_EAST_M
    views = pd.DataFrame({"building_id": IDS[1:4], "left_east_m": left_m, "right_east_m": left_m + 8}).assign(
        image_id="street", rank=0, distance_m=12, angle_deg=[45, 0, 45], ground_up_m=-CAMERA_UP_M
    )
    views = views.assign(left_north_m=WALL_NORTH_M, right_north_m=WALL_NORTH_M, top_up_m=EAVE_M - CAMERA_UP_M)
    write_parquet(conform(views, columns.VIEWS), folder / "views" / "west.parquet")
    errors = pd.DataFrame({"kind": "image", "item": [MARKUP], "reason": ["no position"]})
    write_csv(errors, folder / "errors" / "west.csv")
    write_csv(errors[:0], folder / "errors" / "inputs.csv")
    return folder


def write_loss(folder, ids=IDS):
    loss = np.array([0, 100, 1234, 400, np.nan])
    risk = buildings()[["block_id", "geometry"]].assign(
        building_id=ids, annual_loss=loss, annual_loss_low=loss / 2, annual_loss_high=loss * 2
    )
    write_geoparquet(risk, folder / "risk" / "0.parquet")
    losses = {"return_period": 100.0, "depth_m": 1.5, "structure_loss": loss * 60, "contents_loss": loss * 40}
    write_parquet(pd.DataFrame({"building_id": ids, **losses}), folder / "losses" / "0.parquet")
    return folder
