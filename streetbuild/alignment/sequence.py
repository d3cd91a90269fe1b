"""The default method: search each image's offset on a grid, agree along drives, then polish."""

import numpy as np

from streetbuild.alignment.drives import choose_offsets
from streetbuild.alignment.matches import HEADING, HEIGHT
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
    state, sd_m = polish(survey, priors, survey.position + steps_m[choice.node], heading_rad)
    sd_m = np.hypot(np.where(choice.ambiguous, np.maximum(sd_m, choice.spread_m), sd_m), _MAP_SD_M)
    # With no heading given and no clear place, any heading would be a guess, and put heights on the wrong houses.
    lost = choice.ambiguous & np.isnan(survey.heading_rad)
    position = np.where(lost[:, None], survey.position, state[:, :2])
    return Poses(position, np.where(lost, np.nan, state[:, HEADING]), state[:, HEIGHT], sd_m, choice.ambiguous)
