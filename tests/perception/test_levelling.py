import cv2
import numpy as np
import pytest

from streetbuild.errors import ImageError
from streetbuild.geometry.camera import Lens
from streetbuild.perception.perceiver import level
from streetbuild.simulation.render import Pose, render
from streetbuild.simulation.street import make_street

STREET = make_street(4, "city", length_m=60)


def photo(pitch_deg, roll_deg, **options):
    pose = Pose(*STREET.point(0, 0), STREET.bearing_deg + 30, pitch_deg, roll_deg)
    return cv2.imencode(".jpg", render(STREET, pose, **options).rgb[..., ::-1])[1].tobytes()


@pytest.mark.parametrize("tilt_deg", [(0, 0), (2, -3), (-7, 5)])
def test_a_panorama_is_levelled_by_its_verticals(tilt_deg):
    image = level(photo(*tilt_deg), {})
    assert (image.pitch_deg, image.roll_deg) == pytest.approx(tilt_deg, abs=0.25)
    assert image.covered.all()


def test_a_flat_photo_is_levelled_and_fills_only_its_part_of_the_band():
    lens = {"projection": "perspective", "focal_norm": 0.55, "k1": -0.1}
    image = level(photo(9, -6, width=1024, lens=Lens(**lens)), lens)
    assert (image.pitch_deg, image.roll_deg) == pytest.approx((9, -6), abs=0.7)
    assert 0.05 < image.covered.mean() < 0.25


def test_a_blank_picture_keeps_its_given_tilt():
    blank = cv2.imencode(".png", np.full((256, 512, 3), 128, np.uint8))[1].tobytes()
    image = level(blank, {"pitch_deg": 4.0, "roll_deg": 1.0})
    assert (image.pitch_deg, image.roll_deg) == (4, 1)


def test_a_flat_photo_is_not_taken_for_a_panorama():
    flat = cv2.imencode(".png", np.zeros((300, 400, 3), np.uint8))[1].tobytes()
    assert level(flat, {"projection": None}).lens.projection == "perspective"
    with pytest.raises(ImageError, match="twice as wide"):
        level(flat, {"projection": "equirectangular"})
