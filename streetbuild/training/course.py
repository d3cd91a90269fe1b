"""What a recipe is given to train with, and what it gives back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from safetensors.torch import load
from torch import nn

from streetbuild.training.loop import Lesson, Schedule, Trainer, cosine, rows_at
from streetbuild.training.settings import Optimising

_MAX_GRADIENT_NORM = 10.0
_WARM_UP_FROM = 0.1
_DECAY_AFTER = 0.75  # the tenth of twelve epochs starts here


@dataclass(frozen=True)
class Prepared:
    """A recipe's data, read and checked before any worker starts."""

    data: Any
    architecture: dict[str, Any]
    summary: dict[str, Any]  # counts, for the card


@dataclass(frozen=True)
class Learned:
    tensors: dict[str, torch.Tensor]
    metrics: dict[str, Any]  # with `error` and `baseline_error`
    card: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Course:
    trainer: Trainer
    settings: Any
    architecture: dict[str, Any]
    backbone: bytes | None = None
    start: bytes | None = None  # weights that the same recipe gave before

    def network(self, kind: Callable[..., Any], **changes: Any) -> Any:
        """Ready to train. With `changes` to its architecture it is an ablation, which cannot take the start."""
        torch.manual_seed(self.trainer.seed)
        network = kind(**(self.architecture | changes))
        if self.start and not changes:
            network.load_state_dict(load(self.start))
        elif self.backbone:
            network.backbone.load_pretrained(self.backbone)
        network.backbone.freeze(self.settings.frozen_stages)
        return network.to(memory_format=torch.channels_last)

    def fit(
        self,
        name: str,
        network: nn.Module,
        count: int,
        batch: Callable[[np.ndarray, np.random.Generator], Sequence[Any]],
        loss: Callable[..., torch.Tensor],
        epochs: int | None = None,
    ) -> None:
        """Trains on `count` examples. `batch` is given the numbers of those that it is to hold."""
        settings: Optimising = self.settings
        steps = (epochs or settings.epochs) * math.ceil(count / settings.batch_size)
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        shared = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
        optimiser = (
            torch.optim.SGD(parameters, momentum=settings.momentum, **shared)
            if settings.optimiser == "sgd"
            else torch.optim.Adam(parameters, **shared)
        )

        def batch_at(step: int, random: np.random.Generator) -> Sequence[Any]:
            return batch(rows_at(step, count, settings.batch_size, self.trainer.seed), random)

        schedule = schedule_of(settings, steps)
        self.trainer.fit(Lesson(name, network, batch_at, loss, optimiser, steps, schedule, _MAX_GRADIENT_NORM))


def schedule_of(settings: Optimising, steps: int) -> Schedule:
    decays: dict[str, Schedule] = {
        "constant": lambda step: 1.0,
        "step": lambda step: 1.0 if step < _DECAY_AFTER * steps else 0.1,
        "cosine": cosine(steps),
    }
    decay, warm_up = decays[settings.schedule], settings.warm_up_steps
    return lambda step: decay(step) * (_WARM_UP_FROM + (1 - _WARM_UP_FROM) * step / warm_up if step < warm_up else 1)
