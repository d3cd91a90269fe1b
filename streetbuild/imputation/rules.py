"""The attributes that are imputed, as numbers, and the rules that one building's values must keep."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from streetbuild.attributes.plausible import FLOOR_RANGE_M, FOUNDATION_KINDS, LEAST_STOREY_M, LOOKS_LIKE, PLAUSIBLE
from streetbuild.columns import BUILDING_TYPES, FOUNDATIONS, LOWER_LEVELS

FLOOR, EAVE, HEIGHT = "first_floor_height_m", "eave_height_m", "height_m"
STOREYS, FOUNDATION, TYPE = "storeys", "foundation_type", "building_type"
LOWER = "lower_level"  # where it is known, it binds the others
# In the order in which they are settled: each later value has to agree with the earlier ones.
IMPUTED = (FLOOR, EAVE, HEIGHT, STOREYS, FOUNDATION, TYPE)
LABELS = {FOUNDATION: FOUNDATIONS, TYPE: BUILDING_TYPES, LOWER: LOWER_LEVELS}

MOST_STOREY_M = 5.0
MOST_EXTRA_M = 7.0  # beyond its storeys a wall may hold an open level, a parapet or a high hall
MOST_MOBILE_HOME_M = 4.5  # floor to roof top

type Values = Mapping[str, np.ndarray]  # by attribute; a class is its position in LABELS, and NaN is unknown

_KIND = np.array([FOUNDATION_KINDS.index(LOOKS_LIKE.get(name, name)) for name in FOUNDATIONS])
FLOOR_RANGES_M = np.array([FLOOR_RANGE_M[kind] for kind in FOUNDATION_KINDS])[_KIND]
BUILT = PLAUSIBLE[_KIND] > 0  # by FOUNDATIONS, BUILDING_TYPES and storey band
# By FOUNDATIONS and LOWER_LEVELS. Piles may be walled in, and a mobile home may lack its skirting.
_UNDER = {"pier": ("open", "enclosed"), "wall": ("enclosed",), "mobile": ("none", "open")}
HAS_UNDER = np.array([np.isin(LOWER_LEVELS, _UNDER.get(FOUNDATION_KINDS[kind], "none")) for kind in _KIND])
_MOBILE_HOME, _MOBILE = BUILDING_TYPES.index("mobile_home"), FOUNDATIONS.index("mobile")


def as_numbers(buildings: pd.DataFrame) -> dict[str, np.ndarray]:
    columns = {name: buildings[name] for name in IMPUTED}
    lower = buildings.reindex(columns=[LOWER, f"{LOWER}_source"])
    columns[LOWER] = lower[LOWER].where(lower[f"{LOWER}_source"] == "known")
    for name, labels in LABELS.items():
        columns[name] = columns[name].map({label: code for code, label in enumerate(labels)})
    return {name: column.to_numpy(float, na_value=np.nan, copy=True) for name, column in columns.items()}


def _index(codes: np.ndarray) -> np.ndarray:
    return np.nan_to_num(codes).astype(int)


def _band(storeys: np.ndarray) -> np.ndarray:
    return np.clip(_index(storeys), 1, 3) - 1


def _floor_suits(floor_m: np.ndarray, foundation: np.ndarray) -> np.ndarray:
    low_m, high_m = FLOOR_RANGES_M[_index(foundation), 0], FLOOR_RANGES_M[_index(foundation), 1]
    return ((floor_m >= low_m) | (low_m == 0)) & (floor_m <= high_m)


def _floor_stands_over(floor_m: np.ndarray, lower: np.ndarray) -> np.ndarray:
    suits = _floor_suits(floor_m[..., None], np.arange(len(FOUNDATIONS)))
    return (suits & HAS_UNDER.T[_index(lower)]).any(axis=-1)


_RULES: list[tuple[tuple[str, ...], Callable[..., np.ndarray]]] = [
    ((EAVE, HEIGHT), lambda eave, height: eave <= height),
    ((EAVE, STOREYS), lambda eave, storeys: eave <= MOST_STOREY_M * storeys + MOST_EXTRA_M),
    ((FLOOR, FOUNDATION), _floor_suits),
    ((FOUNDATION, LOWER), lambda base, lower: HAS_UNDER[_index(base), _index(lower)]),
    ((FLOOR, LOWER), _floor_stands_over),
    ((FLOOR, TYPE), lambda floor, use: (use != _MOBILE_HOME) | (floor >= FLOOR_RANGES_M[_MOBILE, 0])),
    ((FOUNDATION, TYPE), lambda base, use: BUILT.any(axis=2)[_index(base), _index(use)]),
    ((FOUNDATION, STOREYS), lambda base, storeys: BUILT.any(axis=1)[_index(base), _band(storeys)]),
    ((TYPE, STOREYS), lambda use, storeys: BUILT.any(axis=0)[_index(use), _band(storeys)]),
]
for _top in (EAVE, HEIGHT):
    _RULES += [
        ((_top, FLOOR), lambda top, floor: top >= floor + LEAST_STOREY_M),
        ((_top, STOREYS), lambda top, storeys: top >= LEAST_STOREY_M * storeys),
        ((_top, FLOOR, STOREYS), lambda top, floor, storeys: top >= floor + LEAST_STOREY_M * storeys),
        ((_top, FLOOR, TYPE), lambda top, floor, use: (use != _MOBILE_HOME) | (top <= floor + MOST_MOBILE_HOME_M)),
        ((_top, FOUNDATION), lambda top, base: top >= FLOOR_RANGES_M[_index(base), 0] + LEAST_STOREY_M),
        (
            (_top, FOUNDATION),
            lambda top, base: (base != _MOBILE) | (top <= FLOOR_RANGES_M[_MOBILE, 1] + MOST_MOBILE_HOME_M),
        ),
    ]


def agrees(name: str, candidates: np.ndarray, others: Values) -> np.ndarray:
    """Whether each of a building's candidates for `name`, as (n, m), can hold together with its other values, (n,)."""
    holds = np.ones(candidates.shape, bool)
    for names, rule in _RULES:
        if name in names:
            rows = np.flatnonzero(~np.isnan(sum(others[other] for other in names if other != name)))
            holds[rows] &= rule(*(candidates[rows] if part == name else others[part][rows, None] for part in names))
    return holds
