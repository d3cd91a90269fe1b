"""Step 6: moving each image so that its elevations' rays meet the map's faces."""

import numpy as np
from scipy.optimize import Bounds, basinhopping

from streetbuild.alignment.paper.elevations import find_elevations
from streetbuild.alignment.paper.groups import group_elevations
from streetbuild.alignment.paper.objective import Objective
from streetbuild.alignment.survey import Survey
from streetbuild.settings import AlignmentSettings

_BOUND_DEG = 5.0
_HOPS = 20
_TOLERANCE = 1e-3


def align_elevations(survey: Survey, settings: AlignmentSettings) -> tuple[np.ndarray, np.ndarray]:
    """Positions and headings, by `group-aligned` or `instance-aligned`. An image with no elevation stays as it is."""
    elevations, exposed = find_elevations(survey)
    if not len(elevations.image):
        return survey.position, survey.heading_rad
    alone = np.arange(len(elevations.image))
    group = group_elevations(elevations, survey.observations) if settings.method == "group-aligned" else alone

    movable = np.bincount(elevations.image, minlength=len(survey.images)) > 0
    limits = np.outer(movable, [settings.paper_bound_m, settings.paper_bound_m, _BOUND_DEG]).ravel()
    best = basinhopping(
        Objective(survey, elevations, exposed, group),
        np.zeros_like(limits),
        niter=_HOPS,
        minimizer_kwargs={"method": "L-BFGS-B", "jac": True, "bounds": Bounds(-limits, limits), "tol": _TOLERANCE},
        rng=0,
    )
    shifts = best.x.reshape(-1, 3)
    return survey.position + shifts[:, :2], survey.heading_rad + np.radians(shifts[:, 2])
