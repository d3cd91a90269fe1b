"""From an image file to its observation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import torch

from streetbuild.errors import ImageError
from streetbuild.geometry.camera import Lens
from streetbuild.perception.band import HEIGHT, WIDTH, band_coverage, level_band, shrink_for_band
from streetbuild.perception.canvas import Canvas, HostCanvas
from streetbuild.perception.device_canvas import decode_on
from streetbuild.perception.facades import embed, find_facades, layouts_of
from streetbuild.perception.network import FEATURE_STRIDE, SIDE_MULTIPLE, STRIDE
from streetbuild.perception.observation import Observation
from streetbuild.perception.openings import read_openings
from streetbuild.perception.pictures import decode_with_size
from streetbuild.perception.profile import read_ends, read_profile
from streetbuild.perception.segmenter import Segmentation, Segmenter
from streetbuild.perception.sills import sharpen_sills
from streetbuild.perception.tilt import find_tilt

_DECODE_WIDTH = 3000
_SEAM_PX = SIDE_MULTIPLE  # of context that each side of the seam borrows from the other


@dataclass(frozen=True)
class Levelled:
    """An image made ready for the network."""

    canvas: Canvas
    full_size: tuple[int, int]
    lens: Lens
    pitch_deg: float
    roll_deg: float
    band: np.ndarray
    covered: np.ndarray


def level(data: bytes, row: Mapping[str, Any], device: torch.device | None = None) -> Levelled:
    """With a `device`, the image is decoded and resampled there."""
    canvas: Canvas
    if device:
        canvas, (width, height) = decode_on(device, data, _DECODE_WIDTH)
    else:
        picture, (width, height) = decode_with_size(data, min_width=_DECODE_WIDTH)
        canvas = HostCanvas(picture)
    lens = Lens.from_row(row)
    if not isinstance(row.get("projection"), str) and abs(width / height - 2) > 0.02:
        lens = replace(lens, projection="perspective")
    if lens.projection == "equirectangular":
        whole_aspect = width / lens.crop_width / (height / lens.crop_height)
        if abs(whole_aspect - 2) > 0.1:
            raise ImageError(f"a whole panorama is twice as wide as high, but this one is {width} x {height} pixels")
    given = np.array([row.get("pitch_deg"), row.get("roll_deg")], float)
    doubt_deg = 1.0 if np.isfinite(given).all() else 3.0 if lens.projection == "equirectangular" else 8.0
    pitch_deg, roll_deg = np.nan_to_num(given)
    tilt = pitch_deg, roll_deg
    small = shrink_for_band(canvas, lens)
    first_band, first_covered = level_band(small, lens, *tilt), band_coverage(lens, width, height, *tilt)
    tilt = find_tilt(first_band, first_covered, *tilt, doubt_deg)
    band, covered = level_band(small, lens, *tilt), band_coverage(lens, width, height, *tilt)
    return Levelled(canvas, (width, height), lens, *tilt, band, covered)


class Perceiver:
    def __init__(self, weights: bytes | None = None, device: str | None = None, threads: int | None = None) -> None:
        if threads:
            torch.set_num_threads(threads)
            cv2.setNumThreads(threads)
        self.segmenter = Segmenter(weights, device)
        self.accelerated = self.segmenter.device.type != "cpu"

    def observe(self, items: Sequence[tuple[bytes, Mapping[str, Any]]]) -> list[Observation | ImageError]:
        """For each file and its row of the image table, its observation or the reason that there is none."""
        if len(items) > 1 and not self.accelerated:  # on a CPU a batch is no faster, and takes more memory
            return [found for item in items for found in self.observe([item])]
        results: dict[int, Observation | ImageError] = {}
        images = {}
        for index, (data, row) in enumerate(items):
            try:
                images[index] = level(data, row, self.segmenter.device if self.accelerated else None)
            except ImageError as error:
                results[index] = error
        for (index, image), maps in zip(images.items(), self.segment(list(images.values())), strict=True):
            results[index] = self.read(image, maps)
        return [results[index] for index in range(len(items))]

    def segment(self, images: Sequence[Levelled]) -> list[Segmentation]:
        """Maps of each whole band. The network sees only where an image reaches, and those of one shape together."""
        parts, batches = [_covered_part(image) for image in images], defaultdict(list)
        for index, part in enumerate(parts):
            batches[part.shape].append(index)
        found: dict[int, Segmentation] = {}
        for batch in batches.values():
            found |= zip(batch, self.segmenter.segment(np.stack([parts[index] for index in batch])), strict=True)
        return [_on_whole_band(image, found[index]) for index, image in enumerate(images)]

    def read(self, image: Levelled, maps: Segmentation) -> Observation:
        profile, ends = read_profile(maps.classes), read_ends(maps.classes, maps.ends)
        facades = find_facades(profile, ends)
        layouts = layouts_of(facades, profile, maps.features, image.band)
        facades["embedding"] = embed(layouts, self.segmenter.embedding_weights)
        openings = read_openings(maps.classes)
        sharpen_sills(openings, image.canvas, image.lens, image.pitch_deg, image.roll_deg)
        frame = *image.full_size, image.lens.projection, image.pitch_deg, image.roll_deg
        return Observation(*frame, profile, ends, openings, facades)


def _covered_part(image: Levelled) -> np.ndarray:
    rows, columns, seam = _reach(image)
    return cv2.copyMakeBorder(image.band[rows, columns], 0, 0, seam, seam, cv2.BORDER_WRAP)


def _on_whole_band(image: Levelled, found: Segmentation) -> Segmentation:
    """The maps of an image's covered part, with zeros wherever the image does not reach."""
    rows, columns, seam = _reach(image)

    def placed(maps: np.ndarray, stride: int) -> np.ndarray:
        whole = np.zeros((*maps.shape[:-2], HEIGHT // stride, WIDTH // stride), np.float32)
        inner = maps[..., seam // stride : maps.shape[-1] - seam // stride]
        top, left = rows.start // stride, columns.start // stride
        whole[..., top : top + inner.shape[-2], left : left + inner.shape[-1]] = inner
        return whole

    classes, ends = placed(found.classes, STRIDE), placed(found.ends, STRIDE)
    covered = image.covered[::STRIDE, ::STRIDE]
    if not covered.all():
        classes *= covered
        ends *= cv2.erode(covered.astype(np.uint8), np.ones((1, 9), np.uint8))
    return Segmentation(classes, ends, np.moveaxis(placed(np.moveaxis(found.features, -1, 0), FEATURE_STRIDE), 0, -1))


def _reach(image: Levelled) -> tuple[slice, slice, int]:
    """The band's rows and columns that the image reaches, and how many columns it borrows across the seam."""
    return _span(image.covered.max(axis=1)), _span(image.covered.max(axis=0)), _SEAM_PX if image.lens.wraps else 0


def _span(covered: np.ndarray) -> slice:
    first, last = covered.argmax(), len(covered) - covered[::-1].argmax()
    return slice(int(first // SIDE_MULTIPLE * SIDE_MULTIPLE), int(-(-last // SIDE_MULTIPLE) * SIDE_MULTIPLE))
