import numpy as np
import pytest

from streetbuild.geometry.bearings import column_angles
from streetbuild.geometry.camera import wrap
from streetbuild.perception.facades import LAYOUT_SIZE, find_facades
from streetbuild.perception.observation import COLUMNS, EMBEDDING_SIZE, FACADE_END, PROFILE
from streetbuild.simulation.assets import Assets
from streetbuild.training.street.similarity import Sightings, learn, pair_accuracy, pooled, views_of


def row_of_houses(ends, middle_rad=0.0):
    """A wall 8 m away, from 0.9 radians left of `middle_rad` to as far right, under an open sky."""
    profile, off_rad = np.zeros(COLUMNS, PROFILE), wrap(column_angles(COLUMNS) - middle_rad)
    for name, up_m in (("foot", -2.3), ("wall_top", 6), ("eave", 6)):
        profile[name] = np.where(np.abs(off_rad) < 0.9, np.arctan(up_m * np.cos(off_rad) / 8), np.nan)
    found = np.array(ends, FACADE_END)
    found["azimuth"] = wrap(found["azimuth"] + middle_rad)
    return np.sort(wrap(find_facades(profile, found)["azimuth"] - middle_rad))


@pytest.mark.parametrize("middle_rad", [0.0, np.pi])
def test_a_faint_party_wall_divides_houses_and_a_drainpipe_beside_one_does_not(middle_rad):
    ends = [(-0.3, 0.9), (-0.15, 0.4), (0.3, 0.2)]
    assert row_of_houses(ends, middle_rad) == pytest.approx([-0.6, 0, 0.6], abs=0.01)


def test_a_wall_without_ends_is_one_facade():
    assert row_of_houses([]) == pytest.approx([0], abs=0.01)


def twin_street(rng):
    """Twins differ in a few channels; the view changes the others by far more."""
    house, image = np.divmod(np.arange(24), 4)
    channel = np.arange(LAYOUT_SIZE) % (LAYOUT_SIZE // 16)
    own = rng.normal(size=(6, LAYOUT_SIZE))[house]
    layouts = np.where(channel < 8, own + rng.normal(0, 0.1, own.shape), rng.normal(0, 3, own.shape)) + 5
    same, two_views = np.equal.outer(house, house), np.not_equal.outer(image, image)
    jittered = layouts + rng.normal(0, 0.05, (6, *layouts.shape))
    return Sightings(jittered.astype(np.float32), same & two_views, ~same & two_views)


def test_the_embedding_learns_what_tells_neighbours_apart_on_new_streets():
    rng = np.random.default_rng(0)
    training, new = (pooled([twin_street(rng) for _ in range(count)]) for count in (30, 4))
    untrained = {"weight": rng.normal(size=(EMBEDDING_SIZE, LAYOUT_SIZE)), "bias": np.zeros(EMBEDDING_SIZE)}
    assert pair_accuracy(untrained, new) < 0.6
    assert pair_accuracy(learn(training, rng), new) > 0.9


def test_simulated_views_show_some_facades_twice():
    views = views_of(1, Assets())
    first, second = next(views), next(views)
    assert len(first.boxes) == len(first.middles)
    assert {*map(tuple, first.middles)} & {*map(tuple, second.middles)}
