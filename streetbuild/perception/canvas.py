"""A decoded picture, wherever its pixels are kept."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from streetbuild.geometry.camera import Lens
from streetbuild.geometry.rectify import Rays, resample


class Canvas(Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    def shrunk(self, width: int, height: int) -> Canvas: ...

    def resampled(self, lens: Lens, rays: Rays, width: int, height: int) -> np.ndarray:
        """As `geometry.rectify.resample`."""

    def sampled(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The colours at two-dimensional arrays of columns and rows. Columns wrap."""


@dataclass(frozen=True)
class HostCanvas:
    rgb: np.ndarray

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]

    def shrunk(self, width: int, height: int) -> HostCanvas:
        return HostCanvas(cv2.resize(self.rgb, (width, height), interpolation=cv2.INTER_AREA))

    def resampled(self, lens: Lens, rays: Rays, width: int, height: int) -> np.ndarray:
        return resample(self.rgb, lens, rays, width, height)

    def sampled(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return cv2.remap(self.rgb, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
