"""What a building's floor height and class may really be, given their intervals and confidences."""

import json
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from streetbuild.columns import FOUNDATIONS
from streetbuild.errors import InputError
from streetbuild.flood.curves import NO_CURVE, Curves
from streetbuild.flood.hazus import OCCUPANCIES, ZONES
from streetbuild.flood.inventory import FLOOR
from streetbuild.flood.labels import positions

FLOOR_VALUES = 10
_ROUNDING_M = 0.01
# The normal's 5, 15, ... 95% quantiles, scaled so that the outer two are -1 and 1.
_STEPS = np.array([NormalDist().inv_cdf((step + 0.5) / FLOOR_VALUES) for step in range(FLOOR_VALUES)])
_STEPS /= _STEPS[-1]

# The foundations that imagery tells apart. A pile looks like a pier, and fill like a slab.
_FOUNDATION_RIVALS = np.array([FOUNDATIONS.index(name) for name in FOUNDATIONS if name not in ("pile", "fill")])


def _rivals(occupancy: str) -> tuple[str, ...]:
    """The likeliest class if the building's type is wrong, then four equally likely others if the type is right."""
    if occupancy == "RES1":
        return "COM1", "RES3A", "RES3A", "RES3B", "RES3B"
    if occupancy == "RES2":
        return ("RES1",) * 5
    if occupancy in ("RES3A", "RES3B"):
        return "COM1", "RES1", "RES1", "RES3C", "RES3C"
    if occupancy.startswith("RES"):
        return "COM1", "RES3B", "RES3C", "RES3D", "RES3E"
    return "RES1", *("COM1" if other == occupancy else other for other in ("COM2", "COM4", "COM8", "IND2"))


_OCCUPANCY_RIVALS = np.array([[OCCUPANCIES.index(other) for other in (name, *_rivals(name))] for name in OCCUPANCIES])


class Cases(NamedTuple):
    """The pairs of curves that buildings may take, in order of building. One building's weights add up to one."""

    building: np.ndarray
    structure: np.ndarray
    contents: np.ndarray
    weight: np.ndarray


def possible_floors_m(buildings: pd.DataFrame) -> np.ndarray:
    """Equally likely floor heights, as (n, 10), or as (n, 1) where none is in doubt."""
    middle, low, high = (buildings[FLOOR + end].to_numpy()[:, None] for end in ("", "_low", "_high"))
    below, above = np.fmax(middle - low, 0), np.fmax(high - middle, 0)
    listed = buildings["first_floor_quantiles_m"]
    has_list = listed.notna().to_numpy()
    if not (below.any() or above.any() or has_list.any()):
        return middle
    by_interval_m = middle + _STEPS * np.where(_STEPS < 0, below, above)
    floors_m = by_interval_m.copy()
    if has_list.any():
        try:
            lists = np.array(json.loads(f"[{','.join(listed[has_list])}]"), dtype=float)
            floors_m[has_list] = np.asarray_chkfinite(lists).reshape(has_list.sum(), FLOOR_VALUES)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"first_floor_quantiles_m must be blank or a JSON list of {FLOOR_VALUES} heights"
            ) from error
    # A floor that was corrected in the table leaves behind the list of the one that it replaced.
    outside = np.abs(middle - middle.clip(floors_m.min(axis=1)[:, None], floors_m.max(axis=1)[:, None])) > _ROUNDING_M
    return np.where(outside | (low == high), by_interval_m, floors_m)


def likeliest_curves(buildings: pd.DataFrame, curves: Curves) -> np.ndarray:
    """The rows of each building's structure and contents curves, as (n, 2); NO_CURVE where it has none."""
    return _with_named_curves(curves.chosen(*_classes(buildings)), buildings, curves)


def possible_curves(buildings: pd.DataFrame, curves: Curves) -> Cases:
    """The three classes are taken to err independently. Every building must have a likeliest pair of curves."""
    confidence = {
        name: buildings[f"{name}_confidence"].fillna(1).to_numpy()
        for name in ("occupancy", "building_type", "storeys", "foundation_type")
    }
    count = len(buildings)
    if all((values == 1).all() for values in confidence.values()):
        structure, contents = likeliest_curves(buildings, curves).T
        return Cases(np.arange(count), structure, contents, np.ones(count))
    occupancy, storeys, foundation, zone = _classes(buildings)

    wrong = 1 - confidence["occupancy"]
    wrong_type = np.minimum(wrong, 1 - confidence["building_type"])
    occupancy_weights = np.column_stack([1 - wrong, wrong_type, *[(wrong - wrong_type) / 4] * 4])

    wrong = 1 - confidence["storeys"]
    storey_counts = np.column_stack([storeys, np.where(storeys >= 2, storeys - 1, storeys + 1), storeys + 1])
    storey_weights = np.column_stack([1 - wrong, wrong / 2, wrong / 2])

    rival = foundation[:, None] != _FOUNDATION_RIVALS
    wrong = (1 - confidence["foundation_type"])[:, None]
    foundations = np.column_stack([foundation, np.tile(_FOUNDATION_RIVALS, (count, 1))])
    foundation_weights = np.column_stack([1 - wrong, wrong * rival / rival.sum(axis=1, keepdims=True)])

    rows = curves.chosen(
        _OCCUPANCY_RIVALS[occupancy][:, :, None, None],
        storey_counts[:, None, :, None],
        foundations[:, None, None, :],
        zone[:, None, None, None],
    )
    rows = _with_named_curves(rows, buildings, curves).reshape(count, -1, 2)
    weights = np.einsum("no,ns,nf->nosf", occupancy_weights, storey_weights, foundation_weights).reshape(count, -1)
    weights[:, 0] += 1e-12  # the likeliest pair remains when no rival has a curve
    building, case = np.nonzero((weights > 0) & (rows != NO_CURVE).all(axis=2))

    shape = (count, len(curves.structure), len(curves.contents))
    keys, merged = np.unique(np.ravel_multi_index((building, *rows[building, case].T), shape), return_inverse=True)
    weight = np.bincount(merged, weights[building, case])
    building, structure, contents = np.unravel_index(keys, shape)
    return Cases(building, structure, contents, weight / np.bincount(building, weight)[building])


def _classes(buildings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return (
        positions(buildings["occupancy"], OCCUPANCIES),
        buildings["storeys"].to_numpy(),
        positions(buildings["foundation_type"], FOUNDATIONS),
        positions(buildings["zone"], ZONES),
    )


def _with_named_curves(rows: np.ndarray, buildings: pd.DataFrame, curves: Curves) -> np.ndarray:
    """As in FAST, a building that names a Hazus curve takes it."""
    for part, (column, table) in enumerate({"buildingddf": curves.structure, "contentddf": curves.contents}.items()):
        ids = buildings[column].to_numpy()
        names_one = ids > 0
        if curves.numbered and names_one.any():
            exists = np.isin(ids, np.flatnonzero(~np.isnan(table).any(axis=1)))
            rows[names_one, ..., part] = np.where(exists, ids, NO_CURVE)[names_one].reshape(-1, *[1] * (rows.ndim - 2))
    return rows
