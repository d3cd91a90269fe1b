"""What the networks that estimate a building's attributes share, and how their outputs become columns."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from torch import nn

from streetbuild.attributes.plausible import FOUNDATION_KINDS, STOREY_BANDS, TYPES, joint, most_likely
from streetbuild.networks.backbones import tensor_for
from streetbuild.networks.subjects import Framed

CLASSES: dict[str, Sequence[object]] = {
    "foundation_type": FOUNDATION_KINDS,
    "building_type": TYPES,
    "storeys": STOREY_BANDS,
}
_BATCH_SIZE = 16


class Scale(nn.Module):
    """Between values and their standard scores."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(count))
        self.register_buffer("sd", torch.ones(count))

    def fit(self, values: np.ndarray) -> None:
        self.mean.copy_(torch.tensor(np.nanmean(values, axis=0)))
        self.sd.copy_(torch.tensor(np.nanstd(values, axis=0) + 1e-3))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """An unknown value scores as the mean does."""
        return ((values - self.mean) / self.sd).nan_to_num()

    def undone(self, scores: torch.Tensor) -> torch.Tensor:
        return (scores * self.sd + self.mean)[:, 0]


class AttributeNetwork(nn.Module):
    """`forward(pictures, numbers)` gives metres for a length and logits for any other attribute, by name."""

    def __init__(self, attributes: Sequence[str], size_px: int, numbers: int) -> None:
        super().__init__()
        self.attributes, self.size_px = tuple(attributes), size_px
        self.number_scale, self.length_scale = Scale(numbers), Scale(1)

    @property
    def has_scales(self) -> bool:
        return bool(self.number_scale.mean.any() or self.length_scale.mean.any())

    @torch.inference_mode()
    def outputs(self, framed: Iterable[Framed]) -> dict[str, np.ndarray]:
        remaining, parts = iter(framed), []
        while batch := list(islice(remaining, _BATCH_SIZE)):
            parts.append(self(*(tensor_for(self, np.stack(column)) for column in zip(*batch, strict=True))))
        return {name: torch.cat([part[name] for part in parts]).double().cpu().numpy() for name in self.attributes}


def margin_unit_m(length_m: np.ndarray) -> np.ndarray:
    """Errors grow with the length, but do not vanish with it."""
    return 1 + np.maximum(length_m, 0)


def estimates_of(outputs: Mapping[str, np.ndarray], calibration: Mapping[str, float]) -> pd.DataFrame:
    """`calibration` holds a length's 90% margin, in `margin_unit_m`, or a category's temperature."""
    columns, chances = {}, {}
    for name, output in outputs.items():
        if name in CLASSES:
            chances[name] = softmax(output / calibration[name], axis=1)
            columns[name] = np.array(CLASSES[name])[output.argmax(axis=1)]
            columns[f"{name}_confidence"] = chances[name].max(axis=1)
        else:
            length_m, margin_m = np.maximum(output, 0), calibration[name] * margin_unit_m(output)
            columns[name] = length_m
            columns[f"{name}_low"], columns[f"{name}_high"] = np.maximum(length_m - margin_m, 0), length_m + margin_m
    if len(chances) == len(CLASSES):
        columns |= dict(most_likely(joint(*(chances[name] for name in CLASSES))).items())
    return pd.DataFrame(columns)
