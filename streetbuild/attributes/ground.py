"""The ground around one camera, from the wall feet that it sees."""

from dataclasses import dataclass

import numpy as np

from streetbuild.attributes.estimate import Estimate, weighted_quantile
from streetbuild.classes import Pixel
from streetbuild.geometry.bearings import column_angles, direction_of
from streetbuild.geometry.visibility import Sight

_FARTHEST_M = 45.0
_STEEPEST_SLOPE = 0.1
_SLOPE_SD = 0.015
_KERB_SD_M = 0.11  # between the road and the ground beside it


@dataclass(frozen=True)
class GroundPlane:
    """Height relative to the camera. It takes up what tilt is left in the image, as well as the street's slope."""

    coefficients: np.ndarray  # at the camera, then per metre east and north of it
    covariance: np.ndarray
    misfit: float  # of wall feet from the plane, as a share of the camera's height: the map's error in range

    def at(self, offset: np.ndarray) -> Estimate:
        terms = np.array([1.0, *offset])
        uneven_m = self.misfit * abs(self.coefficients[0]) + 0.002 * np.hypot(*offset)
        return Estimate(terms @ self.coefficients, np.sqrt(terms @ self.covariance @ terms + uneven_m**2))


def fit_ground(profile: np.ndarray, sight: Sight, camera_height: Estimate) -> GroundPlane:
    camera_height_m = camera_height.value
    grounded = np.isfinite(profile["foot"]) & (profile["below_foot"] == Pixel.GROUND) & (sight.range_m < _FARTHEST_M)
    rise_m = np.minimum(sight.range_m, _FARTHEST_M) * np.tan(profile["foot"]) + camera_height_m
    grounded &= np.abs(rise_m) < 0.5 + _STEEPEST_SLOPE * sight.range_m
    range_m = sight.range_m[grounded]
    offset = direction_of(column_angles(len(profile))[grounded] + sight.heading_rad) * range_m[:, None]
    terms, up_m = np.column_stack([np.ones(len(offset)), offset]), range_m * np.tan(profile["foot"][grounded])
    # The columns of one wall share its errors, so together they weigh as one reading.
    _, wall, columns = np.unique(sight.face[grounded], return_inverse=True, return_counts=True)
    share = np.where(profile["open_level"][grounded] > 0.01, 0.2, 1) / np.maximum(columns[wall], 25)
    # Far off, a hedge or a rise in the ground passes for a wall's foot.
    sd_m = 0.03 + 0.004 * range_m + 0.03 * np.maximum(range_m - 25, 0)
    # A foot that wanders up and down along its wall is steps, bicycles or shadow.
    wander_m = np.abs(np.diff(up_m, append=up_m[-1:])) * (np.diff(wall, append=wall[-1:]) == 0)
    sd_m = np.hypot(sd_m, 0.3 * np.bincount(wall, np.minimum(wander_m, 0.3))[wall] / np.sqrt(1 + columns[wall] / 25))

    expected = np.array([-camera_height_m, 0, 0])
    prior = np.diag(1 / np.array([np.hypot(_KERB_SD_M, camera_height.sd), _SLOPE_SD, _SLOPE_SD]) ** 2)
    coefficients = expected
    for tolerance in (5, 3, 2, 2):
        weighted = terms.T * share / (sd_m * (1 + ((up_m - terms @ coefficients) / (tolerance * sd_m)) ** 2)) ** 2
        covariance = np.linalg.inv(weighted @ terms + prior)
        coefficients = covariance @ (weighted @ up_m + prior @ expected)
    # One imagined wall of typical misfit stands in where few feet are seen.
    misfits_m = np.append(np.abs(up_m - terms @ coefficients), 0.15)
    misfit_m = weighted_quantile(misfits_m, np.append(share / sd_m, 1 / 0.07))
    return GroundPlane(coefficients, covariance, float(np.clip(misfit_m / camera_height_m, 0.005, 0.1)))
