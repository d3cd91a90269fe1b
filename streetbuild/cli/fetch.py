import shlex
from typing import Annotated

import typer


def command(
    area: Annotated[
        str, typer.Option("--area", "--bbox", help="west,south,east,north in degrees, or a file of polygons.")
    ],
    out: Annotated[str, typer.Option(help="Folder or s3:// prefix to fill. Give it again to resume.")],
    imagery: Annotated[
        str, typer.Option(help="mapillary, panoramax, both with a comma between, or none.")
    ] = "mapillary",
    footprints: Annotated[str | None, typer.Option(help="Your own footprints, in place of Overture's maps.")] = None,
    layer: Annotated[str | None, typer.Option(help="Their layer, when the file has several.")] = None,
    release: Annotated[str | None, typer.Option(help="Overture release. Default: the latest.")] = None,
    since: Annotated[str | None, typer.Option(help="Leave out frames from before this year or date.")] = None,
    panoramas_only: Annotated[bool, typer.Option("--panoramas-only", help="Leave out flat photos.")] = False,
    spacing_m: Annotated[float, typer.Option(help="Least distance between kept frames of one building.")] = 5.0,
    max_images: Annotated[int, typer.Option(help="Stop before downloading more pictures than this.")] = 20_000,
) -> None:
    """Download footprints, streets and street imagery for an area. Mapillary needs MAPILLARY_TOKEN."""
    from streetbuild.commands.fetch import fetch
    from streetbuild.io.storage import join

    counts = fetch(
        area=area,
        out=out,
        imagery=imagery,
        footprints=footprints,
        layer=layer,
        release=release,
        since=since,
        panoramas_only=panoramas_only,
        spacing_m=spacing_m,
        max_images=max_images,
    )["counts"]
    print(f"{counts['footprints']:,} footprints, and {counts['images']:,} pictures of {counts['listed']:,} listed.")
    if counts["skipped"]:
        print(f"{counts['skipped']:,} skipped: see {join(out, 'skipped.csv')}")
    options = {
        "--footprints": footprints or join(out, "footprints.parquet"),
        "--layer": layer,
        "--streets": None if footprints else join(out, "streets.parquet"),
        "--images": join(out, "images.parquet") if counts["images"] else None,
        "--out": join(out, "results"),
    }
    print("Next: streetbuild run", *(f"{name} {shlex.quote(value)}" for name, value in options.items() if value))
