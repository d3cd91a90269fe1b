"""The paper's views, and the elevations in them: the detected facades that lie within a face's view window."""

from dataclasses import dataclass

import numpy as np

from streetbuild.alignment.survey import Survey
from streetbuild.geometry.bearings import bearing_of, direction_of
from streetbuild.geometry.faces import Segments
from streetbuild.geometry.visibility import face_views
from streetbuild.settings import ViewSettings

NEAR_M = 30.0
MARGIN = 1.0  # face widths added to each side of a view window


@dataclass(frozen=True)
class Elevations:
    """A row for each box in each view. Windows overlap, so one detection is an elevation of several faces."""

    image: np.ndarray
    face: np.ndarray  # that the view is meant to show
    detection: np.ndarray  # among its image's facades
    azimuth_rad: np.ndarray  # of the ray through the box's centre, in the image's own frame


def boxes_in_window(
    faces: Segments, face: int, position: np.ndarray, heading_rad: float, facades: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The detections that lie wholly in a face's window, and their centres on its plane, in metres from its left end.

    The paper's boxes are drawn in rectified views, so a centre is halfway along the wall and not halfway in angle.
    """
    rays = direction_of(heading_rad + facades["azimuth"][:, None] + np.outer(facades["width"], [-0.5, 0.5]))
    offset = position - faces.left[face]
    slant = -rays @ faces.outward[face]
    range_m = (offset @ faces.outward[face]) / np.where(slant > 0, slant, np.nan)
    ends_m = offset @ faces.along[face] + range_m * (rays @ faces.along[face])
    reach_m = (0.5 + MARGIN) * faces.length_m[face]
    inside = np.flatnonzero((np.abs(ends_m - faces.length_m[face] / 2) <= reach_m).all(axis=1))
    return inside, ends_m[inside].mean(axis=1)


def find_elevations(survey: Survey) -> tuple[Elevations, np.ndarray]:
    """Steps 1 to 3, from the given poses: the elevations, and the faces that some image has a clear view of."""
    faces, quality = survey.walls.faces, ViewSettings()
    rows: list[tuple[int, int, int, float]] = []
    exposed: set[int] = set()
    for image in np.flatnonzero(np.isfinite(survey.heading_rad)).tolist():
        position, heading_rad = survey.position[image], survey.heading_rad[image]
        views = face_views(survey.walls, survey.sight(image), NEAR_M)
        for face in views.face[views.clear(quality)].tolist():
            exposed.add(face)
            boxes, centre_m = boxes_in_window(faces, face, position, heading_rad, survey.observations[image].facades)
            azimuth_rad = bearing_of(faces.left[face] + np.outer(centre_m, faces.along[face]) - position) - heading_rad
            rows += [(image, face, box, azimuth) for box, azimuth in zip(boxes, azimuth_rad, strict=True)]
    table = np.array(rows, float).reshape(-1, 4)
    indices = table[:, :3].astype(int).T
    return Elevations(indices[0], indices[1], indices[2], table[:, 3]), np.array(sorted(exposed), int)


def assign(faces: Segments, face: int, position: np.ndarray, heading_rad: float, facades: np.ndarray) -> int | None:
    """Step 7: of the detections whose ray meets the face, the one whose ray passes closest to its middle."""
    boxes, centre_m = boxes_in_window(faces, face, position, heading_rad, facades)
    off_middle_m = np.abs(centre_m - faces.length_m[face] / 2)
    meets = off_middle_m <= faces.length_m[face] / 2
    if not meets.any():
        return None
    range_m = np.hypot(*(faces.left[face] + np.outer(centre_m, faces.along[face]) - position).T)
    # A ray passes the middle at this ratio times the camera's distance from the plane, which all rays share.
    return int(boxes[meets][np.argmin((off_middle_m / range_m)[meets])])
