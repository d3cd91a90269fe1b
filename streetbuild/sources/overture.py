"""Footprints and streets from Overture Maps' GeoParquet."""

import os
import re

import geopandas as gpd
import shapely

from streetbuild.errors import InputError
from streetbuild.io import storage, tables
from streetbuild.io.vectors import read_vectors
from streetbuild.sources.service import ServiceError, get_json, records

CATALOGUE_URL = "https://stac.overturemaps.org/catalog.json"
RELEASES = "s3://overturemaps-us-west-2/release"
CREDIT = "© OpenStreetMap contributors and Overture Maps Foundation (ODbL)"

_RELEASE = re.compile(r"(\d{4}-\d\d-\d\d)\.(\d+)")
_NOT_STREETS = ("footway", "steps", "path", "cycleway", "bridleway")


def latest_release() -> str:
    """Only the last few releases are kept, so none can be fixed here."""
    url = os.environ.get("STREETBUILD_OVERTURE_CATALOGUE", CATALOGUE_URL)
    links = records(get_json(url), "links", url)
    found = [_RELEASE.search(str(link.get("href"))) for link in links if link.get("rel") == "child"]
    if not any(found):
        raise ServiceError(f"{storage.redact(url)} lists no release: name one with --release")
    return max(filter(None, found), key=lambda release: (release[1], int(release[2])))[0]


def footprints(area: shapely.Geometry, release: str) -> gpd.GeoDataFrame:
    """Overture's own heights come along under names of their own, for comparison. `run` does not read them."""
    found = _read(release, "buildings", "building", area, ("id", "is_underground", "height", "num_floors"))
    found = found[tables.texts(found, "is_underground") != "True"]
    columns = {
        "building_id": found["id"],
        "overture_height_m": tables.numbers(found, "height"),
        "overture_storeys": tables.numbers(found, "num_floors"),
        "credit": CREDIT,
    }
    return gpd.GeoDataFrame(columns, geometry=found.geometry)


def streets(area: shapely.Geometry, release: str) -> gpd.GeoDataFrame:
    found = _read(release, "transportation", "segment", area, ("id", "subtype", "class"))
    found = found[(found["subtype"] == "road") & ~found["class"].isin(_NOT_STREETS)]
    return found[["id", "class", "geometry"]].assign(credit=CREDIT)


def _read(release: str, theme: str, kind: str, area: shapely.Geometry, columns: tuple[str, ...]) -> gpd.GeoDataFrame:
    if not _RELEASE.fullmatch(release):
        raise InputError(f"{release!r} is not the name of an Overture release, such as 2026-06-17.0")
    path = storage.join(
        os.environ.get("STREETBUILD_OVERTURE_RELEASES", RELEASES), release, f"theme={theme}", f"type={kind}"
    )
    with storage.reading(path):
        if not storage.exists(path):
            raise InputError(f"Overture has no release {release}: it keeps only the last two or so")
    return read_vectors(path, region=area, columns=columns)
