"""Steps 4 and 5: how alike two elevations are, and which of a face's elevations show the same facade."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.cluster import spectral_clustering
from sklearn.metrics import silhouette_score

from streetbuild.alignment.paper.elevations import Elevations
from streetbuild.perception.observation import Observation

# The embedding is trained against these, so changing either means fitting it again.
_EVEN_ODDS_DOT = 0.6
_LOG_ODDS_PER_DOT = 12.0


def match_log_odds(dot: Any) -> Any:
    """For arrays or tensors. Like the paper's head, it is linear in the squared distance of two unit embeddings."""
    return (dot - _EVEN_ODDS_DOT) * _LOG_ODDS_PER_DOT


def group_elevations(elevations: Elevations, observations: Sequence[Observation]) -> np.ndarray:
    """A group number for each elevation. No group holds elevations of two intended faces."""
    group = np.zeros(len(elevations.face), int)
    groups = 0
    for face in np.unique(elevations.face):
        rows = np.flatnonzero(elevations.face == face)
        images = elevations.image[rows]
        boxes = zip(images, elevations.detection[rows], strict=True)
        embeddings = np.array([observations[image].facades["embedding"][box] for image, box in boxes], float)
        group[rows] = groups + cluster(embeddings, images)
        groups = group[rows].max() + 1
    return group


def cluster(embeddings: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Spectral clustering of one face's elevations, into the number of groups with the best mean silhouette."""
    count = len(images)
    # Two boxes of one view are never the same facade.
    similarity = np.where(images == images[:, None], 0, expit(match_log_odds(embeddings @ embeddings.T)))
    if not (similarity > 0.5).any():
        return np.arange(count)
    np.fill_diagonal(similarity, 1)
    # One group has no silhouette, so the paper's rule cannot choose it; it is taken where every pair matches.
    if (similarity > 0.5).all():
        return np.zeros(count, int)
    fewest = max(np.bincount(images).max(), 2)
    candidates = [spectral_clustering(similarity, n_clusters=k, random_state=0) for k in range(fewest, count)]
    return max(candidates, key=lambda labels: silhouette_score(1 - similarity, labels, metric="precomputed"))
