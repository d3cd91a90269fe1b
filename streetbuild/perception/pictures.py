"""Decoding an image file."""

import io
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageOps

from streetbuild.errors import ImageError

MAX_PIXELS = 170_000_000  # a panorama 18,000 pixels wide fits; Pillow's own guard starts just above
MIN_SIDE_PX = 32


def decode(data: bytes, *, min_width: int | None = None) -> np.ndarray:
    """Upright RGB. With `min_width`, a large JPEG is decoded at the smallest cheap scale that is at least as wide."""
    return decode_with_size(data, min_width=min_width)[0]


def decode_with_size(data: bytes, *, min_width: int | None = None) -> tuple[np.ndarray, tuple[int, int]]:
    """As `decode`, with the upright width and height that the picture has at full size."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data))
        if image.width * image.height > MAX_PIXELS:
            raise ImageError(f"the image has {image.width} x {image.height} pixels, over the limit of {MAX_PIXELS:,}")
        if min(image.size) < MIN_SIDE_PX:
            raise ImageError(f"the image has only {image.width} x {image.height} pixels")
        sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        width, height = image.size[::-1] if sideways else image.size
        if min_width:
            image.draft("RGB", (image.width * min_width // width, image.height * min_width // width))
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB")), (width, height)
    except Image.UnidentifiedImageError as error:
        raise ImageError("the file is not an image") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ImageError(f"the image cannot be decoded: {error}") from error
