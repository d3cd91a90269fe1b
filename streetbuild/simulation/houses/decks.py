"""Porches, decks and outside stairs, which hide the door and the wall's foot of most real houses."""

import math

import numpy as np
from numpy.random import Generator

from streetbuild.classes import Pixel
from streetbuild.simulation.designs import Design
from streetbuild.simulation.houses.underfloor import Supports, plank
from streetbuild.simulation.houses.walls import lattice
from streetbuild.simulation.surfaces import Site, Span
from streetbuild.simulation.textures import pick, plain

_RISER_M, _TREAD_M = 0.185, 0.27
_RAIL_M = 0.98
_NEEDS_RAILS_M = 0.7


def porch(rng: Generator, design: Design, front: Site, supports: Supports | None) -> None:
    """Across the front or a part of it; sometimes roofed, screened, repeated on each storey or carried round a side."""
    width_m, look = design.width_m, design.look
    out_m = rng.uniform(1.3, 3.2)
    past_m = pick(rng, [0, 0, rng.uniform(1, 2.5)]) if supports else 0
    xs = pick(rng, [(-past_m, width_m), (0, width_m + past_m), (-past_m, width_m + past_m)])
    if rng.random() < 0.35:
        xs = max(design.door_m - rng.uniform(1, 5), 0), min(design.door_m + rng.uniform(1, 5), width_m)
    level_m, stacked = design.floor_m - rng.uniform(0, 0.12), rng.random() < (0.75 if supports else 0.2)
    railed = rng.random() < (0.93 if level_m > _NEEDS_RAILS_M else 0.3)
    levels_m = level_m + design.storey_m * np.arange(design.storeys if stacked else 1)
    for at_m in levels_m:
        _deck(design, front, xs, (-out_m, 0), at_m, railed or at_m > level_m)
    _under(rng, design, front, supports, xs, (-out_m, 0), level_m)
    for side_xs in ((xs[0], 0), (width_m, xs[1])):
        if side_xs[1] - side_xs[0] > 0.5:
            _deck(design, front, side_xs, (0, design.depth_m), level_m, railed)
            _under(rng, design, front, supports, side_xs, (0, design.depth_m), level_m)

    roofed = rng.random() < (0.55 if supports else 0.85)
    top_m = levels_m[-1] + roofed * (design.storey_m - pick(rng, [0, 0, rng.uniform(0, 0.35)]))
    if top_m > level_m:
        _posts(rng, design, front, xs, -out_m, (level_m, top_m))
    if roofed:
        _porch_roof(rng, design, front, xs, out_m, top_m)
        if rng.random() < 0.18:
            _screen(rng, front, xs, out_m, (levels_m[-1], top_m))
    if level_m < 1.8 or rng.random() < 0.7:
        at_m = design.door_m if rng.random() < 0.6 else pick(rng, [xs[0] + 0.6, xs[1] - 0.6])
        _way_down(rng, design, front, at_m, -out_m, level_m)
    for _ in range(rng.poisson(1)):  # furniture
        x_m = rng.uniform(xs[0], xs[1] - 0.6)
        paint = pick(rng, [look.steps, look.trim, look.roof])
        front.box(
            (x_m, x_m + 0.6), (-0.9, -0.3), (level_m, level_m + rng.uniform(0.4, 0.9)), paint, Pixel.OBJECT, "flr"
        )


def gallery(rng: Generator, design: Design, front: Site, supports: Supports | None, out_m: float) -> None:
    """A porch under the house's own roof, and so inside its footprint. `front` is the wall behind it."""
    xs, ys, level_m = (0, design.width_m), (-out_m, 0), design.floor_m - rng.uniform(0, 0.06)
    for storey in range(design.storeys):
        _deck(design, front, xs, ys, level_m + storey * design.storey_m, bool(storey) or level_m > _NEEDS_RAILS_M)
    _under(rng, design, front, supports, xs, ys, level_m)
    _posts(rng, design, front, xs, -out_m, (level_m, design.eave_m))
    front.box(xs, ys, (design.eave_m - rng.uniform(0.15, 0.4), design.eave_m), design.look.trim, Pixel.WALL, "flrd")
    if rng.random() < 0.35:
        _screen(rng, front, xs, out_m, (level_m, design.eave_m))
    if level_m < 1.8 or rng.random() < 0.5:
        _way_down(rng, design, front, pick(rng, [design.door_m, 0.6, design.width_m - 0.6]), -out_m, level_m)


