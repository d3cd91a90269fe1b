"""What is known of every building, seen or not: its footprint, its age, its ground and its neighbours' values."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

NEIGHBOURS = 40


@dataclass(frozen=True)
class Places:
    east_north_m: np.ndarray
    log_sides: np.ndarray  # of the enclosing rectangle, in metres, the longer first
    area_m2: np.ndarray
    year_built: np.ndarray
    ground_m: np.ndarray

    @classmethod
    def of(cls, outlines_m: np.ndarray, year_built: np.ndarray, ground_m: np.ndarray) -> Places:
        corners = shapely.get_coordinates(shapely.oriented_envelope(outlines_m)).reshape(-1, 5, 2)
        sides_m = np.sort(np.linalg.norm(np.diff(corners[:, :3], axis=1), axis=2), axis=1)[:, ::-1]
        # Trees split on exact values, so the last digits of a projection must not reach them.
        return cls(
            corners[:, :4].mean(axis=1).round(2),
            np.log(sides_m.round(2) + 0.01),
            np.maximum(shapely.area(outlines_m).round(2), 0.01),
            _filled(year_built),
            _filled(ground_m),
        )

    def own_features(self, rows: np.ndarray) -> np.ndarray:
        (length, width), area = self.log_sides[rows].T, np.log(self.area_m2[rows])
        shape = (area, length, width, length - width, area - length - width)
        return np.column_stack([self.year_built[rows], self.ground_m[rows], *shape])

    def neighbour_features(
        self, rows: np.ndarray, distance_m: np.ndarray, neighbours: np.ndarray, deviations: np.ndarray
    ) -> np.ndarray:
        """Means of the neighbours' `deviations`, (n, k, outputs), that favour the near, the coeval and the look-alike.

        Each mean fades to zero as the neighbours recede, and an infinite distance leaves one out.
        """
        years = np.abs(self.year_built[neighbours] - self.year_built[rows, None])
        sides = sum(np.abs(side[neighbours] - side[rows, None]) for side in self.log_sides.T)
        near = np.exp(-distance_m / 300) / (1 + distance_m / 40)
        coeval = near * np.exp(-years / 6)
        weights = np.stack([near**3, near, coeval, coeval * np.exp(-sides / 0.15)], axis=1)
        means = weights @ deviations / (weights.sum(axis=2, keepdims=True) + 0.01)
        return means.reshape(len(rows), -1)


def nearest(tree: KDTree, points: np.ndarray, count: int = NEIGHBOURS) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and positions of, up to `count` points of the tree, always as (n, k)."""
    return tree.query(points, k=np.arange(min(count, tree.n)) + 1)


def _filled(values: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    return np.where(missing, 0.0 if missing.all() else np.median(values[~missing]), values)
