"""The dimensions and the looks of a building, drawn at random for each kind of street."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from streetbuild.simulation import openings
from streetbuild.simulation.assets import Assets, facade_size_m
from streetbuild.simulation.materials import colour, material, roof_material, wall_material
from streetbuild.simulation.textures import Bitmap, Texture, new_seed, pick

CUT_OUT_SHARE = 0.75
# What a building may have besides windows and a door, and how often each kind has it.
FEATURES = {
    #                 terrace, coast, city, block
    "plinth": (0.5, 0.5, 0.7, 0.6),
    "fascia": (0.6, 0.6, 0.5, 0.5),
    "drainpipe": (0.55, 0.1, 0.45, 0.05),
    "shutters": (0.1, 0.25, 0.25, 0.0),
    "surrounds": (0.25, 0.25, 0.4, 0.1),
    "sills": (0.5, 0.3, 0.6, 0.3),
    "courses": (0.15, 0.1, 0.45, 0.3),
    "rusticated": (0.1, 0.05, 0.35, 0.3),
    "quoins": (0.05, 0.25, 0.2, 0.1),
    "balconies": (0.03, 0.05, 0.3, 0.5),
    "chimneys": (0.4, 0.25, 0.6, 0.3),
    "dormers": (0.15, 0.1, 0.6, 0.0),
    "canopy": (0.1, 0.25, 0.05, 0.4),
    "garage": (0.04, 0.25, 0.05, 0.1),
    "handrail": (0.3, 0.55, 0.75, 0.3),
    "blank_sides": (0.55, 0.08, 0.65, 0.4),
}


@dataclass(frozen=True)
class Look:
    wall: Texture
    plinth: Texture
    trim: Texture
    roof: Texture
    steps: Texture
    rails: Texture
    windows: Sequence[Bitmap]
    door: Bitmap
    shop: Bitmap
    slats: Bitmap


@dataclass(frozen=True)
class Design:
    look: Look
    features: frozenset[str]
    seed: int
    width_m: float
    depth_m: float
    storeys: int
    storey_m: float
    floor_m: float
    parapet_m: float  # wall above the top storey
    foundation: str
    roof: str  # flat, ridge (along the street), gable (facing it), stepped, hip or mansard
    rise_m: float
    overhang_m: float
    cornice_m: float  # how tall the overhang is
    bays: int
    door_bay: int
    door_size_m: tuple[float, float]
    window_size: tuple[float, float]  # shares of a bay and of a storey
    use: str = "residential"
    attached: bool = False
    shops: bool = False
    attic: bool = False  # its mansard is almost upright, with a storey's windows in it
    photo: Texture | None = None  # a real facade, which covers the street wall
    house: str = ""  # for a detached house, one of `houses.plans.KINDS`

    @property
    def eave_m(self) -> float:
        return self.floor_m + self.storeys * self.storey_m + self.parapet_m

    @property
    def door_m(self) -> float:
        """From the street wall's left end to the middle of the main door."""
        return (self.door_bay + 0.5) * self.width_m / self.bays


def terraced_house(rng: Generator, assets: Assets) -> Design:
    foundation = pick(rng, ["slab", "slab", "slab", "basement", "crawl"])
    width_m = rng.uniform(4.5, 7)
    bays = 2 if width_m < 5.5 else pick(rng, [2, 3])
    design = _design(
        rng,
        0,
        _look(rng, assets, "brick", "brick", "brick", "render", "render", "stone", "siding"),
        (width_m, rng.uniform(8, 13)),
        foundation,
        pick(rng, ["flat", "flat", "ridge", "ridge", "ridge", "gable", "mansard"]),
        storeys=pick(rng, [1, 2, 2, 2, 3, 3, 4]),
        bays=bays,
    )
    return replace(design, attached=True, door_bay=0)


def coastal_house(rng: Generator, assets: Assets) -> Design:
    foundation = pick(rng, ["slab", "slab", "crawl", "crawl", "pier", "pier", "pile", "wall", "mobile", "mobile"])
    look = _look(rng, assets, "siding", "siding", "siding", "render", "render", "brick", "boards")
    if foundation != "mobile":
        size_m, roof = (rng.uniform(7, 17), rng.uniform(7, 13)), pick(rng, ["ridge", "gable", "hip"] * 3 + ["flat"])
        return _design(rng, 1, look, size_m, foundation, roof, storeys=pick(rng, [1, 1, 1, 1, 2, 2, 3]))
    size_m, roof = (rng.uniform(12, 21), pick(rng, [3.7, 4.3, 4.9, 7.5])), pick(rng, ["ridge", "ridge", "flat"])
    if rng.random() < 0.3:
        size_m, roof = size_m[::-1], "gable"
    design = _design(rng, 1, look, size_m, foundation, roof, storeys=1)
    return replace(
        design,
        use="mobile_home",
        features=design.features - {"garage", "chimneys", "dormers", "rusticated"},
        storey_m=rng.uniform(2.35, 2.6),
        parapet_m=0.05,
        rise_m=min(design.rise_m, rng.uniform(0.25, 0.7)),
        overhang_m=min(design.overhang_m, 0.2),
        cornice_m=0.12,
        door_size_m=(0.9, 2.0),
    )


