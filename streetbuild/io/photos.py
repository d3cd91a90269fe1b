"""A folder of geotagged photos as an image table, from EXIF and GPano tags. No pixels are decoded."""

import io
import math
import posixpath
import re
import struct
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

import pandas as pd
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import GPS, IFD, Base

from streetbuild.errors import ImageError
from streetbuild.io import storage
from streetbuild.io.storage import PathLike

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff")
# Pictures that cannot be used are listed. Any other file is a stray, and is passed over in silence.
UNSUPPORTED_SUFFIXES = (".heic", ".heif", ".dng", ".insp", ".insv", ".360", ".gpr", ".mp4", ".mov", ".cr2", ".nef")
READERS = 16

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF")
_GPANO_TAG = re.compile(r"""(?<!/)GPano:(\w+)\s*(?:=\s*["']|>)\s*([^<"']{1,80})""")
_FILM_DIAGONAL_MM = math.hypot(36, 24)
_BAD_FILE = (*storage.STORAGE_ERRORS, ValueError, TypeError, SyntaxError, struct.error, Image.DecompressionBombError)


def photos_below(folder: PathLike) -> list[str]:
    """Relative names in the order a camera numbers them, so that 9 comes before 10."""
    names = [
        name
        for name in storage.files_below(folder)
        if name.lower().endswith(SUFFIXES + UNSUPPORTED_SUFFIXES)
        and not any(part.startswith((".", "__MACOSX", "@eaDir")) for part in name.split("/"))
    ]
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def photo_chunks(folder: PathLike, names: list[str], chunk_rows: int) -> Iterator[pd.DataFrame]:
    """Image-table rows, with `camera` to tell sequences apart and `problem` for a photo that cannot be used."""
    stems = pd.Series([posixpath.splitext(name)[0] for name in names])
    ids = stems.mask(stems.duplicated(keep=False), pd.Series(names))

    def row(name: str) -> dict[str, Any]:
        try:
            return _tags(storage.join(storage.absolute(folder), name))
        except ImageError as error:
            return {"problem": str(error)}

    for start in range(0, len(names), chunk_rows):
        batch = names[start : start + chunk_rows]
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(READERS) as pool:
            rows = pd.DataFrame(list(pool.map(row, batch)), index=pd.RangeIndex(start, start + len(batch)))
        yield rows.assign(image_id=ids, file=batch).reindex(
            columns=rows.columns.union(["image_id", "file", "lon", "lat"])
        )


def upright_sizes(files: list[str]) -> list[tuple[float, float]]:
    """Width and height of each picture, or NaN where it cannot be opened."""

    def size(file: str) -> tuple[float, float]:
        with suppress(ImageError), _opened(file) as picture:
            return _upright_size(picture)
        return math.nan, math.nan

    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(READERS) as pool:
        return list(pool.map(size, files))


@contextmanager
def _opened(file: str) -> Iterator[Image.Image]:
    try:
        is_url = storage.is_url(file)
        handle = io.BytesIO(storage.read_bytes(file)) if is_url else storage.open_file(file, block_size=2**17)
        with handle, Image.open(handle, formats=_FORMATS) as picture:
            yield picture
    except UnidentifiedImageError as error:
        raise ImageError("not a JPEG, PNG, WebP or TIFF picture") from error
    except _BAD_FILE as error:
        raise ImageError(f"cannot be read: {error}") from error


def _upright_size(picture: Image.Image) -> tuple[int, int]:
    # Pillow already reports a TIFF's size upright.
    sideways = picture.getexif().get(Base.Orientation) in (5, 6, 7, 8) and picture.format != "TIFF"
    return (picture.height, picture.width) if sideways else picture.size


def _tags(file: str) -> dict[str, Any]:
    if file.lower().endswith(UNSUPPORTED_SUFFIXES):
        raise ImageError("this format is not read: export it as JPEG, keeping its position tags")
    with _opened(file) as picture:
        exif = picture.getexif()
        gps, shot = exif.get_ifd(IFD.GPSInfo), {**exif, **exif.get_ifd(IFD.Exif)}
        gpano = dict(_GPANO_TAG.findall(picture.info.get("xmp", b"").decode("utf-8", "replace")))
        width, height = _upright_size(picture)
    lon = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef))
    lat = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef))
    if not (abs(lon) <= 180 and abs(lat) <= 90) or _text(gps.get(GPS.GPSStatus)) == "V":
        raise ImageError("no GPS position in its EXIF tags")
    if not (gps.get(GPS.GPSLongitudeRef) and gps.get(GPS.GPSLatitudeRef)) and (lon or lat):
        raise ImageError("its EXIF position does not say north or south, east or west")
    maker = (_text(shot.get(tag)) for tag in (Base.Make, Base.Model, Base.BodySerialNumber))
    return {
        "lon": lon,
        "lat": lat,
        "accuracy_m": _number(gps.get(GPS.GPSHPositioningError)),
        "captured_at": _time(shot, gps),
        "credit": _text(shot.get(Base.Copyright)) or _text(shot.get(Base.Artist)) or None,
        "camera": " ".join(maker),
        **_pose(gps, gpano),
        **_lens(shot, gpano, width, height),
    }


