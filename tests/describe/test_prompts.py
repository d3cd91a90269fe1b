import numpy as np
import pytest
from safetensors.numpy import load_file

from streetbuild.attributes import appearance
from streetbuild.attributes.photo import decide_photo, window_rows
from streetbuild.attributes.prompts import read_wordings
from streetbuild.attributes.siglip import Siglip
from streetbuild.classes import Pixel
from streetbuild.style import judges
from tests.attributes.readings import read_as


@pytest.mark.parametrize("path", [appearance.PROMPTS, judges.PROMPTS])
def test_the_shipped_embeddings_are_those_of_the_prompts(path):
    shipped = load_file(path.with_suffix(".safetensors"))
    assert set(shipped) == {sentence for wording in read_wordings(path).values() for sentence in wording.sentences()}
    sample = sorted(shipped)[:: len(shipped) // 2]
    np.testing.assert_allclose(Siglip().embed_sentences(sample), [shipped[sentence] for sentence in sample], atol=2e-3)


def looking_like(*phrases):
    shipped = load_file(appearance.PROMPTS.with_suffix(".safetensors"))
    vector = sum(shipped[f"a photo of {phrase}."].astype(np.float32) for phrase in phrases)
    return appearance.Appearance().classify_embeddings(vector[None] / np.linalg.norm(vector))


def test_the_open_level_under_a_raised_house_is_no_storey():
    on_ground = looking_like("a large modern luxury home", "a two story house").iloc[0]
    raised = looking_like("a beach house raised on tall wooden pilings with stairs", "a two story house").iloc[0]
    assert min(on_ground.foundation_slab, on_ground.storeys_2, raised.foundation_pier, raised.storeys_1) > 0.5
    for columns in (appearance.FOUNDATION_COLUMNS, appearance.TYPE_COLUMNS, appearance.STOREY_COLUMNS):
        assert raised[columns].sum() == pytest.approx(1)


def wall(rows, slant=0):
    """Three columns of windows under a roof with a dormer, over a plinth with a cellar window."""
    labels = np.full((448, 300), Pixel.WALL)
    labels[:50], labels[410:] = Pixel.ROOF, Pixel.FOUNDATION
    labels[15:40, 40:60] = labels[415:440, 40:60] = Pixel.WINDOW
    for row in range(rows):
        for column in range(3):
            top = 60 + 50 * row + slant * column
            labels[top : top + 25, 40 + 90 * column : 60 + 90 * column] = Pixel.WINDOW
    return np.eye(len(Pixel))[labels].transpose(2, 0, 1)


@pytest.mark.parametrize("slant", [0, 20])
@pytest.mark.parametrize("rows", [0, 1, 2, 6])
def test_rows_of_windows_are_counted_without_dormers_and_cellars(rows, slant):
    assert window_rows(wall(rows, slant)) == rows


def test_a_tall_building_gets_its_count_of_rows_and_no_building_gets_nulls():
    flats = looking_like("an apartment building", "a high rise building").iloc[0]
    assert decide_photo(flats, read_as(), wall(6))["storeys"] == 6
    assert decide_photo(looking_like("an animal").iloc[0], read_as(), wall(0)) == {}
