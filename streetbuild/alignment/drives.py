"""Choosing each image's offset with the help of its drive, along which GPS error changes slowly."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree

from streetbuild.alignment.priors import DRIFT_M_PER_ROOT_M, JITTER_M, Priors

_LONGEST_LINK_M = 80.0
_RIVAL_M = 2.0
_RIVAL_SHARE = 0.2
_GIVEN_M, _RULED_OUT_SHARE = 1.2, 0.05  # of the belief, within that distance of the given position
# Neighbouring images see the same walls, so the map's errors would otherwise count once for each of them.
_TEMPER = 0.6


@dataclass(frozen=True)
class Choice:
    node: np.ndarray  # (image, 2) indices into the grid
    spread_m: np.ndarray
    ambiguous: np.ndarray
    stays: np.ndarray  # no place is clear, and the given one is not ruled out


def choose_offsets(log_likelihoods: np.ndarray, steps_m: np.ndarray, priors: Priors) -> Choice:
    """Belief propagation over each drive's spanning tree, which needs neither an order of frames nor their times."""
    gaps_m = steps_m - steps_m[:, None]
    east, north = np.meshgrid(steps_m, steps_m, indexing="ij")

    def blurred(belief: np.ndarray, sd_m: float) -> np.ndarray:
        kernel = np.exp(-0.5 * (gaps_m / sd_m) ** 2)
        kernel /= kernel.sum(axis=1).max()
        return kernel @ belief @ kernel

    def jittered(belief: np.ndarray) -> np.ndarray:
        return 0.9 * blurred(belief, JITTER_M + 0.15) + 0.1 * blurred(belief, 1.5)

    def normal(sd_m: float) -> np.ndarray:
        return np.exp(-0.5 * (east**2 + north**2) / sd_m**2) / sd_m**2

    own = np.exp(_TEMPER * (log_likelihoods - log_likelihoods.max(axis=(1, 2), keepdims=True))) + 1e-9
    evidence = jittered(own)
    tree = minimum_spanning_tree(np.where(priors.apart_m < _LONGEST_LINK_M, priors.apart_m + 1e-3, 0))
    _, chain = connected_components(tree, directed=False)

    def carried(belief: np.ndarray, source: int, target: int) -> np.ndarray:
        message = blurred(belief / belief.sum(), DRIFT_M_PER_ROOT_M * np.sqrt(priors.apart_m[source, target]) + 0.1)
        return message + 1e-6  # a receiver may jump

    others = np.ones_like(own)
    for root in np.unique(chain, return_index=True)[1]:
        order, parent = breadth_first_order(tree, root, directed=False)
        upward = {}
        for image in order[:0:-1]:
            upward[image] = carried(others[image] * evidence[image], image, parent[image])
            others[parent[image]] *= upward[image] / upward[image].max()
        for image in order[1:]:
            above = parent[image]
            others[image] *= carried(others[above] * evidence[above] / upward[image], above, image)

    # Many sources are already good, so the prior has a narrow peak: weak evidence does not move them.
    prior = np.stack([0.3 * normal(0.7) + 0.7 * normal(sd_m) for sd_m in priors.position_sd_m])
    belief = jittered(others * prior) * own
    belief /= belief.sum(axis=(1, 2), keepdims=True)
    node = np.column_stack(np.unravel_index(belief.reshape(len(belief), -1).argmax(axis=1), east.shape))
    away_m = np.hypot(east - steps_m[node[:, 0], None, None], north - steps_m[node[:, 1], None, None])
    rival_share = (belief * (away_m > _RIVAL_M)).sum(axis=(1, 2))
    ambiguous = rival_share > _RIVAL_SHARE
    stays = ambiguous & (belief[:, np.hypot(east, north) <= _GIVEN_M].sum(axis=1) > _RULED_OUT_SHARE)
    node[stays] = len(steps_m) // 2
    return Choice(node, np.sqrt((belief * away_m**2).sum(axis=(1, 2))), ambiguous, stays)
