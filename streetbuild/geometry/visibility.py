"""Which wall each line of sight meets first, and how well a camera sees each face."""

from dataclasses import dataclass

import numpy as np

from streetbuild.geometry.bearings import bearing_of, column_angles, direction_of
from streetbuild.geometry.camera import wrap
from streetbuild.geometry.faces import MIN_FACE_M, Segments, Walls
from streetbuild.settings import ViewSettings

_NOTHING = np.iinfo(np.int64).max


def sweep(
    edges: Segments, among: np.ndarray, origins: np.ndarray, heading_rad: float, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Range and index of the nearest edge, for each origin and column; inf and -1 where there is none.

    Each edge that faces an origin is drawn over only the columns that it spans, so the cost is that of the
    overlaps and not of every pair of ray and edge.
    """
    step = 2 * np.pi / columns
    to_left = edges.left[among] - origins[:, None]
    depth = -(to_left * edges.outward[among]).sum(axis=2)
    origin, local = np.nonzero(depth > 1e-6)
    edge = among[local]
    left = bearing_of(to_left[origin, local])
    span = (bearing_of(edges.right[edge] - origins[origin]) - left) % (2 * np.pi)
    start = (wrap(left - heading_rad) + np.pi) / step - 0.5
    first = np.ceil(start).astype(int)
    counts = np.ceil(start + span / step).astype(int) - first

    column = (np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())) % columns
    facing = -edges.outward[among] @ direction_of(column_angles(columns) + heading_rad).T
    slant = np.maximum(facing.ravel()[np.repeat(local * columns, counts) + column], 1e-4)
    range_mm = (np.repeat(depth[origin, local] * 1000, counts) / slant).astype(np.int64)
    # One integer holds range and edge, so that a single minimum finds both.
    nearest: np.ndarray = np.full(len(origins) * columns, _NOTHING)
    np.minimum.at(nearest, np.repeat(origin * columns, counts) + column, range_mm << 24 | np.repeat(edge, counts))
    nearest = nearest.reshape(len(origins), columns)
    hit = nearest != _NOTHING
    return np.where(hit, (nearest >> 24) / 1000, np.inf), np.where(hit, nearest & 0xFFFFFF, -1)


@dataclass(frozen=True)
class Sight:
    """What the map says that one camera has in each column."""

    position: np.ndarray
    heading_rad: float
    range_m: np.ndarray
    edge: np.ndarray
    face: np.ndarray


def look(walls: Walls, position: np.ndarray, heading_rad: float, columns: int, reach_m: float) -> Sight:
    near = np.flatnonzero(walls.edges.distance_m(position) <= reach_m)
    (range_m,), (edge,) = sweep(walls.edges, near, position[None], heading_rad, columns)
    return Sight(position, heading_rad, range_m, edge, np.append(walls.face_of_edge, -1)[edge])


@dataclass(frozen=True)
class FaceViews:
    """The faces in one camera's sight."""

    face: np.ndarray
    distance_m: np.ndarray
    angle_deg: np.ndarray
    visible_share: np.ndarray

    def only(self, keep: np.ndarray) -> FaceViews:
        return FaceViews(self.face[keep], self.distance_m[keep], self.angle_deg[keep], self.visible_share[keep])

    def clear(self, settings: ViewSettings) -> np.ndarray:
        """The identification paper's tests of occlusion and angle."""
        return (self.visible_share >= settings.min_visible_share) & (self.angle_deg <= settings.max_angle_deg)


def face_views(walls: Walls, sight: Sight, reach_m: float) -> FaceViews:
    faces = walls.faces
    columns = np.flatnonzero(sight.face >= 0)
    seen, slot = np.unique(sight.face[columns], return_inverse=True)
    rays = direction_of(column_angles(len(sight.face))[columns] + sight.heading_rad)
    edge = sight.edge[columns]
    slant = np.maximum(-(rays * walls.edges.outward[edge]).sum(axis=1), 0.05)
    parallel = np.abs((walls.edges.along[edge] * faces.along[seen[slot]]).sum(axis=1))
    covered_m = np.bincount(slot, sight.range_m[columns] * 2 * np.pi / len(sight.face) / slant * parallel)

    offset = sight.position - faces.middle[seen]
    distance_m = np.maximum(np.hypot(*offset.T), 1e-6)
    angle_deg = np.degrees(np.arccos(np.clip((offset * faces.outward[seen]).sum(axis=1) / distance_m, -1, 1)))
    keep = (faces.length_m[seen] >= MIN_FACE_M) & (angle_deg < 90) & (faces.distance_m(sight.position)[seen] <= reach_m)
    share = np.minimum(covered_m / faces.length_m[seen], 1)
    return FaceViews(seen, distance_m, angle_deg, share).only(keep)
