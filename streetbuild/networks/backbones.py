"""Any of timm's convolutional networks, by name."""

from typing import Self

import numpy as np
import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load
from timm.models import group_parameters
from torch import nn

from streetbuild.errors import InputError


def channels_first(pictures: torch.Tensor) -> torch.Tensor:
    return pictures.permute(0, 3, 1, 2).float()


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def tensor_for(network: nn.Module, values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, device=device_of(network))


class Backbone(nn.Module):
    """Takes RGB in 0..255, shaped (picture, channel, row, column). It starts with random weights."""

    def __init__(self, name: str, classes: int = 0) -> None:
        super().__init__()
        # Also keeps out timm's "hf-hub:" names, with which a card could make a run download something.
        if not timm.is_model(name):
            raise InputError(f"timm has no backbone called {name!r}")
        try:
            self.net = timm.create_model(name, num_classes=classes)
        except RuntimeError as error:
            raise InputError(f"timm has no backbone called {name!r}: {error}") from error
        self.name = name
        for moment in ("mean", "std"):
            self.register_buffer(moment, 255 * torch.tensor(self.net.pretrained_cfg[moment]).view(3, 1, 1))
        self.fixed_norms = False

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        """Class scores, or pooled features if it has no classes."""
        return self.net((rgb - self.mean) / self.std)

    def last_map(self, rgb: torch.Tensor) -> torch.Tensor:
        return self.net.forward_features((rgb - self.mean) / self.std)

    def stage_maps(self, rgb: torch.Tensor) -> list[torch.Tensor]:
        """At strides 4, 8, 16 and 32."""
        return self.net.forward_intermediates((rgb - self.mean) / self.std, indices=4, intermediates_only=True)

    def load_pretrained(self, weights: bytes) -> None:
        try:
            tensors = load(weights)
            self.net.load_state_dict({name: tensors[name] for name in self.net.state_dict()})
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(f"the backbone's weights are not those of {self.name} in safetensors form") from error

    def freeze(self, stages: int) -> None:
        """Keeps the first stages as they are. The stem counts as one."""
        groups = group_parameters(self.net, self.net.group_matcher(coarse=True), return_values=True)
        for number in sorted(groups)[:stages]:
            for parameter in groups[number]:
                parameter.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for norm in self.modules():
            if isinstance(norm, nn.BatchNorm2d) and (self.fixed_norms or not norm.weight.requires_grad):
                norm.eval()
        return self
