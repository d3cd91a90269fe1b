"""Readings made to order, in place of the facade reader's."""

import numpy as np
import pandas as pd

from streetbuild.appearance.cutouts import HOUSE_SPAN_M, UNDER_GROUND
from streetbuild.appearance.reading import BINS, CLASSES
from streetbuild.attributes.plausible import LOOKS_LIKE


def read_as(floor=0.2, eave=99, top=99, *, sd_m=0.15, ground_sd_m=0.1, scale_sd=0.01, **classes):
    """A line is one height or several equally likely ones, and a class one answer or a mapping of chances."""

    def around(heights_m, sd_m):
        bins = np.minimum(np.atleast_1d(heights_m) / HOUSE_SPAN_M * BINS, 2 * BINS)[:, None]
        chances = np.exp(-0.5 * ((np.arange(2 * BINS + 1) - bins) / (sd_m / HOUSE_SPAN_M * BINS)) ** 2).sum(axis=0)
        held = round((1 - UNDER_GROUND) * BINS)
        return np.r_[chances[:held], np.zeros(BINS - 1 - held), chances[held:].sum()] / chances.sum()

    reading = {name: around(heights_m, sd_m) for name, heights_m in (("floor", floor), ("eave", eave), ("top", top))}
    for name, kinds in CLASSES.items():
        said = ({"present": True} | classes).get(name, dict.fromkeys(kinds, 1 / len(kinds)))
        said = said if isinstance(said, dict) else {LOOKS_LIKE.get(said, said): 1}
        reading[name] = np.array([said.get(kind, 0.0) for kind in kinds], float)
    ground_row = around(UNDER_GROUND * HOUSE_SPAN_M, ground_sd_m)
    return reading | {"ground_row": ground_row, "log_scale": np.array([0, scale_sd]), "span_m": HOUSE_SPAN_M}


def table_of(readings):
    """From (building id, reading) pairs."""
    rows = [{"building_id": name, "rank": 0, "ground_sd_m": 0.1} | reading for name, reading in readings]
    return pd.DataFrame(rows) if rows else None
