"""The windows, doors and footing on a detached house's walls."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from streetbuild.classes import Pixel
from streetbuild.simulation import openings
from streetbuild.simulation.designs import Design
from streetbuild.simulation.elevations import SHADOW, VENT, window_patches
from streetbuild.simulation.facade import Facade, Patch
from streetbuild.simulation.materials import colour, material, wall_material
from streetbuild.simulation.surfaces import BURIED_M
from streetbuild.simulation.textures import Bitmap, Texture, pick

_WINDOW_HEAD_M = (1.95, 2.2)  # level with the doors' heads


def house_paint(design: Design, side: int, *, entered: bool) -> Facade:
    """As `wall_paint`. The main door is in a wall that is `entered`."""
    length_m = design.depth_m if side % 2 else design.width_m
    bays = design.bays if side == 0 else max(1, round(length_m / 3.6))
    centres_m = (np.arange(bays) + 0.5) * length_m / bays

    def lay_out() -> list[Patch]:
        rng = np.random.default_rng([design.seed, side])
        beside_m = np.delete(centres_m, design.door_bay) if entered else centres_m
        patches = _cladding(design, length_m) + _footing(rng, design, beside_m, length_m, side == 0)
        blank = not entered and length_m < 9 and rng.random() < 0.2
        for storey in range(0 if blank else design.storeys):
            level_m = design.floor_m + design.parapet_m + storey * design.storey_m
            patches += _storey(rng, design, centres_m if storey else beside_m, level_m, length_m / bays, side == 0)
        if design.rise_m > 1.3 and rng.random() < 0.6:
            size_m = rng.uniform(0.4, 1.2), min(design.rise_m * 0.35, 1.3)
            patches += window_patches(rng, design, np.array([length_m / 2]), design.eave_m + 0.3, *size_m)
        if entered:
            patches += _door(design, design.door_m, design.floor_m, design.look.door)
        return [replace(patch, bottom_m=patch.bottom_m + BURIED_M) for patch in patches]

    return Facade(length_m, BURIED_M + design.eave_m + design.rise_m, design.look.wall, lay_out, design.seed + side)


def lattice(rng: Generator) -> Texture:
    """Lattice or slats, through which the dark under a house shows."""
    paint = colour(rng, "white", "white", "white", "wood", "grey", "asphalt")
    return Texture(Bitmap.drawn(openings.lattice, rng, paint), 1.2, 1.2, repeats=True)


def _band(length_m: float, bottom_m: float, top_m: float, paint: Texture, label: Pixel | None = None) -> Patch:
    return Patch([-1], bottom_m, length_m + 2, top_m - bottom_m, paint, label)


def _cladding(design: Design, length_m: float) -> list[Patch]:
    """Lines that are no floor: a dado of brick, a gable in another colour, a mobile home's stripe."""
    rng, look, patches = np.random.default_rng([design.seed, 10]), design.look, []
    if rng.random() < 0.15:
        dado = wall_material(rng, "brick", "stone", "boards")
        patches.append(_band(length_m, design.floor_m - 0.2, design.floor_m + rng.uniform(0.6, 1.1), dado))
    if rng.random() < 0.25:
        level_m = design.eave_m - design.storey_m * (design.storeys > 1 and rng.random() < 0.5)
        patches.append(_band(length_m, level_m, 30, wall_material(rng, "siding", "boards", "tiles")))
    if rng.random() < 0.4:
        patches.append(_band(length_m, design.eave_m - rng.uniform(0.1, 0.25), design.eave_m, look.trim))
    if design.storeys > 1 and rng.random() < 0.2:
        level_m = design.eave_m - design.storey_m
        patches.append(_band(length_m, level_m - 0.2, level_m, look.trim))
    if "quoins" in design.features:
        patches.append(Patch([0, length_m - 0.12], 0, 0.12, design.eave_m, look.trim))
    return patches


def _footing(rng: Generator, design: Design, centres_m: np.ndarray, length_m: float, front: bool) -> list[Patch]:
    shared, look, kind = np.random.default_rng([design.seed, 11]), design.look, design.house
    if kind in ("piers", "piles", "blocked up"):
        return []
    # Siding hangs over the joists, so it ends somewhat under the floor.
    top_m = max(design.floor_m + design.parapet_m - shared.uniform(0, 0.3), design.floor_m * 0.5)
    paint, infill = look.plinth, shared.random()
    if kind == "skirted" and infill < 0.7:
        paint = material(shared, "boards", colour(shared, "white", "white", "sand", "grey", "wood", "asphalt"))
    patches = [_band(length_m, -BURIED_M, top_m, paint, Pixel.FOUNDATION)]
    if kind in ("crawl", "skirted") and infill > 0.72:
        patches += [_band(length_m, 0, top_m - 0.1, VENT), _band(length_m, 0, top_m - 0.1, lattice(shared))]
        patches.append(Patch(np.linspace(0, length_m - 0.4, len(centres_m) + 2), 0, 0.4, top_m, paint))
    elif kind in ("crawl", "enclosed") and shared.random() < 0.6:
        size_m = shared.uniform(0.35, 0.6), shared.uniform(0.15, 0.25)
        vents: list[Texture | Bitmap] = [VENT, look.slats]
        patches.append(Patch(centres_m - 0.2, min(top_m * 0.3, 0.3), *size_m, pick(shared, vents)))
    if top_m > 0.3 and shared.random() < 0.5:
        patches.append(_band(length_m, top_m - 0.06, top_m, SHADOW))
    if top_m > 0.3 and shared.random() < 0.3:
        patches.append(_band(length_m, top_m, top_m + 0.2, look.trim))
    if design.foundation == "basement" and (kind == "split foyer" or rng.random() < 0.85):
        tall_m = min(max(top_m - 0.3, 0.3), 1.1)
        patches += window_patches(
            rng, design, centres_m, max(top_m - tall_m - 0.1, 0.08), rng.uniform(0.7, 1.5), tall_m
        )
    if design.foundation == "wall":
        patches += _lower_openings(rng, design, centres_m, length_m, front)
    return patches


