"""Training pictures and their masks on disk."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

PANORAMA_SIZE_PX = (2048, 1024)
PANORAMA_BAND = slice(43, 715)  # from 82.5 degrees above the horizon to 35.6 below


def read_picture(path: Path) -> np.ndarray:
    """RGB at the size of the picture's mask."""
    picture = np.array(Image.open(path).convert("RGB"))
    if picture.shape[1] == 2 * picture.shape[0] and picture.shape[1] >= 2000:
        return cv2.resize(picture, PANORAMA_SIZE_PX, interpolation=cv2.INTER_AREA)
    return picture


def is_panorama(picture: np.ndarray) -> bool:
    return picture.shape[1::-1] == PANORAMA_SIZE_PX


def labelled_rows(picture: np.ndarray) -> slice:
    """The rows that the teacher sees."""
    return PANORAMA_BAND if is_panorama(picture) else slice(0, len(picture))


def read_mask(path: Path) -> np.ndarray:
    return np.array(Image.open(path), np.uint16)


def write_mask(path: Path, mask: np.ndarray) -> None:
    """Atomic, so that training can read the folder while it is rebuilt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".part")
    Image.fromarray(mask.astype(np.uint16)).save(partial, format="PNG", compress_level=1)
    partial.replace(path)
