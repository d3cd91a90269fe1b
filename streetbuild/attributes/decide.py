"""A building's lengths and classes, decided together from its readings, its rays and its appearance."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from streetbuild.appearance.cutouts import HOUSE_SPAN_M, UNDER_GROUND
from streetbuild.attributes.estimate import Estimate
from streetbuild.attributes.lengths import Row, median_of, quantiles_of, ray_odds, read_density, sill_odds
from streetbuild.attributes.plausible import (
    FOUNDATION_KINDS,
    LEAST_STOREY_M,
    class_odds,
    floor_fit,
    foundation_fit,
    joint,
    lower_level_of,
    most_likely,
)
from streetbuild.attributes.storeys import has_basement_windows, storey_chances

FLOOR, EAVE, HEIGHT = "first_floor_height_m", "eave_height_m", "height_m"
_LEAST_PRESENCE = 0.2
_LEAST_TALL_PRESENCE = 0.05  # where rays found a wall that rises out of the cutout, and trees may hide the rest
_FLOORS_M = np.arange(0, 8, 0.01)
_FLOOR_FITS = floor_fit(_FLOORS_M, 0.1)
_UNSUPPORTED = 0.05  # a foundation counts for less once its range holds less than this share of the floor
_UNREAD_FLOOR_M = 0.3  # for counting storeys above a floor that was not read
_T_TO_NORMAL = 1.22  # the reader's spread of scale is a Student's t's: this gives a normal curve the same 90% interval
_WIDEST_READ_ALONE = 0.25  # a roof's interval as a share of its height; any wider, and the reader is guessing
_KEPT = ["building_id", "status", "n_views", "position_ambiguous"]

type Density = tuple[np.ndarray, np.ndarray]  # a grid of heights, and the density over it


def decide(buildings: pd.DataFrame, readings: pd.DataFrame | None, appearance: pd.DataFrame | None) -> pd.DataFrame:
    """`buildings` are as `measure` gives them. `readings` and `appearance` are of some of them, by building id."""
    read: dict[str, list[Row]] = defaultdict(list)
    if readings is not None:
        for reading in readings.sort_values(["rank", "span_m"]).reset_index().to_dict("records"):
            read[reading["building_id"]].append(reading)
    looks = {} if appearance is None else appearance.to_dict("index")
    rows = [
        {name: rays[name] for name in _KEPT}
        | (_decided(rays, read[rays["building_id"]], looks.get(rays["building_id"])) if seen else {})
        for rays, seen in zip(buildings.to_dict("records"), buildings["status"] == "seen", strict=True)
    ]
    lengths = [name + part for name in (HEIGHT, EAVE, FLOOR) for part in ("", "_low", "_high")]
    # The networks' last digits depend on threads and batches, and imputation's trees would split on them.
    decided = pd.DataFrame(rows).round(3)
    return decided.reindex(columns=list(dict.fromkeys([*_KEPT, *lengths, "storeys", *decided.columns])))


def _decided(rays: Row, readings: list[Row], looks: Row | None) -> dict[str, Any]:
    present = [reading for reading in readings if reading["present"][1] > _LEAST_PRESENCE]
    least = _LEAST_TALL_PRESENCE if rays[EAVE] > HOUSE_SPAN_M else _LEAST_PRESENCE
    if readings and max(reading["present"][1] for reading in readings) <= least:
        # The rays took a hedge, or a house further back, for this one.
        return {"status": "occluded", "n_views": 0}
    close = [reading for reading in present if reading["span_m"] == HOUSE_SPAN_M]
    rows = np.reshape(rays["window_rows"], (-1, 2))
    foundation, use, levels = class_odds(close, looks)
    foundation *= foundation_fit(
        rays["narrow_side_m"], rays["long_side_m"], rays["attached"], has_basement_windows(rows)
    )
    floors = _floors_by_foundation(rays, close)
    floor_m = median_of(_FLOORS_M, floors @ foundation) if close else _UNREAD_FLOOR_M
    eave = _length(rays, present, "eave", EAVE, floor_m + LEAST_STOREY_M)
    counts = storey_chances(rows, eave and _summary(*eave), floor_m, levels)
    classes, chances = _classes(foundation * floors.sum(axis=0), use, counts)

    # With nothing seen of the lowest storey its classes would be guesses, which are imputation's to make.
    row = {name: value for name, value in classes.items() if close or (eave and name.startswith("storeys"))}
    if close:
        row |= _floor(floors / floors.sum(axis=0), chances, row["foundation_type"], _log_scale(rays, close))
        row |= lower_level_of(row["foundation_type"], chances, close)
    if eave:
        row |= _eave_and_roof(rays, present, eave)
    named = [name for name in row if not name.endswith(("_low", "_high", "_confidence", "_quantiles_m"))]
    return row | {f"{name}_source": "imagery" for name in named}


def _floors_by_foundation(rays: Row, readings: list[Row]) -> np.ndarray:
    """A column for each foundation: the floor's density on it, which sums to how well it suits the evidence."""
    floors = read_density(readings, "floor", _FLOORS_M)[:, None] * _FLOOR_FITS
    sills = sill_odds(np.reshape(rays["sills"], (-1, 3)), _FLOORS_M)
    return floors * sills[:, None] / (floors.sum(axis=0) + _UNSUPPORTED)


