"""How far the imagery was from the known values that replace it."""

import numpy as np
import pandas as pd

from streetbuild.attributes.plausible import LOOKS_LIKE
from streetbuild.imputation.rules import IMPUTED, STOREYS


def compare(buildings: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """A row for each value that both give: `error` is imagery less known, and `inside` whether it was right.

    A length is right when its interval holds the known value. The two tables have the same rows.
    """
    checks = []
    for name in (*IMPUTED, "lower_level", "style"):
        both = (buildings[f"{name}_source"] == "imagery") & known[name].notna()
        seen, truth = buildings[both], known.loc[both, name]
        if name.endswith("_m"):
            error, inside = seen[name] - truth, truth.between(seen[f"{name}_low"], seen[f"{name}_high"])
        elif name == STOREYS:
            error, inside = seen[name] - truth, seen[name] == truth
        else:
            error, inside = np.nan, seen[name].replace(LOOKS_LIKE) == truth.replace(LOOKS_LIKE)
        checks.append(seen[["building_id"]].assign(attribute=name, error=error, inside=inside))
    return pd.concat(checks, ignore_index=True).astype({"attribute": "str", "error": float, "inside": bool})


def summarise(checks: pd.DataFrame) -> dict[str, dict[str, float]]:
    """For each attribute, the figures of any number of `compare`'s results put end to end."""
    summary = {}
    for name, rows in checks.groupby("attribute"):
        if name.endswith("_m"):
            figures = {
                "mae_m": rows.error.abs().mean(),
                "bias_m": rows.error.mean(),
                "inside_interval": rows.inside.mean(),
            }
        else:
            figures = {"accuracy": rows.inside.mean()}
        summary[name] = {"n": len(rows)} | {key: round(float(value), 3) for key, value in figures.items()}
    return summary
