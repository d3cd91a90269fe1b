"""The top of the roof, which stands behind the wall's plane."""

from dataclasses import dataclass

import numpy as np
import shapely

from streetbuild.alignment.survey import Survey
from streetbuild.attributes.eaves import HIGHEST_ROOF_M, WallTop
from streetbuild.attributes.estimate import Estimate, agreeing, fuse
from streetbuild.attributes.readings import Reading
from streetbuild.classes import Pixel
from streetbuild.geometry.bearings import bearing_of, column_of
from streetbuild.perception.observation import COLUMNS

_FARTHEST_RIDGE_M = 7.0
_MANSARD_RISE = Estimate(3.3, 0.7)
_USUAL_PITCH, _STEEPEST_PITCH = 0.75, 1.1  # of a plain roof
_FLAT_RISE_M = 0.6
_SLIVER_M = 0.3
_LEAST_SLANT = 0.35


@dataclass(frozen=True)
class Roof:
    rise: Estimate | None  # above the eave; None where the roof is hidden from every camera
    most_rise_m: float  # any higher, and it would have shown against the sky
    close: bool = False  # seen only from so near that no plain roof would show


def roof_of(survey: Survey, front: int, tops: dict[int, WallTop], readings: list[Reading]) -> Roof:
    """`front` is the building's street face, and `tops` holds each of its faces whose top was seen."""
    eave_m, roof_shows = tops[front].eave.value, tops[front].under_roof > 0.5
    half_depth_m = min(_depth_m(survey, front) / 2, _FARTHEST_RIDGE_M)
    ridge = _outline_over(survey, front, half_depth_m, readings)
    skies_m = np.sort((ridge[:, 1] + ridge[:, 2] - 0.2)[np.isfinite(ridge[:, 1])])
    # Among many views, one may have a gap of sky where the network missed the roof.
    most_rise_m = float(np.append(skies_m, np.inf)[1 if len(skies_m) > 4 else 0] - eave_m)

    rises = [
        Estimate(top.eave.value + top.gable_m - eave_m, float(np.hypot(top.eave.sd, 0.1 * top.gable_m)))
        for top in tops.values()
        if top.gable_m and abs(top.eave.value - eave_m) < 1 + 0.3 * top.gable_m
    ]
    seen = ridge[ridge[:, 0] > eave_m]
    # One view in many that shows a roof is a misreading, unless it is also the least steep.
    if len(seen) > 1 or (len(seen) and (len(ridge) <= 4 or seen[0, 3] < 0.6)):
        rise = _triangulated(seen[:, 0] - eave_m, seen[:, 2], seen[:, 3], 0.25 * half_depth_m)
        mansard = _mansard(rise.value, float(np.median(seen[:, 3])), half_depth_m)
        pitch = rise.value / max(half_depth_m, 1)
        too_steep = pitch > _STEEPEST_PITCH
        # From one side of a street, a steep roof and a mansard have the same outline.
        doubt_m = np.interp(pitch, (_USUAL_PITCH, 1.0), (0, 0.85)) * (rise.value - mansard.value)
        rise = mansard if too_steep else Estimate(rise.value, float(np.hypot(rise.sd, doubt_m)))
        # A mansard would show over the eave. Without that, so high a roof is another building's.
        if (roof_shows or not too_steep) and rise.value < min(most_rise_m + 0.3, HIGHEST_ROOF_M):
            rises.append(rise)
    if rises:
        return Roof(fuse(rises), most_rise_m)

    # A sliver of roof along the whole eave, seen from afar, is a low pitch that just reaches the line of sight.
    if roof_shows and tops[front].steepness < 0.6 and _FLAT_RISE_M < most_rise_m < half_depth_m:
        return Roof(Estimate(0.85 * most_rise_m, 0.3 * most_rise_m), most_rise_m)

    # A pitched roof shows a gable or a hip, so two level walls at right angles under open sky mean a flat one.
    along = survey.walls.faces.along
    level_side = not roof_shows and any(
        abs(along[face] @ along[front]) < 0.5
        and top.under_roof < 0.2
        and top.steepness < 0.6
        and top.eave.sd < 0.5
        and abs(top.eave.value - eave_m) < 0.7
        for face, top in tops.items()
    )
    if most_rise_m < _FLAT_RISE_M or level_side:
        return Roof(Estimate(0.0, 0.1), most_rise_m)
    return Roof(None, most_rise_m, tops[front].steepness > _STEEPEST_PITCH and most_rise_m > half_depth_m)


