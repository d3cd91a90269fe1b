from dataclasses import replace

import numpy as np
import pytest

from streetbuild.alignment.align import REACH_M, align
from streetbuild.alignment.links import link_faces
from streetbuild.alignment.paper.elevations import assign, boxes_in_window, find_elevations
from streetbuild.alignment.paper.groups import cluster, group_elevations
from streetbuild.alignment.paper.objective import Objective
from streetbuild.alignment.survey import survey_of
from streetbuild.geometry.bearings import direction_of
from streetbuild.geometry.camera import wrap
from streetbuild.geometry.faces import Segments
from streetbuild.geometry.visibility import face_views
from streetbuild.perception.observation import EMBEDDING_SIZE, FACADE
from streetbuild.settings import AlignmentSettings, ViewSettings
from tests.identification.terrace import FRAME, terrace, unit

WALL = Segments(np.array([[-2.0, 8.0]]), np.array([[2.0, 8.0]]), np.array([0]))


def aligned(street, method, **settings):
    return align(street.footprints, street.images, street.observations, AlignmentSettings(method=method, **settings))


def share_linked_right(street, cameras, method):
    """Of the links to clearly seen faces: those whose span lies on that building's own detection."""
    survey, right = survey_of(street.footprints, cameras, street.observations, REACH_M), []
    for image, image_id in enumerate(survey.images["image_id"]):
        sight = survey.sight(image)
        views = face_views(survey.walls, sight, 30)
        views = views.only(views.clear(ViewSettings()))
        links = link_faces(survey, image, sight, views, AlignmentSettings(method=method), ViewSettings())
        middles = links.left_rad + wrap(links.right_rad - links.left_rad) / 2
        for face, middle in zip(views.face[links.view], middles, strict=True):
            building = survey.building_ids[survey.walls.faces.building[face]]
            box = street.observations[image_id].facades[street.shown[image_id].index(building)]
            right.append(abs(wrap(middle - box["azimuth"])) < box["width"] / 4)
    assert len(right) > 20
    return np.mean(right)


def boxes_on_wall(*spans_m):
    left, right = np.arctan2(np.array(spans_m, float), 8).T
    facades = np.zeros(len(spans_m), FACADE)
    facades["azimuth"], facades["width"] = (left + right) / 2, right - left
    return facades


def test_a_window_reaches_one_face_width_to_each_side_and_centres_are_on_the_wall():
    facades = boxes_on_wall((-6.1, -2), (-2, 2), (2, 5.9), (-2, 2))
    facades["azimuth"][3] += np.pi
    inside, centres_m = boxes_in_window(WALL, 0, np.zeros(2), 0.0, facades)
    assert inside.tolist() == [1, 2]
    assert centres_m == pytest.approx([2, 5.95], abs=1e-4)


def test_a_face_gets_the_ray_nearest_its_middle_among_those_that_meet_it():
    assert assign(WALL, 0, np.zeros(2), 0.0, boxes_on_wall((-3, 0), (0, 2), (2, 5))) == 1
    assert assign(WALL, 0, np.zeros(2), 0.0, boxes_on_wall((-5, 0), (0, 5))) is None
    assert assign(WALL, 0, np.zeros(2), 0.0, np.zeros(0, FACADE)) is None


@pytest.mark.parametrize(
    ("facades", "images"),
    [
        ([0, 1, 1, 2, 0, 2, 1], [0, 0, 1, 1, 2, 2, 2]),
        ([0, 1, 1, 2, 2, 3, 0, 3], [0, 0, 1, 1, 2, 2, 3, 3]),  # more groups than any view has boxes
        ([0, 0, 0], [0, 1, 2]),
        ([0, 1, 0], [0, 1, 2]),
        ([0, 1, 2], [0, 1, 2]),
        ([0, 0], [0, 1]),
        ([0], [0]),
    ],
)
def test_clustering_finds_the_facades_and_their_number(facades, images):
    rng = np.random.default_rng(0)
    looks = unit(rng.normal(size=(4, EMBEDDING_SIZE)))[facades]
    labels = cluster(unit(looks + rng.normal(0, 0.03, looks.shape)), np.array(images))
    assert (np.equal.outer(labels, labels) == np.equal.outer(facades, facades)).all()


def test_twins_in_one_view_are_not_grouped():
    assert len(set(cluster(unit(np.ones((2, EMBEDDING_SIZE))), np.array([0, 0])))) == 2


