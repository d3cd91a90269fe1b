"""Arguments of `streetbuild loss`. Those left out take their defaults from `flood.settings`."""

from typing import Annotated, Any

import typer

from streetbuild.flood.settings import LossSettings


def _option(name: str, panel: str, metavar: str, flag: str | None = None) -> Any:
    field = LossSettings.model_fields[name]
    default = field.default
    if isinstance(default, dict):
        default = [f"{key}={value:g}" for key, value in default.items()]
    shown = " ".join(map(str, default)) if isinstance(default, list) else default is not None and str(default)
    return typer.Option(
        flag or f"--{name.replace('_', '-')}",
        help=field.description,
        metavar=metavar,
        rich_help_panel=panel,
        show_default=shown or False,
    )


Buildings = Annotated[
    str, typer.Option(help="A run's output, a FAST table or a National Structure Inventory file.", metavar="PATH")
]
Values = Annotated[str | None, _option("values", "Values and curves", "PATH")]
UnitCost = Annotated[list[str] | None, _option("unit_cost", "Values and curves", "CLASS=COST")]
Zone = Annotated[str | None, _option("zone", "Values and curves", "ZONE")]
Zones = Annotated[str | None, _option("zones", "Values and curves", "PATH")]
Curves = Annotated[str | None, _option("curves", "Values and curves", "PATH")]
CurveRegion = Annotated[str | None, _option("curve_region", "Values and curves", "NAME")]


def command(
    buildings: Buildings,
    out: Annotated[str, typer.Option(help="Folder for losses/, risk/, totals/ and loss.json.", metavar="PATH")],
    depth: Annotated[list[str] | None, _option("depth", "Water", "YEARS=PATH")] = None,
    surface: Annotated[list[str] | None, _option("surface", "Water", "YEARS=PATH")] = None,
    depth_unit: Annotated[str | None, _option("depth_unit", "Water", "ft|m")] = None,
    datum: Annotated[str | None, _option("datum", "Water", "NAME")] = None,
    ground_datum: Annotated[str | None, _option("ground_datum", "Water", "NAME")] = None,
    zone: Zone = None,
    zones: Zones = None,
    values: Values = None,
    unit_cost: UnitCost = None,
    curves: Curves = None,
    curve_region: CurveRegion = None,
    raise_heights_m: Annotated[list[float] | None, _option("raise_heights_m", "Raising", "M", "--raise-m")] = None,
    raise_fixed_cost: Annotated[float | None, _option("raise_fixed_cost", "Raising", "COST")] = None,
    raise_cost_per_m2: Annotated[float | None, _option("raise_cost_per_m2", "Raising", "COST")] = None,
    raise_cost_per_m2_per_m: Annotated[float | None, _option("raise_cost_per_m2_per_m", "Raising", "COST")] = None,
    horizon_years: Annotated[int | None, _option("horizon_years", "Raising", "YEARS")] = None,
    discount_rate: Annotated[float | None, _option("discount_rate", "Raising", "RATE")] = None,
    areas: Annotated[str | None, _option("areas", "Options", "PATH")] = None,
    engine: Annotated[str | None, _option("engine", "Options", "auto|local|ray")] = None,
) -> None:
    """Flood loss, expected annual loss and the case for raising, for each building."""
    options = dict(locals())
    from streetbuild.commands.loss import loss
    from streetbuild.flood.summary import in_words

    print(in_words(loss(**options)))
