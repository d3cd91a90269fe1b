"""Reading a run's output in bounded pieces."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from streetbuild.columns import FORMAT_VERSION
from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.parquet import is_parquet, open_parquet
from streetbuild.io.tables import iter_table
from streetbuild.io.vectors import iter_vectors, touches

_LOSS_TABLES = ("risk", "losses", "loss.json")


@dataclass(frozen=True)
class Results:
    run: str
    loss: str
    area: shapely.Geometry | None

    @classmethod
    def open(cls, run: str, loss: str | None, area: shapely.Geometry | None) -> Results:
        results = cls(run, loss or run, area)
        if not results.has("buildings"):
            raise InputError(f"{run} has no buildings/: give the --out folder of `streetbuild run`")
        if loss and not results.has("risk"):
            raise InputError(f"{loss} has no risk/: give the --out folder of `streetbuild loss`")
        if results.record("run.json").get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise InputError(f"{run} was written by a newer streetbuild")
        return results

    def has(self, table: str) -> bool:
        with storage.reading(path := self._path(table)):
            return storage.is_folder(path) and is_parquet(path)

    def record(self, name: str) -> dict[str, Any]:
        with storage.reading(path := self._path(name), ValueError):
            return json.loads(storage.read_bytes(path)) if storage.exists(path) else {}

    def maps(self, table: str) -> Iterator[gpd.GeoDataFrame]:
        """The pieces of `buildings`, `cameras` or `risk` that lie in the area. None is empty."""
        if self.has(table):
            path = self._path(table)
            pieces = iter_vectors(path) if self.area is None else _tiles_in(path, self.area)
            yield from (piece.reset_index(drop=True) for piece in pieces if len(piece))

    def tables(self, table: str) -> Iterator[pd.DataFrame]:
        if self.has(table):
            yield from iter_table(self._path(table))

    def errors(self) -> Iterator[pd.DataFrame]:
        with storage.reading(folder := self._path("errors")):
            names = [name for name in storage.files_below(folder) if name.endswith(".csv")]
        for name in names:
            yield from iter_table(storage.join(folder, name))

    def rows(self, table: str, column: str, values: Collection[str], *, shapes: bool = False) -> pd.DataFrame:
        """The rows whose `column` is one of `values`."""
        pieces = self.maps(table) if shapes else self.tables(table)
        found = [piece[piece[column].isin(values)] for piece in pieces]
        return pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=[column], dtype="str")

    def _path(self, name: str) -> str:
        return storage.join(self.loss if name in _LOSS_TABLES else self.run, name)


def _tiles_in(path: str, area: shapely.Geometry) -> Iterator[gpd.GeoDataFrame]:
    """Each file is one tile, so each is a spatial partition, and those outside the area are never read."""
    import dask_geopandas

    source = open_parquet(path)
    west, south, east, north = area.bounds
    tiles = dask_geopandas.read_parquet(source.files, filesystem=source.store, split_row_groups=False)
    if tiles.spatial_partitions is not None and not tiles.spatial_partitions.intersects(area).any():
        return
    for partition in tiles.cx[west:east, south:north].to_delayed():
        tile = partition.compute(scheduler="synchronous")
        yield tile[touches(area, tile.geometry.to_numpy())]
