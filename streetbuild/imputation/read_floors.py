"""What is left of a floor that the imagery read, beside known values."""

import json

import numpy as np
import pandas as pd

from streetbuild.imputation.rules import FLOOR, Values, agrees

QUANTILES = "first_floor_quantiles_m"


def narrow_floors(table: pd.DataFrame, known: Values) -> None:
    """Where a known value rules out some of a read floor's possible heights, as one of two rivals, keeps the rest."""
    table[QUANTILES] = table[QUANTILES].where(table[f"{FLOOR}_source"] == "imagery")
    rows = np.flatnonzero(table[QUANTILES].notna() & np.isfinite(list(known.values())).any(axis=0))
    for row in rows.tolist():
        heights_m = np.array([table[FLOOR].iat[row], *json.loads(table[QUANTILES].iat[row])])
        possible = agrees(FLOOR, heights_m[None], {name: values[[row]] for name, values in known.items()})[0]
        if possible.all() or not possible[1:].any():
            continue
        left_m = heights_m[1:][possible[1:]]
        value_m = heights_m[0] if possible[0] else np.quantile(left_m, 0.5, method="nearest")
        quantiles_m = np.quantile(left_m, np.linspace(0, 1, len(heights_m) - 1))
        quantiles_m[[0, -1]] = min(quantiles_m[0], value_m), max(quantiles_m[-1], value_m)
        names = [FLOOR, f"{FLOOR}_low", f"{FLOOR}_high", QUANTILES]
        table.loc[row, names] = value_m, quantiles_m[0], quantiles_m[-1], json.dumps(quantiles_m.round(3).tolist())
