"""Sample a raster at points and over footprints, one window at a time, so that its size does not matter."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pyproj
import rasterio
import shapely
from rasterio.enums import ColorInterp
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from streetbuild.errors import InputError
from streetbuild.io.raster_cells import cells_under
from streetbuild.io.storage import STORAGE_ERRORS, absolute, filesystem, is_local, redact

WINDOW_CELLS = 1 << 20
BATCH_CELLS = 1 << 20
# A polygon whose box holds more cells than this is sampled at one point inside it.
MAX_FOOTPRINT_CELLS = 1 << 22
CACHE_BYTES = 128 << 20
# No ground or water lies outside this range, in metres or feet: such a value is a nodata marker that was not declared.
REAL_VALUES = (-9998.0, 30_000.0)


class Samples(NamedTuple):
    value: np.ndarray  # in the raster's own unit; NaN outside it and where no cell counts
    inside: np.ndarray  # whether the point, or any of the footprint, is within the raster's bounds


def points_on(shapes: np.ndarray) -> np.ndarray:
    """The x and y of one point on each shape, as (n, 2); NaN where there is no shape."""
    points = np.array(shapes, dtype=object)
    spread = shapely.get_type_id(points) > 0
    points[spread] = shapely.point_on_surface(points[spread])
    return shapely.bounds(points)[:, :2]


@contextmanager
def open_raster(path: str | PathLike[str]) -> Iterator[Raster]:
    """Open a one-band raster, local or on S3, in any coordinate system."""
    name = str(path)
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES):
        try:
            with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
                dataset = rasterio.open(absolute(name)) if is_local(name) else _open_remote(name)
        except (RasterioError, *STORAGE_ERRORS) as error:
            raise InputError(f"{redact(name)} cannot be read as a raster: {error}") from error
        with dataset:
            yield Raster(dataset, name)


def _open_remote(name: str) -> Any:
    # GDAL's own S3 client has its own ideas of endpoint and credentials, so it reads through ours.
    files, key = filesystem(name)
    files.info(key)  # GDAL would report a refused or missing object as an unknown format

    def opener(path: str, mode: str = "rb") -> Any:
        # rasterio first tries its opener on a made-up name, which S3 would take for a stranger's bucket.
        if not path.startswith(key.split("/")[0] + "/"):
            raise FileNotFoundError(path)
        return files.open(path, mode, block_size=1 << 19, cache_type="blockcache")

    return rasterio.open(key, opener=opener)


class Raster:
    """An open raster. Places are given in longitude and latitude."""

    def __init__(self, dataset: Any, name: str) -> None:
        if dataset.crs is None or dataset.transform.is_identity:
            raise InputError(f"{name} has no coordinate system; assign one, as `gdal_edit -a_srs` does")
        bands = sum(meaning != ColorInterp.alpha for meaning in dataset.colorinterp)
        if bands != 1:
            raise InputError(f"{name} has {bands} bands; give a raster with one band of values")
        self.name = name
        self._dataset = dataset
        crs = pyproj.CRS.from_user_input(dataset.crs.to_wkt())
        vertical = next((part for part in crs.sub_crs_list if part.is_vertical), None)
        #: The vertical part of the coordinate system, where the file states one.
        self.vertical_crs: pyproj.CRS | None = vertical
        #: The unit of the values as the file spells it, where it states one.
        self.unit: str | None = dataset.units[0] or (vertical.axis_info[0].unit_name if vertical else None)
        #: The unit of the map's own x and y.
        self.map_unit: str = crs.axis_info[0].unit_name
        self._geographic = crs.is_geographic
        try:
            self._from_lon_lat = pyproj.Transformer.from_crs(4326, crs.to_2d(), always_xy=True)
        except pyproj.exceptions.ProjError as error:
            raise InputError(f"{name} is in a coordinate system that is not tied to the earth: {crs.name}") from error
        block_rows, block_columns = dataset.block_shapes[0]
        self._window_columns = block_columns * max(1, 1024 // block_columns)
        self._window_rows = max(1, WINDOW_CELLS // self._window_columns)
        if self._window_rows > block_rows:
            self._window_rows -= self._window_rows % block_rows

    def at_points(self, lon: np.ndarray, lat: np.ndarray) -> Samples:
        """The cell under each point, without interpolation."""
        column, row = self._to_cells(np.column_stack([lon, lat])).T
        inside = self._holds(row, column)
        value = np.full(len(inside), np.nan)
        value[inside] = self._read(row[inside].astype(np.int64), column[inside].astype(np.int64))
        return Samples(value, inside)

    def over_shapes(self, shapes: np.ndarray, *, above: float | np.ndarray = -np.inf) -> Samples:
        """For a point the cell under it, and for a polygon the mean of the cells that it covers or touches.

        Only values over `above` count. A polygon with nothing but nodata under it, and values on two opposite sides,
        was masked out of the raster: it takes the cells beside it. An edge of the data on one side only does not count.
        """
        shapes = np.asarray(shapes, dtype=object)
        above = np.broadcast_to(above, len(shapes))
        value, inside = np.full(len(shapes), np.nan), np.zeros(len(shapes), dtype=bool)

        polygons = np.flatnonzero(np.isin(shapely.get_type_id(shapes), (3, 6)))
        outlines = shapely.transform(shapes[polygons], self._to_cells)
        with np.errstate(invalid="ignore"):
            left, top, right, bottom = shapely.bounds(outlines).T
            size = (right - left + 2) * (bottom - top + 2)
        near = (right >= 0) & (bottom >= 0) & (left < self._dataset.width) & (top < self._dataset.height)
        chosen = np.flatnonzero(near & (size <= MAX_FOOTPRINT_CELLS))
        chosen = chosen[np.argsort(self._window_of(top[chosen], left[chosen]), kind="stable")]
        for batch in np.split(chosen, np.flatnonzero(np.diff(np.cumsum(size[chosen]) // BATCH_CELLS)) + 1):
            if len(batch):
                at = polygons[batch]
                value[at], inside[at] = self._over_outlines(outlines[batch], above[at])

        rest = np.delete(np.arange(len(shapes)), polygons[chosen])
        found, inside[rest] = self.at_points(*points_on(shapes[rest]).T)
        value[rest] = np.where(found > above[rest], found, np.nan)
        return Samples(value, inside)

    def _over_outlines(self, outlines: np.ndarray, above: np.ndarray) -> Samples:
        def tally(owner: np.ndarray, weights: np.ndarray) -> np.ndarray:
            return np.bincount(owner, weights, minlength=len(outlines))

        def count_and_sum(owner: np.ndarray, values: np.ndarray) -> np.ndarray:
            counts = values > above[owner]
            return np.stack([tally(owner, counts), tally(owner, np.where(counts, values, 0))])

        owner, row, column = cells_under(outlines)
        inside = tally(owner, self._holds(row, column)) > 0
        values = self._read(row, column)
        count, total = count_and_sum(owner, values)

        # A grid whose cells are larger than the building cannot have masked it out.
        blank = (inside & (tally(owner, ~np.isnan(values)) == 0) & (shapely.area(outlines) > 0.99))[owner]
        if blank.any():
            owner, row, column = owner[blank], row[blank], column[blank]
            beside = self._read(np.r_[row - 1, row + 1, row, row], np.r_[column, column, column - 1, column + 1])
            sides = np.stack([count_and_sum(owner, side) for side in beside.reshape(4, -1)])
            north, south, west, east = sides[:, 0] > 0
            masked = (north & south) | (west & east)
            count[masked], total[masked] = sides.sum(axis=0)[:, masked]
        return Samples(np.divide(total, count, out=np.full(len(outlines), np.nan), where=count > 0), inside)

    def _to_cells(self, lon_lat: np.ndarray) -> np.ndarray:
        x, y = self._from_lon_lat.transform(lon_lat[:, 0], lon_lat[:, 1])
        inverse = ~self._dataset.transform
        with np.errstate(invalid="ignore"):
            if self._geographic and self._dataset.bounds.right > 180:
                x = np.where(x < self._dataset.bounds.left - 1, x + 360, x)
            cells = np.column_stack(
                [inverse.a * x + inverse.b * y + inverse.c, inverse.d * x + inverse.e * y + inverse.f]
            )
        # A place that the projection cannot reach is simply far outside.
        return np.where(np.isfinite(cells), cells, -1e12)

    def _holds(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        return (row >= 0) & (row < self._dataset.height) & (column >= 0) & (column < self._dataset.width)

    def _window_of(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        across = self._dataset.width // self._window_columns + 1
        return row // self._window_rows * across + column // self._window_columns

    def _read(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        values = np.full(len(row), np.nan)
        held = np.flatnonzero(self._holds(row, column))
        if not len(held):
            return values
        window = self._window_of(row[held], column[held])
        order = np.argsort(window, kind="stable")
        for group in np.split(held[order], np.flatnonzero(np.diff(window[order])) + 1):
            rows, columns = row[group], column[group]
            top, left = rows.min(), columns.min()
            try:
                cells = self._dataset.read(
                    1, window=Window(left, top, columns.max() - left + 1, rows.max() - top + 1), masked=True
                )
            except RasterioError as error:
                raise InputError(f"{self.name} is damaged or cut short: {error.__cause__ or error}") from error
            values[group] = cells[rows - top, columns - left].astype(np.float64).filled(np.nan)
        values = values * self._dataset.scales[0] + self._dataset.offsets[0]
        return np.where((values > REAL_VALUES[0]) & (values < REAL_VALUES[1]), values, np.nan)
