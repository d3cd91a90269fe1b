"""Measuring a block's buildings from aligned cameras."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from streetbuild.alignment.links import link_faces
from streetbuild.alignment.survey import Survey, survey_of
from streetbuild.attributes.building import Building, measure_building
from streetbuild.attributes.estimate import Estimate
from streetbuild.attributes.readings import ASSUMED_FOCAL_SD, Reading, ground_of, read_faces
from streetbuild.attributes.terraces import attached_to, heights_of
from streetbuild.attributes.views import view_rows
from streetbuild.columns import VIEWS
from streetbuild.geometry.visibility import face_views
from streetbuild.perception.observation import Observation
from streetbuild.settings import AlignmentSettings, ViewSettings

# Raise this whenever the same observations would give other poses or attributes, so that stored ones are made again.
VERSION = 2
_NEIGHBOURS_M = 25.0
_OCCLUDED_WITHIN_M = 50.0
# This share of the eave's modelled doubt holds 90% of the truths on simulated streets.
_EAVE_CALIBRATION = 0.65
# The reader learnt to correct smaller errors of scale than an assumed focal length makes, so half of that one stays.
_UNCORRECTED_LENS_SD = ASSUMED_FOCAL_SD / 2
_EASILY_MISTAKEN_SD, _MISTAKEN_SD = 0.15, 0.05  # for a neighbour in a terrace or far off, and for any other
_FAR_M = 35.0  # where a wrong heading moves a line of sight by a house's width
_MISTAKABLE_M = 10.0  # from close by, no pose is so wrong as to show a neighbour that is farther off
_COLUMNS = (
    *("building_id", "status", "n_views", "position_ambiguous", "attached", "narrow_side_m", "long_side_m"),
    *("sills", "window_rows"),
    *("height_m", "height_m_sd", "eave_height_m", "eave_height_m_sd", "scale_sd", "lens_sd", "identity_sd"),
)
VIEW_COLUMNS = (*(column.name for column in VIEWS), "quality", "scale_sd", "ground_sd_m")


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
    """What rays say of each owned building, and its views. Other footprints hide walls and lend their roofs."""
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
            row |= _attributes(buildings[index], heights.get(index), len(attached[index]), survey.shapes[index])
            row["identity_sd"] = _identity_sd(buildings[index], bool(attached[index]), survey.shapes[index], tree)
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
    road_m = survey.optional("ground_elevation_m")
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
        seen = read_faces(survey, image, sight, views, ground)
        for reading in seen:
            readings[int(building_of[reading.face])].append(reading)
        views = views.only(np.isin(building_of[views.face], owned))
        links += view_rows(
            survey, image, sight, views, link_faces(survey, image, sight, views, alignment, settings), ground, seen
        )
    return readings, links


def _attributes(
    building: Building, height: Estimate | None, attached: int, footprint: shapely.Geometry
) -> dict[str, object]:
    sides_m = np.hypot(*np.diff(shapely.get_coordinates(shapely.oriented_envelope(footprint)), axis=0).T)
    row: dict[str, object] = {
        "n_views": len(building.images),
        "position_ambiguous": building.ambiguous,
        "attached": attached,
        "narrow_side_m": sides_m.min(),
        "long_side_m": sides_m.max(),
        "sills": np.ravel(building.sills),
        "window_rows": building.window_rows.ravel(),
        "scale_sd": building.scale_sd,
        "lens_sd": building.assumed_lens * _UNCORRECTED_LENS_SD,
    }
    if height:
        row["height_m"], row["height_m_sd"] = height
    if building.eave:
        row["eave_height_m"], row["eave_height_m_sd"] = building.eave.value, _EAVE_CALIBRATION * building.eave.sd
    return row


def _identity_sd(building: Building, attached: bool, footprint: shapely.Geometry, others: shapely.STRtree) -> float:
    """The share by which a length may be off because a pose that fits more than one place shows another building."""
    if not building.ambiguous:
        return 0.0
    if attached or building.range_m > _FAR_M:
        return _EASILY_MISTAKEN_SD
    return _MISTAKEN_SD if len(others.query(footprint, "dwithin", _MISTAKABLE_M)) > 1 else 0.0


def _ranked(links: list[dict[str, object]]) -> pd.DataFrame:
    views = pd.DataFrame(links, columns=VIEW_COLUMNS)
    views = views.sort_values(["building_id", "quality", "image_id"], ascending=[True, False, True], ignore_index=True)
    return views.assign(rank=views.groupby("building_id").cumcount())
