import cv2
import numpy as np
import pytest

from streetbuild.style.domes import dome_by_shape_or_colour
from streetbuild.style.elements import find_elements
from streetbuild.style.symmetry import symmetry_axes
from tests.style.drawings import facade

NO_WINDOWS = np.zeros((48, 64))


def middles(elements):
    return [(element.kind, pytest.approx((element.box[0] + element.box[1]) / 2, abs=8)) for element in elements]


@pytest.mark.parametrize("middle", [230, 320, 400])
def test_the_strongest_axis_is_the_facades_own(middle):
    assert symmetry_axes(cv2.cvtColor(facade(middle=middle), cv2.COLOR_RGB2GRAY))[0] == pytest.approx(middle, abs=2)


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        ("dome", [("dome", 280)]),
        ("tower", [("tower", 280)]),
        ("twins", [("tower", 130), ("tower", 430)]),
        ("gable", []),
        (None, []),
    ],
)
def test_domes_and_towers_are_found_where_they_stand(top, expected):
    elements = find_elements(facade(top, middle=280), NO_WINDOWS)
    assert middles(elements) == expected
    for element in elements:
        rows = element.box[2] + np.flatnonzero(element.mask.any(axis=1))
        assert (rows[0], rows[-1]) == pytest.approx((130 if top == "dome" else 60, 280), abs=8)


def test_the_largest_windows_are_cut_out_with_room_for_ornament():
    chance = np.zeros((240, 320))
    chance[100:140, 50:70] = chance[100:130, 150:164] = chance[20:24, 20:24] = 1
    elements = find_elements(np.zeros((480, 640, 3), np.uint8), chance)
    assert middles(elements) == [("window", 120), ("window", 314), ("ornament", 120), ("ornament", 120)]
    assert elements[2].box[2] < 200 < 280 < elements[3].box[3]


@pytest.mark.parametrize("shape", [(32, 32), (32, 3000), (3000, 32), (200, 300)])
def test_noise_of_any_shape_gives_only_boxes_within_the_picture(shape):
    random = np.random.default_rng(0)
    picture = random.integers(0, 255, (*shape, 3), np.uint8)
    elements = find_elements(picture, np.ones((8, 8)))
    assert elements
    for element in elements:
        left, right, top, bottom = element.box
        assert element.picture.shape[:2] == (bottom - top, right - left)
        assert element.picture.size


@pytest.mark.parametrize(
    ("rows", "colour", "expected"),
    [
        (20, (212, 175, 55), "islamic"),
        (60, (212, 175, 55), "russian"),
        (60, (90, 160, 150), None),
        (60, (128,) * 3, None),
    ],
)
def test_a_wide_dome_is_islamic_and_a_golden_one_russian(rows, colour, expected):
    assert dome_by_shape_or_colour(np.full((rows, 40, 3), colour, np.uint8), np.ones((rows, 40), bool)) == expected
