import importlib.util
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from streetbuild.cli import app
from streetbuild.commands.evaluate import evaluate
from streetbuild.errors import InputError
from streetbuild.geometry.frame import LocalFrame

SHARED = Path(__file__).parents[3] / "shared"
FRAME = LocalFrame(5.0, 52.0)
TRUE_BUILDINGS = """building_id,height_m,storeys,storeys_max,foundation_type
01,10,2,3,pile
02,8,2,,slab
03,6,1,,slab
04,5,1,,crawl
"""
# 01 is right twice, once across the seam. 02 is right nearby and on 03's pixels farther off. 03 is missed.
TRUE_VIEWS = """image_id,building_id,x_left,x_right,image_width,distance_m,angle_deg
a,01,950,50,1000,8,0
b,01,100,200,1000,9,10
a,02,50,150,1000,8,20
b,02,200,300,1000,12,30
b,03,300,400,1000,14,40
b,04,400,450,1000,20,60
"""


def save_run(folder, **tables):
    for name, table in tables.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        table.to_parquet(folder / name / "part.parquet")
    return folder


@pytest.fixture
def run(tmp_path):
    buildings = pd.DataFrame(
        {
            "building_id": ["01", "02", "03", "04", "05"],
            "height_m": [11.0, 7.5, 9.0, 5.0, 1.0],
            "height_m_low": [10.5, 7.0, 5.0, 5.0, 1.0],
            "height_m_high": [11.5, 9.0, 12.0, 5.0, 1.0],
            "storeys": [3, 3, 1, 1, 1],
            "foundation_type": ["pier", "crawl", "slab", "crawl", "slab"],
        }
    )
    for name in ("height_m", "storeys", "foundation_type"):
        buildings[f"{name}_source"] = ["imagery", "imagery", "imputed", "known", "imagery"]
    lon, lat = FRAME.to_lon_lat(np.array([[0.0, 1.0], [3.0, 0.0]])).T
    cameras = pd.DataFrame({"image_id": ["a", "b"], "lon": lon, "lat": lat, "heading_deg": [359.0, 14.0]})
    links = [("a", "01", 960, 55), ("b", "01", 110, 210), ("a", "02", 50, 150), ("b", "02", 300, 400)]
    views = pd.DataFrame(links, columns=["image_id", "building_id", "x_left", "x_right"])
    return save_run(tmp_path / "run", buildings=buildings, cameras=cameras, views=views)


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_attributes_are_scored_by_source_and_known_values_never(run, tmp_path):
    truth = saved(tmp_path / "survey.csv", TRUE_BUILDINGS)
    scores = evaluate(run, truth=truth)
    assert list(scores) == ["buildings"]
    assert scores["buildings"]["height_m"] == {
        **{"n": 4, "coverage": 0.5, "mae_m": 0.75, "median_error_m": 0.75, "bias_m": 0.25},
        **{"constant_mae_m": 1.0, "inside_interval": 0.5, "median_interval_m": 1.5},
    }
    assert scores["buildings"]["storeys"] == {"n": 4, "coverage": 0.5, "accuracy": 0.25, "within_one": 0.5}
    assert scores["buildings"]["foundation_type"] == {"n": 4, "coverage": 0.5, "accuracy": 0.25, "macro_f1": 0.3333}
    assert evaluate(run, truth=truth, source="imputed")["buildings"]["height_m"]["mae_m"] == 3
    assert evaluate(run, truth=truth, source="both")["buildings"]["height_m"]["coverage"] == 0.75


def test_feet_are_converted_and_an_unanswered_length_has_no_error(run, tmp_path):
    truth = saved(tmp_path / "survey.csv", "Building ID;Height (ft);eave_height_m\n01;32,8084;4,5\n")
    scores = evaluate(run, truth=truth)["buildings"]
    assert scores["height_m"]["mae_m"] == 1
    assert (scores["eave_height_m"]["coverage"], scores["eave_height_m"]["mae_m"]) == (0, None)


def test_an_elevation_above_another_datum_is_no_answer(tmp_path):
    found = {"building_id": ["1", "2"], "ground_elevation_m": 3.0, "ground_elevation_m_source": "imputed"}
    run = save_run(tmp_path / "run", buildings=pd.DataFrame(found).assign(datum="NAVD88"))
    truth = saved(tmp_path / "t.csv", "building_id,ground_elevation_m,datum\n1,3.5,NAVD 1988\n2,9,NGVD29\n")
    scores = evaluate(run, truth=truth, source="both")["buildings"]["ground_elevation_m"]
    assert (scores["coverage"], scores["mae_m"]) == (0.5, 0.5)


def test_poses(run, tmp_path):
    truth = saved(tmp_path / "poses.csv", "image_id,longitude,latitude,heading_deg\na,5,52,1\nb,5,52,10\nc,5,52,0\n")
    scores = evaluate(run, truth=truth)["cameras"]
    assert (scores["n"], scores["coverage"]) == (3, 0.6667)
    assert (scores["median_error_m"], scores["p90_error_m"], scores["median_heading_error_deg"]) == (2, 2.8, 3)


