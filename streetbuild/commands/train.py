"""`streetbuild train`."""

import json
import os
from collections.abc import Mapping
from typing import Any

from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.storage import PathLike
from streetbuild.networks.cards import CARD_FILE, METRICS_FILE, read_card, write_model
from streetbuild.pipeline.train import train_on_ray
from streetbuild.style.training import train_bag_of_words
from streetbuild.training.job import plan_job, recipe_module
from streetbuild.training.settings import settings_for
from streetbuild.training.simulated import cached_streets, sources_in
from streetbuild.training.sources import Sources

SIMULATED = "simulated"


def train(
    recipe: str,
    *,
    data: PathLike,
    out: PathLike,
    truth: PathLike | None = None,
    labels: PathLike | None = None,
    pairs: PathLike | None = None,
    start: PathLike | None = None,
    quick: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    workers: int | None = None,
    gpu: bool | None = None,
) -> dict[str, Any]:
    """Train one recipe, write its weights, card and metrics to `out`, and return the metrics.

    `data` is a run's output, labelled pictures, or "simulated". `settings` changes those of the recipe, which are in
    `streetbuild.training.settings`. Calling it again after an interruption resumes from the last checkpoint.
    """
    chosen = settings_for(recipe, settings or {}, quick=quick)
    if seed < 0 or (workers is not None and workers < 1):
        raise InputError("the seed cannot be negative, and there must be at least one worker")
    given = {"truth": truth, "labels": labels, "pairs": pairs, "start": start}
    paths = {name: storage.absolute(path) for name, path in given.items() if path is not None}
    simulated, out = os.fspath(data) == SIMULATED, storage.absolute(out)
    takes = () if recipe == "style" else ("start", *(() if simulated else recipe_module(recipe).TAKES))
    if unused := [name for name in paths if name not in takes]:
        raise InputError(f"the {recipe} recipe{' on simulated data' if simulated else ''} has no use for --{unused[0]}")
    _check_out(out, recipe)

    if recipe == "style":
        if simulated:
            raise InputError("the simulator draws no styles: give a folder of pictures for each class as --data")
        weights, metrics = train_bag_of_words(data, **chosen.model_dump(exclude_none=True))
        write_model(out, weights, metrics, recipe=recipe, training={"sources": {"data": storage.absolute(data)}})
        return metrics

    earlier = paths.pop("start", None)
    sources = sources_in(cached_streets(), recipe) if simulated else Sources(storage.absolute(data), **paths)
    train_on_ray(plan_job(recipe, sources, chosen, out=out, seed=seed, start=earlier), workers=workers, gpu=gpu)
    return dict(json.loads(storage.read_bytes(storage.join(out, METRICS_FILE))))


def _check_out(out: str, recipe: str) -> None:
    store, name = storage.filesystem(storage.join(out, ".writable"))
    try:
        storage.write_bytes(storage.join(out, ".writable"), b"")
        store.rm_file(name)
    except storage.STORAGE_ERRORS as error:
        raise InputError(f"cannot write to {out}: {error}") from error
    if storage.exists(storage.join(out, CARD_FILE)) and (held := read_card(out).recipe) != recipe:
        raise InputError(f"{out} holds a {held} model, which this would overwrite: give another --out")
