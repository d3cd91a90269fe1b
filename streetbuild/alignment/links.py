"""The visual index: which pixels of an image show which face."""

from dataclasses import dataclass

import numpy as np

from streetbuild.alignment.paper.elevations import assign
from streetbuild.alignment.survey import Survey
from streetbuild.geometry.bearings import bearing_of
from streetbuild.geometry.camera import wrap
from streetbuild.geometry.visibility import FaceViews, Sight
from streetbuild.settings import AlignmentSettings, ViewSettings

_MOST_OBLIQUE_DEG = 70.0
_LEAST_VISIBLE_SHARE = 0.4


@dataclass(frozen=True)
class Links:
    """For one image: the rows of its `FaceViews` that it shows, and their azimuths in the image."""

    view: np.ndarray
    left_rad: np.ndarray
    right_rad: np.ndarray


def link_faces(
    survey: Survey, image: int, sight: Sight, views: FaceViews, alignment: AlignmentSettings, settings: ViewSettings
) -> Links:
    """Every method is asked about the same faces, so that they differ only in their poses and their boxes."""
    useful = (views.angle_deg <= _MOST_OBLIQUE_DEG) & (views.visible_share >= _LEAST_VISIBLE_SHARE)
    chosen = np.flatnonzero(useful | views.clear(settings))
    if alignment.method in ("sequence-aligned", "clip"):
        return projected_links(survey, sight, views, chosen)
    return detected_links(survey, image, sight, views, chosen)


def projected_links(survey: Survey, sight: Sight, views: FaceViews, chosen: np.ndarray) -> Links:
    """With a good pose a face's own corners bound it better than any detection, even between twin houses."""
    faces, face = survey.walls.faces, views.face[chosen]
    ends = (wrap(bearing_of(end[face] - sight.position) - sight.heading_rad) for end in (faces.left, faces.right))
    return Links(chosen, *ends)


def detected_links(survey: Survey, image: int, sight: Sight, views: FaceViews, chosen: np.ndarray) -> Links:
    """The paper's final assignment: each face gets a detected box, or no link."""
    faces, facades = survey.walls.faces, survey.observations[image].facades
    picks = (assign(faces, face, sight.position, sight.heading_rad, facades) for face in views.face[chosen])
    found = {view: box for view, box in zip(chosen, picks, strict=True) if box is not None}
    boxes = facades[list(found.values())]
    return Links(np.array(list(found), int), *(wrap(boxes["azimuth"] + side * boxes["width"]) for side in (-0.5, 0.5)))
