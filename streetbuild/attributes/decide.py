"""Foundation, use and storeys, decided together from measurements and appearance."""

import numpy as np
import pandas as pd
from scipy.special import expit

from streetbuild.attributes.estimate import Z_90
from streetbuild.attributes.plausible import FOUNDATION_KINDS, STOREY_BANDS, TYPES, floor_fit, joint, most_likely

_APPEARANCE_POWER = 0.5  # the zero-shot model is surer of itself than it should be


def wants_appearance(buildings: pd.DataFrame) -> pd.Series:
    """Low, free-standing buildings: the rest are told by their shop fronts, doors and basement windows."""
    return (buildings["status"] == "seen") & (buildings["attached"] == 0) & ~(buildings["storeys"].astype(float) > 2)


def decide(buildings: pd.DataFrame, appearance: pd.DataFrame | None) -> pd.DataFrame:
    """`buildings` as `measure` gives them; `appearance` holds probabilities for some of them, by building id."""
    seen = buildings[buildings["status"] == "seen"]
    numbers = seen.drop(columns=["building_id", "status"]).filter(regex="^(?!.*_source$)").astype(float)
    looks = (pd.DataFrame() if appearance is None else appearance).reindex(seen["building_id"])

    def look(prefix: str, values: tuple[object, ...]) -> np.ndarray:
        chances = looks.reindex(columns=[f"{prefix}_{value}" for value in values]).to_numpy(float)
        return np.nan_to_num(chances + 0.02, nan=1.0) ** _APPEARANCE_POWER

    counted, sure = numbers["storeys"].to_numpy(), numbers["storeys_confidence"].to_numpy()
    bands_off = np.abs(np.minimum(counted, 3)[:, None] - STOREY_BANDS)
    bands = np.nan_to_num(np.where(bands_off == 0, sure[:, None], (1 - sure[:, None]) ** bands_off), nan=1.0)
    posterior = joint(
        _foundation_odds(numbers) * look("foundation", FOUNDATION_KINDS),
        _type_odds(numbers) * look("type", TYPES),
        bands * look("storeys", STOREY_BANDS) ** 0.5,
    )
    decided = most_likely(posterior).set_axis(seen.index)
    tall = decided["storeys"] == 3
    decided["storeys"] = decided["storeys"].mask(tall, np.maximum(counted, 3)).mask(np.isnan(counted))
    decided["storeys_confidence"] = decided["storeys_confidence"].mask(tall, sure).mask(np.isnan(counted))
    # With nothing seen of the lowest storey these two would be guesses, which are imputation's to make.
    blind = numbers["first_floor_height_m"].isna()
    decided.loc[blind, ["foundation_type", "foundation_type_confidence"]] = None
    decided.loc[blind & np.isnan(counted), ["building_type", "building_type_confidence"]] = None
    for name in ("storeys", "foundation_type", "building_type"):
        decided[f"{name}_source"] = pd.Series("imagery", decided.index).where(decided[name].notna())
    return buildings.drop(columns=["storeys", "storeys_confidence"]).join(decided)


def _above(values: pd.Series, threshold: float, softness: float) -> np.ndarray:
    return np.nan_to_num(expit((values.to_numpy() - threshold) / softness), nan=0.5)


def _foundation_odds(numbers: pd.DataFrame) -> np.ndarray:
    floor_m = numbers["first_floor_height_m"]
    sd_m = (numbers["first_floor_height_m_high"] - floor_m) / Z_90
    is_open = _above(numbers["open_level_share"], 0.35, 0.08)
    sunken_windows = _above(numbers["sunken_window_m"], 0.45, 0.08)
    urban = np.maximum(numbers["attached"].to_numpy() > 0, _above(numbers["eave_height_m"], 9.5, 1))
    # A single-wide is under 5.5 m across and a double-wide under 9.5 m; either is at least twice as long.
    long_m = numbers["area_m2"] / numbers["narrow_side_m"]
    trailer = _above(long_m / numbers["narrow_side_m"], 2.1, 0.15) * (1 - _above(numbers["narrow_side_m"], 9.5, 0.5))
    trailer *= 1 + 10 * (1 - _above(numbers["narrow_side_m"], 5.5, 0.3)) * _above(long_m, 11, 1)
    closed, raised = 1.01 - is_open, _above(floor_m, 0.45, 0.06)
    odds = {
        "slab": closed * (1.02 - raised) * (1.05 - sunken_windows),
        "crawl": closed * (0.02 + raised) * (1.05 - urban) * (1.3 - sunken_windows),
        "basement": closed * (0.02 + raised * (0.1 + urban) + sunken_windows * (0.3 + urban)),
        "pier": 0.005 + is_open,
        "wall": 0.2 * closed * (1.05 - urban),
        "mobile": (1.2 - is_open) * (0.01 + 2 * trailer) * (1.01 - urban),
    }
    fits = floor_fit(floor_m.to_numpy(), sd_m.to_numpy() + 0.03)
    return np.column_stack([odds[kind] for kind in FOUNDATION_KINDS]) * (fits + 1e-4)


def _type_odds(numbers: pd.DataFrame) -> np.ndarray:
    # Shops under several storeys of flats make a residential building, as in Hazus.
    shops = _above(numbers["shop_share"], 0.3, 0.08) * (1.1 - _above(numbers["storeys"], 2.5, 0.2))
    shed = _above(numbers["area_m2"], 600, 120) * (1 - _above(numbers["storeys"], 2.5, 0.2))
    odds = {
        "residential": np.ones(len(numbers)),
        "commercial": 0.1 + 4 * shops + 4 * shed,
        "mobile_home": np.ones(len(numbers)),
    }
    return np.column_stack([odds[kind] for kind in TYPES])
