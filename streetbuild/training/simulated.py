"""Simulated streets, laid out as a user's data would be: a run's output with true poses, a survey, and masks."""

import io
import os
from dataclasses import asdict
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from PIL import Image

from streetbuild.classes import BUILDING
from streetbuild.columns import CAMERAS, VIEWS
from streetbuild.geometry.bearings import bearing_of
from streetbuild.geometry.camera import camera_to_world, rays_at
from streetbuild.geometry.frame import LocalFrame
from streetbuild.io import storage
from streetbuild.io.geoparquet import conform, write_geoparquet, write_parquet
from streetbuild.io.tables import write_csv
from streetbuild.networks.height import PHOTO_LENS, PHOTO_PITCH_DEG
from streetbuild.simulation.buildings import FACES
from streetbuild.simulation.drive import drive
from streetbuild.simulation.render import PANORAMA, Pose, Rendering, camera_position, render
from streetbuild.simulation.scene import TRUTH
from streetbuild.simulation.street import Street, make_street
from streetbuild.training.masks import CITYSCAPES_BUILDING
from streetbuild.training.sources import Sources, in_threads, packed

STREETS = 48  # many short ones, since a street has one weather and few kinds of house
_VERSION = 1  # raise it to have cached streets made again
_KINDS = ("coast", "terraces", "coast", "city", "coast")
_FIRST_SEED = 8_000_000  # far from the seeds that the shipped weights were trained on
_SPACING_M = 12.0
_MASK_EVERY = 5
_PHOTO_PX = 160
_FARTHEST_M, _MOST_OBLIQUE_DEG, _LEAST_SHARE = 60.0, 70.0, 0.4
_SAMPLES = 15
_TRUTH_FILE = "truth.csv"


def cached_streets() -> str:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "streetbuild" / f"training-streets-{_VERSION}"
    if not (folder / _TRUTH_FILE).exists():
        print(f"Rendering {STREETS} streets into {folder}, once", flush=True)
        write_streets(str(folder))
    return str(folder)


def sources_in(folder: str, recipe: str) -> Sources:
    labels = {"height": "cityscapes", "heads": "labelled"}.get(recipe)
    return Sources(folder, storage.join(folder, _TRUTH_FILE), labels and storage.join(folder, labels))


def write_streets(folder: str, count: int = STREETS, *, length_m: float = 60.0, width: int = 2048) -> None:
    streets = in_threads(lambda number: _write_street(folder, number, length_m, width), range(count))
    buildings, cameras, views = (pd.concat(parts, ignore_index=True) for parts in zip(*streets, strict=True))
    views = views.sort_values(["building_id", "quality"], ascending=[True, False])
    views["rank"] = views.groupby("building_id").cumcount()
    write_geoparquet(buildings[["building_id", "block_id", "geometry"]], f"{folder}/buildings/all.parquet")
    write_parquet(conform(cameras, CAMERAS), f"{folder}/cameras/all.parquet")
    write_parquet(conform(views, VIEWS), f"{folder}/views/all.parquet")
    # Last, as it marks the folder complete.
    write_csv(buildings.loc[buildings["fronts_street"], ["building_id", *TRUTH]], f"{folder}/{_TRUTH_FILE}")


