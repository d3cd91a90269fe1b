"""Pictures that are painted on first use and sampled at the resolution that a view needs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.random import Generator

type Colour = np.ndarray | Sequence[float]
type Density = tuple[float, float]  # pixels for each metre across and up


def pick[T](rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def new_seed(rng: Generator) -> int:
    return int(rng.integers(2**62))


def noise(rng: Generator, size: tuple[int, int], cells: tuple[int, int], octaves: int = 1) -> np.ndarray:
    """Smooth noise with a spread of about 1. Size and cells are (across, down)."""
    total = np.zeros(size[::-1], np.float32)
    for octave in range(octaves):
        grid = rng.standard_normal((cells[1] << octave, cells[0] << octave), np.float32)
        total += cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC) * 0.55**octave
    return total


def to_bytes(image: np.ndarray) -> np.ndarray:
    return np.clip(image, 0, 255).astype(np.uint8)


class Bitmap:
    """RGB, or RGBA with the colours multiplied by alpha so that shrinking leaves no fringe."""

    def __init__(self, paint: Callable[[], np.ndarray]) -> None:
        self._paint = paint
        self._levels: dict[tuple[int, int], np.ndarray] = {}

    @classmethod
    def drawn(cls, painter: Callable[..., np.ndarray], rng: Generator, *args: Any, seed: int | None = None) -> Bitmap:
        """The painter gets its own generator, so that the order in which views ask for bitmaps changes nothing."""
        own_seed = new_seed(rng) if seed is None else seed
        return cls(lambda: painter(np.random.default_rng(own_seed), *args))

    @classmethod
    def cut_out(cls, rgba: np.ndarray) -> Bitmap:
        return cls(lambda: cv2.cvtColor(np.ascontiguousarray(rgba), cv2.COLOR_RGBA2mRGBA))

    @cached_property
    def image(self) -> np.ndarray:
        return to_bytes(self._paint())

    def shrunk(self, width: float, height: float) -> np.ndarray:
        """Halved along each axis for as long as it keeps about the size asked for."""
        rows, columns = self.image.shape[:2]
        size = _halved(columns, width), _halved(rows, height)
        if size not in self._levels:
            self._levels[size] = cv2.resize(self.image, size, interpolation=cv2.INTER_AREA)
        return self._levels[size]


def _halved(size: int, wanted: float) -> int:
    return max(1, size >> max(0, math.floor(math.log2(size / max(wanted, 0.5)) + 0.4)))


class Paint(Protocol):
    """What covers a surface. Positions are float32 metres from its origin."""

    def colours(self, across: np.ndarray, up: np.ndarray, density: Density) -> np.ndarray: ...

    def labels(self, across: np.ndarray, up: np.ndarray) -> np.ndarray | None: ...


@dataclass(frozen=True, eq=False)
class Texture:
    bitmap: Bitmap
    width_m: float
    height_m: float
    repeats: bool = False
    label_map: np.ndarray | None = None

    def colours(self, across: np.ndarray, up: np.ndarray, density: Density) -> np.ndarray:
        image = self.bitmap.shrunk(self.width_m * density[0], self.height_m * density[1])
        return self._look_up(image, across, up, cv2.INTER_LINEAR)

    def labels(self, across: np.ndarray, up: np.ndarray) -> np.ndarray | None:
        return None if self.label_map is None else self._look_up(self.label_map, across, up, cv2.INTER_NEAREST)

    def _look_up(self, image: np.ndarray, across: np.ndarray, up: np.ndarray, interpolation: int) -> np.ndarray:
        x, y = across * np.float32(1 / self.width_m), up * np.float32(1 / self.height_m)
        if self.repeats:
            x -= np.floor(x)
            y -= np.floor(y)
        rows, columns = image.shape[:2]
        x, y = x * columns - 0.5, rows - 0.5 - y * rows
        return cv2.remap(image, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)


def plain(colour: Colour, alpha: float | None = None) -> Texture:
    pixel = np.asarray(colour, float) if alpha is None else np.append(colour, 255.0) * alpha
    return Texture(Bitmap(lambda: pixel.reshape(1, 1, -1)), 1.0, 1.0)


def over(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Lay multiplied RGBA on RGB."""
    showing = cv2.cvtColor(255 - above[..., 3], cv2.COLOR_GRAY2RGB)
    return cv2.add(cv2.multiply(below, showing, scale=1 / 255), cv2.cvtColor(above, cv2.COLOR_RGBA2RGB))
