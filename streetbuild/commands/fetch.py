"""From an area to the footprints, streets and images that `run` reads."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import geopandas as gpd
import pandas as pd
import pyproj
import shapely
from rich.console import Console
from rich.progress import track

from streetbuild.errors import InputError, StreetbuildError
from streetbuild.io import storage
from streetbuild.io.areas import Area, read_area
from streetbuild.io.footprints import read_footprints
from streetbuild.io.geoparquet import write_geoparquet
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import write_csv
from streetbuild.sources import overture
from streetbuild.sources.download import download, image_table
from streetbuild.sources.mapillary import Mapillary
from streetbuild.sources.panoramax import Panoramax
from streetbuild.sources.provider import Frame, Provider, Skipped
from streetbuild.sources.search import cells, search
from streetbuild.sources.thinning import REACH_M, thin

PROVIDERS: dict[str, Callable[[], Provider]] = {"mapillary": Mapillary, "panoramax": Panoramax}
MAX_AREA_KM2 = 2_500

_REACH_DEG = REACH_M / 30_000  # enough longitude up to latitude 74


def fetch(
    *,
    area: Area,
    out: PathLike,
    imagery: str | Sequence[str] = "mapillary",
    footprints: PathLike | None = None,
    layer: str | None = None,
    release: str | None = None,
    since: date | str | None = None,
    panoramas_only: bool = False,
    spacing_m: float = 5.0,
    max_images: int = 20_000,
) -> dict[str, Any]:
    """Write footprints.parquet, streets.parquet, images.parquet and the pictures below `out`; return fetch.json.

    With `footprints`, the frames are chosen for those buildings, and Overture is not read.
    """
    region, out = _checked_area(area), storage.absolute(out)
    providers = _providers(imagery)
    earliest = _earliest(since)
    if not spacing_m >= 0:
        raise InputError("--spacing-m cannot be negative")

    with storage.reading(out):
        record = _claim(out, region)
    if footprints is None:
        record |= _fetch_maps(out, region, release, record)
        _save(out, record)
    buildings = read_footprints(footprints or storage.join(out, "footprints.parquet"), layer=layer, region=region)
    if buildings.empty:
        raise InputError(f"{footprints or 'Overture'} has no building in the area: is it west,south,east,north?")

    def wanted(frame: Frame) -> bool:
        recent = (frame.captured_at or "") >= earliest
        suits = frame.projection == "equirectangular" or not panoramas_only
        return recent and suits and shapely.intersects_xy(region, frame.lon, frame.lat)

    searches = storage.join(out, "_searches")
    chosen, skipped, listed = _choose(providers, region, buildings, wanted, spacing_m, searches)
    if len(chosen) > max_images:
        raise InputError(
            f"the area needs {len(chosen):,} pictures, over the limit of {max_images:,}: "
            "raise --max-images or --spacing-m, and run again to resume"
        )
    results = list(_progress(download(chosen, providers, out), "Downloading", len(chosen)))
    frames = [result for result in results if isinstance(result, Frame)]
    skipped += [result for result in results if isinstance(result, Skipped)]
    write_csv(pd.DataFrame(skipped, columns=Skipped._fields), storage.join(out, "skipped.csv"))
    if chosen and not frames:
        raise StreetbuildError(f"none of the {len(chosen):,} pictures could be downloaded: {skipped[-1].reason}")
    if frames:
        write_geoparquet(image_table(frames), storage.join(out, "images.parquet"))

    record |= {
        "counts": {"footprints": len(buildings), "listed": listed, "images": len(frames), "skipped": len(skipped)},
        "image_credits": dict(Counter(frame.credit for frame in frames).most_common()),
    }
    _save(out, record)
    # The next fetch of this area then sees what has been uploaded since.
    if storage.exists(searches):
        store, name = storage.filesystem(searches)
        store.rm(name, recursive=True)
    return record


def _checked_area(area: Area) -> shapely.Geometry:
    region = read_area(area)
    geod = pyproj.Geod(ellps="WGS84")
    size_km2 = abs(geod.geometry_area_perimeter(shapely.orient_polygons(region).segmentize(1))[0]) / 1e6
    if size_km2 > MAX_AREA_KM2 or region.area > 100:
        raise InputError(f"the area is over the limit of {MAX_AREA_KM2:,} km²: fetch it in parts")
    shapely.prepare(region)
    return region


def _providers(imagery: str | Sequence[str]) -> dict[str, Provider]:
    listed = imagery if isinstance(imagery, str) else ",".join(imagery)
    names = [name for name in listed.lower().replace(",", " ").split() if name != "none"]
    for name in names:
        if name not in PROVIDERS:
            raise InputError(
                f"imagery comes from mapillary, panoramax or none, not {name!r}; "
                "give other pictures to `run` as a table (docs/inputs.md)"
            )
    return {name: PROVIDERS[name]() for name in names}


def _earliest(since: date | str | None) -> str:
    try:
        return "" if since is None else date.fromisoformat(f"{since}-01-01"[:10]).isoformat()
    except ValueError as error:
        raise InputError(f"--since is a date such as 2022 or 2022-06-30, not {since!r}") from error


def _claim(out: str, region: shapely.Geometry) -> dict[str, Any]:
    """What an earlier fetch of this area recorded. Anything else that would be overwritten is refused."""
    outline = shapely.to_wkt(region, rounding_precision=7)
    if storage.exists(path := storage.join(out, "fetch.json")):
        record = json.loads(storage.read_bytes(path))
        if record.get("area") != outline:
            raise InputError(f"{out} holds the fetch of another area: choose another --out")
        return record
    for name in ("footprints.parquet", "streets.parquet", "images.parquet", "skipped.csv", "_searches"):
        if storage.exists(storage.join(out, name)):
            raise InputError(f"{out} already has a {name} that fetch did not write: choose another --out")
    _save(out, {"area": outline})
    return {"area": outline}


def _save(out: str, record: Mapping[str, Any]) -> None:
    storage.write_bytes(storage.join(out, "fetch.json"), json.dumps(record, indent=2, ensure_ascii=False).encode())


def _fetch_maps(out: str, region: shapely.Geometry, release: str | None, record: Mapping[str, Any]) -> dict[str, Any]:
    paths = [storage.join(out, name) for name in ("footprints.parquet", "streets.parquet")]
    if "release" in record and release in (None, record["release"]) and all(map(storage.exists, paths)):
        return {}
    release = release or overture.latest_release()
    for path, read in _progress(zip(paths, (overture.footprints, overture.streets), strict=True), "Overture", 2):
        write_geoparquet(read(region, release), path)
    return {"release": release, "map_credit": overture.CREDIT}


def _choose(
    providers: Mapping[str, Provider],
    region: shapely.Geometry,
    buildings: gpd.GeoDataFrame,
    wanted: Callable[[Frame], bool],
    spacing_m: float,
    searches: str,
) -> tuple[list[Frame], list[Skipped], int]:
    """The frames to download, what could not be used, and how many were listed. Only one cell's list is held."""
    outlines = shapely.STRtree(buildings.geometry[buildings["problem"].isna()].to_numpy())
    chosen: dict[str, Frame] = {}
    skipped: list[Skipped] = []
    listed = 0
    boxes = list(cells(region))
    for box in _progress(boxes, "Searching", len(boxes)):
        near = outlines.geometries[outlines.query(shapely.box(*box).buffer(_REACH_DEG))]
        found = [entry for provider in providers.values() if len(near) for entry in search(provider, box, searches)]
        listed += len(found)
        skipped += [entry for entry in found if isinstance(entry, Skipped)]
        frames = [entry for entry in found if isinstance(entry, Frame) and wanted(entry)]
        chosen |= {frame.image_id: frame for frame in thin(frames, near, spacing_m)}
    return list(chosen.values()), skipped, listed


def _progress[T](items: Iterable[T], title: str, total: int) -> Iterable[T]:
    console = Console(stderr=True)
    return track(items, title, total=total, console=console, transient=True, disable=not console.is_terminal)
