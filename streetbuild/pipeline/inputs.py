"""One pass over the inputs, before Ray starts: it refuses what is unusable, and sorts the rows into tiles on disk."""

import io
import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from streetbuild.errors import InputError
from streetbuild.io.areas import read_area
from streetbuild.io.footprints import iter_footprints
from streetbuild.io.ids import hashed
from streetbuild.io.images import iter_images
from streetbuild.io.known import match_known, read_known
from streetbuild.io.vectors import credits_of, iter_vectors, touches
from streetbuild.pipeline.places import UNPLACED, curve_position, grown, tile_bounds, tile_ids
from streetbuild.pipeline.science import CAMERA_MARGIN_M, IMAGE_HALO_M, REACH_M
from streetbuild.pipeline.settings import JobSettings
from streetbuild.pipeline.store import digest

BOUNDS = ["west", "south", "east", "north"]
_SPOT_DEG = 0.001  # where the inputs lie is remembered this coarsely
_SPOT_SLACK_M = 200.0
_EARTH_RADIUS_M = 6_371_000.0


@dataclass
class Inputs:
    """A file in `folder` for each tile, which `tables_in` reads."""

    folder: Path
    rows: int = 0
    skipped: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["kind", "item", "reason"]))
    credits: list[str] = field(default_factory=list)

    @property
    def tiles(self) -> list[str]:
        return sorted((file.name for file in self.folder.iterdir()), key=curve_position)

    @property
    def skipped_digest(self) -> str:
        return digest(self.skipped.to_numpy().tolist())

    def of(self, tile: str) -> bytes:
        return (self.folder / tile).read_bytes()

    def add(self, name: str, rows: pd.DataFrame, tiles: np.ndarray) -> None:
        self.rows += len(rows)
        for tile, part in rows.groupby(tiles):
            with (self.folder / tile).open("ab") as file:
                pickle.dump((name, part), file)

    def skip(self, kind: str, rows: pd.DataFrame) -> None:
        if len(rows):
            self.skipped = pd.concat([self.skipped, rows.assign(kind=kind)], ignore_index=True)


def tables_in(data: bytes) -> dict[str, pd.DataFrame]:
    """Whichever of footprints, images, streets and known a tile has. Shapes are in a `wkb` column."""
    parts, file = defaultdict(list), io.BytesIO(data)
    while file.tell() < len(data):
        name, part = pickle.load(file)
        parts[name].append(part)
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}


def read_inputs(settings: JobSettings, folder: Path) -> Inputs:
    inputs = Inputs(folder)
    area = settings.bbox or settings.region
    region = read_area(area) if area else None
    spots = _read_footprints(settings, region, inputs)
    if settings.dem:
        from streetbuild.imputation.ground import ground_at

        ground_at(settings.dem, *spots[:1].T, unit=settings.dem_unit)
    if settings.images:
        _refuse_distant_cameras(settings, spots, _read_images(settings, region, inputs))
    if settings.streets:
        _read_streets(settings.streets, region, inputs)
    inputs.credits = credits_of(settings.footprints, kind="polygon", layer=settings.layer)
    return inputs


def _around(region: shapely.Geometry | None, margin_m: float) -> shapely.Geometry | None:
    return None if region is None else region.buffer(region.bounds[0] - grown(region.bounds, margin_m)[0])


