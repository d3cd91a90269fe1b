"""`describe` on labelled photos, and the bag of words cross-validated on them.

The figures are in docs/describe.md and docs/style.md. Nothing that is fitted here is kept.

python benchmarks/photos.py describe ../shared/data/photos/houses
python benchmarks/photos.py describe ../shared/data/photos/styles
python benchmarks/photos.py bag-of-words ../shared/data/photos/styles
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold

from streetbuild.attributes.plausible import LOOKS_LIKE
from streetbuild.classes import Pixel
from streetbuild.commands.describe import ATTRIBUTES, describe
from streetbuild.perception.pictures import decode
from streetbuild.style.bag_of_words import BagOfWords, descriptors, learn_words
from streetbuild.style.classifier import StyleClassifier, decide_style
from streetbuild.style.elements import find_elements, whole_facade
from streetbuild.style.judges import BagOfWordsJudge


def report(labels: pd.DataFrame, found: pd.DataFrame) -> None:
    """A null counts as wrong."""
    for name in found.columns.intersection(ATTRIBUTES):
        true = labels.reindex(columns=[name])[name].dropna()
        others = found[name].drop(true.index)
        print(f"{name}: given to {others.notna().sum()} of {len(others)} photos that have no such label")
        if len(true):
            got = found[name][true.index]
            got = got.fillna(0).astype(float) if name == "storeys" else got.replace(LOOKS_LIKE).fillna("null")
            macro_f1 = f1_score(true, got, labels=sorted(set(true)), average="macro")
            confidence = found[f"{name}_confidence"][true.index].mean()
            print(f"  {(got == true).sum()} of {len(true)} right, macro-F1 {macro_f1:.3f}, confidence {confidence:.2f}")


def default(folder: Path, labels: pd.DataFrame) -> None:
    start = time.process_time()
    found = describe([folder / file for file in labels.file])
    print(f"{(time.process_time() - start) / len(found):.2f} core-s a photo")
    report(labels, found)


def bag_of_words(folder: Path, labels: pd.DataFrame) -> None:
    """Five folds. Each element takes its photo's label: a dome the dome's style, and the rest the facade's."""
    classifier, photos = StyleClassifier(), []
    for file in labels.file:
        picture = decode((folder / file).read_bytes())
        photos.append([whole_facade(picture), *find_elements(picture, classifier.segment(picture)[Pixel.WINDOW])])
    features = [[descriptors(element.picture) for element in elements] for elements in photos]
    found = {}
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels["style"].fillna(labels.dome_style))
    for taught, asked in folds:
        examples = defaultdict(lambda: defaultdict(list))
        for photo in taught:
            for element, own in zip(photos[photo], features[photo], strict=True):
                if pd.notna(label := labels["dome_style" if element.kind == "dome" else "style"][photo]) and len(own):
                    examples[element.kind][label].append(own)
        words = {kind: {name: learn_words(own) for name, own in classes.items()} for kind, classes in examples.items()}
        judge = BagOfWordsJudge(BagOfWords(words))
        found |= {photo: decide_style(photos[photo], judge.judge(photos[photo])) for photo in asked}
    table = pd.DataFrame.from_dict(found, orient="index").sort_index()
    report(labels, table)
    segmented = np.array([any(element.kind == "dome" for element in elements) for elements in photos])
    print("Where a dome was segmented:")
    report(labels[segmented], table[segmented].filter(like="dome"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["describe", "bag-of-words"])
    parser.add_argument("folder", type=Path, help="photos with a labels.csv")
    arguments = parser.parse_args()
    measure = default if arguments.what == "describe" else bag_of_words
    measure(arguments.folder, pd.read_csv(arguments.folder / "labels.csv"))
