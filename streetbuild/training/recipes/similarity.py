"""A Siamese network that tells a facade from its neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.metrics import f1_score

from streetbuild.errors import InputError
from streetbuild.networks.similarity import Siamese, crops_of, pair_log_odds
from streetbuild.perception.pictures import decode
from streetbuild.training.augment import flipped_together
from streetbuild.training.boxed import Boxed, map_boxed
from streetbuild.training.checkpoints import tensors_of
from streetbuild.training.course import Course, Learned, Prepared
from streetbuild.training.pairs import facade_of_each, pairs_of_run, read_pairs
from streetbuild.training.settings import SimilaritySettings
from streetbuild.training.sources import Sources, is_run, packed
from streetbuild.training.splits import TEST

TAKES = ("pairs",)
MIN_PAIRS = 20  # of each label, for training


@dataclass(frozen=True)
class Pairs:
    crops: list[bytes]
    train: pd.DataFrame  # first, second, same
    test: pd.DataFrame


def prepare(sources: Sources, settings: SimilaritySettings) -> Prepared:
    if is_run(sources.data) == bool(sources.pairs):
        raise InputError("give either a run's output as --data, or a COCO file as --data with its matches as --pairs")

    def cropped(picture: np.ndarray, boxed: Boxed) -> tuple[Boxed, list[bytes]]:
        return boxed, list(map(packed, crops_of(picture, boxed.boxes, settings.size_px, wraps=boxed.wraps)))

    pictures = map_boxed(sources.data, cropped)
    boxes = pd.DataFrame(
        [
            (name, number, box[0], box[2], boxed.part == TEST)
            for number, (boxed, _) in enumerate(pictures)
            for name, box in zip(boxed.names, boxed.boxes, strict=True)
        ],
        columns=["name", "picture", "left", "right", "held"],
    )
    pairs = read_pairs(sources.pairs, boxes) if sources.pairs else pairs_of_run(boxes)
    pairs = pairs.astype({"first": int, "second": int, "same": bool})
    # A facade that a test street sees is never trained on.
    held = boxes["held"].groupby(facade_of_each(pairs, len(boxes))).transform("any").to_numpy()
    train, test = (pairs[(held[pairs["first"]] == side) & (held[pairs["second"]] == side)] for side in (False, True))
    same, different = train["same"].sum(), (~train["same"]).sum()
    if min(same, different) < MIN_PAIRS or test.empty:
        raise InputError(
            f"too few labels: {same} same and {different} different pairs to train on, and {len(test)} to test; "
            f"training needs {MIN_PAIRS} of each, and pairs on three or more places"
        )
    architecture = settings.model_dump(include={"backbone", "size_px", "pooling"})
    data = Pairs([crop for _, crops in pictures for crop in crops], train, test)
    return Prepared(data, architecture, {"pairs": {"train": len(train), "test": len(test)}})


def learn(data: Pairs, course: Course) -> Learned:
    network = course.network(Siamese)
    sides, same = data.train[["first", "second"]].to_numpy(), data.train["same"].to_numpy(np.float32)

    def batch(rows: np.ndarray, random: np.random.Generator) -> tuple[Any, ...]:
        pairs = np.array([flipped_together([decode(data.crops[box]) for box in pair], random) for pair in sides[rows]])
        return pairs[:, 0], pairs[:, 1], same[rows]

    def loss(network: Siamese, first: torch.Tensor, second: torch.Tensor, same: torch.Tensor) -> torch.Tensor:
        return F.binary_cross_entropy_with_logits(network(first, second), same)

    course.fit("similarity", network, len(sides), batch, loss)
    boxes, places = np.unique(data.test[["first", "second"]].to_numpy(), return_inverse=True)
    embeddings = torch.tensor(network.embeddings(decode(data.crops[box]) for box in boxes))
    guess, true = (pair_log_odds(*embeddings[places.T]) > 0).numpy(), data.test["same"].to_numpy()
    metrics = {
        "measure": "share of pairs wrong",
        "error": np.mean(guess != true),
        "baseline_error": np.mean(true != (same.mean() > 0.5)),
        "accuracy": np.mean(guess == true),
        "f1": f1_score(true, guess, zero_division=0),
    }
    return Learned(tensors_of(network), metrics)
