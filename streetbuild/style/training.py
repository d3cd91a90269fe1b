"""Trains the bag-of-words classifiers from a folder for each class."""

from collections import defaultdict
from typing import Any

import numpy as np

from streetbuild.errors import ImageError, InputError
from streetbuild.io import storage
from streetbuild.io.photos import photos_below
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import header_name
from streetbuild.perception.pictures import decode
from streetbuild.style.bag_of_words import (
    PEAK_THRESHOLD,
    SIDE,
    WORDS_PER_CLASS,
    BagOfWords,
    descriptors,
    learn_words,
    responses,
)

KINDS = ("facade", "window", "tower", "ornament", "dome")
DOME_STYLES = ("renaissance", "islamic", "russian")
ORNAMENTS = ("tracery", "pediment", "balustrade")
HELD_OUT = 5  # one picture in this many

type Examples = dict[str, list[np.ndarray]]  # each picture's descriptors, by class


def train_bag_of_words(
    folder: PathLike, *, words_per_class: int = WORDS_PER_CLASS, peak_threshold: float = PEAK_THRESHOLD
) -> tuple[bytes, dict[str, Any]]:
    """Reads `folder/KIND/CLASS/*` or `folder/CLASS/*`, and gives the model as safetensors, with its metrics.

    `error` is the share of every fifth picture that a trial fit without them gets wrong, and `baseline_error` what
    answering each kind's commonest class would.
    """
    if words_per_class < 1 or not 0 <= peak_threshold < 1:
        raise InputError("there must be at least one word for each class, and a peak threshold between 0 and 1")
    examples, skipped = _read_examples(folder, peak_threshold)
    words, trials = {}, []
    for kind, classes in examples.items():
        if len(classes) < 2 or min(map(len, classes.values())) < 2:
            found = ", ".join(f"{len(pictures)} of {name}" for name, pictures in classes.items())
            raise InputError(f"{folder}: a {kind} classifier needs two classes with two pictures each, and has {found}")
        words[kind] = {name: learn_words(pictures, words_per_class) for name, pictures in classes.items()}
        trials.append(_trial(classes, words_per_class))
    if "style" in words:
        words = dict.fromkeys(("facade", "window", "tower"), words.pop("style")) | words
    error, baseline_error = np.concatenate(trials).mean(axis=0).round(3).tolist()
    return BagOfWords(words, peak_threshold).to_bytes(), {
        "error": error,
        "baseline_error": baseline_error,
        "held_out": sum(map(len, trials)),
        "pictures": {kind: {name: len(own) for name, own in classes.items()} for kind, classes in examples.items()},
        "skipped": skipped,
    }


def _read_examples(folder: PathLike, peak_threshold: float) -> tuple[dict[str, Examples], dict[str, str]]:
    examples: dict[str, Examples] = defaultdict(lambda: defaultdict(list))
    skipped = {}
    with storage.reading(folder):
        for file in filter(lambda file: "/" in file, photos_below(folder)):
            try:
                picture = decode(storage.read_bytes(storage.join(folder, file)), min_width=SIDE)
            except ImageError as error:
                skipped[file] = str(error)
                continue
            if len(found := descriptors(picture, peak_threshold)):
                kind, name = _kind_and_class([header_name(part) for part in file.split("/")[:-1]])
                examples[kind][name].append(found)
            else:
                skipped[file] = "the picture has no features"
    if not examples:
        raise InputError(f"{folder} has no pictures in a folder for each class, such as window/gothic/1.jpg")
    return examples, skipped


def _kind_and_class(folders: list[str]) -> tuple[str, str]:
    """A class that stands in no kind's folder is known by its name, or else is a style of any part of a facade."""
    first = folders[0].removesuffix("s")
    if first in KINDS and len(folders) > 1:
        return first, folders[1]
    return "dome" if folders[0] in DOME_STYLES else "ornament" if folders[0] in ORNAMENTS else "style", folders[0]


def _trial(classes: Examples, words_per_class: int) -> list[tuple[bool, bool]]:
    """For each held-out picture, whether the trial fit is wrong, and whether the commonest class is."""
    words = {
        name: learn_words((found for place, found in enumerate(pictures) if place % HELD_OUT), words_per_class)
        for name, pictures in classes.items()
    }
    commonest = max(classes, key=lambda name: len(classes[name]))
    answers = [(name, responses(words, found)) for name, pictures in classes.items() for found in pictures[::HELD_OUT]]
    return [(max(shares, key=shares.__getitem__) != name, commonest != name) for name, shares in answers]
