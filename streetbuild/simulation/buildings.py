"""Raises a design on a site, and records the truth about it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from streetbuild.classes import Pixel
from streetbuild.simulation.designs import Design
from streetbuild.simulation.elevations import wall_paint
from streetbuild.simulation.materials import colour
from streetbuild.simulation.roofs import build_roof
from streetbuild.simulation.surfaces import BURIED_M, Site
from streetbuild.simulation.textures import pick, plain

FACES = 4  # a face's id is FACES times its building's index, plus 0 for the street wall, then on anticlockwise
RISER_M = 0.18
TREAD_M = 0.27
LOWER_LEVELS = {"pier": "open", "pile": "open", "wall": "enclosed"}


@dataclass(frozen=True)
class Building:
    """Heights are above the ground at the middle of the street wall. What a pasted facade hides is None."""

    footprint: np.ndarray  # four corners, east and north: first the street wall's left and right end, seen from outside
    ground_m: float
    height_m: float
    eave_height_m: float
    storeys: int | None
    first_floor_height_m: float | None
    foundation_type: str | None
    lower_level: str | None
    building_type: str | None
    door_m: float | None  # from the street wall's left end to the middle of the main door
    roof: str
    overhang_m: float
    fronts_street: bool  # in the first row, beside the stretch that is driven


def build(design: Design, site: Site, index: int, *, detailed: bool) -> Building:
    """The site's origin is on the ground at the middle of the street wall. The footprint is in the street's frame."""
    width_m, depth_m = design.width_m, design.depth_m
    sides = sides_of(design, site, index)
    front, rng, drawn = sides[0], np.random.default_rng(design.seed), design.photo is None
    if drawn:  # on a slope, keep the sill above the ground before it
        design = replace(design, floor_m=design.floor_m + max(0.0, front.ground_m(design.door_m, 0)))
    raised = design.foundation in ("pier", "pile")
    paints = [wall_paint(design, side) for side in range(FACES)]
    for side, length_m, paint in zip(sides, (width_m, depth_m) * 2, paints, strict=True):
        foot_m = BURIED_M + design.floor_m if raised else 0.0
        if design.photo and side is front:
            side.sheet((0, 0, 0), (0, length_m, -BURIED_M, design.eave_m), design.photo, Pixel.WALL)
        else:
            side.sheet((0, 0, -BURIED_M), (0, length_m, foot_m, BURIED_M + design.eave_m), paint, Pixel.WALL)
        if raised:
            side.sheet((0, 0, -BURIED_M), (0, length_m, 0, foot_m), paint, Pixel.OPEN_LEVEL, "label")
    if raised:
        _piers(rng, design, front)
    build_roof(rng, design if detailed else replace(design, features=design.features - {"dormers"}), sides, paints)
    if detailed and drawn:
        _stairs(rng, design, front)
        _projections(rng, design, front)
    if design.storeys > 4 and design.width_m > 15 and not design.attached and design.seed % 4 == 0:
        design = _with_set_back_storey(design, site, index)
    return truth_of(design, sides, site.origin[2], detailed)


def _with_set_back_storey(design: Design, site: Site, index: int) -> Design:
    """A penthouse on a flat roof, which counts as roof."""
    back_m = np.random.default_rng([design.seed, 4]).uniform(1.5, 3.5)
    upper = replace(
        design, door_bay=0, width_m=design.width_m - 2 * back_m, depth_m=design.depth_m - 2 * back_m, storeys=1
    )
    upper = replace(upper, floor_m=0.0, parapet_m=0.2, foundation="slab", features=frozenset(), overhang_m=0.0)
    for number, side in enumerate(sides_of(upper, site.moved(0, back_m, design.eave_m), index)):
        bounds = 0, upper.depth_m if number % 2 else upper.width_m, BURIED_M, BURIED_M + upper.eave_m
        replace(side, face=-1).sheet((0, 0, -BURIED_M), bounds, wall_paint(upper, number), Pixel.ROOF)
    return replace(design, rise_m=upper.eave_m)


def sides_of(design: Design, site: Site, index: int) -> list[Site]:
    """A frame at the left end of each wall."""
    width_m, depth_m = design.width_m, design.depth_m
    corners = [(-width_m / 2, 0), (width_m / 2, 0), (width_m / 2, depth_m), (-width_m / 2, depth_m)]
    return [
        replace(site.moved(*corner, turn_rad=side * math.pi / 2), building=index, face=index * FACES + side)
        for side, corner in enumerate(corners)
    ]


def truth_of(design: Design, sides: list[Site], ground_m: float, detailed: bool) -> Building:
    drawn = design.photo is None
    return Building(
        footprint=np.array([side.origin[:2] for side in sides]),
        ground_m=ground_m,
        height_m=design.eave_m + design.rise_m,
        eave_height_m=design.eave_m,
        storeys=design.storeys if drawn else None,
        first_floor_height_m=design.floor_m if drawn else None,
        foundation_type=design.foundation if drawn else None,
        lower_level=LOWER_LEVELS.get(design.foundation, "none") if drawn else None,
        building_type=design.use if drawn else None,
        door_m=design.door_m if drawn else None,
        roof=design.roof,
        overhang_m=design.overhang_m,
        fronts_street=detailed,
    )


def _piers(rng: Generator, design: Design, front: Site) -> None:
    thick_m, spacing_m = rng.uniform(0.18, 0.45), rng.uniform(2.2, 4)
    paint, zs = pick(rng, [design.look.plinth, design.look.steps, design.look.trim]), (-BURIED_M, design.floor_m)
    for x_m in np.linspace(0.01, design.width_m - thick_m - 0.01, round(design.width_m / spacing_m) + 1):
        for y_m in np.linspace(0.01, design.depth_m - thick_m - 0.01, 3):
            front.box((x_m, x_m + thick_m), (y_m, y_m + thick_m), zs, paint, Pixel.OPEN_LEVEL, "flrb")
    floor = design.floor_m, design.floor_m
    front.box((0, design.width_m), (0, design.depth_m), floor, plain(colour(rng, "wood")), Pixel.OPEN_LEVEL, "d")


def _stairs(rng: Generator, design: Design, front: Site) -> None:
    """A landing level with the sill, and a flight that leaves it towards the street or along the wall."""
    look, floor_m = design.look, design.floor_m
    climb_m = floor_m - front.ground_m(design.door_m, 0)
    if climb_m < 0.12 or (climb_m < 0.3 and rng.random() < 0.3):
        return
    steps = max(1, round(climb_m / RISER_M))
    half_m = design.door_size_m[0] / 2 + rng.uniform(0.03, 0.35)
    landing_m = rng.uniform(0.9, 1.3) if steps > 4 or rng.random() < 0.3 else TREAD_M
    # Timber stairs are open underneath.
    thick_m = rng.uniform(0.19, 0.3) if design.foundation in ("pier", "pile", "wall") and rng.random() < 0.7 else 9.0
    xs = design.door_m - half_m, design.door_m + half_m
    front.box(xs, (-landing_m, 0), (floor_m - thick_m, floor_m), look.steps, Pixel.STAIRS)
    flight = front.moved(design.door_m, -landing_m)
    room_m = max(design.door_m, design.width_m - design.door_m) - half_m
    if steps > 4 and steps * TREAD_M < room_m and rng.random() < 0.45:
        way = 1 if design.door_m < design.width_m / 2 else -1
        flight = front.moved(design.door_m + way * half_m, -landing_m / 2, turn_rad=way * math.pi / 2)
        if "handrail" in design.features:
            front.sheet((xs[0], -landing_m, floor_m), (0, 2 * half_m, 0, 0.99), look.rails, Pixel.STAIRS, "card")
        half_m = landing_m / 2
    nosing = plain((0, 0, 0), rng.uniform(0.1, 0.45))
    for step in range(1, steps):
        top_m, ys = floor_m - climb_m * step / steps, (-step * TREAD_M, (1 - step) * TREAD_M)
        flight.box((-half_m, half_m), ys, (top_m - thick_m, top_m), look.steps, Pixel.STAIRS, "flru")
        flight.sheet((0, ys[0] - 0.005, top_m), (-half_m, half_m, -0.08, -0.03), nosing, Pixel.STAIRS, "card")
    if "handrail" in design.features and steps > 3:
        run_m = (steps - 1) * TREAD_M
        for x_m in (-half_m, half_m):
            foot, head = (x_m, -run_m, floor_m - climb_m + RISER_M), (x_m, 0, floor_m)
            rail = [(x, y, z + 0.9) for x, y, z in (head, foot)]
            flight.polygon([foot, head, *rail], look.rails, Pixel.STAIRS, "card")


def _projections(rng: Generator, design: Design, front: Site) -> None:
    look, bay_m = design.look, design.width_m / design.bays
    if "canopy" in design.features:
        level_m, half_m = design.floor_m + design.door_size_m[1] + 0.1, rng.uniform(0.7, bay_m / 2 + 0.2)
        xs = design.door_m - half_m, design.door_m + half_m
        front.box(xs, (-rng.uniform(0.5, 1.2), 0), (level_m, level_m + 0.12), look.trim, Pixel.WALL)
    if design.shops and rng.random() < 0.4:
        level_m, awning = design.floor_m + min(design.storey_m - 0.3, 3.4), plain(colour(rng, "strong", "black"))
        front.box(
            (0.2, design.width_m - 0.2), (-rng.uniform(0.4, 1.3), 0), (level_m, level_m + 0.3), awning, Pixel.SHOP
        )
    if "balconies" not in design.features:
        return
    spans_m = [(0.15, design.width_m - 0.15)]
    if rng.random() < 0.65:
        spans_m = [((bay + 0.08) * bay_m, (bay + 0.92) * bay_m) for bay in range(1, design.bays, 2 + design.bays // 8)]
    out_m, closed = rng.uniform(0.4, 1.3), rng.random() < (0.7 if design.storeys > 7 else 0.2)
    for storey in range(1, design.storeys, pick(rng, [1, 1, 3]) if design.attached else 1):
        level_m = design.floor_m + storey * design.storey_m
        for xs in spans_m:
            front.box(xs, (-out_m, 0), (level_m - 0.15, level_m + closed * 0.95), look.trim, Pixel.WALL, "flrd")
            if not closed:
                front.sheet((xs[0], -out_m, level_m), (0, xs[1] - xs[0], 0, 0.99), look.rails, Pixel.WALL, "card")
