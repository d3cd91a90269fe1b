"""What the default network minimises."""

import numpy as np
import torch
import torch.nn.functional as F

from streetbuild.classes import UNKNOWN, Pixel
from streetbuild.training.street.examples import END, UNCHECKED, Example

# Small things that the measurements hang on count for more than their area.
_EMPHASIS = {
    Pixel.SKY: 0.8,
    Pixel.GROUND: 0.8,
    Pixel.WINDOW: 1.1,
    Pixel.DOOR: 1.8,
    Pixel.ROOF: 1.3,
    Pixel.CORNICE: 1.2,
    Pixel.OPEN_LEVEL: 1.3,
    Pixel.STAIRS: 1.5,
}
# Where a label allows a common class and a rare one, the rare one earns less, or it would spread wherever it may.
_COMMON = [Pixel.SKY, Pixel.WALL, Pixel.WINDOW]
_RARE = [Pixel.DOOR, Pixel.ROOF, Pixel.CORNICE, Pixel.FOUNDATION, Pixel.STAIRS]
_RARE_CREDIT = 0.75
_BOUNDARY_EMPHASIS = 2.0
_END_EMPHASIS = 4.0
_END_SHARE = 3.0

_ALLOWS = (torch.arange(UNKNOWN + 1)[:, None] >> torch.arange(len(Pixel)) & 1).float()
_WEIGHTS = torch.tensor([_EMPHASIS.get(pixel, 1.0) for pixel in Pixel]).where(_ALLOWS > 0, torch.inf).amin(dim=1)
_WEIGHTS[[0, UNKNOWN]] = 0
_ALLOWS[:, _RARE] *= torch.where(_ALLOWS[:, _COMMON].any(dim=1, keepdim=True), _RARE_CREDIT, 1)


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
