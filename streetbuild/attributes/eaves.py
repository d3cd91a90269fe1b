"""The top of one face, from all its views."""

from dataclasses import dataclass

import numpy as np

from streetbuild.attributes.estimate import Estimate, agreeing, fuse
from streetbuild.attributes.readings import Reading
from streetbuild.classes import Pixel

HIGHEST_ROOF_M = 9.0  # above its eave
_LEAST_GABLE_M = 0.7
_LEAST_MANSARD_M = 1.5
_LOWEST_EAVE_M = 1.8
_DEEPEST_OVERHANG_M = 1.2
_TALL_M = 13.0
_OVERHANG_SD_M = 0.2
_THIN_RAD = 0.02  # whatever lies between a wall and the sky hides nothing if it is thinner than this


@dataclass(frozen=True)
class WallTop:
    eave: Estimate
    gable_m: float  # how far a gable rises above the eave; 0 where there is none
    under_roof: float  # share of the wall's top with a roof seen over it
    steepness: float  # tangent of the angle at which the eave was seen


def wall_top_of(readings: list[Reading], length_m: float) -> WallTop | None:
    lines = [(*line, reading.weight) for reading in readings if (line := _roofline(reading, length_m)) is not None]
    if not lines:
        return None
    height_m, sd_m, steepness, overhang_m, gable_m, under_roof, quality = np.array(lines).T
    # A glimpse from far down the street is the likeliest to have a taller building behind it.
    sd_m *= np.sqrt(np.maximum(0.5 * quality.max() / quality, 1))

    # An overhang lifts the outline by its depth times the steepness of the view. Views that differ in steepness
    # triangulate it; along one straight drive they do not, and its own apparent thickness has to tell.
    weights = agreeing(height_m - overhang_m * steepness, sd_m)
    guess_m = np.average(overhang_m, weights=weights)
    guess_sd_m = min(_OVERHANG_SD_M, 0.05 + guess_m)
    spread = steepness - np.average(steepness, weights=weights)
    information = weights @ spread**2 + 1 / guess_sd_m**2
    overhang = np.clip((weights @ (spread * height_m) + guess_m / guess_sd_m**2) / information, 0, _DEEPEST_OVERHANG_M)
    eave = fuse(np.column_stack([height_m - overhang * steepness, sd_m]))
    typical = float(np.average(steepness, weights=weights))
    eave = Estimate(eave.value, float(np.hypot(eave.sd, typical / np.sqrt(information))))
    # The taller a building, the likelier that its top storey is an attic or stands back.
    attic_sd_m = np.clip(0.15 * (eave.value - _TALL_M), 0, 1.2)
    eave = Estimate(eave.value, float(np.hypot(eave.sd, attic_sd_m)))
    gable = float(np.average(gable_m, weights=weights))
    return WallTop(eave, gable if gable >= _LEAST_GABLE_M else 0.0, np.average(under_roof, weights=weights), typical)


def _roofline(reading: Reading, length_m: float) -> tuple[float, ...] | None:
    """One view's eave, its doubt, the view's steepness, the overhang that it suggests, a gable, and roof above."""
    profile = reading.profile
    outline_m = reading.heights_m("eave")
    free = np.isin(profile["above_eave"], (Pixel.SKY, Pixel.ROOF, Pixel.CORNICE))
    free |= np.abs(profile["sky"] - profile["eave"]) < _THIN_RAD
    free &= outline_m > _LOWEST_EAVE_M
    if free.sum() < max(4, 0.12 * len(profile)):
        return None
    free = _under_mansard(free, outline_m, reading.heights_m("top"))
    outline_m, along_m = outline_m[free], reading.along_m[free]
    eave_m, gable_m, roughness_m = _level_or_gabled(outline_m, along_m, length_m)
    steepness = max((eave_m + reading.ground.value) / max(reading.depth_m, 1), 0)
    # A cornice stands out about as far as it is high, and both add to how thick it looks.
    overhang_m = max(np.median(outline_m - reading.heights_m("wall_top")[free]), 0) / (1 + steepness)
    sd_m = np.sqrt(
        (reading.ray_sd_m * (1 + steepness**2)) ** 2 * (1 + 10 / free.sum())
        + reading.ground.sd**2
        + roughness_m**2
        + (0.5 * reading.scale_sd * eave_m) ** 2
    ) / np.sqrt(free.mean())
    under_roof = (profile["above_eave"][free] == Pixel.ROOF).mean()
    return eave_m, sd_m, steepness, min(overhang_m, _DEEPEST_OVERHANG_M), gable_m, under_roof


def _under_mansard(free: np.ndarray, outline_m: np.ndarray, top_m: np.ndarray) -> np.ndarray:
    """A mansard is often told from its wall in some columns only. If the others end where it does, they show it too."""
    roofed = free & (top_m - outline_m > _LEAST_MANSARD_M)
    bare = free & ~roofed
    if roofed.sum() < max(4, 0.08 * free.sum()) or not bare.any():
        return free
    return roofed if abs(np.median(top_m[roofed]) - np.median(outline_m[bare])) < _LEAST_MANSARD_M else free


def _level_or_gabled(outline_m: np.ndarray, along_m: np.ndarray, length_m: float) -> tuple[float, float, float]:
    """The eave, the gable's rise and the misfit."""
    level_m = float(np.median(outline_m))
    level_misfit_m = float(np.median(np.abs(outline_m - level_m)))
    inward = 1 - np.abs(2 * along_m / length_m - 1)
    inner, left = inward > np.median(inward), along_m < length_m / 2
    # An error of heading tilts a level line, so a gable has to show both of its slopes.
    if level_misfit_m > 0.08 and inner.any() and np.ptp(inward) > 0.3 and 0.15 < left.mean() < 0.85:
        rise_m = np.median(outline_m[inner]) - np.median(outline_m[~inner])
        rise_m /= np.median(inward[inner]) - np.median(inward[~inner])
        eave_m = float(np.median(outline_m - rise_m * inward))
        misfit_m = np.abs(outline_m - eave_m - rise_m * inward)
        fits = max(np.median(misfit_m[left]), np.median(misfit_m[~left])) < 0.7 * level_misfit_m
        if fits and _LEAST_GABLE_M <= rise_m <= min(length_m, HIGHEST_ROOF_M) and eave_m > _LOWEST_EAVE_M:
            return eave_m, float(rise_m), 1.5 * float(np.median(misfit_m))
    return level_m, 0.0, level_misfit_m
