"""Rays meet wall planes: what one image says about one face, in metres."""

from dataclasses import dataclass

import numpy as np

from streetbuild.alignment.survey import Survey
from streetbuild.attributes.estimate import Estimate, fuse
from streetbuild.attributes.ground import GroundPlane, fit_ground
from streetbuild.classes import Pixel
from streetbuild.geometry.bearings import column_angles, column_of, direction_of
from streetbuild.geometry.visibility import FaceViews, Sight
from streetbuild.perception.observation import COLUMNS

_MOST_OBLIQUE_DEG = 72.0
_FEWEST_COLUMNS = 5
_FARTHEST_OPENING_SLANT = 0.35
_RAY_SD_RAD = 0.002
ASSUMED_FOCAL_SD = 0.25  # phones and action cameras have from half to 1.3 times the assumed focal length
_NEAREST_WALL_M = 1.5  # nearer than this, the pose or the footprint is wrong

PLACED_OPENING = np.dtype(
    [(name, "f8") for name in ("along_m", "width_m", "bottom_m", "top_m", "door", "sd_m")]
    + [("below", "u1"), ("whole", "?")]
)


@dataclass(frozen=True)
class Reading:
    """Heights are above the ground at the middle of the face's foot."""

    image: int
    face: int
    ground: Estimate  # that ground, above the camera
    foot_seen: bool
    depth_m: float  # from the camera to the face's plane
    weight: float  # how good a view this is
    ray_sd_m: float
    assumed_lens: bool
    scale_sd: float  # the share by which errors of pose, footprint and lens may stretch every length
    # For each column that shows the face:
    profile: np.ndarray
    range_m: np.ndarray
    along_m: np.ndarray
    openings: np.ndarray

    def heights_m(self, boundary: str) -> np.ndarray:
        return self.range_m * np.tan(self.profile[boundary]) - self.ground.value


def read_faces(survey: Survey, image: int, sight: Sight, views: FaceViews, ground: GroundPlane) -> list[Reading]:
    faces, observation = survey.walls.faces, survey.observations[image]
    sd_m, turn_sd_deg = (np.nan_to_num(survey.optional(name)[image]) for name in ("position_sd_m", "heading_sd_deg"))
    assumed_lens = observation.projection == "perspective" and np.isnan(survey.optional("focal_norm")[image])
    rays = direction_of(column_angles(COLUMNS) + sight.heading_rad)
    wall = np.isfinite(observation.profile["wall_top"])
    opening_column = column_of(observation.openings["azimuth"], COLUMNS)
    readings = []
    for face, distance_m, angle_deg in zip(views.face, views.distance_m, views.angle_deg, strict=True):
        columns = np.flatnonzero((sight.face == face) & wall)
        if len(columns) < _FEWEST_COLUMNS or (angle_deg > _MOST_OBLIQUE_DEG and len(columns) < 8 * _FEWEST_COLUMNS):
            continue
        length_m, to_left = faces.length_m[face], faces.left[face] - sight.position
        slant = -rays @ faces.outward[face]
        along_m = (rays * np.nan_to_num(sight.range_m, posinf=0)[:, None] - to_left) @ faces.along[face]
        # Near its ends a slight error in the pose would show the neighbour instead.
        margin_m = min(0.2 * length_m, 0.25 + sd_m)
        inner = (along_m[columns] > margin_m) & (along_m[columns] < length_m - margin_m) & (slant[columns] > 0.25)
        columns = columns[inner]
        if len(columns) < _FEWEST_COLUMNS:
            continue
        profile, range_m = observation.profile[columns], sight.range_m[columns]
        depth_m, near_m = float(-to_left @ faces.outward[face]), float(np.median(range_m))
        if depth_m < _NEAREST_WALL_M:
            continue
        ray_sd_m = 0.015 + _RAY_SD_RAD * near_m
        slope = ground.coefficients[1:] @ faces.along[face]
        feet_m = range_m * np.tan(profile["foot"]) - slope * (along_m[columns] - length_m / 2)
        level, foot_seen = _ground_level(profile, feet_m, ground.at(faces.middle[face] - sight.position), ray_sd_m)

        mine = (sight.face[opening_column] == face) & (slant[opening_column] > _FARTHEST_OPENING_SLANT)
        seen, at = observation.openings[mine], opening_column[mine]
        placed = np.zeros(len(seen), PLACED_OPENING)
        placed["along_m"], placed["width_m"] = along_m[at], seen["width"] * sight.range_m[at] / slant[at]
        placed["sd_m"] = 0.015 + _RAY_SD_RAD * sight.range_m[at] / np.sqrt(slant[at])
        for side in ("bottom", "top"):
            placed[f"{side}_m"] = sight.range_m[at] * np.tan(seen[side]) - level.value
        for name in ("door", "below", "whole"):
            placed[name] = seen[name]

        weight = float(np.sqrt(len(columns)) * np.median(slant[columns]) / (near_m + 10) / (1 + distance_m / 200))
        map_sd = np.hypot(sd_m / np.sqrt(2) / max(depth_m, 2), ground.misfit * min(1, 10 / max(depth_m, 1)))
        # A wrong heading slides the rays along a slanting wall, to a nearer or a farther part of it.
        turn_sd = np.radians(turn_sd_deg) * np.tan(np.arccos(min(np.median(slant[columns]), 1)))
        scale_sd = float(np.linalg.norm([map_sd, turn_sd, assumed_lens * ASSUMED_FOCAL_SD]))
        facts = level, foot_seen, depth_m, weight, ray_sd_m, assumed_lens, scale_sd
        readings.append(Reading(image, int(face), *facts, profile, range_m, along_m[columns], placed))
    return readings


def _ground_level(profile: np.ndarray, feet_m: np.ndarray, plane: Estimate, ray_sd_m: float) -> tuple[Estimate, bool]:
    """From the wall's own foot where that is seen and believable, and from the ground plane otherwise."""
    grounded = (profile["below_foot"] == Pixel.GROUND) & (np.abs(feet_m - plane.value) < min(0.3 + 3 * plane.sd, 1.2))
    if grounded.sum() < 3:
        return plane, False
    # Under a raised house no line marks the foot; the network only infers it from the piers.
    open_share = (profile["open_level"][grounded] > 0.01).mean()
    low_m, foot_m, high_m = np.quantile(feet_m[grounded], [0.2, 0.5, 0.8])
    sd_m = np.hypot(ray_sd_m * (1 + 2 * open_share + 4 / grounded.sum()), high_m - low_m)
    foot = Estimate(float(foot_m), sd_m / np.sqrt(grounded.mean()))
    return fuse([foot, plane]), True


def ground_of(survey: Survey, image: int, sight: Sight) -> GroundPlane:
    height_m, sd_m = (survey.optional(name)[image] for name in ("camera_height_m", "camera_height_sd_m"))
    return fit_ground(survey.observations[image].profile, sight, Estimate(height_m, np.nan_to_num(sd_m)))
