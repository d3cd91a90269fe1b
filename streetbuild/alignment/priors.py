"""What is believed of each pose before any picture is looked at."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from streetbuild.alignment.survey import Survey
from streetbuild.settings import AlignmentSettings

JITTER_M = 0.3
DRIFT_M_PER_ROOT_M = 0.08
# Time lets GPS error drift too, so a drive that comes back along a street is far from its first pass.
_M_PER_SECOND = 0.5


@dataclass(frozen=True)
class Priors:
    position_sd_m: np.ndarray
    heading_sd_rad: np.ndarray  # infinite where no heading is known
    camera_height_m: np.ndarray
    camera_height_sd_m: np.ndarray
    apart_m: np.ndarray  # between each pair of images along their drive; infinite for different drives


def priors_of(survey: Survey, settings: AlignmentSettings) -> Priors:
    images = survey.images.reindex(columns=["sequence", "captured_at"])
    panorama = np.array([observation.projection == "equirectangular" for observation in survey.observations])
    given_height_m = survey.optional("camera_height_m")
    heading_sd_deg = np.where(survey.optional("heading_from_track") == 1, 6.0, 3.0)

    times = pd.to_datetime(images["captured_at"], utc=True)
    seconds = (times - times.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
    apart_m = np.hypot(
        cdist(survey.position, survey.position), _M_PER_SECOND * np.nan_to_num(seconds - seconds[:, None])
    )
    drive = pd.factorize(images["sequence"], use_na_sentinel=False)[0]
    return Priors(
        # A receiver's own accuracy figure is often hopeful, and footprints have errors too.
        np.clip(np.nan_to_num(survey.optional("accuracy_m"), nan=settings.gps_sd_m), 1.0, 2 * settings.gps_sd_m),
        np.where(np.isnan(survey.heading_rad), np.inf, np.radians(heading_sd_deg)),
        np.where(np.isnan(given_height_m), np.where(panorama, 2.3, 1.6), given_height_m),
        np.where(np.isnan(given_height_m), 0.4, 0.05),
        np.where(drive == drive[:, None], apart_m, np.inf),
    )
