"""Decoding an image file."""

import io
import warnings
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import ExifTags, Image

from streetbuild.errors import ImageError

MAX_PIXELS = 170_000_000  # a panorama 18,000 pixels wide fits; Pillow's own guard starts just above
MIN_SIDE_PX = 32
_REDUCTION_FLAGS = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,  # colour is a flag of its own
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    1: 0,
}


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]  # width and height of the upright picture
    jpeg: bool
    plain: bool  # stored upright, in RGB

    def reduction(self, min_width: int | None) -> int:
        """The largest factor by which a JPEG decoder can shrink the picture for free, and leave it that wide."""
        if not (min_width and self.jpeg):
            return 1
        return next((factor for factor in _REDUCTION_FLAGS if self.size[0] >= factor * min_width), 1)


def read_header(data: bytes) -> Header:
    """Refuses a file past the limits before any of it is decoded."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data))
        if image.width * image.height > MAX_PIXELS:
            raise ImageError(f"the image has {image.width} x {image.height} pixels, over the limit of {MAX_PIXELS:,}")
        if min(image.size) < MIN_SIDE_PX:
            raise ImageError(f"the image has only {image.width} x {image.height} pixels")
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except Image.UnidentifiedImageError as error:
        raise ImageError("the file is not an image") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ImageError(f"the image cannot be decoded: {error}") from error
    sideways = orientation in (5, 6, 7, 8) and image.format != "TIFF"  # Pillow gives a TIFF's size upright already
    size = (image.height, image.width) if sideways else image.size
    return Header(size, image.format in ("JPEG", "MPO"), orientation == 1 and image.mode == "RGB")


def decode(data: bytes, *, min_width: int | None = None) -> np.ndarray:
    """Upright RGB. With `min_width`, a large JPEG is decoded at the smallest cheap scale that is at least as wide."""
    flags = cv2.IMREAD_COLOR_RGB | _REDUCTION_FLAGS[read_header(data).reduction(min_width)]
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if picture is None:
        raise ImageError("the image cannot be decoded: it is cut short or corrupt")
    return picture
