"""Small rasters for tests."""

import numpy as np
import pyproj
import rasterio
import shapely
from rasterio.transform import Affine

UTM = "EPSG:32615"
WEST, NORTH = 700_000.0, 3_300_000.0
_TO_LON_LAT = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True)


def write_grid(path, values, *, cell=1.0, crs=UTM, transform=None, nodata=-9999, unit=None, dtype="float32", **options):
    values = np.asarray(values, dtype=dtype)
    transform = transform or Affine(cell, 0, WEST, 0, -cell, NORTH)
    height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, crs=crs, transform=transform, dtype=dtype, nodata=nodata, **options
    ) as grid:
        grid.write(values, 1)
        if unit:
            grid.units = [unit]
    return str(path)


def lon_lat(east_m, south_m):
    """The place that far from the test grids' top left corner."""
    return _TO_LON_LAT.transform(WEST + np.asarray(east_m, float), NORTH - np.asarray(south_m, float))


def placed(*shapes):
    return shapely.transform(np.array(shapes), lambda xy: np.column_stack(lon_lat(*xy.T)))