def _classes(foundation: np.ndarray, use: np.ndarray, counts: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
    """The likeliest foundation, use and storeys that go together, and each foundation's probability."""
    posterior = joint(foundation[None], use[None], np.array([[*counts[:2], counts[2:].sum()]]))
    classes = most_likely(posterior).to_dict("records")[0]
    if classes["storeys"] == 3:
        classes["storeys"] += int(counts[2:].argmax())
        classes["storeys_confidence"] *= counts[2:].max() / counts[2:].sum()
    return classes, posterior[0].sum(axis=(1, 2))


def _eave_and_roof(rays: Row, readings: list[Row], eave: Density) -> dict[str, Any]:
    scale, eave_m = _log_scale(rays, _holding(readings, "eave")), median_of(*eave)
    row = _columns(EAVE, eave_m, quantiles_of(*eave, scale), scale)
    if top := _length(rays, readings, "top", HEIGHT, eave_m):
        top_m = median_of(*top)
        if np.isfinite(rays[HEIGHT]) or np.ptp(quantiles_of(*top, Estimate(0, 0))) < _WIDEST_READ_ALONE * top_m:
            row |= _columns(HEIGHT, max(top_m, eave_m), quantiles_of(*top, scale), scale)
    return row


def _log_scale(rays: Row, readings: list[Row]) -> Estimate:
    """An error of pose, footprint or lens stretches every view alike. Doors and storeys show the reader part of it."""
    shift, sd = np.mean([reading["log_scale"] for reading in readings], axis=0) if readings else (0, np.inf)
    left_sd = min(np.hypot(_T_TO_NORMAL * sd, rays["lens_sd"]), rays["scale_sd"])
    return Estimate(float(shift), float(np.hypot(left_sd, rays["identity_sd"])))


def _floor(floors: np.ndarray, chances: np.ndarray, foundation: str, scale: Estimate) -> dict[str, Any]:
    """`floors` has a distribution for each foundation. The value suits the chosen one; quantiles keep its rivals."""
    quantiles_m = quantiles_of(_FLOORS_M, floors @ chances, scale)
    suited = floors @ chances * _FLOOR_FITS[:, FOUNDATION_KINDS.index(foundation)]
    row = _columns(FLOOR, median_of(_FLOORS_M, suited), quantiles_m, scale)
    quantiles_m[[0, -1]] = row[f"{FLOOR}_low"], row[f"{FLOOR}_high"]
    return row | {"first_floor_quantiles_m": json.dumps(quantiles_m.round(3).tolist())}


def _length(rays: Row, readings: list[Row], line: str, name: str, least_m: float) -> Density | None:
    """From the rays and from the readings. None if neither shows the line."""
    ray = Estimate(rays[name], rays[f"{name}_sd"])
    holding = _holding(readings, line)
    if not holding and np.isnan(ray.value):
        return None
    reach_m = [(1 - UNDER_GROUND) * reading["span_m"] for reading in holding]
    grid_m = np.linspace(0, np.nanmax([1.5 * ray.value + 3 * ray.sd, least_m + 1, *reach_m]), 1500)
    density = read_density(readings, line, grid_m) * (
        1 if np.isnan(ray.value) else ray_odds(ray, grid_m, contested=bool(holding))
    )
    # A roof may be level with its eave, so that bound only weighs on the interval.
    return grid_m, density * np.where(grid_m < least_m * (0.9 if line == "top" else 1), 1e-4, 1)


def _holding(readings: list[Row], line: str) -> list[Row]:
    """Those that find the line inside their cutout."""
    return [reading for reading in readings if reading[line][-1] < 0.5]


def _summary(grid_m: np.ndarray, density: np.ndarray) -> Estimate:
    value = median_of(grid_m, density)
    return Estimate(value, 1.25 * float(np.average(np.abs(grid_m - value), weights=density)))


def _columns(name: str, value_m: float, quantiles_m: np.ndarray, scale: Estimate) -> dict[str, Any]:
    value_m *= np.exp(scale.value)
    return {name: value_m, f"{name}_low": min(quantiles_m[0], value_m), f"{name}_high": max(quantiles_m[-1], value_m)}
