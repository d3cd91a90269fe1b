"""Local stand-ins for Mapillary, Panoramax and Overture, with the habits that trip their clients.

`python -m tests.sources.services SCENE` serves a scene folder (cameras.csv, footprints.geojson and, optionally,
streets.geojson), prints the settings that point `streetbuild fetch` at it, and stops on Enter.
"""

import json
import shlex
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from streetbuild.geometry.camera import camera_to_world
from streetbuild.io.geoparquet import write_geoparquet
from streetbuild.io.images import read_images
from tests.io.servers import serving

TOKEN = "MLY|1|local"
RELEASES = ("2026-05-20.0", "2026-06-17.9", "2026-06-17.10")


def fault(status, code, message, **more):
    error = {"message": message, "type": "MLYApiException", "code": code, **more}
    return status, json.dumps({"error": error}).encode()


RATE_LIMIT = fault(403, 4, "Application request limit reached", is_transient=True)
GONE = fault(400, 100, "Unsupported get request", error_subcode=33)


def mapillary_record(frame):
    point = {"type": "Point", "coordinates": [frame["lon"], frame["lat"]]}
    record = {
        "id": frame["image_id"],
        "geometry": point,
        "compass_angle": frame["heading_deg"],
        "camera_type": "spherical" if frame["projection"] == "equirectangular" else frame["projection"],
        "captured_at": int(pd.Timestamp(frame["captured_at"]).timestamp() * 1000),
        "sequence": frame["sequence"],
        "creator": {"username": "mapper", "id": "1"},
    }
    if "pitch_deg" in frame:
        right, forward, up = camera_to_world(frame["heading_deg"], frame["pitch_deg"], frame["roll_deg"]).T
        rotation = Rotation.from_matrix(np.array([right, -up, forward])).as_rotvec()
        record |= {"computed_geometry": point, "computed_rotation": rotation.tolist()}
    if "focal_norm" in frame:
        record["camera_parameters"] = [frame["focal_norm"], frame.get("k1", 0), frame.get("k2", 0)]
    return record


class Services:
    """`frames` are image-table rows as dicts, and `picture(frame)` gives a file's bytes."""

    def __init__(self, frames, picture):
        self.frames = {frame["image_id"]: frame for frame in frames}
        self.picture = picture
        self.url = ""
        self.requests = []  # path, query, Authorization header
        self.interrupt = lambda path, query: None  # may return a reply to give in place of the true one
        self.expired_addresses = 0  # how many of each picture's addresses are stale when handed out
        self._issued = Counter()

    def asked(self, prefix):
        return [request for request in self.requests if request[0].startswith(prefix)]

    def __call__(self, path, query, headers):
        self.requests.append((path, query, headers["Authorization"]))
        service, _, rest = path[1:].partition("/")
        if service == "mapillary" and headers["Authorization"] != f"OAuth {TOKEN}":
            return fault(400, 190, "Invalid OAuth 2.0 Access Token")
        reply = self.interrupt(path, query) or getattr(self, f"_{service}")(rest, query)
        return (200, json.dumps(reply).encode()) if isinstance(reply, dict) else reply

    def _in_box(self, query):
        west, south, east, north = map(float, query["bbox"].split(","))
        inside = [f for f in self.frames.values() if west <= f["lon"] <= east and south <= f["lat"] <= north]
        return sorted(inside, key=lambda f: np.hypot(2 * f["lon"] - west - east, 2 * f["lat"] - south - north))

    def _mapillary(self, path, query):
        fields = ["id", *query.get("fields", "").split(",")]
        if path == "images":
            west, south, east, north = map(float, query["bbox"].split(","))
            if max(east - west, north - south) >= 0.01:
                return fault(500, 1, "The bounding box is too large")
            # No paging and no sign of the cut, which falls a little short of the limit.
            found = self._in_box(query)[: int(min(int(query.get("limit", 2000)), 2000) * 0.96)]
            return {"data": [{k: v for k, v in mapillary_record(frame).items() if k in fields} for frame in found]}
        if path not in self.frames:
            return GONE
        self._issued[path] += 1
        expiry = "past" if self._issued[path] <= self.expired_addresses else "future"
        return {name: f"{self.url}/pictures/{path}?oe={expiry}&size={name}" for name in fields[1:]}

    def _panoramax(self, _, query):
        return {"features": [self._item(frame) for frame in self._in_box(query)[: int(query.get("limit", 10))]]}

    def _item(self, frame):
        flat_deg = round(np.degrees(2 * np.arctan(0.5 / frame.get("focal_norm", 1))))
        about = {
            "datetime": pd.Timestamp(frame["captured_at"]).isoformat(),
            "license": "etalab-2.0",
            "geovisio:producer": "mapper",
            "view:azimuth": frame["heading_deg"],
            "pers:interior_orientation": {
                "field_of_view": 360 if frame["projection"] == "equirectangular" else flat_deg
            },
            **{f"pers:{angle}": frame[f"{angle}_deg"] for angle in ("pitch", "roll") if f"{angle}_deg" in frame},
        }
        return {
            "id": frame["image_id"],
            "collection": frame["sequence"],
            "geometry": {"type": "Point", "coordinates": [frame["lon"], frame["lat"]]},
            "properties": about,
            "assets": {size: {"href": f"{self.url}/pictures/{frame['image_id']}?size={size}"} for size in ("hd", "sd")},
        }

    def _pictures(self, image_id, query):
        return (
            (403, b"URL signature expired") if query.get("oe") == "past" else (200, self.picture(self.frames[image_id]))
        )

    def _overture(self, *_):
        return {"links": [{"rel": "child", "href": f"./{release}/catalog.json"} for release in RELEASES]}


