"""Lays out a street. It is built along the x axis, centred on the origin, and then turned to its bearing."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.random import Generator

from streetbuild.errors import InputError
from streetbuild.geometry.camera import camera_to_world
from streetbuild.simulation.assets import Assets
from streetbuild.simulation.buildings import Building, build
from streetbuild.simulation.designs import DESIGNS, Design, opening
from streetbuild.simulation.ground import Ground
from streetbuild.simulation.houses.plans import detached_house
from streetbuild.simulation.houses.structure import build_house
from streetbuild.simulation.materials import wall_material
from streetbuild.simulation.openings import door
from streetbuild.simulation.props import Props
from streetbuild.simulation.surfaces import Site, Surface
from streetbuild.simulation.textures import new_seed, pick
from streetbuild.simulation.weather import Weather, make_weather

KINDS = (
    "terraces",
    "coast",
    "city",
    "blocks",
    "mixed",
    "boulevard",
    "shore",
)  # a kind's place is part of its streets' seeds
_MIXED = ("terraces", "coast", "city", "blocks", "terraces", "coast", "city")
_LOW_LYING = ("coast", "shore")
BEYOND_M = 45.0  # rows go on past the driven stretch, so that the view down the street is filled
GAPS_M: dict[str, list[float]] = {
    "terraces": [0, 0, 1.5, 4, 10],
    "coast": [4, 6, 9, 22],
    "city": [0, 0, 0, 0, 4],
    "blocks": [8, 25],
    "boulevard": [0, 0, 0, 0, 10],
    "shore": [5, 8, 12, 20, 30],
}
# Behind the pavement.
SETBACKS_M = {
    "terraces": (0.3, 7),
    "coast": (4, 18),
    "city": (0, 2),
    "blocks": (20, 70),
    "boulevard": (1, 16),
    "shore": (3, 20),
}
_DESIGNS = DESIGNS | {"shore": detached_house}


@dataclass(frozen=True)
class Street:
    """Its centre line passes through east 0, north 0, where the ground is at height 0."""

    buildings: list[Building]
    bearing_deg: float
    length_m: float
    centre_lines: list[np.ndarray]  # east and north; the driven street comes first
    surfaces: list[Surface]
    ground: Ground
    weather: Weather

    @property
    def to_world(self) -> np.ndarray:
        return _to_world(self.bearing_deg)

    def point(self, along_m: float, left_m: float = 0.0) -> tuple[float, float]:
        """East and north of a place that is measured from the street's middle."""
        east_m, north_m = self.to_world[:2, :2] @ (along_m, left_m)
        return float(east_m), float(north_m)

    def ground_m(self, east_m: float, north_m: float) -> float:
        return float(self.to_world[:2, 0] @ (east_m, north_m) * self.ground.slope)


def make_street(
    seed: int,
    kind: str = "mixed",
    *,
    length_m: float = 120.0,
    one_sided: bool = False,
    assets: Assets | None = None,
    clutter: float | None = None,
) -> Street:
    """`clutter` scales the number of trees, cars and fences: 0 leaves the buildings bare, and None draws it."""
    if kind not in KINDS:
        raise InputError(f"there is no kind of street called {kind!r}: choose from {', '.join(KINDS)}")
    if not 10 <= length_m <= 2000:
        raise InputError(f"a simulated street is 10 to 2000 m long, not {length_m}")
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    plan = _Plan(rng, kind, length_m, assets or Assets())
    sides = [plan.site, plan.site.moved(0, 0, turn_rad=math.pi)]
    for side in sides[: 1 if one_sided else 2]:
        plan.row(side, plan.reach_m, first=True)
    for side in sides[: 1 if one_sided else 2]:
        plan.background(side)
    if one_sided and rng.random() < 0.5:
        plan.row(sides[1].moved(0, rng.uniform(100, 140)), plan.reach_m)
    drawn_clutter = rng.uniform(0.2, 1.5)
    plan.furnish(sides, drawn_clutter if clutter is None else clutter)
    bearing_deg = rng.uniform(0, 360)
    turn = _to_world(bearing_deg)[:2, :2].T
    lines = [[(-plan.reach_m, 0), (plan.reach_m, 0)], *([(x_m, -60), (x_m, 60)] for x_m in plan.ground.crossings_m)]
    buildings = [replace(building, footprint=building.footprint @ turn) for building in plan.buildings]
    centre_lines = [np.array(line) @ turn for line in lines]
    return Street(buildings, bearing_deg, length_m, centre_lines, plan.site.surfaces, plan.ground, plan.weather)


