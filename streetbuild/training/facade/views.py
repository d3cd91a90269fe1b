"""Simulated pictures of one wall, as rough as real ones, each with the truth about its cutout."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from streetbuild.appearance.cutouts import HOUSE_SPAN_M, UNDER_GROUND, Cutout, photo_cutout, span_for, wall_cutout
from streetbuild.geometry.bearings import bearing_of
from streetbuild.geometry.camera import Lens, wrap
from streetbuild.geometry.rectify import face_ends
from streetbuild.simulation.buildings import Building
from streetbuild.simulation.render import Pose, Rendering, render
from streetbuild.simulation.street import Street
from streetbuild.simulation.textures import pick

_VACANT_SHARE, _UNPOSED_SHARE = 0.05, 0.07
_HIDDEN, _SHOWN = 0.02, 0.2  # shares of a wall that show; between the two, nobody could say what it is
_TALL_M = 9.5
_CLASSES = ("foundation_type", "lower_level", "building_type", "storeys")


@dataclass(frozen=True)
class Example:
    cutout: Cutout
    # `present`, the classes, `log_scale`, and `ground`, `floor`, `eave` and `top` as shares of the cutout's height.
    # Whatever is unknown is left out.
    truth: dict[str, Any]


def examples_of(street: Street, rng: Generator, count: int) -> Iterator[Example]:
    """Each of the first row's buildings is seen once before any is seen twice."""
    first_row = rng.permutation([index for index, each in enumerate(street.buildings) if each.fronts_street])
    plots = shapely.polygons([building.footprint for building in street.buildings])
    for index in np.tile(first_row, 4).tolist():
        if count and (example := _example(street, index, plots, rng)):
            count -= 1
            yield example


def _example(street: Street, index: int, plots: np.ndarray, rng: Generator) -> Example | None:
    building, panorama = street.buildings[index], rng.random() < 0.55
    place = _standpoint(building, rng)
    if shapely.dwithin(plots, shapely.Point(place), 3.5).any():
        return None
    ends = _wall_in_view(building, place, rng)
    sight_lines = shapely.linestrings([[place, place + 0.98 * point] for point in np.linspace(*ends, 5)[1:-1]])
    if shapely.intersects(plots[:, None], sight_lines).any(axis=0).sum() > 1:  # the map would rule this view out
        return None
    camera_height_m = rng.uniform(2, 2.9) if panorama else rng.uniform(1, 2.1)
    ground_up_m = street.ground_m(*(place + ends.mean(axis=0))) - street.ground_m(*place) - camera_height_m
    whole = building.eave_height_m > _TALL_M and (rng.random() < 0.6 or np.hypot(*ends.mean(axis=0)) > 45)
    span_m = span_for(building.height_m * math.exp(rng.normal(0, 0.17))) if whole else HOUSE_SPAN_M
    view, stretch = _as_mapped(ends, ground_up_m, rng)
    if rng.random() < _VACANT_SHARE:
        street = replace(street, surfaces=[surface for surface in street.surfaces if surface.building != index])

    pose = Pose(place[0], place[1], math.degrees(bearing_of(ends.mean(axis=0))), camera_height_m=camera_height_m)
    sharpest = 1.5 * 364 / span_m * np.hypot(*ends.mean(axis=0))  # pixels to the radian; more would not show
    lens = _lens_over(ends, ground_up_m, span_m)
    per_radian = min(pick(rng, [163, 163, 326, 650]) if panorama else rng.uniform(500, 1200), sharpest)
    drawn = min(2 * per_radian, sharpest)
    rendering = render(street, pose, width=round(drawn * lens.crop_width * 2 * math.pi), lens=lens)
    picture = _worn(rendering.rgb, per_radian / drawn, rng)
    camera = vars(lens) | {"heading_deg": pose.heading_deg, "pitch_deg": 0.0, "roll_deg": rng.normal(0, 0.7)}

    heights_m = {"ground": 0.0, "floor": building.first_floor_height_m, "eave": building.eave_height_m}
    rows = {
        name: UNDER_GROUND + ((ground_up_m + height_m) * stretch - view["ground_up_m"]) / span_m
        for name, height_m in (heights_m | {"top": building.height_m}).items()
        if height_m is not None
    }
    shown = _share_shown(rendering, index, camera, view, span_m, rows)
    if _HIDDEN < shown < _SHOWN:
        return None
    cutout = wall_cutout(picture, camera, view, span_m)
    if not panorama:
        cutout = replace(cutout, picture=cutout.picture * _frame(camera, view, span_m, building.height_m, rng))
    if shown <= _HIDDEN:
        return Example(cutout, {"present": False})
    truth = {name: value for name in _CLASSES if (value := getattr(building, name)) is not None} | {"present": True}
    if rng.random() < _UNPOSED_SHARE and not whole:
        return Example(photo_cutout(picture, rendering.building == index), truth)
    return Example(cutout, truth | rows | {"log_scale": -math.log(stretch)})


def _standpoint(building: Building, rng: Generator) -> np.ndarray:
    """On the lawn or the road; for a block of flats, up to 100 m off."""
    left, right = building.footprint[:2]
    along = (right - left) / math.dist(left, right)
    far = building.height_m > 15 and rng.random() < 0.65
    distance_m = rng.uniform(20, 100) if far else float(np.clip(14 * math.exp(rng.normal(0, 0.42)), 6, 55))
    angle = np.clip(rng.normal(0, 0.55), -1.1, 1.1)
    return (left + right) / 2 + distance_m * (math.sin(angle) * along + math.cos(angle) * along[::-1] * (1, -1))


