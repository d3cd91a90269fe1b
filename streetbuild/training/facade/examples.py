"""The reader's examples, in lots that are made once and kept with their trunk features."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from streetbuild.appearance.cutouts import SIZE_PX
from streetbuild.appearance.trunk import Trunk
from streetbuild.classes import BUILDING
from streetbuild.perception.segmenter import Segmenter
from streetbuild.simulation.assets import Assets
from streetbuild.simulation.street import make_street
from streetbuild.training.facade.views import Example, examples_of
from streetbuild.training.labelling.pictures import is_panorama, read_picture

PER_LOT = 12
_FIRST_SEED = 200_000  # far from the seeds of tests and of the demo
# What each lot holds, in turn: a kind of street, or parts of real pictures.
_LOTS = (
    *("shore", "shore", "coast", "shore", "terraces", "shore", "city", "shore", "shore", "blocks"),
    *("shore", "shore", "real", "shore", "terraces", "shore", "boulevard", "shore", "shore", "blocks", "shore"),
)
_NO_BUILDING, _A_BUILDING = 0.02, 0.45  # shares of a real picture's middle


def kind_of(lot: int) -> str:
    return _LOTS[lot % len(_LOTS)]


def make_lot(lot: int, train: Path, assets: Assets, trunk: Trunk, cache: Path) -> Path:
    """Its file, which is made unless it is there."""
    path, rng, kind = cache / f"{lot}.npz", np.random.default_rng(_FIRST_SEED + lot), kind_of(lot)
    if path.exists():
        return path
    street = make_street(_FIRST_SEED + lot, "shore" if kind == "real" else kind, length_m=200, assets=assets)
    examples = list(examples_of(street, rng, PER_LOT))
    if kind == "real":
        examples = list(_with_real_pictures(examples, train, rng))
    pictures = np.array([example.cutout.picture for example in examples])
    np.savez(
        partial := cache / f"{lot}.partial.npz",
        features=np.concatenate([trunk.features(part).half().cpu() for part in np.array_split(pictures, 4)]),
        pictures=pictures,
        facts=[example.cutout.facts for example in examples],
        spans_m=[example.cutout.span_m for example in examples],
        truths=json.dumps([example.truth for example in examples]),
    )
    return partial.replace(path)


def _with_real_pictures(examples: list[Example], train: Path, rng: np.random.Generator) -> Iterator[Example]:
    """Parts that the street network finds full of building or free of it, so that looking real is a sign of neither.

    They take the facts of simulated examples, for the same reason.
    """
    files, segmenter = sorted((train / "streets").iterdir()), Segmenter()
    for number, example in enumerate(examples):
        present = number % 3 == 0
        while True:
            picture = read_picture(files[rng.integers(len(files))])
            picture = picture[250:620] if is_panorama(picture) else picture
            height = round(len(picture) * rng.uniform(0.6, 1))
            width = min(round(height * math.exp(rng.normal(0, 0.25))), picture.shape[1])
            top, left = rng.integers(len(picture) - height + 1), rng.integers(picture.shape[1] - width + 1)
            part = picture[top : top + height, left : left + width]
            built = segmenter.probabilities(cv2.resize(part, (256, 256)))[list(BUILDING)].sum(axis=0)
            share = built[len(built) // 3 : -len(built) // 6].mean()
            if share > _A_BUILDING if present else share < _NO_BUILDING:
                break
        cutout = replace(example.cutout, picture=cv2.resize(part, SIZE_PX, interpolation=cv2.INTER_AREA))
        yield Example(cutout, {"present": present})
