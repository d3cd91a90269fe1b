"""A picture of a simulated street, with what every pixel shows."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from streetbuild.classes import BUILDING, FACADE, Pixel
from streetbuild.geometry.camera import Lens, camera_to_world
from streetbuild.simulation.buildings import FACES
from streetbuild.simulation.raster import Raster
from streetbuild.simulation.shade import shade_under
from streetbuild.simulation.street import Street

PANORAMA = Lens()
HORIZON_M = 3000.0
_IS_FACADE = np.isin(np.arange(256), FACADE)
_IS_BUILDING = np.isin(np.arange(256), (*BUILDING, Pixel.STAIRS))


@dataclass(frozen=True)
class Pose:
    east_m: float
    north_m: float
    heading_deg: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0
    camera_height_m: float = 2.5  # above the ground under it


@dataclass(frozen=True)
class Rendering:
    rgb: np.ndarray
    classes: np.ndarray  # of Pixel
    building: np.ndarray  # an index into the street's buildings; -1 off buildings and their stairs
    face: np.ndarray  # FACES * building + side, where side 0 is the street wall; -1 off walls
    wraps: bool = False


def render(
    street: Street,
    pose: Pose,
    *,
    width: int = 2048,
    rows: tuple[int, int] | None = None,
    lens: Lens = PANORAMA,
    height: int | None = None,
) -> Rendering:
    """`rows` renders only picture[first:last]. A perspective picture is 4:3 unless `height` is given."""
    if height is None:
        panoramic = lens.projection == "equirectangular"
        height = round(width / 2 * lens.crop_height / lens.crop_width) if panoramic else width * 3 // 4
    first, last = rows or (0, height)
    to_street = street.to_world.T
    turn = to_street @ camera_to_world(pose.heading_deg, pose.pitch_deg, pose.roll_deg)
    rays = cv2.transform(_camera_rays(lens, width, height, first, last), turn)
    raster = Raster(rays, to_street @ camera_position(street, pose), lens.pixels_per_radian(width, height))
    _backdrop(raster, street, pose.camera_height_m)

    order = raster.prepare(street.surfaces, street.weather).tolist() if street.surfaces else []

    def of_kind(*kinds: str) -> list[int]:
        return [index for index in order if street.surfaces[index].kind in kinds]

    # Solids go nearest first, so that hidden ones are never painted; what blends goes farthest first.
    for index in (*of_kind("solid"), *reversed(of_kind("card", "billboard"))):
        raster.draw(index)
    shade_under([street.surfaces[index] for index in of_kind("cover")], raster, street.weather)
    for index in of_kind("label"):  # last, as they put their own distances in place of what is behind them
        raster.draw(index)

    owners = np.array([*((surface.building, surface.face) for surface in street.surfaces), (-1, -1)], np.int32).T
    building = owners[0].take(np.where(_IS_BUILDING.take(raster.classes), raster.surface, -1))
    face = owners[1].take(np.where(_IS_FACADE.take(raster.classes), raster.surface, -1))
    return Rendering(_develop(raster.rgb, street, lens.wraps), raster.classes, building, face, lens.wraps)


def camera_position(street: Street, pose: Pose) -> np.ndarray:
    """East, north and height."""
    return np.array([pose.east_m, pose.north_m, street.ground_m(pose.east_m, pose.north_m) + pose.camera_height_m])


def project(
    street: Street, pose: Pose, points: np.ndarray, width: int, height: int, lens: Lens = PANORAMA
) -> tuple[np.ndarray, np.ndarray]:
    """Where points, given as east, north and height, fall in the whole picture."""
    rays = (points - camera_position(street, pose)) @ camera_to_world(pose.heading_deg, pose.pitch_deg, pose.roll_deg)
    return lens.project(rays, width, height)


def building_boxes(rendering: Rendering, *, min_pixels: int = 64) -> dict[int, tuple[int, int, int, int]]:
    """Left, top, right and bottom of what shows of each street wall, by building. Left > right across the seam."""
    width, boxes = rendering.face.shape[1], {}
    all_rows, all_columns = np.nonzero((rendering.face >= 0) & (rendering.face % FACES == 0))
    owners = rendering.building[all_rows, all_columns]
    for index in np.flatnonzero(np.bincount(owners) >= min_pixels):
        rows, columns = all_rows[owners == index], np.unique(all_columns[owners == index])
        # The box leaves out the widest gap, which is the one over the seam unless the wall crosses it.
        gap = np.diff(columns, append=columns[0] + width).argmax() if rendering.wraps else -1
        left, right = columns[(gap + 1) % len(columns)], columns[gap] + 1
        boxes[int(index)] = int(left), int(rows.min()), int(right), int(rows.max()) + 1
    return boxes


@lru_cache(maxsize=2)
def _camera_rays(lens: Lens, width: int, height: int, first: int, last: int) -> np.ndarray:
    x, y = np.arange(width)[None] + 0.5, np.arange(first, last)[:, None] + 0.5
    return lens.unproject(x, y, width, height).astype(np.float32)


def _backdrop(raster: Raster, street: Street, camera_height_m: float) -> None:
    """The sky, and the ground up to the horizon."""
    plane = np.array([[street.ground.slope, 0, -1]]) / camera_height_m
    raster.nearness[:] = np.maximum(cv2.transform(raster.rays, plane).reshape(raster.nearness.shape), 0)
    on_ground = raster.nearness > 0
    raster.classes[on_ground] = Pixel.GROUND
    if (sky_rows := np.flatnonzero(~on_ground.all(axis=1))).size:
        band = slice(sky_rows[0], sky_rows[-1] + 1)
        raster.rgb[band] = street.weather.sky_colours(raster.rays[band])
    if (ground_rows := np.flatnonzero(on_ground.any(axis=1))).size:
        band = slice(ground_rows[0], ground_rows[-1] + 1)
        distance_m = 1 / np.maximum(raster.nearness[band], np.float32(1 / HORIZON_M))
        along, aside = (raster.rays[band, :, axis] * distance_m + np.float32(raster.camera[axis]) for axis in (0, 1))
        cv2.copyTo(street.ground.colours(along, aside, distance_m), on_ground[band].view(np.uint8), raster.rgb[band])


def _develop(rgb: np.ndarray, street: Street, wraps: bool) -> np.ndarray:
    """A symmetric blur, which moves no edge, and a sensor's grain."""
    padded = cv2.copyMakeBorder(rgb, 0, 0, 4, 4, cv2.BORDER_WRAP if wraps else cv2.BORDER_REPLICATE)
    soft = cv2.GaussianBlur(padded, (5, 5), street.weather.blur_px)[:, 4:-4]
    rows, columns = rgb.shape[:2]
    tile = np.random.default_rng(street.ground.seed).normal(0, street.weather.grain, (251, 251, 3)).round()
    grain = np.tile(tile.astype(np.int16), (rows // 251 + 1, columns // 251 + 1, 1))[:rows, :columns]
    return cv2.add(soft, grain, dtype=cv2.CV_8U)
