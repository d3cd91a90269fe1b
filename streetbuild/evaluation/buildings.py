"""Errors of lengths, and accuracy of storeys and classes."""

from collections.abc import Collection

import pandas as pd
from sklearn.metrics import f1_score

from streetbuild.columns import CATEGORIES, LENGTHS

# From the street these cannot be told from the foundation that they stand for.
_SEEN_AS = {"pile": "pier", "fill": "slab"}


def score_buildings(truth: pd.DataFrame, found: pd.DataFrame, sources: Collection[str]) -> dict[str, dict[str, float]]:
    """Figures for each attribute that has a truth. Both tables are indexed by building_id."""
    scores = {}
    for attribute in (*LENGTHS, *CATEGORIES):
        name = attribute.name
        if name not in truth or truth[name].isna().all():
            continue
        true = truth[truth[name].notna()]
        rows = found.reindex(index=true.index, columns=[name + part for part in ("", "_low", "_high", "_source")])
        answered = rows[name].notna() & rows[f"{name}_source"].isin(sources)
        if name.endswith("_elevation_m") and "datum" in true and "datum" in found:
            # An elevation above another datum is no answer to this one.
            datum = found["datum"].reindex(true.index)
            answered &= datum.isna() | true["datum"].isna() | (datum == true["datum"])
        scores[name] = {"n": len(true), "coverage": answered.mean()}
        if attribute in LENGTHS:
            scores[name] |= _lengths(true.loc[answered, name], rows[answered], name)
        elif name == "storeys":
            scores[name] |= _storeys(true, rows[name].astype(float).where(answered))
        else:
            scores[name] |= _classes(true[name], rows[name].astype(object).where(answered, ""))
    return scores


def _lengths(true_m: pd.Series, rows: pd.DataFrame, name: str) -> dict[str, float]:
    value_m, low_m, high_m = (rows[name + part].astype(float) for part in ("", "_low", "_high"))
    return {
        "mae_m": (value_m - true_m).abs().mean(),
        "median_error_m": (value_m - true_m).abs().median(),
        "bias_m": (value_m - true_m).mean(),
        "constant_mae_m": (true_m - true_m.median()).abs().mean(),
        "inside_interval": ((low_m <= true_m) & (true_m <= high_m)).mean(),
        "median_interval_m": (high_m - low_m).median(),
    }


def _storeys(true: pd.DataFrame, storeys: pd.Series) -> dict[str, float]:
    least = true["storeys"]
    most = true.get("storeys_max", least).fillna(least)
    return {
        figure: storeys.between(least - slack, most + slack).mean()
        for figure, slack in (("accuracy", 0), ("within_one", 1))
    }


def _classes(true: pd.Series, found: pd.Series) -> dict[str, float]:
    true, found = (labels.astype(str).replace(_SEEN_AS) for labels in (true, found))
    return {
        "accuracy": (true == found).mean(),
        "macro_f1": f1_score(true, found, labels=true.unique().tolist(), average="macro"),
    }
