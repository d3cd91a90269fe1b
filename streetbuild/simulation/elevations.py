"""Where the windows, doors and bands go on a wall. Heights are above the ground at the street wall's middle."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from streetbuild.classes import Pixel
from streetbuild.simulation.designs import Design
from streetbuild.simulation.facade import Facade, Patch
from streetbuild.simulation.materials import colour, wall_material
from streetbuild.simulation.surfaces import BURIED_M
from streetbuild.simulation.textures import Bitmap, Texture, pick, plain

SHADOW = plain((0, 0, 0), 0.3)
VENT = plain((25, 25, 25))


def wall_paint(design: Design, side: int) -> Facade:
    """Side 0 faces the street. The paint's origin is the wall's left end, BURIED_M under the ground."""
    length_m = design.depth_m if side % 2 else design.width_m

    def lay_out() -> list[Patch]:
        patches = _bands(design, length_m) + _openings(design, side, length_m) + _footing(design, side, length_m)
        if side == 0:
            patches += _entrance(design)
        return [replace(patch, bottom_m=patch.bottom_m + BURIED_M) for patch in patches]

    height_m = BURIED_M + design.eave_m + design.rise_m
    return Facade(length_m, height_m, design.look.wall, lay_out, design.seed + side)


def _bay_centres_m(design: Design, side: int, length_m: float) -> np.ndarray:
    bays = max(1, round(length_m / 3.8)) if side % 2 else design.bays
    return (np.arange(bays) + 0.5) * length_m / bays


def _bands(design: Design, length_m: float) -> list[Patch]:
    rng, look, has = np.random.default_rng([design.seed, 0]), design.look, design.features

    def band(bottom_m: float, height_m: float, paint: Texture) -> Patch:
        return Patch([-1], bottom_m, length_m + 2, height_m, paint)

    patches = []
    if "rusticated" in has and design.storeys > 1:
        patches.append(
            band(-BURIED_M, BURIED_M + design.floor_m + design.storey_m, wall_material(rng, "stone", "render"))
        )
    if "courses" in has:
        height_m = rng.uniform(0.1, 0.3) if design.storeys < 8 else rng.uniform(0.1, 0.8)
        for storey in range(1, pick(rng, [min(2, design.storeys), design.storeys])):
            level_m = design.floor_m + storey * design.storey_m
            patches += [band(level_m, height_m, look.trim), band(level_m - 0.07, 0.07, SHADOW)]
    if "quoins" in has:
        width_m = rng.uniform(0.1, 0.45)
        patches.append(
            Patch([0, length_m - width_m], design.floor_m, width_m, design.eave_m - design.floor_m, look.trim)
        )
    if design.overhang_m:
        depth_m = design.cornice_m + design.overhang_m * rng.uniform(0.2, 1.3)
        patches.append(band(design.eave_m - depth_m, depth_m, plain((0, 0, 0), rng.uniform(0.05, 0.4))))
    elif "fascia" in has:
        height_m = rng.uniform(0.1, 0.4)
        patches.append(band(design.eave_m - height_m, height_m, look.trim))
    return patches


def _openings(design: Design, side: int, length_m: float) -> list[Patch]:
    rng = np.random.default_rng([design.seed, 1])
    if side % 2 and "blank_sides" in design.features:
        return []
    centres_m = _bay_centres_m(design, side, length_m)
    bay_m = design.width_m / design.bays
    width_m, height_m = bay_m * design.window_size[0], min(design.storey_m * design.window_size[1], 2.6)
    sill_m = min(rng.uniform(0.75, 1.05), design.storey_m - height_m - 0.35)
    patches = []
    for storey in range(design.storeys):
        level_m, row_m = design.floor_m + storey * design.storey_m, centres_m
        if storey == 0 and side == 0:
            row_m = np.delete(centres_m, design.door_bay)
            if design.shops:
                size_m = bay_m * rng.uniform(0.8, 0.99), min(design.storey_m - 0.2, 3.8)
                patches.append(Patch(row_m - size_m[0] / 2, level_m, *size_m, design.look.shop, Pixel.SHOP))
                continue
            if "garage" in design.features and design.foundation == "slab" and bay_m > 2.5:
                patches.append(Patch([row_m[-1] - 1.2], 0, 2.4, level_m + 2.1, design.look.slats))
                row_m = row_m[:-1]
        patches += window_patches(rng, design, row_m, level_m + sill_m, width_m, height_m)
    gable_end = design.roof == "ridge" if side % 2 else design.roof in ("gable", "stepped")
    if gable_end and design.rise_m > 2.6 and rng.random() < 0.75:
        patches += window_patches(
            rng, design, np.array([length_m / 2]), design.eave_m + 0.3, 0.9, min(design.rise_m / 3, 1.5)
        )
    return patches


def window_patches(
    rng: Generator, design: Design, centres_m: np.ndarray, sill_m: float, width_m: float, height_m: float
) -> list[Patch]:
    look, has, lefts_m, patches = design.look, design.features, centres_m - width_m / 2, []
    if "surrounds" in has:
        patches.append(Patch(lefts_m - 0.12, sill_m - 0.05, width_m + 0.24, height_m + 0.3, look.trim))
    if "sills" in has:
        patches.append(Patch(lefts_m - 0.08, sill_m - 0.17, width_m + 0.16, 0.07, SHADOW))
        patches.append(Patch(lefts_m - 0.1, sill_m - 0.1, width_m + 0.2, 0.1, look.trim))
    if "shutters" in has and design.window_size[0] < 0.55:
        leaf_m = width_m * 0.4
        patches.append(Patch(np.r_[lefts_m - leaf_m, lefts_m + width_m], sill_m, leaf_m, height_m, look.slats))
    variants = rng.integers(len(look.windows), size=len(lefts_m))
    for variant, bitmap in enumerate(look.windows):
        patches.append(Patch(lefts_m[variants == variant], sill_m, width_m, height_m, bitmap, Pixel.WINDOW))
    return patches


def _footing(design: Design, side: int, length_m: float) -> list[Patch]:
    rng, look, floor_m = np.random.default_rng([design.seed, 2]), design.look, design.floor_m
    # A slab that the wall's own finish covers cannot be told from wall.
    if design.foundation in ("pier", "pile") or (design.foundation == "slab" and "plinth" not in design.features):
        return []
    matches_wall = design.foundation in ("wall", "basement") and "plinth" not in design.features
    paint = look.wall if matches_wall else look.plinth
    patches = [Patch([-1], -BURIED_M, length_m + 2, BURIED_M + floor_m, paint, Pixel.FOUNDATION)]
    if matches_wall or (floor_m > 0.5 and rng.random() < 0.25):
        patches.append(Patch([-1], floor_m - 0.12, length_m + 2, 0.12, look.trim))
    centres_m = _bay_centres_m(design, side, length_m)
    if side == 0:
        centres_m = np.delete(centres_m, design.door_bay)
    if design.foundation in ("crawl", "wall") and rng.random() < 0.8:
        vents: list[Texture | Bitmap] = [VENT, VENT, look.slats]
        patches.append(Patch(centres_m - 0.2, min(floor_m * 0.35, 0.3), 0.4, 0.18, pick(rng, vents)))
    if design.foundation == "wall" and side == 0 and floor_m > 2.3 and rng.random() < 0.7:
        patches.append(Patch([centres_m[-1] - 1.1], 0, 2.2, 2.05, look.slats))
    if design.foundation == "basement" and side % 2 == 0:
        if side == 0 and floor_m > 1.2 and rng.random() < 0.4:
            patches.append(Patch([centres_m[-1] - 0.5], floor_m - 2.1, 1.0, 1.9, look.door, Pixel.DOOR))
            centres_m = centres_m[:-1]
        width_m = design.width_m / design.bays * design.window_size[0]
        size_m = width_m, (floor_m - 0.35) * rng.uniform(0.6, 1)
        patches.append(Patch(centres_m - width_m / 2, 0.15, *size_m, look.windows[0], Pixel.WINDOW))
    return patches


def _entrance(design: Design) -> list[Patch]:
    rng, (width_m, height_m) = np.random.default_rng([design.seed, 3]), design.door_size_m
    left_m, patches = design.door_m - width_m / 2, []
    if "surrounds" in design.features:
        patches.append(Patch([left_m - 0.15], design.floor_m, width_m + 0.3, height_m + 0.2, design.look.trim))
    # The dark backing keeps the sill where the truth says, should a cut-out have ragged edges.
    patches.append(Patch([left_m], design.floor_m, width_m, height_m, plain(colour(rng, "black"))))
    patches.append(Patch([left_m], design.floor_m, width_m, height_m, design.look.door, Pixel.DOOR))
    if "drainpipe" in design.features:
        pipe = plain(colour(rng, "black", "black", "grey", "white"))
        foot_m = design.floor_m if design.foundation in ("pier", "pile") else -1.0
        patches.append(Patch([0], foot_m, rng.uniform(0.06, 0.13), design.eave_m - foot_m, pipe))
    return patches
