"""A made-up town, and stand-ins for the models whose answers depend on everything that a task must be given."""

import io
import json
import os
import sys
import time
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from PIL import Image

from streetbuild.attributes.measure import VIEW_COLUMNS, Measured, measure
from streetbuild.errors import ImageError
from streetbuild.geometry.frame import LocalFrame
from streetbuild.networks.models import Models
from streetbuild.pipeline.science import IMAGE_HALO_M, Science
from tests.attributes.readings import read_as

FRAME = LocalFrame(-90.0, 30.0)  # on a tile border at every zoom
KILLER, CORRUPT = b"kills its worker", b"no image"


def jpeg(seed):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 255, (32, 64, 3), np.uint8)).save(file, "JPEG")
    return file.getvalue()


def street(name, north_m, *, east_m=-60.0, count=8):
    """A house on each side of each camera."""
    easts = east_m + 17.0 * np.arange(count)
    lon, lat = FRAME.to_lon_lat(np.column_stack([easts, np.full(count, north_m)])).T
    ids = [f"{name}{number}" for number in range(count)]
    cameras = pd.DataFrame({"image_id": ids, "file": [f"{one}.jpg" for one in ids], "lon": lon, "lat": lat})
    houses = {
        f"{one}{side}": shapely.box(east - 4, north_m + offset, east + 4, north_m + offset + 8)
        for one, east in zip(ids, easts, strict=True)
        for side, offset in (("n", 10), ("s", -18))
    }
    outlines = FRAME.shapes_to_lon_lat(np.array(list(houses.values())))
    footprints = gpd.GeoDataFrame({"building_id": list(houses)}, geometry=outlines, crs=4326)
    return footprints, cameras.assign(heading_deg=90.0, sequence=name, credit="Made up")


def write_town(folder, *streets):
    """Files that are there already are left alone. Returns the options that run on it."""
    folder.mkdir(exist_ok=True)
    footprints, cameras = (pd.concat(tables, ignore_index=True) for tables in zip(*streets, strict=True))
    footprints.to_parquet(folder / "footprints.parquet")
    cameras.to_csv(folder / "cameras.csv", index=False)
    for image_id in cameras["image_id"]:
        if not (file := folder / f"{image_id}.jpg").exists():
            file.write_bytes(jpeg(zlib.crc32(image_id.encode())))
    return {"footprints": folder / "footprints.parquet", "images": folder / "cameras.csv"}


class Seen(NamedTuple):
    value: int

    def to_bytes(self):
        return b"%d" % self.value


