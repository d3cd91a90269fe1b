"""Each recipe learns, and what it writes gives the right answers where a run or `describe` would use it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from streetbuild.classes import Pixel
from streetbuild.networks.boxes import box_of_view, boxes_of_facades
from streetbuild.networks.models import read_models
from streetbuild.networks.serving import Estimator, perceiver_for
from streetbuild.networks.subjects import Subject
from streetbuild.perception.band import WIDTH
from streetbuild.training.scores import overlaps
from streetbuild.training.sources import Sources, read_picture, read_run
from tests.training.painted import save


@pytest.mark.parametrize("recipe", ["detector", "similarity", "height", "tbff", "trencnet"])
def test_it_beats_its_baseline_on_streets_left_out(trained, recipe):
    metrics = trained(recipe)[1]
    assert metrics["error"] < 0.6 * metrics["baseline_error"]


@pytest.mark.parametrize(
    ("recipe", "name", "within_m"),
    [("height", "height_m", 1.5), ("tbff", "height_m", 1.0), ("trencnet", "first_floor_height_m", 0.5)],
)
def test_a_served_model_gives_true_lengths(run, trained, recipe, name, within_m):
    tables = read_run(str(run))
    cameras, views = tables.cameras.set_index("image_id").to_dict("index"), tables.views.query("rank == 0")[::3]
    subjects = [
        Subject(read_picture(cameras[view["image_id"]]["file"]), cameras[view["image_id"]], view)
        for view in views.to_dict("records")
    ]
    estimates = Estimator(read_models([trained(recipe)[0]])).estimate(subjects)
    true = pd.read_csv(run / "truth.csv", index_col="building_id").loc[views["building_id"], name].to_numpy()
    assert np.abs(estimates[name] - true).mean() < within_m
    assert ((estimates[f"{name}_low"] <= true) & (true <= estimates[f"{name}_high"])).mean() > 0.7


def test_photos_need_no_pose(trained):
    estimator = Estimator(read_models([trained("height")[0], trained("trencnet")[0]], use="describe"))
    photos = np.full((2, 90, 120, 3), (200, 120, 120), np.uint8)
    photos[:, :10], photos[:, 80:], photos[0, 55:80] = (20, 60, 255), (40, 130, 20), 0
    estimates = estimator.estimate([Subject(photo) for photo in photos])
    assert estimates["foundation_type"].tolist() == ["pier", "slab"]
    assert estimates.notna().all(axis=None)
    assert estimator.estimate([]).empty


def test_a_served_detector_and_siamese_find_and_match_facades(run, trained):
    perceiver = perceiver_for(read_models([trained("detector")[0], trained("similarity")[0]]))
    tables, found = read_run(str(run)), []
    for camera in tables.cameras[1:4].to_dict("records"):
        facades = perceiver.observe([(Path(camera["file"]).read_bytes(), camera)])[0].facades
        views = tables.views[tables.views["image_id"] == camera["image_id"]].to_dict("records")
        overlap = overlaps(np.array([box_of_view(camera, view) for view in views]), boxes_of_facades(facades), WIDTH)
        for view, row in zip(views, overlap, strict=True):
            found.append((view["building_id"], row.max(), facades["embedding"][row.argmax()]))
    names, overlap, embeddings = map(np.array, zip(*found, strict=True))
    dots, same = embeddings @ embeddings.T, names == names[:, None]
    assert np.mean(overlap > 0.5) > 0.5
    assert dots.diagonal() == pytest.approx(1, abs=0.01)
    assert dots[same & ~np.eye(len(names), dtype=bool)].mean() > dots[~same].mean() + 0.2


def test_similarity_learns_from_coco_boxes_and_labelled_pairs(run, teach, tmp_path):
    names = [box["id"] for box in json.loads((run / "coco.json").read_text())["annotations"]]
    pairs = [
        (first, second, "same" if first.split(":")[1] == second.split(":")[1] else "different")
        for index, first in enumerate(names)
        for second in names[index + 1 :]
        if first.split("/")[0] == second.split("/")[0]
    ]
    table = pd.DataFrame(pairs, columns=["first_id", "second_id", "label"]).groupby("label").sample(150, random_state=0)
    table.to_csv(tmp_path / "pairs.csv", index=False)
    metrics = teach("similarity", Sources(str(run / "coco.json"), pairs=str(tmp_path / "pairs.csv")), epochs=6)[1]
    assert metrics["error"] < 0.3


def test_trencnet_learns_from_rows_with_missing_labels_and_runs_its_ablations(run, teach, tmp_path):
    truth = pd.read_csv(run / "truth.csv").drop(columns=["storeys", "building_type"])
    truth.loc[::3, "foundation_type"], truth.loc[1::3, "first_floor_height_m"] = None, None
    truth.to_csv(tmp_path / "gaps.csv", index=False)
    out, metrics = teach("trencnet", Sources(str(run), str(tmp_path / "gaps.csv")), ablations=True, epochs=6)
    tasks = ("first_floor_height_m", "foundation_type")
    assert read_models([out]).of("trencnet").card.attributes == tasks
    for scores in (metrics, *metrics["ablations"].values()):
        assert all(scores[task]["error"] < 0.7 * scores[task]["baseline_error"] for task in tasks)


def test_tbff_chooses_vertical_features_and_reports_its_baselines(trained):
    metrics = trained("tbff")[1]
    assert len(metrics["features_kept"]) == 4
    assert max(metrics["shap_m"], key=metrics["shap_m"].get) in {"height", "y_top", "y_centre"}
    assert metrics["data"]["rays_agree_with_views"] == 1
    assert metrics["baselines"]["geometric"]["mae_m"] < 0.5  # flat ground and exact boxes
    assert metrics["baselines"]["random_forest"]["mae_m"] > 1.5  # the footprints are all alike
    assert all(0 < variation < 0.1 for variation in metrics["monte_carlo_cv"].values())


def test_height_pretrains_on_training_cities_only(run, teach, tmp_path, capsys):
    for mask in run.glob("masks/*/0.png"):
        city, labels = mask.parent.name, np.asarray(Image.open(mask))
        save(tmp_path / f"gtFine/train/{city}/{city}_gtFine_labelIds.png", np.where(labels == Pixel.WALL, 11, 7))
        save(tmp_path / f"leftImg8bit/train/{city}/{city}_leftImg8bit.png", read_picture(run / f"images/{city}/0.png"))
    data = teach("height", Sources(str(run), str(run / "truth.csv"), str(tmp_path)), epochs=1)[1]["data"]
    assert data["pretraining_pictures"] == data["train"]["places"] < 10
    assert "pretraining: step" in capsys.readouterr().out


def test_training_goes_on_from_an_earlier_model(teach, trained):
    out, metrics = trained("height")
    assert teach("height", start=str(out), epochs=1, learning_rate=1e-6)[1]["error"] < 1.3 * metrics["error"]


def test_the_heads_learn_a_users_own_labels(run, teach, tmp_path):
    for street in range(6):
        mask = np.array(Image.open(run / f"masks/street{street}/2.png"))[:, :256]
        mask[mask == Pixel.WALL], mask[:20] = Pixel.SHOP, 255
        save(tmp_path / f"masks/{street}/a.png", mask)
        save(tmp_path / f"images/{street}/a.jpg", read_picture(run / f"images/street{street}/2.png")[:, :256])
    out, metrics = teach("heads", Sources(str(tmp_path)), epochs=6, batch_size=2, learning_rate=2e-3, warm_up_steps=2)
    assert metrics["error"] < 0.5 * min(metrics["baseline_error"], metrics["error_before"])

    photo, mask = (np.array(Image.open(run / f"{kind}/street7/2.png"))[:, :256] for kind in ("images", "masks"))
    guess = perceiver_for(read_models([out])).segmenter.probabilities(photo).argmax(axis=0)
    assert np.mean(guess[mask == Pixel.WALL] == Pixel.SHOP) > 0.5
