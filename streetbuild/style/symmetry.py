"""Upright axes of bilateral symmetry, found as Loy and Eklundh (2006) do: by matching features to mirrored ones."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

MOST_FEATURES = 1200
MATCHES_PER_FEATURE = 3  # a facade repeats itself, so the true partner is often not the best match
MOST_TILT_DEG = 12.0
LEAST_PAIRS = 3.0


def symmetry_axes(grey: np.ndarray) -> np.ndarray:
    """The axes' columns, the strongest first."""
    width, sift = grey.shape[1], cv2.SIFT_create(MOST_FEATURES, contrastThreshold=0.02)
    found = np.unique([(*point.pt, point.size) for point in sift.detect(grey)], axis=0)
    if len(found) <= MATCHES_PER_FEATURE:
        return np.empty(0, int)
    # Buildings stand upright, so every feature is described upright, which tells more of them apart.
    plain = sift.compute(grey, [cv2.KeyPoint(x, y, size, 0) for x, y, size in found])[1]
    mirrored = sift.compute(cv2.flip(grey, 1), [cv2.KeyPoint(width - 1 - x, y, size, 0) for x, y, size in found])[1]
    matches = cv2.BFMatcher().knnMatch(plain, mirrored, k=MATCHES_PER_FEATURE)
    one, other = found[np.array([(match.queryIdx, match.trainIdx) for best in matches for match in best]).T]

    across, down, _ = np.abs(one - other).T
    level = (across > 3) & (down <= across * np.tan(np.radians(MOST_TILT_DEG)))
    same_size = np.exp(-2 * np.abs(one[:, 2] - other[:, 2]) / (one[:, 2] + other[:, 2]))
    middles = np.round((one[:, 0] + other[:, 0]) / 2).astype(int)
    spread = width / 150
    votes = gaussian_filter1d(np.bincount(middles, level * same_size, width), spread) * spread * np.sqrt(2 * np.pi)
    peaks, _ = find_peaks(votes, height=LEAST_PAIRS, distance=max(width // 25, 1))
    return peaks[np.argsort(-votes[peaks], kind="stable")]
