"""The default network: a MobileNetV3 trunk, with heads for pixel classes, facade ends and facade embeddings."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models import mobilenet_v3_large
from torchvision.ops import SqueezeExcitation

from streetbuild.classes import Pixel

STRIDE = 2  # of the class and facade-end maps
FEATURE_STRIDE = 8
FEATURES = 64
SIDE_MULTIPLE = 32
_LEVEL_ENDS = (1, 3, 6, 12, 15)  # the trunk's last layer at strides 2, 4, 8, 16 and 32
_LEVEL_CHANNELS = (16, 24, 40, 112, 160)
_DECODER_CHANNELS = (16, 32, FEATURES, 96, 96)


class LocalExcitation(nn.Module):
    """Squeeze-and-excitation over a neighbourhood.

    Averaged over the whole input, as in the original, it would make a band behave unlike the crops it was trained on.
    """

    def __init__(self, original: SqueezeExcitation, stride: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = original.fc1, original.fc2
        self.cell = SIDE_MULTIPLE // stride

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        squeezed = self.fc1(F.avg_pool2d(x, self.cell) if self.cell > 1 else x)
        squeezed = F.avg_pool2d(squeezed, (7, 1), 1, (3, 0), count_include_pad=False)
        squeezed = F.avg_pool2d(squeezed, (1, 7), 1, (0, 3), count_include_pad=False)
        gate = F.hardsigmoid(self.fc2(F.relu(squeezed)))
        return x * (F.interpolate(gate, scale_factor=self.cell) if self.cell > 1 else gate)


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    layers = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    return nn.Sequential(*layers)


class StreetNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = mobilenet_v3_large().features[: _LEVEL_ENDS[-1] + 1]
        for index, layer in enumerate(self.trunk[1:], start=1):
            stride = 2 ** (1 + sum(index > end for end in _LEVEL_ENDS))
            for position, part in enumerate(layer.block):
                if isinstance(part, SqueezeExcitation):
                    layer.block[position] = LocalExcitation(part, stride)
        for norm in self.trunk.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.eps, norm.momentum = 1e-5, 0.05  # as the ImageNet weights that training starts from
        widths = _DECODER_CHANNELS
        self.lateral = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in zip(_LEVEL_CHANNELS, widths, strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.merge = nn.ModuleList(_convolution(width, width, 3) for width in widths[1:])
        self.coarse = nn.Conv2d(widths[1], len(Pixel) + 1, 1)
        self.fine = nn.Conv2d(widths[0], len(Pixel) + 1, 3, padding=1)

    def fold_norms(self) -> None:
        """Merges each batch norm into its convolution, for inference only."""
        for layers in list(self.modules()):
            if isinstance(layers, nn.Sequential) and len(layers) > 1 and isinstance(layers[1], nn.BatchNorm2d):
                layers[0], layers[1] = fuse_conv_bn_eval(layers[0], layers[1]), nn.Identity()

    def forward(self, rgb: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Class logits, facade-end logits and features, from RGB in 0..255 with sides that are multiples of 32."""
        x = (rgb - 115) / 58
        levels = []
        for index, layer in enumerate(self.trunk):
            x = layer(x)
            if index in _LEVEL_ENDS:
                levels.append(x)
        decoded = {4: self.merge[3](self.lateral[4](levels[4]))}
        for level in (3, 2, 1, 0):
            x = _double(self.narrow[level](decoded[level + 1])) + self.lateral[level](levels[level])
            decoded[level] = self.merge[level - 1](x) if level else F.relu(x)
        logits = _double(self.coarse(decoded[1])) + self.fine(decoded[0])
        return logits[:, :-1], logits[:, -1], decoded[2]


def _double(x: torch.Tensor) -> torch.Tensor:
    return F.interpolate(x, scale_factor=2, mode="bilinear")
