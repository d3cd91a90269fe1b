"""Choosing the frames that buildings need, out of the many that a popular street has."""

import math
from collections import defaultdict

import numpy as np
import shapely

from streetbuild.geometry.camera import Lens, wrap
from streetbuild.geometry.frame import LocalFrame
from streetbuild.sources.provider import Frame

REACH_M = 100.0
RAYS = 24
# A view is close when it is within this factor, plus this slack, of the building's closest one.
CLOSE_FACTOR, CLOSE_SLACK_M = 1.5, 5.0
# Another drive is let in only where the chosen one leaves a gap of this many spacings, so tracks stay unbroken.
OTHER_DRIVE_SPACINGS = 3.0

_FRAMES_AT_ONCE = 2000


def thin(frames: list[Frame], footprints: np.ndarray, spacing_m: float) -> list[Frame]:
    """Keep a frame if it has a close view of a building that no frame kept nearby has.

    Drives are tried in turn: panoramas before flat photos, then the newest first. `footprints` are in lon and lat.
    """
    if not frames or not len(footprints):
        return []
    frames = _best_drives_first(frames)
    local = LocalFrame(frames[0].lon, frames[0].lat)
    places = local.to_metres(np.array([(frame.lon, frame.lat) for frame in frames]))
    outlines = shapely.STRtree(local.shapes_to_metres(footprints))

    parts = [
        _sightings(frames, places, outlines, np.arange(start, min(start + _FRAMES_AT_ONCE, len(frames))))
        for start in range(0, len(frames), _FRAMES_AT_ONCE)
    ]
    viewer, building, distance_m = map(np.concatenate, zip(*parts, strict=True))
    closest_m = np.full(len(footprints), np.inf)
    np.minimum.at(closest_m, building, distance_m)
    close = distance_m <= CLOSE_FACTOR * closest_m[building] + CLOSE_SLACK_M
    shown = defaultdict(set)
    for index, seen in zip(viewer[close].tolist(), building[close].tolist(), strict=True):
        shown[index].add(seen)

    def repeats(index: int, other: int) -> bool:
        spacings = 1 if frames[index].sequence == frames[other].sequence else OTHER_DRIVE_SPACINGS
        return math.dist(places[index], places[other]) < spacings * spacing_m

    def follows_closely(index: int, other: int) -> bool:
        turned = abs(wrap(frames[index].heading_deg - frames[other].heading_deg, 360)) > _span_deg(frames[other]) / 2
        return frames[index].sequence == frames[other].sequence and repeats(index, other) and not turned

    kept: list[int] = []
    kept_for: dict[int, list[int]] = defaultdict(list)
    for index in sorted(shown):
        if kept and follows_closely(index, kept[-1]):
            continue
        if any(not any(repeats(index, other) for other in kept_for[seen]) for seen in shown[index]):
            kept.append(index)
            for seen in shown[index]:
                kept_for[seen].append(index)
    return [frames[index] for index in kept]


def _best_drives_first(frames: list[Frame]) -> list[Frame]:
    drives = defaultdict(list)
    for frame in sorted(frames, key=lambda frame: (frame.captured_at or "", frame.image_id)):
        drives[frame.provider, frame.sequence or frame.image_id].append(frame)
    ranked = sorted(
        drives.values(),
        key=lambda drive: (drive[0].projection == "equirectangular", drive[0].captured_at or ""),
        reverse=True,
    )
    return [frame for drive in ranked for frame in drive]


def _span_deg(frame: Frame) -> float:
    if frame.projection != "perspective" or math.isnan(frame.heading_deg):
        return 360.0
    if frame.hfov_deg > 0:
        return frame.hfov_deg
    return math.degrees(2 * math.atan(0.5 / Lens.from_row({"focal_norm": frame.focal_norm}).focal_norm))


def _sightings(
    frames: list[Frame], places: np.ndarray, outlines: shapely.STRtree, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frame, building and distance, for the nearest building that each of a fan of rays meets."""
    heading_deg = np.nan_to_num([frames[index].heading_deg for index in chosen])
    fan_deg = np.outer([_span_deg(frames[index]) for index in chosen], (np.arange(RAYS) + 0.5) / RAYS - 0.5)
    bearing_rad = np.radians(heading_deg[:, None] + fan_deg).ravel()
    viewer = np.repeat(chosen, RAYS)
    ends = places[viewer] + REACH_M * np.column_stack([np.sin(bearing_rad), np.cos(bearing_rad)])
    ray, building = outlines.query(shapely.linestrings(np.stack([places[viewer], ends], axis=1)), "intersects")

    pairs, pair_of = np.unique(viewer[ray] * len(outlines) + building, return_inverse=True)
    distance_m = shapely.distance(
        shapely.points(places[pairs // len(outlines)]), outlines.geometries[pairs % len(outlines)]
    )
    order = np.lexsort((distance_m[pair_of], ray))
    nearest = np.unique(pair_of[order][np.unique(ray[order], return_index=True)[1]])
    nearest = nearest[distance_m[nearest] > 0]  # a camera inside a footprint shows none of its walls
    return pairs[nearest] // len(outlines), pairs[nearest] % len(outlines), distance_m[nearest]
