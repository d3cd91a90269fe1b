"""`streetbuild train`: on Ray, and with inputs that it must refuse before Ray starts."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from streetbuild.commands import train as command
from streetbuild.errors import InputError
from streetbuild.networks.models import read_models
from streetbuild.pipeline.train import scaling_for
from streetbuild.style.bag_of_words import BagOfWords
from tests.training.painted import TINY, save


def test_two_workers_train_one_model(shared_ray, run, tmp_path, capsys):
    settings = TINY | {"size_px": 32, "epochs": 10}
    given = {"data": run, "truth": run / "truth.csv", "out": tmp_path, "workers": 2, "gpu": False}
    metrics = command.train("height", **given, quick=True, settings=settings)
    assert metrics["error"] < 0.6 * metrics["baseline_error"]
    assert read_models([tmp_path]).of("height").card.training["workers"] == 2
    assert {path.name for path in tmp_path.iterdir()} == {"card.json", "metrics.json", "weights.safetensors"}
    assert "height: step" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("nodes", "workers", "expected"),
    [
        ([{"CPU": 8}], None, (1, False, 8)),
        ([{"CPU": 8}, {"CPU": 4}], 4, (4, False, 2)),
        ([{}, {"CPU": 32, "GPU": 4}, {"CPU": 4, "GPU": 2}], None, (6, True, 2)),
    ],
)
def test_workers_fit_the_nodes(nodes, workers, expected):
    scaling = scaling_for(nodes, workers, None, can_grow=False)
    assert (scaling.num_workers, scaling.use_gpu, scaling.resources_per_worker["CPU"]) == expected


def test_only_a_cluster_may_be_asked_for_what_it_lacks():
    assert scaling_for([{"CPU": 2}], 8, True, can_grow=True).num_workers == 8
    with pytest.raises(InputError, match="need a GPU each, and this machine has 0"):
        scaling_for([{"CPU": 2}], None, True, can_grow=False)


def test_style_writes_a_model_that_describe_takes(tmp_path):
    random = np.random.default_rng(0)
    for name, cell in (("gothic", (4, 16)), ("baroque", (16, 4))):
        for number in range(5):
            blocks = random.integers(2, size=(192 // cell[0], 192 // cell[1])) * 255
            save(tmp_path / f"in/window/{name}/{number}.png", np.kron(blocks, np.ones(cell)))
    command.train("style", data=tmp_path / "in", out=tmp_path / "out", settings={"words_per_class": 3})
    words = BagOfWords.from_bytes(read_models([tmp_path / "out"], use="describe").of("style").weights()).words
    assert {name: len(own) for name, own in words["window"].items()} == {"baroque": 3, "gothic": 3}


@pytest.fixture
def refused(run, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "train_on_ray", lambda *job, **options: pytest.fail("it started to train"))

    def refused(recipe, message, settings=None, **given):
        settings = ({} if recipe == "heads" else TINY) | (settings or {})
        with pytest.raises(InputError, match=message):
            command.train(recipe, **{"data": run, "out": tmp_path / "out"} | given, quick=True, settings=settings)

    return refused


def test_wrong_options(run, refused):
    truth = run / "truth.csv"
    refused("hieght", "no recipe called 'hieght'")
    refused("height", "no setting 'epoch'", {"epoch": 3})
    refused("height", "epochs is 0", {"epochs": 0})
    refused("height", "needs --truth")
    refused("height", "no use for --pairs", pairs=truth)
    refused("height", "simulated data has no use for --truth", data="simulated", truth=truth)
    refused("height", "not the output of a run", data=run / "images", truth=truth)
    refused("height", "no backbone called", {"backbone": "hf-hub:someone/something"}, truth=truth)
    refused("height", "not those of test_resnet", {"backbone_weights": str(truth)}, truth=truth)
    refused("height", "cannot write to", truth=truth, out=truth / "out")
    refused("heads", "give a survey")


def test_weights_of_another_recipe_or_shape(run, refused, trained):
    height, truth = trained("height")[0], run / "truth.csv"
    refused("tbff", "weights for the height recipe, not for tbff", truth=truth, start=height)
    refused("height", "trained with size_px = 32", {"size_px": 64}, truth=truth, start=height)
    refused("tbff", "holds a height model, which this would overwrite", truth=truth, out=height)


@pytest.mark.parametrize(
    ("recipe", "spoil", "message"),
    [
        ("height", lambda truth: truth[::6], "too few labels: 20 buildings"),
        ("height", lambda truth: truth.assign(height_m=5), "the same height_m"),
        ("trencnet", lambda truth: truth.assign(storeys=truth["storeys"][:5]), "5 buildings .* storeys.*--set 'tasks="),
        ("trencnet", lambda truth: truth.replace("slab", "raft"), "'raft', not one of slab"),
        ("heads", lambda truth: truth[::12], "too few labels: 10 surveyed lengths"),
    ],
)
def test_unusable_truth(run, refused, tmp_path, recipe, spoil, message):
    spoil(pd.read_csv(run / "truth.csv")).to_csv(tmp_path / "truth.csv", index=False)
    refused(recipe, message, {"calibration_images": 300} if recipe == "heads" else {}, truth=tmp_path / "truth.csv")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda coco: coco["categories"][0].update(name="car"), r"only unknown classes \(car\)"),
        (lambda coco: coco["annotations"][0].update(category_id=7), "unknown category 7"),
        (lambda coco: coco["annotations"][0].update(bbox=[1, 2]), "not a COCO file: annotations 0 bbox"),
        (lambda coco: coco.update(annotations=coco["annotations"][:9]), "too few labels: 9 facade boxes"),
        (lambda coco: [image.update(place="town") for image in coco["images"]], "1 place"),
        (lambda coco: coco["images"][0].update(width=99, height=99), "512 x 256 pixels, but .* 99 x 99"),
        (lambda coco: coco["images"][0].update(file_name="images/street0/no.png"), "no.png does not exist"),
    ],
)
def test_unusable_coco(run, refused, tmp_path, spoil, message):
    coco = json.loads((run / "coco.json").read_text())
    spoil(coco)
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    shutil.copytree(run / "images", tmp_path / "images")
    refused("detector", message, data=tmp_path)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.full((64, 64), 40), "unknown class 40: use 0 sky"),
        (np.zeros((64, 64, 3)), "is in colour"),
        (np.zeros((32, 64)), "64 x 32 pixels, but its picture is 64 x 64"),
        (np.full((64, 64), 255), "no labelled pixel"),
    ],
)
def test_unusable_masks(refused, tmp_path, mask, message):
    for place in range(6):
        save(tmp_path / f"images/{place}/a.png", np.zeros((64, 64, 3)))
        save(tmp_path / f"masks/{place}/a.png", np.zeros((64, 64)) if place else mask)
    refused("heads", message, data=tmp_path)