def _text(value: Any) -> str:
    if isinstance(value, str):
        value = value.encode("latin-1", "replace")  # Pillow read the bytes as Latin-1; writers put UTF-8 in them
    return value.decode("utf-8", "replace").strip("\0 ") if isinstance(value, bytes) else ""


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError, ZeroDivisionError):
        if math.isfinite(float(value)):
            return float(value)
    return math.nan


def _degrees(value: Any, hemisphere: Any) -> float:
    """Some cameras put decimal degrees in the first field, with zeros or 0/0 after it."""
    parts = [_number(part) for part in (value if isinstance(value, tuple) and value else (value,))]
    degrees = parts[0] + sum(part / 60**place for place, part in enumerate(parts[:3]) if place and part == part)
    return -abs(degrees) if _text(hemisphere).upper().startswith(("S", "W")) else degrees


def _time(shot: Mapping[int, Any], gps: Mapping[int, Any]) -> pd.Timestamp | None:
    """The camera's clock comes first: a GPS stamp can be that of an earlier fix."""
    clock = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", _text(shot.get(Base.DateTimeOriginal)))
    fraction = _text(shot.get(Base.SubsecTimeOriginal))
    if len(clock) == 19:
        clock += f".{fraction}" * fraction.isdecimal() + _text(shot.get(Base.OffsetTimeOriginal)).strip(" :")
    with suppress(ValueError, OverflowError):
        return pd.to_datetime(datetime.fromisoformat(clock), utc=True)
    with suppress(ValueError, TypeError, KeyError, OverflowError):
        hours, minutes, seconds = map(_number, gps[GPS.GPSTimeStamp])
        day = pd.to_datetime(_text(gps[GPS.GPSDateStamp]), format="%Y:%m:%d", utc=True)
        return day + pd.Timedelta(seconds=hours * 3600 + minutes * 60 + seconds)
    return None


def _pose(gps: Mapping[int, Any], gpano: Mapping[str, str]) -> dict[str, Any]:
    """Cameras with no compass or level write zeros, so an exact zero counts as no value."""
    magnetic = _text(gps.get(GPS.GPSImgDirectionRef)) == "M"
    pose: dict[str, Any] = {}
    for value, rough in (
        (gpano.get("PoseHeadingDegrees"), False),
        (gps.get(GPS.GPSImgDirection), magnetic),
        (gps.get(GPS.GPSTrack), True),
    ):
        if 0 < abs(_number(value)) <= 360:
            pose = {"heading_deg": _number(value), "heading_from_track": rough}
            break
    pitch, roll = (_number(gpano.get(f"Pose{angle}Degrees", 0)) for angle in ("Pitch", "Roll"))
    if (pitch or roll) and abs(pitch) <= 90 and abs(roll) <= 360:
        pose |= {"pitch_deg": pitch, "roll_deg": roll}
    return pose


def _lens(shot: Mapping[int, Any], gpano: Mapping[str, str], width: int, height: int) -> dict[str, Any]:
    film_mm = _number(shot.get(Base.FocalLengthIn35mmFilm))
    projection = gpano.get("ProjectionType", "").strip().lower()
    if projection not in ("", "equirectangular"):
        raise ImageError(f"a {projection} panorama: only equirectangular ones are read")
    # Phones take 2:1 photos too, but through a longer lens than any 360 camera's.
    if projection or "FullPanoWidthPixels" in gpano or (abs(width / height - 2) < 0.01 and not film_mm >= 20):
        return {"projection": "equirectangular", **_crop(gpano, width / height)}
    focal_norm = film_mm / _FILM_DIAGONAL_MM * math.hypot(width, height) / max(width, height)
    return {"projection": "perspective", "focal_norm": focal_norm if 0.1 <= focal_norm <= 20 else math.nan}


def _crop(gpano: Mapping[str, str], aspect: float) -> dict[str, float]:
    """As shares of the whole sphere, which resizing leaves true. What the tags leave out is taken as centred."""

    def tag(name: str, default: float) -> float:
        value = _number(gpano.get(f"{name}Pixels"))
        return value if value > 0 or (value == 0 and name.endswith(("Left", "Top"))) else default

    full_width = tag("FullPanoWidth", 2 * tag("FullPanoHeight", tag("CroppedAreaImageWidth", 2) / 2))
    full_height = tag("FullPanoHeight", full_width / 2)
    width = tag("CroppedAreaImageWidth", tag("CroppedAreaImageHeight", full_width / aspect) * aspect)
    height = tag("CroppedAreaImageHeight", width / aspect)
    left, top = tag("CroppedAreaLeft", (full_width - width) / 2), tag("CroppedAreaTop", (full_height - height) / 2)
    if abs(width / height / aspect - 1) > 0.02 or width > 1.01 * full_width or top < -0.01 * full_height:
        raise ImageError("its shape does not fit its panorama tags: it was cropped or stretched after it was tagged")
    if left > full_width or top + height > 1.01 * full_height:
        raise ImageError("its panorama tags put it outside the sphere")
    return {
        "crop_left": max(left / full_width, 0),
        "crop_top": max(top / full_height, 0),
        "crop_width": min(width / full_width, 1),
        "crop_height": min(height / full_height, 1),
    }
