"""The default method: search each image's offset on a grid, agree along drives, then polish."""

import numpy as np

from streetbuild.alignment.drives import choose_offsets
from streetbuild.alignment.matches import EAST, HEADING, HEIGHT, NORTH
from streetbuild.alignment.polish import polish
from streetbuild.alignment.priors import Priors
from streetbuild.alignment.search import grid_steps_m, search
from streetbuild.alignment.survey import Poses, Survey
from streetbuild.settings import AlignmentSettings

_MAP_SD_M = 0.15  # no number of images places a camera better than the footprints that it is placed against


def align_sequences(survey: Survey, priors: Priors, settings: AlignmentSettings) -> Poses:
    steps_m = grid_steps_m(settings.gps_sd_m)
    fits = [search(survey, priors, image, steps_m) for image in range(len(survey.images))]
    choice = choose_offsets(np.stack([fit.log_likelihood for fit in fits]), steps_m, priors)
    heading_rad = np.array([fit.heading_rad[tuple(node)] for fit, node in zip(fits, choice.node, strict=True)])
    state, sd = polish(survey, priors, survey.position + steps_m[choice.node], heading_rad, choice.stays)
    sd_m = np.hypot(sd[:, EAST], sd[:, NORTH])
    sd_m = np.hypot(np.where(choice.ambiguous, np.maximum(sd_m, choice.spread_m), sd_m), _MAP_SD_M)
    # With no heading given and no clear place, any heading would be a guess, and put heights on the wrong houses.
    lost = choice.ambiguous & np.isnan(survey.heading_rad)
    position = np.where(lost[:, None], survey.position, state[:, :2])
    heading_rad = np.where(lost, np.nan, state[:, HEADING])
    # In the wrong place, the heading was fitted to the wrong corners.
    heading_sd_rad = np.where(choice.ambiguous & ~lost, priors.heading_sd_rad, sd[:, HEADING])
    return Poses(position, heading_rad, heading_sd_rad, state[:, HEIGHT], sd[:, HEIGHT], sd_m, choice.ambiguous)
