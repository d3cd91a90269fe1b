"""Measuring a block's buildings from aligned cameras."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from streetbuild.alignment.links import link_faces
from streetbuild.alignment.survey import Survey, survey_of
from streetbuild.attributes.building import Building, measure_building
from streetbuild.attributes.estimate import Z_90, Estimate
from streetbuild.attributes.readings import Reading, ground_of, read_faces
from streetbuild.attributes.terraces import attached_to, heights_of
from streetbuild.attributes.views import view_rows
from streetbuild.columns import VIEWS
from streetbuild.geometry.visibility import face_views
from streetbuild.perception.observation import Observation
from streetbuild.settings import AlignmentSettings, ViewSettings

# Raise this whenever the same observations would give other poses or attributes, so that stored ones are made again.
VERSION = 1
_FOOT_SD_M = 0.05
# A low plinth that looks like the pavement misleads every view alike, and only ever shortens a length.
_MISSED_PLINTH_SD_M, _PLINTH_M = 0.13, 0.15
_NEIGHBOURS_M = 25.0
_OCCLUDED_WITHIN_M = 50.0
_EVIDENCE = ("shop_share", "open_level_share", "base_m", "sunken_window_m", "attached", "area_m2", "narrow_side_m")
_LENGTHS = ("height_m", "eave_height_m", "first_floor_height_m")
# This share of the eave's modelled doubt holds 90% of the truths on simulated streets. The others are left as modelled.
_CALIBRATION = {"height_m": 1.0, "eave_height_m": 0.65, "first_floor_height_m": 1.0}
_COLUMNS = (
    *("building_id", "status", "n_views", "position_ambiguous", "storeys", "storeys_confidence", *_EVIDENCE),
    *(f"{name}{part}" for name in _LENGTHS for part in ("", "_low", "_high", "_source")),
)


@dataclass(frozen=True)
class Measured:
    buildings: pd.DataFrame
    views: pd.DataFrame


def measure(
    footprints: pd.DataFrame,
    owned_ids: Collection[str],
    cameras: pd.DataFrame,
    observations: Mapping[str, Observation],
    alignment: AlignmentSettings,
    views: ViewSettings,
) -> Measured:
    """A row for each owned building, and its views. Other footprints hide walls and lend their roofs."""
    survey = survey_of(footprints, cameras[cameras["heading_deg"].notna()], observations, views.max_distance_m)
    owned = np.flatnonzero(pd.Index(survey.building_ids).isin(list(owned_ids)))
    if survey.images.empty:
        rows = [{"building_id": name, "status": "no_imagery", "n_views": 0} for name in survey.building_ids[owned]]
        return Measured(pd.DataFrame(rows, columns=_COLUMNS), _ranked([]))

    tree = shapely.STRtree(survey.shapes)
    wanted = np.unique(tree.query(survey.shapes[owned], "dwithin", _NEIGHBOURS_M)[1])
    ground_m = footprints.set_index("building_id").reindex(index=survey.building_ids, columns=["ground_elevation_m"])
    ground_m = ground_m.to_numpy(float, na_value=np.nan).ravel()
    readings, links = _read_images(survey, wanted, owned, ground_m, alignment, views)
    ambiguous = survey.optional("position_ambiguous") == 1
    buildings = {index: measure_building(survey, seen, ambiguous) for index, seen in readings.items()}
    attached = attached_to(tree)
    heights = heights_of(buildings, attached)

    cameras_near = shapely.STRtree(shapely.points(survey.position))
    passed = set(owned[cameras_near.query(survey.shapes[owned], "dwithin", _OCCLUDED_WITHIN_M)[0]])
    rows = []
    for index in owned.tolist():
        row = {"building_id": survey.building_ids[index], "n_views": 0}
        if index in buildings:
            row |= _attributes(buildings[index], heights.get(index), bool(attached[index])) | _shape(
                survey.shapes[index], len(attached[index])
            )
        rows.append(row | {"status": "seen" if index in buildings else "occluded" if index in passed else "no_imagery"})
    return Measured(pd.DataFrame(rows, columns=_COLUMNS), _ranked(links))


def _read_images(
    survey: Survey,
    wanted: np.ndarray,
    owned: np.ndarray,
    ground_m: np.ndarray,
    alignment: AlignmentSettings,
    settings: ViewSettings,
) -> tuple[dict[int, list[Reading]], list[dict[str, object]]]:
    building_of = survey.walls.faces.building
    road_m, position_sd_m = survey.optional("ground_elevation_m"), survey.optional("position_sd_m")
    readings, links = defaultdict(list), []
    for image in range(len(survey.images)):
        sight = survey.sight(image)
        views = face_views(survey.walls, sight, settings.max_distance_m)
        # Up to a gentle slope's worth, a difference in level is the terrain's; beyond that, an overpass or a tunnel.
        allowed_m = settings.max_level_gap_m + 0.1 * np.maximum(views.distance_m - 20, 0)
        off_level = np.abs(ground_m[building_of[views.face]] - road_m[image]) > allowed_m
        views = views.only(np.isin(building_of[views.face], wanted) & ~off_level)
        if not len(views.face):
            continue
        ground = ground_of(survey, image, sight)
        seen = read_faces(survey, image, sight, views, ground, position_sd_m[image])
        for reading in seen:
            readings[int(building_of[reading.face])].append(reading)
        views = views.only(np.isin(building_of[views.face], owned))
        links += view_rows(
            survey, image, sight, views, link_faces(survey, image, sight, views, alignment, settings), ground, seen
        )
    return readings, links


def _attributes(building: Building, height: Estimate | None, attached: bool) -> dict[str, object]:
    row: dict[str, object] = {
        "n_views": len(building.images),
        "position_ambiguous": building.ambiguous,
        **building.evidence,
    }
    neighbour_sd = building.ambiguous * (0.15 if attached else 0.05)
    foot_sd_m = _FOOT_SD_M if building.evidence["base_m"] > _PLINTH_M else _MISSED_PLINTH_SD_M
    for name, estimate in zip(_LENGTHS, (height, building.eave, building.floor), strict=True):
        if estimate is not None:
            # An error of pose or footprint stretches every view alike, and an ambiguous pose may show the neighbour.
            stretch_m = estimate.value * np.hypot(building.scale_sd, neighbour_sd)
            sd_m = _CALIBRATION[name] * math.hypot(estimate.sd, stretch_m)
            below_m, above_m = Z_90 * np.hypot(sd_m, (_FOOT_SD_M, foot_sd_m))
            row[name], row[f"{name}_source"] = estimate.value, "imagery"
            row[f"{name}_low"], row[f"{name}_high"] = max(estimate.value - below_m, 0), estimate.value + above_m
    if building.storeys:
        row["storeys"] = building.storeys[0]
        row["storeys_confidence"] = building.storeys[1] * (0.7 if building.ambiguous else 1)
    return row


def _shape(footprint: shapely.Geometry, attached: int) -> dict[str, object]:
    corners = shapely.get_coordinates(shapely.oriented_envelope(footprint))
    return {
        "attached": attached,
        "area_m2": footprint.area,
        "narrow_side_m": np.hypot(*np.diff(corners, axis=0).T).min(),
    }


def _ranked(links: list[dict[str, object]]) -> pd.DataFrame:
    names = [column.name for column in VIEWS]
    views = pd.DataFrame(links, columns=[*names, "quality"])
    views = views.sort_values(["building_id", "quality", "image_id"], ascending=[True, False, True], ignore_index=True)
    return views.assign(rank=views.groupby("building_id").cumcount())[names]
