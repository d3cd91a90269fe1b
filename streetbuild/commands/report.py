"""`streetbuild report`."""

from streetbuild.errors import InputError, StreetbuildError
from streetbuild.io import storage
from streetbuild.io.areas import Area, read_area
from streetbuild.io.images import read_images
from streetbuild.io.storage import PathLike
from streetbuild.reporting.content import content
from streetbuild.reporting.page import page
from streetbuild.reporting.results import Results


def report(
    *,
    run: PathLike,
    out: PathLike | None = None,
    loss: PathLike | None = None,
    area: Area | None = None,
    images: PathLike | None = None,
    title: str | None = None,
    max_buildings: int = 10_000,
    max_pictures: int = 400,
) -> str:
    """Write one HTML file that works offline, by default `report.html` in the run's folder, and return its path.

    Losses that were written to the run's folder are shown without `loss`. `images` is the image table or photo folder,
    and is needed only if the pictures have moved. With more than `max_buildings`, the map shows street blocks.
    """
    run = storage.absolute(run).rstrip("/")
    out = storage.join(run, "report.html") if out is None else storage.absolute(out)
    if not out.lower().endswith((".html", ".htm")):
        raise InputError(f"--out names the page itself, so it ends in .html: {out}")
    if min(max_buildings, max_pictures) < 0:
        raise InputError("--max-buildings and --max-pictures cannot be negative")
    results = Results.open(
        run, None if loss is None else storage.absolute(loss), None if area is None else read_area(area)
    )
    files = None if images is None else read_images(images).rows.set_index("image_id")["file"].to_dict()
    shown = content(
        results,
        title=title or _name_of(run),
        max_buildings=max_buildings,
        max_pictures=max_pictures,
        files=files,
    )
    try:
        storage.write_bytes(out, page(shown).encode())
    except storage.STORAGE_ERRORS as error:
        raise StreetbuildError(f"cannot write {out}: {error}") from error
    return out


def _name_of(run: str) -> str:
    """A folder called `results` says nothing by itself."""
    parts = run.split("/")
    return "/".join(parts[-2:] if parts[-1] in ("run", "results", "out", "output") else parts[-1:])
