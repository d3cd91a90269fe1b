"""Training, calibrating and judging a network that estimates attributes. Three recipes share this."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import log_softmax

from streetbuild.networks.attributes import CLASSES, AttributeNetwork, estimates_of, margin_unit_m
from streetbuild.perception.pictures import decode
from streetbuild.training.augment import flipped_together, recoloured, rotated
from streetbuild.training.checkpoints import tensors_of
from streetbuild.training.course import Course, Learned
from streetbuild.training.samples import Samples
from streetbuild.training.scores import class_scores, covering_factor, length_scores
from streetbuild.training.splits import TEST, TRAIN, VALIDATION

type LengthLoss = Callable[..., torch.Tensor]
_COLOUR_REACH = 0.15
_TEMPERATURES = np.geomspace(1, 8, 19)  # never below one: a few right answers are no reason to be surer


def masked_loss(
    network: AttributeNetwork,
    pictures: torch.Tensor,
    numbers: torch.Tensor,
    targets: dict[str, torch.Tensor],
    length_loss: LengthLoss = F.mse_loss,
) -> torch.Tensor:
    """The sum of the tasks' losses, each over the rows that have its label."""
    losses = []
    for name, output in network(pictures, numbers).items():
        given = ~targets[name].isnan()
        guess, true = output[given], targets[name][given]
        if name in CLASSES:
            total = F.cross_entropy(guess, true.long(), reduction="sum")
        else:
            total = length_loss(network.length_scale(guess), network.length_scale(true), reduction="sum")
        losses.append(total / given.sum().clamp(min=1))
    return torch.stack(losses).sum()


def fit_scales(network: AttributeNetwork, samples: Samples) -> None:
    network.number_scale.fit(samples.numbers)
    for name in set(network.attributes) - set(CLASSES):
        network.length_scale.fit(samples.targets(name)[:, None])


def teach(
    course: Course,
    name: str,
    network: AttributeNetwork,
    samples: Samples,
    *,
    epochs: int | None = None,
    length_loss: LengthLoss = F.mse_loss,
    hidden_share: float = 0.0,
) -> None:
    """Trains on the training part, with the numbers of `hidden_share` of the rows withheld."""
    samples = samples.part(TRAIN)
    samples = samples.only(samples.table[list(network.attributes)].notna().any(axis=1))
    if not (course.start and network.has_scales):  # an earlier model's weights suit its own scales only
        fit_scales(network, samples)
    targets = {attribute: samples.targets(attribute) for attribute in network.attributes}

    def picture(row: int, random: np.random.Generator) -> np.ndarray:
        changed = rotated(decode(samples.pictures[row]), random, course.settings.rotation_deg)
        return flipped_together([recoloured(changed, random, _COLOUR_REACH)], random)[0]

    def batch(rows: np.ndarray, random: np.random.Generator) -> tuple[Any, ...]:
        pictures = np.stack([picture(row, random) for row in rows]) if network.size_px else None
        numbers = np.where(random.random((len(rows), 1)) < hidden_share, np.nan, samples.numbers[rows])
        return pictures, numbers, {attribute: values[rows] for attribute, values in targets.items()}

    course.fit(name, network, len(samples), batch, partial(masked_loss, length_loss=length_loss), epochs)


def calibration_of(network: AttributeNetwork, samples: Samples) -> dict[str, float]:
    calibration = {}
    for name, output in network.outputs(samples.framed()).items():
        given = np.isfinite(samples.targets(name))
        guess, true = output[given], samples.targets(name)[given]
        if name in CLASSES:
            chosen = np.arange(len(true)), true.astype(int)
            fits = [log_softmax(guess / temperature, axis=1)[chosen].sum() for temperature in _TEMPERATURES]
            calibration[name] = float(_TEMPERATURES[np.argmax(fits)])
        else:
            calibration[name] = covering_factor(np.abs(np.maximum(guess, 0) - true) / margin_unit_m(guess))
    return calibration


def judged(network: AttributeNetwork, samples: Samples) -> Learned:
    """Calibrated on the validation streets, and scored on the test streets. `error` is the first attribute's."""
    calibration, test = calibration_of(network, samples.part(VALIDATION)), samples.part(TEST)
    estimates = estimates_of(network.outputs(test.framed()), calibration)
    seen = samples.part(TRAIN).table.drop_duplicates("building_id")
    metrics: dict[str, Any] = {}
    for name in network.attributes:
        true = test.table[name].dropna()
        guess = estimates.loc[true.index]
        if name in CLASSES:
            scores = class_scores(guess[name].to_numpy(), true.to_numpy(guess[name].to_numpy().dtype))
            scores["mean_confidence"] = guess[f"{name}_confidence"].mean()
            measure, errors = "share wrong", (1 - scores["accuracy"], (true != seen[name].mode()[0]).mean())
        else:
            scores = length_scores(guess[name], true)
            scores["coverage_90"] = true.between(guess[f"{name}_low"], guess[f"{name}_high"]).mean()
            measure, errors = "mean absolute error", (scores["mae_m"], (true - seen[name].median()).abs().mean())
        metrics[name] = {"measure": f"{measure} of {name}", "error": errors[0], "baseline_error": errors[1]} | scores
    headline = {key: metrics[network.attributes[0]][key] for key in ("measure", "error", "baseline_error")}
    card = {"attributes": network.attributes, "calibration": calibration}
    return Learned(tensors_of(network), headline | metrics, card)
