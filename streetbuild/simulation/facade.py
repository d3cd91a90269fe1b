"""The paint of one wall: a material with rectangles on it, whose labels are exact at any distance."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streetbuild.classes import Pixel
from streetbuild.simulation.materials import TILE_M
from streetbuild.simulation.textures import Bitmap, Density, Texture, noise, over

MOST_TEXELS = 1_500_000


@dataclass(frozen=True)
class Patch:
    """A row of equal rectangles, in metres from the wall's origin."""

    lefts_m: Sequence[float] | np.ndarray
    bottom_m: float
    width_m: float
    height_m: float
    paint: Texture | Bitmap  # a bitmap is stretched over each rectangle
    label: Pixel | None = None


class Facade:
    def __init__(
        self, width_m: float, height_m: float, material: Texture, lay_out: Callable[[], list[Patch]], seed: int
    ) -> None:
        self._width_m, self._height_m, self._material = width_m, height_m, material
        self._lay_out, self._seed = lay_out, seed
        self._paintings: dict[int, Texture] = {}

    def colours(self, across: np.ndarray, up: np.ndarray, density: Density) -> np.ndarray:
        finest = math.floor(math.log2(MOST_TEXELS / (self._width_m * self._height_m)) / 2)
        per_m = 2 ** max(3, min(math.ceil(math.log2(max(density)) - 0.3), finest, 7))
        if per_m not in self._paintings:
            self._paintings[per_m] = self._paint(per_m)
        return self._paintings[per_m].colours(across, up, density)

    def labels(self, across: np.ndarray, up: np.ndarray) -> np.ndarray:
        across_edges, up_edges, cells = self._cells
        return cells[np.searchsorted(up_edges, up), np.searchsorted(across_edges, across)]

    @cached_property
    def _patches(self) -> list[Patch]:
        return [patch for patch in self._lay_out() if len(patch.lefts_m)]

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The wall cut along every rectangle's sides, with a label for each cell."""
        boxes = [
            (patch.label, (left, left + patch.width_m), (patch.bottom_m, patch.bottom_m + patch.height_m))
            for patch in self._patches
            if patch.label is not None
            for left in patch.lefts_m
        ]
        across, up = np.unique([box[1] for box in boxes]), np.unique([box[2] for box in boxes])
        cells = np.full((len(up) + 1, len(across) + 1), Pixel.WALL, np.uint8)
        for label, sides, ends in boxes:
            cells[slice(*up.searchsorted(ends) + 1), slice(*across.searchsorted(sides) + 1)] = label
        return across.astype(np.float32), up.astype(np.float32), cells

    def _paint(self, per_m: int) -> Texture:
        rows, columns = math.ceil(self._height_m * per_m), math.ceil(self._width_m * per_m)
        side = round(TILE_M * per_m)
        tile = cv2.resize(self._material.bitmap.image, (side, side), interpolation=cv2.INTER_AREA)
        # Row 0 is the wall's foot until the end.
        canvas = np.tile(tile, (rows // side + 1, columns // side + 1, 1))[:rows, :columns].copy()
        across, up = ((np.arange(count, dtype=np.float32) + 0.5) / per_m for count in (columns, rows))
        for patch in self._patches:
            x, x_at, x_cover = _covered(across, np.asarray(patch.lefts_m), patch.width_m, per_m)
            y, y_at, y_cover = _covered(up, np.array([patch.bottom_m]), patch.height_m, per_m)
            if len(x) and len(y):
                paint = patch.paint
                texture = Texture(paint, patch.width_m, patch.height_m) if isinstance(paint, Bitmap) else paint
                x_grid, y_grid = np.meshgrid(x_at, y_at)
                layer = texture.colours(x_grid, y_grid, (per_m, per_m))
                if layer.shape[2] == 3:
                    layer = cv2.cvtColor(layer, cv2.COLOR_RGB2RGBA)
                layer = cv2.multiply(layer, cv2.merge([np.outer(y_cover, x_cover)] * 4), dtype=cv2.CV_8U)
                band = canvas[y[0] : y[-1] + 1]
                band[:, x] = over(band.take(x, axis=1), layer)
        stained = cv2.multiply(canvas, cv2.resize(self._stains(), (columns, rows)), scale=1 / 200)[::-1]
        return Texture(Bitmap(lambda: stained), columns / per_m, rows / per_m)

    def _stains(self) -> np.ndarray:
        """Blotches, rain streaks, and at times the shadow of a building opposite. 200 changes nothing."""
        rng = np.random.default_rng(self._seed)
        dirt = rng.uniform(0, 1) ** 2
        shade = 1 + dirt * (0.08 * noise(rng, (96, 96), (4, 4), 3) + 0.04 * noise(rng, (96, 96), (48, 5)))
        up, across = np.mgrid[0:1:96j, -0.5:0.5:96j]
        shade *= 1 - rng.uniform(0, 0.2) * (1 - up)
        if rng.random() < 0.12:
            shade[up < rng.uniform(0.2, 0.8) + across * rng.normal(0, 0.4)] *= rng.uniform(0.5, 0.8)
        return cv2.cvtColor(np.clip(shade * 200, 0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def _covered(
    centres_m: np.ndarray, starts_m: np.ndarray, length_m: float, per_m: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The texels that some spans touch, where each lies in its span, and how much of it the span covers."""
    offsets = centres_m[:, None] - starts_m.astype(np.float32)
    cover = np.minimum(offsets * per_m + 0.5, np.float32(length_m * per_m)) - np.maximum(offsets * per_m - 0.5, 0)
    span = cover.argmax(axis=1)
    texels = np.flatnonzero(cover.max(axis=1) > 0)
    return texels, offsets[texels, span[texels]], cover[texels, span[texels]]
