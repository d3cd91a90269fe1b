"""What every task is given, and how it finds the rows of the plan around its block."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from streetbuild.errors import StreetbuildError
from streetbuild.io import storage
from streetbuild.pipeline.inputs import BOUNDS
from streetbuild.pipeline.places import grown, within
from streetbuild.pipeline.science import Science
from streetbuild.pipeline.settings import JobSettings
from streetbuild.pipeline.store import Folder, Store, Tables, digest


@dataclass(frozen=True)
class Job:
    settings: JobSettings
    science: Science
    versions: dict[str, str]
    out: Folder
    store: Store

    @classmethod
    def of(cls, settings: JobSettings, science: Science) -> Job:
        out = Folder(settings.out)
        versions = science.versions()
        if settings.styles:
            with storage.reading(settings.styles):
                versions["styles"] = digest(storage.read_bytes(settings.styles).hex())
        return cls(settings, science, versions, out, Store(out.path("_work")))

    def refuse_other_versions(self) -> None:
        """A worker with other weights would store its work under the driver's keys."""
        for name, version in self.science.versions().items():
            if version != self.versions[name]:
                raise StreetbuildError(f"a worker has {name} version {version}, and the driver {self.versions[name]}")

    def planned(self, tile: str) -> Tables:
        """A tile's footprints, images and known values, as `plan.plan_tile` left them."""
        return _planned(self.store, tile)

    def images_near(self, tiles: Iterable[str], shapes: np.ndarray, distance_m: float) -> pd.DataFrame:
        """Those whose files were there to be read."""
        west, south, east, north = grown(shapely.total_bounds(shapes), distance_m)
        rows = _joined(
            images[images["lon"].between(west, east) & images["lat"].between(south, north) & images["problem"].isna()]
            for images in (self.planned(tile)["images"] for tile in tiles)
        )
        return rows[within(points_of(rows), shapes, distance_m)].sort_values("image_id", ignore_index=True)

    def footprints_near(self, tiles: Iterable[str], shapes: np.ndarray, distance_m: float) -> gpd.GeoDataFrame:
        """Usable ones only."""
        box = grown(shapely.total_bounds(shapes), distance_m)

        def in_box(footprints: pd.DataFrame) -> pd.DataFrame:
            bounds = footprints[BOUNDS].to_numpy()
            touching = (bounds[:, :2] <= box[2:]).all(axis=1) & (bounds[:, 2:] >= box[:2]).all(axis=1)
            return footprints[touching & footprints["problem"].isna()]

        rows = with_geometry(_joined(in_box(self.planned(tile)["footprints"]) for tile in tiles))
        return rows[within(rows.geometry.to_numpy(), shapes, distance_m)].sort_values("building_id", ignore_index=True)


def points_of(images: pd.DataFrame) -> np.ndarray:
    return shapely.points(images[["lon", "lat"]].to_numpy(float))


def with_geometry(rows: pd.DataFrame) -> gpd.GeoDataFrame:
    shapes = shapely.from_wkb(rows["wkb"].to_numpy(object, na_value=None))
    return gpd.GeoDataFrame(rows.drop(columns="wkb"), geometry=gpd.array.from_shapely(shapes, crs=4326))


def _joined(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    frames = list(parts)
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)


@lru_cache(maxsize=4)  # as many as meet at a corner
def _planned(store: Store, tile: str) -> Tables:
    return pickle.loads(store.unseal(f"plan/{tile}"))
