from dataclasses import replace

import numpy as np
import pytest

from streetbuild.classes import Pixel
from streetbuild.simulation.assets import Assets
from streetbuild.simulation.houses.plans import KINDS, detached_house
from streetbuild.simulation.houses.structure import build_house
from streetbuild.simulation.render import Pose, render
from streetbuild.simulation.street import make_street
from streetbuild.simulation.surfaces import BURIED_M, Site


def houses(count):
    for seed in range(count):
        design, site = detached_house(np.random.default_rng(seed), Assets()), Site([], 0.0)
        yield design, build_house(design, site, 0, detailed=True), site.surfaces


def test_every_kind_is_built_and_its_door_stands_on_its_floor():
    kinds = set()
    for design, truth, surfaces in houses(120):
        kinds.add(design.house)
        assert all(np.isfinite(surface.axes).all() for surface in surfaces)
        assert truth.eave_height_m - truth.first_floor_height_m >= 2.1 * truth.storeys
        if truth.door_m is not None:
            up_m = BURIED_M + truth.first_floor_height_m + np.float32([-0.02, 0.02])
            labels = surfaces[0].paint.labels(np.float32([truth.door_m + 0.1] * 2), up_m)
            assert labels[0] != Pixel.DOOR and labels[1] == Pixel.DOOR
    assert kinds == set(KINDS)


def test_the_ground_under_a_raised_house_is_in_shade():
    street = make_street(2, "shore", clutter=0)
    house = next(each for each in street.buildings if each.fronts_street and each.foundation_type == "pile")
    pose = Pose(*(house.footprint[0] + (house.footprint[0] - house.footprint[2]) / 3), camera_height_m=1.5)
    unshaded = replace(street, surfaces=[surface for surface in street.surfaces if surface.kind != "cover"])
    with_shade, without = (render(each, pose, width=512) for each in (street, unshaded))
    under = without.classes == Pixel.OPEN_LEVEL
    assert under.sum() > 100 and with_shade.rgb[under].mean() < 0.9 * without.rgb[under].mean()
    assert np.array_equal(with_shade.classes, without.classes)


@pytest.mark.parametrize("seed", range(4))
def test_a_block_with_a_set_back_storey_renders_and_is_that_much_higher(seed):
    street = make_street(seed, "blocks", length_m=400)
    rises_m = {round(each.height_m - each.eave_height_m) for each in street.buildings if each.storeys > 4}
    assert rises_m == {0, 3}
    for surface in street.surfaces:
        surface.paint.labels(np.zeros(1, np.float32), np.zeros(1, np.float32))
