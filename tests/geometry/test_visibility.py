import numpy as np
import pytest
import shapely
from shapely import affinity

from streetbuild.geometry.bearings import column_angles, direction_of
from streetbuild.geometry.faces import walls_of
from streetbuild.geometry.visibility import face_views, look
from streetbuild.settings import ViewSettings

BAY = [(0, 0), (3, 0), (3, -1), (5, -1), (5, 0), (12, 0), (12, 8), (0, 8)]


def walls(*shapes):
    return walls_of(np.array(shapes))


@pytest.mark.parametrize("start", range(8))
@pytest.mark.parametrize("turning", [1, -1])
def test_a_bay_belongs_to_its_wall_wherever_the_ring_starts(start, turning):
    faces = walls(shapely.Polygon((BAY[start:] + BAY[:start])[::turning])).faces
    assert sorted(faces.length_m) == pytest.approx([8, 8, 12, 12])
    south = faces.outward[:, 1].argmin()
    assert [*faces.left[south], *faces.right[south]] == pytest.approx([0, 0, 12, 0])


def test_a_wing_makes_two_faces_of_one_side():
    faces = walls(shapely.Polygon([(0, 0), (6, 0), (6, 4), (12, 4), (12, 10), (0, 10)])).faces
    assert (faces.outward[:, 1] < -0.99).sum() == 2


def test_a_courtyard_faces_inward():
    found = walls(shapely.box(-20, -20, 20, 20).difference(shapely.box(-5, -5, 5, 5)))
    assert look(found, np.zeros(2), 0, 64, 100).range_m.max() < 5 * np.sqrt(2)


def test_no_footprints_give_an_empty_sight():
    sight = look(walls_of(np.array([], object)), np.zeros(2), 0, 8, 100)
    assert np.isinf(sight.range_m).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_sweep_agrees_with_casting_each_ray(seed):
    random = np.random.default_rng(seed)
    boxes = [shapely.box(x, y, x + 8, y + 5) for x, y in random.uniform(-40, 40, (15, 2))]
    boxes = [affinity.rotate(box, random.uniform(0, 90)) for box in boxes]
    boxes = [box for box in boxes if box.distance(shapely.Point(0, 0)) > 1]
    heading = random.uniform(0, 7)
    sight = look(walls(*boxes), np.zeros(2), heading, 180, 200)
    rays = [shapely.LineString([(0, 0), end]) for end in 200 * direction_of(column_angles(180) + heading)]
    met = shapely.distance(shapely.Point(0, 0), shapely.intersection(rays, shapely.union_all(boxes)))
    assert sight.range_m == pytest.approx(np.nan_to_num(met, nan=np.inf, posinf=np.inf), abs=0.002)


def test_hidden_and_oblique_faces_are_not_clear():
    ahead, hidden, shed, oblique = (0, 10, 10, 20), (-10, -30, 10, -20), (-6, -12, 2, -10), (30, 10, 40, 20)
    found = walls(*(shapely.box(*box) for box in (ahead, hidden, shed, oblique)))
    views = face_views(found, look(found, np.zeros(2), 0, 2048, 100), 100)
    building = found.faces.building[views.face]
    assert views.visible_share[building == 1] == pytest.approx([0.3], abs=0.02)
    assert views.angle_deg[building == 0] == pytest.approx([np.degrees(np.arctan(0.5))])
    street_facing = np.abs(found.faces.outward[views.face, 1]) > 0.9
    assert set(building[views.clear(ViewSettings()) & street_facing]) == {0, 2}
