"""Directions on the ground, and the columns that divide the horizon."""

import numpy as np


def column_angles(columns: int) -> np.ndarray:
    """The middle of each of `columns` equal steps round the horizon, in radians from straight ahead."""
    return (np.arange(columns) + 0.5) * (2 * np.pi / columns) - np.pi


def column_of(azimuth_rad: np.ndarray, columns: int) -> np.ndarray:
    return np.floor((azimuth_rad + np.pi) * (columns / (2 * np.pi))).astype(int) % columns


def bearing_of(offset: np.ndarray) -> np.ndarray:
    return np.arctan2(offset[..., 0], offset[..., 1])


def direction_of(bearing_rad: np.ndarray) -> np.ndarray:
    return np.stack([np.sin(bearing_rad), np.cos(bearing_rad)], axis=-1)
