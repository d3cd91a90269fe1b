"""Errors of poses."""

import pandas as pd
from pyproj import Geod

from streetbuild.evaluation.truth import POSE_VALUES
from streetbuild.geometry.camera import wrap


def score_cameras(truth: pd.DataFrame, found: pd.DataFrame) -> dict[str, float]:
    """Over the true cameras that the run has. Both tables are indexed by image_id."""
    found = found.reindex(index=truth.index, columns=["lon", "lat", "given_lon", "given_lat", *POSE_VALUES])
    found = found.astype(float)
    scores = {"n": len(truth), "coverage": found["lon"].notna().mean()}
    for prefix in ("", "given_"):
        ends = truth["lon"], truth["lat"], found[f"{prefix}lon"], found[f"{prefix}lat"]
        error_m = pd.Series(Geod(ellps="WGS84").inv(*(end.to_numpy() for end in ends))[2])
        scores |= {f"{prefix}median_error_m": error_m.median(), f"{prefix}p90_error_m": error_m.quantile(0.9)}
    for name in POSE_VALUES:
        if name in truth and truth[name].notna().any():
            what, _, unit = name.rpartition("_")
            error = found[name] - truth[name]
            scores[f"median_{what}_error_{unit}"] = (wrap(error, 360) if unit == "deg" else error).abs().median()
    return scores
