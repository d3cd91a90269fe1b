"""Small inputs with known contents."""

import io
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import shapely
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from streetbuild.geometry.frame import LocalFrame

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the measuring data is absent")
HERE = LocalFrame(4.88, 52.37)


def lon_lat(east_m, north_m):
    return tuple(HERE.to_lon_lat(np.array([[east_m, north_m]], float))[0].tolist())


def houses(count=3, north_m=10):
    """A row running east from the origin, 10 m apart."""
    boxes = np.array([shapely.box(10 * k, north_m, 10 * k + 8, north_m + 9) for k in range(count)])
    ids = [f"{k + 7:03d}" for k in range(count)]
    return gpd.GeoDataFrame({"building_id": ids}, geometry=HERE.shapes_to_lon_lat(boxes), crs=4326)


def photo(position=None, *, size=(128, 64), time=None, gps=(), shot=(), main=(), gpano=None, as_elements=False):
    """A JPEG's bytes, tagged as a camera tags it."""
    exif = Image.Exif()
    exif.update(dict(main))
    if position:
        lon, lat = position
        exif[IFD.GPSInfo] = {
            GPS.GPSLongitudeRef: "EW"[lon < 0],
            GPS.GPSLongitude: _sexagesimal(lon),
            GPS.GPSLatitudeRef: "NS"[lat < 0],
            GPS.GPSLatitude: _sexagesimal(lat),
            **dict(gps),
        }
    if time or shot:
        exif[IFD.Exif] = {**({Base.DateTimeOriginal: time} if time else {}), **dict(shot)}
    form = "<GPano:{0}>{1}</GPano:{0}>\n" if as_elements else ' GPano:{0}="{1}"'
    tags = "".join(form.format(*tag) for tag in (gpano or {}).items())
    xmp = f"<rdf:Description>{tags}</rdf:Description>" if as_elements else f"<rdf:Description{tags}/>"
    buffer = io.BytesIO()
    Image.new("RGB", size, "gray").save(buffer, "JPEG", exif=exif, xmp=xmp.encode())
    return buffer.getvalue()


def _sexagesimal(degrees):
    minutes, seconds = divmod(abs(degrees) * 3600, 60)
    return (*divmod(minutes, 60), round(seconds, 5))
