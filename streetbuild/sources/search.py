"""Listing every frame in an area from services that cap each search without saying so."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import shapely

from streetbuild.io import storage
from streetbuild.sources.provider import Box, Frame, Provider, Skipped
from streetbuild.sources.service import ServiceError

CELL_DEG = 0.008  # Mapillary refuses a box of 0.01 degrees
SMALLEST_BOX_DEG = 2e-5
# A server that fails on a box this small is down, not overloaded.
SMALLEST_FAILING_BOX_DEG = 1e-3

type Found = list[Frame | Skipped]


def cells(area: shapely.Geometry) -> Iterator[Box]:
    """The parts of the area in each cell of a grid that is fixed to the globe."""
    west, south, east, north = (edge / CELL_DEG for edge in area.bounds)
    for row in range(math.floor(south), math.ceil(north)):
        band = shapely.clip_by_rect(area, -180, row * CELL_DEG, 180, (row + 1) * CELL_DEG)
        for column in range(math.floor(west), math.ceil(east)):
            part = shapely.clip_by_rect(band, column * CELL_DEG, -90, (column + 1) * CELL_DEG, 90)
            if part.area > 1e-14:
                yield tuple(np.round(part.bounds, 7).tolist())


def search(provider: Provider, box: Box, remembered_in: str) -> Found:
    """All that a box holds. A complete answer is kept in the folder `remembered_in`, and not asked for again."""
    key = hashlib.blake2b(repr((provider.url, box)).encode(), digest_size=12).hexdigest()
    path = storage.join(remembered_in, f"{key}.json")
    if storage.exists(path):
        return [
            Frame(**entry) if isinstance(entry, dict) else Skipped(*entry)
            for entry in json.loads(storage.read_bytes(path))
        ]
    # A frame on the line between two boxes is in both.
    found = list({_id_of(entry): _checked(entry) for entry in _split_until_whole(provider, box)}.values())
    found = [entry for entry in found if isinstance(entry, Skipped) or _owns(box, entry)]
    storage.write_bytes(
        path, json.dumps([asdict(entry) if isinstance(entry, Frame) else entry for entry in found]).encode()
    )
    return found


def _split_until_whole(provider: Provider, box: Box) -> Found:
    west, south, east, north = box
    size_deg = max(east - west, north - south)
    try:
        found, maybe_more = provider.search(box)
    except ServiceError as error:
        if not error.overloaded or size_deg <= SMALLEST_FAILING_BOX_DEG:
            raise
        found, maybe_more = [], True
    if not maybe_more:
        return found
    if size_deg <= SMALLEST_BOX_DEG:
        return [*found, Skipped(f"{west:.6f},{south:.6f}", f"{provider.name} has more frames here than it will list")]
    if east - west >= north - south:
        halves = (west, south, (west + east) / 2, north), ((west + east) / 2, south, east, north)
    else:
        halves = (west, south, east, (south + north) / 2), (west, (south + north) / 2, east, north)
    return [entry for half in halves for entry in _split_until_whole(provider, half)]


def _owns(box: Box, frame: Frame) -> bool:
    """A frame on the east or north edge is the next cell's."""
    return frame.lon != box[2] and frame.lat != box[3]


def _id_of(entry: Frame | Skipped) -> str:
    return entry.image_id if isinstance(entry, Frame) else entry.item


def _checked(entry: Frame | Skipped) -> Frame | Skipped:
    if isinstance(entry, Skipped):
        return entry
    if not re.fullmatch(r"[\w-]{1,100}", entry.image_id, re.ASCII):
        return Skipped(entry.image_id[:100], "its id cannot be a file's name")
    if math.isnan(entry.lon + entry.lat):
        return Skipped(entry.image_id, "no position")
    if abs(entry.pitch_deg) > 60 or abs(entry.roll_deg) > 60:
        return Skipped(entry.image_id, "tilted by more than 60 degrees")
    return entry
