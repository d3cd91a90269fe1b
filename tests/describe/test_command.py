import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import streetbuild
from streetbuild.cli import app
from streetbuild.commands.describe import COLUMNS
from streetbuild.errors import InputError
from streetbuild.networks.cards import write_model
from streetbuild.style.training import train_bag_of_words
from tests.style.drawings import facade, windows

PHOTOS = Path(__file__).parents[3] / "shared/data/photos"


def test_a_folder_gives_a_row_for_each_picture_and_lists_what_is_skipped(tmp_path):
    Image.fromarray(facade("twins")).save(tmp_path / "church.png")
    Image.fromarray(np.full((64, 64), 255, np.uint8)).save(tmp_path / "blank.JPG", "JPEG")
    (tmp_path / "broken.jpg").write_text("no picture")
    (tmp_path / "notes.txt").write_text("a stray")
    (tmp_path / "table_explained").mkdir()
    shutil.copy(tmp_path / "church.png", tmp_path / "table_explained/earlier.png")

    arguments = [str(tmp_path), str(tmp_path / "church.png"), "--out", str(tmp_path / "table.csv"), "--explain"]
    result = CliRunner().invoke(app, ["describe", *arguments], catch_exceptions=False)
    assert "1 of 3 photos" in result.stdout
    assert "broken.jpg: the file is not an image" in result.stderr
    table = pd.read_csv(tmp_path / "table.csv")
    assert [Path(file).name for file in table.file] == ["blank.JPG", "broken.jpg", "church.png"]
    assert tuple(table.columns[: len(COLUMNS)]) == COLUMNS
    assert table.building_type.notna().tolist() == [False, False, True]
    assert Image.open(table.explanation[2]).width == 900
    assert (pd.read_csv(tmp_path / "table_explained/elements.csv").kind == "tower").sum() == 2


def test_a_trained_bag_of_words_takes_the_defaults_place(tmp_path):
    for name, shape in {"lancet": "pointed", "norman": "round"}.items():
        (tmp_path / name).mkdir()
        for seed in range(6):
            Image.fromarray(windows(shape, seed)).save(tmp_path / name / f"{seed}.png")
    write_model(str(tmp_path / "model"), *train_bag_of_words(tmp_path, words_per_class=10), recipe="style")
    assert streetbuild.describe(tmp_path / "lancet/0.png", model=tmp_path / "model")["style"][0] == "lancet"


@pytest.mark.parametrize(
    ("photo", "out", "named"),
    [
        ("missing.jpg", "t.csv", "missing.jpg does not exist"),
        ("empty", "t.csv", "no photo in"),
        ("broken.jpg", "t.csv", "not an image"),
        ("broken.jpg", "broken.jpg", r"\.csv"),
    ],
)
def test_unusable_input_is_refused_and_nothing_is_written(tmp_path, photo, out, named):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.jpg").write_text("no picture")
    with pytest.raises(InputError, match=named):
        streetbuild.describe(tmp_path / photo, out=tmp_path / out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken.jpg", "empty"]


@pytest.mark.skipif(not PHOTOS.exists(), reason="needs the measuring photos")
def test_real_photos():
    houses, styles = (pd.read_csv(PHOTOS / name / "labels.csv") for name in ("houses", "styles"))
    houses = houses.groupby("foundation_type").head(1).query("foundation_type in ('pier', 'mobile')")
    styles = styles.query("style == 'gothic' or dome_style == 'russian'").groupby("style", dropna=False).head(1)
    files = [*(PHOTOS / "houses" / file for file in houses.file), *(PHOTOS / "styles" / file for file in styles.file)]
    table = streetbuild.describe(files)
    assert table.foundation_type[:2].tolist() == houses.foundation_type.tolist()
    assert table["style"].fillna("").tolist() == ["", "", *styles["style"].fillna("")]
    assert table.dome_style.fillna("").tolist() == ["", "", *styles.dome_style.fillna("")]
