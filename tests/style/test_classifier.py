import io

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

from streetbuild.attributes.siglip import WIDTH
from streetbuild.classes import Pixel
from streetbuild.errors import InputError
from streetbuild.style.bag_of_words import BagOfWords
from streetbuild.style.classifier import StyleClassifier
from streetbuild.style.explain import explanation
from streetbuild.style.judges import PROMPTS
from streetbuild.style.training import train_bag_of_words
from tests.style.drawings import facade, windows

SENTENCES = {
    sentence: vector.astype(np.float32) for sentence, vector in load_file(PROMPTS.with_suffix(".safetensors")).items()
}
HOUSE = "a photo of an ordinary suburban house."
GOTHIC = "a photo of gothic architecture."
WINDOWS = {
    "g": "a close up photo of a gothic window.",
    "r": "a close up photo of a romanesque window.",
    "n": "a close up photo of a plain rectangular window.",
}


class Scripted:
    """Stands in for SigLIP: each picture that it is shown looks exactly like the next of these sentences."""

    def __init__(self, *sentences):
        self.left, self.sentences_embedded = list(sentences), 0

    def embed_pictures(self, pictures):
        return np.array([self._vector(self.left.pop(0)) for _ in pictures])

    def embed_sentences(self, sentences):
        self.sentences_embedded += len(sentences)
        return np.array([self._vector(sentence) for sentence in sentences])

    def _vector(self, sentence):
        return SENTENCES.get(sentence, np.eye(WIDTH, dtype=np.float32)[int("adobe" in sentence)])


def with_windows(count):
    classes = np.zeros((len(Pixel), 200, 400))
    for place in range(count):
        classes[Pixel.WINDOW, 80:120, 40 + 80 * place : 65 + 80 * place] = 1
    return classes


def classify(siglip, count=0, **options):
    picture = np.full((200, 400, 3), 128, np.uint8)
    return StyleClassifier(siglip=siglip, **options).classify([picture], segmentations=[with_windows(count)])


@pytest.mark.parametrize(
    ("shown", "style", "votes"), [("ggn", "gothic", [3, 1, 1, 0]), ("grr", "romanesque_gothic", [3, 1, 1, 1])]
)
def test_windows_vote_beside_the_whole_facade(shown, style, votes):
    styled = classify(Scripted(GOTHIC, *(WINDOWS[letter] for letter in shown)), len(shown))
    assert styled.styles["style"][0] == style
    assert styled.elements.votes.tolist() == votes
    assert styled.elements.kind.tolist() == ["facade", "window", "window", "window"]


def test_an_ordinary_house_gets_null_and_costs_one_look():
    styled = classify(Scripted(HOUSE), 3)
    assert styled.styles.isna().all(axis=None)
    assert styled.elements["style"].isna().all()


def test_a_style_is_reported_only_once_it_is_listed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cottage, listed = "a photo of a creole cottage in new orleans.", tmp_path / "styles.yaml"
    listed.write_text("Creole cottage:\npueblo: an adobe house\n")
    assert classify(Scripted(cottage)).styles["style"].isna().all()
    first, second = Scripted(cottage), Scripted("adobe")
    assert classify(first, styles=listed).styles["style"][0] == "creole_cottage"
    assert classify(second, styles=listed).styles["style"][0] == "pueblo"
    assert first.sentences_embedded > second.sentences_embedded == 0


@pytest.mark.parametrize(
    "text", ["", "victorian", "a: {b: c}", "none: [x]", "a: [[b]]", "a: [b", "a: [" + "b, " * 600 + "]"]
)
def test_a_list_of_styles_that_is_not_one_is_refused(tmp_path, text):
    (tmp_path / "styles.yaml").write_text(text)
    with pytest.raises(InputError, match=r"styles\.yaml"):
        StyleClassifier(siglip=Scripted(), styles=tmp_path / "styles.yaml")


def write_examples(folder, shapes):
    for name, shape in shapes.items():
        (folder / name).mkdir(parents=True)
        for seed in range(10):
            Image.fromarray(windows(shape, seed)).save(folder / name / f"{seed}.png")


def test_a_bag_of_words_learns_from_a_folder_for_each_class(tmp_path):
    write_examples(tmp_path, {"Gothic": "pointed", "romanesque": "round"})
    (tmp_path / "Gothic" / "broken.jpg").write_text("no picture")
    weights, metrics = train_bag_of_words(tmp_path, words_per_class=10)
    assert metrics["error"] < metrics["baseline_error"] == 0.5
    assert list(metrics["skipped"]) == ["Gothic/broken.jpg"]
    assert train_bag_of_words(tmp_path, words_per_class=10)[0] == weights

    unseen = [windows(shape, seed) for shape in ("pointed", "round") for seed in range(100, 105)]
    found = StyleClassifier(weights=weights).classify(unseen, segmentations=[with_windows(0)] * 10).styles["style"]
    assert (found == ["gothic"] * 5 + ["romanesque"] * 5).mean() >= 0.9

    golden = facade("dome", colour=(212, 175, 55))
    assert (
        StyleClassifier(weights=weights).classify([golden], segmentations=[with_windows(0)]).styles.dome_style[0]
        == "russian"
    )


def test_each_kind_of_element_gets_its_own_classifier(tmp_path):
    write_examples(
        tmp_path, {"towers/gothic": "pointed", "towers/baroque": "round", "tracery": "round", "pediment": "pointed"}
    )
    words = BagOfWords.from_bytes(train_bag_of_words(tmp_path, words_per_class=5)[0]).words
    assert {kind: list(classes) for kind, classes in words.items()} == {
        "ornament": ["pediment", "tracery"],
        "tower": ["baroque", "gothic"],
    }


def test_training_needs_two_classes(tmp_path):
    with pytest.raises(InputError, match="no pictures"):
        train_bag_of_words(tmp_path)
    write_examples(tmp_path, {"gothic": "pointed"})
    with pytest.raises(InputError, match="10 of gothic"):
        train_bag_of_words(tmp_path)


def test_the_explanation_boxes_a_voter_in_its_styles_colour():
    styled = classify(Scripted(GOTHIC, WINDOWS["r"]), 1)
    drawn = explanation(np.full((200, 400, 3), 128, np.uint8), styled.elements, styled.styles.iloc[0])
    window = styled.elements.iloc[1]
    red, _, blue = np.asarray(Image.open(io.BytesIO(drawn)), int)[225, round(window.x_left * 2.25) + 1]
    assert red > blue + 80
