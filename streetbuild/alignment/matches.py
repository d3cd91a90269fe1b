"""Pairing what images show with the map and with each other. Each kind of pair gives residuals in standard deviations.

A state has a row for each image: east, north, heading, height over the ground, and altitude.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from streetbuild.alignment.survey import Survey
from streetbuild.classes import Pixel
from streetbuild.geometry.bearings import bearing_of, column_angles, column_of, direction_of
from streetbuild.geometry.camera import wrap
from streetbuild.geometry.faces import Segments
from streetbuild.geometry.visibility import Sight
from streetbuild.perception.observation import COLUMNS

EAST, NORTH, HEADING, HEIGHT, ALTITUDE = range(5)
_FARTHEST_FOOT_M = 35.0
_FARTHEST_OPENING_M = 30.0
_TIES_PER_OPENING = 5


@dataclass(frozen=True)
class Matches:
    images: tuple[np.ndarray, ...]  # for each residual, the one or two images that it depends on
    residuals: Callable[..., np.ndarray]  # of those images' rows of the state
    weight: np.ndarray


def corner_matches(survey: Survey, sights: list[Sight], doubt_m: float) -> Matches:
    """Facade ends against the footprint corners in sight."""
    edges = survey.walls.edges
    rows = [np.zeros((0, 6))]
    for image, (sight, observation) in enumerate(zip(sights, survey.observations, strict=True)):
        after = np.flatnonzero(sight.face != np.roll(sight.face, 1))
        ends = observation.ends
        if len(after) < 2 or not len(ends):
            continue
        ends_here = sight.range_m[after - 1] < sight.range_m[after]
        corners = np.where(ends_here[:, None], edges.right[sight.edge[after - 1]], edges.left[sight.edge[after]])
        offset = corners - sight.position
        sd_rad = np.hypot(doubt_m / np.hypot(*offset.T), 0.02 * doubt_m)
        misfit = wrap(ends["azimuth"][:, None] + sight.heading_rad - bearing_of(offset)) / sd_rad
        best = np.abs(misfit).argmin(axis=1)
        # Where corners crowd, as far down a terrace, any end would find one.
        nearness = np.exp(-0.5 * (misfit / 2) ** 2) + 1e-9
        sure = nearness.max(axis=1) / nearness.sum(axis=1) * nearness.max(axis=1) / nearness.sum(axis=0)[best]
        weight = sure**2 * np.minimum(1.5 * ends["strength"], 1)
        rows.append(np.column_stack([np.full(len(ends), image), ends["azimuth"], corners[best], sd_rad[best], weight]))
    image, azimuth, east, north, sd_rad, weight = np.concatenate(rows).T

    def residuals(pose: np.ndarray) -> np.ndarray:
        return wrap(azimuth + pose[:, HEADING] - np.arctan2(east - pose[:, EAST], north - pose[:, NORTH])) / sd_rad

    return Matches((image.astype(int),), residuals, weight)


def foot_matches(survey: Survey, sights: list[Sight]) -> Matches:
    """A wall's foot is about a camera's height below it."""
    rows = [np.zeros((0, 6))]
    for image, (sight, observation) in enumerate(zip(sights, survey.observations, strict=True)):
        profile = observation.profile
        grounded = np.isfinite(profile["foot"]) & (profile["below_foot"] == Pixel.GROUND)
        columns = np.flatnonzero(grounded & (sight.range_m < _FARTHEST_FOOT_M))
        columns = columns[_slant(survey.walls.edges, sight, columns) > 0.4]
        drop = np.tan(profile["foot"][columns])
        order = np.lexsort((sight.range_m[columns] * drop, sight.face[columns]))
        _, first, count = np.unique(sight.face[columns][order], return_index=True, return_counts=True)
        median = order[first + count // 2]
        at = columns[median]
        facts = column_angles(COLUMNS)[at], drop[median], sight.edge[at], sight.range_m[at], np.minimum(count / 30, 1)
        rows.append(np.column_stack([np.full(len(at), image), *facts]))
    image, azimuth, drop, edge, range_m, weight = np.concatenate(rows).T
    meet = _meeting(survey.walls.edges, edge.astype(int), azimuth)

    def residuals(pose: np.ndarray) -> np.ndarray:
        return (meet(pose)[0] * drop + pose[:, HEIGHT]) / (0.05 + 0.015 * range_m)

    return Matches((image.astype(int),), residuals, weight)


def opening_matches(survey: Survey, sights: list[Sight], state: np.ndarray, gate_m: float) -> list[Matches]:
    """A window or door seen from two places is at one place on its wall. This ties frames, and drives, together."""
    edges = survey.walls.edges
    rows = [np.zeros((0, 7))]
    for image, (sight, observation) in enumerate(zip(sights, survey.observations, strict=True)):
        openings = observation.openings[observation.openings["whole"]]
        openings = openings[sight.range_m[column_of(openings["azimuth"], COLUMNS)] < _FARTHEST_OPENING_M]
        at = column_of(openings["azimuth"], COLUMNS)
        top, bottom = np.tan(openings["top"]), np.tan(openings["bottom"])
        facts = sight.edge[at], sight.range_m[at], (top + bottom) / 2, (top - bottom) * sight.range_m[at]
        slant = _slant(edges, sight, at)
        rows.append(np.column_stack([np.full(len(at), image), openings["azimuth"], *facts, slant])[slant > 0.45])
    image, azimuth, edge, range_m, rise, size_m, slant = np.concatenate(rows).T
    image, edge = image.astype(int), edge.astype(int)
    if len(image) <= _TIES_PER_OPENING:
        return []

    _, place = _meeting(edges, edge, azimuth)(state[image])
    points = np.column_stack([place, 0.7 * (range_m * rise + state[image, HEIGHT])])
    distance, other = KDTree(points).query(points, _TIES_PER_OPENING + 1, distance_upper_bound=gate_m)
    a, b = np.nonzero(np.isfinite(distance))[0], other[np.isfinite(distance)]
    a, b = np.unique(np.sort(np.column_stack([a, b])), axis=0).T
    alike = (np.abs(np.log(size_m[a] / size_m[b])) < 0.3) & ((edges.along[edge[a]] * edges.along[edge[b]]).sum(1) > 0.9)
    a, b = (side[alike & (image[a] != image[b])] for side in (a, b))

    along = edges.along[edge[a]]
    sideways = (direction_of(azimuth + state[image, HEADING]) * edges.along[edge]).sum(axis=1) / slant
    meet_a, meet_b = (_meeting(edges, edge[a], azimuth[side]) for side in (a, b))
    # A window is recessed and its wall is mapped roughly, which matters the more the two lines of sight differ.
    noise_m = 0.04 + 0.003 * (range_m[a] + range_m[b])
    along_sd_m = np.hypot(noise_m, 0.15 * (sideways[a] - sideways[b]))
    up_sd_m = np.hypot(noise_m, 0.15 * (rise[a] / slant[a] - rise[b] / slant[b]))
    pair = (image[a] * len(sights) + image[b]) * len(edges) + survey.walls.face_of_edge[edge[a]]
    _, group, shared = np.unique(pair, return_inverse=True, return_counts=True)
    weight = np.minimum(2 / shared[group], 1)

    def along_residuals(pose_a: np.ndarray, pose_b: np.ndarray) -> np.ndarray:
        return ((meet_a(pose_a)[1] - meet_b(pose_b)[1]) * along).sum(axis=1) / along_sd_m

    def up_residuals(pose_a: np.ndarray, pose_b: np.ndarray) -> np.ndarray:
        up_a, up_b = meet_a(pose_a)[0] * rise[a], meet_b(pose_b)[0] * rise[b]
        return (up_a + pose_a[:, ALTITUDE] - up_b - pose_b[:, ALTITUDE]) / up_sd_m

    return [Matches((image[a], image[b]), residuals, weight) for residuals in (along_residuals, up_residuals)]


def _slant(edges: Segments, sight: Sight, columns: np.ndarray) -> np.ndarray:
    rays = direction_of(column_angles(COLUMNS)[columns] + sight.heading_rad)
    return -(rays * edges.outward[sight.edge[columns]]).sum(axis=1)


def _meeting(
    edges: Segments, edge: np.ndarray, azimuth: np.ndarray
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """A function of poses that gives the range and the point at which each ray meets its edge's plane."""
    left, outward = edges.left[edge], edges.outward[edge]

    def meet(pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rays = direction_of(azimuth + pose[:, HEADING])
        slant = np.maximum(-np.einsum("ij,ij->i", rays, outward), 0.1)
        range_m = np.einsum("ij,ij->i", pose[:, :2] - left, outward) / slant
        return range_m, pose[:, :2] + range_m[:, None] * rays

    return meet
