"""Splitting by place, since neighbouring pictures and buildings look alike."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from streetbuild.errors import InputError

TRAIN, VALIDATION, TEST = "train", "validation", "test"
_HELD_OUT = {TEST: 0.2, VALIDATION: 0.1}


def in_drawn_order(places: Iterable[str]) -> list[str]:
    """A shuffle that depends on the names alone, so that every seed and recipe is judged on the same streets."""
    return sorted(set(places), key=lambda place: hashlib.sha256(place.encode()).digest())


def split_places(places: Iterable[str], advice: str) -> dict[str, str]:
    """The part that each place belongs to, given the place of every labelled thing. No part is empty."""
    counts = Counter(places)
    if len(counts) < 3:
        raise InputError(f"the labels come from {len(counts)} place(s), and training needs three or more: {advice}")
    total, parts = counts.total(), {}
    # The largest place always trains: it may hold most of the labels.
    largest = max(in_drawn_order(counts), key=counts.__getitem__)
    waiting = [place for place in in_drawn_order(counts) if place != largest]
    for later, (part, share) in zip((1, 0), _HELD_OUT.items(), strict=True):
        taken = 0
        while taken < share * total and len(waiting) > later:
            place = waiting.pop(0)
            parts[place] = part
            taken += counts[place]
    return parts | dict.fromkeys([largest, *waiting], TRAIN)