def _to_world(bearing_deg: float) -> np.ndarray:
    return camera_to_world(bearing_deg - 90)


class _Plan:
    def __init__(self, rng: Generator, kind: str, length_m: float, assets: Assets) -> None:
        self.rng, self.kind, self.length_m, self.assets = rng, kind, length_m, assets
        self.reach_m = length_m / 2 + BEYOND_M
        self.site = Site([], pick(rng, [0, 0.01, 0.02, 0.05]) * rng.uniform(-1, 1) * (0.4 if kind in _LOW_LYING else 1))
        self.weather = make_weather(rng)
        road_half_m, pavement_m = rng.uniform(3.2, 5.5), rng.uniform(1.3, 3.5)
        self.edge_m = road_half_m + pavement_m
        crossings_m = np.arange(-self.reach_m + rng.uniform(20, 130), self.reach_m - 15, rng.uniform(90, 160)).tolist()
        paved = rng.random() < {"city": 0.9, "boulevard": 0.9, "coast": 0.0, "shore": 0.1}.get(kind, 0.35)
        self.ground = Ground(
            new_seed(rng), self.site.slope, length_m, road_half_m, pavement_m, paved, crossings_m, [], [], self.weather
        )
        self.ground = replace(self.ground, wild=kind == "shore")
        self.buildings: list[Building] = []
        self._gardens: list[tuple[Site, float, float]] = []  # a first-row building's site, width and setback
        self._taken = [shapely.box(-self.reach_m - 5, 0.3 - self.edge_m, self.reach_m + 5, self.edge_m - 0.3)]
        self._taken += [shapely.box(x - self.edge_m + 1, -60, x + self.edge_m - 1, 60) for x in crossings_m]

    def row(self, side: Site, reach_m: float, *, first: bool = False) -> None:
        """Runs of buildings that face the site's x axis."""
        rng, x_m = self.rng, -reach_m
        while x_m < reach_m:
            kind = pick(rng, _MIXED) if self.kind == "mixed" else self.kind
            low_m, high_m = SETBACKS_M[kind]
            setback_m = low_m + (high_m - low_m) * rng.random() ** 1.5
            step_m = pick(rng, [0, 0, 0, 0.25])
            level = kind == "terraces" and rng.random() < 0.5
            for design in self._run(kind):
                if x_m > reach_m:
                    break
                back_m = setback_m + step_m * rng.random()
                if design.use == "commercial" and kind == "blocks":
                    back_m *= 0.4
                turn_rad = 0.0 if design.attached else rng.normal(0, 0.06 if kind in _LOW_LYING else 0.15)
                site = side.on_ground(x_m + design.width_m / 2, self.edge_m + back_m, turn_rad)
                if level:  # neighbours share a floor and a roofline until the slope forces a step
                    design = replace(design, floor_m=design.floor_m + -site.origin[2] % 0.25)
                placed = self._place(design, site, first and abs(site.origin[0]) < self.length_m / 2 + 20)
                if placed and first:
                    self._gardens.append((site, design.width_m, back_m))
                x_m += design.width_m if placed else min(design.width_m, 5)
            x_m += pick(rng, GAPS_M[kind]) * rng.uniform(0.7, 1.3)

    def background(self, side: Site) -> None:
        """Rows along the cross streets, behind the first row, and across the street's end."""
        way = round(math.cos(side.turn_rad))
        for x_m in self.ground.crossings_m:
            for turn_rad in (math.pi / 2, -math.pi / 2):
                self.row(side.moved(way * x_m, 42, turn_rad=turn_rad), 18)
        if self.rng.random() < 0.75:
            self.row(side.moved(0, self.rng.uniform(30, 50)), self.reach_m - 20)
        if self.rng.random() < 0.7:
            self.row(side.moved(self.reach_m + 5, 0, turn_rad=-math.pi / 2), 22)

    def furnish(self, sides: list[Site], clutter: float) -> None:
        rng, props, kerb_m = self.rng, Props(self.rng, self.assets), self.ground.road_half_m
        for side in sides:
            parked, planted = (clutter * pick(rng, shares) for shares in ([0.05, 0.2, 0.55], [0.05, 0.2, 0.5]))
            for x_m in np.arange(-self.reach_m, self.reach_m, 6.2):
                if any(abs(side.place(x_m, 0)[0] - crossing_m) < self.edge_m for crossing_m in self.ground.crossings_m):
                    continue
                if rng.random() < parked:
                    site = side.on_ground(x_m, max(kerb_m - 0.9, 3.8), pick(rng, [0, math.pi]))
                    props.car(site)
                    self._shade(site, 2.2, 0.9)
                if rng.random() < planted * 0.6:
                    site = side.on_ground(x_m + rng.uniform(-2, 2), kerb_m + 0.7)
                    props.tree(site, rng.uniform(4.5, 8 if rng.random() < 0.6 else 15))
                elif rng.random() < clutter * 0.12:
                    props.pole(side.on_ground(x_m + 3, kerb_m + 0.4), pick(rng, [2.4, 3, 6, 8]))
                if rng.random() < clutter * 0.1:
                    props.bin(side.on_ground(x_m + 2, self.edge_m - 0.8))
            if rng.random() < clutter * 0.3:
                for x_m in np.arange(-self.reach_m, self.reach_m, 32):
                    props.pole(side.on_ground(x_m, kerb_m + 0.5), 8.5)
                    props.wire(side.on_ground(x_m, kerb_m + 0.5), 32, 8.4)
            for _ in range(round(clutter * self.reach_m * rng.uniform(0, 0.3))):
                site = side.on_ground(rng.uniform(-1.3, 1.3) * self.reach_m, self.edge_m + rng.uniform(4, 70))
                if not shapely.dwithin(self._taken, shapely.Point(site.origin[:2]), 2.5).any():
                    props.tree(site, rng.uniform(5, 17))
        for site, width_m, setback_m in self._gardens:
            if setback_m > 1.5 and rng.random() < clutter * 0.3:
                props.boundary(site.on_ground(-width_m / 2, 0.3 - min(setback_m, 20)), width_m * rng.uniform(0.5, 1))
            for _ in range(rng.poisson(clutter * min(setback_m, 5) * 0.2)):
                props.bush(site.on_ground(width_m * rng.uniform(-0.6, 0.6), -rng.uniform(0.8, 1 + setback_m * 0.4)))
        if self.kind == "shore":
            self._furnish_shore(props, sides, clutter)

    def _furnish_shore(self, props: Props, sides: list[Site], clutter: float) -> None:
        """Palms and woods, drives, and the cars and boats that stand on them or between piles."""
        rng, palms = self.rng, pick(self.rng, [0, 1, 2.5])
        for side in sides:
            for x_m in rng.uniform(-1.3, 1.3, round(pick(rng, [10, 50, 100]) * clutter)) * self.reach_m:
                props.tree(side.on_ground(x_m, self.edge_m + rng.uniform(30, 55)), rng.uniform(7, 20))
        for site, width_m, setback_m in self._gardens:
            for _ in range(rng.poisson(clutter * palms)):
                spot = site.on_ground(width_m * rng.uniform(-1.3, 1.3), -rng.uniform(1, setback_m))
                props.palm(spot, rng.uniform(3, 10))
            if rng.random() < 0.3 * clutter:  # shrubs along the wall's foot
                for x_m in np.arange(-width_m / 2, width_m / 2, 1.5):
                    if rng.random() < 0.7:
                        props.bush(site.on_ground(x_m, -rng.uniform(0.7, 3)), tallest_m=1.3)
            x_m, half_m = width_m * rng.uniform(-0.4, 0.4), pick(rng, [1.6, 3, width_m * 0.6])
            if rng.random() < 0.65:
                corners = (x_m - half_m, 8), (x_m + half_m, 8), (x_m + half_m, -setback_m), (x_m - half_m, -setback_m)
                self.ground.paths.append(np.array([site.place(*corner)[:2] for corner in corners]))
            for _ in range(rng.poisson(0.9 * clutter)):  # inside a house that has walls, it does not show
                spot = site.on_ground(x_m + rng.normal(0, 1), pick(rng, [3.2, -rng.uniform(2.5, 6)]), rng.uniform(0, 3))
                pick(rng, [props.car, props.car, props.boat, props.bin])(spot)

    def _run(self, kind: str) -> list[Design]:
        rng, design = self.rng, _DESIGNS[kind](self.rng, self.assets)
        if kind in ("city", "boulevard"):
            return [design, *(_DESIGNS[kind](rng, self.assets) for _ in range(rng.integers(1, 5)))]
        if kind != "terraces":
            return [design]
        mirrored, repainted, uneven = rng.random() < 0.6, pick(rng, [0, 0, 0.3, 1]), pick(rng, [0, 0, 0.08])
        own_doors, houses = rng.random() < 0.7, []
        for number in range(rng.integers(3, 10)):
            look = design.look
            if rng.random() < repainted:
                look = replace(look, wall=wall_material(rng, "render", "brick"))
            if own_doors:
                look = replace(look, door=opening(rng, self.assets.doors, door, (235, 235, 230)))
            door_bay = design.bays - 1 if mirrored and number % 2 else 0
            width_m = float(np.clip(design.width_m * (1 + uneven * rng.normal()), 4.5, 7))
            houses.append(replace(design, look=look, door_bay=door_bay, width_m=width_m))
        return houses

    def _place(self, design: Design, site: Site, detailed: bool) -> bool:
        half_m, depth_m = design.width_m / 2 - 0.01, design.depth_m
        plot = shapely.Polygon(
            [site.place(x, y)[:2] for x, y in ((-half_m, 0), (half_m, 0), (half_m, depth_m), (-half_m, depth_m))]
        )
        if shapely.intersects(self._taken, plot).any():
            return False
        self._taken.append(plot)
        building = (build_house if design.house else build)(design, site, len(self.buildings), detailed=detailed)
        fronts_street = detailed and abs(site.origin[0]) <= self.length_m / 2
        self.buildings.append(replace(building, fronts_street=fronts_street))
        sun = self.weather.sun
        cast_m = -sun[:2] / max(sun[2], 0.3) * building.eave_height_m
        self.ground.shadows.append(np.vstack([building.footprint, building.footprint + cast_m]))
        if detailed and self.rng.random() < 0.5:
            x_m, reach_m = design.door_m - half_m, abs(site.origin[1])
            corners = (x_m - 0.6, 0), (x_m + 0.6, 0), (x_m + 0.6, -reach_m), (x_m - 0.6, -reach_m)
            self.ground.paths.append(np.array([site.place(*corner)[:2] for corner in corners]))
        return True

    def _shade(self, site: Site, half_length_m: float, half_width_m: float) -> None:
        corners = [site.place(x * half_length_m, y * half_width_m)[:2] for x in (-1, 1) for y in (-1, 1)]
        self.ground.shadows.append(np.array(corners))
