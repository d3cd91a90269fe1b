"""Pitch and roll from vertical edges."""

import cv2
import numpy as np

from streetbuild.geometry.camera import camera_to_world, rays_at, tilt_of
from streetbuild.perception.band import HORIZON_ROW, azimuth_at, elevation_at

# Below these rows is mostly the camera's own vehicle; above them verticals are too curved to be found as lines.
_ROWS = slice(HORIZON_ROW - 340, HORIZON_ROW + 90)
_MIN_LENGTH_PX = 12


def find_tilt(
    band: np.ndarray, covered: np.ndarray, pitch_deg: float, roll_deg: float, doubt_deg: float
) -> tuple[float, float]:
    """Corrects the pitch and roll that `band` was levelled with, which are trusted to about `doubt_deg`.

    A vertical edge lies in a plane through the camera that also holds the up vector, so the up vector is the one
    most nearly perpendicular to those planes' normals.
    """
    columns = np.flatnonzero(covered[_ROWS].any(axis=0))
    if len(columns) < 32:
        return pitch_deg, roll_deg
    grey = cv2.cvtColor(band[_ROWS, columns[0] : columns[-1] + 1], cv2.COLOR_RGB2GRAY)
    lines = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE, 0.7).detect(grey)[0]
    if lines is None:
        return pitch_deg, roll_deg
    ends = lines.reshape(-1, 2, 2).astype(float) + np.array([columns[0] + 0.5, _ROWS.start + 0.5])
    across, down = np.abs(ends[:, 1] - ends[:, 0]).T
    x, y = ends.mean(axis=1).astype(int).T
    off_border = covered[y, np.maximum(x - 6, 0)] & covered[y, np.minimum(x + 6, band.shape[1] - 1)]
    keep = (down > _MIN_LENGTH_PX) & (across < 0.5 * down) & off_border
    if keep.sum() < 6:
        return pitch_deg, roll_deg

    rays = rays_at(azimuth_at(ends[keep, :, 0]), elevation_at(ends[keep, :, 1]))
    normals = np.cross(rays[:, 0], rays[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    noise = np.hypot(np.radians(0.35), 0.4 / down[keep])
    prior = np.radians(doubt_deg)

    # A vote first: least squares from level would stay with the poles and trunks that happen to agree with it.
    steps = np.linspace(-1, 1, 41) * min(4 * prior, 0.3)
    leans = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    misfit = (leans @ normals[:, :2].T + normals[:, 2]) / np.hypot(noise, steps[1] - steps[0])
    lean = leans[np.argmax(np.exp(-0.5 * misfit**2) @ (down[keep] / 20) - 0.5 * (leans**2).sum(axis=1) / prior**2)]
    for _ in range(8):
        misfit = (normals[:, :2] @ lean + normals[:, 2]) / noise
        weighted = normals[:, :2].T / (noise * (1 + misfit**2 / 4)) ** 2
        lean = np.linalg.solve(weighted @ normals[:, :2] + np.eye(2) * 4 / prior**2, -weighted @ normals[:, 2])
    up = np.append(lean, 1.0) @ camera_to_world(0, pitch_deg, roll_deg)
    return tilt_of(up / np.linalg.norm(up))
