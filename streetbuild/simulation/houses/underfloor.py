"""What holds up a raised floor, and what people keep under it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from streetbuild.classes import Pixel
from streetbuild.simulation.designs import Design
from streetbuild.simulation.houses.walls import lattice
from streetbuild.simulation.materials import colour, material, wall_material
from streetbuild.simulation.surfaces import Site, Span
from streetbuild.simulation.textures import Texture, pick, plain

_BELOW_GROUND_M = -0.6


@dataclass(frozen=True)
class Supports:
    """One house's, shared by its wings and decks."""

    paint: Texture
    beam: Texture
    thick_m: float
    spacing_m: float
    beam_m: float
    braced: bool
    screen: Texture | None

    @classmethod
    def of(cls, rng: Generator, design: Design) -> Supports:
        tall = design.floor_m > 1.8
        timber = material(rng, "render", colour(rng, "wood", "wood", "asphalt", "black", "grey", "white", "white"))
        blocks = material(rng, pick(rng, ["stone", "render", "brick"]), colour(rng, "grey", "grey", "white", "brick"))
        wooden = rng.random() < (0.7 if tall else 0.3)
        return cls(
            pick(rng, [timber] * 4 + [design.look.trim, design.look.wall]) if wooden else blocks,
            pick(rng, [timber, timber, design.look.trim, plain(colour(rng, "black", "wood"))]),
            rng.uniform(0.1, 0.3) if wooden else rng.uniform(0.28, 0.48),
            rng.uniform(2.2, 4) if tall else rng.uniform(1.8, 3),
            pick(rng, [0.0, rng.uniform(0.1, 0.35)]) if not tall else rng.uniform(0.05, 0.35),
            tall and wooden and rng.random() < 0.35,
            lattice(rng) if design.house == "piles" and rng.random() < 0.2 else None,
        )

    def hold(self, site: Site, xs: Span, ys: Span, top_m: float) -> None:
        """Rows of piles or piers, with their beams and bracing, under a rectangle."""
        lefts_m, fronts_m = (
            np.linspace(low + 0.02, high - self.thick_m - 0.02, min(round((high - low) / self.spacing_m), most) + 1)
            for (low, high), most in ((xs, 7), (ys, 3))
        )
        for x_m in lefts_m:
            for y_m in fronts_m:
                spans = (x_m, x_m + self.thick_m), (y_m, y_m + self.thick_m), (_BELOW_GROUND_M, top_m)
                site.box(*spans, self.paint, Pixel.OPEN_LEVEL, "flr")
        if self.beam_m:
            across, back = ((low + 0.01, high - 0.01) for low, high in (xs, ys))
            site.box(across, back, (top_m - self.beam_m, top_m), self.beam, Pixel.OPEN_LEVEL, "flr")
        site.box(xs, ys, (top_m - 0.01, top_m), plain((70, 60, 50)), Pixel.OPEN_LEVEL, "d")
        site.cover(xs, ys, top_m)
        if self.braced:
            for y_m in fronts_m[[0, -1]]:
                for left_m, right_m in list(pairwise(lefts_m + self.thick_m / 2))[::2]:
                    for start_m, end_m in ((left_m, right_m), (right_m, left_m)):
                        plank(site, (start_m, y_m, 0.3), (end_m, y_m, top_m - 0.4), 0.16, self.paint, Pixel.OPEN_LEVEL)
        if self.screen:
            site.box(xs, ys, (0, top_m - self.beam_m), self.screen, Pixel.OPEN_LEVEL, "flr", "card")


def plank(
    site: Site, start: tuple[float, ...], end: tuple[float, ...], high_m: float, paint: Texture, label: Pixel
) -> None:
    """An upright strip over the line between two points."""
    site.polygon([start, end, *((x, y, z + high_m) for x, y, z in (end, start))], paint, label, "card")


def storeroom(rng: Generator, design: Design, front: Site, top_m: float) -> None:
    """A walled corner among the piles, with a door at ground level."""
    width_m = design.width_m * rng.uniform(0.2, 0.55)
    left_m = pick(rng, [0.05, design.width_m - width_m - 0.05, rng.uniform(0, design.width_m - width_m)])
    y_m = pick(rng, [0.05, rng.uniform(0.3, design.depth_m * 0.6)])
    paint = pick(rng, [design.look.wall, design.look.wall, wall_material(rng, "boards", "render", "stone")])
    ys = y_m, min(y_m + rng.uniform(2, 7), design.depth_m)
    front.box((left_m, left_m + width_m), ys, (_BELOW_GROUND_M, top_m), paint, Pixel.OPEN_LEVEL, "flr")
    if top_m > 2.1 and rng.random() < 0.7:
        bitmap, door_m = (design.look.shop, 2.4) if width_m > 3 and rng.random() < 0.5 else (design.look.door, 0.9)
        origin = left_m + (width_m - door_m) / 2, y_m - 0.02, 0.03
        front.sheet(origin, (0, door_m, 0, 2.0), Texture(bitmap, door_m, 2.0), Pixel.OPEN_LEVEL, "card")
