import pytest

from streetbuild.style.vote import MIXTURE, Ballot, count

STYLES = {"r": "romanesque", "g": "gothic", "b": "baroque", "n": "none", "v": "victorian"}


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ("rrg", "romanesque"),
        ("gggr", "gothic"),
        ("bbbrrgg", "baroque"),
        ("vvg", "victorian"),
        ("rgb", MIXTURE),
        ("rrggb", MIXTURE),
        ("rrrgg", MIXTURE),
        ("ggggrr", MIXTURE),
        ("nnnggg", None),
        ("nnngggg", "gothic"),
        ("", None),
    ],
)
def test_the_slides_rules(votes, expected):
    result = count([Ballot({STYLES[letter]: 1.0}) for letter in votes])
    assert (result and result[0]) == expected


def test_a_tie_goes_to_the_surer_voters_and_dissent_lowers_the_confidence():
    assert count([Ballot({"gothic": 0.6, "baroque": 0.4}), Ballot({"baroque": 1.0})]) == ("baroque", 0.7)
    assert count([Ballot({"gothic": 1.0}, votes=3), Ballot({"baroque": 1.0})]) == ("gothic", 0.75)
