"""The ground: a sloping plane with roads, pavements, gardens and shadows on it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streetbuild.simulation.materials import colour, material
from streetbuild.simulation.textures import Bitmap, Texture, noise, pick, to_bytes
from streetbuild.simulation.weather import Weather

PER_M = 6
REACH_M = 64.0  # the map covers this much to each side of the street and past its ends


@dataclass(frozen=True)
class Ground:
    seed: int
    slope: float
    length_m: float
    road_half_m: float
    pavement_m: float
    paved: bool  # beyond the pavement too
    crossings_m: list[float]
    paths: list[np.ndarray]  # outlines
    shadows: list[np.ndarray]  # points, whose hull is in shade
    weather: Weather
    wild: bool = False  # rough grass, with bare patches

    def colours(self, along: np.ndarray, aside: np.ndarray, distance_m: np.ndarray) -> np.ndarray:
        plan, paving, soil = self._textures
        base = plan.colours(along + np.float32(self.length_m / 2 + REACH_M), aside + REACH_M, (PER_M, PER_M))
        slabs, grit = (texture.colours(along, aside, (40, 40)).astype(np.float32) for texture in (paving, soil))
        detail = grit + (slabs - grit) * (base[..., 3] / np.float32(255))
        # Detail fades with distance, before it would alias.
        gain = 1 + (detail / 128 - 1) / (1 + np.square(distance_m / 12))
        clear = np.exp(distance_m / np.float32(-self.weather.visibility_m))
        lit = cv2.multiply(cv2.cvtColor(base, cv2.COLOR_RGBA2RGB), cv2.merge([gain * clear] * 3), dtype=cv2.CV_8U)
        haze = cv2.merge([(1 - clear) * np.float32(channel) for channel in self.weather.haze])
        return cv2.add(lit, haze, dtype=cv2.CV_8U)

    @cached_property
    def _textures(self) -> tuple[Texture, Texture, Texture]:
        """The plan, whose fourth channel says where it is paved, and grey detail for paved and other ground."""
        rng = np.random.default_rng(self.seed)
        size_m = self.length_m + 2 * REACH_M, 2 * REACH_M
        size = round(size_m[0] * PER_M), round(size_m[1] * PER_M)
        plan, shade = np.empty((*size[::-1], 4), np.uint8), np.zeros(size[::-1], np.uint8)

        def pixels(points: np.ndarray) -> np.ndarray:
            return np.round((points * (1, -1) + np.divide(size_m, 2)) * PER_M).astype(np.int32)

        def fill(xs: tuple[float, float], ys: tuple[float, float], paint: list[float]) -> None:
            cv2.rectangle(plan, *pixels(np.column_stack([xs, ys])).tolist(), paint, -1)

        pavement = [*colour(rng, "grey", "grey", "grey", "sand", "asphalt").tolist(), 255]
        cobbled = rng.random() < 0.15
        road = [*(colour(rng, "brick") * 0.4 + 55 if cobbled else colour(rng, "asphalt")).tolist(), 255 * cobbled]
        plan[:] = pavement if self.paved else [*colour(rng, "leaf", "leaf", "leaf", "leaf", "sand", "wood"), 0]
        for path in self.paths:
            cv2.fillConvexPoly(plan, pixels(path), pavement)
        whole, kerb = (-size_m[0], size_m[0]), [*colour(rng, "grey", "white").tolist(), 0]
        for extra_m, paint in ((self.pavement_m, pavement), (0.2, kerb), (0, road)):
            half_m = self.road_half_m + extra_m
            fill(whole, (-half_m, half_m), paint)
            for x_m in self.crossings_m:
                fill((x_m - half_m, x_m + half_m), whole, paint)
        if rng.random() < 0.5:
            for x_m in np.arange(*whole, rng.uniform(5, 9)):
                fill((x_m, x_m + 2.5), (0, 0), [225, 225, 215, 0])
            for x_m in self.crossings_m:
                for y_m in np.arange(0.3 - self.road_half_m, self.road_half_m - 0.5):
                    fill((x_m + 7, x_m + 10), (y_m, y_m + 0.35), [225, 225, 215, 0])
        for points in self.shadows:
            cv2.fillConvexPoly(shade, cv2.convexHull(pixels(points)), 255)
        in_sun = self.weather.light_on(np.array([[0, 0, 1.0]]))[0].mean()
        gain = in_sun + cv2.blur(shade, (3, 3)) * np.float32((self.weather.skylight.mean() - in_sun) / 255)
        gain *= 1 + rng.uniform(0.02, 0.08) * noise(rng, size, (size[0] // 40, size[1] // 40), 3)
        plan[..., :3] = to_bytes(plan[..., :3] * (gain * rng.uniform(0.7, 0.95))[..., None])
        paving = material(rng, pick(rng, ["stone", "tiles", "brick", "panels", "render"]), (128,))
        grit = 128 + noise(rng, (256, 256), (32, 32), 4) * rng.uniform(2, 7) + rng.normal(0, 8, (256, 256))
        if self.wild:
            grit = 128 + (grit - 128) * rng.uniform(1, 3)
            worn = np.clip(noise(rng, size, (size[0] // 25, size[1] // 25), 4) - rng.uniform(-0.5, 1.5), 0, 1)
            worn = (worn * (plan[..., 3] == 0))[..., None]
            plan[..., :3] = plan[..., :3] + worn * (colour(rng, "sand", "wood", "leaf") * 0.6 - plan[..., :3])
            paving = material(rng, "render", (128,)) if rng.random() < 0.8 else paving
        return Texture(Bitmap(lambda: plan), *size_m), paving, Texture(Bitmap(lambda: grit), 5, 5, repeats=True)
