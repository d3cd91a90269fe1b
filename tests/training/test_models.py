"""Cards, and what a run does with them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from streetbuild.errors import InputError
from streetbuild.networks.cards import write_model
from streetbuild.networks.models import read_models
from streetbuild.networks.serving import Estimator
from streetbuild.perception.version import perception_version


@pytest.fixture
def model(tmp_path):
    def model(recipe, weights=b"weights", **card):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        write_model(str(folder), weights, {}, recipe=recipe, **card)
        return folder

    return model


def test_cards_are_read_without_torch(model):
    code = "import sys; from streetbuild.networks.models import read_models as r; r(sys.argv[1:]).perception_version"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules", model("heads")], check=True)


def test_a_model_changes_only_the_version_of_its_own_step(model):
    none, detector, height = read_models(None), read_models([model("detector")]), read_models([model("height")])
    assert none.perception_version == height.perception_version == perception_version() != detector.perception_version
    assert none.describe_version == detector.describe_version != height.describe_version
    assert read_models([model("height", b"other")]).describe_version != height.describe_version
    assert read_models([model("height", training={"seed": 1})]).describe_version == height.describe_version


def test_wrong_models_are_refused(model, tmp_path):
    height, swapped = model("height", attributes=["height_m"]), model("tbff", b"other")
    (swapped / "weights.safetensors").write_bytes((height / "weights.safetensors").read_bytes())
    for folders, use, message in (
        ([tmp_path], "run", "has no card.json"),
        ([swapped], "run", "not the tbff model that card.json describes"),
        ([model("detector")], "describe", "serves `run` only"),
        ([model("heads"), model("heads")], "run", "each hold a heads model"),
        ([height, model("tbff", attributes=["height_m"])], "run", "each hold a model of height_m"),
    ):
        with pytest.raises(InputError, match=message):
            read_models(folders, use=use)
    with pytest.raises(InputError, match="do not fit the height of its card"):
        Estimator(read_models([height]))
    (height / "card.json").write_text('{"recipe": "height", "format": 2}')
    with pytest.raises(InputError, match="not a model card: format"):
        read_models([height])


@pytest.fixture
def buildings():
    table = pd.DataFrame({"building_id": list("abc"), "storeys": [5, 1, None], "storeys_confidence": [0.7, 0.7, None]})
    for name, value_m in (("height_m", np.array([16, 5, np.nan])), ("eave_height_m", np.array([15, 3, np.nan]))):
        table = table.assign(**{name: value_m, f"{name}_low": value_m - 1, f"{name}_high": value_m + 1})
    return table.assign(height_m_source=["imagery", "imagery", None]).set_axis([7, 8, 9])


def test_heads_rescale_intervals(model, buildings):
    changed = read_models([model("heads", interval_scales={"eave_height_m": 4})]).apply(buildings)
    assert changed[["eave_height_m_low", "eave_height_m_high"]][:2].to_numpy().tolist() == [[11, 19], [0, 7]]
    assert changed["height_m_high"].equals(buildings["height_m_high"])


def test_estimates_replace_measurements_and_stay_consistent(buildings):
    estimates = pd.DataFrame(
        {"height_m": [4.0, 12], "height_m_low": [3.0, 10], "height_m_high": [5.0, 14]}
        | {"storeys": [2, 3], "storeys_confidence": [0.9, 0.9], "foundation_type": ["pier", "slab"]},
        index=["c", "a"],
    )
    changed = read_models(None).apply(buildings, estimates).set_index("building_id")
    assert changed["height_m"].tolist() == [12, 5, 4]
    assert changed["height_m_source"].tolist() == ["imagery"] * 3
    assert changed["storeys"].tolist() == [5, 1, 2]
    assert changed["storeys_confidence"].tolist() == [0.7, 0.7, 0.9]
    assert changed["foundation_type_source"].notna().tolist() == [True, False, True]
    assert changed.loc["a", ["eave_height_m_low", "eave_height_m", "eave_height_m_high"]].tolist() == [10, 12, 16]
