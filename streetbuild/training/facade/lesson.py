"""Training the reader's heads on kept features."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from streetbuild.appearance.cutouts import COLUMNS, ROWS
from streetbuild.appearance.head import COMPONENTS, Head, Projection
from streetbuild.appearance.reading import BINS, CLASSES, LINES
from streetbuild.attributes.plausible import LOOKS_LIKE

_BATCH = 32
_TARGET_SD_BINS = 0.6
_HIGHEST_TOWN_FLOOR_M = 1.8  # of a photographed facade, whose floor is otherwise unknown
_LOTS_FOR_PROJECTION = 60


@dataclass(frozen=True)
class Taught:
    """Every example. A row of a target is zero where that truth is unknown."""

    features: torch.Tensor
    facts: torch.Tensor
    targets: dict[str, torch.Tensor]
    truth: pd.DataFrame


def fit_projection(lots: Sequence[Path]) -> Projection:
    sample = torch.cat([torch.from_numpy(np.load(lot)["features"][:, 1::5]) for lot in lots[:_LOTS_FOR_PROJECTION]])
    layers, projection = sample.flatten(0, 1).float().transpose(0, 1), Projection()
    variances, axes = torch.linalg.eigh(torch.stack([layer.T.cov() for layer in layers]))
    # Half whitened: the weak directions carry detail, and also the simulator's quirks.
    scales = variances[:, None, -COMPONENTS:] ** -0.25
    scales /= (variances[:, None, -COMPONENTS:] * scales**2).mean(dim=2, keepdim=True).sqrt()
    projection.load_state_dict({"mean": layers.mean(dim=1), "axes": axes[..., -COMPONENTS:] * scales})
    return projection


def load_lots(lots: Sequence[Path], projection: Projection) -> Taught:
    features, facts, truths = [], [], []
    for lot in lots:
        with np.load(lot) as stored:
            features.append(projection(torch.from_numpy(stored["features"]).float()).half())
            facts.append(torch.from_numpy(stored["facts"]))
            truths.append(pd.DataFrame(json.loads(stored["truths"].item())).assign(span_m=stored["spans_m"]))
    truth = pd.concat(truths, ignore_index=True)
    return Taught(torch.cat(features), torch.cat(facts), _targets(truth), truth)


def _targets(truth: pd.DataFrame) -> dict[str, torch.Tensor]:
    def around(bins: pd.Series) -> np.ndarray:
        weights = np.exp(-0.5 * ((np.arange(BINS) - bins.clip(0, BINS - 1).to_numpy()[:, None]) / _TARGET_SD_BINS) ** 2)
        return np.nan_to_num(weights / weights.sum(axis=1, keepdims=True))

    targets = {f"{name}_row": around(truth[name] * BINS - 0.5) for name in LINES}
    for name in LINES[1:]:
        targets[name] = around(((truth[name] - truth["ground"]) * BINS).mask(truth[name] > 1 - 1 / BINS, BINS))
    photographed = truth["ground"].notna() & truth["floor"].isna()
    highest = _HIGHEST_TOWN_FLOOR_M / truth["span_m"].where(photographed) * BINS
    classes = truth.assign(
        foundation_type=truth["foundation_type"].replace(LOOKS_LIKE),
        lower_level=truth["lower_level"].mask(photographed, "none"),
        storeys=truth["storeys"].clip(upper=CLASSES["storeys"][-1]),
    )
    targets |= {name: np.column_stack([classes[name] == kind for kind in kinds]) for name, kinds in CLASSES.items()}
    targets |= {"low_floor": np.arange(BINS) <= highest.to_numpy()[:, None], "log_scale": truth["log_scale"].to_numpy()}
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in targets.items()}


def train_head(taught: Taught, epochs: int, seed: int) -> Head:
    torch.manual_seed(seed)
    head, count = Head(), len(taught.features)
    steps = epochs * count // _BATCH
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    means = torch.cat([part[:, 1:].float().mean(dim=1, keepdim=True) for part in taught.features.split(256)])
    for rows in torch.cat([torch.randperm(count) for _ in range(epochs)]).split(_BATCH)[:steps]:
        features = _disturbed(taught.features[rows].float(), means[torch.randint(count, (_BATCH,))] - means[rows])
        optimiser.zero_grad()
        _loss(head(features, taught.facts[rows]), {name: own[rows] for name, own in taught.targets.items()}).backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 3.0)
        optimiser.step()
        schedule.step()
    return head.eval()


def _disturbed(features: torch.Tensor, to_other: torch.Tensor) -> torch.Tensor:
    """Mirrored, in the manner of another picture, and with layers, features and patches missing."""
    count, _, width = features.shape
    if torch.rand(()) < 0.5:
        features[:, 1:] = features[:, 1:].unflatten(1, (ROWS, COLUMNS)).flip(2).flatten(1, 2)
    features += to_other * 0.7 * torch.rand(count, 1, 1) + 0.25 * torch.randn(count, 1, width)
    layers = (torch.rand(count, 1, width // COMPONENTS) > 0.15).repeat_interleave(COMPONENTS, dim=2)
    features *= layers * (torch.rand(count, 1, width) > 0.2) / (0.85 * 0.8)
    return features.mul_(torch.rand(count, features.shape[1], 1) > 0.15 * torch.rand(count, 1, 1))


def _loss(found: dict[str, torch.Tensor], targets: dict[str, torch.Tensor]) -> torch.Tensor:
    weights = {"floor": 2.0, "top": 0.5, "top_row": 0.3, "foundation_type": 1.5}
    chances = {name: values for name, values in found.items() if name != "log_scale"}
    loss = -sum(
        weights.get(name, 1) * (targets[name] * (values + 1e-7).log()).sum() for name, values in chances.items()
    )
    bounded = targets["low_floor"].any(dim=1)
    loss -= ((found["floor"] * targets["low_floor"]).sum(dim=1)[bounded] + 1e-7).log().sum()
    scaled = targets["log_scale"].isfinite()
    mean, sd = found["log_scale"][scaled].T
    return (loss - torch.distributions.StudentT(5, mean, sd).log_prob(targets["log_scale"][scaled]).sum()) / _BATCH
