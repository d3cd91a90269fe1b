"""Arguments of `streetbuild export`."""

from typing import Annotated

import typer

from streetbuild.cli.loss import Buildings, CurveRegion, Curves, UnitCost, Values, Zone, Zones


def command(
    buildings: Buildings,
    out: Annotated[str, typer.Option(help="The file to write; for fiat, a folder.", metavar="PATH")],
    format: Annotated[
        str | None,
        typer.Option(help="fast, nsi, fiat, gpkg, csv or cityjson. The last three also follow from --out's ending."),
    ] = None,
    length_unit: Annotated[str | None, typer.Option(help="fiat: the unit of your hazard maps.", metavar="ft|m")] = None,
    crs: Annotated[str | None, typer.Option(help="cityjson: a projected CRS in metres. Default: the UTM zone.")] = None,
    values: Values = None,
    unit_cost: UnitCost = None,
    zone: Zone = None,
    zones: Zones = None,
    curves: Curves = None,
    curve_region: CurveRegion = None,
) -> None:
    """Write buildings for FAST, NSI tools, Delft-FIAT, a GIS, a spreadsheet or a 3D city model."""
    options = dict(locals())
    from streetbuild.commands.export import export

    done = export(**options)
    print(f"Wrote {done.written:,} buildings to {out}", *done.notes, sep="\n")