def stoop(rng: Generator, design: Design, front: Site, supports: Supports | None) -> None:
    """A landing at the door, at times under a roof of its own."""
    half_m, out_m = design.door_size_m[0] / 2 + rng.uniform(0.15, 0.9), rng.uniform(0.9, 1.6)
    xs, level_m = (design.door_m - half_m, design.door_m + half_m), design.floor_m - rng.uniform(0, 0.1)
    _deck(design, front, xs, (-out_m, 0), level_m, level_m > _NEEDS_RAILS_M and rng.random() < 0.5)
    _under(rng, design, front, supports, xs, (-out_m, 0), level_m)
    _way_down(rng, design, front, design.door_m, -out_m, level_m)
    if design.foundation != "mobile" and rng.random() < 0.45:
        top_m = level_m + min(rng.uniform(2.3, 3), design.eave_m - level_m)
        _posts(rng, design, front, xs, -out_m, (level_m, top_m))
        _porch_roof(rng, design, front, xs, out_m, top_m)


def carport(rng: Generator, design: Design, front: Site) -> None:
    """A roof on posts beside a low house: open underneath, and no raised floor."""
    width_m, top_m = rng.uniform(3, 6), min(design.floor_m + design.storey_m, 3.2)
    xs, ys = pick(rng, [(-width_m, 0), (design.width_m, design.width_m + width_m)]), (0, min(design.depth_m, 7))
    front.box(xs, ys, (top_m - 0.2, top_m), design.look.trim, Pixel.ROOF)
    front.cover(xs, ys, top_m - 0.2)
    for y_m in ys:
        _posts(rng, design, front, xs, y_m, (0, top_m))


def _deck(design: Design, site: Site, xs: Span, ys: Span, level_m: float, railed: bool) -> None:
    site.box(xs, ys, (level_m - 0.25, level_m), design.look.steps, Pixel.STAIRS)
    site.cover(xs, ys, level_m - 0.25)
    if railed:
        site.box(xs, ys, (level_m, level_m + _RAIL_M), design.look.rails, Pixel.STAIRS, "flr", "card")


def _under(
    rng: Generator, design: Design, site: Site, supports: Supports | None, xs: Span, ys: Span, level_m: float
) -> None:
    zs = -0.6, level_m - 0.25
    if supports:
        supports.hold(site, xs, ys, zs[1])
    elif level_m > 0.5 and rng.random() < 0.35:
        site.box(xs, ys, zs, lattice(rng), Pixel.FOUNDATION, "flr", "card")
    elif level_m > 0.5 and rng.random() < 0.25:
        _posts(rng, design, site, xs, ys[0], zs)
    else:
        site.box(xs, (ys[0] + 0.03, ys[1]), zs, design.look.plinth, Pixel.FOUNDATION, "flr")


def _screen(rng: Generator, front: Site, xs: Span, out_m: float, zs: Span) -> None:
    front.box(xs, (0.05 - out_m, 0), zs, plain((30, 32, 34), rng.uniform(0.35, 0.85)), Pixel.WALL, "flr", "card")


def _posts(rng: Generator, design: Design, site: Site, xs: Span, y_m: float, zs: Span) -> None:
    thick_m, paint = pick(rng, [0.1, 0.14, 0.2, 0.3]), pick(rng, [design.look.trim, design.look.steps])
    for x_m in np.linspace(xs[0], xs[1] - thick_m, max(round((xs[1] - xs[0]) / rng.uniform(2.2, 3.6)), 1) + 1):
        site.box((x_m, x_m + thick_m), (y_m - 0.01, y_m + thick_m), zs, paint, Pixel.WALL, "flr")


