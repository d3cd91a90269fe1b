"""The kinds of detached house, and the dimensions and looks of one drawn at random."""

from dataclasses import replace
from typing import NamedTuple

from numpy.random import Generator

from streetbuild.simulation import openings
from streetbuild.simulation.assets import Assets
from streetbuild.simulation.designs import Design, Look, opening
from streetbuild.simulation.materials import colour, material, roof_material, wall_material
from streetbuild.simulation.textures import Bitmap, Texture, new_seed, pick


class Kind(NamedTuple):
    share: float
    foundation: str
    lower_level: str
    floor_m: tuple[float, float]
    storeys: tuple[int, ...]
    porch: float  # the chance of a porch or deck across the front
    wing: float  # the chance of a part that stands forward or aside


KINDS = {
    "slab": Kind(0.19, "slab", "none", (0.05, 0.35), (1, 1, 1, 1, 2, 2, 2), 0.35, 0.6),
    "crawl": Kind(0.17, "crawl", "none", (0.35, 1.45), (1, 1, 1, 2, 2), 0.5, 0.5),
    "basement": Kind(0.04, "basement", "none", (0.6, 1.4), (1, 2, 2), 0.4, 0.35),
    # The door is half a flight from both the basement and the storey above it.
    "split foyer": Kind(0.035, "basement", "none", (0.5, 1.3), (1,), 0.0, 0.2),
    # The door is half way up a level of garages.
    "half level": Kind(0.05, "wall", "enclosed", (1.0, 1.8), (1, 2, 2), 0.0, 0.3),
    "piers": Kind(0.075, "pier", "open", (0.45, 1.8), (1, 1, 1, 1, 2), 0.5, 0.2),
    "piles": Kind(0.23, "pile", "open", (1.8, 5.2), (1, 1, 1, 1, 1, 2, 2, 3), 0.65, 0.3),
    "enclosed": Kind(0.1, "wall", "enclosed", (2.3, 4.0), (1, 1, 1, 2, 2, 3), 0.7, 0.3),
    "skirted": Kind(0.07, "mobile", "none", (0.45, 1.5), (1,), 0.2, 0.0),
    "blocked up": Kind(0.04, "mobile", "open", (0.5, 1.7), (1,), 0.15, 0.0),
}
_FEATURES = {"shutters": 0.25, "surrounds": 0.55, "quoins": 0.4, "chimneys": 0.2, "dormers": 0.2, "garage": 0.5}
_REAL_WINDOW_SHARE = 0.3  # the photographed ones are those of European town houses


def detached_house(rng: Generator, assets: Assets) -> Design:
    name = str(rng.choice(list(KINDS), p=[kind.share for kind in KINDS.values()]))
    kind = KINDS[name]
    storeys, roof = pick(rng, kind.storeys), pick(rng, ["ridge", "gable", "hip"] * 5 + ["gable", "ridge", "flat"])
    width_m, depth_m = rng.uniform(6, 13 if roof == "gable" else 19), rng.uniform(6.5, 13)
    slope, overhang_m = pick(rng, [rng.uniform(0.15, 0.45), rng.uniform(0.3, 0.85)]), rng.uniform(0.1, 0.7)
    storey_m = 2.3 + 0.9 * rng.beta(1.3, 3) if storeys == 1 else rng.uniform(2.5, 3.25)
    features = {feature for feature, share in _FEATURES.items() if rng.random() < share}
    features |= {feature for feature in ("porch", "wing") if rng.random() < getattr(kind, feature)}
    if kind.foundation == "mobile":
        width_m, depth_m = rng.uniform(9, 21), pick(rng, [3.7, 4.3, 4.9, 7.3, 8.2])
        roof = pick(rng, ["ridge", "ridge", "ridge", "flat"])
        if rng.random() < 0.4:
            width_m, depth_m, roof = depth_m, width_m, "gable"
        slope, overhang_m, storey_m = rng.uniform(0.06, 0.28), rng.uniform(0.02, 0.2), rng.uniform(2.15, 2.5)
        features -= {"chimneys", "dormers", "garage"}
    floor_m = rng.uniform(*kind.floor_m)
    half_flight_m = {"split foyer": rng.uniform(0.3, 0.9), "half level": rng.uniform(2.5, 3.0) - floor_m}.get(name, 0)
    span_m = {"flat": 0, "ridge": depth_m, "hip": min(width_m, depth_m)}.get(roof, width_m)
    bays = max(2, round(width_m / rng.uniform(2.6, 4.2)))
    return Design(
        _look(rng, assets, kind),
        frozenset(features),
        new_seed(rng),
        width_m,
        depth_m,
        storeys,
        storey_m,
        floor_m,
        parapet_m=half_flight_m,
        foundation=kind.foundation,
        roof=roof,
        rise_m=span_m / 2 * slope,
        overhang_m=overhang_m,
        cornice_m=rng.uniform(0.08, 0.22),
        bays=bays,
        door_bay=bays // 2 if rng.random() < 0.5 else int(rng.integers(bays)),
        door_size_m=(pick(rng, [0.9, 0.95, 1.0, 1.05, 1.5, 1.8]), pick(rng, [2.03, 2.05, 2.08, 2.1, 2.4])),
        window_size=(rng.uniform(0.2, 0.4), rng.uniform(0.33, 0.6)),
        use="mobile_home" if kind.foundation == "mobile" else "residential",
        house=name,
    )


def _look(rng: Generator, assets: Assets, kind: Kind) -> Look:
    masonry = ["render", "render", "brick", "brick", "stone"] if kind.lower_level == "none" else ["render"]
    pattern = pick(rng, [*["siding"] * 5, "boards", *([] if kind.foundation == "mobile" else masonry)])
    paint = colour(rng, "white", "white", "sand", "sand", "pastel", "pastel", "grey", "grey", "sky", "slate")
    wall = material(rng, pattern, paint) if pattern != "brick" and rng.random() < 0.8 else wall_material(rng, pattern)
    trim = colour(rng, *["white"] * 7, "sand", "grey", "wood", "strong")
    frame, seed = trim if rng.random() < 0.8 else colour(rng, "black", "grey"), new_seed(rng)
    windows = [Bitmap.drawn(openings.window, rng, frame, variant, seed=seed) for variant in range(3)]
    if assets.windows and rng.random() < _REAL_WINDOW_SHARE:
        windows = [Bitmap.cut_out(pick(rng, assets.windows))]
    timber = colour(rng, "white", "white", "white", "wood", "wood", "grey", "asphalt")
    rails = Bitmap.drawn(openings.balustrade, rng, timber)
    footing = colour(rng, "grey", "grey", "grey", "sand", "white", "brick", "asphalt")
    look = Look(
        wall=wall,
        plinth=material(rng, pick(rng, ["render", "render", "stone", "brick", "boards"]), footing),
        trim=material(rng, "render", trim),
        roof=material(rng, pick(rng, ["tiles", "boards"]), colour(rng, "grey", "slate", "asphalt", "wood", "white"))
        if rng.random() < 0.7
        else roof_material(rng),
        steps=material(rng, "render", timber),
        rails=Texture(rails, 1.8, 1.0, repeats=True),
        windows=windows,
        door=opening(rng, assets.doors if rng.random() < 0.4 else (), openings.door, frame),
        shop=Bitmap.drawn(openings.garage_door, rng, colour(rng, "white", "white", "white", "sand", "grey", "wood")),
        slats=Bitmap.drawn(openings.slats, rng, colour(rng, "white", "black", "strong", "wood", "black", "pastel")),
    )
    return replace(look, plinth=wall) if rng.random() < (0.65 if kind.foundation == "wall" else 0.25) else look
