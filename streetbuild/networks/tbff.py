"""Two-branch feature fusion: height from where a building's region lies in the panorama, and from how it looks."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from streetbuild.networks.attributes import AttributeNetwork
from streetbuild.networks.backbones import Backbone, channels_first
from streetbuild.networks.boxes import band_of, box_of_view, cut_out
from streetbuild.networks.subjects import Framed, Framer, Row
from streetbuild.perception.band import HORIZON_ROW, WIDTH

# As shares of a whole level panorama. The last two are measured from its right and bottom edges.
LOCATION = ("width", "height", "x_centre", "y_centre", "x_left", "y_top", "x_from_right", "y_from_bottom")
_ATTENTION_REDUCTION = 16


class ChannelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = max(channels // _ATTENTION_REDUCTION, 1)
        self.shared = nn.Sequential(nn.Linear(channels, narrow), nn.ReLU(), nn.Linear(narrow, channels))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        weights = (self.shared(maps.mean(dim=(2, 3))) + self.shared(maps.amax(dim=(2, 3)))).sigmoid()
        return maps * weights[..., None, None]


class LocationNetwork(AttributeNetwork):
    """The location branch alone."""

    def __init__(self, attributes: Sequence[str], hidden: int, size_px: int = 0) -> None:
        super().__init__(attributes, size_px, len(LOCATION))
        self.register_buffer("kept", torch.ones(len(LOCATION)))  # 0 for a feature that was not chosen
        self.location = nn.Sequential(nn.Linear(len(LOCATION), hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        self.output = nn.Linear(hidden, 1)

    def features(self, pictures: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
        return self.location(self.number_scale(numbers) * self.kept)

    def forward(self, pictures: torch.Tensor, numbers: torch.Tensor) -> dict[str, torch.Tensor]:
        return {self.attributes[0]: self.length_scale.undone(self.output(self.features(pictures, numbers)))}


class TbffNetwork(LocationNetwork):
    def __init__(self, backbone: str, size_px: int, attributes: Sequence[str], hidden: int, regions: str) -> None:
        super().__init__(attributes, hidden, size_px)
        self.regions = regions
        self.backbone = Backbone(backbone)
        self.attention = ChannelAttention(self.backbone.net.num_features)
        self.output = nn.Linear(hidden + self.backbone.net.num_features, 1)

    def features(self, pictures: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
        looks = self.attention(self.backbone.last_map(channels_first(pictures))).mean(dim=(2, 3))
        return torch.cat([super().features(pictures, numbers), looks], dim=1)


def location_of(box: np.ndarray) -> np.ndarray:
    left, right = box[[0, 2]] / WIDTH
    top, bottom = 0.5 + (box[[1, 3]] - HORIZON_ROW) / (WIDTH / 2)
    features = right - left, bottom - top, (left + right) / 2, (top + bottom) / 2, left, top, 1 - right, 1 - bottom
    return np.array(features, np.float32)


def framer_for(regions: str, device: str | None = None) -> Framer:
    """`regions` is "sam", or "views" for each view's own box."""
    outline: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    if regions == "sam":
        from streetbuild.networks.sam import Sam  # transformers takes seconds to import

        outline = Sam(device).regions

    def frame_views(picture: np.ndarray, camera: Row, views: Sequence[Row], size_px: int) -> list[Framed]:
        band, boxes = band_of(picture, camera), np.array([box_of_view(camera, view) for view in views])
        boxes = outline(band, boxes) if outline else boxes
        return [Framed(cut_out(band, box, size_px, wraps=True), location_of(box)) for box in boxes]

    return frame_views