def test_identification_by_face(run, tmp_path):
    assert evaluate(run, truth=saved(tmp_path / "boxes.csv", TRUE_VIEWS))["views"] == {
        **{"buildings": 3, "buildings_right": 0.3333, "views": 5, "views_right": 0.6, "wrong_links": 1},
        **{"single_view_accuracy": 0.6667, "single_view_f1": 0.8, "multi_view_accuracy": 0.3333, "multi_view_f1": 0.4},
    }


def test_a_run_that_links_nothing_scores_zero(run, tmp_path):
    save_run(run, views=pd.read_parquet(run / "views")[:0])
    scores = evaluate(run, truth=saved(tmp_path / "boxes.csv", TRUE_VIEWS))["views"]
    assert (scores["buildings_right"], scores["multi_view_f1"]) == (0, 0)


def test_the_command_reads_a_scenes_truth_and_not_its_given_cameras(run, tmp_path):
    saved(tmp_path / "scene/cameras.csv", "image_id,lon,lat\na,5,52\n")
    saved(tmp_path / "scene/truth/buildings.csv", TRUE_BUILDINGS)
    saved(tmp_path / "scene/truth/views.csv", TRUE_VIEWS)
    saved(tmp_path / "scene/truth/views.csv.bak", "")
    out = tmp_path / "scores.json"
    result = CliRunner().invoke(app, ["evaluate", str(run), "--truth", str(tmp_path / "scene"), "--out", str(out)])
    assert list(json.loads(result.stdout)) == ["buildings", "views"]
    assert json.loads(out.read_text()) == json.loads(result.stdout)


def test_parquet_folders_serve_as_truth(run):
    assert evaluate(run, truth=run / "cameras")["cameras"]["p90_error_m"] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("building_id,height_m\n1,10\n", "no building_id of .* such as '1'"),
        ("building_id,colour\n01,red\n", "gives no value"),
        ("building_id,height_m\n01,10\n01,12\n", "different values"),
        ("lon,lat,height_m\n5,52,10\n", "each true building needs one"),
        ("image_id,lon,lat\n", "has no rows"),
        ("image_id,lon,lat\na,5,52\na,5,53\n", "row 3.*two poses"),
        ("image_id,lon,lat\na,155000,463000\n", "not in degrees"),
        ("image_id,lon,lat\na,5,\n", "every row needs one"),
        ("image_id,building_id,x_left,x_right\na,01,1,2\n", "no column image_width"),
        ("image_id,building_id,x_left,x_right,image_width\na,01,1,2000,1000\n", "outside image_width"),
        ("image_id,building_id,x_left,x_right,image_width\na.jpg,01,1,20,1000\n", "no image_id of"),
        ("image_id,building_id,x_left,x_right,image_width,distance_m\na,01,1,20,1000,50\n", "no true view is clear"),
    ],
)
def test_unusable_truth_is_refused_by_its_cause(run, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        evaluate(run, truth=saved(tmp_path / "truth.csv", text))


def test_unusable_arguments_are_refused(run, tmp_path):
    truth = saved(tmp_path / "loose/survey.csv", TRUE_BUILDINGS)
    for arguments, message in (
        ({"run": tmp_path / "absent"}, "does not exist"),
        ({"truth": tmp_path / "absent.csv"}, "does not exist"),
        ({"truth": truth.parent}, "holds no buildings, cameras or views"),
        ({"truth": [truth, truth]}, "both hold true buildings"),
        ({"source": "known"}, "not one of"),
        ({"out": truth / "scores.json"}, "cannot write"),
    ):
        with pytest.raises(InputError, match=message):
            evaluate(**{"run": run, "truth": truth} | arguments)


@pytest.mark.skipif(not (SHARED / "score.py").exists(), reason="needs the shared data")
def test_identification_agrees_with_the_reference_scorer(tmp_path):
    scene, rng = SHARED / "data/rendered/terraces", np.random.default_rng(0)
    tables = {name: pd.read_csv(scene / f"truth/{name}.csv") for name in ("buildings", "cameras", "views")}
    views = tables["views"]
    shift = rng.normal(0, 90, len(views))
    tables["views"] = views.assign(
        **{end: (views[end] + shift) % views["image_width"] for end in ("x_left", "x_right")}
    )
    run = save_run(tmp_path, **tables)
    spec = importlib.util.spec_from_file_location("score", SHARED / "score.py")
    reference = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(reference)
    expected, scores = reference.score_runs([(scene, run)])["identification"], evaluate(run, truth=scene)["views"]
    assert 0.1 < expected["buildings_right"] < 0.9
    for name in ("buildings_right", "views_right", "wrong_links"):
        assert scores[name] == pytest.approx(expected[name], abs=1e-4)
