import numpy as np
import pytest
from PIL import Image

from streetbuild.errors import ImageError
from streetbuild.perception import pictures
from tests.perception.files import encoded


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(("orientation", "turn_deg"), [(1, 0), (3, 180), (6, 90), (8, 270)])
def test_exif_orientation_is_undone(kind, orientation, turn_deg):
    upright = np.zeros((400, 200, 3), np.uint8)
    upright[:96, :96] = 250, 120, 0
    exif = Image.Exif()
    exif[274] = orientation
    data = encoded(Image.fromarray(upright).rotate(turn_deg, expand=True), kind, exif=exif)
    picture, size = pictures.decode_with_size(data, min_width=100)
    assert size == (200, 400)
    step = 2 if kind == "JPEG" else 1
    assert np.abs(picture.astype(int) - upright[::step, ::step]).mean() < 2


def test_sixteen_bits_and_cmyk_keep_their_colours():
    deep = encoded(Image.fromarray(np.full((48, 64), 100 * 257, np.uint16)), "PNG")
    assert (pictures.decode(deep) == 100).all()
    printed = encoded(Image.new("RGB", (64, 48), (200, 100, 50)).convert("CMYK"))
    assert pictures.decode(printed)[0, 0].tolist() == pytest.approx((200, 100, 50), abs=3)


@pytest.mark.parametrize("mode", ["L", "RGBA", "P"])
def test_any_mode_becomes_rgb(mode):
    assert pictures.decode(encoded(Image.new(mode, (64, 48)), "PNG")).shape == (48, 64, 3)


def test_broken_files_are_refused():
    noise = np.random.default_rng(0).integers(255, size=(64, 64, 3), dtype=np.uint8)
    whole, lossless = encoded(Image.fromarray(noise)), encoded(Image.fromarray(noise), "PNG")
    for data in (
        b"",
        b"<html>",
        whole[: len(whole) // 2],
        lossless[: len(lossless) // 2],
        encoded(Image.new("RGB", (1, 1))),
    ):
        with pytest.raises(ImageError):
            pictures.decode(data)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 1000)
    with pytest.raises(ImageError, match="over the limit"):
        pictures.decode(encoded(Image.new("RGB", (64, 48))))
