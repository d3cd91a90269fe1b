"""Faster R-CNN for facades."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torchvision.ops import nms

from streetbuild.errors import InputError
from streetbuild.networks.detector import Detector, fitted
from streetbuild.perception.pictures import decode
from streetbuild.training.augment import moved_with_boxes, recoloured
from streetbuild.training.boxed import Boxed, map_boxed
from streetbuild.training.checkpoints import tensors_of
from streetbuild.training.course import Course, Learned, Prepared
from streetbuild.training.scores import average_precisions, overlaps
from streetbuild.training.settings import DetectorSettings
from streetbuild.training.sources import MORE_BLOCKS, Sources, packed
from streetbuild.training.splits import TEST

TAKES = ()
_COLOUR_REACH = 0.5
_USUAL_BOXES, _CANDIDATE_BOXES = 100, 2000


class Labelled(NamedTuple):
    picture: bytes
    size: np.ndarray  # width, height, width, height
    boxed: Boxed


def prepare(sources: Sources, settings: DetectorSettings) -> Prepared:
    def shrunk(picture: np.ndarray, boxed: Boxed) -> Labelled:
        small, scale = fitted(picture, settings.size_px)
        return Labelled(packed(small), np.tile(small.shape[1::-1], 2), replace(boxed, boxes=boxed.boxes * scale))

    pictures = map_boxed(sources.data, shrunk)
    boxes = Counter("test" if each.boxed.part == TEST else "train" for each in pictures for _ in each.boxed.boxes)
    if len(boxes) < 2:
        raise InputError(f"too few labels: every picture shows both training and test streets; {MORE_BLOCKS}")
    architecture = settings.model_dump(include={"backbone", "size_px", "channels", "regions"})
    return Prepared(pictures, architecture, {"pictures": len(pictures), "boxes": dict(boxes)})


def learn(pictures: list[Labelled], course: Course) -> Learned:
    # Nothing is calibrated, so the validation streets train too.
    train, test = ([each for each in pictures if (each.boxed.part == TEST) == held] for held in (False, True))
    network = course.network(Detector)

    def changed(each: Labelled, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        picture = decode(each.picture)
        picture = recoloured(picture, random, _COLOUR_REACH) if random.random() < 0.5 else picture
        return moved_with_boxes(picture, each.boxed.boxes, random, wraps=each.boxed.wraps)

    def batch(rows: np.ndarray, random: np.random.Generator) -> tuple[Any, ...]:
        return tuple(zip(*(changed(train[row], random) for row in rows), strict=True))

    course.fit("detector", network, len(train), batch, Detector.loss)
    scores = _scored(test, [network.detect(decode(each.picture), wraps=each.boxed.wraps) for each in test])
    usual, usualness = _usual_boxes(train)
    baseline = _scored(test, [(usual * each.size, usualness) for each in test])
    headline = {"measure": "1 - AP50", "error": 1 - scores["ap50"], "baseline_error": 1 - baseline["ap50"]}
    return Learned(tensors_of(network), headline | scores | {"baseline": baseline})


def _scored(pictures: list[Labelled], found: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    return average_precisions(
        [
            (scores, overlaps(boxes, each.boxed.boxes, float(each.size[0] * each.boxed.wraps)))
            for each, (boxes, scores) in zip(pictures, found, strict=True)
        ]
    )


def _usual_boxes(pictures: list[Labelled]) -> tuple[np.ndarray, np.ndarray]:
    """The best guess without looking: the training boxes that most others overlap, as shares of the picture."""
    boxes = np.concatenate([each.boxed.boxes / each.size for each in pictures])
    boxes = np.random.default_rng(0).permutation(boxes)[:_CANDIDATE_BOXES]
    usualness = (overlaps(boxes, boxes) >= 0.5).mean(axis=1)
    kept = nms(torch.tensor(boxes), torch.tensor(usualness), 0.5)[:_USUAL_BOXES].numpy()
    return boxes[kept], usualness[kept]
