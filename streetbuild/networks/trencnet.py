"""TREncNet: floor height, foundation, use and storeys from one network, with known relations wired between them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from streetbuild.geometry.rectify import facade_picture
from streetbuild.networks.attributes import CLASSES, AttributeNetwork
from streetbuild.networks.backbones import Backbone, channels_first
from streetbuild.networks.boxes import box_of_view, squared
from streetbuild.networks.subjects import Framed, Row

TASKS = ("first_floor_height_m", *CLASSES)
NUMBERS = ("log_box_width", "log_box_height", "log_aspect", "log_distance")
# Each task's scores are added to by those of the tasks that say something about it.
RELATIONS = {
    "first_floor_height_m": ("foundation_type",),
    "foundation_type": ("building_type", "storeys"),
    "building_type": ("foundation_type", "storeys"),
    "storeys": ("building_type",),
}
_HIDDEN = 128
_FUSED = 32


class TrencNetwork(AttributeNetwork):
    def __init__(self, backbone: str, size_px: int, attributes: Sequence[str], fusion: bool, relations: bool) -> None:
        super().__init__(attributes, size_px, len(NUMBERS))
        self.backbone = Backbone(backbone)
        # A layer of their own keeps four numbers from being lost among a thousand features.
        self.fusion = nn.Sequential(nn.Linear(2 * len(NUMBERS), _FUSED), nn.ReLU()) if fusion else None
        features = self.backbone.net.head_hidden_size + _FUSED * fusion
        sizes = {task: len(CLASSES.get(task, [0])) for task in attributes}
        self.heads = nn.ModuleDict(
            {
                task: nn.Sequential(nn.Dropout(0.2), nn.Linear(features, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, size))
                for task, size in sizes.items()
            }
        )
        self.links = nn.ModuleDict({task: nn.ModuleDict() for task in attributes})
        for task in attributes if relations else ():
            for source in (source for source in RELATIONS[task] if source in sizes):
                self.links[task][source] = nn.Linear(sizes[source], sizes[task], bias=False)
                nn.init.zeros_(self.links[task][source].weight)

    def forward(self, pictures: torch.Tensor, numbers: torch.Tensor) -> dict[str, torch.Tensor]:
        features = self.backbone(channels_first(pictures))
        if self.fusion is not None:
            given = torch.cat([self.number_scale(numbers), numbers.isnan().float()], dim=1)
            features = torch.cat([features, self.fusion(given)], dim=1)
        own = {task: head(features) for task, head in self.heads.items()}
        linked = {task: own[task] + sum(link(own[source]) for source, link in self.links[task].items()) for task in own}
        return {task: score if task in CLASSES else self.length_scale.undone(score) for task, score in linked.items()}


def frame_views(picture: np.ndarray, camera: Row, views: Sequence[Row], size_px: int) -> list[Framed]:
    framed = []
    for view in views:
        box = box_of_view(camera, view)
        width, height = np.maximum(box[2:] - box[:2], 1)
        numbers = np.log([width, height, width / height, view["distance_m"]], dtype=np.float32)
        framed.append(Framed(squared(facade_picture(picture, camera, view)[0], size_px), numbers))
    return framed


def frame_photo(picture: np.ndarray, size_px: int) -> Framed:
    return Framed(squared(picture, size_px), np.full(len(NUMBERS), np.nan, np.float32))
