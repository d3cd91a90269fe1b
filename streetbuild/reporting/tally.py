"""Counts that are added to a piece at a time, and the histograms drawn from them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from streetbuild.reporting.fields import Field

BINS = 16
# The last bin takes this share of the values, so that one tower does not squeeze the rest into a single bar.
TAIL_SHARE = 0.01
LOSS_TAIL_SHARE = 0.1


class Tally:
    """How often each value of each field occurs, by source. Numbers are rounded, which bounds its size."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[tuple[Any, str]]] = defaultdict(Counter)

    def add(self, table: pd.DataFrame, fields: Iterable[Field]) -> None:
        for field in (field for field in fields if field.name in table.columns):
            values = table[field.name]
            if field.kind != "category":
                values = values.astype("float64").round(0 if field.kind == "money" else 2)
            source = table.get(f"{field.name}_source", pd.Series("all", table.index)).fillna("all")
            self._counts[field.name].update(pd.DataFrame({"value": values, "source": source}).value_counts().to_dict())

    def totals(self, name: str) -> Counter[Any]:
        totals = Counter[Any]()
        for (value, _), count in self._counts[name].items():
            totals[value] += count
        return totals

    def sources(self, name: str) -> Counter[str]:
        totals = Counter[str]()
        for (_, source), count in self._counts[name].items():
            totals[source] += count
        return totals

    def quantile(self, name: str, share: float) -> float | None:
        totals = self.totals(name)
        if not totals:
            return None
        return float(np.quantile(list(totals), share, weights=list(totals.values()), method="inverted_cdf"))

    def histogram(self, field: Field) -> dict[str, Any] | None:
        """`bins` holds each bar's start (or category) and its counts by source. `open_ended` describes the last."""
        totals = self.totals(field.name)
        if not totals:
            return None
        if field.kind == "category":
            starts, step, open_ended = [value for value, _ in totals.most_common()], None, False
            place = {value: index for index, value in enumerate(starts)}
        else:
            tail = LOSS_TAIL_SHARE if field.kind == "money" else TAIL_SHARE
            # Where most buildings stay dry, the tail would be all that there is to see.
            low, high = min(totals), self.quantile(field.name, 1 - tail) or max(totals)
            step = _round_step(max((high - low) / BINS, 0.05 if field.kind == "length" else 1))
            first, last = (math.floor(round(value / step, 6)) for value in (low, high))
            starts = [round(index * step, 2) for index in range(first, last + 1)]
            place = {value: min(math.floor(round(value / step, 6)), last) - first for value in totals}
            open_ended = max(totals) >= (last + 1) * step
        bars = [Counter[str]() for _ in starts]
        for (value, source), count in self._counts[field.name].items():
            bars[place[value]][source] += count
        return {
            "field": field.name,
            "step": step,
            "open_ended": open_ended,
            "bins": list(zip(starts, bars, strict=True)),
        }


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least - 1e-9)
