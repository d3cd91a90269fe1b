"""Scoring a run against a user's truth."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from streetbuild.errors import InputError
from streetbuild.evaluation.buildings import score_buildings
from streetbuild.evaluation.cameras import score_cameras
from streetbuild.evaluation.truth import read_truth
from streetbuild.evaluation.views import score_views
from streetbuild.io import storage
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import iter_table

# Known values were given to the run, so scoring them would say nothing.
_SOURCES = {"imagery": ("imagery",), "imputed": ("imputed",), "both": ("imagery", "imputed")}


def evaluate(
    run: PathLike, *, truth: PathLike | Sequence[PathLike], source: str = "imagery", out: PathLike | None = None
) -> dict[str, Any]:
    """Figures for whichever of `buildings`, `cameras` and `views` the truth holds; None where there is no figure.

    `truth` is a folder or any tables. `source` says which values count as answers. `out` gets the result as JSON.
    """
    if source not in _SOURCES:
        raise InputError(f"source is {source!r}, not one of {', '.join(_SOURCES)}")
    true = read_truth([truth] if isinstance(truth, str | os.PathLike) else truth)
    scores: dict[str, Any] = {}
    if "buildings" in true:
        found = _rows_about(run, "buildings", true["buildings"].index, true["buildings"].attrs["path"])
        scores["buildings"] = score_buildings(true["buildings"], found, _SOURCES[source])
    if "cameras" in true:
        found = _rows_about(run, "cameras", true["cameras"].index, true["cameras"].attrs["path"])
        scores["cameras"] = score_cameras(true["cameras"], found)
    if "views" in true:
        images, buildings = (pd.Index(true["views"][key].unique(), name=key) for key in ("image_id", "building_id"))
        # A run may link nothing at all, so it is the other two tables that show whether the ids are its own.
        for name, ids in (("cameras", images), ("buildings", buildings)):
            _rows_about(run, name, ids, true["views"].attrs["path"])
        scores["views"] = score_views(true["views"], _rows(run, "views", images).reset_index())
    scores = _plain(scores)
    if out is not None:
        try:
            storage.write_bytes(out, json.dumps(scores, indent=1).encode())
        except storage.STORAGE_ERRORS as error:
            raise InputError(f"cannot write {out}: {error}") from error
    return scores


def _rows(run: PathLike, name: str, ids: pd.Index) -> pd.DataFrame:
    """Only the rows that have a truth are kept, so a run of any size can be scored."""
    chunks = iter_table(storage.join(run, name))
    return pd.concat(chunk[chunk[ids.name].isin(ids)] for chunk in chunks).set_index(ids.name)


def _rows_about(run: PathLike, name: str, ids: pd.Index, truth_path: str) -> pd.DataFrame:
    rows = _rows(run, name, ids)
    if rows.empty:
        raise InputError(f"no {ids.name} of {truth_path}, such as {ids[0][:60]!r}, is among the {name} of {run}")
    return rows


def _plain(figures: Any) -> Any:
    if isinstance(figures, Mapping):
        return {name: _plain(figure) for name, figure in figures.items()}
    return None if pd.isna(figures) else round(np.asarray(figures).item(), 4)
