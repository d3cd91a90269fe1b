"""The visual index: which pixels of an image show which face."""

from dataclasses import dataclass

import numpy as np

from streetbuild.alignment.survey import Survey
from streetbuild.geometry.camera import wrap
from streetbuild.geometry.visibility import FaceViews, Sight, bearing_of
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
    """With a good pose a face's own corners bound it better than any detection, even between twin houses."""
    useful = (views.angle_deg <= _MOST_OBLIQUE_DEG) & (views.visible_share >= _LEAST_VISIBLE_SHARE)
    return projected_links(survey, sight, views, np.flatnonzero(useful | views.clear(settings)))


def projected_links(survey: Survey, sight: Sight, views: FaceViews, chosen: np.ndarray) -> Links:
    faces, face = survey.walls.faces, views.face[chosen]
    ends = (wrap(bearing_of(end[face] - sight.position) - sight.heading_rad) for end in (faces.left, faces.right))
    return Links(chosen, *ends)
