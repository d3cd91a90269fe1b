"""Finding repeated ids in a table too large to hold, at eight bytes a row."""

import numpy as np
import pandas as pd


def hashed(ids: pd.Series) -> np.ndarray:
    return pd.util.hash_array(ids.to_numpy(object, na_value=""), categorize=False)


class SeenIds:
    def __init__(self) -> None:
        self._sorted = np.empty(0, np.uint64)

    def add(self, ids: pd.Series) -> np.ndarray:
        """Remember these, and say which were met before, here or in an earlier call."""
        hashes = hashed(ids)
        repeated = pd.Index(hashes).duplicated()
        if len(self._sorted):
            repeated |= self._sorted.take(np.searchsorted(self._sorted, hashes), mode="clip") == hashes
        fresh = np.sort(hashes[~repeated])
        self._sorted = np.insert(self._sorted, np.searchsorted(self._sorted, fresh), fresh)
        return repeated
