"""`streetbuild export`."""

import os
from typing import Any, NamedTuple

import geopandas as gpd
import pandas as pd

from streetbuild.errors import InputError, StreetbuildError
from streetbuild.exports.cityjson import shape_faults, write_cityjson
from streetbuild.exports.fiat import write_fiat
from streetbuild.exports.files import write_table
from streetbuild.exports.hazus import code_faults, fast_table, nsi_table
from streetbuild.exports.plain import everything
from streetbuild.flood.assessment import faults
from streetbuild.flood.curve_tables import load_curves
from streetbuild.flood.inventory import iter_buildings
from streetbuild.flood.labels import first_that_holds
from streetbuild.flood.settings import ValueSettings
from streetbuild.flood.summary import value_note, zone_note
from streetbuild.flood.values import with_values
from streetbuild.flood.zones import read_zones, with_zones
from streetbuild.io import storage
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import write_csv

# What each format's file may end in. Delft-FIAT's is a folder.
ENDINGS = {
    "gpkg": (".gpkg",),
    "csv": (".csv",),
    "cityjson": (".json", ".cityjson"),
    "fast": (".csv",),
    "nsi": (".csv", ".gpkg", ".parquet"),
    "fiat": ("",),
}


class Exported(NamedTuple):
    written: int
    skipped: pd.DataFrame  # building_id, reason
    notes: list[str]


def export(
    *,
    buildings: PathLike,
    out: PathLike,
    format: str | None = None,
    length_unit: str | None = None,
    crs: str | None = None,
    **options: Any,
) -> Exported:
    """Write the buildings in one of ENDINGS' formats. Those that it cannot hold are listed in `<out>.skipped.csv`.

    The other options are the fields of `streetbuild.flood.settings.ValueSettings`.
    """
    out, settings = os.fspath(out).rstrip("/"), ValueSettings.checked(options)
    format = _format(format, out)
    if storage.absolute(out) in {
        storage.absolute(path) for path in (buildings, settings.values, settings.curves, settings.zones) if path
    }:
        raise InputError(f"{out} is one of the inputs: give another --out")
    try:
        if format in ("csv", "gpkg"):
            table = everything(buildings)
            write_table(table, out, layer="buildings")
            done = Exported(len(table), pd.DataFrame(columns=["building_id", "reason"]), [])
        elif format == "cityjson":
            table = everything(buildings)
            kept, skipped = _split(table, shape_faults(table), format)
            done = Exported(len(kept), skipped, write_cityjson(kept, out, crs))
        else:
            done = _for_risk_models(buildings, out, format, length_unit, settings)
        _list_skipped(done, f"{out}.skipped.csv")
    except storage.STORAGE_ERRORS as error:
        raise StreetbuildError(f"cannot write to {out}: {error}") from error
    return done


def _format(format: str | None, out: str) -> str:
    fitting = [name for name, endings in ENDINGS.items() if out.lower().endswith(endings)]
    format = format.lower() if format else fitting[0] if len(fitting) > 1 and fitting[0] != "nsi" else None
    if format not in ENDINGS:
        raise InputError(f"give --format as one of {', '.join(ENDINGS)}")
    if format not in fitting:
        raise InputError(f"for {format}, --out must end in {' or '.join(ENDINGS[format])}")
    return format


def _for_risk_models(
    path: PathLike, out: str, format: str, length_unit: str | None, settings: ValueSettings
) -> Exported:
    curves = load_curves(settings)
    buildings = with_values(pd.concat(iter_buildings(path, settings.values), ignore_index=True), settings.unit_cost)
    buildings = with_zones(buildings, None if settings.zones is None else read_zones(settings.zones), settings.zone)
    if format == "fiat":
        kept, skipped = _split(buildings, faults(buildings, curves), format)
        write_fiat(kept, curves, out, length_unit)
        notes = zone_note(int((kept["zone_source"] == "default").sum()))
    else:
        kept, skipped = _split(buildings, code_faults(buildings), format)
        write_table((fast_table if format == "fast" else nsi_table)(kept), out, layer=format)
        notes = []
    return Exported(len(kept), skipped, notes + value_note(int((kept["value_source"] == "floor_area").sum()), settings))


def _split(buildings: gpd.GeoDataFrame, why_not: dict[str, Any], format: str) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    reason = pd.Series(first_that_holds(why_not), index=buildings.index)
    if reason.notna().all():
        raise InputError(f"no building can be written as {format}; most have {reason.mode()[0]}")
    return buildings[reason.isna()], pd.DataFrame({"building_id": buildings["building_id"], "reason": reason}).dropna()


def _list_skipped(done: Exported, path: str) -> None:
    if len(done.skipped):
        write_csv(done.skipped, path)
        done.notes.append(f"{len(done.skipped):,} buildings are left out; {path} says why.")
    elif storage.exists(path):
        store, name = storage.filesystem(path)
        store.rm_file(name)
