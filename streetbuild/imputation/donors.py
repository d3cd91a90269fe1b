"""Finds the buildings that resemble each unseen one: those that share its leaves in a forest of random trees.

Their values, and not only their mean, are the estimate. This is Meinshausen's quantile regression forest.
"""

import numpy as np
import sklearn
from scipy.spatial import KDTree
from scipy.stats import rankdata
from sklearn.tree import ExtraTreeRegressor

from streetbuild.imputation.features import NEIGHBOURS, Places, nearest

TREES = 40
DRAWS_PER_TREE = 4
LEAST_LEAF = 5
MOST_DONORS = 1500  # bounds the cost of a tile; the neighbours' means still use every donor


def draw_donors(places: Places, donors: np.ndarray, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each target, a sample of the rows in `donors` that are like it in `outputs`, (donors, k), as (targets, m)."""
    deviations = outputs - outputs.mean(axis=0)
    everyone = KDTree(places.east_north_m[donors])
    target_distance_m, around = nearest(everyone, places.east_north_m[targets])
    asked = _features(places, targets, target_distance_m, donors[around], deviations[around])

    to_targets_m, _ = KDTree(places.east_north_m[targets]).query(places.east_north_m[donors])
    used = np.argsort(to_targets_m, kind="stable")[:MOST_DONORS]
    distance_m, around = nearest(everyone, places.east_north_m[donors[used]], NEIGHBOURS + 1)
    distance_m[around == used[:, None]] = np.inf
    distance_m = _as_remote_as(distance_m, target_distance_m[:, 0])
    taught = _features(places, donors[used], distance_m, donors[around], deviations[around])

    random = np.random.RandomState(0)
    with sklearn.config_context(skip_parameter_validation=True):
        draws = [_leaf_mates(taught, outputs[used], asked, random) for _ in range(TREES)]
    return donors[used][np.hstack(draws)]


def _features(
    places: Places, rows: np.ndarray, distance_m: np.ndarray, neighbours: np.ndarray, deviations: np.ndarray
) -> np.ndarray:
    around = places.neighbour_features(rows, distance_m, neighbours, deviations)
    return np.hstack([places.own_features(rows), around]).astype(np.float32)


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
