"""Which buildings most deserve a person's look, and why."""

import numpy as np
import pandas as pd

LISTED = 25
LISTED_FOR_LOSS = 5
STOREY_RANGE_M = (2.1, 6.0)
TALL_ROOF_M = 6.0
WIDE_FLOOR_M = 1.0
WIDE_HEIGHT_SHARE = 0.5


def measurement_doubts(buildings: pd.DataFrame) -> pd.DataFrame:
    """building_id, score and reason. Only measured values are doubted: an imputed one is already marked as a guess."""

    def measured(name: str, part: str = "") -> pd.Series:
        return buildings[name + part].astype("float64").where(buildings[f"{name}_source"].isin(["imagery"]))

    def width(name: str) -> pd.Series:
        return measured(name, "_high") - measured(name, "_low")

    roof_m = measured("height_m") - measured("eave_height_m")
    storey_m = (measured("eave_height_m") - measured("first_floor_height_m").fillna(0)) / measured("storeys")
    height_share = np.fmax(*(width(name) / measured(name) for name in ("height_m", "eave_height_m")))
    sure_of_foundation = buildings["foundation_type_confidence"].where(
        buildings["foundation_type_source"].isin(["imagery"])
    )
    tests = (
        (4.0, buildings["status"].isin(["failed"]), "its block failed"),
        (3.0, buildings["position_ambiguous"].isin([True]), "its images fit more than one place along the street"),
        (3.0, roof_m < -0.5, "its eaves are above its roof"),
        (2.0, (storey_m < STOREY_RANGE_M[0]) | (storey_m > STOREY_RANGE_M[1]), "its storeys do not fit its height"),
        (2.0, width("first_floor_height_m") > WIDE_FLOOR_M, "its floor height is uncertain"),
        (1.5, roof_m > np.fmax(TALL_ROOF_M, 0.6 * measured("eave_height_m")), "its roof is unusually tall"),
        (1.5, height_share > WIDE_HEIGHT_SHARE, "its height is uncertain"),
        (1.0, sure_of_foundation.astype("float64") < 0.5, "its foundation is unclear"),
        (0.5, buildings["n_views"].isin([1]), "only one image shows it"),
    )
    failed = np.column_stack([wrong.to_numpy(bool) for _, wrong, _ in tests])
    # Among equals, the vaguer height comes first.
    score = failed @ [weight for weight, _, _ in tests] + 0.4 * height_share.fillna(0).clip(0, 1)
    worst = score[failed.any(axis=1)].nlargest(LISTED).index
    reasons = ["; ".join(why for (_, _, why), wrong in zip(tests, failed[row], strict=True) if wrong) for row in worst]
    return pd.DataFrame({"building_id": buildings["building_id"][worst], "score": score[worst], "reason": reasons})


def loss_doubts(risk: pd.DataFrame) -> pd.DataFrame:
    score = (risk["annual_loss_high"] - risk["annual_loss_low"]).astype("float64")
    worst = score[score > 0].nlargest(LISTED_FOR_LOSS).index
    reason = "its annual loss has one of the widest intervals"
    return pd.DataFrame({"building_id": risk["building_id"][worst], "score": score[worst], "reason": reason})


def second_look(measurement: list[pd.DataFrame], loss: list[pd.DataFrame]) -> dict[str, str]:
    """Each listed building's reasons, in the order to look at them. Money at stake comes first."""
    listed: dict[str, list[str]] = {}
    for parts, count in ((loss, LISTED_FOR_LOSS), (measurement, LISTED)):
        if parts:
            for row in pd.concat(parts).sort_values("score", ascending=False, kind="stable")[:count].itertuples():
                listed.setdefault(row.building_id, []).append(row.reason)
    return {building_id: "; ".join(reasons) for building_id, reasons in list(listed.items())[:LISTED]}
