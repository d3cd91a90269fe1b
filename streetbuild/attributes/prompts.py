"""Zero-shot questions: answers described in words, and those words' embeddings.

A prompt file's embeddings ship beside it, so the text tower runs only for words that users add. After an edit:

    python -m streetbuild.attributes.prompts streetbuild/attributes/appearance.yaml streetbuild/style/styles.yaml
"""

import hashlib
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from safetensors import numpy as safetensors
from scipy.special import logsumexp, softmax

from streetbuild.attributes.siglip import LOGIT_SCALE, MODEL, Siglip
from streetbuild.errors import StreetbuildError
from streetbuild.io.storage import write_bytes


@dataclass(frozen=True)
class Wording:
    templates: Sequence[str]  # each holds {} for a phrase
    answers: Mapping[str, Sequence[str]]  # each phrase is one way that the answer can look

    def sentences(self) -> list[str]:
        return [form.format(phrase) for looks in self.answers.values() for phrase in looks for form in self.templates]


class Question:
    """A picture's probability of each answer. Answers start level, however many phrases describe them."""

    def __init__(self, wording: Wording, embeddings: Mapping[str, np.ndarray]) -> None:
        vectors = np.stack([embeddings[sentence] for sentence in wording.sentences()]).astype(np.float32)
        vectors = vectors.reshape(-1, len(wording.templates), vectors.shape[1]).mean(axis=1)
        self._phrases = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        self._starts = np.cumsum([len(looks) for looks in wording.answers.values()])[:-1]
        self._answers = list(wording.answers)

    def ask(self, pictures: np.ndarray) -> pd.DataFrame:
        """A row for each picture's embedding, and a column for each answer."""
        parts = np.split(LOGIT_SCALE * pictures @ self._phrases.T, self._starts, axis=1)
        logits = np.column_stack([logsumexp(part, axis=1) - np.log(part.shape[1]) for part in parts])
        return pd.DataFrame(softmax(logits.astype(float), axis=1), columns=self._answers)


def read_wordings(path: Path) -> dict[str, Wording]:
    return {name: Wording(**entry) for name, entry in yaml.safe_load(path.read_text("utf-8")).items()}


def questions(path: Path, wordings: Mapping[str, Wording], siglip: Siglip) -> dict[str, Question]:
    """Ready to ask. Sentences that are not shipped with the prompt file at `path` are embedded once, and cached."""
    embeddings = safetensors.load_file(path.with_suffix(".safetensors"))
    if missing := sorted(_sentences(wordings) - set(embeddings)):
        key = hashlib.sha256("\n".join([MODEL, *missing]).encode()).hexdigest()[:32]
        cached = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "streetbuild", f"{key}.safetensors")
        added = safetensors.load_file(cached) if cached.exists() else _embedded(missing, siglip)
        if not cached.exists():
            with suppress(OSError, StreetbuildError):  # a read-only home costs time, not the result
                write_bytes(cached, safetensors.save(added))
        embeddings |= added
    return {name: Question(wording, embeddings) for name, wording in wordings.items()}


def rebuild(path: Path) -> None:
    """Brings the embeddings beside a prompt file up to date. Delete them first if the model has changed."""
    target, sentences = path.with_suffix(".safetensors"), _sentences(read_wordings(path))
    embeddings = safetensors.load(target.read_bytes()) if target.exists() else {}
    if missing := sorted(sentences - set(embeddings)):
        embeddings |= _embedded(missing, Siglip())
    write_bytes(target, safetensors.save({sentence: embeddings[sentence] for sentence in sentences}, {"model": MODEL}))


def _sentences(wordings: Mapping[str, Wording]) -> set[str]:
    return {sentence for wording in wordings.values() for sentence in wording.sentences()}


def _embedded(sentences: list[str], siglip: Siglip) -> dict[str, np.ndarray]:
    return dict(zip(sentences, siglip.embed_sentences(sentences).astype(np.float16), strict=True))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        rebuild(Path(name))
