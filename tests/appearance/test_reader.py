"""The shipped reader, on simulated houses that it was not trained on."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from streetbuild.appearance.cutouts import HOUSE_SPAN_M, SIZE_PX, UNDER_GROUND, photo_cutout, wall_cutout
from streetbuild.appearance.head import Committee
from streetbuild.appearance.reader import Reader
from streetbuild.appearance.reading import BINS, CLASSES
from streetbuild.attributes.plausible import LOOKS_LIKE
from streetbuild.simulation.street import make_street
from streetbuild.training.facade.lesson import fit_projection, load_lots, train_head
from streetbuild.training.facade.validation import scores_on
from streetbuild.training.facade.views import examples_of

LEVEL = {"heading_deg": 0.0, "pitch_deg": 0.0, "roll_deg": 0.0}


@pytest.fixture(scope="module")
def houses():
    examples = examples_of(make_street(7, "shore", length_m=200), np.random.default_rng(7), 14)
    return [each for each in examples if "floor" in each.truth and each.cutout.span_m == HOUSE_SPAN_M][:10]


@pytest.fixture(scope="module")
def reader():
    return Reader()


def spread(chances):
    return np.cov(np.arange(BINS), aweights=chances, bias=True) ** 0.5


def test_floors_and_foundations_are_read(houses, reader):
    found = reader.read([house.cutout for house in houses])
    true_m = np.array([house.truth["floor"] - house.truth["ground"] for house in houses]) * HOUSE_SPAN_M
    read_m = (np.cumsum(list(found.floor), axis=1) < 0.5).sum(axis=1) * HOUSE_SPAN_M / BINS
    assert true_m.std() > 0.6 and np.mean(np.abs(read_m - true_m) < 0.35) >= 0.8
    read = [CLASSES["foundation_type"][chances.argmax()] for chances in found.foundation_type]
    true = [LOOKS_LIKE.get(name, name) for name in (house.truth["foundation_type"] for house in houses)]
    assert np.mean(np.equal(read, true)) >= 0.7
    assert min(chances[1] for chances in found.present) > 0.5


def test_few_pixels_widen_a_reading(houses, reader):
    sharp = [house.cutout for house in sorted(houses, key=lambda house: -house.cutout.facts[1])[:3]]
    small = [cv2.resize(each.picture, None, fx=0.15, fy=0.15, interpolation=cv2.INTER_AREA) for each in sharp]
    coarse = [
        replace(each, picture=cv2.resize(picture, SIZE_PX), facts=each.facts + np.log(0.15) * np.eye(8)[1])
        for each, picture in zip(sharp, small, strict=True)
    ]
    before, after = (np.mean([*map(spread, reader.read(cutouts).floor)]) for cutouts in (sharp, coarse))
    assert after > 1.1 * before


def test_an_empty_street_shows_no_building(reader):
    street = make_street(8, "shore", length_m=100)
    empty = replace(street, surfaces=[surface for surface in street.surfaces if surface.building < 0])
    found = reader.read([each.cutout for each in examples_of(empty, np.random.default_rng(0), 3)])
    assert len(found) == 3 and max(chances[1] for chances in found.present) < 0.2


@pytest.mark.parametrize(("distance_m", "length_m"), [(6, 9), (30, 9), (12, 80)])
def test_a_line_on_a_wall_lands_on_its_row_at_any_distance(distance_m, length_m):
    elevation = (0.5 - (np.arange(2048)[:, None] + 0.5) / 2048) * np.pi
    azimuth = ((np.arange(4096) + 0.5) / 4096 - 0.5) * 2 * np.pi
    panorama = (2 + distance_m / np.cos(azimuth) * np.tan(elevation) < 3.1) * np.uint8(255)
    view = {"left_east_m": -4, "right_east_m": length_m - 4, "left_north_m": distance_m, "right_north_m": distance_m}
    cutout = wall_cutout(panorama, LEVEL, view | {"ground_up_m": -2, "scale_sd": 0.02})
    heights_m = (cutout.picture.mean(axis=0) / 255 - UNDER_GROUND) * HOUSE_SPAN_M
    assert heights_m == pytest.approx(np.full(SIZE_PX[0], 3.1), abs=0.06)


def test_a_photos_building_stands_on_the_expected_ground():
    photo = np.zeros((900, 1200), np.uint8)
    photo[300:700, 200:800] = photo[20:60, 1100:1150] = 255
    rows = np.flatnonzero(photo_cutout(photo, photo[::3, ::3] > 0).picture[:, SIZE_PX[0] // 2] > 127)
    assert 1 - rows.max() / SIZE_PX[1] == pytest.approx(UNDER_GROUND, abs=0.01)


def test_a_head_learns_its_examples(houses, reader, tmp_path):
    cutouts, lot = [house.cutout for house in houses], tmp_path / "0.npz"
    np.savez(
        lot,
        features=reader._trunk.features([each.picture for each in cutouts]).half(),
        facts=[each.facts for each in cutouts],
        spans_m=[each.span_m for each in cutouts],
        truths=json.dumps([house.truth for house in houses]),
    )
    torch.manual_seed(0)
    committee = Committee(1)
    committee.projection = fit_projection([lot])
    taught = load_lots([lot] * 4, committee.projection)
    before = scores_on(taught, committee)
    committee.heads[0] = train_head(taught, 40, 0)
    assert scores_on(taught, committee)["floor of houses"]["mae_m"] < 0.3 < before["floor of houses"]["mae_m"]
