"""An area of interest, typed as a box or drawn in a map file."""

import re
from collections.abc import Sequence

import shapely

from streetbuild.errors import InputError
from streetbuild.io.storage import PathLike
from streetbuild.io.vectors import read_vectors

type Area = PathLike | Sequence[float] | shapely.Geometry


def read_area(area: Area) -> shapely.Geometry:
    """A shape in longitude and latitude, from `west,south,east,north`, a file of polygons, or a shape."""
    if isinstance(area, shapely.Geometry):
        return area
    if isinstance(area, str) and re.fullmatch(r"[-+\d.,;\s()\[\]]+", area):
        return _box(re.findall(r"[-+\d.]+", area))
    if isinstance(area, Sequence) and not isinstance(area, str):
        return _box(area)
    shapes = read_vectors(area, kind="polygon", columns=()).geometry.make_valid()
    if not (polygons := shapes[shapely.area(shapes.to_numpy()) > 0]).size:
        raise InputError(f"{area} has no polygon to use as the area")
    return polygons.union_all()


def _box(corners: Sequence[str] | Sequence[float]) -> shapely.Geometry:
    form = "an area is west,south,east,north in degrees, such as 4.88,52.37,4.89,52.38"
    try:
        west, south, east, north = map(float, corners)
    except ValueError as error:
        raise InputError(form) from error
    if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
        raise InputError(f"{west},{south},{east},{north} is not a box: {form}")
    return shapely.box(west, south, east, north)
