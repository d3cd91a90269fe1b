"""The recipes' arithmetic, against answers that are known."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetbuild.classes import BUILDING, Pixel
from streetbuild.errors import InputError
from streetbuild.networks.boxes import band_of, box_of_view, boxes_of_facades, cut_out, facades_of_boxes
from streetbuild.networks.sam import largest_part
from streetbuild.training import calibration
from streetbuild.training.augment import flipped_together, moved_with_boxes
from streetbuild.training.boxed import map_boxed
from streetbuild.training.course import schedule_of
from streetbuild.training.masks import building_shares, masked_files, read_masked
from streetbuild.training.pairs import read_pairs
from streetbuild.training.regions import building_hit
from streetbuild.training.scores import average_precisions, length_scores, overlaps
from streetbuild.training.settings import settings_for
from streetbuild.training.shapley import shapley_values
from streetbuild.training.simulated import sources_in, write_streets
from streetbuild.training.sources import read_run, read_truth
from streetbuild.training.splits import split_places


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 50), min_size=3, max_size=30))
def test_every_part_of_a_split_has_a_place_whatever_the_order(counts):
    places = [f"place{number}" for number, count in enumerate(counts) for _ in range(count)]
    parts = split_places(places, "")
    assert set(parts.values()) == {"train", "validation", "test"}
    assert parts == split_places(reversed(places), "")


def test_an_even_split_is_seventy_ten_twenty():
    assert Counter(split_places(map(str, range(50)), "").values()) == {"train": 35, "validation": 5, "test": 10}


def test_average_precision_by_hand():
    truth = np.array([[0, 0, 10, 10], [20, 0, 30, 10.0]])
    found = np.array([[0, 0, 10, 10], [0, 0, 10, 9], [20, 0, 30, 6.2]])  # exact, a duplicate, and an overlap of 0.62
    scores = average_precisions([(np.array([0.9, 0.8, 0.7]), overlaps(found, truth))])
    both, one = (51 + 50 * 2 / 3) / 101, 51 / 101
    assert scores == pytest.approx({"ap50": both, "ap75": one, "ap": 0.3 * both + 0.7 * one})
    assert average_precisions([(np.zeros(0), overlaps(np.zeros((0, 4)), truth))])["ap"] == 0


def test_boxes_overlap_across_the_seam():
    assert overlaps(np.array([[95, 0, 115, 10.0]]), np.array([[0, 0, 15, 10.0]]), 100) == pytest.approx(0.75)


def test_a_bootstrap_interval_has_the_width_that_theory_gives():
    errors = np.random.default_rng(0).exponential(1, 400)
    low, high = length_scores(5 + errors, np.full(400, 5))["mae_95_m"]
    assert high - low == pytest.approx(2 * 1.96 * errors.std() / 20, rel=0.15)


def test_shapley_values_split_an_interaction_evenly():
    values = shapley_values(lambda x: 2 * x[:, 0] + x[:, 1] * x[:, 2], np.array([[1.0, 2, 3, 4]]), np.zeros((1, 4)))
    assert values[0] == pytest.approx([2, 3, 3, 0])


def test_rays_take_the_middle_then_the_most_met_then_the_nearest():
    building, range_m = np.full(360, -1), np.full(360, 20.0)
    building[350:353], building[5:12], building[40:43], building[50:53], range_m[50:53] = 1, 2, 3, 4, 9
    assert building_hit(building, range_m, 330 / 360, 373 / 360) == (1, 20)
    assert building_hit(building, range_m, 345 / 360, 375 / 360) == (2, 20)
    assert building_hit(building, range_m, 35.5 / 360, 57.5 / 360) == (4, 9)
    assert building_hit(building, range_m, 0.5, 0.6)[0] == -1


def test_a_region_leaves_out_specks():
    mask = np.zeros((20, 20), bool)
    mask[0, 0] = mask[5:9, 10:16] = True
    assert largest_part(mask, None).tolist() == [10, 5, 16, 9]


def test_boxes_and_facades_are_inverses():
    boxes = np.array([[10, 100, 200, 500], [2000, 300, 2200, 480.0]])
    assert boxes_of_facades(facades_of_boxes(boxes)) == pytest.approx(boxes, abs=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_boxes_move_with_their_picture(seed):
    picture = np.zeros((10, 60, 3), np.uint8)
    picture[2:7, 45:], picture[2:7, :15] = 255, 255
    moved, boxes = moved_with_boxes(picture, np.array([[45, 2, 75, 7.0]]), np.random.default_rng(seed), wraps=True)
    drawn = np.zeros_like(moved)
    for left, top, right, bottom in boxes.astype(int):
        drawn[top:bottom, left:right] = 255
    assert (drawn != moved).any(axis=(0, 2)).sum() <= 1  # a sliver has no box


def test_a_pair_is_flipped_together():
    picture, random = np.arange(2)[None], np.random.default_rng(0)
    assert {tuple(np.ravel(flipped_together([picture] * 2, random))) for _ in range(20)} == {(0, 1, 0, 1), (1, 0, 1, 0)}


def test_the_papers_schedules():
    detector, similarity = (schedule_of(settings_for(name, {}), 1200) for name in ("detector", "similarity"))
    assert [detector(899), detector(900)] == [1, 0.1]
    assert [similarity(step) for step in (0, 100, 200, 1199)] == pytest.approx([0.1, 0.55, 1, 1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,b,same\nb,c,same\na,c,different", "row 4: boxes a and c are labelled different"),
        ("a,b,same\nb,d,same", "a and d, two boxes of one picture"),
        ("a,b,maybe", "unknown class"),
        ("a,z,same", "not the id of a facade"),
        ("a,b,same\nb,c,Same\na,c,unknown\nc,d,different", None),
    ],
)
def test_matches_must_be_transitive(tmp_path, rows, message):
    (tmp_path / "pairs.csv").write_text(f"first_id,second_id,label\n{rows}\n")
    boxes = pd.DataFrame({"name": list("abcd"), "picture": [0, 1, 2, 0]})
    if message:
        with pytest.raises(InputError, match=message):
            read_pairs(str(tmp_path / "pairs.csv"), boxes)
    else:
        assert read_pairs(str(tmp_path / "pairs.csv"), boxes)["same"].tolist() == [True, True, False]


def test_coco_boxes_and_a_runs_views_agree_on_the_band(run):
    coco, views = (map_boxed(str(data), lambda picture, boxed: boxed.boxes) for data in (run / "coco.json", run))
    assert np.concatenate([overlaps(*pair, 2048).max(axis=1) for pair in zip(coco, views, strict=True)]).min() > 0.85


def test_recalibration_widens_intervals_that_are_too_narrow(run, monkeypatch):
    random, tables = np.random.default_rng(0), read_run(str(run))

    def measured(block, perceiver, reader):
        values = block.truth + random.normal(0, 1, block.truth.shape)
        return values.join([(values - 1.645 / 3).add_suffix("_low"), (values + 1.645 / 3).add_suffix("_high")])

    monkeypatch.setattr(calibration, "_measured", measured)
    blocks = calibration.surveyed_blocks(tables, read_truth(str(run / "truth.csv"), tables), 1000)
    scales, metrics = calibration.recalibrate(blocks, None, None)
    assert scales == pytest.approx({"height_m": 3, "first_floor_height_m": 3}, rel=0.2)
    assert metrics["height_m"]["coverage_90_before"] < 0.6
    assert metrics["height_m"]["coverage_90"] == pytest.approx(0.9, abs=0.04)


def test_simulated_views_lie_on_the_buildings(tmp_path):
    write_streets(str(tmp_path), 1, length_m=36, width=512)
    sources = sources_in(str(tmp_path), "heads")
    tables, mask = read_run(sources.data), read_masked(masked_files(sources.labels)[0])[1]
    camera = tables.cameras.iloc[1].to_dict()
    built = band_of(np.isin(mask, (*BUILDING, Pixel.STAIRS)).astype(np.uint8) * 255, camera)
    views = tables.views[tables.views["image_id"] == camera["image_id"]].to_dict("records")
    assert np.mean([cut_out(built, box_of_view(camera, view), 8, wraps=True) for view in views]) > 0.6 * 255
    assert read_truth(sources.truth, tables)["height_m"].count() > 0
    assert len(building_shares(sources_in(str(tmp_path), "height").labels, 32, ())[1]) == len(tables.cameras)