def _read_footprints(settings: JobSettings, region: shapely.Geometry | None, inputs: Inputs) -> np.ndarray:
    """Footprints just outside a region are kept too, not `wanted`: they hide walls, and they fix the cameras."""
    known = read_known(settings.known) if settings.known else None
    around = _around(region, settings.views.max_distance_m + REACH_M)
    spots, homes = [], []

    def wanted_chunks() -> Iterator[gpd.GeoDataFrame]:
        for chunk in iter_footprints(
            settings.footprints, id_column=settings.id_column, layer=settings.layer, region=around
        ):
            shapes = chunk.geometry.to_numpy()
            bounds = shapely.bounds(shapes)
            wanted = np.ones(len(chunk), bool) if region is None else touches(region, shapes)
            tiles = tile_ids((bounds[:, :2] + bounds[:, 2:]) / 2, settings.tile_zoom)
            rows = pd.DataFrame(chunk.drop(columns="geometry")).assign(wkb=shapely.to_wkb(shapes), wanted=wanted)
            rows[BOUNDS] = bounds
            inputs.add("footprints", rows, tiles)
            spots.append(_spots(bounds[wanted & chunk["problem"].isna()].reshape(-1, 2)))
            if known is not None:
                homes.append(pd.Series(tiles, hashed(chunk["building_id"])))
            yield chunk[wanted]
        if not sum(map(len, spots)):
            raise InputError(f"{settings.footprints} has no usable footprint{' in the area' if region else ''}")

    if known is None:
        for _ in wanted_chunks():
            pass
    else:
        matched = match_known(known, wanted_chunks())
        inputs.add("known", matched.rows, pd.concat(homes)[hashed(matched.rows["building_id"])].to_numpy())
        if region is None:  # otherwise most of them just lie elsewhere
            inputs.skip("known", matched.skipped)
    return np.concatenate(spots)


def _read_images(settings: JobSettings, region: shapely.Geometry | None, inputs: Inputs) -> np.ndarray:
    assert settings.images
    around = _around(region, settings.views.max_distance_m + CAMERA_MARGIN_M + IMAGE_HALO_M)
    spots = []
    for rows, skipped in iter_images(settings.images, region=around):
        lon_lat = rows[["lon", "lat"]].to_numpy(float)
        inputs.add("images", rows, tile_ids(lon_lat, settings.tile_zoom))
        inputs.skip("image", skipped)
        spots.append(_spots(lon_lat))
    return np.concatenate(spots)


def _read_streets(path: str, region: shapely.Geometry | None, inputs: Inputs) -> None:
    tiles = np.array([tile for tile in inputs.tiles if tile != UNPLACED], object)
    tree = shapely.STRtree([shapely.box(*tile_bounds(tile)) for tile in tiles])
    for chunk in iter_vectors(path, region=_around(region, REACH_M), kind="line", columns=()):
        lines = chunk.geometry.to_numpy()
        line, tile = tree.query(lines)
        inputs.add("streets", pd.DataFrame({"wkb": shapely.to_wkb(lines[line])}), tiles[tile])


def _spots(lon_lat: np.ndarray) -> np.ndarray:
    cells = pd.unique(np.round(lon_lat / _SPOT_DEG) @ [1, 1j])
    return np.column_stack([cells.real, cells.imag]) * _SPOT_DEG


def _refuse_distant_cameras(settings: JobSettings, footprints: np.ndarray, cameras: np.ndarray) -> None:
    if not len(cameras):
        raise InputError(f"{settings.images} has no image in or near the area")
    tree = KDTree(_on_globe_m(footprints))
    near_m = settings.views.max_distance_m + _SPOT_SLACK_M

    def any_near(lon_lat: np.ndarray) -> bool:
        return bool(np.isfinite(tree.query(_on_globe_m(lon_lat), distance_upper_bound=near_m)[0]).any())

    if any_near(cameras):
        return
    hint = "; their longitude and latitude look swapped" if any_near(cameras[:, ::-1]) else ""
    (lon, lat), (footprint_lon, footprint_lat) = cameras[0], footprints[0]
    raise InputError(
        f"the cameras in {settings.images} are nowhere near the footprints: one is at lon {lon:.3f}, lat {lat:.3f}, "
        f"and a footprint at lon {footprint_lon:.3f}, lat {footprint_lat:.3f}{hint}"
    )


def _on_globe_m(lon_lat: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(lon_lat).T
    return _EARTH_RADIUS_M * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