def _porch_roof(rng: Generator, design: Design, site: Site, xs: Span, out_m: float, top_m: float) -> None:
    look, left_m, right_m, y_m = design.look, xs[0] - 0.2, xs[1] + 0.2, -out_m - 0.2
    site.box((left_m, right_m), (y_m, 0), (top_m - 0.22, top_m), look.trim, Pixel.CORNICE, "flrd")
    site.cover((left_m, right_m), (y_m, 0), top_m - 0.22)
    corners = (left_m, y_m, top_m), (right_m, y_m, top_m)
    if rng.random() < (0.65 if right_m - left_m < 5 else 0.4 * (design.roof == "gable")):
        peak = (left_m + right_m) / 2, y_m, top_m + (right_m - left_m) / 2 * rng.uniform(0.25, 0.6)
        site.polygon([*corners, peak], pick(rng, [look.wall, look.trim]), Pixel.WALL)
        for corner in corners:
            site.polygon([corner, peak, (peak[0], 0, peak[2]), (corner[0], 0, top_m)], look.roof, Pixel.ROOF, "card")
            plank(site, (corner[0], y_m - 0.03, top_m), (peak[0], y_m - 0.03, peak[2]), 0.16, look.trim, Pixel.CORNICE)
    else:
        high_m = top_m + out_m * rng.uniform(0.05, 0.4)
        site.polygon([*corners, (right_m, 0, high_m), (left_m, 0, high_m)], look.roof, Pixel.ROOF)


def _way_down(rng: Generator, design: Design, front: Site, x_m: float, y_m: float, level_m: float) -> None:
    """Towards the street, along the wall, or in two flights with a landing."""
    half_m = rng.uniform(0.45, 0.65) if level_m > 1.8 and rng.random() < 0.8 else rng.uniform(0.5, 1.3)
    way = 1 if x_m < design.width_m / 2 else -1
    start = front.moved(x_m, y_m)
    if level_m > 0.8 and rng.random() < (0.6 if level_m > 1.8 else 0.25):
        half_m = 0.5
        _deck(design, start, (-0.6, 0.6), (-1, 0), level_m, railed=False)
        start = front.moved(x_m + way * 0.6, y_m - 0.5, turn_rad=way * math.pi / 2)
    if level_m < 2 or rng.random() < 0.5:
        _flight(rng, design, start, half_m, level_m, 0)
        return
    middle_m = level_m * rng.uniform(0.4, 0.6)
    landing = start.moved(0, -_flight(rng, design, start, half_m, level_m, middle_m))
    _deck(design, landing, (-half_m, half_m), (-1.1, 0), middle_m, railed=True)
    _posts(rng, design, landing, (-half_m, half_m), -1.1, (-0.6, middle_m))
    onward = pick(rng, [landing.moved(0, -1.1), landing.moved(-way * 2 * half_m, 0, turn_rad=math.pi)])
    _flight(rng, design, onward, half_m, middle_m, 0)


def _flight(rng: Generator, design: Design, site: Site, half_m: float, top_m: float, bottom_m: float) -> float:
    """Steps that go down along the site's negative y axis. Returns how far they run."""
    look, steps = design.look, round((top_m - bottom_m) / _RISER_M)
    thick_m = pick(rng, [0.05, 0.17]) if top_m > 1.5 or rng.random() < 0.5 else 3.0
    nosing = plain((0, 0, 0), rng.uniform(0.15, 0.5))
    for step in range(1, steps):
        at_m, ys = top_m - (top_m - bottom_m) * step / steps, (-step * _TREAD_M, (1 - step) * _TREAD_M)
        site.box(
            (-half_m, half_m), ys, (at_m - thick_m, at_m), look.steps, Pixel.STAIRS, "flru" if thick_m > 1 else "fu"
        )
        if thick_m > 0.1:
            site.sheet((0, ys[0] - 0.005, at_m), (-half_m, half_m, -0.08, -0.03), nosing, Pixel.STAIRS, "card")
    run_m = max(steps - 1, 0) * _TREAD_M
    railed = steps > 3 and (top_m > 1.5 or rng.random() < 0.7)
    for x_m in (-half_m, half_m) if steps > 1 else ():
        plank(site, (x_m, -run_m, bottom_m - 0.1), (x_m, 0, top_m - 0.3), 0.3, look.steps, Pixel.STAIRS)
        if railed:
            plank(site, (x_m, -run_m, bottom_m + _RISER_M), (x_m, 0, top_m), 0.9, look.rails, Pixel.STAIRS)
    return run_m
