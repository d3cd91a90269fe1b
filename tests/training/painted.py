"""A run of flat-coloured houses, simple enough for a tiny network to learn from scratch in seconds."""

import json
from dataclasses import asdict

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from PIL import Image

from streetbuild.classes import Pixel
from streetbuild.columns import CAMERAS, VIEWS
from streetbuild.geometry.camera import Lens
from streetbuild.geometry.faces import walls_of
from streetbuild.geometry.frame import LocalFrame
from streetbuild.geometry.visibility import face_views, look
from streetbuild.io.geoparquet import conform, write_geoparquet, write_parquet

STREETS, WIDTH, CAMERA_M = 10, 512, 2.5
TINY = {"backbone": "test_resnet", "backbone_weights": "random", "frozen_stages": 0, "learning_rate": 3e-3}


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(path)


def write_run(folder):
    """Also writes truth.csv, a mask for each picture, and the views as coco.json."""
    random, houses, cameras, views, coco = np.random.default_rng(0), [], [], [], []
    for number in range(STREETS):
        place, frame = f"street{number}", LocalFrame(5 + number / 10, 52)
        street = _houses(random).assign(block_id=place)
        street["building_id"] = f"{place}_" + street.index.astype(str)
        houses.append(street.assign(geometry=frame.shapes_to_lon_lat(street["geometry"].to_numpy())))
        walls = walls_of(street["geometry"].to_numpy())
        for step in range(5):
            name, position = f"{place}/{step}", np.array([11.0 * step + random.uniform(0, 6), 0])
            sight = look(walls, position, random.uniform(0, 2 * np.pi), WIDTH, 100)
            picture, mask, owner = _paint(street, np.append(walls.edges.building, -1)[sight.edge], sight.range_m)
            save(folder / f"images/{name}.png", picture)
            save(folder / f"masks/{name}.png", mask)
            lon, lat = frame.to_lon_lat(position[None])[0]
            cameras.append(
                {"image_id": name, "block_id": place, "file": str(folder / f"images/{name}.png"), **asdict(Lens())}
                | {"lon": lon, "lat": lat, "heading_deg": np.degrees(sight.heading_rad), "camera_height_m": CAMERA_M}
                | {"pitch_deg": 0, "roll_deg": 0}
            )
            seen = face_views(walls, sight, 18)
            seen = seen.only((np.abs(walls.faces.outward[seen.face, 1]) > 0.9) & (seen.angle_deg < 60))
            for face, distance_m in zip(seen.face, seen.distance_m, strict=True):
                house = street.iloc[walls.faces.building[face]]
                ends = *(walls.faces.left[face] - position), *(walls.faces.right[face] - position)
                views.append(
                    {"image_id": name, "building_id": house["building_id"], "face": 0, "distance_m": distance_m}
                    | dict(zip(("left_east_m", "left_north_m", "right_east_m", "right_north_m"), ends, strict=True))
                    | {"ground_up_m": -CAMERA_M, "top_up_m": house["height_m"] - CAMERA_M}
                )
                rows, columns = np.nonzero((owner == house.name) & (sight.face == face))
                if np.ptp(columns) < WIDTH / 2:
                    box = [int(edge) for edge in (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)]
                    coco.append({"id": f"{name}:{house['building_id']}", "image_id": name, "bbox": box})

    houses, views = pd.concat(houses, ignore_index=True), pd.DataFrame(views).sort_values("distance_m")
    buildings = gpd.GeoDataFrame(houses[["building_id", "block_id", "geometry"]], crs=4326)
    write_geoparquet(buildings, folder / "buildings/0.parquet")
    write_parquet(conform(pd.DataFrame(cameras), CAMERAS), folder / "cameras/0.parquet")
    write_parquet(
        conform(views.assign(rank=views.groupby("building_id").cumcount()), VIEWS), folder / "views/0.parquet"
    )
    houses.drop(columns=["geometry", "colour", "block_id"]).to_csv(folder / "truth.csv", index=False)
    labels = {
        "images": [{"id": each["image_id"], "file_name": f"images/{each['image_id']}.png"} for each in cameras],
        "annotations": [box | {"category_id": 1} for box in coco],
        "categories": [{"id": 1, "name": "Facade"}],
    }
    (folder / "coco.json").write_text(json.dumps(labels))


def _houses(random):
    rows = []
    for side, along_m in ((side, 10.0 * place) for side in (-1, 1) for place in range(6)):
        storeys, raised, setback_m = random.integers(1, 4), random.random() < 0.5, random.uniform(10, 11)
        floor_m = random.uniform(1.8, 2.8) if raised else random.uniform(0.1, 0.3)
        rows.append(
            {
                "geometry": shapely.box(along_m, side * setback_m, along_m + 7, side * (setback_m + 1)),
                "colour": random.uniform(70, 255, 3),
                "height_m": floor_m + 3 * storeys + random.uniform(0, 0.5),
                "first_floor_height_m": floor_m,
                "storeys": storeys,
                "foundation_type": random.choice(["pier", "pile"]) if raised else "slab",
                "building_type": "residential" if raised or random.random() < 0.5 else "commercial",
            }
        )
    return pd.DataFrame(rows)


def _paint(street, house, range_m):
    elevation = np.pi / 2 - (np.arange(WIDTH // 2)[:, None] + 0.5) * 2 * np.pi / WIDTH
    up_m = CAMERA_M + np.tan(elevation) * range_m
    owner = np.where((house >= 0) & (up_m > 0) & (up_m < street["height_m"].to_numpy()[house]), house, -1)
    mask = np.select(
        [(owner >= 0) & (up_m < street["first_floor_height_m"].to_numpy()[house]), owner >= 0, elevation > 0],
        [Pixel.OPEN_LEVEL, Pixel.WALL, Pixel.SKY],
        Pixel.GROUND,
    )
    colours = np.stack(street["colour"])[owner]
    for pixel, colour in ((Pixel.OPEN_LEVEL, 0), (Pixel.SKY, (20, 60, 255)), (Pixel.GROUND, (40, 130, 20))):
        colours[mask == pixel] = colour
    return colours, mask, owner
