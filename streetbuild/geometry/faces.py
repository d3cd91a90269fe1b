"""Footprint edges, grouped into the faces that a passer-by would call one wall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

MIN_FACE_M = 3.0
PARALLEL_COS = np.cos(np.radians(10))


@dataclass(frozen=True)
class Segments:
    """Wall lines in a local frame. Seen from outside the building, each runs from `left` to `right`."""

    left: np.ndarray
    right: np.ndarray
    building: np.ndarray

    def __len__(self) -> int:
        return len(self.left)

    @cached_property
    def length_m(self) -> np.ndarray:
        return np.hypot(*(self.right - self.left).T)

    @cached_property
    def middle(self) -> np.ndarray:
        return (self.left + self.right) / 2

    @cached_property
    def along(self) -> np.ndarray:
        return (self.right - self.left) / self.length_m[:, None]

    @cached_property
    def outward(self) -> np.ndarray:
        return np.column_stack([self.along[:, 1], -self.along[:, 0]])

    def distance_m(self, point: np.ndarray) -> np.ndarray:
        offset = point - self.left
        foot = np.clip((offset * self.along).sum(axis=1), 0, self.length_m)
        return np.hypot(*(offset - foot[:, None] * self.along).T)


@dataclass(frozen=True)
class Walls:
    edges: Segments
    faces: Segments
    face_of_edge: np.ndarray
    face_number: np.ndarray  # counted within each building, so it does not depend on what else was loaded


def walls_of(footprints: np.ndarray) -> Walls:
    """The edges and faces of polygons in metres, courtyards included."""
    parts, building_of_part = shapely.get_parts(shapely.orient_polygons(footprints), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points, ring_of_point = shapely.get_coordinates(rings, return_index=True)
    is_edge = (ring_of_point[1:] == ring_of_point[:-1]) & (np.hypot(*np.diff(points, axis=0).T) > 1e-3)
    ring = ring_of_point[:-1][is_edge]
    edges = Segments(points[:-1][is_edge], points[1:][is_edge], building_of_part[part_of_ring[ring]])

    face_of_edge = np.zeros(len(edges), int)
    ends: list[tuple[int, int, int]] = []
    bounds = np.flatnonzero(np.diff(ring, prepend=-1, append=-1))
    along, length_m, middle = edges.along.tolist(), edges.length_m.tolist(), edges.middle.tolist()
    for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        for seed, members in _group_ring(along[start:stop], length_m[start:stop], middle[start:stop]):
            face_of_edge[[start + member for member in members]] = len(ends)
            ends.append((start + seed, start + members[0], start + members[-1]))

    seeds, first, last = np.array(ends, int).reshape(-1, 3).T

    def on_dominant_plane(corner: np.ndarray) -> np.ndarray:
        reach = ((corner - edges.left[seeds]) * edges.along[seeds]).sum(axis=1, keepdims=True)
        return edges.left[seeds] + reach * edges.along[seeds]

    building = edges.building[seeds]
    faces = Segments(on_dominant_plane(edges.left[first]), on_dominant_plane(edges.right[last]), building)
    return Walls(edges, faces, face_of_edge, np.arange(len(faces)) - np.searchsorted(building, building))


def _group_ring(
    along: list[list[float]], length_m: list[float], middle: list[list[float]]
) -> list[tuple[int, list[int]]]:
    """Each face's longest edge, and its edges from left to right.

    Growing from the longest edge, rather than an arbitrary one, makes the result independent of where a ring starts.
    """
    count = len(along)
    free = set(range(count))

    def grow(seed: int, step: int) -> list[int]:
        (dx, dy), (x, y) = along[seed], middle[seed]
        joined: list[int] = []
        skipped: list[int] = []
        edge = (seed + step) % count
        while edge in free and edge not in skipped:
            forward = along[edge][0] * dx + along[edge][1] * dy
            offset_m = abs((middle[edge][0] - x) * dy - (middle[edge][1] - y) * dx)
            if offset_m >= MIN_FACE_M or forward < -0.5:
                break
            if forward > PARALLEL_COS:
                joined += [*skipped, edge]
                free.difference_update(joined)
                skipped = []
            elif length_m[edge] >= MIN_FACE_M:
                break
            else:
                skipped.append(edge)
            edge = (edge + step) % count
        return joined

    groups = []
    for seed in sorted(free, key=lambda edge: (-round(length_m[edge], 2), round(along[edge][0], 2), along[edge][1])):
        if seed in free:
            free.remove(seed)
            groups.append((seed, [*reversed(grow(seed, -1)), seed, *grow(seed, 1)]))
    return groups
