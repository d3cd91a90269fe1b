"""The slides' classifier: each class has its own visual words, and the class whose words are met most often wins."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from safetensors import numpy as safetensors
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

WORDS_PER_CLASS, PEAK_THRESHOLD = 30, 0.03
SIDE = 192  # every element is brought to this length, so that large and small ones give like numbers of features
MOST_DESCRIPTORS = 50_000  # of one class


def descriptors(picture: np.ndarray, peak_threshold: float = PEAK_THRESHOLD) -> np.ndarray:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    scale = SIDE / max(grey.shape)
    size = [max(round(side * scale), 1) for side in grey.shape[::-1]]
    grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    found = cv2.SIFT_create(contrastThreshold=peak_threshold).detectAndCompute(grey, None)[1]
    return np.empty((0, 128), np.float32) if found is None else found


def learn_words(examples: Iterable[np.ndarray], count: int = WORDS_PER_CLASS) -> np.ndarray:
    """One class's words, from the descriptors of each of its pictures."""
    pooled = np.unique(np.concatenate(list(examples)), axis=0)
    pooled = np.random.default_rng(0).permutation(pooled)[:MOST_DESCRIPTORS]
    return pooled if len(pooled) <= count else KMeans(count, random_state=0).fit(pooled).cluster_centers_


def responses(words: Mapping[str, np.ndarray], features: np.ndarray) -> dict[str, float]:
    """The share of the descriptors whose nearest word is each class's. Empty for a picture with no features."""
    if not len(features):
        return {}
    owners = np.repeat(np.arange(len(words)), [len(own) for own in words.values()])
    nearest = pairwise_distances_argmin(features, np.concatenate(list(words.values())))
    return dict(zip(words, (np.bincount(owners[nearest], minlength=len(words)) / len(features)).tolist(), strict=True))


@dataclass(frozen=True)
class BagOfWords:
    words: Mapping[str, Mapping[str, np.ndarray]]  # by kind of element, then by class
    peak_threshold: float = PEAK_THRESHOLD

    def classify(self, kind: str, picture: np.ndarray) -> dict[str, float]:
        """Empty when the model has no classifier for this kind of element."""
        return responses(self.words[kind], descriptors(picture, self.peak_threshold)) if kind in self.words else {}

    def to_bytes(self) -> bytes:
        tensors = {f"{kind}/{name}": words for kind, classes in self.words.items() for name, words in classes.items()}
        return safetensors.save(tensors | {"peak_threshold": np.array([self.peak_threshold])})

    @classmethod
    def from_bytes(cls, data: bytes) -> BagOfWords:
        tensors = safetensors.load(data)
        threshold = float(tensors.pop("peak_threshold")[0])
        words: dict[str, dict[str, np.ndarray]] = {}
        for key in sorted(tensors):
            kind, _, name = key.partition("/")
            words.setdefault(kind, {})[name] = tensors[key]
        return cls(words, threshold)
