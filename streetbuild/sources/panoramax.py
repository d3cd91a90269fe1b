"""Panoramax's STAC search, at the federated catalogue or at one instance."""

import os
from typing import Any

from streetbuild.io.image_rows import RANGES, WIDEST_FLAT_DEG
from streetbuild.sources.provider import Box, Frame, Listing, number
from streetbuild.sources.service import get_json, get_picture, records

URL = "https://api.panoramax.xyz"
LIMIT = 1000  # an item carries all of its EXIF, so a longer list is tens of megabytes


class Panoramax:
    name = "panoramax"

    def __init__(self) -> None:
        self.url = os.environ.get("STREETBUILD_PANORAMAX_URL", URL).rstrip("/").removesuffix("/api")

    def search(self, box: Box) -> Listing:
        reply = get_json(f"{self.url}/api/search", {"bbox": ",".join(f"{edge:.7f}" for edge in box), "limit": LIMIT})
        items = records(reply, "features", self.url)
        paged = any(link.get("rel") == "next" for link in reply.get("links", ()))
        return Listing([frame_of(item) for item in items], paged or len(items) >= LIMIT)

    def picture(self, frame: Frame) -> bytes:
        return get_picture(frame.url)


def frame_of(item: dict[str, Any]) -> Frame:
    about = item.get("properties") or {}
    lon, lat, *_ = (item.get("geometry") or {}).get("coordinates", (None, None))
    lens = _lens(about.get("pers:interior_orientation") or {})
    assets = item.get("assets") or {}
    sizes = ("sd", "hd") if lens["projection"] == "perspective" else ("hd", "sd")
    tilt = {f"{angle}_deg": number(about.get(f"pers:{angle}"), *RANGES[f"{angle}_deg"]) for angle in ("pitch", "roll")}
    producer = about.get("geovisio:producer", "a contributor")
    return Frame(
        image_id=str(item.get("id")),
        provider=Panoramax.name,
        lon=number(lon, -180, 180),
        lat=number(lat, -90, 90),
        sequence=item.get("collection"),
        captured_at=about.get("datetime"),
        credit=f"{producer} (Panoramax, {about.get('license', 'licence not stated')})",
        heading_deg=number(about.get("view:azimuth"), 0, 360),
        accuracy_m=number(about.get("quality:horizontal_accuracy"), 1e-3, 1e3),
        url=next((assets[size].get("href") for size in sizes if size in assets), None),
        **(lens | tilt if any(tilt.values()) else lens),  # two zeros come from a camera with no level
    )


def _lens(interior: dict[str, Any]) -> dict[str, Any]:
    margins, size = interior.get("visible_area"), interior.get("sensor_array_dimensions")
    if margins and size and all(size):
        left, top, right, bottom = (margin / whole for margin, whole in zip(margins, [*size, *size], strict=True))
        crop = {"crop_left": left, "crop_top": top, "crop_width": 1 - left - right, "crop_height": 1 - top - bottom}
        return {"projection": "equirectangular", **{name: number(crop[name], *RANGES[name]) for name in crop}}
    if interior.get("field_of_view") == 360:
        return {"projection": "equirectangular"}
    hfov_deg = number(interior.get("field_of_view"), RANGES["hfov_deg"][0], WIDEST_FLAT_DEG)
    return {"projection": "perspective" if hfov_deg > 0 else None, "hfov_deg": hfov_deg}
