"""Writes a simulated street as the files that a job reads, with its truth beside them."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from os import PathLike
from typing import Any

import cv2
import numpy as np
import pandas as pd
import shapely

from streetbuild.errors import InputError
from streetbuild.geometry.frame import LocalFrame
from streetbuild.io import storage
from streetbuild.io.tables import write_csv
from streetbuild.simulation.assets import Assets
from streetbuild.simulation.buildings import FACES
from streetbuild.simulation.drive import drive
from streetbuild.simulation.render import Pose, Rendering, camera_position, project, render
from streetbuild.simulation.street import Street, make_street

TRUTH = (
    "height_m",
    "eave_height_m",
    "storeys",
    "first_floor_height_m",
    "foundation_type",
    "building_type",
    "lower_level",
)
VIEWS = "image_id", "building_id", "x_left", "x_right", "image_width", "distance_m", "angle_deg", "visible_share"
START = datetime(2024, 5, 1, 9, tzinfo=UTC)
FARTHEST_VIEW_M = 100.0
JPEG_QUALITY = 90


def write_scene(
    folder: str | PathLike[str],
    *,
    seed: int = 0,
    kind: str = "mixed",
    length_m: float = 120.0,
    width: int = 2048,
    drives: int = 1,
    spacing_m: float = 8.0,
    gps_error_m: float = 3.0,
    heading_sd_deg: float = 1.0,
    tilt_sd_deg: float = 1.0,
    origin: tuple[float, float] = (5.0, 52.0),
    one_sided: bool = False,
    clutter: float | None = None,
    assets: Assets | None = None,
) -> Street:
    """Each drive gets a bias of `gps_error_m` in its own direction, with drift and jitter in proportion."""
    if drives < 1 or width < 64 or not 0 < spacing_m <= length_m:
        raise InputError("a scene needs at least one drive, a width of 64 pixels, and a spacing within its length")
    street = make_street(seed, kind, length_m=length_m, one_sided=one_sided, assets=assets, clutter=clutter)
    frame, rng = LocalFrame(*origin), np.random.default_rng(seed)
    ids = [f"b{number:05}" for number in rng.choice(100_000, len(street.buildings), replace=False)]

    def place(pose: Pose) -> dict[str, float]:
        lon, lat = frame.to_lon_lat(np.array([[pose.east_m, pose.north_m]]))[0]
        return {"lon": lon, "lat": lat, "heading_deg": pose.heading_deg}

    cameras, true_cameras, views = [], [], []
    for number in range(drives):
        poses = drive(
            street,
            int(rng.integers(2**31)),
            spacing_m=spacing_m,
            bias_m=gps_error_m,
            drift_m=gps_error_m / 6,
            jitter_m=gps_error_m / 15,
            heading_sd_deg=heading_sd_deg,
            tilt_sd_deg=tilt_sd_deg,
            backwards=number % 2 == 1,
        )
        for step, (true, reported) in enumerate(zip(poses.true, poses.reported, strict=True)):
            sequence = f"s{number:02}"
            image_id, rendering = f"{sequence}_{step:03}", render(street, true, width=width)
            file, taken = f"images/{image_id}.jpg", START + timedelta(days=number, seconds=step)
            bgr = cv2.cvtColor(rendering.rgb, cv2.COLOR_RGB2BGR)
            jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
            storage.write_bytes(storage.join(folder, file), jpeg.tobytes())
            cameras.append(
                {"image_id": image_id, "file": file, **place(reported), "projection": "equirectangular"}
                | {"sequence": sequence, "captured_at": f"{taken:%Y-%m-%dT%H:%M:%SZ}"}
            )
            tilt = {name: asdict(true)[name] for name in ("pitch_deg", "roll_deg", "camera_height_m")}
            true_cameras.append({"image_id": image_id, **place(true), **tilt})
            views += [(image_id, ids[index], *view) for index, view in _views(street, true, rendering)]

    by_id = sorted(zip(ids, street.buildings, strict=True), key=lambda pair: pair[0])
    truth = [(name, *(getattr(building, c) for c in TRUTH)) for name, building in by_id if building.fronts_street]
    tables = {
        "cameras.csv": pd.DataFrame(cameras).round(8),
        "truth/cameras.csv": pd.DataFrame(true_cameras).round(8),
        "truth/buildings.csv": pd.DataFrame(truth, columns=["building_id", *TRUTH]).round(3),
        "truth/views.csv": pd.DataFrame(views, columns=list(VIEWS)).round(3),
    }
    for name, table in tables.items():
        write_csv(table, storage.join(folder, name))
    footprints = [({"building_id": name}, shapely.Polygon(frame.to_lon_lat(each.footprint))) for name, each in by_id]
    _write_geojson(storage.join(folder, "footprints.geojson"), footprints)
    lines = [shapely.LineString(frame.to_lon_lat(line)) for line in street.centre_lines]
    _write_geojson(storage.join(folder, "streets.geojson"), [({}, line) for line in lines])
    return street


def _views(street: Street, pose: Pose, rendering: Rendering) -> Iterator[tuple[int, tuple[float, ...]]]:
    """Each first-row street wall that shows: its ends at the camera's height, and how well it is seen."""
    (height, width), camera = rendering.face.shape, camera_position(street, pose)
    across, up = (shares.ravel() for shares in np.meshgrid((np.arange(24) + 0.5) / 24, (np.arange(12) + 0.5) / 12))
    for index, building in enumerate(street.buildings):
        left, right = building.footprint[:2]
        to_camera, outwards = camera[:2] - (left + right) / 2, left - building.footprint[3]
        distance_m = float(np.linalg.norm(to_camera))
        facing = to_camera @ outwards / distance_m / np.linalg.norm(outwards)
        if not building.fronts_street or distance_m > FARTHEST_VIEW_M or facing <= 0:
            continue
        heights_m = building.ground_m + up * building.eave_height_m
        x, y = project(street, pose, np.column_stack([left + np.outer(across, right - left), heights_m]), width, height)
        share = np.mean(rendering.face[y.astype(int).clip(0, height - 1), x.astype(int) % width] == index * FACES)
        if share:
            ends, _ = project(street, pose, np.array([[*left, camera[2]], [*right, camera[2]]]), width, height)
            yield index, (*ends, width, distance_m, np.degrees(np.arccos(min(facing, 1))), share)


def _write_geojson(path: str, shapes: list[tuple[dict[str, Any], shapely.Geometry]]) -> None:
    features = [{"type": "Feature", "properties": told, "geometry": shape.__geo_interface__} for told, shape in shapes]
    storage.write_bytes(path, json.dumps({"type": "FeatureCollection", "features": features}).encode())
