"""Columns of a few distinct labels, handled once for each label and not once for each row."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd


def translated(labels: pd.Series, translate: Callable[[str], str | None]) -> pd.Series:
    codes, distinct = pd.factorize(labels)
    return pd.Series(named(codes, [translate(label) for label in distinct]), index=labels.index)


def positions(labels: pd.Series, names: Sequence[str]) -> np.ndarray:
    """Each label's place in `names`, or -1."""
    codes, distinct = pd.factorize(labels)
    return np.array([*(names.index(label) if label in names else -1 for label in distinct), -1])[codes]


def named(places: np.ndarray, names: Sequence[str | None]) -> pd.api.extensions.ExtensionArray:
    """The name at each place, or null for -1."""
    return pd.array([*names, None], dtype="str").take(np.where(places < 0, len(names), places))


def first_that_holds(conditions: Mapping[str, np.ndarray | pd.Series]) -> pd.api.extensions.ExtensionArray:
    """For each row the first label whose condition is true, or null."""
    holds = [np.asarray(condition) for condition in conditions.values()]
    return named(np.select(holds, range(len(holds)), -1), list(conditions))