def _write_street(folder: str, number: int, length_m: float, width: int) -> tuple[pd.DataFrame, ...]:
    place, frame = f"street{number:02}", LocalFrame(5 + number / 20, 52)
    street = make_street(_FIRST_SEED + number, _KINDS[number % len(_KINDS)], length_m=length_m)
    buildings = pd.DataFrame(map(asdict, street.buildings))
    buildings = buildings.assign(building_id=f"{place}_" + buildings.index.astype(str), block_id=place)
    shapes = [shapely.Polygon(frame.to_lon_lat(corners)) for corners in buildings["footprint"]]
    cameras, views = [], []
    for step, pose in enumerate(drive(street, number, spacing_m=_SPACING_M).true):
        name, rendering = f"{place}/{step:03}", render(street, pose, width=width)
        file, jpeg = f"{folder}/images/{name}.jpg", packed(rendering.rgb)
        storage.write_bytes(file, jpeg)
        lon, lat = frame.to_lon_lat(np.array([[pose.east_m, pose.north_m]]))[0]
        cameras.append(
            {"image_id": name, "block_id": place, "sequence": place, "file": file, "lon": lon, "lat": lat}
            | {"position_sd_m": 0.1, **asdict(pose), **asdict(PANORAMA)}
        )
        for index in np.unique(rendering.face[(rendering.face >= 0) & (rendering.face % FACES == 0)]) // FACES:
            if view := _view(street, pose, rendering, index):
                views.append({"image_id": name, "building_id": f"{place}_{index}", **view})
        if step % _MASK_EVERY == 1:
            storage.write_bytes(f"{folder}/labelled/images/{name}.jpg", jpeg)
            _write_png(f"{folder}/labelled/masks/{name}.png", rendering.classes)
        _write_photo(f"{folder}/cityscapes", name, street, pose, 90 if step % 2 else -90)
    return gpd.GeoDataFrame(buildings, geometry=shapes, crs=4326), pd.DataFrame(cameras), pd.DataFrame(views)


def _view(street: Street, pose: Pose, rendering: Rendering, index: int) -> dict[str, float] | None:
    """A street wall's row of `views`, with its outline read from the picture as a run reads it."""
    building, camera = street.buildings[index], camera_position(street, pose)
    left, right = building.footprint[:2] - camera[:2]
    middle, inward = (left + right) / 2, building.footprint[3] - building.footprint[0]
    distance_m = float(np.hypot(*middle))
    facing = min(middle @ inward / distance_m / np.hypot(*inward), 1)
    if distance_m > _FARTHEST_M or facing < np.cos(np.radians(_MOST_OBLIQUE_DEG)):
        return None

    wall = np.linspace(left, right, _SAMPLES + 2)[1:-1]
    rows, columns = rendering.face.shape
    elevation = np.linspace(1.5, -1.0, rows)
    to_world = camera_to_world(pose.heading_deg, pose.pitch_deg, pose.roll_deg)
    x, y = PANORAMA.project(rays_at(bearing_of(wall), elevation[:, None]) @ to_world, columns, rows)
    pixels = y.astype(int).clip(0, rows - 1), x.astype(int) % columns
    shows = (rendering.face[pixels] == index * FACES).any(axis=0)
    if shows.mean() < _LEAST_SHARE:
        return None
    tops_m = np.tan(elevation[(rendering.building[pixels] == index).argmax(axis=0)]) * np.hypot(*wall.T)
    return {
        **dict(zip(("left_east_m", "left_north_m", "right_east_m", "right_north_m"), (*left, *right), strict=True)),
        "face": 0,
        "distance_m": distance_m,
        "angle_deg": np.degrees(np.arccos(facing)),
        "visible_share": shows.mean(),
        "ground_up_m": building.ground_m - camera[2],
        "top_up_m": np.quantile(tops_m[shows], 0.8),
        "quality": shows.mean() * facing / distance_m,
    }


def _write_photo(folder: str, name: str, street: Street, pose: Pose, turn_deg: float) -> None:
    aimed = Pose(pose.east_m, pose.north_m, pose.heading_deg + turn_deg, PHOTO_PITCH_DEG, 0, pose.camera_height_m)
    photo = render(street, aimed, width=_PHOTO_PX, height=_PHOTO_PX, lens=PHOTO_LENS)
    _write_png(f"{folder}/leftImg8bit/{name}_leftImg8bit.png", photo.rgb)
    _write_png(f"{folder}/gtFine/{name}_gtFine_labelIds.png", np.isin(photo.classes, BUILDING) * CITYSCAPES_BUILDING)


def _write_png(path: str, pixels: np.ndarray) -> None:
    buffer = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(buffer, "PNG")
    storage.write_bytes(path, buffer.getvalue())