def city_house(rng: Generator, assets: Assets) -> Design:
    narrow = rng.random() < 0.5
    roofs = ["gable", "stepped", "stepped", "flat", "hip", "mansard"] if narrow else ["flat", "ridge", "mansard"]
    shops = rng.random() < 0.35
    design = _design(
        rng,
        2,
        _look(rng, assets, "brick", "brick", "render", "render", "render", "stone", "stone"),
        (rng.uniform(5, 9) if narrow else rng.uniform(9, 26), rng.uniform(10, 16)),
        "slab" if shops else pick(rng, ["basement", "basement", "slab"]),
        pick(rng, roofs),
        storeys=int(rng.integers(3, 6 if narrow else 8)),
    )
    corniced = design.roof not in ("gable", "stepped") and rng.random() < 0.8
    design = replace(
        design,
        attached=True,
        shops=shops,
        use="commercial" if shops and design.storeys == 3 else "residential",
        storey_m=rng.uniform(2.9, 3.9),
        overhang_m=rng.uniform(0.3, 1.0) if corniced else 0.0,
        cornice_m=rng.uniform(0.25, 0.9),
        parapet_m=rng.uniform(0.4, 1.0),
        window_size=(rng.uniform(0.4, 0.7), rng.uniform(0.48, 0.68)),
        door_size_m=(rng.uniform(1.0, 1.6), rng.uniform(2.2, 2.8)),
    )
    if assets.facades and rng.random() < 0.5:
        design = _with_photo(rng, design, assets)
    return _with_attic(design) if design.roof == "mansard" else design


def boulevard_house(rng: Generator, assets: Assets) -> Design:
    """Wide and pale. Those without a mansard teach that a top storey may be just that."""
    while (design := city_house(rng, assets)).width_m < 9 or not (design.attic or rng.random() < 0.2):
        pass
    pale = material(rng, pick(rng, ["render", "stone"]), colour(rng, "sand", "sand", "white", "grey"))
    return design if design.photo else replace(design, look=replace(design.look, wall=pale))


def block(rng: Generator, assets: Assets) -> Design:
    look = _look(rng, assets, "panels", "panels", "render", "render", "brick", "boards")
    if rng.random() < 0.3:
        size_m, roof = (rng.uniform(12, 40), rng.uniform(12, 25)), pick(rng, ["flat", "flat", "flat", "ridge"])
        design = _design(rng, 3, look, size_m, "slab", roof, storeys=pick(rng, [1, 1, 2]))
        low = replace(design, use="commercial", storey_m=rng.uniform(3.5, 5.5), rise_m=min(design.rise_m, 2))
        return replace(low, shops=rng.random() < 0.7, features=design.features - {"balconies"})
    size_m = rng.uniform(18, 75), rng.uniform(11, 20)
    foundation, storeys = pick(rng, ["slab", "basement"]), round(5 + 15 * rng.random() ** 1.6)
    design = _design(rng, 3, look, size_m, foundation, "flat", storeys=storeys)
    design = replace(design, window_size=(rng.uniform(0.4, 0.92), rng.uniform(0.4, 0.58)))
    return _with_photo(rng, design, assets) if assets.facades and rng.random() < 0.3 else design


DESIGNS: dict[str, Callable[[Generator, Assets], Design]] = {
    "terraces": terraced_house,
    "coast": coastal_house,
    "city": city_house,
    "blocks": block,
    "boulevard": boulevard_house,
}
FLOORS_M = {
    "slab": (0.05, 0.4),
    "crawl": (0.45, 1.1),
    "basement": (0.7, 1.9),
    "pier": (0.6, 3.0),
    "pile": (2.2, 4.0),
    "wall": (1.8, 3.2),
    "mobile": (0.55, 1.05),
}


