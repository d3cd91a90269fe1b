"""What stands between the camera and the buildings."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from streetbuild.classes import Pixel
from streetbuild.simulation import openings, plants
from streetbuild.simulation.assets import Assets
from streetbuild.simulation.designs import CUT_OUT_SHARE
from streetbuild.simulation.materials import colour, wall_material
from streetbuild.simulation.surfaces import Site
from streetbuild.simulation.textures import Bitmap, Colour, Texture, noise, pick, plain

# Outlines from the rear bumper over the roof to the front one, as shares of the length and the height.
CAR = (0, 0.2), (0.01, 0.6), (0.1, 0.66), (0.22, 0.98), (0.58, 1), (0.74, 0.66), (0.98, 0.54), (1, 0.2)
VAN = (0, 0.15), (0, 0.6), (0.01, 0.65), (0.03, 0.98), (0.74, 1), (0.87, 0.6), (0.99, 0.48), (1, 0.15)


class Props:
    """A street's few plants and its season, shared by everything that is placed in it."""

    def __init__(self, rng: Generator, assets: Assets) -> None:
        self._rng, self._assets = rng, assets
        bare_share, leaves = pick(rng, [0, 0, 0.15, 0.9]), pick(rng, [["leaf"], ["leaf"], ["leaf", "autumn"]])
        self._trees = [
            Bitmap.drawn(plants.tree, rng, None if rng.random() < bare_share else colour(rng, *leaves))
            for _ in range(4)
        ]
        self._conifer = Bitmap.drawn(plants.bush, rng, colour(rng, "leaf") * 0.7, True)
        self._bushes = [Bitmap.drawn(plants.bush, rng, colour(rng, *leaves)) for _ in range(3)]
        self._hedge = Bitmap.drawn(plants.hedge, rng, colour(rng, "leaf") * 0.85)

    def palm(self, site: Site, height_m: float) -> None:
        bitmap = Bitmap.drawn(plants.palm, self._rng, colour(self._rng, "leaf"))
        _stand(site, bitmap, min(height_m * 0.6, 4.5), height_m, Pixel.VEGETATION)

    def boat(self, site: Site) -> None:
        length_m = self._rng.uniform(4.5, 7.5)
        hull = Texture(Bitmap.drawn(_boat_side, self._rng), length_m, 2.2)
        site.sheet((-length_m / 2, 0, 0), (0, length_m, 0, 2.2), hull, Pixel.OBJECT, "card")

    def tree(self, site: Site, height_m: float) -> None:
        rng = self._rng
        if self._assets.plants and rng.random() < 0.3:
            _cut_out(site, pick(rng, self._assets.plants), height_m * 0.7, 9, Pixel.VEGETATION)
        elif rng.random() < 0.1:
            _stand(site, self._conifer, height_m * 0.45, height_m, Pixel.VEGETATION)
        else:
            _stand(site, pick(rng, self._trees), height_m * rng.uniform(0.75, 1.1), height_m, Pixel.VEGETATION)

    def bush(self, site: Site, tallest_m: float = 2.0) -> None:
        rng = self._rng
        height_m = rng.uniform(0.5, tallest_m)
        if self._assets.plants and rng.random() < 0.5:
            _cut_out(site, pick(rng, self._assets.plants), height_m, 3, Pixel.VEGETATION)
        else:
            _stand(site, pick(rng, self._bushes), height_m * rng.uniform(1, 1.8), height_m, Pixel.VEGETATION)

    def boundary(self, site: Site, length_m: float) -> None:
        """A hedge, a fence or a garden wall, along the site's x axis."""
        rng = self._rng
        height_m, kind = rng.uniform(0.7, 1.7), pick(rng, ["hedge", "hedge", "fence", "fence", "wall"])
        if kind == "wall":
            paint = wall_material(rng, "brick", "stone", "render")
            site.box((0, length_m), (0, 0.25), (-1, height_m * 0.7), paint, Pixel.OBJECT, "flrbu")
            return
        bars = Bitmap.drawn(openings.railing, rng, colour(rng, "white", "wood", "black", "grey"), rng.uniform(0.1, 0.9))
        bitmap, label = (self._hedge, Pixel.VEGETATION) if kind == "hedge" else (bars, Pixel.OBJECT)
        texture = Texture(bitmap, height_m * 2.2, height_m, repeats=True)
        across = np.array([length_m, 0, site.ground_m(length_m, 0)])
        across /= np.linalg.norm(across)
        up = -across[2], 0, across[0]
        site.sheet(
            (0, 0, 0), (0, length_m, -0.1, height_m * 0.99), texture, label, "card", across=across.tolist(), up=up
        )

    def car(self, site: Site) -> None:
        rng = self._rng
        if self._assets.cars and rng.random() < CUT_OUT_SHARE:
            _cut_out(site, pick(rng, self._assets.cars), rng.uniform(1.4, 1.9), 4.8, Pixel.OBJECT)
            return
        van = rng.random() < 0.08
        length_m, height_m = (rng.uniform(4.8, 6), rng.uniform(1.9, 2.6)) if van else (rng.uniform(3.7, 4.8), 1.5)
        body, outline = colour(rng, "white", "black", "black", "grey", "grey", "strong"), VAN if van else CAR
        side = Texture(Bitmap.drawn(_car_side, rng, body, van), length_m, height_m)
        for y_m in (-0.85, 0.85):
            site.sheet((-length_m / 2, y_m, 0), (0, length_m, 0, height_m), side, Pixel.OBJECT, "card")
        shell, glass = plain(body), plain(colour(rng, "black") + 15)
        corners = [((x - 0.5) * length_m, z * height_m) for x, z in outline]
        for panel, ((x0, z0), (x1, z1)) in enumerate(pairwise(corners)):
            quad = [(x0, 0.85, z0), (x0, -0.85, z0), (x1, -0.85, z1), (x1, 0.85, z1)]
            site.polygon(quad, glass if panel == 4 or (panel == 2 and not van) else shell, Pixel.OBJECT)

    def pole(self, site: Site, height_m: float) -> None:
        rng = self._rng
        paint, half_m = plain(colour(rng, "black", "grey", "wood")), rng.uniform(0.04, 0.12)
        site.sheet((0, 0, 0), (-half_m, half_m, -0.3, height_m), paint, Pixel.OBJECT, "billboard")
        if height_m > 5:
            site.box((-0.06, 0.06), (-1.2, 0.5), (height_m - 0.3, height_m - 0.2), paint, Pixel.OBJECT)
        else:
            sign = plain(colour(rng, "strong", "white"))
            site.sheet((0, 0, 0), (-0.3, 0.3, height_m, height_m + 0.6), sign, Pixel.OBJECT, "billboard")

    def wire(self, site: Site, length_m: float, height_m: float) -> None:
        texture = Texture(Bitmap.drawn(_wires, self._rng), length_m, 1.2)
        rise_m = site.ground_m(length_m, 0)
        corners = [(0, 0, height_m - 1.2), (length_m, 0, height_m - 1.2 + rise_m)]
        site.polygon([*corners, (length_m, 0, height_m + rise_m), (0, 0, height_m)], texture, Pixel.OBJECT, "card")

    def bin(self, site: Site) -> None:
        paint, height_m = plain(colour(self._rng, "black", "strong", "grey")), self._rng.uniform(0.7, 1.3)
        site.box((0, self._rng.uniform(0.3, 1)), (0, 0.55), (-0.2, height_m), paint, Pixel.OBJECT, "flrbu")


