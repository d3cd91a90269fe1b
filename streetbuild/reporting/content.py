"""Everything that the page shows, as plain data. One pass counts the whole run; a second reads what is drawn."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from streetbuild.columns import BUILDINGS
from streetbuild.errors import InputError
from streetbuild.io.geoparquet import conform
from streetbuild.io.tables import texts
from streetbuild.reporting import doubts
from streetbuild.reporting.blocks import SUMMARY, Blocks
from streetbuild.reporting.facades import facades
from streetbuild.reporting.fields import ATTRIBUTES, COVERAGE, MOVED, RISK, Field, flood_field
from streetbuild.reporting.layers import MapPlane, camera_layer, layer
from streetbuild.reporting.results import Results
from streetbuild.reporting.tally import Tally

MAX_BLOCKS = 100_000
MAX_CAMERAS = 30_000
SKIPPED_LISTED = 200
CREDITS_LISTED = 2_000


@dataclass
class _Overview:
    tally: Tally = field(default_factory=Tally)
    blocks: Blocks = field(default_factory=Blocks)
    ids: list[pd.Series] | None = field(default_factory=list)  # None once there are too many to draw
    second_look: dict[str, str] = field(default_factory=dict)
    annual_loss: list[float] | None = None  # with its low and high


def content(
    results: Results, *, title: str, max_buildings: int, max_pictures: int, files: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """`files` says where pictures are now, by image id, if they have moved since the run."""
    overview = _overview(results, max_buildings)
    tally = overview.tally
    if not tally.totals("status"):
        raise InputError(f"{results.run} has no building{'' if results.area is None else ' in the area'}")
    in_full = overview.ids is not None
    ids = list(pd.concat(overview.ids)) if overview.ids is not None else list(overview.second_look)
    buildings, floods = _with_losses(results, ids)
    blocks = None if in_full else overview.blocks.table()
    if blocks is not None and len(blocks) > MAX_BLOCKS:
        raise InputError(f"the run has over {MAX_BLOCKS:,} blocks: report on part of it with --area")

    plane = MapPlane.around((buildings if blocks is None else blocks)["geometry"].to_numpy())
    cameras, credits, ambiguous = _cameras(results, tally, MAX_CAMERAS if in_full else 0)
    fields = [*ATTRIBUTES, *COVERAGE, *SUMMARY, *RISK[:1], *floods, *RISK[1:]]
    record = results.record("run.json")
    return {
        "title": title,
        "finished": record.get("state", "complete") == "complete",
        "against_known": record.get("imagery_against_known", {}),
        "fields": [asdict(each) for each in (*fields, MOVED)],
        "plane": asdict(plane),
        "buildings": layer(buildings, "building_id", fields, plane),
        "blocks": None if blocks is None else layer(blocks, "block_id", fields, plane),
        "cameras": camera_layer(cameras, plane),
        "facades": _facades(results, buildings, overview.second_look, max_pictures, files or {}),
        "limits": {"buildings": max_buildings, "pictures": max_pictures, "cameras": MAX_CAMERAS},
        "statuses": tally.totals("status"),
        "sources": {each.name: tally.sources(each.name) for each in ATTRIBUTES},
        "histograms": [chart for each in (*ATTRIBUTES, *RISK) if each.charted and (chart := tally.histogram(each))],
        "alignment": {
            "images": sum(credits.values()),
            "ambiguous": ambiguous,
            "median_m": tally.quantile("moved_m", 0.5),
            "histogram": tally.histogram(MOVED),
        },
        "second_look": list(overview.second_look.items()),
        "annual_loss": overview.annual_loss,
        "loss_notes": results.record("loss.json").get("notes", []) if results.has("risk") else [],
        "skipped": _skipped(results),
        "image_credits": [entry for entry in credits.most_common(CREDITS_LISTED) if entry[0]],
        "more_credits": max(len(credits) - CREDITS_LISTED, 0),
        "map_credits": record.get("map_credits", []),
    }


def _overview(results: Results, max_buildings: int) -> _Overview:
    overview, measurement, loss, sums = _Overview(), [], [], []
    for piece in results.maps("buildings"):
        buildings = conform(piece, BUILDINGS)
        overview.tally.add(buildings, (*ATTRIBUTES, *COVERAGE))
        overview.blocks.add_buildings(buildings)
        measurement.append(doubts.measurement_doubts(buildings))
        if overview.ids is not None:
            overview.ids.append(buildings["building_id"])
            if sum(map(len, overview.ids)) > max_buildings:
                overview.ids = None
    for risk in results.maps("risk"):
        overview.tally.add(risk, RISK[:1])
        overview.blocks.add_risk(risk)
        loss.append(doubts.loss_doubts(risk))
        sums.append(risk[["annual_loss", "annual_loss_low", "annual_loss_high"]].astype("float64").sum().to_numpy())
    overview.second_look = doubts.second_look(measurement, loss)
    if overview.tally.totals("annual_loss"):
        overview.annual_loss = np.sum(sums, axis=0).round().tolist()
    return overview


def _with_losses(results: Results, ids: list[str]) -> tuple[pd.DataFrame, list[Field]]:
    buildings = conform(results.rows("buildings", "building_id", ids, shapes=True), BUILDINGS)
    risk = results.rows("risk", "building_id", ids, shapes=True)
    if len(buildings) and results.has("risk") and risk.empty:
        raise InputError(f"{results.loss} holds the losses of other buildings than those in {results.run}")
    wanted = [*(each.name for each in RISK), "annual_loss_low", "annual_loss_high", "reason"]
    buildings = buildings.join(risk.set_index("building_id").filter(wanted), on="building_id")
    floods = []
    if len(losses := results.rows("losses", "building_id", ids)):
        for period, rows in losses.set_index("building_id").groupby("return_period"):
            floods.append(flood := flood_field(period))
            buildings[flood.name] = buildings["building_id"].map(rows["structure_loss"] + rows["contents_loss"])
            buildings[f"{flood.name}_depth_m"] = buildings["building_id"].map(rows["depth_m"])
    return buildings, floods


def _cameras(results: Results, tally: Tally, most_drawn: int) -> tuple[pd.DataFrame | None, Counter[str], int]:
    """The cameras if there are few enough to draw, how many each credit has, and how many are ambiguous."""
    drawn, credits, ambiguous = [], Counter[str](), 0
    for cameras in results.maps("cameras"):
        tally.add(cameras, [MOVED])
        credits.update(texts(cameras, "credit").fillna("").value_counts().to_dict())
        ambiguous += int(cameras["position_ambiguous"].isin([True]).sum())
        if credits.total() <= most_drawn:
            drawn.append(cameras)
    return pd.concat(drawn) if 0 < credits.total() <= most_drawn else None, credits, ambiguous


def _facades(
    results: Results, buildings: pd.DataFrame, second_look: Mapping[str, str], most: int, files: Mapping[str, str]
) -> dict[str, dict[str, Any]]:
    """Doubtful buildings get their pictures first, then the costliest, then those seen most often."""
    views = results.rows("views", "building_id", buildings["building_id"])
    if views.empty:
        return {}
    ranked = buildings.assign(doubted=buildings["building_id"].isin(list(second_look)))
    ranked = ranked.sort_values(
        [name for name in ("doubted", "annual_loss", "n_views") if name in ranked], ascending=False
    )
    chosen = ranked["building_id"][ranked["building_id"].isin(views["building_id"])][:most]
    views = views[views["building_id"].isin(chosen)].sort_values("rank").drop_duplicates("building_id")
    # A building near the area's edge may be seen from outside it, so cameras are found by id.
    cameras = results.rows("cameras", "image_id", views["image_id"])
    if files and len(cameras):
        cameras["file"] = [
            files.get(name, file) for name, file in zip(cameras["image_id"], cameras["file"], strict=True)
        ]
    return facades(views, cameras, buildings)


def _skipped(results: Results) -> dict[str, Any]:
    count = 0
    listed: list[tuple[str, ...]] = []
    for errors in results.errors():
        first = errors[: SKIPPED_LISTED - len(listed)]
        listed += zip(*(texts(first, name).fillna("").str[:300] for name in ("item", "reason")), strict=True)
        count += len(errors)
    return {"count": count, "listed": listed}
