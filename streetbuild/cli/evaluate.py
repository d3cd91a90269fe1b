"""`streetbuild evaluate`."""

import json
from typing import Annotated

import typer


def command(
    run: Annotated[str, typer.Argument(help="The folder that `streetbuild run` wrote.")],
    truth: Annotated[
        list[str], typer.Option(help="A table of true buildings, cameras or views, or a folder of them. Repeatable.")
    ],
    source: Annotated[str, typer.Option(help="Which values count as answers: imagery, imputed or both.")] = "imagery",
    out: Annotated[str | None, typer.Option(help="Also write the figures to this JSON file.")] = None,
) -> None:
    """Score a run against your own truth: attributes, poses and identification."""
    from streetbuild.commands.evaluate import evaluate

    print(json.dumps(evaluate(run, truth=truth, source=source, out=out), indent=1))