def write_overture(folder, footprints, streets):
    buildings = footprints.rename(columns={"building_id": "id"})
    segments = gpd.GeoDataFrame({"subtype": "road", "class": "residential"}, streets.index, geometry=streets.geometry)
    segments = segments.assign(id=segments.index.astype(str), **streets.filter(["class", "subtype"]))
    for part, frame in {
        "theme=buildings/type=building": buildings,
        "theme=transportation/type=segment": segments,
    }.items():
        write_geoparquet(frame, f"{folder}/{RELEASES[-1]}/{part}/part-00000.zstd.parquet")


@contextmanager
def running(services, releases_folder):
    """Yields the environment that points every source at the stand-ins."""
    with serving(services) as services.url:
        yield {
            "MAPILLARY_TOKEN": TOKEN,
            "STREETBUILD_MAPILLARY_URL": f"{services.url}/mapillary",
            "STREETBUILD_PANORAMAX_URL": f"{services.url}/panoramax",
            "STREETBUILD_OVERTURE_CATALOGUE": f"{services.url}/overture/catalog.json",
            "STREETBUILD_OVERTURE_RELEASES": str(releases_folder),
        }


@contextmanager
def serving_scene(scene):
    """Yields the environment, and the scene's box."""
    rows = read_images(scene / "cameras.csv").rows.fillna({"captured_at": pd.Timestamp("2024-01-01", tz="UTC")})
    frames = [row.dropna().to_dict() for _, row in rows.iterrows()]
    footprints = gpd.read_file(scene / "footprints.geojson")
    streets = gpd.read_file(scene / "streets.geojson") if (scene / "streets.geojson").exists() else footprints[:0]
    box = footprints.total_bounds + np.array([-1, -1, 1, 1]) * 3e-4
    with tempfile.TemporaryDirectory() as releases:
        write_overture(releases, footprints, streets)
        with running(Services(frames, lambda frame: Path(frame["file"]).read_bytes()), releases) as environment:
            yield environment, ",".join(f"{edge:.5f}" for edge in box)


if __name__ == "__main__":
    with serving_scene(Path(sys.argv[1])) as (settings, area):
        print(*(f"export {name}={shlex.quote(value)}" for name, value in (settings | {"AREA": area}).items()), sep="\n")
        input()
