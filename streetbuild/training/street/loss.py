"""What the default network minimises."""

import numpy as np
import torch
import torch.nn.functional as F

from streetbuild.classes import UNKNOWN, Pixel
from streetbuild.training.street.examples import END, UNCHECKED, Example

# Small things that the measurements hang on count for more than their area.
_EMPHASIS = {
    Pixel.SKY: 0.6,
    Pixel.GROUND: 0.6,
    Pixel.WINDOW: 1.3,
    Pixel.DOOR: 3.0,
    Pixel.ROOF: 2.0,
    Pixel.CORNICE: 2.0,
    Pixel.FOUNDATION: 1.5,
    Pixel.OPEN_LEVEL: 1.5,
    Pixel.STAIRS: 2.0,
    Pixel.SHOP: 1.5,
}
_BOUNDARY_EMPHASIS = 2.0
_END_EMPHASIS = 4.0
_END_SHARE = 3.0

_ALLOWS = (torch.arange(UNKNOWN + 1)[:, None] >> torch.arange(len(Pixel)) & 1).float()
_WEIGHTS = torch.tensor([_EMPHASIS.get(pixel, 1.0) for pixel in Pixel]).where(_ALLOWS > 0, torch.inf).amin(dim=1)
_WEIGHTS[[0, UNKNOWN]] = 0


def batch_of(crops: list[Example]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    rgb = torch.from_numpy(np.stack([crop.rgb for crop in crops])).permute(0, 3, 1, 2).float()
    allowed = torch.from_numpy(np.stack([crop.allowed for crop in crops]).astype(np.int64))
    return rgb, allowed, torch.from_numpy(np.stack([crop.ends for crop in crops]))


def segmentation_loss(
    class_logits: torch.Tensor, end_logits: torch.Tensor, allowed: torch.Tensor, ends: torch.Tensor
) -> torch.Tensor:
    """Cross entropy of the classes that each pixel is allowed, taken together, plus that of the facade ends."""
    chance = (class_logits.permute(0, 2, 3, 1).softmax(-1) * _ALLOWS.to(allowed.device)[allowed]).sum(-1)
    apart = allowed[:, 2:] & allowed[:, :-2] == 0
    weight = _WEIGHTS.to(allowed.device)[allowed] * (1 + _BOUNDARY_EMPHASIS * F.pad(apart, (0, 0, 1, 1)))
    end_weight = (ends != UNCHECKED) * (1 + (_END_EMPHASIS - 1) * (ends == END)).float()
    end_loss = F.binary_cross_entropy_with_logits(end_logits, (ends == END).float(), end_weight)
    return -(weight * (chance + 1e-6).log()).mean() + _END_SHARE * end_loss
