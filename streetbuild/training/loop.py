"""The training loop of every recipe. It is data-parallel wherever `torch.distributed` has been started."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from streetbuild.errors import StreetbuildError
from streetbuild.io import storage
from streetbuild.training.checkpoints import restore_checkpoint, save_checkpoint

type Schedule = Callable[[int], float]  # from a step to the factor on every group's learning rate


@dataclass(frozen=True)
class Lesson:
    name: str
    model: nn.Module
    # From the step and its generator to the loss's arguments. It runs a step ahead, on another thread.
    batch: Callable[[int, np.random.Generator], Sequence[Any]]
    loss: Callable[..., torch.Tensor]  # called as loss(model, *batch), on the device
    optimiser: torch.optim.Optimizer
    steps: int
    schedule: Schedule = lambda step: 1.0
    max_gradient_norm: float | None = None


type Report = Callable[[Lesson, int, float], None]  # given the step, and the mean loss since the last report


def progress_line(lesson: Lesson, step: int, loss: float) -> str:
    return f"{lesson.name}: step {step} of {lesson.steps}, loss {loss:.4f}"


def print_progress(lesson: Lesson, step: int, loss: float) -> None:
    if worker()[0] == 0:
        print(progress_line(lesson, step, loss), flush=True)


@dataclass(frozen=True)
class Trainer:
    seed: int = 0
    checkpoints: str | None = None  # a folder that every worker can read
    key: str = ""  # stands for the data and settings; a checkpoint with another key is not resumed
    every: int = 200  # steps between checkpoints and reports
    device: str = "cpu"
    report: Report = print_progress

    def fit(self, lesson: Lesson) -> None:
        """Trains the model in place and leaves it in evaluation mode. A resumed lesson ends as an unbroken one does."""
        model, optimiser = lesson.model.to(self.device), lesson.optimiser
        rank, workers = worker()
        path = self.checkpoints and storage.join(self.checkpoints, f"{lesson.name}.safetensors")
        key = f"{self.key} {self.seed}"
        first = restore_checkpoint(path, key, model, optimiser) if path else 0
        objective: nn.Module = _Objective(model, lesson.loss)
        if workers > 1:
            objective = DistributedDataParallel(objective, find_unused_parameters=True)

        def drawn(step: int) -> tuple[int, Sequence[Any]]:
            random = np.random.default_rng([self.seed, step, rank])
            return int(random.integers(2**62)), lesson.batch(step, random)

        losses = []
        model.train()
        with ThreadPoolExecutor(1) as loader:
            coming = loader.submit(drawn, first) if first < lesson.steps else None
            for step in range(first, lesson.steps):
                assert coming is not None
                torch_seed, batch = coming.result()
                coming = loader.submit(drawn, step + 1) if step + 1 < lesson.steps else None
                torch.manual_seed(torch_seed)
                losses.append(_descend(lesson, objective(*moved(batch, self.device)), step))
                if (step + 1) % self.every == 0 or step + 1 == lesson.steps:
                    if path and rank == 0:
                        save_checkpoint(path, key, step + 1, model, optimiser)
                    self.report(lesson, step + 1, float(np.mean(losses)))
                    losses = []
                    model.train()  # the report may have evaluated it
        model.eval()


class _Objective(nn.Module):
    """The model with its loss, so that a loss may call any of its methods and still have its gradients shared."""

    def __init__(self, model: nn.Module, loss: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, *batch: Any) -> torch.Tensor:
        return self.loss(self.model, *batch)


def _descend(lesson: Lesson, loss: torch.Tensor, step: int) -> float:
    value = loss.item()
    if not math.isfinite(value):
        raise StreetbuildError(f"{lesson.name} diverged at step {step + 1}: lower the learning rate")
    for group in lesson.optimiser.param_groups:
        group["lr"] = group.setdefault("initial_lr", group["lr"]) * lesson.schedule(step)
    lesson.optimiser.zero_grad()
    loss.backward()
    if lesson.max_gradient_norm:
        nn.utils.clip_grad_norm_(lesson.model.parameters(), lesson.max_gradient_norm)
    lesson.optimiser.step()
    return value


def moved(value: Any, device: Any) -> Any:
    """Tensors and arrays as tensors on a device, however they are nested."""
    if isinstance(value, Mapping):
        return {name: moved(part, device) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [moved(part, device) for part in value]
    return torch.as_tensor(value, device=device) if isinstance(value, torch.Tensor | np.ndarray) else value


def worker() -> tuple[int, int]:
    """This worker's rank, and how many there are."""
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def rows_at(step: int, count: int, batch_size: int, seed: int) -> np.ndarray:
    """This worker's part of a step's batch, from `count` rows that are shuffled anew for each epoch."""
    rank, workers = worker()
    size = max(min(batch_size, count), 2 * workers if workers > 1 else 1)  # batch norm needs two rows on each worker
    epoch, place = np.divmod(step * size + np.arange(rank, size, workers), count)
    orders = {number: np.random.default_rng([seed, number]).permutation(count) for number in np.unique(epoch)}
    return np.array([orders[number][index] for number, index in zip(epoch, place, strict=True)])


def cosine(steps: int, warm_up_steps: int = 0) -> Schedule:
    return lambda step: min((step + 1) / (warm_up_steps + 1), 1) * (1 + math.cos(math.pi * step / steps)) / 2
