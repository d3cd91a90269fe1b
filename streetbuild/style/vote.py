"""From the styles of a facade's elements to the style of the facade."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

NONE = "none"
ROMANESQUE, GOTHIC, BAROQUE = "romanesque", "gothic", "baroque"
MIXTURE = "romanesque_gothic"
# What an ornament or a dome says about the facade. Any other answer is itself a style.
STYLE_OF = {
    "tracery": GOTHIC,
    "pediment": BAROQUE,
    "balustrade": BAROQUE,
    "renaissance": BAROQUE,
    "islamic": NONE,
    "russian": NONE,
}


@dataclass(frozen=True)
class Ballot:
    chances: Mapping[str, float]  # by style, NONE among them
    votes: int = 1

    @property
    def choice(self) -> str:
        return max(self.chances, key=self.chances.__getitem__)


def count(ballots: Sequence[Ballot]) -> tuple[str, float] | None:
    """The winning style and the voters' mean belief in it, or None when there are no votes or NONE wins."""

    def belief(*styles: str) -> float:
        total = sum(ballot.votes * ballot.chances.get(style, 0) for ballot in ballots for style in styles)
        return total / sum(ballot.votes for ballot in ballots)

    votes: Counter[str] = Counter()
    for ballot in ballots:
        votes[ballot.choice] += ballot.votes
    most = max(votes.values(), default=0)
    if votes[NONE] == most:
        return None
    lesser, greater = sorted((votes[ROMANESQUE], votes[GOTHIC]))
    # One stray vote may be a mistake, so the style that is behind needs two.
    if greater == most and (lesser == most or lesser >= 2):
        return MIXTURE, belief(ROMANESQUE, GOTHIC)
    winner = max(sorted(style for style in votes if votes[style] == most), key=belief)
    return winner, belief(winner)
