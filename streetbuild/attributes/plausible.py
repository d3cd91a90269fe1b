"""Which foundations, uses, storey counts and floor heights go together. Written from building practice, not fitted."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from streetbuild.appearance.reading import CLASSES, FOUNDATION_KINDS
from streetbuild.columns import LOWER_LEVELS

LOOKS_LIKE = {"pile": "pier", "fill": "slab"}  # the two codes that a picture cannot tell from another
TYPES = ("residential", "commercial", "mobile_home")
STOREY_BANDS = (1, 2, 3)  # the last stands for three or more
# Under a mobile home is either skirting or nothing.
LOWER_LEVEL_OF = {"slab": "none", "crawl": "none", "basement": "none", "pier": "open", "wall": "enclosed"}
LEAST_STOREY_M = 2.0
_WIDEST_MOBILE_HOME_M = 11.0  # a double-wide and a porch
_SINGLE_WIDE_M, _SINGLE_WIDE_ODDS = (5.5, 9.0), 10  # few other free-standing homes are so narrow and so long
# The reader is best on a wall at a known scale, and SigLIP on a plain photo. The other one counts for this much.
_SECOND_OPINION = 0.5
_WRONG_CLASS_SHARE = 0.02
_BASEMENT_WINDOWS_FOUND = {True: 0.6, False: 0.1}  # how often rays are taken to find them, with a basement and without
# SigLIP tells a raised house from a low one, but not what closes the space under either.
_ALIKE_TO_SIGLIP = (("crawl", "basement"), ("pier", "wall"))

FLOOR_RANGE_M = {
    "slab": (0.0, 0.9),
    "crawl": (0.25, 1.6),
    "basement": (0.0, 2.4),
    "pier": (0.3, 8.0),
    "wall": (0.9, 6.0),
    "mobile": (0.3, 1.6),
}

# By foundation, type and storey band: 1 is ordinary, 0 is not built, and between them it is rare.
PLAUSIBLE = np.array(
    [
        # residential    commercial       mobile home
        [[1.0, 1.0, 1.0], [1.0, 1.0, 1.0], [0.0, 0.0, 0.0]],  # slab
        [[1.0, 1.0, 0.3], [0.1, 0.1, 0.1], [0.0, 0.0, 0.0]],  # crawl
        [[1.0, 1.0, 1.0], [0.1, 0.3, 1.0], [0.0, 0.0, 0.0]],  # basement
        [[1.0, 1.0, 0.3], [0.1, 0.1, 0.1], [0.05, 0.0, 0.0]],  # pier
        [[1.0, 1.0, 0.3], [0.1, 0.1, 0.1], [0.0, 0.0, 0.0]],  # wall
        [[0.0, 0.0, 0.0], [0.0, 0.0, 0.0], [1.0, 0.0, 0.0]],  # mobile
    ]
)


def floor_fit(floor_m: np.ndarray, sd_m: np.ndarray | float) -> np.ndarray:
    """The chance that each floor lies in each kind of foundation's range, as (n, 6). An unknown floor fits all."""
    low_m, high_m = np.array([FLOOR_RANGE_M[kind] for kind in FOUNDATION_KINDS]).T
    low_m = np.where(low_m > 0, low_m, -np.inf)  # a floor read below the ground is still a low floor
    floor, sd = np.reshape(floor_m, (-1, 1)), np.maximum(np.reshape(sd_m, (-1, 1)), 1e-3)
    return np.nan_to_num(ndtr((high_m - floor) / sd) - ndtr((low_m - floor) / sd), nan=1.0)


