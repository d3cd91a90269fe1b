"""The papers' measures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score
from torchvision.ops import box_iou

_BOOTSTRAP_DRAWS = 1000
COCO_OVERLAPS = np.linspace(0.5, 0.95, 10)


def length_scores(estimate_m: np.ndarray, true_m: np.ndarray) -> dict[str, Any]:
    """With 95% bootstrap intervals. Give one row for each building."""
    error_m = np.abs(np.asarray(estimate_m, float) - np.asarray(true_m, float))
    random = np.random.default_rng(0)
    drawn = (random.choice(error_m, len(error_m)) for _ in range(_BOOTSTRAP_DRAWS))
    low, high = np.quantile([(draw.mean(), np.sqrt(np.mean(draw**2))) for draw in drawn], [0.025, 0.975], axis=0)
    return {
        "buildings": len(error_m),
        "mae_m": error_m.mean(),
        "mae_95_m": [low[0], high[0]],
        "rmse_m": np.sqrt(np.mean(error_m**2)),
        "rmse_95_m": [low[1], high[1]],
        "mape": np.mean(error_m / np.maximum(np.abs(true_m), 0.1)),
    }


def class_scores(estimate: np.ndarray, true: np.ndarray) -> dict[str, Any]:
    return {
        "buildings": len(true),
        "accuracy": np.mean(estimate == true),
        "macro_f1": f1_score(true, estimate, average="macro"),
    }


def covering_factor(ratios: np.ndarray, share: float = 0.9) -> float:
    """The least bound that a new ratio stays within with this chance (split conformal), or else the largest seen."""
    ordered = np.sort(ratios)
    return float(ordered[min(int(np.ceil((len(ordered) + 1) * share)), len(ordered)) - 1])


def overlaps(first: np.ndarray, second: np.ndarray, period: float = 0.0) -> np.ndarray:
    """Intersection over union of every pair of boxes, also round a seam every `period` pixels."""
    shifted = (torch.tensor(second + np.array([shift, 0, shift, 0])) for shift in {-period, 0.0, period})
    return np.max([box_iou(torch.tensor(first, dtype=torch.float64), boxes).numpy() for boxes in shifted], axis=0)


def average_precisions(pictures: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """COCO's AP, AP50 and AP75. For each picture: the detections' scores, and their `overlaps` with the true boxes."""
    order = np.argsort(-np.concatenate([scores for scores, _ in pictures]), kind="stable")
    truths = max(sum(overlap.shape[1] for _, overlap in pictures), 1)
    precisions = []
    for least in COCO_OVERLAPS:
        hits = np.cumsum(np.concatenate([_hits(*picture, least) for picture in pictures])[order])
        best_after = np.maximum.accumulate(np.append(hits / np.arange(1, len(hits) + 1), 0)[::-1])[::-1]
        precisions.append(best_after[np.searchsorted(hits / truths, np.linspace(0, 1, 101))].mean())
    return {"ap": float(np.mean(precisions)), "ap50": precisions[0], "ap75": precisions[5]}


def _hits(scores: np.ndarray, overlap: np.ndarray, least: float) -> np.ndarray:
    hit, free = np.zeros(len(scores), bool), np.ones(overlap.shape[1], bool)
    for row in np.argsort(-scores, kind="stable"):
        if (overlap[row] * free).max(initial=0) >= least:
            hit[row], free[(overlap[row] * free).argmax()] = True, False
    return hit
