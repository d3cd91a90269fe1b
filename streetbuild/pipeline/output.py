"""The output folder as a whole: whose it is, what in it is out of date, and whether it is finished."""

import json
import re
from collections.abc import Iterator
from typing import Any

from streetbuild.columns import FORMAT_VERSION
from streetbuild.errors import InputError
from streetbuild.pipeline import stac
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.plan import Plan
from streetbuild.pipeline.store import side_by_side

MANIFEST, SUCCESS = "run.json", "_SUCCESS"
TABLES = ("buildings", "cameras", "views", "elements", "errors")
_FOLDERS = ("stac", *TABLES, "crops")  # a tile's item is its receipt, so that goes first
_OWN_FILE = re.compile(r"(\d+-\d+-\d+|unplaced|rest|collection)(\.parquet|\.csv|\.json|/\w*-\w+-\d+\.jpg)")
_DERIVED_FILES, _DERIVED_FOLDERS = ("loss.json", "report.html"), ("losses", "risk", "totals")


def earlier_run(job: Job, *, overwrite: bool) -> dict[str, Any] | None:
    """The run.json that is there. Unless it is to be overwritten, its paths, settings and models are the job's."""
    found, out = job.out.find(MANIFEST), job.out.root
    if found is None:
        if taken := next((name for name in _FOLDERS if job.out.names(name)), None):
            raise InputError(
                f"{out} has a folder {taken}/ but no {MANIFEST}, so it is not a run's: choose another --out"
            )
        return None
    try:
        manifest = json.loads(found)
        version = manifest["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{out} has a {MANIFEST} that is not streetbuild's: choose another --out") from error
    if version != FORMAT_VERSION:
        raise InputError(
            f"{out} has format version {version}, and this streetbuild knows version {FORMAT_VERSION}: "
            "upgrade it, or choose another --out"
        )
    if (changes := list(_changes(job, manifest))) and not overwrite:
        raise InputError(
            f"{out} holds another job's output ({'; '.join(changes[:4])}). Choose another --out, or pass --overwrite "
            "to replace it, which reuses whatever still applies"
        )
    return manifest


def current_tiles(job: Job, plan: Plan, earlier: dict[str, Any] | None) -> set[str]:
    """The tiles that were published from the same rows and settings, and whose files are all there."""
    if earlier is None or any(_changes(job, earlier)):
        return set()
    files = {f"{table}/{name}" for table in TABLES for name in job.out.names(table)}
    receipts = side_by_side(job.out.find, [stac.item_name(tile.id) for tile in plan.tiles])
    current = set()
    for tile, receipt in zip(plan.tiles, receipts, strict=True):
        facts = stac.facts_of(json.loads(receipt)) if receipt else {}
        parts = {stac.part_name(table, tile.id) for table, rows in facts.get("rows", {}).items() if rows}
        if facts.get("inputs") == tile.inputs and parts <= files:
            current.add(tile.id)
    return current


def is_finished(job: Job, plan: Plan, earlier: dict[str, Any], current: set[str], skipped_inputs: str) -> bool:
    return (
        earlier.get("state") == "complete"
        and job.out.find(SUCCESS) is not None
        and len(current) == len(plan.tiles) == earlier["counts"]["tiles"]
        and earlier["skipped_inputs"] == skipped_inputs
        and not any(block.pending for block in plan.blocks)
    )


def begin(job: Job, current: set[str]) -> None:
    """Marks the output unfinished, and withdraws every tile whose own rows have changed.

    A building may have moved to another tile, which could otherwise land while the old one was still there.
    The marks bracket the withdrawal so that, wherever this is killed, run.json never vouches for another job's tile.
    """
    job.out.remove(SUCCESS)
    if earlier := job.out.find(MANIFEST):
        job.out.write_json(MANIFEST, json.loads(earlier) | {"state": "unfinished"})
        _set_aside_derived(job)
    for folder in _FOLDERS:
        parts = {name: part[1] for name in job.out.names(folder) if (part := _OWN_FILE.fullmatch(name))}
        stale = [name for name, part in parts.items() if part not in current]
        side_by_side(job.out.remove, [f"{folder}/{name}" for name in stale])
    job.out.write_json(MANIFEST, identity(job) | {"state": "unfinished"})


def identity(job: Job) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "settings": job.settings.of_results(), "models": job.versions}


def _changes(job: Job, manifest: dict[str, Any]) -> Iterator[str]:
    def between(before: dict[str, Any], now: dict[str, Any], prefix: str) -> Iterator[str]:
        for name in now | before:
            old, new = before.get(name), now.get(name)
            if isinstance(old, dict) and isinstance(new, dict):
                yield from between(old, new, f"{prefix}{name}.")
            elif old != new:
                yield f"{prefix}{name} was {json.dumps(old)} and is now {json.dumps(new)}"

    yield from between(manifest.get("settings", {}), job.settings.of_results(), "")
    yield from between(manifest.get("models", {}), job.versions, "the version of ")


def _set_aside_derived(job: Job) -> None:
    """Losses and a report made from the earlier buildings must not pass for those of the new ones."""
    names = [name for name in _DERIVED_FILES if job.out.find(name) is not None]
    names += [f"{folder}/{name}" for folder in _DERIVED_FOLDERS for name in job.out.names(folder)]
    if names:
        job.out.remove_folder("superseded")
    for name in names:
        job.out.write(f"superseded/{name}", job.out.read(name))
        job.out.remove(name)