def _stand(site: Site, bitmap: Bitmap, width_m: float, height_m: float, label: Pixel) -> None:
    paint = Texture(bitmap, width_m, height_m)
    site.sheet((-width_m / 2, 0, -0.05), (0, width_m, 0, height_m), paint, label, "billboard")


def _cut_out(site: Site, rgba: np.ndarray, height_m: float, widest_m: float, label: Pixel) -> None:
    aspect = rgba.shape[1] / rgba.shape[0]
    height_m = min(height_m, widest_m / aspect)
    _stand(site, Bitmap.cut_out(rgba), height_m * aspect, height_m, label)


def _car_side(rng: Generator, body: Colour, van: bool) -> np.ndarray:
    def pixels(shares: Sequence[tuple[float, float]]) -> list[np.ndarray]:
        return [np.array([(x * 255, (1 - z) * 95) for x, z in shares], np.int32)]

    image = np.zeros((96, 256, 4), np.uint8)
    cv2.rectangle(image, (14, 70), (242, 93), (12, 12, 12, 255), -1)
    cv2.fillPoly(image, pixels(VAN if van else CAR), [*np.asarray(body).tolist(), 255])
    rear, front = (0.58, 0.84) if van else (0.15, 0.7)
    glass = [(rear, 0.66), (rear + 0.09, 0.93), (front - 0.12, 0.93), (front, 0.66)]
    cv2.fillPoly(image, pixels(glass), (30, 38, 45, 255))
    cv2.line(image, (110, 4), (110, 74), [*(np.asarray(body) * 0.6).tolist(), 255], 2)
    for x in (50, 205):
        cv2.circle(image, (x, 76), 19, (18, 18, 18, 255), -1)
        cv2.circle(image, (x, 76), 11, (140, 140, 145, 255), -1)
    gloss = 1 + 0.12 * noise(rng, (256, 96), (5, 8), 2)
    return np.dstack([image[..., :3] * gloss[..., None], image[..., 3]])


def _boat_side(rng: Generator) -> np.ndarray:
    """On its trailer."""
    image, paint = np.zeros((96, 256, 4), np.uint8), [*colour(rng, "white", "white", "sky").tolist(), 255]
    cv2.line(image, (15, 78), (255, 78), (60, 60, 60, 255), 3)
    cv2.fillPoly(image, [np.array([(8, 44), (250, 32), (205, 72), (10, 75)])], paint)
    cv2.line(image, (8, 52), (238, 42), [*colour(rng, "strong", "black").tolist(), 255], 4)
    cv2.rectangle(image, (95, int(rng.integers(0, 30))), (135, 42), paint, 4)
    cv2.circle(image, (80, 82), 13, (18, 18, 18, 255), -1)
    return image


def _wires(rng: Generator) -> np.ndarray:
    image, along = np.zeros((64, 512, 4), np.uint8), np.linspace(-1, 1, 33)
    for _ in range(rng.integers(1, 4)):
        sag = np.column_stack([(along + 1) * 256, rng.uniform(2, 20) + rng.uniform(15, 40) * (1 - along**2)])
        cv2.polylines(image, [sag.astype(np.int32)], False, (25, 25, 25, 255), 1, cv2.LINE_AA)
    return image
