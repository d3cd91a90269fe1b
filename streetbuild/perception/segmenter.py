"""Running the network."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load

from streetbuild.perception.devices import chosen_device, precision_on
from streetbuild.perception.network import FEATURE_STRIDE, SIDE_MULTIPLE, STRIDE, StreetNetwork
from streetbuild.perception.version import DEFAULT_WEIGHTS

EMBEDDING_WEIGHTS = "embedding."  # prefix of the tensors in a weights file that are not the network's


@dataclass(frozen=True)
class Segmentation:
    classes: np.ndarray  # (class, row, column) probabilities, at the network's STRIDE
    ends: np.ndarray  # (row, column) probability of a facade's end
    features: np.ndarray  # (row, column, feature), at FEATURE_STRIDE


class Segmenter:
    def __init__(self, weights: bytes | None = None, device: str | None = None) -> None:
        self.device = chosen_device(device)
        self.dtype = precision_on(self.device)
        tensors = load(weights or DEFAULT_WEIGHTS.read_bytes())
        self.embedding_weights = {
            name.removeprefix(EMBEDDING_WEIGHTS): tensors.pop(name).float().numpy()
            for name in list(tensors)
            if name.startswith(EMBEDDING_WEIGHTS)
        }
        network = StreetNetwork().eval()
        network.load_state_dict(tensors)
        network.fold_norms()
        if self.device.type == "cpu":
            _prefer_onednn(network)
        self.network = network.to(self.device, self.dtype, memory_format=torch.channels_last)

    @torch.inference_mode()
    def segment(self, pictures: np.ndarray) -> list[Segmentation]:
        """For a stack of RGB pictures of any one size."""
        height, width = pictures.shape[1:3]
        batch = torch.tensor(pictures, device=self.device).permute(0, 3, 1, 2).to(self.dtype)
        if height % SIDE_MULTIPLE or width % SIDE_MULTIPLE:
            batch = F.pad(batch, (0, -width % SIDE_MULTIPLE, 0, -height % SIDE_MULTIPLE), mode="replicate")
        classes, ends, features = self.network(batch.contiguous(memory_format=torch.channels_last))

        def cropped(maps: torch.Tensor, stride: int) -> np.ndarray:
            return maps[..., : -(-height // stride), : -(-width // stride)].float().cpu().numpy()

        maps = cropped(classes.contiguous().softmax(1), STRIDE), cropped(ends.sigmoid(), STRIDE)
        return list(map(Segmentation, *maps, np.moveaxis(cropped(features, FEATURE_STRIDE), 1, -1), strict=True))

    def probabilities(self, picture: np.ndarray) -> np.ndarray:
        """(class, row, column) probabilities for each pixel of one photo."""
        classes = self.segment(picture[None])[0].classes
        return np.stack([cv2.resize(layer, picture.shape[1::-1]) for layer in classes])


def _prefer_onednn(network: torch.nn.Module) -> None:
    """On one thread torch gives 1 x 1 convolutions to a slower library unless they are dilated, which is no change."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d) and layer.kernel_size == (1, 1):
            layer.dilation = 2, 2