def _wall_in_view(building: Building, place: np.ndarray, rng: Generator) -> np.ndarray:
    """Its left and right end from the camera. A side wall is taken now and then, as it has no door."""
    corners = building.footprint - place
    for side in (1, 3):
        ends = corners[[side, (side + 1) % 4]]
        if _depth_m(ends) > 0.3 * np.hypot(*ends.mean(axis=0)) and rng.random() < 0.5:
            return ends
    return corners[:2]


def _depth_m(ends: np.ndarray) -> float:
    return float(np.linalg.det(ends[::-1]) / math.dist(*ends))


def _as_mapped(ends: np.ndarray, ground_up_m: float, rng: Generator) -> tuple[dict[str, float], float]:
    """The view that a wrong pose and a rough footprint give, and the factor by which they stretch the wall."""
    depth_m, along = _depth_m(ends), (ends[1] - ends[0]) / math.dist(*ends)
    sd_m = min(0.1 * 25 ** rng.random() * max(depth_m / 20, 1), 0.22 * depth_m)  # far off, a wrong heading adds to it
    # As in alignment, many a pose is far better than it is known to be.
    aside_m, back_m = np.clip(rng.normal(0, pick(rng, [0.25, 1]), 2), -2, 2) * sd_m
    if rng.random() < 0.08:  # the footprint takes in a porch or the eaves
        back_m -= min(rng.uniform(0.3, 2), 0.15 * depth_m)
    longer_m = rng.normal(0, pick(rng, [0.15, 0.15, 0.8]), (2, 1))
    mapped = ends + along * (aside_m + longer_m) + back_m * along[::-1] * (-1, 1)
    stretch = _depth_m(mapped) / depth_m
    view = dict(zip(("left_east_m", "left_north_m", "right_east_m", "right_north_m"), mapped.ravel(), strict=True))
    expected_m = ground_up_m * stretch + np.clip(rng.normal(0, pick(rng, [0.15, 0.35, 0.8])), -1.7, 1.7)
    return view | {"ground_up_m": expected_m, "scale_sd": sd_m / depth_m}, stretch


def _lens_over(ends: np.ndarray, ground_up_m: float, span_m: float) -> Lens:
    """The part of a panorama that holds a wall's cutout, with room for the map's error."""
    middle, length_m = ends.mean(axis=0), math.dist(*ends)
    points = middle + np.linspace(-1, 1, 9)[:, None] * (ends[1] - ends[0]) * (0.8 + 3.5 / length_m)
    across = wrap(bearing_of(points) - bearing_of(middle)) / (2 * math.pi) + 0.5
    up_m = ground_up_m + np.array([[-UNDER_GROUND], [1 - UNDER_GROUND]]) * span_m * 1.3 + [[-1.7], [1.7]]
    down = 0.5 - np.arctan2(up_m, np.hypot(*points.T)) / math.pi
    return Lens(crop_left=across.min(), crop_top=down.min(), crop_width=np.ptp(across), crop_height=np.ptp(down))


def _share_shown(
    rendering: Rendering, index: int, camera: dict[str, Any], view: dict[str, float], span_m: float, rows: dict
) -> float:
    mask = wall_cutout((rendering.building == index) * np.uint8(255), camera, view, span_m).picture[::-1]
    low, high = (int(np.clip(rows[name], 0, 1) * len(mask)) for name in ("ground", "eave"))
    return float(mask[low : high + 1, mask.shape[1] // 6 : -mask.shape[1] // 6].mean() / 255)


def _frame(camera: dict[str, Any], view: dict[str, float], span_m: float, top_m: float, rng: Generator) -> np.ndarray:
    """Where a photo that was framed on the building reaches. It often cuts off the sky, and at times a corner."""
    ends = face_ends(view)
    low, high = np.arctan2(view["ground_up_m"] + np.array([0, top_m]), np.hypot(*ends.mean(axis=0)))
    wide = abs(wrap(np.diff(bearing_of(ends))[0]))
    half_rad = min(max(wide / 2, (high - low) / 1.5) * rng.uniform(0.95, 2), 1.0)
    photo = {"projection": "perspective", "focal_norm": 0.5 / math.tan(half_rad), "roll_deg": rng.normal(0, 1.5)}
    photo["heading_deg"] = camera["heading_deg"] + math.degrees(half_rad) * rng.normal(0, 0.12)
    photo["pitch_deg"] = math.degrees((low + high) / 2 * rng.uniform(0.4, 1))
    return wall_cutout(np.ones((96, 128), np.uint8), photo, view, span_m).picture[..., None]


def _worn(rgb: np.ndarray, shrink: float, rng: Generator) -> np.ndarray:
    """As a cheap camera and a web server leave it: fewer pixels, other exposure and colour, sharpening, JPEG."""
    image = cv2.resize(rgb, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    grey = image.mean(axis=2, keepdims=True)
    image = np.clip(grey + (image - grey) * rng.uniform(0.5, 1.15), 0, 1) ** rng.uniform(0.75, 1.45)
    # A camera exposes for the house and the ground, and lets the sky burn out.
    exposure = rng.uniform(0.27, 0.6) / image[len(image) // 2 :].mean()
    image = np.minimum(image * exposure**0.75 * rng.normal(1, 0.025, 3).astype(np.float32), 1)
    image += (image - cv2.GaussianBlur(image, (0, 0), 1.0)) * rng.uniform(-0.5, 1.2)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))]
    return cv2.imdecode(
        cv2.imencode(".jpg", np.clip(image * 255, 0, 255).astype(np.uint8), quality)[1], cv2.IMREAD_COLOR
    )
