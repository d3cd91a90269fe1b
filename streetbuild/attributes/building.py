"""All that the rays say of one building."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from streetbuild.alignment.survey import Survey
from streetbuild.attributes.eaves import wall_top_of
from streetbuild.attributes.estimate import Estimate, weighted_quantile
from streetbuild.attributes.readings import Reading
from streetbuild.attributes.ridges import Roof, roof_of
from streetbuild.attributes.sills import sills_of
from streetbuild.attributes.storeys import rows_of

_WIDE_COLUMNS = 15
_BEST_VIEWS = 12  # of each face; more add time and no accuracy


@dataclass(frozen=True)
class Building:
    front: int  # the street face
    images: frozenset[int]
    scale_sd: float
    assumed_lens: bool  # in its best view
    ambiguous: bool
    range_m: float  # in its best view
    eave: Estimate | None
    roof: Roof | None
    sills: list[tuple[float, float, float]]
    window_rows: np.ndarray


def measure_building(survey: Survey, readings: list[Reading], ambiguous: np.ndarray) -> Building:
    """`ambiguous` says of each image whether its place is in doubt."""
    by_face: dict[int, list[Reading]] = defaultdict(list)
    for reading in sorted(readings, key=lambda reading: -reading.weight):
        if len(by_face[reading.face]) < _BEST_VIEWS:
            by_face[reading.face].append(reading)
    faces = sorted(by_face, key=lambda face: -sum(reading.weight**2 for reading in by_face[face]))
    lengths_m = survey.walls.faces.length_m
    tops = {face: top for face in faces if (top := wall_top_of(by_face[face], lengths_m[face]))}
    # The street face's top, unless it is a sliver in every view and another face is better seen.
    wide = (face for face in tops if max(len(reading.profile) for reading in by_face[face]) >= _WIDE_COLUMNS)
    topped = next(wide, next(iter(tops), None))
    front = by_face[faces[0]]
    weights = np.array([reading.weight for reading in front])
    return Building(
        faces[0],
        frozenset(reading.image for reading in readings),
        weighted_quantile(np.array([reading.scale_sd for reading in front]), weights),
        front[0].assumed_lens,
        bool(np.average(ambiguous[[reading.image for reading in front]], weights=weights) > 0.5),
        float(np.median(front[0].range_m)),
        tops[topped].eave if topped is not None else None,
        roof_of(survey, topped, tops, readings) if topped is not None else None,
        [sill for face in faces for sill in sills_of(by_face[face])],
        rows_of(front),
    )