def _lower_openings(rng: Generator, design: Design, centres_m: np.ndarray, length_m: float, front: bool) -> list[Patch]:
    """Garages, a store's door and small windows: a level that looks like a storey, and is not lived in."""
    patches, bay_m = [], design.width_m / design.bays
    stores = design.house == "enclosed" and design.storeys > 0 and "porch" in design.features and design.seed % 5 < 2
    height_m = min(rng.uniform(2.1, 2.7), design.floor_m + design.parapet_m - 0.3)
    if np.random.default_rng([design.seed, 14]).random() < 0.35:  # piles, with breakaway walls between them
        lefts_m = np.linspace(0, length_m - 0.3, max(round(length_m / bay_m), 1) + 1)
        patches.append(Patch(lefts_m, 0, 0.3, design.floor_m - 0.2, pick(rng, [design.look.trim, design.look.steps])))
    for number, at_m in enumerate(rng.permutation(centres_m)):
        what = pick(
            rng, ["garage", "garage", "door", "window", "none"] if front else ["door", "window", "none", "none"]
        )
        if stores:
            what = "door" if number == 0 else pick(rng, ["window", "window", "none"])
        if what == "garage" or (front and number == 0 and not stores and rng.random() < 0.75):
            width_m = min(bay_m * 0.88, rng.uniform(2.4, 3.6))
            patches.append(Patch([at_m - width_m / 2], 0.03, width_m, height_m, design.look.shop))
        elif what == "door":
            patches += _door(design, at_m, 0.05, design.look.door)
        elif what == "window":
            patches += window_patches(rng, design, np.array([at_m]), 1.0, 0.8, rng.uniform(0.5, 1.1))
    return patches


def _storey(
    rng: Generator, design: Design, centres_m: np.ndarray, level_m: float, bay_m: float, front: bool
) -> list[Patch]:
    shared = np.random.default_rng([design.seed, 12])
    head_m = min(shared.uniform(*_WINDOW_HEAD_M) + 0.5 * max(design.storey_m - 2.8, 0), design.storey_m - 0.2)
    width_m, height_m = shared.uniform(0.65, 1.15), min(design.storey_m * design.window_size[1], head_m - 0.4)
    choices = ["one"] * 5 + ["pair", "pair", "small", "none"] + ["slider"] * 2 * (front and "porch" in design.features)
    if front and level_m < 0.4 and "garage" in design.features and "porch" not in design.features:
        choices += ["garage"] * 2
    patches = []
    for at_m in centres_m + rng.uniform(-0.12, 0.12, len(centres_m)) * bay_m * (shared.random() < 0.5):
        what = pick(rng, choices)
        if what == "garage":
            patches.append(Patch([at_m - 0.42 * bay_m], 0.03, 0.84 * bay_m, 2.15, design.look.shop))
        elif what == "slider":
            patches.append(Patch([at_m - 0.9, at_m], level_m, 0.9, 2.05, design.look.windows[0], Pixel.DOOR))
        elif what != "none":
            offsets_m = np.array([-0.52, 0.52] if what == "pair" and bay_m > 2.6 * width_m else [0.0]) * width_m
            tall_m = 0.55 * height_m if what == "small" else height_m
            patches += window_patches(rng, design, at_m + offsets_m, level_m + head_m - tall_m, width_m, tall_m)
    return patches


def _door(design: Design, at_m: float, level_m: float, leaf: Bitmap) -> list[Patch]:
    width_m, height_m = design.door_size_m[0], min(design.door_size_m[1], design.storey_m - 0.15)
    leaves = 2 if width_m > 1.3 else 1
    lefts_m = at_m - width_m / 2 + np.arange(leaves) * width_m / leaves
    return [
        Patch([at_m - width_m / 2 - 0.09], level_m, width_m + 0.18, height_m + 0.09, design.look.trim),
        Patch(lefts_m, level_m, width_m / leaves, height_m, leaf, Pixel.DOOR),
    ]
