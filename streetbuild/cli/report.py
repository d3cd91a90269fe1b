from typing import Annotated

import typer


def command(
    run: Annotated[str, typer.Argument(help="The --out folder of `streetbuild run`.")],
    out: Annotated[str | None, typer.Option(help="The page to write. Default: report.html in that folder.")] = None,
    loss: Annotated[str | None, typer.Option(help="The --out folder of `streetbuild loss`, if it is another.")] = None,
    area: Annotated[
        str | None, typer.Option(help="Only this part: west,south,east,north, or a file of polygons.")
    ] = None,
    images: Annotated[str | None, typer.Option(help="The image table or photo folder, if it has moved.")] = None,
    title: Annotated[str | None, typer.Option(help="Default: the folder's name.")] = None,
    max_buildings: Annotated[int, typer.Option(help="With more, the map shows street blocks.")] = 10_000,
    max_pictures: Annotated[int, typer.Option(help="Facades to include. 0 leaves all imagery out.")] = 400,
) -> None:
    """Show a run as one HTML file that works offline."""
    from streetbuild.commands.report import report

    path = report(
        run=run,
        out=out,
        loss=loss,
        area=area,
        images=images,
        title=title,
        max_buildings=max_buildings,
        max_pictures=max_pictures,
    )
    print(f"Open {path}")
