"""Correcting a block's poses, by whichever method is asked for."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from streetbuild.alignment.priors import priors_of
from streetbuild.alignment.sequence import align_sequences
from streetbuild.alignment.survey import Poses, Survey, survey_of
from streetbuild.geometry.camera import wrap
from streetbuild.perception.observation import Observation
from streetbuild.settings import AlignmentSettings

IMAGE_HALO_M = 45.0
REACH_M = 120.0  # farther walls say nothing about a pose


def align(
    footprints: pd.DataFrame, images: pd.DataFrame, observations: Mapping[str, Observation], settings: AlignmentSettings
) -> pd.DataFrame:
    """`images` with corrected poses. An image with no observation keeps the pose that it was given."""
    given = images.assign(
        given_lon=images["lon"],
        given_lat=images["lat"],
        moved_m=0.0,
        turned_deg=0.0,
        position_sd_m=settings.gps_sd_m,
        position_ambiguous=False,
    )
    survey = survey_of(footprints, given, observations, REACH_M)
    if survey.images.empty:
        return given
    poses = _poses(survey, settings)
    lon, lat = survey.frame.to_lon_lat(poses.position).T
    corrected = survey.images.assign(
        lon=lon,
        lat=lat,
        heading_deg=np.degrees(poses.heading_rad) % 360,
        pitch_deg=[observation.pitch_deg for observation in survey.observations],
        roll_deg=[observation.roll_deg for observation in survey.observations],
        projection=[observation.projection for observation in survey.observations],
        heading_sd_deg=np.degrees(poses.heading_sd_rad),
        camera_height_m=poses.camera_height_m,
        camera_height_sd_m=poses.camera_height_sd_m,
        moved_m=np.hypot(*(poses.position - survey.position).T),
        turned_deg=np.degrees(wrap(poses.heading_rad - survey.heading_rad)),
        position_sd_m=poses.position_sd_m,
        position_ambiguous=poses.ambiguous,
    )
    unobserved = given[~given["image_id"].isin(corrected["image_id"])]
    return pd.concat([corrected, unobserved], ignore_index=True) if len(unobserved) else corrected


def _poses(survey: Survey, settings: AlignmentSettings) -> Poses:
    priors = priors_of(survey, settings)
    if settings.method == "sequence-aligned":
        return align_sequences(survey, priors, settings)
    position, heading_rad = survey.position, survey.heading_rad
    if settings.method in ("group-aligned", "instance-aligned"):
        # Imported here to spare the default method's workers the loading of scikit-learn.
        from streetbuild.alignment.paper.optimise import align_elevations

        position, heading_rad = align_elevations(survey, settings)
    # The paper's methods estimate neither a camera's height nor how sure its position is.
    doubts = priors.camera_height_sd_m, priors.position_sd_m, np.zeros(len(position), bool)
    return Poses(position, heading_rad, np.zeros(len(position)), priors.camera_height_m, *doubts)
