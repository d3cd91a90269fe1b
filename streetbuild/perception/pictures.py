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
class Jpeg:
    size: tuple[int, int]  # width and height of the upright picture
    plain: bool  # stored upright, in RGB

    def reduction(self, min_width: int | None) -> int:
        """The largest factor by which a decoder can shrink the picture for free, and leave it that wide."""
        if not min_width:
            return 1
        return next((factor for factor in _REDUCTION_FLAGS if self.size[0] >= factor * min_width), 1)


def read_header(data: bytes) -> Jpeg | None:
    """Refuses a file past the limits before any of it is decoded. None for a picture that is no JPEG."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data))
        if image.width * image.height > MAX_PIXELS:
            raise ImageError(f"the image has {image.width} x {image.height} pixels, over the limit of {MAX_PIXELS:,}")
        if min(image.size) < MIN_SIDE_PX:
            raise ImageError(f"the image has only {image.width} x {image.height} pixels")
        if image.format not in ("JPEG", "MPO"):
            return None  # to find a PNG's orientation, Pillow would decode all of it
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except Image.UnidentifiedImageError as error:
        raise ImageError("the file is not an image") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ImageError(f"the image cannot be decoded: {error}") from error
    size = (image.height, image.width) if orientation in (5, 6, 7, 8) else image.size
    return Jpeg(size, orientation == 1 and image.mode == "RGB")


def decode(data: bytes, *, min_width: int | None = None) -> np.ndarray:
    """Upright RGB. With `min_width`, a large JPEG is decoded at the smallest cheap scale that is at least as wide."""
    return decode_with_size(data, min_width=min_width)[0]


def decode_with_size(data: bytes, *, min_width: int | None = None) -> tuple[np.ndarray, tuple[int, int]]:
    """As `decode`, with the upright width and height that the picture has at full size."""
    jpeg = read_header(data)
    flags = cv2.IMREAD_COLOR_RGB | _REDUCTION_FLAGS[jpeg.reduction(min_width) if jpeg else 1]
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if picture is None:
        raise ImageError("the image cannot be decoded: it is cut short or corrupt")
    return picture, jpeg.size if jpeg else (picture.shape[1], picture.shape[0])