def foundation_fit(narrow_side_m: float, long_side_m: float, attached: int, basement_windows: bool) -> np.ndarray:
    """What the reader cannot see: the footprint's shape, and whether a low opening is a window or a vent."""
    found = np.array([_BASEMENT_WINDOWS_FOUND[kind == "basement"] for kind in FOUNDATION_KINDS])
    single_wide = not attached and narrow_side_m < _SINGLE_WIDE_M[0] and long_side_m > _SINGLE_WIDE_M[1]
    mobile = _SINGLE_WIDE_ODDS if single_wide else _WRONG_CLASS_SHARE if narrow_side_m > _WIDEST_MOBILE_HOME_M else 1
    return (found if basement_windows else 1 - found) * np.where(np.array(FOUNDATION_KINDS) == "mobile", mobile, 1)


def class_odds(
    readings: Sequence[Mapping[str, Any]], looks: Mapping[str, float] | None, *, posed: bool = True
) -> list[np.ndarray]:
    """Of each foundation, use and count of storeys, from the facade reader and from a row of `Appearance`."""
    odds = []
    for name, prefix in (("foundation_type", "foundation"), ("building_type", "type"), ("storeys", "storeys")):
        kinds = np.minimum(CLASSES[name], STOREY_BANDS[-1]) if name == "storeys" else CLASSES[name]
        zero_shot = np.array([looks[f"{prefix}_{kind}"] if looks is not None else 1 for kind in kinds])
        if name == "foundation_type" and posed and looks is not None:
            for pair in _ALIKE_TO_SIGLIP:
                zero_shot[np.isin(kinds, pair)] = zero_shot[np.isin(kinds, pair)].sum()
        # The reader has seen few shops, and needs a scale to tell one from a house.
        read = _read(readings if posed or name != "building_type" else [], name)
        zero_shot = zero_shot + _WRONG_CLASS_SHARE
        odds.append(read * zero_shot**_SECOND_OPINION if posed else zero_shot * read**_SECOND_OPINION)
    return odds


def lower_level_of(foundation: str, chances: np.ndarray, readings: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The one that goes with the chosen foundation, and its probability given the `chances` of them all."""
    under = np.array(
        [[LOWER_LEVEL_OF.get(kind) == level for level in LOWER_LEVELS] for kind in FOUNDATION_KINDS], float
    )
    skirted_or_open = _read(readings, "lower_level")[:2]
    under[FOUNDATION_KINDS.index("mobile"), :2] = skirted_or_open / skirted_or_open.sum()
    level = under[FOUNDATION_KINDS.index(foundation)].argmax()
    return {"lower_level": LOWER_LEVELS[level], "lower_level_confidence": chances @ under[:, level]}


def _read(readings: Sequence[Mapping[str, Any]], name: str) -> np.ndarray:
    """As with lengths, n views count as the root of n."""
    odds = np.ones(len(CLASSES[name]))
    for reading in readings:
        odds *= (reading[name] + _WRONG_CLASS_SHARE) ** (1 / np.sqrt(len(readings)))
    return odds


def joint(foundation: np.ndarray, building_type: np.ndarray, storeys: np.ndarray) -> np.ndarray:
    """The probability of every combination, as (n, 6, 3, 3), from the weights of each attribute alone."""
    # The small floor leaves an answer when the three are each certain and contradict one another.
    weights = np.einsum("nf,nt,ns,fts->nfts", foundation + 1e-9, building_type + 1e-9, storeys + 1e-9, PLAUSIBLE)
    return weights / weights.sum(axis=(1, 2, 3), keepdims=True)


def most_likely(posterior: np.ndarray) -> pd.DataFrame:
    """The best combination in each row of `joint`'s result, with the probability of each of its parts."""
    best = np.unravel_index(posterior.reshape(-1, PLAUSIBLE.size).argmax(axis=1), PLAUSIBLE.shape)
    parts = (("foundation_type", FOUNDATION_KINDS, "f"), ("building_type", TYPES, "t"), ("storeys", STOREY_BANDS, "s"))
    decided = {}
    for (name, values, axis), choice in zip(parts, best, strict=True):
        decided[name] = np.array(values)[choice]
        decided[f"{name}_confidence"] = np.einsum(f"nfts->n{axis}", posterior)[np.arange(len(choice)), choice]
    return pd.DataFrame(decided)