def test_objective_and_jacobian_match_the_papers_sums_written_out():
    street = terrace((1.0, 0.5), cameras=3)
    survey = survey_of(street.footprints, street.images, street.observations, REACH_M)
    faces, (elevations, exposed) = survey.walls.faces, find_elevations(survey)
    group = group_elevations(elevations, survey.observations)

    def written_out(shifts):
        shifts = shifts.reshape(-1, 3)[elevations.image]
        origins = survey.position[elevations.image] + shifts[:, :2]
        rays = direction_of(survey.heading_rad[elevations.image] + elevations.azimuth_rad + np.radians(shifts[:, 2]))
        total = 0.0
        for origin, ray in zip(origins, rays, strict=True):  # this street is short: every exposed face is near
            offsets = faces.middle[exposed] - origin
            total += np.linalg.norm(offsets - np.outer(np.maximum(offsets @ ray, 0), ray), axis=1).min()
        for rows in (np.flatnonzero(group == label) for label in set(group)):
            if len(set(elevations.image[rows])) > 1:
                normals, face = rays[rows] @ [[0, 1], [-1, 0]], elevations.face[rows[0]]
                meeting = np.linalg.lstsq(normals, (normals * origins[rows]).sum(axis=1))[0]
                total += abs((meeting - faces.middle[face]) @ faces.outward[face])
        return total

    shifts = np.random.default_rng(0).uniform(-1, 1, 9)
    value, jacobian = Objective(survey, elevations, exposed, group)(shifts)
    assert np.bincount(group).max() > 1
    assert value == pytest.approx(written_out(shifts))
    expected = [(written_out(shifts + step) - written_out(shifts - step)) / 2e-5 for step in 1e-5 * np.eye(9)]
    assert jacobian == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", ["group-aligned", "instance-aligned"])
def test_a_planted_bias_is_recovered(method):
    street = terrace((1.5, 1.0), heading_bias_deg=2)
    assert street.errors_m(street.images).min() > 1.7
    cameras = aligned(street, method)
    assert street.errors_m(cameras).max() < 0.1
    assert cameras["turned_deg"].to_numpy() == pytest.approx(-2, abs=0.4)


def test_groups_hold_cameras_together_where_single_boxes_slip_by_a_house():
    street = terrace((2.4, -1.5), heading_bias_deg=2)
    shares = {
        method: share_linked_right(street, aligned(street, method), method)
        for method in ("clip", "instance", "instance-aligned", "group-aligned")
    }
    assert shares.pop("group-aligned") == 1
    assert max(shares.values()) < 0.9


def test_a_detected_box_forgives_a_small_error_that_a_clipped_view_does_not():
    street = terrace((1.7, 0.0))
    for method, share in (("clip", pytest.approx(0, abs=0.2)), ("instance", 1)):
        cameras = aligned(street, method)
        assert cameras["moved_m"].max() == 0
        assert share_linked_right(street, cameras, method) == share


def test_poses_stay_within_the_bounds_and_repeat():
    street = terrace((0.8, 0.0), heading_bias_deg=7, cameras=3)
    cameras = aligned(street, "group-aligned", paper_bound_m=0.5)
    moved_m = np.subtract(*(FRAME.to_metres(table[["lon", "lat"]].to_numpy()) for table in (cameras, street.images)))
    assert np.abs(moved_m).max() == pytest.approx(0.5, abs=1e-3)
    assert cameras["turned_deg"].abs().max() == pytest.approx(5)
    assert cameras.equals(aligned(street, "group-aligned", paper_bound_m=0.5))


def test_an_image_with_no_detection_or_no_heading_keeps_its_pose():
    street = terrace((1.0, 0.0), cameras=4)
    street.observations["i0"] = replace(street.observations["i0"], facades=np.zeros(0, FACADE))
    street.images.loc[1, "heading_deg"] = np.nan
    cameras = aligned(street, "group-aligned")
    assert cameras["moved_m"].to_numpy() == pytest.approx([0, 0, 1, 1], abs=0.1)
    assert np.isnan(cameras["heading_deg"][1])


@pytest.mark.parametrize(("cameras", "houses", "moved_m"), [(1, None, 1), (2, 0, 0)])
def test_a_lone_image_and_a_street_without_footprints(cameras, houses, moved_m):
    street = terrace((1.0, 0.0), cameras=cameras)
    found = aligned(replace(street, footprints=street.footprints[:houses]), "group-aligned")
    assert found["moved_m"].to_numpy() == pytest.approx(moved_m, abs=0.15)
