"""A user's own depth-damage curves: a long table, or JRC's global one."""

import numpy as np
import pandas as pd

from streetbuild.columns import FOUNDATIONS
from streetbuild.errors import InputError
from streetbuild.flood.curves import KINDS, NO_CURVE, Curves, hazus_curves, with_unknowns
from streetbuild.flood.hazus import FOOT_M, OCCUPANCIES, STOREY_BANDS, foundation_named
from streetbuild.flood.labels import translated
from streetbuild.flood.settings import ValueSettings, is_of_class
from streetbuild.io.tables import header_name, numbers, read_table, refuse_rows, require, texts

MAX_CURVES = 1_000
MAX_DEPTHS = 2_000
# A curve gives no loss below its first depth: one that starts at 20% must not charge a house high above the water.
STEP_M = 1e-6

_ALIASES = {
    "occupancy": ("type", "class", "occ"),
    "depth_m": ("flood_depth_m",),
    "depth_ft": ("flood_depth_ft",),
    "foundation_type": ("foundation",),
    "storeys": ("stories",),
}
# JRC's uses. It has none for public buildings, and its "Agriculture" is land, so those take the nearest use.
_USES = {"residential": ("RES",), "commercial": ("COM", "REL", "GOV", "EDU"), "industrial": ("IND", "AGR")}
_NOT_BUILDINGS = ("transport", "infrastructure_roads", "agriculture")


def load_curves(settings: ValueSettings) -> Curves:
    if settings.curves is None:
        if settings.curve_region:
            raise InputError("--curve-region chooses from a table: give that table as --curves")
        return hazus_curves()
    table = read_table(settings.curves, aliases=_ALIASES)
    require(table, "occupancy")
    points, name = _points(table, settings.curve_region)
    curves = [curve.sort_values("depth_m") for _, curve in points.groupby(["occupancy", "storeys", "foundation"])]
    depths_m = np.unique([*points["depth_m"], *(curve["depth_m"].iloc[0] - STEP_M for curve in curves)])
    if not curves or len(curves) > MAX_CURVES or len(depths_m) > MAX_DEPTHS:
        raise InputError(f"{name} must hold 1 to {MAX_CURVES:,} curves for buildings, at up to {MAX_DEPTHS:,} depths")
    structure, contents = (
        np.array([np.interp(depths_m, curve["depth_m"], curve[part], left=0) for curve in curves])
        for part in ("structure", "contents")
    )
    return Curves(name, depths_m, structure, contents, _choice([curve.iloc[0] for curve in curves]))


def _points(table: pd.DataFrame, region: str | None) -> tuple[pd.DataFrame, str]:
    """A checked row for each point of each curve, and the curves' name."""
    path = table.attrs["path"]
    if ("depth_m" in table) == ("depth_ft" in table):
        raise InputError(f"{path} needs one column depth_m or depth_ft: a depth's unit is never guessed")
    depth = "depth_m" if "depth_m" in table else "depth_ft"
    regions = [name.removesuffix("_mean") for name in table.columns if name.endswith("_mean")]
    if regions:
        if header_name(region or "") not in regions:
            raise InputError(f"{path} has curves for several regions: give --curve-region, one of {', '.join(regions)}")
        columns = dict.fromkeys(("structure", "contents"), f"{header_name(region or '')}_mean")
    elif region:
        raise InputError(f"{path} has no regions, so leave out --curve-region")
    else:
        columns = {
            part: f"{part}_percent" if f"{part}_percent" in table else part for part in ("structure", "contents")
        }
        require(table, *columns.values())

    points = pd.DataFrame(
        {
            "occupancy": translated(
                texts(table, "occupancy"), lambda text: header_name(text).removesuffix("_buildings")
            ),
            "storeys": numbers(table, "storeys").fillna(0),
            "foundation": translated(texts(table, "foundation_type"), foundation_named).fillna(""),
            "depth_m": numbers(table, depth) * (1 if depth == "depth_m" else FOOT_M),
        }
    )
    for part, column in columns.items():
        whole = 100 if column.endswith("_percent") else 1
        points[part] = numbers(table, column) / whole
        hint = "" if whole == 100 or regions else f"; name the column {part}_percent for percentages"
        refuse_rows(table, column, (points[part] < 0) | (points[part] > 1), f"not between 0 and {whole}{hint}")
        # JRC's table has no curve for some uses on some continents.
        refuse_rows(table, column, points[part].isna() & (not regions), "but every point needs a value")
    used = points["structure"].notna() & ~points["occupancy"].isin(_NOT_BUILDINGS)
    unknown = translated(points["occupancy"], lambda name: name if _classes(name) else None).isna()
    refuse_rows(table, "occupancy", used & unknown, "not a Hazus class, residential, commercial, industrial or all")
    refuse_rows(table, "storeys", ~points["storeys"].isin([0, 1, 2, 3]), "not 1, 2 or 3 (three or more)")
    given = texts(table, "foundation_type").notna()
    refuse_rows(table, "foundation_type", given & (points["foundation"] == ""), f"not one of {', '.join(FOUNDATIONS)}")
    refuse_rows(table, depth, used & points["depth_m"].isna(), "but every point needs a depth")
    repeated = points.duplicated(["occupancy", "storeys", "foundation", "depth_m"])
    refuse_rows(table, depth, used & repeated, "which that curve already has")
    return points[used], f"{path} ({region})" if regions else path


def _classes(name: str) -> list[int]:
    starts = _USES.get(name, (name.upper(),))
    return [
        place
        for place, occupancy in enumerate(OCCUPANCIES)
        if name == "all" or any(is_of_class(occupancy, start) for start in starts)
    ]


def _choice(keys: list[pd.Series]) -> np.ndarray:
    """Each kind of building takes the narrowest curve that fits: by class, then by foundation, then by storeys."""

    def narrowness(row: int) -> tuple[int, bool, bool]:
        return -len(_classes(keys[row]["occupancy"])), keys[row]["foundation"] != "", keys[row]["storeys"] != 0

    choice = np.full((*KINDS, 2), NO_CURVE)
    for row in sorted(range(len(keys)), key=narrowness):
        key = keys[row]
        bands = [place for place, storeys in enumerate(STOREY_BANDS) if key["storeys"] in (0, int(storeys))]
        foundations = [place for place, name in enumerate(FOUNDATIONS) if key["foundation"] in ("", name)]
        choice[np.ix_(_classes(key["occupancy"]), bands, foundations)] = row
    return with_unknowns(choice)
