"""What the readers of GeoParquet and of GDAL's formats share."""

import numpy as np
import pyarrow as pa
import pyproj
import shapely

LON_LAT = pyproj.CRS.from_epsg(4326)
METRES_PER_DEGREE = 111_320.0


def area_in(crs: pyproj.CRS | None, region: shapely.Geometry | None) -> shapely.Geometry | None:
    """A shape in the file's CRS that covers the region."""
    if region is None or crs is None or not (crs.is_geographic or crs.is_projected):
        return None
    if crs.equals(LON_LAT, ignore_axis_order=True):
        return region
    bounds = pyproj.Transformer.from_crs(LON_LAT, crs, always_xy=True).transform_bounds(*region.bounds)
    return shapely.box(*bounds) if np.isfinite(bounds).all() else None


def from_wkb(column: pa.ChunkedArray) -> np.ndarray:
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    # "fix" closes rings that were left open.
    return shapely.from_wkb(column.to_numpy(), on_invalid="fix")
