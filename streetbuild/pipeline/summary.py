"""Closing a run: run.json, the STAC collection, and the summary in words."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from streetbuild.columns import STATUSES
from streetbuild.pipeline import output, stac
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.flow import Results
from streetbuild.pipeline.gather import BLOCK_STAGES, failures
from streetbuild.pipeline.inputs import Inputs
from streetbuild.pipeline.plan import Plan
from streetbuild.pipeline.publish import as_published, write_part

_MOST_FAILURES_LISTED = 20


def finish(job: Job, plan: Plan, inputs: Inputs, results: Results, seconds: dict[str, float]) -> dict[str, Any]:
    """Writes what belongs to no tile, and returns run.json."""
    published = {name: result.notes for name, result in results["publish"].items() if not result.error}
    facts = [notes["facts"] for notes in published.values()]
    rows, status, skipped = (
        sum((Counter(tile[name]) for tile in facts), Counter()) for name in ("rows", "status", "skipped")
    )
    skipped.update(inputs.skipped["kind"])
    failed = failures(results, (*BLOCK_STAGES, "gather", "publish"))
    credits = sorted({credit for tile in facts for credit in tile["credits"]})

    for name, table in as_published(job, {"errors": inputs.skipped}).items():
        if len(table) or not rows[name]:  # even an empty table opens
            write_part(job, name, "rest", table)
    if tiles := [tile for tile in plan.tiles if tile.id in published]:
        job.out.write_json(stac.COLLECTION, stac.collection(tiles, credits + inputs.credits))

    manifest = output.identity(job) | {
        "state": "failed" if failed else "complete",
        "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "counts": {
            "buildings": rows["buildings"],
            "status": {name: status[name] for name in STATUSES},
            "imputed_floors": sum(tile["imputed_floors"] for tile in facts),
            "images": rows["cameras"],
            "views": rows["views"],
            "tiles": len(plan.tiles),
            "blocks": len(plan.blocks),
            "skipped": {kind: skipped[kind] for kind in ("image", "footprint", "known")},
            "failed": len(failed),
        },
        "work": _work(plan, results),
        "timings_s": {name: round(value, 2) for name, value in seconds.items()},
        "first_skipped": [
            *(row for tile in facts for row in tile["first_skipped"]),
            *inputs.skipped[:1].to_dict("records"),
        ][:3],
        "failures": dict(sorted(failed.items())[:_MOST_FAILURES_LISTED]),
        "imagery_against_known": _agreement([notes["checks"] for notes in published.values()]),
        "credits": credits,
        "map_credits": inputs.credits,
        "skipped_inputs": inputs.skipped_digest,
    }
    job.out.write_json(output.MANIFEST, manifest)
    if not failed:
        job.out.write(output.SUCCESS, b"")
    return manifest


def _work(plan: Plan, results: Results) -> dict[str, dict[str, float]]:
    """For each stage, what this run made and what it reused: images for perception, then blocks, then tiles."""
    work = {}
    for stage, by_unit in results.items():
        reused = [result.reused for result in by_unit.values() if result.key]
        seconds = round(sum(result.seconds for result in by_unit.values()), 2)
        work[stage] = {"made": len(reused) - sum(reused), "reused": sum(reused), "worker_s": seconds}
    if "perceive" in work:
        work["perceive"]["made"] = sum(block.pending for block in plan.blocks)
        work["perceive"]["reused"] = sum(block.images - block.pending for block in plan.blocks)
    return work


def _agreement(checks: list[pd.DataFrame]) -> dict[str, dict[str, float]]:
    if not any(map(len, checks)):
        return {}
    from streetbuild.imputation.agreement import summarise

    return summarise(pd.concat(filter(len, checks)))


def in_words(summary: dict[str, Any]) -> str:
    counts, out = summary["counts"], summary["out"]
    status = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts["status"].items() if count)
    lines = [f"{counts['buildings']:,} buildings: {status}"]
    if counts["images"]:
        lines.append(f"{counts['images']:,} images and {counts['views']:,} views")
    if counts["imputed_floors"]:
        lines.append(f"First floors that are imputed, not measured: {counts['imputed_floors']:,}")
    for name, figures in summary["imagery_against_known"].items():
        how = (
            f"off by {figures['mae_m']:.2f} m on average" if "mae_m" in figures else f"{figures['accuracy']:.0%} right"
        )
        lines.append(f"Against {figures['n']:,} known values, the imagery's {name} is {how}")
    names = {"image": "images", "footprint": "footprints", "known": "known values"}
    if skipped := ", ".join(f"{names[kind]} {count:,}" for kind, count in counts["skipped"].items() if count):
        lines.append(f"Skipped: {skipped}. All are in {out}/errors/")
        lines += [f"  {row['item']!r}: {row['reason']}" for row in summary["first_skipped"]]
    if summary["unchanged"]:
        return "\n".join([*lines, f"Nothing has changed since {summary['finished_at']}: {out}"])
    if summary["replaced"]:
        lines.append(f"Updated the earlier output: {summary['work']['publish']['made']:,} of {counts['tiles']:,} tiles")
    if reused := summary["work"].get("perceive", {}).get("reused"):
        lines.append(f"Reused the observations of {reused:,} images")
    return "\n".join([*lines, f"Wrote {out} in {summary['timings_s']['total']:,.0f} s"])
