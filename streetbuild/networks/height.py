"""Height from one street picture: an ImageNet classifier whose 1,000 scores three more layers reduce to one number."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import nn

from streetbuild.geometry.bearings import bearing_of
from streetbuild.geometry.camera import Lens, camera_to_world
from streetbuild.geometry.rectify import resample
from streetbuild.networks.attributes import AttributeNetwork
from streetbuild.networks.backbones import Backbone, channels_first
from streetbuild.networks.boxes import squared
from streetbuild.networks.subjects import Framed, Row

PHOTO_LENS = Lens("perspective", focal_norm=0.5)  # 90 degrees across
PHOTO_PITCH_DEG = 15.0
_LEAST_DRAWN_PX = 320  # a smaller picture is shrunk from this, so that it does not alias
_NO_NUMBERS = np.zeros(0, np.float32)


class HeightNetwork(AttributeNetwork):
    def __init__(self, backbone: str, size_px: int, attributes: Sequence[str]) -> None:
        super().__init__(attributes, size_px, numbers=0)
        self.backbone = Backbone(backbone, classes=1000)
        self.head = nn.Sequential(nn.Linear(1000, 256), nn.ReLU(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, pictures: torch.Tensor, numbers: torch.Tensor) -> dict[str, torch.Tensor]:
        scores = self.backbone(channels_first(pictures))
        # Some ImageNet recipes leave every score near -7, which would swamp the differences between them.
        return {self.attributes[0]: self.length_scale.undone(self.head(scores - scores.mean(dim=1, keepdim=True)))}


def frame_views(picture: np.ndarray, camera: Row, views: Sequence[Row], size_px: int) -> list[Framed]:
    """The photo that someone would take of each face from the camera's place. Its distance is not given away."""
    to_world = camera_to_world(camera["heading_deg"], camera["pitch_deg"], camera["roll_deg"])
    drawn_px = max(size_px, _LEAST_DRAWN_PX)

    def aimed(view: Row) -> np.ndarray:
        middle = np.array([view[f"left_{axis}_m"] + view[f"right_{axis}_m"] for axis in ("east", "north")])
        turn = camera_to_world(float(np.degrees(bearing_of(middle))), PHOTO_PITCH_DEG).T @ to_world

        def rays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            return PHOTO_LENS.unproject(x, y, drawn_px, drawn_px) @ turn

        return resample(picture, Lens.from_row(camera), rays, drawn_px, drawn_px)

    return [Framed(squared(aimed(view), size_px), _NO_NUMBERS) for view in views]


def frame_photo(picture: np.ndarray, size_px: int) -> Framed:
    return Framed(np.asarray(ImageOps.pad(Image.fromarray(picture), (size_px, size_px))), _NO_NUMBERS)
