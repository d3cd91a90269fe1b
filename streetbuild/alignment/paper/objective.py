"""The paper's two objectives, over each image's shift: metres east, metres north and degrees clockwise."""

import numpy as np

from streetbuild.alignment.paper.elevations import NEAR_M, Elevations
from streetbuild.alignment.survey import Survey
from streetbuild.geometry.bearings import direction_of

_NUDGE = 1e-6
_RIDGE = 1e-9  # keeps the intersection of parallel rays finite


class Objective:
    """Distances of rays from their nearest face's middle, plus those of groups' intersections from their face."""

    def __init__(self, survey: Survey, elevations: Elevations, exposed: np.ndarray, group: np.ndarray) -> None:
        faces = survey.walls.faces
        self.images, self.image = len(survey.images), elevations.image
        self.bearing_rad = survey.heading_rad[self.image] + elevations.azimuth_rad

        # A pair for each ray and each face near its camera. The intended face always counts, so no ray is without one.
        near = [
            exposed[
                (faces.distance_m(position)[exposed] <= NEAR_M)
                & (((position - faces.middle[exposed]) * faces.outward[exposed]).sum(axis=1) > 0)
            ]
            for position in survey.position
        ]
        self.pairs = np.array([len(near[image]) for image in self.image])
        self.first_pair = np.cumsum(self.pairs) - self.pairs
        middle = faces.middle[np.concatenate([near[image] for image in self.image])]
        self.to_middle = (middle - survey.position[np.repeat(self.image, self.pairs)]).T.copy()

        # A share is one image's rays in one group. Rays from a single image meet nowhere but at the camera.
        shares, share = np.unique(np.column_stack([group, self.image]), axis=0, return_inverse=True)
        counted = np.bincount(shares[:, 0])[shares[:, 0]] > 1
        self.grouped = np.flatnonzero(counted[share])
        self.share = (np.cumsum(counted) - 1)[share[self.grouped]]
        self.group_of_share = np.unique(shares[counted, 0], return_inverse=True)[1]
        self.image_of_share = shares[counted, 1]
        # Each group is solved in its face's own axes, in which the distance from the plane is a coordinate.
        face = elevations.face[self.grouped]
        self.axes = np.stack([faces.along[face], faces.outward[face]], axis=1)
        self.from_face = survey.position[self.image[self.grouped]] - faces.middle[face]

    def __call__(self, shifts: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum and its Jacobian, each entry of which recomputes only one image's rays and the groups they are in."""
        shifts = shifts.reshape(-1, 3)
        misses_m, equations = self._terms(shifts)
        totals = _sums(self.group_of_share, equations)
        gaps_m = _gap_m(totals)
        others = totals[:, self.group_of_share] - equations
        jacobian = np.zeros_like(shifts)
        for parameter, nudge in enumerate(_NUDGE * np.eye(3)):
            # All images are nudged in one array, but each one's terms meet only the other images' unmoved terms.
            nudged_misses_m, nudged_equations = self._terms(shifts + nudge)
            gap_changes_m = _gap_m(others + nudged_equations) - gaps_m[self.group_of_share]
            jacobian[:, parameter] += np.bincount(self.image, nudged_misses_m - misses_m, self.images)
            jacobian[:, parameter] += np.bincount(self.image_of_share, gap_changes_m, self.images)
        return float(misses_m.sum() + gaps_m.sum()), jacobian.ravel() / _NUDGE

    def _terms(self, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each ray's distance from the nearest middle, and each share's part of its group's normal equations."""
        moved_m = shifts[self.image, :2]
        rays = direction_of(self.bearing_rad + np.radians(shifts[self.image, 2]))
        east, north = self.to_middle - np.repeat(moved_m.T, self.pairs, axis=1)
        sine, cosine = np.repeat(rays.T, self.pairs, axis=1)
        behind_m = np.minimum(east * sine + north * cosine, 0)
        misses_m = np.sqrt(np.minimum.reduceat((east * cosine - north * sine) ** 2 + behind_m**2, self.first_pair))

        along, outward = np.einsum("rij,rj->ir", self.axes, rays[self.grouped])
        x, y = np.einsum("rij,rj->ir", self.axes, self.from_face + moved_m[self.grouped])
        a, b, c = outward, -along, outward * x - along * y  # the ray's line is a x + b y = c
        return misses_m, _sums(self.share, np.stack([a * a, a * b, b * b, a * c, b * c]))


def _sums(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(labels, row) for row in rows])


def _gap_m(equations: np.ndarray) -> np.ndarray:
    """From each least-squares intersection to its face's plane."""
    aa, ab, bb, ac, bc = equations
    return np.abs((aa * bc - ab * ac) / (aa * bb - ab * ab + _RIDGE))
