"""The two ways to name an element's style: SigLIP, which needs no training, and a trained bag of words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml

from streetbuild.attributes.prompts import Wording, questions, read_wordings
from streetbuild.attributes.siglip import Siglip
from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import header_name
from streetbuild.style.bag_of_words import BagOfWords
from streetbuild.style.domes import dome_by_shape_or_colour
from streetbuild.style.elements import Element
from streetbuild.style.vote import BAROQUE, GOTHIC, NONE, ROMANESQUE

PROMPTS = Path(__file__).with_name("styles.yaml")
LISTED = (ROMANESQUE, GOTHIC, BAROQUE)
SURE = 0.8  # an element votes only when this sure
FACADE_VOTES = 3  # when the whole picture is as sure; otherwise it has one
WORTH_A_LOOK = 0.01  # elements are not put to the model when the whole picture gives their styles less than this
MOST_PHRASES = 500


@dataclass(frozen=True)
class Verdicts:
    chances: list[dict[str, float]]  # of each answer, for each element; empty for one that was not judged
    votes: list[int]
    dome: tuple[str, float] | None


def best(chances: dict[str, float]) -> tuple[str, float] | None:
    """The likeliest answer and its chance, unless that is NONE."""
    answer = max(chances, key=chances.__getitem__, default=NONE)
    return None if answer == NONE else (answer, chances[answer])


class ZeroShotJudge:
    def __init__(self, siglip: Siglip, styles: PathLike | None = None) -> None:
        wordings = read_wordings(PROMPTS)
        added = _read_styles(styles, wordings["facade"]) if styles else {}
        self._listed = {*LISTED, *added}
        for kind in ("facade", "window", "tower"):
            answers = dict(wordings[kind].answers)
            for style, phrases in added.items():
                if kind == "facade":
                    answers[style] = [*answers.get(style, []), *phrases]
                elif style not in answers:
                    answers[style] = [f"a {kind} of a {style.replace('_', ' ')} building"]
            wordings[kind] = replace(wordings[kind], answers=answers)
        self._siglip, self._questions = siglip, questions(PROMPTS, wordings, siglip)

    def judge(self, elements: Sequence[Element], embedding: np.ndarray | None = None) -> Verdicts:
        """The first element is the whole facade, and `embedding` its embedding if that is at hand."""
        whole = self._siglip.embed_pictures([elements[0].picture])[0] if embedding is None else embedding
        facade, dome_chance = self._facade(whole), 1 - self._ask("domed", whole)[NONE]
        chances, votes = [facade], [FACADE_VOTES if max(facade.values()) >= SURE else 1]
        domes = [self._ask("dome", whole)] if dome_chance > 0.5 else []
        for element in elements[1:]:
            worth_a_look = bool(domes) if element.kind == "dome" else 1 - facade[NONE] >= WORTH_A_LOOK
            own = self._ask(element.kind, self._siglip.embed_pictures([element.picture])[0]) if worth_a_look else {}
            answer = best(own)
            chances.append(own)
            # A dome has a style of its own: hemispheres crown buildings of every period.
            votes.append(int(element.kind != "dome" and answer is not None and answer[1] >= SURE))
            if element.kind == "dome" and own:
                domes.append(own)
        dome = {style: dome_chance * np.mean([one[style] for one in domes]) for style in domes[0]} if domes else {}
        return Verdicts(chances, votes, best(dome))

    def _facade(self, embedding: np.ndarray) -> dict[str, float]:
        looks = self._ask("facade", embedding)
        historic = sum(looks[style] for style in LISTED)
        # Descriptions and bare names mislead the model in different ways, so they count equally.
        both = {style: np.sqrt(looks[style] * chance) for style, chance in self._ask("period", embedding).items()}
        looks |= {style: historic * weight / sum(both.values()) for style, weight in both.items()}
        listed = {style: chance for style, chance in looks.items() if style in self._listed}
        return listed | {NONE: 1 - sum(listed.values())}

    def _ask(self, kind: str, embedding: np.ndarray) -> dict[str, float]:
        return self._questions[kind].ask(embedding[None]).iloc[0].to_dict()


class BagOfWordsJudge:
    """The slides' method. The whole facade is judged only when no element could be."""

    def __init__(self, model: BagOfWords) -> None:
        self._model = model

    def judge(self, elements: Sequence[Element], embedding: np.ndarray | None = None) -> Verdicts:
        chances = [self._classify(element) for element in elements[1:]]
        dome = next(
            (best(own) for element, own in zip(elements[1:], chances, strict=True) if element.kind == "dome"), None
        )
        # Ornament is looked for beside any window, so it counts only when most of its features agree.
        votes = [
            int(bool(own) and (element.kind != "ornament" or max(own.values()) > 0.5))
            for element, own in zip(elements[1:], chances, strict=True)
        ]
        facade = {} if any(votes) else self._classify(elements[0])
        return Verdicts([facade, *chances], [int(bool(facade)), *votes], dome)

    def _classify(self, element: Element) -> dict[str, float]:
        shares = self._model.classify(element.kind, element.picture)
        style = (
            element.kind == "dome"
            and element.mask is not None
            and dome_by_shape_or_colour(element.picture, element.mask)
        )
        if not style:
            return shares
        # A rule has no probability of its own: it counts as much as all the features together.
        return {key: share / 2 for key, share in shares.items()} | {style: (1 + shares.get(style, 0)) / 2}


def _read_styles(path: PathLike, facade: Wording) -> dict[str, list[str]]:
    """A user's list of style names, or their mapping from names to phrases."""
    with storage.reading(path, yaml.YAMLError):
        entries = yaml.load(storage.read_bytes(path, max_bytes=1 << 20), yaml.BaseLoader)  # every value stays text
    if isinstance(entries, list) and all(isinstance(name, str) for name in entries):
        entries = dict.fromkeys(entries, "")
    if not isinstance(entries, dict) or not entries:
        raise InputError(f"{path} must list styles, or map each to phrases, as in `victorian: [a victorian house]`")
    styles = {}
    for name, given in entries.items():
        style, phrases = header_name(name), [given] if isinstance(given, str) else given
        if style in ("", NONE) or not isinstance(phrases, list) or not all(isinstance(one, str) for one in phrases):
            raise InputError(f"{path}: {name!r} must be a style's name, with a phrase or a list of phrases")
        styles[style] = [one for one in phrases if one] or ([] if style in facade.answers else [f"a {name} building"])
        if sum(len(phrases) + 1 for phrases in styles.values()) > MOST_PHRASES:
            raise InputError(f"{path} has more than {MOST_PHRASES} styles and phrases")
    return styles
