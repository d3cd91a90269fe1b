"""A small network on DINOv2 patches that spreads sparse labels over whole pictures."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import nn

from streetbuild.classes import UNKNOWN, Pixel

CELLS = 4  # a patch's features also say where things lie inside it, so each predicts 4 by 4 cells
HIDDEN, BATCH, STEPS = 320, 512, 2500


@dataclass(frozen=True)
class Examples:
    inputs: np.ndarray  # patches by features
    bits: np.ndarray  # patches by cells
    weights: np.ndarray  # how often each patch is drawn


def patch_inputs(picture: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Rows by columns by inputs: each patch's features, and its cells' colours against their mean."""
    rows, columns = features.shape[:2]
    cells = cv2.resize(picture, (columns * CELLS, rows * CELLS), interpolation=cv2.INTER_AREA).astype(np.float32)
    colours = _by_patch(cells)
    mean = colours.mean(axis=2, keepdims=True)
    contrast = ((colours - mean) / 16).reshape(rows, columns, -1)
    return np.dstack([features / 2, contrast, mean[:, :, 0] / 64 - 2]).astype(np.float16)


def examples(inputs: np.ndarray, mask: np.ndarray, weight: np.ndarray | float = 1.0) -> Examples:
    """The patches of one picture about which the mask says something. `weight` is one number, or one for each pixel."""
    size = (inputs.shape[1] * CELLS, inputs.shape[0] * CELLS)
    bits = _by_patch(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT))
    weights = cv2.resize(np.ones(mask.shape, np.float32) * weight, size, interpolation=cv2.INTER_NEAREST_EXACT)
    weights = (_by_patch(weights) * (bits != UNKNOWN)).mean(axis=2)
    return Examples(inputs[weights > 0], bits[weights > 0].astype(np.int16), weights[weights > 0])


def train_teacher(pictures: list[Examples], *, steps: int = STEPS) -> nn.Module:
    """Raises the summed probability of the classes that each cell allows."""
    inputs = torch.from_numpy(np.concatenate([picture.inputs for picture in pictures]))
    bits = torch.from_numpy(np.concatenate([picture.bits for picture in pictures]))
    weights = np.concatenate([picture.weights for picture in pictures]).astype(float)
    batches = np.random.default_rng(0).choice(len(weights), (steps, BATCH), p=weights / weights.sum())
    torch.manual_seed(0)
    teacher = _Teacher(inputs.shape[1])
    optimiser = torch.optim.AdamW(teacher.parameters(), weight_decay=0.15, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    for batch in torch.from_numpy(batches):
        allowed = bits[batch][:, None] >> torch.arange(len(Pixel))[:, None] & 1
        known = (bits[batch] != UNKNOWN).float()
        surprise = -((teacher(inputs[batch].float()).softmax(1) * allowed).sum(1) + 1e-3).log()
        loss = ((surprise * known).sum(1) / known.sum(1)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return teacher.eval()


def predict(teacher: nn.Module, inputs: np.ndarray) -> np.ndarray:
    """Probabilities as classes by cell rows by cell columns."""
    rows, columns = inputs.shape[:2]
    with torch.inference_mode():
        cells = teacher(torch.from_numpy(inputs).float().flatten(0, 1)).softmax(1).numpy()
    cells = cells.reshape(rows, columns, len(Pixel), CELLS, CELLS).transpose(2, 0, 3, 1, 4)
    return cells.reshape(len(Pixel), rows * CELLS, columns * CELLS)


class _Teacher(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(width, HIDDEN), nn.GELU(), nn.Dropout(0.15))
        self.patch = nn.Linear(HIDDEN, len(Pixel))  # shared, so that one labelled cell teaches the other fifteen
        self.cells = nn.Linear(HIDDEN, len(Pixel) * CELLS**2)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        hidden = self.hidden(inputs)
        return self.patch(hidden)[:, :, None] + self.cells(hidden).unflatten(1, (len(Pixel), -1))


def _by_patch(cells: np.ndarray) -> np.ndarray:
    rows, columns, rest = cells.shape[0] // CELLS, cells.shape[1] // CELLS, cells.shape[2:]
    return cells.reshape(rows, CELLS, columns, CELLS, *rest).swapaxes(1, 2).reshape(rows, columns, CELLS**2, *rest)
