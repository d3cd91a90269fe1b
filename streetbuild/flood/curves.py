"""Depth-damage curves, and which of them each kind of building takes."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import dlml
import numpy as np
import pandas as pd

from streetbuild.columns import FOUNDATIONS
from streetbuild.flood.hazus import FOOT_M, OCCUPANCIES, STOREY_BANDS, ZONES, curve_ids

NO_CURVE = -1
KINDS = (len(OCCUPANCIES), len(STOREY_BANDS), len(FOUNDATIONS), len(ZONES))


@dataclass(frozen=True)
class Curves:
    """Fractions of value lost, one row a curve, at depths above the first floor. They are flat past both ends."""

    name: str
    depths_m: np.ndarray
    structure: np.ndarray
    contents: np.ndarray
    choice: np.ndarray  # rows of `structure` and `contents`, by KINDS; index -1 on any axis means unknown
    numbered: bool = False  # rows are Hazus's ids, so a building may name its own

    def chosen(
        self, occupancy: np.ndarray, storeys: np.ndarray, foundation: np.ndarray, zone: np.ndarray
    ) -> np.ndarray:
        """Rows of the structure and contents curves, as (..., 2). Classes are places in their lists."""
        whole = storeys % 1 == 0
        band = np.select(
            [storeys >= 3, storeys > 2, storeys == 2, whole & (storeys == 1), storeys > 0], [4, 3, 2, 0, 1], -1
        )
        return self.choice[occupancy, band, foundation, zone]


def with_unknowns(choice: np.ndarray) -> np.ndarray:
    """End each axis with 'unknown'. Unknown storeys or foundation get a curve where they make no difference."""
    for axis in range(len(KINDS)):
        first = choice.take([0], axis=axis)
        agreed = (choice == first).all(axis=(axis, -1), keepdims=True) & (axis in (1, 2))
        choice = np.concatenate([choice, np.where(agreed, first, NO_CURVE)], axis=axis)
    return choice


@cache
def hazus_curves() -> Curves:
    table = pd.read_csv(dlml.get_file("flood/building/portfolio/Hazus v6.1", "loss_repair.csv"))
    depths_ft = np.arange(-4, 25)
    ids = [name.split(".")[:2] for name in table["ID"]]
    rows = max(int(number) for _, number in ids) + 1
    fractions = {kind: np.full((rows, len(depths_ft)), np.nan) for kind, _ in ids}
    for (kind, number), function in zip(ids, table["LossFunction-Theta_0"], strict=True):
        shares, depths = (np.array(part.split(","), dtype=float) for part in function.split("|"))
        fractions[kind][int(number)] = np.interp(depths_ft, depths, shares)
    choice = [
        curve_ids(occupancy, storeys, foundation == "basement", zone)
        for occupancy, storeys, foundation, zone in product(OCCUPANCIES, STOREY_BANDS, FOUNDATIONS, ZONES)
    ]
    return Curves(
        "Hazus 6.1",
        depths_ft * FOOT_M,
        fractions["structural"],
        fractions["contents"],
        with_unknowns(np.reshape(choice, (*KINDS, 2))),
        numbered=True,
    )
