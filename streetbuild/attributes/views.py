"""Rows of the `views` table."""

import numpy as np

from streetbuild.alignment.links import Links
from streetbuild.alignment.survey import Survey
from streetbuild.attributes.ground import GroundPlane
from streetbuild.attributes.readings import Reading
from streetbuild.geometry.camera import Lens, camera_to_world, rays_at
from streetbuild.geometry.visibility import FaceViews, Sight

_SAMPLES = 9
_HIDDEN_TOP_M = 6.0  # stands in for the top of a face that trees hide, so that its crop has a size


def view_rows(
    survey: Survey,
    image: int,
    sight: Sight,
    views: FaceViews,
    links: Links,
    ground: GroundPlane,
    readings: list[Reading],
) -> list[dict[str, object]]:
    faces, observation = survey.walls.faces, survey.observations[image]
    camera = survey.images.iloc[image].to_dict()
    lens, size = Lens.from_row(camera), (observation.width, observation.height)
    to_level = camera_to_world(0, observation.pitch_deg, observation.roll_deg)
    read = {reading.face: reading for reading in readings}
    rows: list[dict[str, object]] = []
    for view, left_rad, right_rad in zip(links.view, links.left_rad, links.right_rad, strict=True):
        face, reading = views.face[view], read.get(views.face[view])
        if reading is None and views.distance_m[view] > 30:
            continue  # far off and unseen; near by, a tree in front does not make the link wrong
        left, right = faces.left[face] - sight.position, faces.right[face] - sight.position
        ground_up_m = reading.ground.value if reading else ground.at((left + right) / 2).value
        top_up_m = ground_up_m + (np.quantile(reading.heights_m("top"), 0.8) if reading else _HIDDEN_TOP_M)

        steps = np.linspace(0, 1, _SAMPLES)
        azimuth = left_rad + steps * ((right_rad - left_rad) % (2 * np.pi))
        range_m = np.hypot(*(left + steps[:, None] * (right - left)).T)
        elevation = np.arctan2(np.array([[top_up_m], [0], [ground_up_m]]), range_m)
        x, y = lens.project(rays_at(azimuth, elevation) @ to_level, *size)
        inside = ((x >= 0) & (x <= size[0]) & (y >= 0) & (y <= size[1])).mean()
        if inside < 0.3:
            continue
        x_left, x_right = (x[1, 0], x[1, -1]) if lens.wraps else np.clip([np.nanmin(x), np.nanmax(x)], 0, size[0])
        rows.append(
            {
                "image_id": camera["image_id"],
                "building_id": survey.building_ids[faces.building[face]],
                "face": survey.walls.face_number[face],
                "x_left": x_left,
                "x_right": x_right,
                "y_top": max(np.nanmin(y), 0),
                "y_bottom": min(np.nanmax(y), size[1]),
                "distance_m": views.distance_m[view],
                "angle_deg": views.angle_deg[view],
                "visible_share": views.visible_share[view],
                "left_east_m": left[0],
                "left_north_m": left[1],
                "right_east_m": right[0],
                "right_north_m": right[1],
                "ground_up_m": ground_up_m,
                "top_up_m": top_up_m,
                "scale_sd": reading.scale_sd if reading else np.nan,
                "ground_sd_m": reading.ground.sd if reading else np.nan,
                "quality": reading.weight * inside * views.visible_share[view] * (1 + reading.foot_seen)
                if reading
                else 0.0,
            }
        )
    return rows
