"""Pairs of boxes that show the same facade, or two different ones. Boxes are numbered through all the pictures."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from streetbuild.errors import InputError
from streetbuild.geometry.camera import wrap
from streetbuild.io.tables import read_table, refuse_rows, require, texts
from streetbuild.perception.band import WIDTH

LABELS = ("same", "different", "unknown")
_VIEWS_PER_FACADE = 4


def pairs_of_run(boxes: pd.DataFrame) -> pd.DataFrame:
    """Each facade's widest views with each other, and as often with the facade next door, which is the hard case.

    `boxes` has name, picture, left and right. The result has first, second and same.
    """
    middle = ((boxes["left"] + boxes["right"]) / 2).to_numpy()
    next_door: dict[int, np.ndarray] = {}
    for rows in boxes.groupby("picture").indices.values():
        apart = np.abs(wrap(middle[rows] - middle[rows, None], WIDTH)) + np.diag(np.full(len(rows), np.inf))
        next_door |= dict(zip(rows, rows[apart.argmin(axis=1)], strict=True))
    widest = defaultdict(list)
    for row in np.argsort((boxes["left"] - boxes["right"]).to_numpy(), kind="stable"):
        widest[boxes["name"].iat[row]].append(row)
    pairs = [
        pair
        for rows in widest.values()
        for first, second in combinations(rows[:_VIEWS_PER_FACADE], 2)
        if next_door[second] != second
        for pair in ((first, second, True), (first, next_door[second], False))
    ]
    return pd.DataFrame(pairs, columns=["first", "second", "same"])


def read_pairs(path: str, boxes: pd.DataFrame) -> pd.DataFrame:
    """A table of `first_id`, `second_id` and `label`, checked against itself and against `boxes`."""
    table = read_table(path)
    require(table, "first_id", "second_id", "label")
    label = texts(table, "label").str.lower()
    refuse_rows(table, "label", ~label.isin(LABELS), f"an unknown class: use {', '.join(LABELS)}")
    if (repeated := boxes["name"][boxes["name"].duplicated()]).size:
        raise InputError(f"more than one COCO annotation has the id {repeated.iloc[0]}")
    pairs = pd.DataFrame({"same": label == "same"})
    for side in ("first", "second"):
        pairs[side] = pd.Index(boxes["name"]).get_indexer(texts(table, f"{side}_id"))
        refuse_rows(table, f"{side}_id", pairs[side] < 0, "which is not the id of a facade's COCO annotation")
    pairs = pairs[label != "unknown"]
    _check_transitive(pairs, boxes, table.attrs["path"])
    return pairs


def facade_of_each(pairs: pd.DataFrame, count: int) -> np.ndarray:
    """A number for each box, which it shares with every box that a chain of matches joins it to."""
    same = pairs[pairs["same"]]
    matches = coo_array((np.ones(len(same)), (same["first"], same["second"])), shape=(count, count))
    return connected_components(matches, directed=False)[1]


def _check_transitive(pairs: pd.DataFrame, boxes: pd.DataFrame, path: str) -> None:
    facade, names = facade_of_each(pairs, len(boxes)), boxes["name"].to_numpy()
    wrong = pairs[~pairs["same"] & (facade[pairs["first"]] == facade[pairs["second"]])]
    if len(wrong):
        first, second = names[wrong[["first", "second"]].iloc[0]]
        raise InputError(
            f"{path}, row {wrong.index[0]}: boxes {first} and {second} are labelled different, but other rows match "
            f"them through a chain of boxes ({len(wrong)} such rows in all)"
        )
    for rows in boxes.groupby([boxes["picture"], facade]).indices.values():
        if len(rows) > 1:
            raise InputError(f"{path} matches {' and '.join(names[rows[:2]])}, two boxes of one picture, to one facade")