def _mansard(rise_m: float, steepness: float, setback_m: float) -> Estimate:
    """An outline too high for a ridge `setback_m` back is a mansard's brink: a storey up, somewhere along that ray."""
    on_wall_m = rise_m - steepness * setback_m
    return Estimate(float(np.clip(_MANSARD_RISE.value, on_wall_m + 0.3 * steepness, rise_m)), _MANSARD_RISE.sd)


def _depth_m(survey: Survey, face: int) -> float:
    """How far the footprint runs back from the middle of a face."""
    faces = survey.walls.faces
    inward = faces.middle[face] - faces.outward[face] * np.array([[-1], [4 * _FARTHEST_RIDGE_M]])
    crossing = shapely.get_parts(shapely.intersection(shapely.LineString(inward), survey.shapes[faces.building[face]]))
    return float(max(shapely.length(crossing), default=0.0))


def _outline_over(survey: Survey, face: int, setback_m: float, readings: list[Reading]) -> np.ndarray:
    """For each image: the heights of the roof's top and of the sky over points behind a face, their doubt, and the
    steepness of the view. The roof's is NaN where no roof shows there."""
    faces = survey.walls.faces
    spread = np.linspace(-0.15, 0.15, 7)[:, None] * (faces.right[face] - faces.left[face])
    points = faces.middle[face] - setback_m * faces.outward[face] + spread
    rows = {}
    for reading in sorted(readings, key=lambda reading: (reading.face == face, reading.weight)):
        offset = points - survey.position[reading.image]
        azimuth = bearing_of(offset) - survey.heading_rad[reading.image]
        columns = survey.observations[reading.image].profile[column_of(azimuth, COLUMNS)]
        range_m = np.hypot(*offset.T)
        # A sliver over a steep view is a coping or a gutter, which would read as a tall roof far behind it.
        steepness = np.tan(columns["eave"])
        thickness_m = (np.tan(columns["top"]) - steepness) * np.maximum(range_m - setback_m, 1)
        thick = thickness_m > np.maximum(_SLIVER_M * np.minimum(steepness / 0.25, 1 + steepness**2), 0.08)
        # Looking along a terrace, the roofs in line with this one are its neighbours'.
        grazing = np.abs(offset @ faces.outward[face]) < _LEAST_SLANT * range_m
        roofed = thick & ~(grazing & (reading.face == face)) & np.isin(columns["above_top"], (Pixel.SKY, Pixel.WALL))
        # The lower readings, since a chimney or a tree can only add to an outline.
        roof_m = np.sort((range_m * np.tan(columns["top"]))[roofed])[roofed.sum() // 3] if roofed.sum() >= 4 else np.nan
        sky_m = np.sort(range_m * np.tan(columns["sky"]))[2]
        across_m = max(abs(offset[3] @ faces.outward[face]), 0.5 * range_m[3])
        sd_m = np.hypot(0.1 + 0.006 * range_m[3], reading.ground.sd)
        rows[reading.image] = roof_m - reading.ground.value, sky_m - reading.ground.value, sd_m, roof_m / across_m
    return np.array(list(rows.values())).reshape(-1, 4)


def _triangulated(rise_m: np.ndarray, sd_m: np.ndarray, steepness: np.ndarray, setback_sd_m: float) -> Estimate:
    """A ridge that is nearer than supposed reads high by that distance times each view's steepness."""
    weights = agreeing(rise_m, sd_m)
    typical = np.average(steepness, weights=weights)
    spread = steepness - typical
    information = weights @ spread**2 + 1 / setback_sd_m**2
    rise = fuse(np.column_stack([rise_m - steepness * (weights @ (spread * rise_m)) / information, sd_m]))
    return Estimate(max(rise.value, 0), float(np.hypot(rise.sd, 0.5 * typical / np.sqrt(information))))
