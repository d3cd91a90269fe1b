import io

import numpy as np
import pytest
from PIL import Image

from streetbuild.errors import ImageError
from streetbuild.perception import pictures


def encoded(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def test_exif_orientation_is_undone():
    upright = np.zeros((400, 200, 3), np.uint8)
    upright[:100, :100] = 255
    exif = Image.Exif()
    exif[274] = 6
    data = encoded(Image.fromarray(upright).rotate(90, expand=True), exif=exif)
    picture, size = pictures.decode_with_size(data, min_width=100)
    assert size == (200, 400)
    assert np.abs(picture.astype(int) - upright[::2, ::2]).mean() < 2


@pytest.mark.parametrize("mode", ["L", "RGBA", "P"])
def test_any_mode_becomes_rgb(mode):
    assert pictures.decode(encoded(Image.new(mode, (64, 48)), "PNG")).shape == (48, 64, 3)


def test_broken_files_are_refused():
    noise = np.random.default_rng(0).integers(255, size=(64, 64, 3), dtype=np.uint8)
    whole = encoded(Image.fromarray(noise))
    for data in (b"", b"<html>", whole[: len(whole) // 2], encoded(Image.new("RGB", (1, 1)))):
        with pytest.raises(ImageError):
            pictures.decode(data)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 1000)
    with pytest.raises(ImageError, match="over the limit"):
        pictures.decode(encoded(Image.new("RGB", (64, 48))))
