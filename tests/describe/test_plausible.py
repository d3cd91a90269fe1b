import numpy as np

from streetbuild.attributes.plausible import FOUNDATION_KINDS, floor_fit, joint, most_likely


def test_no_evidence_makes_a_mobile_home_of_several_storeys():
    random = np.random.default_rng(0)
    decided = most_likely(joint(*(random.dirichlet(np.full(count, 0.2), 2000) for count in (6, 3, 3))))
    homes = decided[decided.building_type == "mobile_home"]
    assert len(homes) > 20
    assert (homes.storeys == 1).all()
    assert set(decided.building_type[decided.foundation_type == "mobile"]) == {"mobile_home"}


def test_the_surer_attribute_corrects_the_other():
    foundation = np.array([[0.4, 0, 0, 0, 0, 0.6]])
    row = most_likely(joint(foundation, np.array([[0.5, 0, 0.5]]), np.array([[0.05, 0.95, 0]]))).iloc[0]
    assert (row.foundation_type, row.building_type, row.storeys) == ("slab", "residential", 2)
    assert row.foundation_type_confidence > 0.9


def test_a_high_floor_rules_out_a_slab_and_an_unknown_one_nothing():
    high, unknown = floor_fit(np.array([3.0, np.nan]), 0.1)
    assert [kind for kind, fit in zip(FOUNDATION_KINDS, high, strict=True) if fit > 0.5] == ["pier", "wall"]
    assert (unknown == 1).all()
