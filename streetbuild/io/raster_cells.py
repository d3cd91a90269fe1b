"""Which cells of a grid a polygon covers or touches, for many polygons at once."""

from typing import NamedTuple

import numpy as np
import shapely

# A wall that lies on a cell's edge touches the cells on both sides, whatever reprojection did to its last digits.
TOUCH_CELLS = 1e-3


class Cells(NamedTuple):
    owner: np.ndarray
    row: np.ndarray
    column: np.ndarray


def cells_under(polygons: np.ndarray) -> Cells:
    """Every cell that meets each polygon, once. The polygons' x is in columns and their y in rows."""
    parts, part_owner = shapely.get_parts(polygons, return_index=True)
    rings, ring_part = shapely.get_rings(parts, return_index=True)
    corners, corner_ring = shapely.get_coordinates(rings, return_index=True)
    edges = np.flatnonzero(corner_ring[:-1] == corner_ring[1:])
    (x0, y0), (x1, y1) = corners[edges].T, corners[edges + 1].T
    top, bottom = np.minimum(y0, y1), np.maximum(y0, y1)

    edge, row = _spread(np.floor(top - TOUCH_CELLS), np.floor(bottom + TOUCH_CELLS))
    owner = part_owner[ring_part[corner_ring[edges]]][edge]
    x0, y0, x1, y1, top, bottom = (values[edge] for values in (x0, y0, x1, y1, top, bottom))
    level = y0 == y1
    slope = (x1 - x0) / np.where(level, 1, y1 - y0)
    enters = x0 + slope * (np.clip(row - TOUCH_CELLS, top, bottom) - y0)
    leaves = np.where(level, x1, x0 + slope * (np.clip(row + 1 + TOUCH_CELLS, top, bottom) - y0))

    # The outline crosses each row's centre line an even number of times; the inside lies between pairs of crossings.
    crosses = np.flatnonzero((top <= row + 0.5) & (row + 0.5 < bottom))
    crossing = (x0 + slope * (row + 0.5 - y0))[crosses]
    order = np.lexsort((crossing, row[crosses], owner[crosses]))
    crossing, inside = crossing[order], crosses[order][::2]

    return _union_of_spans(
        np.concatenate([owner, owner[inside]]),
        np.concatenate([row, row[inside]]),
        np.floor(np.concatenate([np.minimum(enters, leaves) - TOUCH_CELLS, crossing[::2]])).astype(np.int64),
        np.floor(np.concatenate([np.maximum(enters, leaves) + TOUCH_CELLS, crossing[1::2]])).astype(np.int64),
    )


def _union_of_spans(owner: np.ndarray, row: np.ndarray, first: np.ndarray, last: np.ndarray) -> Cells:
    order = np.lexsort((first, row, owner))
    owner, row, first, last = owner[order], row[order], first[order], last[order]
    # Laying the rows end to end lets one running maximum trim every overlap.
    new_row = np.concatenate([[False], (np.diff(owner) != 0) | (np.diff(row) != 0)])
    shift = np.cumsum(new_row) * (last.max() - first.min() + 2)
    first[1:] = np.maximum(first[1:], np.maximum.accumulate(last + shift)[:-1] + 1 - shift[1:])
    span, column = _spread(first, last)
    return Cells(owner[span], row[span], column)


def _spread(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every whole number from `first` to `last`, with the index of the pair that it came from."""
    counts = np.maximum(last - first + 1, 0).astype(np.int64)
    pair = np.repeat(np.arange(len(counts)), counts)
    return pair, np.arange(len(pair)) + (first.astype(np.int64) - (np.cumsum(counts) - counts))[pair]
