"""Everything above and around the eaves."""

import numpy as np
from numpy.random import Generator

from streetbuild.classes import Pixel
from streetbuild.simulation.designs import Design
from streetbuild.simulation.facade import Facade
from streetbuild.simulation.surfaces import BURIED_M, Site, Span, bounds_of
from streetbuild.simulation.textures import Texture, pick


def build_roof(rng: Generator, design: Design, sides: list[Site], paints: list[Facade]) -> None:
    """A roof is a frustum: from each side it runs some way inwards as it rises, and a side with no run is a gable."""
    look, eave_m, top_m = design.look, design.eave_m, design.eave_m + design.rise_m
    lengths_m = design.width_m, design.depth_m
    overhangs_m = design.overhang_m, 0.0 if design.attached else design.overhang_m
    half_width_m, half_depth_m = design.width_m / 2 + overhangs_m[1], design.depth_m / 2 + overhangs_m[0]
    steep_m = design.overhang_m + design.rise_m * rng.uniform(*((0.05, 0.3) if design.attic else (0.2, 0.5)))
    runs_m = {
        "flat": (0.0, 0.0),
        "ridge": (half_depth_m, 0.0),
        "gable": (0.0, half_width_m),
        "stepped": (0.0, half_width_m),
        "hip": (min(half_width_m, half_depth_m),) * 2,
        "mansard": (steep_m, 0.0 if design.attached else steep_m),
    }[design.roof]
    for index, (side, paint) in enumerate(zip(sides, paints, strict=True)):
        own, other = index % 2, 1 - index % 2
        length_m, out_m, past_m = lengths_m[own], overhangs_m[own], overhangs_m[other]
        left_m, right_m, run_m, end_m = -past_m, length_m + past_m, runs_m[own], runs_m[other]
        if run_m:
            ridge = [(right_m - end_m, run_m - out_m, top_m), (left_m + end_m, run_m - out_m, top_m)]
            y_m = 0.0 if design.attic else -out_m
            side.polygon([(left_m, y_m, eave_m), (right_m, y_m, eave_m), *ridge], look.roof, Pixel.ROOF)
        elif design.roof == "stepped" and index == 0:
            _stepped_gable(rng, design, side, paint)
        elif design.rise_m:
            _gable(design, side, paint, length_m, out_m, past_m, end_m)
        if out_m and (run_m or not design.rise_m):
            _cornice(rng, design, side, (left_m, right_m))
    if design.roof in ("flat", "mansard"):
        inset_m = runs_m[1] - overhangs_m[1], runs_m[0] - overhangs_m[0]
        xs, ys = ((inset_m[axis], lengths_m[axis] - inset_m[axis]) for axis in (0, 1))
        sides[0].box(xs, ys, (top_m, top_m), look.roof, Pixel.ROOF, "u")
    if design.attic:
        _attic_windows(rng, design, sides[0], runs_m[0] - design.overhang_m)
    elif "dormers" in design.features and runs_m[0] and design.rise_m > 2.2 and design.roof != "hip":
        _dormers(rng, design, sides[0], runs_m[0] / design.rise_m)
    if "chimneys" in design.features:
        _chimneys(rng, design, sides[0])


def _cornice(rng: Generator, design: Design, side: Site, xs: Span) -> None:
    tiers = int(rng.integers(1, 4)) if design.cornice_m > 0.3 else 1
    for tier in range(tiers):
        top_m = design.eave_m - design.cornice_m * tier / tiers
        ys, zs = (-design.overhang_m * (1 - tier / tiers), 0), (top_m - design.cornice_m / tiers, top_m)
        side.box(xs, ys, zs, design.look.trim, Pixel.CORNICE, "flrd")


def _gable(
    design: Design, side: Site, paint: Facade, length_m: float, out_m: float, past_m: float, run_m: float
) -> None:
    eave_m, top_m = design.eave_m, design.eave_m + design.rise_m
    knee_m = eave_m + design.rise_m * past_m / run_m
    left, right = (run_m - past_m, top_m), (length_m + past_m - run_m, top_m)
    outline = np.array([(0, eave_m), (length_m, eave_m), (length_m, knee_m), right, left, (0, knee_m)])
    outline[:, 1] += BURIED_M
    side.sheet((0, 0, -BURIED_M), bounds_of(outline), paint, Pixel.WALL, outline=outline)
    if not out_m:
        return
    board_m = min(design.cornice_m, 0.25)
    for (x0, z0), (x1, z1) in (((-past_m, eave_m), left), (right, (length_m + past_m, eave_m))):
        low = [(x0, -out_m, z0 - board_m), (x1, -out_m, z1 - board_m)]
        side.polygon([*low, (x1, -out_m, z1), (x0, -out_m, z0)], design.look.trim, Pixel.CORNICE)
        side.polygon([(x0, 0, z0 - board_m), (x1, 0, z1 - board_m), *low[::-1]], design.look.trim, Pixel.CORNICE)


