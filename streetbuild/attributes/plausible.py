"""Which foundations, uses, storey counts and floor heights go together. Written from building practice, not fitted."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

FOUNDATION_KINDS = ("slab", "crawl", "basement", "pier", "wall", "mobile")
LOOKS_LIKE = {"pile": "pier", "fill": "slab"}  # the two codes that a picture cannot tell from another
TYPES = ("residential", "commercial", "mobile_home")
STOREY_BANDS = (1, 2, 3)  # the last stands for three or more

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
