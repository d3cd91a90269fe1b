import sys
from typing import Annotated

import typer


def command(
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO_OR_FOLDER...", help="Photos of one building each.")],
    out: Annotated[str, typer.Option(help="The CSV file to write.")],
    explain: Annotated[
        bool, typer.Option("--explain", help="Draw each photo's elements and their votes, in a folder beside --out.")
    ] = False,
    styles: Annotated[str | None, typer.Option(help="A YAML list of further styles to report.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="A folder that `train` wrote. May be repeated.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu, cuda, ... Default: a GPU if there is one.")] = None,
) -> None:
    """Storeys, foundation, use and style from photos that have no position or footprint."""
    from streetbuild.commands.describe import describe

    table = describe(photos, out=out, explain=explain, styles=styles, model=model or (), device=device)
    skipped = table.dropna(subset="problem")
    for file, problem in zip(skipped.file, skipped.problem, strict=True):
        print(f"skipped {file}: {problem}", file=sys.stderr)
    print(f"{len(table) - len(skipped):,} of {len(table):,} photos described in {out}")