def _stepped_gable(rng: Generator, design: Design, side: Site, paint: Facade) -> None:
    steps = pick(rng, [2, 3, 4, 6, 8])
    for step in range(steps):
        inset_m = design.width_m / 2 * step / steps
        bottom_m, top_m = (design.eave_m + design.rise_m * level / steps for level in (step, step + 1))
        xs = inset_m, design.width_m - inset_m
        side.sheet((0, 0, -BURIED_M), (*xs, bottom_m + BURIED_M, top_m + BURIED_M), paint, Pixel.WALL)
        side.box(xs, (0, 0.3), (bottom_m, top_m), design.look.trim, Pixel.WALL, "lrb")
        for x_m in (xs[0], xs[1] - design.width_m / 2 / steps):
            bounds = 0, design.width_m / 2 / steps, -0.12, 0
            side.sheet((x_m, -0.01, top_m), bounds, design.look.trim, Pixel.WALL)


def _dormers(rng: Generator, design: Design, front: Site, run_per_rise: float) -> None:
    count = max(1, design.bays // pick(rng, [1, 2]))
    half_m, bottom_m, top_m = rng.uniform(0.45, 0.75), design.eave_m + 0.5, design.eave_m + rng.uniform(1.7, 2.1)
    y_m, back_m = ((level_m - design.eave_m) * run_per_rise - design.overhang_m for level_m in (bottom_m, top_m))
    _dormer_row(design, front, count, half_m, (y_m, back_m), (bottom_m, top_m), design.look.trim)


def _attic_windows(rng: Generator, design: Design, front: Site, run_m: float) -> None:
    """Flush with the wall or nearly, and often of its stone."""
    half_m = design.width_m / design.bays * rng.uniform(0.2, 0.36)
    zs = design.eave_m + rng.uniform(0, 0.4), design.eave_m + min(design.rise_m - 0.2, rng.uniform(2.1, 3.0))
    paint = pick(rng, [design.look.wall, design.look.wall, design.look.trim, design.look.roof])
    _dormer_row(design, front, design.bays, half_m, (rng.uniform(-0.1, 0), run_m), zs, paint)
    if rng.random() < 0.35:
        rails = 0, design.width_m, 0, design.look.rails.height_m
        front.sheet((0, -design.overhang_m, design.eave_m), rails, design.look.rails, Pixel.ROOF, "card")


def _dormer_row(design: Design, front: Site, count: int, half_m: float, ys: Span, zs: Span, paint: Texture) -> None:
    glass = Texture(design.look.windows[0], 2 * half_m - 0.2, zs[1] - zs[0] - 0.3)
    for x_m in (np.arange(count) + 0.5) * design.width_m / count:
        front.box((x_m - half_m, x_m + half_m), ys, zs, paint, Pixel.ROOF, "flr")
        origin = x_m - half_m + 0.1, ys[0] - 0.02, zs[0] + 0.1
        front.sheet(origin, (0, glass.width_m, 0, glass.height_m), glass, Pixel.ROOF, "card")


def _chimneys(rng: Generator, design: Design, front: Site) -> None:
    for _ in range(rng.integers(1, 3)):
        x_m = pick(rng, [0.05, design.width_m - 0.8, rng.uniform(0.05, design.width_m - 0.8)])
        y_m = design.depth_m * rng.uniform(0.15, 0.5)
        zs = design.eave_m - 0.05, design.eave_m + design.rise_m + rng.uniform(0.3, 1.4)
        paint = pick(rng, [design.look.wall, design.look.plinth])
        front.box(
            (x_m, x_m + rng.uniform(0.4, 0.75)), (y_m, y_m + rng.uniform(0.5, 1.5)), zs, paint, Pixel.ROOF, "flrb"
        )
