"""Whether two boxes show one facade: a Siamese network whose embedding keeps the facade's layout."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from streetbuild.alignment.paper.groups import match_log_odds
from streetbuild.networks.backbones import Backbone, channels_first, tensor_for
from streetbuild.networks.boxes import cut_out
from streetbuild.perception.observation import EMBEDDING_SIZE

_MARGIN = 0.25  # of a box's size on each side, for context
_STRIDE = 32
_BATCH_SIZE = 32


class Siamese(nn.Module):
    def __init__(self, backbone: str, size_px: int, pooling: str) -> None:
        super().__init__()
        self.backbone, self.size_px = Backbone(backbone), size_px
        self.grid = max(side for side in (1, 2, 4, 8) if side <= size_px // _STRIDE) if pooling == "channel" else 1
        self.pool = nn.Conv2d(self.backbone.net.num_features, EMBEDDING_SIZE // self.grid**2, 1)
        # All facades' features have much in common, and until that is taken out every pair looks like a match.
        self.centre = nn.BatchNorm1d(EMBEDDING_SIZE, affine=False)
        # The head's weight for each squared difference is the square of this. Applying it before the difference
        # leaves an embedding that alignment can compare without the head.
        self.emphasis = nn.Parameter(torch.ones(EMBEDDING_SIZE))

    def embed(self, pictures: torch.Tensor) -> torch.Tensor:
        maps = F.adaptive_avg_pool2d(self.backbone.last_map(channels_first(pictures)), self.grid)
        return F.normalize(self.centre(self.pool(maps).flatten(1)) * self.emphasis)

    def forward(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        return pair_log_odds(*self.embed(torch.cat([first, second])).chunk(2))

    @torch.inference_mode()
    def embeddings(self, crops: Iterable[np.ndarray]) -> np.ndarray:
        remaining, parts = iter(crops), [np.zeros((0, EMBEDDING_SIZE), np.float32)]
        while batch := list(islice(remaining, _BATCH_SIZE)):
            parts.append(self.embed(tensor_for(self, np.stack(batch))).cpu().numpy())
        return np.concatenate(parts)


def pair_log_odds(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """For unit vectors, the dot product is one less half the sum of their squared differences."""
    return match_log_odds(1 - (first - second).square().sum(dim=1) / 2)


def crops_of(picture: np.ndarray, boxes: np.ndarray, size_px: int, *, wraps: bool) -> list[np.ndarray]:
    return [cut_out(picture, box, size_px, margin=_MARGIN, wraps=wraps) for box in boxes]
