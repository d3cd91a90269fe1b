"""Arguments of `streetbuild train`."""

from typing import Annotated, Any

import typer
import yaml

from streetbuild.errors import InputError
from streetbuild.training.settings import SETTINGS


def _path(meaning: str) -> Any:
    return typer.Option(help=meaning, metavar="PATH")


def command(
    recipe: Annotated[str, typer.Argument(help=f"One of {', '.join(SETTINGS)}.")],
    data: Annotated[str, _path("A run's output, a COCO file, a folder of labelled pictures, or `simulated`.")],
    out: Annotated[str, _path("Folder for the weights, card and metrics. Give it to `run` as --model.")],
    truth: Annotated[str | None, _path("True values of the run's buildings, laid out as for `run --known`.")] = None,
    labels: Annotated[str | None, _path("Masks: for heads, or Cityscapes' to pre-train height.")] = None,
    pairs: Annotated[str | None, _path("Which COCO boxes show the same facade, for similarity.")] = None,
    start: Annotated[str | None, _path("A model of the same recipe to go on from.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Small pictures and networks: minutes on a laptop.")] = False,
    changes: Annotated[
        list[str] | None, typer.Option("--set", help="Change one setting. Repeatable.", metavar="NAME=VALUE")
    ] = None,
    seed: int = 0,
    workers: Annotated[int | None, typer.Option(help="Default: one for each GPU, or else one.")] = None,
    gpu: Annotated[bool | None, typer.Option("--gpu/--cpu", help="Default: GPUs if there are any.")] = None,
) -> None:
    """Train one of the papers' networks, or the default heads, on your own buildings."""
    settings = dict(map(_setting, changes or ()))
    from streetbuild.commands.train import train

    paths = {"data": data, "out": out, "truth": truth, "labels": labels, "pairs": pairs, "start": start}
    metrics = train(recipe, **paths, quick=quick, settings=settings, seed=seed, workers=workers, gpu=gpu)  # type: ignore[arg-type]
    measure = metrics.get("measure", "share wrong")
    print(f"Held out, {measure}: {metrics['error']:.3g} (baseline {metrics['baseline_error']:.3g}). Wrote {out}")


def _setting(change: str) -> tuple[str, Any]:
    name, _, value = change.partition("=")
    try:
        if value:
            return name.strip().replace("-", "_"), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise InputError(f"--set takes NAME=VALUE, such as epochs=5, not {change!r}")
