"""Turns donors into values, intervals and confidences that agree with all else that is known of a building."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from streetbuild.attributes.lengths import LEVELS
from streetbuild.columns import BUILDING_TYPES, FOUNDATIONS
from streetbuild.imputation.donors import Donors, patches
from streetbuild.imputation.features import Places
from streetbuild.imputation.rules import (
    EAVE,
    FLOOR,
    FLOOR_RANGES_M,
    FOUNDATION,
    HEIGHT,
    IMPUTED,
    LABELS,
    LOWER,
    STOREYS,
    TYPE,
    Values,
    agrees,
)

GENERIC_BUILDINGS = 64
STOREY_RANGE_M = (2.6, 3.6)
UNLIKE_WEIGHT = 0.02
# Where a building has one of these values, donors count by how close theirs is: within this much, or the same class.
LIKENESS = {
    FLOOR: {FOUNDATION: 0.1, TYPE: 0.1},
    EAVE: {STOREYS: 1.0},
    HEIGHT: {STOREYS: 1.0},
    STOREYS: {EAVE: 1.5, HEIGHT: 2.5},
    FOUNDATION: {FLOOR: 0.3, TYPE: 0.1},
    TYPE: {FOUNDATION: 0.1},
}
# A donor's value is moved by the difference in the first of these that both buildings have.
ANCHORS = {EAVE: (HEIGHT, STOREYS), HEIGHT: (EAVE, STOREYS), STOREYS: (EAVE, HEIGHT)}


@dataclass(frozen=True)
class Estimate:
    """One attribute's estimates: `quantiles` at LEVELS for a length, `confidence` for a class."""

    name: str
    rows: np.ndarray
    values: np.ndarray
    quantiles: np.ndarray | None = None
    confidence: np.ndarray | None = None


def estimates(places: Places, observed: Values, wanted: np.ndarray) -> Iterator[Estimate]:
    """Estimates for the `wanted` rows (a mask) of each attribute that they lack and some building has.

    The doubt depends on observed values alone. The value also agrees with the estimates made before it.
    """
    settled = {name: values.copy() for name, values in observed.items()}
    pool = {name: np.concatenate([observed[name], generic]) for name, generic in _generic_buildings().items()}
    for name in IMPUTED:
        missing = np.isnan(observed[name])
        if missing.all() or not (missing & wanted).any():
            continue
        donors = Donors(places, np.flatnonzero(~missing), _outputs(name, observed[name][~missing]))
        for targets in patches(places.east_north_m, np.flatnonzero(missing & wanted)):
            candidates, weights = _candidates(name, pool, donors, targets)
            allowed = _or_all(agrees(name, candidates, {key: values[targets] for key, values in settled.items()}))
            choose = _length if name.endswith("_m") else _class
            estimate = choose(name, targets, candidates, weights / weights.sum(axis=1, keepdims=True), allowed)
            settled[name][targets] = estimate.values
            yield estimate


