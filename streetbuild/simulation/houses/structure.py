"""Raises a detached house: its main block, a wing, and what is built on to them."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from streetbuild.classes import Pixel
from streetbuild.simulation.buildings import Building, sides_of, truth_of
from streetbuild.simulation.designs import Design
from streetbuild.simulation.houses.decks import carport, gallery, porch, stoop
from streetbuild.simulation.houses.plans import KINDS
from streetbuild.simulation.houses.underfloor import Supports, storeroom
from streetbuild.simulation.houses.walls import house_paint
from streetbuild.simulation.roofs import build_roof
from streetbuild.simulation.surfaces import BURIED_M, Site
from streetbuild.simulation.textures import pick

_DOOR_IN_FRONT = 0.8  # the rest are entered from the side, or from underneath
_INSET_SHARE = 0.55  # of porches, which are under the main roof


def build_house(design: Design, site: Site, index: int, *, detailed: bool) -> Building:
    """As `build`. The footprint is the main block's, as on a map that leaves out porches and wings."""
    rng, kind = np.random.default_rng(design.seed), KINDS[design.house]
    sides = sides_of(design, site, index)
    front, supports = sides[0], Supports.of(rng, design)
    raised = supports if kind.lower_level == "open" else None
    entered = bool(design.parapet_m) or rng.random() < _DOOR_IN_FRONT - 0.2 * bool(raised)
    inset = detailed and "porch" in design.features and design.depth_m > 7 and rng.random() < _INSET_SHARE
    inset_m = rng.uniform(1.5, 3) if inset else 0.0
    _block(rng, design, sides, raised, entered, inset_m)
    if design.house == "piles" and rng.random() < 0.5:
        storeroom(rng, design, front, design.floor_m - 0.3)
    if detailed:
        if "wing" in design.features:
            _wing(rng, design, front, raised)
        under_decks = supports if design.house == "enclosed" else raised
        if inset:
            gallery(rng, design, front.moved(0, inset_m), under_decks, inset_m)
        elif "porch" in design.features:
            porch(rng, design, front, under_decks)
        elif entered:
            stoop(rng, design, front, under_decks)
        elif design.floor_m > 0.4:
            stoop(
                rng, replace(design, width_m=design.depth_m, bays=3, door_bay=1), sides[pick(rng, [1, 3])], under_decks
            )
        if design.floor_m < 1 and rng.random() < (0.35 if design.foundation == "mobile" else 0.12):
            carport(rng, design, front)
    truth = truth_of(design, sides, site.origin[2], detailed)
    return replace(truth, lower_level=kind.lower_level, door_m=truth.door_m if entered else None)


def _block(
    rng: Generator, design: Design, sides: list[Site], raised: Supports | None, entered: bool, inset_m: float = 0.0
) -> None:
    """The roof covers `sides`, and the front wall stands `inset_m` back under it."""
    foot_m = design.floor_m - np.random.default_rng([design.seed, 13]).uniform(0.02, 0.38) if raised else -BURIED_M
    body = replace(design, depth_m=design.depth_m - inset_m)
    walls = sides_of(body, sides[0].moved(design.width_m / 2, inset_m), sides[0].building)
    paints = [house_paint(body, side, entered=entered and side == 0) for side in range(len(sides))]
    for wall, length_m, paint in zip(walls, (body.width_m, body.depth_m) * 2, paints, strict=True):
        wall.sheet((0, 0, -BURIED_M), (0, length_m, BURIED_M + foot_m, BURIED_M + design.eave_m), paint, Pixel.WALL)
        if raised:
            wall.sheet((0, 0, -BURIED_M), (0, length_m, 0, BURIED_M + foot_m), paint, Pixel.OPEN_LEVEL, "label")
    if raised:
        raised.hold(walls[0], (0, body.width_m), (0, body.depth_m), foot_m)
    build_roof(rng, design, sides, paints)
    out_m = design.overhang_m
    sides[0].cover((-out_m, design.width_m + out_m), (-out_m, design.depth_m + out_m), design.eave_m - design.cornice_m)


def _wing(rng: Generator, design: Design, front: Site, raised: Supports | None) -> None:
    """A gable that stands forward, a lower part or a garage at one side, or a tower behind."""
    width_m, depth_m = rng.uniform(3.2, 6.5), design.depth_m * rng.uniform(0.5, 0.9)
    far_end = design.door_m < design.width_m / 2
    where = pick(rng, ["forward", "forward", "aside", "aside", "above"])
    storeys, z_m = pick(rng, [1, design.storeys]), 0.0
    wing = replace(design, seed=design.seed + 7, features=design.features - {"chimneys", "dormers", "porch"})
    if where == "forward":
        width_m = min(width_m, max(design.door_m, design.width_m - design.door_m) - 1)
        x_m, y_m, roof = design.width_m - width_m - 0.02 if far_end else 0.02, -rng.uniform(0.5, 3), "gable"
    elif where == "aside":
        x_m, y_m, roof = (
            design.width_m if far_end else -width_m,
            rng.uniform(-1, 3),
            pick(rng, ["ridge", "gable", "hip"]),
        )
        if not raised and design.floor_m < 1.5 and "garage" in design.features:  # at ground level, whatever the house's
            wing = replace(wing, house="enclosed", foundation="wall", floor_m=rng.uniform(2.6, 3.2), parapet_m=0.0)
            storeys = pick(rng, [0, 0, 0, 1])
    else:
        width_m, depth_m, roof = design.width_m * rng.uniform(0.25, 0.5), design.depth_m * 0.4, "hip"
        x_m, y_m, z_m = (design.width_m - width_m) * rng.random(), design.depth_m * 0.3, design.eave_m + 0.9
        wing = replace(wing, house="piles", floor_m=0.0, parapet_m=0.0, storey_m=rng.uniform(1.4, 2.2))
        storeys, raised = 1, None
    rise_m = min(width_m, depth_m) / 2 * rng.uniform(0.25, 0.7)
    bays = max(1, round(width_m / 3.6))
    wing = replace(wing, width_m=width_m, depth_m=depth_m, storeys=storeys, roof=roof, rise_m=rise_m, bays=bays)
    _block(rng, wing, sides_of(wing, front.moved(x_m + width_m / 2, y_m, z_m), front.building), raised, entered=False)
