from dataclasses import replace

import numpy as np
import pytest
import shapely

from streetbuild.classes import FACADE, Pixel
from streetbuild.errors import InputError
from streetbuild.geometry.camera import Lens
from streetbuild.simulation.assets import Assets, facade_size_m
from streetbuild.simulation.buildings import FACES
from streetbuild.simulation.render import Pose, building_boxes, project, render
from streetbuild.simulation.street import KINDS, make_street

PHOTO = Lens("perspective", focal_norm=0.6, k1=-0.08)


def on_wall(building, along_m, height_m, out_m=0.0):
    left, right = building.footprint[:2]
    along = (right - left) / np.linalg.norm(right - left)
    return np.array([*(left + along * along_m + np.array([along[1], -along[0]]) * out_m), building.ground_m + height_m])


def width_of(building):
    return np.linalg.norm(building.footprint[1] - building.footprint[0])


def facing(street, building, along_m, out_m, height_m, turn_deg=0.0):
    """A tilted camera before a wall, at a height above that wall's ground."""
    east_m, north_m, up_m = on_wall(building, along_m, height_m, out_m)
    heading_deg = np.degrees(np.arctan2(*(on_wall(building, along_m, 0)[:2] - (east_m, north_m))))
    return Pose(east_m, north_m, heading_deg + turn_deg, 3.0, -2.0, up_m - street.ground_m(east_m, north_m))


