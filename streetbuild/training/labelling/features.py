"""Frozen DINOv2 patch features of the training pictures, cached on disk."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import AutoModel

from streetbuild.training.labelling.pictures import PANORAMA_BAND, is_panorama, read_picture

PATCH_PX = 14
PANORAMA_GRID = (128, 42)
TILE_PATCHES, TILE_MARGIN_PATCHES = 32, 2
MEAN, STD = np.array([123.7, 116.3, 103.5], np.float32), np.array([58.4, 57.1, 57.4], np.float32)


def patch_features(path: Path, cache_folder: Path) -> np.ndarray:
    """Rows by columns by 384, spread evenly over the picture's labelled rows."""
    cached = cache_folder / path.parent.name / f"{path.stem}.npy"
    if not cached.exists():
        picture = read_picture(path)
        features = _panorama_features(picture) if is_panorama(picture) else _photo_features(picture)
        cached.parent.mkdir(parents=True, exist_ok=True)
        np.save(cached.with_suffix(".part.npy"), features.astype(np.float16))
        cached.with_suffix(".part.npy").replace(cached)
    return np.load(cached)


def _photo_features(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    scale = (644 if width > 640 else 392) / max(height, width) / PATCH_PX
    return _encode(_resized(picture, (round(width * scale), round(height * scale))))


def _panorama_features(picture: np.ndarray) -> np.ndarray:
    margin_px, tile_px = TILE_MARGIN_PATCHES * PATCH_PX, TILE_PATCHES * PATCH_PX
    band = _resized(picture[PANORAMA_BAND], PANORAMA_GRID)
    wrapped = np.pad(band, ((0, 0), (margin_px, margin_px), (0, 0)), mode="wrap")
    tiles = [_encode(wrapped[:, left : left + tile_px + 2 * margin_px]) for left in range(0, band.shape[1], tile_px)]
    return np.hstack([tile[:, TILE_MARGIN_PATCHES:-TILE_MARGIN_PATCHES] for tile in tiles])


def _resized(picture: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    return cv2.resize(picture, (grid[0] * PATCH_PX, grid[1] * PATCH_PX), interpolation=cv2.INTER_AREA)


def _encode(picture: np.ndarray) -> np.ndarray:
    pixels = torch.from_numpy((picture - MEAN) / STD).permute(2, 0, 1)[None]
    with torch.inference_mode():
        tokens = _trunk()(pixel_values=pixels).last_hidden_state[0, 1:]
    return tokens.reshape(picture.shape[0] // PATCH_PX, picture.shape[1] // PATCH_PX, -1).numpy()


@cache
def _trunk() -> torch.nn.Module:
    return AutoModel.from_pretrained("facebook/dinov2-small").eval()
