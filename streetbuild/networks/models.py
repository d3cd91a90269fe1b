"""The trained models that one command is given, and what they change in its table. Importable without torch."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from streetbuild.errors import InputError
from streetbuild.io.storage import PathLike
from streetbuild.networks.cards import Model, Recipe, read_model
from streetbuild.perception.version import perception_version

PERCEIVING: tuple[Recipe, ...] = ("heads", "detector", "similarity")
ESTIMATING: tuple[Recipe, ...] = ("height", "tbff", "trencnet")
_FLOOR, _QUANTILES = "first_floor_height_m", "first_floor_quantiles_m"
# What was read along with a value, and goes when an estimate replaces that.
_READ_WITH = {_FLOOR: [_QUANTILES], "foundation_type": ["lower_level", "lower_level_confidence", "lower_level_source"]}
_NEED_NO_POSE: tuple[Recipe, ...] = ("height", "trencnet", "style")


@dataclass(frozen=True)
class Models:
    """Small enough to send to every worker, which reads the weights for itself."""

    given: tuple[Model, ...] = ()

    def of(self, recipe: Recipe) -> Model | None:
        return next((model for model in self.given if model.card.recipe == recipe), None)

    @property
    def estimating(self) -> list[Model]:
        """Those that look at a building's best view."""
        return [model for model in self.given if model.card.recipe in ESTIMATING]

    @property
    def versions(self) -> dict[str, str]:
        return {model.card.recipe: model.version for model in self.given}

    @property
    def perception_version(self) -> str:
        return "+".join([perception_version(), *(m.version for m in self.given if m.card.recipe in PERCEIVING)])

    @property
    def describe_version(self) -> str:
        return "+".join(model.version for model in self.given if model.card.recipe not in PERCEIVING)

    def apply(self, buildings: pd.DataFrame, estimates: pd.DataFrame | None = None) -> pd.DataFrame:
        """Decided buildings, with recalibrated intervals, and with `estimates` (by building id) in place of theirs."""
        heads = self.of("heads")
        buildings = rescaled(buildings, heads.card.interval_scales) if heads else buildings
        return buildings if estimates is None or estimates.empty else _overruled(buildings, estimates)


def read_models(folders: Iterable[PathLike] | None, *, use: Literal["run", "describe"] = "run") -> Models:
    given = sorted(map(read_model, folders or ()), key=lambda model: model.card.recipe)
    claimed: dict[str, str] = {}
    for model in given:
        recipe = model.card.recipe
        if use == "describe" and recipe not in _NEED_NO_POSE:
            raise InputError(
                f"{model.folder} holds a {recipe} model, which serves `run` only; "
                f"`describe` takes {', '.join(_NEED_NO_POSE)}"
            )
        for role in (f"a {recipe} model", *(f"a model of {name}" for name in model.card.attributes)):
            if role in claimed:
                raise InputError(f"{claimed[role]} and {model.folder} each hold {role}: give one of them")
            claimed[role] = model.folder
    return Models(tuple(given))


def rescaled(buildings: pd.DataFrame, scales: dict[str, float]) -> pd.DataFrame:
    """Each interval, and the floor's quantiles, stretched about the value."""
    buildings = buildings.copy()
    for name, scale in scales.items():
        value = buildings[name].astype(float)
        for end in (f"{name}_low", f"{name}_high"):
            buildings[end] = (value + scale * (buildings[end].astype(float) - value)).clip(lower=0)
        if name == _FLOOR and _QUANTILES in buildings:
            buildings[_QUANTILES] = [
                json.dumps((at + scale * (np.array(json.loads(listed)) - at)).clip(0).round(3).tolist())
                if isinstance(listed, str)
                else None
                for at, listed in zip(value, buildings[_QUANTILES], strict=True)
            ]
    return buildings


def _overruled(buildings: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    estimates = estimates.reindex(buildings["building_id"]).set_axis(buildings.index)
    if "status" in buildings:  # the reader may have found no building in the view
        estimates = estimates.where(buildings["status"] == "seen", axis=0)
    buildings = buildings.reindex(columns=buildings.columns.union(estimates.columns, sort=False))
    if "storeys" in estimates:  # the last class stands for three or more, and the windows say how many
        counted = buildings["storeys"].astype(float)
        estimates["storeys"] = estimates["storeys"].mask((estimates["storeys"] == 3) & (counted > 3))
    for name in estimates.columns[~estimates.columns.str.endswith(("_low", "_high", "_confidence"))]:
        given = estimates[name].notna()
        for column in estimates.columns.intersection([name, f"{name}_low", f"{name}_high", f"{name}_confidence"]):
            buildings[column] = estimates[column].where(given, buildings[column])
        buildings[f"{name}_source"] = np.where(given, "imagery", buildings.get(f"{name}_source"))
        for column in buildings.columns.intersection(_READ_WITH.get(name, [])):
            buildings[column] = buildings[column].mask(given)

    # A measured height gives way to an estimated one that it contradicts.
    height_m, eave_m = (buildings[name].astype(float) for name in ("height_m", "eave_height_m"))
    kept, changed = ("height_m", "eave_height_m") if "height_m" in estimates else ("eave_height_m", "height_m")
    clash = eave_m > height_m
    for part, choose in (("", lambda own, other: other), ("_low", np.fmin), ("_high", np.fmax)):
        own, other = buildings[changed + part].astype(float), buildings[kept + part].astype(float)
        buildings[changed + part] = own.mask(clash, choose(own, other))
    return buildings
