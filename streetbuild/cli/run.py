"""Arguments of `streetbuild run`. Those left out come from the job file, or take their defaults."""

from typing import Annotated, Any, get_args

import typer

from streetbuild.settings import Method


def _option(panel: str, text: str, metavar: str | None = "PATH") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


def command(
    footprints: Annotated[str | None, _option("Inputs", "Building outlines, in any map format and CRS.")] = None,
    images: Annotated[str | None, _option("Inputs", "A table of images, or a folder of geotagged photos.")] = None,
    streets: Annotated[str | None, _option("Inputs", "Street centre lines, to cut blocks along.")] = None,
    known: Annotated[str | None, _option("Inputs", "Surveyed values or elevation certificates.")] = None,
    dem: Annotated[str | None, _option("Inputs", "A terrain model.")] = None,
    dem_unit: Annotated[str | None, _option("Inputs", "Its unit, if it states none.", "m|ft")] = None,
    datum: Annotated[str | None, _option("Inputs", "Vertical datum of the ground elevations.", "NAME")] = None,
    id_column: Annotated[str | None, _option("Inputs", "The footprints' id column.", "NAME")] = None,
    layer: Annotated[str | None, _option("Inputs", "The footprints' layer.", "NAME")] = None,
    bbox: Annotated[str | None, _option("Inputs", "Keep to the footprints that touch this box.", "W,S,E,N")] = None,
    region: Annotated[str | None, _option("Inputs", "Keep to the footprints that touch these polygons.")] = None,
    out: Annotated[str | None, _option("Output", "Folder for the output.")] = None,
    overwrite: Annotated[bool, _option("Output", "Replace output made with other paths or settings.", None)] = False,
    style: Annotated[bool | None, _option("Output", "Name architectural styles, and write elements/.", None)] = None,
    styles: Annotated[str | None, _option("Output", "A YAML file of further styles.")] = None,
    crops: Annotated[bool | None, _option("Output", "Save rectified facade pictures in crops/.", None)] = None,
    report: Annotated[bool | None, _option("Output", "Write report.html.", None)] = None,
    depth: Annotated[list[str] | None, _option("Flood loss", "A raster of water depth.", "YEARS=PATH")] = None,
    depth_unit: Annotated[str | None, _option("Flood loss", "Unit of the rasters' values.", "ft|m")] = None,
    zone: Annotated[str | None, _option("Flood loss", "riverine, coastal_a or coastal_v.", "ZONE")] = None,
    config: Annotated[str | None, _option("Options", "A job file. The command line overrules it.")] = None,
    method: Annotated[str | None, _option("Options", f"One of {', '.join(get_args(Method))}.", "NAME")] = None,
    model: Annotated[list[str] | None, _option("Options", "A folder that `train` wrote. May be repeated.")] = None,
    gpu: Annotated[
        bool | None, _option("Options", "Ask for GPUs. By default, any that is there is used.", None)
    ] = None,
    actors: Annotated[int | None, _option("Options", "Most perception actors. By default, one a CPU.", "N")] = None,
    dry_run: Annotated[bool, _option("Options", "Only count the work, and estimate its compute.", None)] = False,
) -> None:
    """Heights, floor heights and more for each footprint. Any path may be s3://. Run it again to resume."""
    options = dict(locals())
    from streetbuild.commands.run import FailedBlocksError, run

    try:
        print(in_words(run(**options)))
    except FailedBlocksError as error:
        print(in_words(error.summary))
        raise


def in_words(summary: dict[str, Any]) -> str:
    from streetbuild.pipeline import dry_run
    from streetbuild.pipeline import summary as job

    if summary.get("dry_run"):
        return dry_run.in_words(summary)
    parts = [job.in_words(summary)]
    if "loss" in summary:
        from streetbuild.flood import summary as flood

        parts.append(flood.in_words(summary["loss"]))
    if "report" in summary:
        parts.append(f"Report: {summary['report']}")
    return "\n\n".join(parts)