def seen_at(street, pose, points, width, lens):
    """Classes and faces at some points, rendering only the rows that hold them."""
    x, y = project(street, pose, np.array(points), width, width // 2, lens)
    first = int(y.min())
    seen = render(street, pose, width=width, height=width // 2, lens=lens, rows=(first, int(y.max()) + 1))
    at = y.astype(int) - first, x.astype(int) % width
    return seen.classes[at].tolist(), seen.face[at].tolist()


@pytest.mark.parametrize("kind", ["terraces", "coast", "city"])
@pytest.mark.parametrize(("lens", "width", "turn_deg"), [(Lens(), 4096, 180), (PHOTO, 1024, 10)])
def test_a_door_ends_within_two_centimetres_of_the_true_sill(kind, lens, width, turn_deg):
    street = make_street(3, kind, length_m=60, clutter=0)
    fronting = [building for building in street.buildings if building.fronts_street][:4]
    assert fronting
    for building in fronting:
        floor_m = building.first_floor_height_m
        # From above, so that no handrail is in the way.
        pose = facing(street, building, building.door_m, 4.5, floor_m + 1.9, turn_deg)
        if lens is PHOTO:
            pose = replace(pose, pitch_deg=-15)
        offsets_m = np.linspace(-0.3, 0.3, 9)
        points = [on_wall(building, building.door_m + x, floor_m + z) for z in (0.02, -0.02) for x in offsets_m]
        classes, _ = seen_at(street, pose, points, width, lens)
        assert Pixel.DOOR in classes[:9] and set(classes[:9]) <= {Pixel.DOOR, Pixel.STAIRS}
        assert Pixel.DOOR not in classes[9:]


def test_eaves_ridges_and_corners_are_where_the_truth_says():
    roofs = set()
    for seed in range(4):
        street = make_street(seed, "coast", length_m=90, clutter=0)
        for index, building in enumerate(street.buildings):
            if not building.fronts_street or (building.roof, bool(building.overhang_m)) in roofs:
                continue
            roofs.add((building.roof, bool(building.overhang_m)))
            width_m, eave_m, out_m = width_of(building), building.eave_height_m, building.overhang_m
            pose = facing(street, building, width_m / 2, 9, eave_m)
            level_m = eave_m - 0.6
            corners = [on_wall(building, x_m, level_m) for x_m in (-0.04, 0.04, width_m - 0.04, width_m + 0.04)]
            top_m = building.height_m if building.roof == "gable" else eave_m
            tops = [on_wall(building, width_m / 2, top_m + z_m, out_m) for z_m in (-0.04, 0.04)]
            classes, faces = seen_at(street, pose, corners + tops, 4096, Lens())
            assert [face == index * FACES for face in faces[:4]] == [False, True, True, False]
            assert classes[4] == (Pixel.CORNICE if out_m else Pixel.WALL)
            assert classes[5] in (Pixel.ROOF, Pixel.SKY)
    assert len(roofs) >= 5


def test_the_open_level_is_labelled_across_its_gaps_and_not_painted():
    street = make_street(1, "coast", length_m=400, clutter=0)
    raised = next(each for each in street.buildings if each.foundation_type == "pile" and each.fronts_street)
    pose = facing(street, raised, width_of(raised) / 2, 10, 2.0)
    points = [on_wall(raised, x_m, 1.0) for x_m in np.linspace(0.1, width_of(raised) - 0.1, 30)]
    assert set(seen_at(street, pose, points, 1024, Lens())[0]) - {Pixel.STAIRS} == {Pixel.OPEN_LEVEL}
    bare = replace(street, surfaces=[surface for surface in street.surfaces if surface.kind != "label"])
    assert np.array_equal(render(street, pose, width=256).rgb, render(bare, pose, width=256).rgb)


def test_the_painted_door_is_centred_on_its_label():
    magenta = np.full((8, 8, 4), (255, 0, 255, 255), np.uint8)
    street = make_street(3, "terraces", length_m=40, clutter=0, assets=Assets(doors=[magenta]))
    shifts = []
    for building in [building for building in street.buildings if building.fronts_street][:6]:
        pose = facing(street, building, building.door_m, 6, building.first_floor_height_m + 1)
        seen = render(street, pose, width=320, lens=Lens("perspective", focal_norm=1.5))
        red, green, blue = seen.rgb.astype(int).transpose(2, 0, 1)
        tint, door = np.minimum(red, blue) - green, seen.classes == Pixel.DOOR
        if np.median(tint[door]) > 80:
            painted = tint > np.median(tint[door]) / 2
            shifts.append(np.argwhere(painted).mean(axis=0) - np.argwhere(door).mean(axis=0))
    assert len(shifts) >= 2
    assert np.abs(np.median(shifts, axis=0)).max() < 0.5


def test_nothing_is_lost_at_the_seam_or_the_zenith():
    street = make_street(2, "city", length_m=40)
    pose = Pose(*street.point(0), heading_deg=street.bearing_deg)
    level = render(street, pose, width=512)
    turned = render(street, replace(pose, heading_deg=pose.heading_deg + 90), width=512)
    assert np.mean(np.roll(turned.classes, 128, axis=1) == level.classes) > 0.999
    # Rolled by a quarter turn, the poles lie in the walls.
    rolled = render(street, replace(pose, roll_deg=90), width=512)
    y, x = np.mgrid[:256, :512] + 0.5
    right, forward, up = Lens().unproject(x, y, 512, 256).transpose(2, 0, 1)
    x, y = Lens().project(np.stack([up, forward, -right], axis=-1), 512, 256)
    same = level.building[y.astype(int).clip(0, 255), x.astype(int) % 512] == rolled.building
    assert same.mean() > 0.97 and same[:8].mean() > 0.9 and same[-8:].mean() > 0.9


def test_a_seed_repeats_whatever_was_rendered_before():
    first, second = make_street(5, length_m=40), make_street(5, length_m=40)
    render(second, Pose(*second.point(15)), width=384)
    pictures = [render(street, Pose(0, 0), width=256).rgb for street in (first, second, make_street(6, length_m=40))]
    assert np.array_equal(pictures[0], pictures[1])
    assert not np.array_equal(pictures[0], pictures[2])


def test_a_band_is_those_rows_of_the_whole_picture():
    street = make_street(1, "city", length_m=40)
    whole, band = (render(street, Pose(0, 0), width=512, rows=rows) for rows in (None, (37, 150)))
    assert np.array_equal(whole.classes[37:150], band.classes)
    assert np.array_equal(band.face >= 0, np.isin(band.classes, FACADE))


def test_a_box_crosses_the_seam_with_its_wall():
    street = make_street(3, "coast", length_m=60, clutter=0)
    index, building = next(pair for pair in enumerate(street.buildings) if pair[1].fronts_street)
    pose = replace(facing(street, building, width_of(building) / 2, 10, 2.5, 180), pitch_deg=0, roll_deg=0)
    left, _, right, _ = building_boxes(render(street, pose, width=1024))[index]
    ends, _ = project(street, pose, np.array([on_wall(building, x_m, 2) for x_m in (0, width_of(building))]), 1024, 512)
    assert left > right
    assert (left, right) == pytest.approx(ends, abs=1)


@pytest.mark.parametrize("kind", KINDS)
def test_footprints_neither_overlap_nor_stand_in_the_road(kind):
    for seed in range(3):
        street = make_street(seed, kind, one_sided=seed == 0)
        plots = shapely.polygons([building.footprint for building in street.buildings])
        assert shapely.union_all(plots).area == pytest.approx(shapely.area(plots).sum(), rel=1e-3)
        assert shapely.distance(plots, shapely.LineString(street.centre_lines[0])).min() > 4
        sides = {np.sign(each.footprint[0] @ street.point(0, 1)) for each in street.buildings if each.fronts_street}
        assert sides == ({1} if seed == 0 else {1, -1})


def test_a_real_facade_is_sized_by_its_storeys_and_brings_its_labels():
    labels = np.full((200, 100), Pixel.WALL, np.uint8)
    for top in range(10, 200, 50):
        labels[top : top + 25, 10:40] = Pixel.WINDOW
    assert facade_size_m(labels) == pytest.approx((6.4, 12.8))
    street = make_street(1, "city", clutter=0, assets=Assets(facades=[(np.zeros((200, 100, 3), np.uint8), labels)]))
    pasted = next(each for each in street.buildings if each.storeys is None and each.fronts_street)
    points = [on_wall(pasted, x_m, 1.7) for x_m in (1.6, 4.8)]
    assert seen_at(street, facing(street, pasted, 3.2, 4, 2), points, 512, Lens())[0] == [Pixel.WINDOW, Pixel.WALL]


def test_an_unknown_kind_is_refused_by_name():
    with pytest.raises(InputError, match="'castles'"):
        make_street(0, "castles")
