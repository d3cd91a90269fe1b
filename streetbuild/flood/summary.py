"""What a loss calculation found and assumed, as `loss.json` and in words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from streetbuild.errors import InputError
from streetbuild.flood.assessment import ANNUAL, TOO_FEW_PERIODS, Study
from streetbuild.flood.hazard import MAX_DEPTH_M
from streetbuild.flood.settings import DEFAULT_UNIT_COST, LossSettings, ValueSettings
from streetbuild.flood.totals import Totals

_RAISE_COSTS = ("raise_fixed_cost", "raise_cost_per_m2", "raise_cost_per_m2_per_m")


def refuse_useless_grids(totals: Totals, settings: LossSettings) -> None:
    """Some faults show only once every building has been looked at."""
    counts, buildings = totals.counts, totals.overall["buildings"].iloc[0]
    for period, path in (settings.depth | settings.surface).items():
        if counts["outside", period] == buildings:
            raise InputError(f"{path} misses every building: check its coordinate system and the buildings' positions")
        if counts["no_ground", period] == buildings:
            raise InputError(f"{path} is a water surface, but no building has a ground elevation: run with --dem")
        if counts["absurd", period] > counts["wet", period] + counts["dry", period] * (period in settings.surface):
            raise InputError(
                f"{path} puts the water over {MAX_DEPTH_M:g} m from the ground: check --depth-unit, and give"
                " depths as --depth and elevations as --surface"
            )


def summarise(totals: Totals, study: Study) -> dict[str, Any]:
    settings, counts = study.settings, totals.counts
    overall = {name: None if pd.isna(value) else value for name, value in totals.overall.to_dict("records")[0].items()}

    def by_label(topic: str) -> dict[str, int]:
        return dict(sorted((str(label), count) for (about, label), count in counts.items() if about == topic))

    return {
        **{name: overall[name] for name in ("buildings", "buildings_without_loss", *ANNUAL)},
        "floods": [
            {
                "return_period": period,
                "loss": overall[f"loss_{period:g}"],
                "buildings_wet": counts["wet", period],
                "buildings_without_loss": counts["no_loss", period],
            }
            for period in settings.periods
        ],
        "buildings_worth_raising": None if overall["annual_loss"] is None else counts["worth_raising", None],
        **{f"{topic}s": by_label(topic) for topic in ("reason", "zone", "zone_source", "value_source")},
        "curves": study.curves.name,
        "notes": list(_notes(totals, settings, has_annual=overall["annual_loss"] is not None)),
        "settings": settings.model_dump(mode="json"),
    }


def zone_note(defaulted: int) -> list[str]:
    note = f"{defaulted:,} buildings are taken as riverine, the default. On a coast, give --zone or --zones."
    return [note] if defaulted else []


def value_note(estimated: int, settings: ValueSettings) -> list[str]:
    costs = ", ".join(f"{cost:,g} for {name}" for name, cost in settings.unit_cost.items())
    if settings.unit_cost == DEFAULT_UNIT_COST:
        costs += " (placeholders in US dollars: give --unit-cost or --values)"
    return [f"{estimated:,} values come from floor area, at a cost for each m2 of {costs}."] if estimated else []


def _notes(totals: Totals, settings: LossSettings, *, has_annual: bool) -> Iterator[str]:
    counts = totals.counts
    yield from zone_note(counts["zone_source", "default"])
    yield from value_note(counts["value_source", "floor_area"], settings)
    if counts["reason", TOO_FEW_PERIODS]:
        yield f"There is no annual loss or retrofit: {TOO_FEW_PERIODS}, or frequent floods would be left out."
    if shallower := counts["shallower", None]:
        yield f"{shallower:,} buildings have less water in a rarer flood. Check each raster's return period."
    if has_annual:
        yield f"Floods more frequent than the {settings.periods[0]:g}-year one count as harmless."
        if all(getattr(settings, name) == LossSettings.model_fields[name].default for name in _RAISE_COSTS):
            yield "The costs of raising are placeholders in US dollars: give --raise-cost-per-m2 and its like."


def in_words(summary: dict[str, Any]) -> str:
    def amount(value: float | None) -> str:
        return "unknown" if value is None else f"{value:,.0f}"

    lines = [f"{summary['buildings']:,} buildings, {summary['buildings_without_loss']:,} without a loss figure"]
    lines += [f"  {count:,}: {why}" for why, count in summary["reasons"].items() if why != TOO_FEW_PERIODS]
    lines.append(f"Curves: {summary['curves']}; zones: " + ", ".join(f"{n:,} {z}" for z, n in summary["zones"].items()))
    for flood in summary["floods"]:
        lines.append(
            f"{flood['return_period']:g}-year flood: {flood['buildings_wet']:,} wet, loss {amount(flood['loss'])}"
        )
    if summary["annual_loss"] is not None:
        mean, low, high = (amount(summary[name]) for name in ANNUAL)
        lines.append(f"Expected annual loss: {mean} (90% interval {low} to {high})")
        lines.append(f"Raising pays for {summary['buildings_worth_raising']:,} buildings")
    return "\n".join([*lines, *summary["notes"]])