def _candidates(name: str, pool: Values, donors: Donors, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values that each target might have, and their weights, both as (targets, m). `pool` ends in generic buildings."""
    drawn = donors.draw(targets)
    generic_rows = np.tile(np.arange(-GENERIC_BUILDINGS, 0), (len(targets), 1))
    # A few donors cannot show the whole spread, so generic buildings count as one more of them or a little over.
    generic_share = max(1.5 / (len(donors.rows) + 3), 0.005)
    shares = [(1 - generic_share) / drawn.shape[1], generic_share / GENERIC_BUILDINGS]
    weights = np.tile(np.repeat(shares, [drawn.shape[1], GENERIC_BUILDINGS]), (len(targets), 1))
    drawn = np.hstack([drawn, generic_rows])
    own = {key: values[targets] for key, values in pool.items()}

    for other, scale in LIKENESS[name].items():
        rows = np.flatnonzero(~np.isnan(own[other]))
        gaps = (own[other][rows, None] - pool[other][drawn[rows]]) / scale
        weights[rows] *= np.nan_to_num(np.exp(-0.5 * gaps**2), nan=0.2) + UNLIKE_WEIGHT
    candidates = _moved(name, own, pool, drawn)
    return candidates, weights * _or_all(agrees(name, candidates, own))


def _moved(name: str, own: Values, pool: Values, drawn: np.ndarray) -> np.ndarray:
    """The donors' values as they would be if the donors were as tall as the target."""
    if name not in ANCHORS:
        return pool[name][drawn]
    storey_m = np.random.default_rng(0).uniform(*STOREY_RANGE_M, drawn.shape[1])
    raised_m = np.nan_to_num(own[FLOOR][:, None] - pool[FLOOR][drawn])
    change_m = np.zeros(drawn.shape)  # between the floor and the top
    for anchor in reversed(ANCHORS[name]):
        rows = np.flatnonzero(~np.isnan(own[anchor]))
        gap = own[anchor][rows, None] - pool[anchor][drawn[rows]]
        gap_m = gap * storey_m if anchor == STOREYS else gap - raised_m[rows]
        change_m[rows] = np.where(np.isnan(gap_m), change_m[rows], gap_m)
    if name == STOREYS:
        return np.maximum(pool[name][drawn] + np.round(change_m / storey_m), 1)
    return np.maximum(pool[name][drawn] + raised_m + change_m, 1.0)


def _outputs(name: str, values: np.ndarray) -> np.ndarray:
    """What the trees learn to tell apart. Logarithms keep one tower from deciding every split."""
    if name in LABELS:
        return (values[:, None] == np.unique(values)).astype(float)
    return (values if name == FLOOR else np.log(np.maximum(values, 1)))[:, None]


def _or_all(allowed: np.ndarray) -> np.ndarray:
    """Where the given values contradict one another, no candidate agrees with them all, and none is ruled out."""
    return allowed | ~allowed.any(axis=1, keepdims=True)


def _length(name: str, rows: np.ndarray, candidates: np.ndarray, weights: np.ndarray, allowed: np.ndarray) -> Estimate:
    order = np.argsort(candidates, axis=1)
    cumulative = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    positions = np.column_stack([(cumulative < level).sum(axis=1) for level in (0.5, *LEVELS)])
    median, quantiles = np.hsplit(np.take_along_axis(candidates, np.take_along_axis(order, positions, 1), 1), [1])
    values = candidates[np.arange(len(rows)), np.where(allowed, np.abs(candidates - median), np.inf).argmin(axis=1)]
    quantiles[:, 0], quantiles[:, -1] = np.minimum(quantiles[:, 0], values), np.maximum(quantiles[:, -1], values)
    return Estimate(name, rows, values, quantiles=quantiles)


def _class(name: str, rows: np.ndarray, candidates: np.ndarray, weights: np.ndarray, allowed: np.ndarray) -> Estimate:
    shape = (len(rows), int(candidates.max()) + 1)
    cells = (np.arange(len(rows))[:, None] * shape[1] + candidates.astype(int)).ravel()
    chance, possible = (np.bincount(cells, w.ravel(), np.prod(shape)).reshape(shape) for w in (weights, allowed))
    best = np.where(possible > 0, chance, -1).argmax(axis=1)
    return Estimate(name, rows, best.astype(float), confidence=chance[np.arange(len(rows)), best].clip(max=1))


@cache
def _generic_buildings() -> Values:
    """A spread of ordinary buildings of every kind: the doubt when donors are few, and a stand-in when none fits."""
    random = np.random.default_rng(0)
    rounds = GENERIC_BUILDINGS // len(FOUNDATIONS)
    foundation = np.tile(np.arange(len(FOUNDATIONS)), rounds)
    low_m, high_m = FLOOR_RANGES_M[foundation].T
    steps = np.repeat((np.arange(rounds) / (rounds - 1)) ** 1.5, len(FOUNDATIONS))
    floor_m = low_m + steps * (np.minimum(high_m, 4.5) - low_m)
    mobile = foundation == FOUNDATIONS.index("mobile")
    storeys = np.where(mobile, 1, random.choice([1, 1, 1, 2, 2, 2, 3, 4, 6], GENERIC_BUILDINGS))
    use = np.where(mobile, BUILDING_TYPES.index("mobile_home"), random.uniform(size=GENERIC_BUILDINGS) < 0.3)
    eave_m = floor_m + storeys * random.uniform(*STOREY_RANGE_M, GENERIC_BUILDINGS)
    roof_m = np.where(mobile, 0.5, random.uniform(-1, 4.5, GENERIC_BUILDINGS).clip(min=0))
    columns = (floor_m, eave_m, eave_m + roof_m, storeys, foundation, use)
    generic = {name: values.astype(float).round(2) for name, values in zip(IMPUTED, columns, strict=True)}
    return generic | {LOWER: np.full(GENERIC_BUILDINGS, np.nan)}