def _design(
    rng: Generator,
    column: int,
    look: Look,
    size_m: tuple[float, float],
    foundation: str,
    roof: str,
    *,
    storeys: int,
    bays: int | None = None,
) -> Design:
    width_m, depth_m = size_m
    bays = bays or max(2, round(width_m / rng.uniform(2.1, 3.6)))
    span_m = {"flat": 0, "ridge": depth_m, "hip": min(size_m)}.get(roof, width_m)
    slope = rng.uniform(0.9, 1.6) if column == 2 and roof in ("gable", "stepped") else rng.uniform(0.25, 0.85)
    return Design(
        look,
        frozenset(name for name, shares in FEATURES.items() if rng.random() < shares[column]),
        new_seed(rng),
        width_m,
        depth_m,
        storeys,
        storey_m=rng.uniform(2.65, 3.25),
        floor_m=rng.uniform(*FLOORS_M[foundation]),
        parapet_m=rng.uniform(0.2, 0.9) if roof == "flat" else rng.uniform(0.05, 0.35),
        foundation=foundation,
        roof=roof,
        rise_m=rng.uniform(2.2, 3.6) if roof == "mansard" else span_m / 2 * slope,
        overhang_m=rng.uniform(0.15, 0.7) if rng.random() < (0.25 if roof == "flat" else 0.55) else 0.0,
        cornice_m=rng.uniform(0.1, 0.28),
        bays=bays,
        door_bay=int(rng.integers(bays)),
        door_size_m=(rng.uniform(0.9, 1.25), rng.uniform(2.0, 2.35)),
        window_size=(rng.uniform(0.3, 0.62), rng.uniform(0.35, 0.58)),
    )


def _with_attic(design: Design) -> Design:
    """Most mansards of a city: slate or zinc over a cornice, and easily taken for one more storey."""
    rng = np.random.default_rng([design.seed, 1])
    if rng.random() < 0.2:
        return design
    covering = colour(rng, "slate", "slate", "slate", "slate", "grey", "black", "brick")
    return replace(
        design,
        attic=True,
        look=replace(design.look, roof=material(rng, pick(rng, ["tiles", "render", "boards"]), covering)),
        rise_m=rng.uniform(2.6, 4.2),
        overhang_m=rng.uniform(0.15, 0.6),
    )


def _with_photo(rng: Generator, design: Design, assets: Assets) -> Design:
    rgb, labels = pick(rng, assets.facades)
    width_m, height_m = facade_size_m(labels)
    # A photo holds its own shade already, and is about to be lit again.
    photo = Texture(Bitmap(lambda: rgb * np.float32(1.25)), width_m, height_m, label_map=np.ascontiguousarray(labels))
    sides = material(rng, "render", np.median(rgb[::8, ::8], axis=(0, 1)) * 1.25)
    storeys = round(height_m / design.storey_m)
    cornice_m = design.cornice_m if design.overhang_m else 0.0
    roof = design.roof if design.roof in ("ridge", "mansard") else "flat"
    return replace(
        design,
        photo=photo,
        look=replace(design.look, wall=sides),
        features=design.features & {"chimneys", "dormers", "blank_sides"},
        width_m=width_m,
        bays=max(2, round(width_m / 3)),
        storeys=storeys,
        storey_m=height_m / storeys,
        floor_m=0.0,
        foundation="slab",
        parapet_m=cornice_m,
        roof=roof,
        rise_m=0.0 if roof == "flat" else design.rise_m,
    )


def opening(rng: Generator, cut_outs: Sequence[np.ndarray], painter: Callable[..., np.ndarray], *args: Any) -> Bitmap:
    if cut_outs and rng.random() < CUT_OUT_SHARE:
        return Bitmap.cut_out(pick(rng, cut_outs))
    return Bitmap.drawn(painter, rng, *args)


def _look(rng: Generator, assets: Assets, *patterns: str) -> Look:
    trim = colour(rng, "white", "white", "white", "sand", "sand", "grey", "black", "wood", "pastel")
    frame = trim if rng.random() < 0.5 else colour(rng, "white", "white", "white", "black", "wood", "strong")
    seed = new_seed(rng)
    windows = [Bitmap.drawn(openings.window, rng, frame, variant, seed=seed) for variant in range(3)]
    if assets.windows and rng.random() < CUT_OUT_SHARE:
        windows = [Bitmap.cut_out(pick(rng, assets.windows)) for _ in range(pick(rng, [1, 1, 2]))]
    footing = colour(rng, "grey", "grey", "asphalt", "sand", "black", "white", "brick")
    bars = Bitmap.drawn(openings.railing, rng, colour(rng, "black", "black", "white", "wood"), rng.uniform(0.1, 0.4))
    return Look(
        wall=wall_material(rng, *patterns),
        plinth=material(rng, pick(rng, ["render", "render", "stone", "brick", "boards"]), footing),
        trim=material(rng, pick(rng, ["render", "render", "render", "siding", "stone"]), trim),
        roof=roof_material(rng),
        steps=material(rng, "render", colour(rng, "grey", "grey", "sand", "wood", "white")),
        rails=Texture(bars, 1.6, 1.0, repeats=True),
        windows=windows,
        door=opening(rng, assets.doors, openings.door, frame),
        shop=opening(rng, assets.shops, openings.shop),
        slats=Bitmap.drawn(openings.slats, rng, colour(rng, "white", "grey", "strong", "wood", "black", "pastel")),
    )
