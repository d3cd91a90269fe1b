"""Mapillary's graph API, version 4."""

import math
import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from streetbuild.errors import ImageError, InputError
from streetbuild.geometry.camera import tilt_of
from streetbuild.io.image_rows import PROJECTIONS, RANGES
from streetbuild.sources.provider import Box, Frame, Listing, Skipped, number
from streetbuild.sources.service import ServiceError, get_json, get_picture, records

URL = "https://graph.mapillary.com"
LIMIT = 2000
# A capped search can come back a little under the limit, so nearly full counts as full.
TRUSTED_SHARE = 0.75

_FIELDS = (
    "id,geometry,computed_geometry,compass_angle,computed_compass_angle,computed_rotation,"
    "camera_type,camera_parameters,exif_orientation,captured_at,sequence,creator"
)
_BAD_TOKEN, _GONE = 190, 100
_PLACEHOLDER_LENS = [0.85, 0, 0]


class Mapillary:
    name = "mapillary"

    def __init__(self) -> None:
        self.url = os.environ.get("STREETBUILD_MAPILLARY_URL", URL).rstrip("/")
        self._token = os.environ.get("MAPILLARY_TOKEN", "").strip()
        if not self._token or not (self._token.isascii() and self._token.isprintable()):
            raise InputError("Mapillary needs a client token in MAPILLARY_TOKEN; Panoramax needs none")

    def search(self, box: Box) -> Listing:
        reply = self._get("images", bbox=",".join(f"{edge:.7f}" for edge in box), fields=_FIELDS, limit=LIMIT)
        found = records(reply, "data", self.url)
        return Listing([frame_of(record) for record in found], len(found) >= TRUSTED_SHARE * LIMIT)

    def picture(self, frame: Frame) -> bytes:
        """Addresses expire, so each is asked for just before it is used, and once more if it is refused."""
        with suppress(ImageError):
            return get_picture(self._picture_url(frame))
        return get_picture(self._picture_url(frame))

    def _picture_url(self, frame: Frame) -> str | None:
        # 2,048 pixels are ample for a flat photo, and too few for 360 degrees.
        sizes = ["thumb_2048_url", "thumb_original_url"][:: -1 if frame.projection == "equirectangular" else 1]
        try:
            reply = self._get(frame.image_id, fields=",".join(sizes))
        except ServiceError as error:
            if error.code == _GONE or error.status == 404:
                raise ImageError("removed from Mapillary") from error
            if error.overloaded:
                raise ImageError(str(error)) from error
            raise
        return reply.get(sizes[0]) or reply.get(sizes[1])

    def _get(self, path: str, **params: Any) -> dict[str, Any]:
        try:
            return get_json(f"{self.url}/{path}", params, self._token)
        except ServiceError as error:
            if error.code == _BAD_TOKEN or error.status == 401:
                raise InputError("Mapillary refused the token in MAPILLARY_TOKEN") from error
            raise


def frame_of(record: dict[str, Any]) -> Frame | Skipped:
    image_id = str(record.get("id"))
    projection = PROJECTIONS.get(record.get("camera_type", ""))
    if projection is None and record.get("camera_type"):
        return Skipped(image_id, f"a {record['camera_type']} lens")
    if record.get("exif_orientation", 1) not in (0, 1):
        return Skipped(image_id, "stored sideways, so its pose may not fit the picture")
    lon, lat, *_ = (record.get("computed_geometry") or record.get("geometry") or {}).get("coordinates", (None, None))
    seconds = number(record.get("captured_at"), 1, 1e13) / 1000
    creator = (record.get("creator") or {}).get("username", "a contributor")
    return Frame(
        image_id=image_id,
        provider=Mapillary.name,
        lon=number(lon, -180, 180),
        lat=number(lat, -90, 90),
        sequence=record.get("sequence"),
        captured_at=None if math.isnan(seconds) else datetime.fromtimestamp(seconds, UTC).isoformat(),
        credit=f"{creator} (Mapillary, CC BY-SA 4.0)",
        projection=projection,
        **_pose(record),
        **(_lens(record.get("camera_parameters")) if projection == "perspective" else {}),
    )


def _pose(record: dict[str, Any]) -> dict[str, Any]:
    if len(record.get("computed_rotation") or ()) != 3:
        compass_deg = record.get("computed_compass_angle", record.get("compass_angle"))
        return {"heading_deg": number(compass_deg, 1e-9, 360), "heading_from_track": True}
    # From east, north and up to the camera's right, down and forward.
    right, down, forward = Rotation.from_rotvec(record["computed_rotation"]).as_matrix()
    heading_deg = math.degrees(math.atan2(forward[0], forward[1])) % 360
    pitch_deg, roll_deg = tilt_of(np.array([right[2], forward[2], -down[2]]))
    # No real camera is this level: the reconstruction failed, and left its first guess.
    if max(abs(pitch_deg), abs(roll_deg)) < 0.05:
        return {"heading_deg": heading_deg, "heading_from_track": True}
    return {"heading_deg": heading_deg, "pitch_deg": pitch_deg, "roll_deg": roll_deg}


def _lens(parameters: list[float] | None) -> dict[str, Any]:
    if not parameters or parameters == _PLACEHOLDER_LENS:
        return {}
    return {
        name: number(value, *RANGES[name]) for name, value in zip(("focal_norm", "k1", "k2"), parameters, strict=False)
    }