@dataclass(frozen=True)
class Fake(Science):
    """It notes its calls as files in `log`, and waits on any image that has a file named `hold-ID` there."""

    models: Models = Models()  # noqa: RUF009
    log: str = ""
    version: str = "1"
    detached: bool = False  # then SigLIP is asked about each house
    broken_at: str = ""  # measuring this building raises

    def note(self, kind, name=""):
        Path(self.log, f"{kind} {name} {os.getpid()} {time.monotonic_ns()}").touch()

    def calls(self, kind):
        return [file.name.split(" ")[1:3] for file in Path(self.log).glob(f"{kind} *")]

    def versions(self):
        return {"streetbuild": "0", "perception": self.version, "measurement": "1", "description": "1"}

    def perceiver(self, device):
        self.note("load")
        return self

    def observe(self, items):
        found = []
        for data, row in items:
            self.note("observe", row["image_id"])
            while Path(self.log, f"hold-{row['image_id']}").exists():
                time.sleep(0.2)
            if data == KILLER:
                os._exit(1)
            found.append(ImageError("the file is not an image") if data == CORRUPT else Seen(zlib.crc32(data) % 100))
        return found

    def align(self, footprints, images, observations, settings):
        points = FRAME.to_metres(images[["lon", "lat"]].to_numpy())
        near = np.linalg.norm(points[:, None] - points, axis=2) < IMAGE_HALO_M - 1
        values = np.array([int(observations[image_id]) for image_id in images["image_id"]])
        moved_m = near @ values / near.sum(axis=1) / 100 * settings.alignment.gps_sd_m
        return images.assign(moved_m=moved_m, pitch_deg=0.0, roll_deg=0.0, projection="equirectangular")

    def measure(self, footprints, owned_ids, cameras, observations, settings):
        if self.broken_at in owned_ids:
            raise ValueError("cannot fetch https://user:hidden@host/a.jpg?token=hidden")
        assert set(observations) == set(cameras["image_id"])
        cameras = cameras.sort_values("image_id")
        blank = measure(footprints, owned_ids, cameras[:0], {}, settings.alignment, settings.views).buildings
        outlines = pd.Series(FRAME.shapes_to_metres(footprints.geometry.to_numpy()), footprints["building_id"])
        points = shapely.points(FRAME.to_metres(cameras[["lon", "lat"]].to_numpy()))
        rows, views = [], []
        for name in blank["building_id"]:
            distance_m = shapely.distance(outlines[name], points)
            near = np.flatnonzero(distance_m < settings.views.max_distance_m)
            row = {"building_id": name, "status": "seen" if len(near) else "no_imagery", "n_views": len(near)}
            if len(near):
                neighbours = (shapely.distance(outlines[name], outlines.to_numpy()) < 100).sum()
                height_m = 5 + cameras["moved_m"].iloc[near].mean() + neighbours / 100
                row |= {
                    "height_m": height_m,
                    "eave_height_m": height_m - 1,
                    "height_m_sd": 0.1,
                    "eave_height_m_sd": 0.1,
                }
                row |= {"sills": np.array([height_m / 10, 0.05, 2]), "window_rows": np.zeros(0), "narrow_side_m": 8.0}
                row |= {
                    "attached": int(not self.detached),
                    "long_side_m": 8.0,
                    "scale_sd": 0.01,
                    "lens_sd": 0.0,
                    "identity_sd": 0.0,
                }
            rows.append(row)
            face = {"left_east_m": -4, "right_east_m": 4, "left_north_m": 10, "right_north_m": 10}
            views += [
                {"image_id": cameras["image_id"].iloc[image], "building_id": name, "rank": rank}
                | face
                | {
                    "ground_up_m": -2.5,
                    "top_up_m": 3,
                    "distance_m": 10,
                    "quality": 1,
                    "scale_sd": 0.01,
                    "ground_sd_m": 0.1,
                }
                for rank, image in enumerate(near[np.argsort(distance_m[near].round(3), kind="stable")][:2])
            ]
        return Measured(pd.DataFrame(rows, columns=blank.columns), pd.DataFrame(views, columns=VIEW_COLUMNS))

    def reader(self, device, threads):
        return self

    def read(self, cutouts):
        floors_m = [0.5 + zlib.crc32(cutout.picture.tobytes()) % 100 / 500 for cutout in cutouts]
        return pd.DataFrame([read_as(floor_m, storeys=1, building_type="residential") for floor_m in floors_m])

    def siglip(self, device, threads):
        self.note("siglip")
        return self

    def embed_pictures(self, pictures):
        vectors = np.array([np.random.default_rng(int(picture.sum())).normal(size=768) for picture in pictures])
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    def embed_sentences(self, sentences):
        return self.embed_pictures(np.array([zlib.crc32(sentence.encode()) for sentence in sentences]))


def run_with(science, *, overwrite=False, **options):
    from streetbuild.pipeline.context import Job
    from streetbuild.pipeline.job import run_job
    from streetbuild.pipeline.settings import load_settings

    return run_job(Job.of(load_settings(None, options), science), overwrite=overwrite)


def rows_of(out, *, ignoring=("file",)):
    """The output's tables, in an order that does not depend on its files."""
    keys = {"buildings": ["building_id"], "cameras": ["image_id"], "views": ["building_id", "rank"]}
    return {
        name: pd.read_parquet(Path(out, name))
        .drop(columns=list(ignoring), errors="ignore")
        .sort_values(key, ignore_index=True)
        for name, key in keys.items()
    }


def errors_of(out):
    return pd.concat(map(pd.read_csv, Path(out).glob("errors/*.csv")))


def assert_same_rows(out, expected, **options):
    for found, wanted in zip(rows_of(out, **options).values(), rows_of(expected, **options).values(), strict=True):
        pd.testing.assert_frame_equal(found, wanted)


if __name__ == "__main__":
    from streetbuild.pipeline.cluster import ray_data
    from tests.pipeline import doubles

    # Otherwise an image that a test holds could hold up another that is queued behind it.
    ray_data().DataContext.get_current().max_tasks_in_flight_per_actor = 1
    fake, options = json.loads(sys.argv[1])
    print(json.dumps(run_with(doubles.Fake(**fake), **options)))
