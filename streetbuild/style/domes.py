"""The two tests that name a dome before its texture is looked at (Shalunts, Haxhimusa and Sablatnig, 2012)."""

import cv2
import numpy as np

# (Cb from, to], (Cr from, to]. Gold runs from white to dark brown, so brightness is left out.
GOLD = ((31, 100, 134, 202), (100, 110, 131, 142), (110, 115, 126, 137), (115, 120, 124, 130))
LEAST_GOLDEN_SHARE = 0.5


def golden(picture: np.ndarray) -> np.ndarray:
    _, cr, cb = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb))
    return np.any([(cb > cb0) & (cb <= cb1) & (cr > cr0) & (cr <= cr1) for cb0, cb1, cr0, cr1 in GOLD], axis=0)


def dome_by_shape_or_colour(picture: np.ndarray, mask: np.ndarray) -> str | None:
    if mask.any(axis=0).sum() > mask.any(axis=1).sum():
        return "islamic"
    return "russian" if golden(picture)[mask].mean() >= LEAST_GOLDEN_SHARE else None
