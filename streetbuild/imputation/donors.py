"""Finds the buildings that resemble each unseen one: those that share its leaves in a forest of random trees.

Their values, and not only their mean, are the estimate. This is Meinshausen's quantile regression forest.
"""

from collections.abc import Iterator

import numpy as np
import sklearn
from scipy.spatial import KDTree
from scipy.stats import rankdata
from sklearn.tree import ExtraTreeRegressor

from streetbuild.imputation.features import NEIGHBOURS, Places, nearest

TREES = 40
DRAWS_PER_TREE = 4
LEAST_LEAF = 5
MOST_DONORS = 1500  # of one forest, which bounds its cost; the neighbours' means still use every donor
MOST_TARGETS = 6000  # of one forest, which keeps it local and bounds the memory


def patches(east_north_m: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """The rows in compact groups that each get a forest: halved across their longer side until they are few enough."""
    if len(rows) <= MOST_TARGETS:
        yield rows
        return
    along_m = east_north_m[rows, np.ptp(east_north_m[rows], axis=0).argmax()]
    for half in np.array_split(rows[np.argsort(along_m, kind="stable")], 2):
        yield from patches(east_north_m, half)


class Donors:
    """The `rows` that have a value, with `outputs`, (rows, k), in which they are to be told apart."""

    def __init__(self, places: Places, rows: np.ndarray, outputs: np.ndarray) -> None:
        self.rows, self._places, self._outputs = rows, places, outputs
        self._tree = KDTree(places.east_north_m[rows])

    def draw(self, targets: np.ndarray) -> np.ndarray:
        """For each target a sample of the donors' rows, as (targets, m)."""
        points = self._places.east_north_m[targets]
        gaps_m, beside = nearest(self._tree, points)
        close = np.union1d(beside, nearest(self._tree, points.mean(axis=0, keepdims=True), MOST_DONORS)[1])
        used = close[np.argsort(KDTree(points).query(self._tree.data[close])[0], kind="stable")[:MOST_DONORS]]
        distance_m, around = nearest(self._tree, self._tree.data[used], NEIGHBOURS + 1)
        distance_m[around == used[:, None]] = np.inf

        mean = self._outputs[used].mean(axis=0)
        taught = self._features(self.rows[used], _as_remote_as(distance_m, gaps_m[:, 0]), around, mean)
        asked = self._features(targets, gaps_m, beside, mean)
        random = np.random.RandomState(0)
        with sklearn.config_context(skip_parameter_validation=True):
            draws = [_leaf_mates(taught, self._outputs[used], asked, random) for _ in range(TREES)]
        return self.rows[used][np.hstack(draws)]

    def _features(self, rows: np.ndarray, distance_m: np.ndarray, around: np.ndarray, mean: np.ndarray) -> np.ndarray:
        means = self._places.neighbour_features(rows, distance_m, self.rows[around], self._outputs[around] - mean)
        return np.hstack([self._places.own_features(rows), means]).astype(np.float32)


def _as_remote_as(distance_m: np.ndarray, target_gaps_m: np.ndarray) -> np.ndarray:
    """Hides each donor's closest neighbours, until donors are as far from other donors as the targets are.

    Seen buildings stand side by side and unseen ones a street or more away. Taught on the first, the trees would trust
    neighbours too much for the second, and the intervals would be too narrow.
    """
    ranks = (rankdata(distance_m.min(axis=1), method="ordinal") - 0.5) / len(distance_m)
    return np.where(distance_m < 0.8 * np.quantile(target_gaps_m, ranks)[:, None], np.inf, distance_m)


def _leaf_mates(
    taught: np.ndarray, outputs: np.ndarray, asked: np.ndarray, random: np.random.RandomState
) -> np.ndarray:
    tree = ExtraTreeRegressor(min_samples_leaf=LEAST_LEAF, max_features=0.5, random_state=random)
    leaves = tree.fit(taught, outputs, check_input=False).apply(taught, check_input=False)
    by_leaf = np.lexsort((outputs[:, 0], leaves))
    sizes = np.bincount(leaves)
    leaf = tree.apply(asked, check_input=False)[:, None]
    # Evenly spaced through the leaf's sorted values, which is steadier than drawing at random.
    shares = (np.arange(DRAWS_PER_TREE) + random.uniform()) / DRAWS_PER_TREE
    return by_leaf[(np.cumsum(sizes) - sizes)[leaf] + (shares * sizes[leaf]).astype(int)]
