"""A facade's style: find its elements, name the style of each, and let them vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np
import pandas as pd

from streetbuild.attributes.siglip import Siglip
from streetbuild.classes import Pixel
from streetbuild.style.bag_of_words import BagOfWords
from streetbuild.style.elements import Element, find_elements, whole_facade
from streetbuild.style.judges import BagOfWordsJudge, Verdicts, ZeroShotJudge, best
from streetbuild.style.vote import STYLE_OF, Ballot, count

if TYPE_CHECKING:
    from streetbuild.io.storage import PathLike
    from streetbuild.perception.segmenter import Segmenter

SEGMENTED_SIDE = 448
STYLE_COLUMNS = {"style": "str", "style_confidence": float, "dome_style": "str", "dome_style_confidence": float}
ELEMENT_COLUMNS = {
    "picture": "int32",
    "kind": "str",
    **dict.fromkeys(("x_left", "x_right", "y_top", "y_bottom"), "int32"),
    "style": "str",
    "confidence": float,
    "votes": "int32",
}


@dataclass(frozen=True)
class Styled:
    styles: pd.DataFrame  # STYLE_COLUMNS, a row for each picture
    elements: pd.DataFrame  # ELEMENT_COLUMNS; `picture` is the position in the list


class StyleClassifier:
    """By default SigLIP judges, and `styles` is a user's list of further styles. With `weights`, a bag of words."""

    def __init__(
        self,
        device: str | None = None,
        siglip: Siglip | None = None,
        styles: PathLike | None = None,
        weights: bytes | None = None,
    ) -> None:
        self._device = device
        model = BagOfWords.from_bytes(weights) if weights else None
        self._judge = BagOfWordsJudge(model) if model else ZeroShotJudge(siglip or Siglip(device), styles)

    @cached_property
    def _segmenter(self) -> Segmenter:
        from streetbuild.perception.segmenter import Segmenter

        return Segmenter(device=self._device)

    def segment(self, picture: np.ndarray) -> np.ndarray:
        """The probability of each class of pixel, as (class, row, column), with the picture at a standard size."""
        scale = SEGMENTED_SIDE / max(picture.shape[:2])
        size = [max(round(side * scale), 8) for side in picture.shape[1::-1]]
        resized = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        return self._segmenter.probabilities(resized)

    def classify(
        self,
        pictures: Sequence[np.ndarray],
        embeddings: np.ndarray | None = None,
        segmentations: Sequence[np.ndarray] | None = None,
    ) -> Styled:
        """For RGB pictures. Pass their SigLIP embeddings and `segment`'s results if they are at hand."""
        styles, rows = [], []
        for place, picture in enumerate(pictures):
            classes = self.segment(picture) if segmentations is None else segmentations[place]
            elements = [whole_facade(picture), *find_elements(picture, classes[Pixel.WINDOW])]
            verdicts = self._judge.judge(elements, None if embeddings is None else embeddings[place])
            styles.append(decide_style(elements, verdicts))
            for element, chances, votes in zip(elements, verdicts.chances, verdicts.votes, strict=True):
                answer, confidence = best(chances) or (None, None)
                if element.kind == "dome" and not verdicts.dome:
                    continue  # an outline that only looked like one
                if element.kind != "ornament":
                    rows.append((place, element.kind, *element.box, answer, confidence, votes))
                elif answer and votes:
                    rows.append((place, answer, *element.box, STYLE_OF.get(answer, answer), confidence, votes))
        return Styled(
            pd.DataFrame(styles, columns=list(STYLE_COLUMNS)).astype(STYLE_COLUMNS),
            pd.DataFrame(rows, columns=list(ELEMENT_COLUMNS)).astype(ELEMENT_COLUMNS),
        )


def decide_style(elements: Sequence[Element], verdicts: Verdicts) -> dict[str, object]:
    """One picture's STYLE_COLUMNS."""
    style, dome = count(_ballots(elements, verdicts)) or (None, None), verdicts.dome or (None, None)
    return dict(zip(STYLE_COLUMNS, (*style, *dome), strict=True))


def _ballots(elements: Sequence[Element], verdicts: Verdicts) -> list[Ballot]:
    ballots = []
    for element, chances, votes in zip(elements, verdicts.chances, verdicts.votes, strict=True):
        if votes:
            by_style: dict[str, float] = {}
            for answer, chance in chances.items():
                style = STYLE_OF.get(answer, answer) if element.kind in ("dome", "ornament") else answer
                by_style[style] = by_style.get(style, 0) + chance
            ballots.append(Ballot(by_style, votes))
    return ballots
