"""Where a camera car really was, and where it said it was."""

from dataclasses import dataclass

import numpy as np

from streetbuild.simulation.render import Pose
from streetbuild.simulation.street import Street

DRIFT_WAVELENGTHS_M = (150.0, 400.0)


@dataclass(frozen=True)
class Drive:
    true: list[Pose]
    reported: list[Pose]  # with no tilt and the default camera height, as most providers leave them out
    bias_m: tuple[float, float]


def drive(
    street: Street,
    seed: int,
    *,
    spacing_m: float = 8.0,
    bias_m: float | tuple[float, float] = 3.0,
    drift_m: float = 0.5,
    jitter_m: float = 0.2,
    heading_bias_deg: float = 0.0,
    heading_sd_deg: float = 1.0,
    tilt_sd_deg: float = 1.0,
    camera_height_m: float | None = None,
    backwards: bool = False,
) -> Drive:
    """One pass along the street. Reported is true plus a bias, a smooth drift and a jitter.

    `bias_m` is east and north, or a distance in a random direction. The other errors are standard deviations.
    """
    rng, way = np.random.default_rng(seed), -1 if backwards else 1
    along_m = way * np.arange(-street.length_m / 2 + rng.uniform(0, spacing_m), street.length_m / 2, spacing_m)
    count, direction_rad = len(along_m), rng.uniform(0, 2 * np.pi)
    bias = np.array(bias_m) if np.ndim(bias_m) else np.multiply(bias_m, [np.sin(direction_rad), np.cos(direction_rad)])
    phases = along_m[:, None] / rng.uniform(*DRIFT_WAVELENGTHS_M, 2) + rng.random(2)
    errors_m = bias + drift_m * np.sqrt(2) * np.sin(2 * np.pi * phases) + rng.normal(0, jitter_m, (count, 2))
    lane_m, usual_height_m = -way * rng.uniform(0.0, 0.8), rng.uniform(2.0, 2.9)
    height_m = usual_height_m if camera_height_m is None else camera_height_m
    true, reported = [], []
    for at_m, (east_error_m, north_error_m) in zip(along_m, errors_m.tolist(), strict=True):
        east_m, north_m = street.point(at_m, lane_m + rng.normal(0, 0.1))
        heading_deg = (street.bearing_deg + 180 * backwards + rng.normal(0, 1)) % 360
        true.append(
            Pose(east_m, north_m, heading_deg, rng.normal(0, tilt_sd_deg), rng.normal(0, tilt_sd_deg), height_m)
        )
        told_deg = (heading_deg + rng.normal(heading_bias_deg, heading_sd_deg)) % 360
        reported.append(Pose(east_m + east_error_m, north_m + north_error_m, told_deg))
    return Drive(true, reported, (float(bias[0]), float(bias[1])))
