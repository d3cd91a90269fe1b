"""Robust least squares over all of a block's poses at once."""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from streetbuild.alignment.matches import (
    ALTITUDE,
    EAST,
    HEADING,
    HEIGHT,
    NORTH,
    Matches,
    corner_matches,
    foot_matches,
    opening_matches,
)
from streetbuild.alignment.priors import DRIFT_M_PER_ROOT_M, JITTER_M, Priors
from streetbuild.alignment.survey import Survey

# Each round matches afresh: how far a corner may be from its facade end, and an opening from its twin, in metres.
_ROUNDS = ((0.5, None), (0.3, 0.9), (0.2, 0.5))
_STEPS_PER_ROUND = 3
_OUTLIER_SD = 2.0
_NUDGE = 1e-5
_PINNED_M = 0.02
_LARGEST_STEP = np.array([0.7, 0.7, 0.03, 0.3, 5.0])


def polish(
    survey: Survey, priors: Priors, position: np.ndarray, heading_rad: np.ndarray, stays: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The state that best explains the matches, from one that is right to about a metre; and its errors.

    An image that `stays` keeps its given position: a deck or a carport would pass for a corner, and pull it metres off.
    """
    count = len(position)
    given_heading = np.where(np.isnan(survey.heading_rad), heading_rad, survey.heading_rad)
    given = np.column_stack([survey.position, given_heading, priors.camera_height_m, np.zeros(count)])
    state = np.column_stack([position, heading_rad, given[:, HEIGHT:]])
    jitter_m = np.full(count, 2 * JITTER_M)
    pins = np.diag(np.outer(stays, np.isin(range(state.shape[1]), (EAST, NORTH))).ravel() / _PINNED_M**2)
    for doubt_m, gate_m in _ROUNDS:
        sights = [survey.sight(image, state[image, :2], state[image, HEADING]) for image in range(count)]
        matches = [corner_matches(survey, sights, doubt_m), foot_matches(survey, sights)]
        matches += opening_matches(survey, sights, state, gate_m) if gate_m else []
        precision = _prior_precision(priors, jitter_m)
        for step in range(_STEPS_PER_ROUND):
            # Altitudes start unknown, so a round's first step must not take their residuals for outliers.
            linear = [_linearise(match, state, _OUTLIER_SD * (1 if step else 2)) for match in matches]
            jacobian = sparse.vstack([part[0] for part in linear], "csr")
            information = (jacobian.T @ jacobian).toarray() + precision
            gradient = jacobian.T @ np.concatenate([part[1] for part in linear])
            gradient += (precision + pins) @ (state - given).ravel()
            factor = cho_factor(information + pins, check_finite=False)
            state -= np.clip(cho_solve(factor, gradient).reshape(state.shape), -_LARGEST_STEP, _LARGEST_STEP)
        # A frame that strays from its drive is allowed to, as a Student's t prior would allow it.
        strayed_m = (precision @ (state - given).ravel()).reshape(state.shape)[:, :2] * jitter_m[:, None] ** 2
        jitter_m = np.sqrt((2 * JITTER_M**2 + (strayed_m**2).sum(axis=1)) / 2)
    return state, np.sqrt(np.diag(cho_solve(cho_factor(information), np.eye(state.size)))).reshape(state.shape)


def _linearise(matches: Matches, state: np.ndarray, outlier_sd: float) -> tuple[sparse.coo_array, np.ndarray]:
    """The Jacobian and residuals, both weighted so that an outlier has no say."""
    poses = [state[images] for images in matches.images]
    residuals = matches.residuals(*poses)
    scale = np.sqrt(matches.weight) / (1 + (residuals / outlier_sd) ** 2)
    slopes, columns = [], []
    for pose, images in zip(poses, matches.images, strict=True):
        for parameter in range(state.shape[1]):
            pose[:, parameter] += _NUDGE
            slopes.append((matches.residuals(*poses) - residuals) * scale / _NUDGE)
            pose[:, parameter] -= _NUDGE
            columns.append(images * state.shape[1] + parameter)
    places = np.tile(np.arange(len(residuals)), len(slopes)), np.concatenate(columns)
    return sparse.coo_array((np.concatenate(slopes), places), (len(residuals), state.size)), residuals * scale


def _prior_precision(priors: Priors, jitter_m: np.ndarray) -> np.ndarray:
    """Along a drive each error is an offset that drifts, plus a jitter of each frame's own."""
    count = len(jitter_m)
    same_drive = np.isfinite(priors.apart_m)
    drift_length_m = 2 * (np.median(priors.position_sd_m) / DRIFT_M_PER_ROOT_M) ** 2
    position = np.outer(priors.position_sd_m, priors.position_sd_m) * np.exp(-priors.apart_m / drift_length_m)
    heading_sd = np.minimum(priors.heading_sd_rad, 1.0)
    covariances = {
        EAST: position + np.diag(jitter_m**2),
        NORTH: position + np.diag(jitter_m**2),
        HEADING: np.outer(heading_sd, heading_sd) * (same_drive + np.eye(count)) / 2,
        HEIGHT: np.outer(priors.camera_height_sd_m, priors.camera_height_sd_m) * same_drive + 0.03**2 * np.eye(count),
        ALTITUDE: 10.0**2 * np.eye(count),
    }
    precision = np.zeros((count, len(covariances), count, len(covariances)))
    for parameter, covariance in covariances.items():
        precision[:, parameter, :, parameter] = np.linalg.inv(covariance)
    return precision.reshape(count * len(covariances), -1)
