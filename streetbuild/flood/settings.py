"""The options of `loss`, which are also a job file's `loss:` section."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from streetbuild.errors import InputError
from streetbuild.flood.hazus import OCCUPANCIES, ZONES, zone_named
from streetbuild.settings import Section

# Placeholders in US dollars, which every summary that relies on them names as such.
DEFAULT_UNIT_COST = {"all": 1500.0, "RES2": 500.0}

PathText = Annotated[str, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)]
Grids = dict[Annotated[float, Field(ge=1)], PathText]
Cost = Annotated[float, Field(ge=0)]


class ValueSettings(Section):
    """What buildings are worth, and which curves turn water into a share of that."""

    model_config = ConfigDict(allow_inf_nan=False)

    values: PathText | None = Field(None, description="A table of building_id, structure_value and contents_value.")
    unit_cost: dict[str, Annotated[float, Field(gt=0)]] = Field(
        DEFAULT_UNIT_COST, description="Value of a square metre of floor, for `all` or by Hazus class or its start."
    )
    zone: str | None = Field(None, description="riverine, coastal_a or coastal_v, where no column or polygon says.")
    zones: PathText | None = Field(None, description="Polygons with a zone column.")
    curves: PathText | None = Field(None, description="A table of depth-damage curves, in place of Hazus 6.1.")
    curve_region: str | None = Field(None, description="The continent to take from JRC's table.")

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> Self:
        """The settings, or an InputError. An option that is None keeps its default."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            option = f"--{str(first['loc'][0]).replace('_', '-')}: " if first["loc"] else ""
            raise InputError(option + first["msg"].removeprefix("Value error, ")) from error

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, text: str | None) -> str | None:
        if text is not None and zone_named(text) is None:
            raise ValueError(f"{text!r} is not one of {', '.join(ZONES)}")
        return text and zone_named(text)

    @field_validator("unit_cost", mode="before")
    @classmethod
    def _costs_by_class(cls, given: Any) -> dict[str, Any]:
        costs = {
            "all" if str(key).lower() in ("", "all") else str(key).upper(): cost for key, cost in _pairs(given).items()
        }
        for key in costs.keys() - {"all"}:
            if not any(is_of_class(occupancy, key) for occupancy in OCCUPANCIES):
                raise ValueError(f"{key} is not a Hazus class or the start of one")
        return costs if "all" in costs else DEFAULT_UNIT_COST | costs


class LossSettings(ValueSettings):
    depth: Grids = Field({}, description="Rasters of depth above the ground, by return period in years.")
    surface: Grids = Field({}, description="Rasters of the water's elevation, by return period in years.")
    depth_unit: Literal["ft", "m"] | None = Field(None, description="Unit of every raster's values.")
    datum: str | None = Field(None, description="Vertical datum of `surface` rasters that state none.")
    ground_datum: str | None = Field(None, description="Vertical datum of ground elevations that state none.")
    areas: PathText | None = Field(None, description="Polygons to total the losses over.")
    raise_heights_m: list[Annotated[float, Field(gt=0, le=10)]] = Field(
        [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0], min_length=1, max_length=50, description="The lifts to compare."
    )
    raise_fixed_cost: Cost = Field(0.0, description="Cost of raising a building, whatever its size.")
    raise_cost_per_m2: Cost = Field(800.0, description="Added cost for each square metre of footprint.")
    raise_cost_per_m2_per_m: Cost = Field(100.0, description="Added cost for each square metre and metre of lift.")
    horizon_years: int = Field(30, ge=1, le=500, description="Years of avoided loss that count.")
    discount_rate: float = Field(0.03, ge=0, lt=1, description="Yearly, as a fraction.")
    engine: Literal["auto", "local", "ray"] = Field("auto", description="`auto` moves to Ray if the input is large.")

    @field_validator("depth", "surface", mode="before")
    @classmethod
    def _grids_by_period(cls, given: Any) -> dict[float, Any]:
        pairs = _pairs(given)
        if not all(re.fullmatch(r"\d+(\.\d+)?", str(period)) for period in pairs):
            raise ValueError("give each raster after its return period in years, as in 100=grid.tif")
        grids = {float(period): path for period, path in pairs.items()}
        if len(grids) < len(pairs):
            raise ValueError("a return period is given twice")
        return grids

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.depth or self.surface):
            raise ValueError("give at least one raster, as in --depth 100=grid.tif")
        if self.depth.keys() & self.surface.keys():
            raise ValueError("a return period is given both as --depth and as --surface")
        if self.depth_unit is None:
            raise ValueError("give --depth-unit ft or --depth-unit m: the rasters' unit is never guessed")
        if not (self.raise_fixed_cost or self.raise_cost_per_m2 or self.raise_cost_per_m2_per_m):
            raise ValueError("raising a building must cost something: every --raise cost is zero")
        return self

    @property
    def periods(self) -> list[float]:
        return sorted([*self.depth, *self.surface])


def is_of_class(occupancy: str, name: str) -> bool:
    """RES3A is of RES3 and of RES, but COM10 is not of COM1."""
    return name in (occupancy, occupancy[:3], occupancy.rstrip("ABCDEF"))


def _pairs(given: Any) -> Mapping[Any, Any]:
    """A mapping, from one or from the command line's KEY=VALUE items."""
    if isinstance(given, Mapping):
        return given
    pairs = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        key, value = str(item).split("=", 1) if "=" in str(item) else ("", str(item))
        if key.strip() in pairs and key:
            raise ValueError(f"{key} is given twice")
        pairs[key.strip()] = value
    return pairs
