"""The frozen DINOv2 whose features carry what was learnt on simulated houses over to real ones."""

from collections.abc import Sequence

import numpy as np
import torch

from streetbuild.appearance.version import TRUNK
from streetbuild.perception.devices import chosen_device, precision_on
from streetbuild.perception.pretrained import pretrained

LAYERS = (6, 9, 12)  # an early one knows where edges are, and a late one what they belong to
WIDTH = 768
_MEAN, _SD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class Trunk:
    def __init__(self, device: str | None = None) -> None:
        self.device = chosen_device(device)
        self._model = pretrained("Dinov2Model", TRUNK).to(self.device, precision_on(self.device)).eval()

    @torch.inference_mode()
    def features(self, pictures: Sequence[np.ndarray]) -> torch.Tensor:
        """Shaped (picture, token, layer, WIDTH). The whole picture's token comes first, then each row of patches."""
        pixels = torch.from_numpy((np.array(pictures, np.float32) - _MEAN) / _SD).permute(0, 3, 1, 2)
        states = self._model(pixels.to(self.device, self._model.dtype), output_hidden_states=True).hidden_states
        chosen = torch.stack([states[layer] for layer in LAYERS], dim=2).float()
        return torch.nn.functional.layer_norm(chosen, (WIDTH,))
