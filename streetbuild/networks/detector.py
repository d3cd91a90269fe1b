"""A box for each facade: Faster R-CNN over a feature pyramid."""

from collections import OrderedDict

import cv2
import numpy as np
import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import FeaturePyramidNetwork
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from streetbuild.networks.backbones import Backbone, channels_first, tensor_for

_ANCHORS_PX = (32, 64, 128, 256, 512)
_FULL_ANCHORS_FROM_PX = 320
_POOLED_CELLS = 7 * 7
_LONGEST_ASPECT = 8
_SEAM_SHARE = 0.15  # of a band's width, repeated on each side


class _Pyramid(nn.Module):
    def __init__(self, backbone: str, channels: int) -> None:
        super().__init__()
        self.body, self.out_channels = Backbone(backbone).eval(), channels
        self.body.fixed_norms = True  # two pictures are too few for batch statistics
        with torch.no_grad():
            widths = [level.shape[1] for level in self.body.stage_maps(torch.zeros(1, 3, 64, 64))]
        # Backbones' stages differ a hundredfold in scale, depending on how they were trained.
        self.norms = nn.ModuleList(nn.GroupNorm(1, width) for width in widths)
        self.fpn = FeaturePyramidNetwork(widths, channels, LastLevelMaxPool())

    def forward(self, rgb: torch.Tensor) -> dict[str, torch.Tensor]:
        levels = zip(self.norms, self.body.stage_maps(rgb), strict=True)
        return self.fpn(OrderedDict((str(number), norm(level)) for number, (norm, level) in enumerate(levels)))


class Detector(nn.Module):
    def __init__(self, backbone: str, size_px: int, channels: int, regions: int) -> None:
        """`size_px` is a picture's shorter side; `regions` is how many proposals of each picture are trained on."""
        super().__init__()
        self.size_px = size_px
        anchors = tuple((round(size * min(size_px / _FULL_ANCHORS_FROM_PX, 1)),) for size in _ANCHORS_PX)
        self.rcnn = FasterRCNN(
            _Pyramid(backbone, channels),
            min_size=size_px,
            max_size=_LONGEST_ASPECT * size_px,
            image_mean=[0, 0, 0],
            image_std=[1, 1, 1],
            rpn_anchor_generator=AnchorGenerator(anchors, ((0.5, 1.0, 2.0),) * len(anchors)),
            rpn_pre_nms_top_n_train=4 * regions,
            rpn_post_nms_top_n_train=4 * regions,
            rpn_pre_nms_top_n_test=2 * regions,
            rpn_post_nms_top_n_test=2 * regions,
            box_head=TwoMLPHead(channels * _POOLED_CELLS, 4 * channels),
            box_predictor=FastRCNNPredictor(4 * channels, 2),
            box_batch_size_per_image=regions,
        )

    @property
    def backbone(self) -> Backbone:
        return self.rcnn.backbone.body

    def loss(self, pictures: list[torch.Tensor], boxes: list[torch.Tensor]) -> torch.Tensor:
        targets = [{"boxes": each, "labels": each.new_ones(len(each), dtype=torch.int64)} for each in boxes]
        return sum(self.rcnn([channels_first(picture[None])[0] for picture in pictures], targets).values())

    @torch.inference_mode()
    def detect(self, picture: np.ndarray, *, wraps: bool) -> tuple[np.ndarray, np.ndarray]:
        """Boxes in the picture's pixels, and their scores. Across the seam, right is past the picture's end."""
        small, scale = fitted(picture, self.size_px)
        seam = round(_SEAM_SHARE * small.shape[1]) if wraps else 0
        padded = cv2.copyMakeBorder(small, 0, 0, seam, seam, cv2.BORDER_WRAP)
        found = self.rcnn(list(channels_first(tensor_for(self, padded[None]))))[0]
        boxes = (found["boxes"].cpu().numpy() - [seam, 0, seam, 0]) / scale
        middle, width = boxes[:, ::2].mean(axis=1), picture.shape[1]
        boxes[:, ::2] += width * (boxes[:, :1] < 0)
        once = (middle >= 0) & (middle < width)
        return boxes[once], found["scores"].cpu().numpy()[once]


def fitted(picture: np.ndarray, size_px: int) -> tuple[np.ndarray, np.ndarray]:
    """The picture with its shorter side at `size_px`, and the factor on each of a box's four numbers."""
    old = np.array(picture.shape[1::-1])
    new = np.rint(old * size_px / old.min()).astype(int)
    return cv2.resize(picture, new, interpolation=cv2.INTER_AREA), np.tile(new / old, 2)
