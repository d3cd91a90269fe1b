"""Boxes on the level band, as left, top, right and bottom in pixels. Across the seam, right is past the band's end."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from streetbuild.geometry.bearings import bearing_of
from streetbuild.geometry.camera import Lens, wrap
from streetbuild.geometry.rectify import face_ends
from streetbuild.perception import band
from streetbuild.perception.canvas import HostCanvas
from streetbuild.perception.observation import FACADE


def band_of(picture: np.ndarray, camera: Mapping[str, Any]) -> np.ndarray:
    lens = Lens.from_row(camera)
    small = band.shrink_for_band(HostCanvas(picture), lens)
    return band.level_band(small, lens, camera["pitch_deg"], camera["roll_deg"])


def box_of_view(camera: Mapping[str, Any], view: Mapping[str, Any]) -> np.ndarray:
    """From a row of `cameras` and a row of `views`."""
    wall = np.linspace(*face_ends(view), 9)
    left, right = bearing_of(wall[[0, -1]]) - np.radians(camera["heading_deg"])
    elevation = np.arctan2([[view["top_up_m"]], [view["ground_up_m"]]], np.hypot(*wall.T))
    return _boxes(left, (right - left) % (2 * np.pi), elevation[0].max(), elevation[1].min())


def boxes_of_facades(facades: np.ndarray) -> np.ndarray:
    return _boxes(facades["azimuth"] - facades["width"] / 2, facades["width"], facades["top"], facades["bottom"])


def facades_of_boxes(boxes: np.ndarray) -> np.ndarray:
    """Without embeddings."""
    left, top, right, bottom = boxes.T
    facades = np.zeros(len(boxes), FACADE)
    facades["azimuth"] = wrap(band.azimuth_at((left + right) / 2))
    facades["width"] = (right - left) * band.RADIANS_PER_PX
    facades["top"], facades["bottom"] = band.elevation_at(top), band.elevation_at(bottom)
    return facades


def _boxes(left_rad: Any, width_rad: Any, top_rad: Any, bottom_rad: Any) -> np.ndarray:
    left = (left_rad + np.pi) / band.RADIANS_PER_PX % band.WIDTH
    top, bottom = (
        np.clip(band.HORIZON_ROW - edge / band.RADIANS_PER_PX, 0, band.HEIGHT) for edge in (top_rad, bottom_rad)
    )
    return np.stack([left, top, left + width_rad / band.RADIANS_PER_PX, bottom], axis=-1)


def cut_out(picture: np.ndarray, box: np.ndarray, size_px: int, *, margin: float = 0.0, wraps: bool) -> np.ndarray:
    """A box and a share of its size around it, squeezed to a square."""
    reach = margin * (box[2:] - box[:2])
    (left, top), (right, bottom) = np.floor(box[:2] - reach).astype(int), np.floor(box[2:] + reach).astype(int) + 1
    rows = picture.take(np.arange(top, bottom), axis=0, mode="clip")
    return squared(rows.take(np.arange(left, right), axis=1, mode="wrap" if wraps else "clip"), size_px)


def squared(picture: np.ndarray, size_px: int) -> np.ndarray:
    return cv2.resize(picture, (size_px, size_px), interpolation=cv2.INTER_AREA)
