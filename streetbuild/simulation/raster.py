"""Draws flat surfaces through any lens, by meeting each pixel's ray with their planes."""

from collections.abc import Iterator

import cv2
import numpy as np

from streetbuild.simulation.surfaces import Surface
from streetbuild.simulation.textures import over
from streetbuild.simulation.weather import Weather

TILE = 16  # pixels. A surface is tried only on tiles that it may touch, which holds at the seam and the zenith too.
STRIP_TILES = 24
type Box = tuple[slice, slice]


class Raster:
    """The buffers of one picture. Rays and the camera are in the street's frame."""

    def __init__(self, rays: np.ndarray, camera: np.ndarray, pixels_per_radian: float) -> None:
        self.rays, self.camera, self._pixels_per_radian = rays, camera, pixels_per_radian
        shape = rays.shape[:2]
        self.rgb, self.classes = np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint8)
        self.nearness = np.zeros(shape, np.float32)  # one over the distance
        self.surface = np.full(shape, -1, np.int32)
        rows, columns = (np.minimum(np.arange(0, size, TILE) + TILE // 2, size - 1) for size in shape)
        self._tiles = len(rows), len(columns)
        self._tile_rays = rays[np.ix_(rows, columns)].reshape(-1, 3).T.copy()
        self._tile_rad = 0.9 * TILE / pixels_per_radian

    def prepare(self, surfaces: list[Surface], weather: Weather) -> np.ndarray:
        """Works out every surface's view at once. Returns those that may show, nearest first."""
        self._surfaces = surfaces
        origin, across, up = np.array([surface.axes for surface in surfaces]).transpose(1, 0, 2)
        left, right, bottom, top = np.array([surface.bounds for surface in surfaces]).T[..., None]
        kinds = np.array([surface.kind for surface in surfaces])
        turns = kinds == "billboard"
        origin = origin - self.camera
        pivot = origin + across * (left + right) / 2
        across[turns] = _unit(np.cross(pivot[turns], (0, 0, 1)))
        origin = pivot - across * (left + right) / 2
        normal = np.cross(across, up)
        offset, x, y = (np.sum(origin * axis, axis=1, keepdims=True) for axis in (normal, across, up))
        closest = origin + across * np.clip(-x, left, right) + up * np.clip(-y, bottom, top)
        self._distances_m = np.maximum(np.linalg.norm(closest, axis=1), 0.05)
        scale = self._pixels_per_radian / self._distances_m
        foreshortening = [np.linalg.norm(np.cross(axis, _unit(closest)), axis=1) for axis in (across, up)]
        self._densities = (np.maximum(foreshortening, 0.03) * scale).T.tolist()
        # A ray times this gives its nearness, and its place on the paint times that nearness.
        plane = normal / np.where(np.abs(offset) < 1e-6, 1e-6, offset)
        self._maps = np.stack([plane, across - x * plane, up - y * plane], axis=1)

        places = (left, bottom), (right, bottom), (right, top), (left, top)
        corners = _unit(np.stack([origin + across * a + up * b for a, b in places], axis=1))
        fences = _unit(np.cross(corners, np.roll(corners, -1, axis=1))) * np.sign(offset)[..., None]
        middle = _unit(corners.sum(axis=1, keepdims=True))
        radius = np.arccos(np.clip(np.sum(corners * middle, axis=2).min(axis=1), -1, 1))
        self._fences = np.concatenate([fences, middle], axis=1).astype(np.float32)
        self._limits = np.full((len(surfaces), 5, 1), -self._tile_rad, np.float32)
        self._limits[:, 4, 0] = np.where(radius < 1.4, np.cos(radius + self._tile_rad), -1)

        light = weather.light_on(normal * -np.sign(offset))
        light[turns] = weather.skylight + weather.sunlight * 0.55
        clear = np.exp(-self._distances_m / weather.visibility_m)[:, None]
        self._gains, self._hazes = light * clear, weather.haze * (1 - clear)
        shows = ((offset[:, 0] < 0) | np.isin(kinds, ("card", "cover"))) & (radius * self._pixels_per_radian > 0.6)
        # A narrow view leaves out most of a street.
        axis = _unit(self._tile_rays.mean(axis=1))
        reach_rad = np.arccos(np.clip(axis @ self._tile_rays, -1, 1)).max() + self._tile_rad
        shows &= (
            (np.arccos(np.clip(middle[:, 0] @ axis, -1, 1)) < reach_rad + radius) | (radius > 1.4) | (reach_rad > 1.4)
        )
        order = np.argsort(self._distances_m, kind="stable")
        return order[shows[order]]

    def draw(self, index: int) -> None:
        for box in self._boxes(index):
            if self.nearness[box].min() * self._distances_m[index] <= 1:
                self._draw_in(index, box)

    def _boxes(self, index: int) -> Iterator[Box]:
        touched = (self._fences[index] @ self._tile_rays >= self._limits[index]).all(axis=0).reshape(self._tiles)
        columns = np.flatnonzero(touched.any(axis=0))
        while len(columns):
            count = columns.searchsorted(columns[0] + STRIP_TILES)
            first, last, columns = columns[0], columns[count - 1] + 1, columns[count:]
            rows = np.flatnonzero(touched[:, first:last].any(axis=1))
            yield slice(rows[0] * TILE, (rows[-1] + 1) * TILE), slice(first * TILE, last * TILE)

    def _draw_in(self, index: int, box: Box) -> None:
        surface = self._surfaces[index]
        nearness, across, up = cv2.split(cv2.transform(self.rays[box], self._maps[index]))
        distance = 1 / np.maximum(nearness, np.float32(1e-4))
        across *= distance
        up *= distance
        left, right, bottom, top = map(np.float32, surface.bounds)
        hit = (nearness > self.nearness[box]) & (across >= left) & (across <= right) & (up >= bottom) & (up <= top)
        if surface.outline is not None:
            corners = surface.outline.tolist()
            for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
                if abs(x1 - x0) > 1e-6 and abs(y1 - y0) > 1e-6:  # the bounds have seen to the other sides
                    hit &= (x1 - x0) * (up - y0) >= (y1 - y0) * (across - x0)
        x, y, width, height = cv2.boundingRect(hit.view(np.uint8))
        if not width:
            return
        crop = slice(y, y + height), slice(x, x + width)
        hit, across, up = hit[crop], across[crop].clip(left, right), up[crop].clip(bottom, top)
        labels = None
        if surface.kind != "label":
            colours = surface.paint.colours(across, up, self._densities[index])
            hit = self._lay(index, self.rgb[box][crop], colours, hit)
            labels = surface.paint.labels(across, up)
        np.copyto(self.classes[box][crop], np.uint8(surface.label) if labels is None else labels, where=hit)
        np.copyto(self.nearness[box][crop], nearness[crop], where=hit)
        np.copyto(self.surface[box][crop], index, where=hit)

    def _lay(self, index: int, target: np.ndarray, colours: np.ndarray, hit: np.ndarray) -> np.ndarray:
        """Lights the colours and lays them on the picture. Returns where they hide most of what was there."""
        if colours.shape[2] == 3:
            lit = cv2.transform(colours, np.column_stack([np.diag(self._gains[index]), self._hazes[index]]))
            cv2.copyTo(lit, hit.view(np.uint8), target)
            return hit
        lighting = np.diag([*self._gains[index], 1])
        lighting[:3, 3] = self._hazes[index] / 255
        cv2.copyTo(over(target, cv2.transform(colours, lighting)), hit.view(np.uint8), target)
        return hit & (colours[..., 3] > 127)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
