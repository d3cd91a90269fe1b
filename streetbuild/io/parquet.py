"""Streaming a Parquet file or folder, and passing over the parts of a GeoParquet that lie outside an area."""

import json
import posixpath
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress
from typing import Any

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.storage import PathLike

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FOOTER_READERS = 16
_SUFFIXES = (".parquet", ".geoparquet", ".parq", ".pq")


def geometry_metadata(schema: pa.Schema) -> tuple[str, dict[str, Any]] | None:
    """The name of the main geometry column and what the file says about it, or None for plain Parquet."""
    if b"geo" not in (schema.metadata or {}):
        return None
    geo = json.loads(schema.metadata[b"geo"])
    return geo["primary_column"], geo["columns"][geo["primary_column"]]


@dataclass(frozen=True)
class ParquetSource:
    store: fsspec.AbstractFileSystem
    files: list[str]
    schema: pa.Schema

    def batches(
        self,
        *,
        chunk_rows: int,
        wanted: Callable[[str], bool] = lambda name: True,
        area: shapely.Geometry | None = None,
    ) -> Iterator[pa.Table]:
        """At least one table. With `area`, in the file's CRS, row groups that cannot touch it are never read."""
        held: list[pa.Table] = []
        nothing_yet = True
        for name in self._files_near(area):
            with self.store.open(name, "rb", cache_type="none") as handle:
                file = pq.ParquetFile(handle, pre_buffer=True)
                if _how_stored(file.schema_arrow) != _how_stored(self.schema):
                    raise InputError(f"{name} and {self.files[0]} differ in their CRS or geometry column")
                columns = [column for column in file.schema_arrow.names if wanted(column)]
                for group in _row_groups(file, area):
                    for batch in file.iter_batches(chunk_rows, row_groups=[group], columns=columns):
                        if held and sum(map(len, held)) + len(batch) > chunk_rows:
                            yield pa.concat_tables(held, promote_options="permissive")
                            held, nothing_yet = [], False
                        held.append(pa.Table.from_batches([batch]))
        if held:
            yield pa.concat_tables(held, promote_options="permissive")
        elif nothing_yet:
            yield self.schema.empty_table().select([column for column in self.schema.names if wanted(column)])

    def _files_near(self, area: shapely.Geometry | None) -> list[str]:
        """A continent is hundreds of files, and on S3 each footer is a round trip."""
        if area is None or len(self.files) == 1:
            return self.files
        outline = shapely.to_wkb(area)  # a prepared shape must not be shared between threads

        def is_near(name: str) -> bool:
            with self.store.open(name, "rb", cache_type="none") as handle:
                return bool(_row_groups(pq.ParquetFile(handle), shapely.from_wkb(outline)))

        with ThreadPoolExecutor(_FOOTER_READERS) as pool:
            return list(compress(self.files, pool.map(is_near, self.files)))


def is_parquet(path: PathLike) -> bool:
    if storage.is_folder(path):
        return bool(_files_in(path))
    store, name = storage.filesystem(path)
    return bool(store.cat_file(name, start=0, end=4) == b"PAR1") if store.size(name) >= 4 else False


def open_parquet(path: PathLike) -> ParquetSource:
    store, name = storage.filesystem(path)
    files = [posixpath.join(name, below) for below in _files_in(path)] if storage.is_folder(path) else [name]
    if not files:
        raise InputError(f"{path} holds no Parquet file")
    with store.open(files[0], "rb", cache_type="none") as handle:
        return ParquetSource(store, files, pq.ParquetFile(handle).schema_arrow)


def _how_stored(schema: pa.Schema) -> tuple[Any, ...]:
    name, about = geometry_metadata(schema) or (None, {})
    crs = about.get("crs", "OGC:CRS84")
    # Two libraries spell one CRS differently, but give it the same code.
    return name, about.get("encoding"), crs.get("id", crs) if isinstance(crs, dict) else crs


def _files_in(folder: PathLike) -> list[str]:
    return [
        name
        for name in storage.files_below(folder)
        if name.lower().endswith(_SUFFIXES) and not any(part.startswith((".", "_")) for part in name.split("/"))
    ]


def _row_groups(file: pq.ParquetFile, area: shapely.Geometry | None) -> list[int]:
    groups = list(range(file.num_row_groups))
    geometry = geometry_metadata(file.schema_arrow)
    if area is None or geometry is None:
        return groups
    # Files from before GeoParquet 1.1 often have the column without declaring it.
    covering = geometry[1].get("covering", {}).get("bbox") or {corner: ["bbox", corner] for corner in _CORNERS}
    leaves = {file.schema.column(place).path: place for place in range(len(file.schema))}
    places = [leaves.get(".".join(covering[corner])) for corner in _CORNERS]
    whole = geometry[1].get("bbox") or []

    def may_touch(group: int) -> bool:
        stats = [file.metadata.row_group(group).column(place).statistics for place in places if place is not None]
        if len(stats) == 4 and all(each is not None and each.has_min_max for each in stats):
            bounds = [stats[0].min, stats[1].min, stats[2].max, stats[3].max]
        elif len(whole) == 4 and whole[0] <= whole[2]:
            bounds = whole
        else:
            return True
        return bool(area.intersects(shapely.envelope(shapely.multipoints([bounds[:2], bounds[2:]]))))

    return [group for group in groups if may_touch(group)]
