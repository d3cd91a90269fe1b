"""Pieces of real photos that a simulated street may use in place of drawn ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streetbuild.classes import Pixel

STOREY_M = 3.2


@dataclass(frozen=True)
class Assets:
    """Cut-outs are RGBA uint8, cropped tight. Whatever is left empty is drawn instead."""

    windows: Sequence[np.ndarray] = ()
    doors: Sequence[np.ndarray] = ()
    shops: Sequence[np.ndarray] = ()
    cars: Sequence[np.ndarray] = ()
    plants: Sequence[np.ndarray] = ()
    facades: Sequence[tuple[np.ndarray, np.ndarray]] = ()  # rectified RGB, and its map of Pixel labels


def facade_size_m(labels: np.ndarray) -> tuple[float, float]:
    """A real facade's width and height, taking its rows of windows to be a storey apart."""
    rows, columns = labels.shape
    glazed = (labels == Pixel.WINDOW).mean(axis=1)
    starts = np.flatnonzero(np.diff((glazed > 0.35 * glazed.max()).astype(int)) > 0)
    pitches = np.diff(starts)
    pitches = pitches[pitches > rows / 14]  # closer rows are transoms or mezzanines
    storeys = rows / np.median(pitches) if len(pitches) else 3.0
    height_m = STOREY_M * float(np.clip(storeys, 2, 9))
    return height_m * columns / rows, height_m
