"""SHAP values. With as few features as ours, every coalition can be tried, so nothing is approximated."""

from collections.abc import Callable
from math import comb

import numpy as np


def shapley_values(predict: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Each feature's part in each row's prediction. A feature that is left out takes the background's values."""
    count = rows.shape[1]
    coalitions = np.arange(2**count)
    holds = (coalitions[:, None] >> np.arange(count) & 1).astype(bool)

    def worth(row: np.ndarray) -> np.ndarray:
        mixed = np.where(holds[:, None], row, background)
        return predict(mixed.reshape(-1, count)).reshape(len(coalitions), -1).mean(axis=1)

    worths = np.array([worth(row) for row in rows])
    values = np.zeros(rows.shape)
    for feature in range(count):
        without = coalitions[~holds[:, feature]]
        weights = [1 / (count * comb(count - 1, size)) for size in holds[without].sum(axis=1)]
        values[:, feature] = (worths[:, without | 1 << feature] - worths[:, without]) @ weights
    return values
