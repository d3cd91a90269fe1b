"""Each building's best view, squared up to its wall, with the rows at which its heights fall."""

import base64
import io
import math
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from streetbuild.errors import ImageError
from streetbuild.geometry.rectify import facade_picture
from streetbuild.io import storage
from streetbuild.perception.pictures import decode

LONGEST_PX = 560
SOURCE_WIDTH_PX = 4000
QUALITY = 72
READERS = 4
# When this many pictures have failed and none has been read, the rest are taken to be gone too.
GIVE_UP_AFTER = 12

_UNREACHABLE = "Its image could not be read when this report was made"


def facades(views: pd.DataFrame, cameras: pd.DataFrame, buildings: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By building id, for one view of each: the picture and its scale, or `missing` with the reason."""
    camera_of = cameras.set_index("image_id").to_dict("index")
    roof_m = buildings.set_index("building_id")[["height_m", "eave_height_m"]].astype("float64").max(axis=1)
    outcomes = {"read": 0, "failed": 0}

    def from_image(group: tuple[str, pd.DataFrame]) -> Iterator[tuple[str, dict[str, Any]]]:
        image_id, seen = group
        picture, why = None, _UNREACHABLE
        if image_id in camera_of and (outcomes["read"] or outcomes["failed"] < GIVE_UP_AFTER):
            try:
                picture = decode(storage.read_bytes(str(camera_of[image_id]["file"])), min_width=SOURCE_WIDTH_PX)
            except ImageError as error:
                why += f": {error}"
            except OSError:
                why += ": it has moved, or its address has expired"
            outcomes["failed" if picture is None else "read"] += 1
        for view in seen.to_dict("records"):
            facade = {
                "image_id": image_id,
                "distance_m": round(view["distance_m"]),
                "angle_deg": round(view["angle_deg"]),
            }
            if picture is None:
                facade["missing"] = why + "."
            else:
                facade |= _squared(picture, camera_of[image_id], view, roof_m[view["building_id"]])
            yield view["building_id"], facade

    with ThreadPoolExecutor(READERS) as pool:
        parts = pool.map(lambda group: list(from_image(group)), views.groupby("image_id"))
        return dict(pair for part in parts for pair in part)


def _squared(picture: np.ndarray, camera: Mapping[str, Any], view: Mapping[str, Any], roof_m: float) -> dict[str, Any]:
    top_up_m = float(np.fmax(view["top_up_m"], view["ground_up_m"] + roof_m))
    margin_m = max(1.2, 0.08 * (top_up_m - view["ground_up_m"]))
    if not math.isfinite(top_up_m + sum(camera[f"{angle}_deg"] for angle in ("heading", "pitch", "roll"))):
        return {"missing": "Its image has no complete pose."}
    pixels, window = facade_picture(
        picture, camera, {**view, "top_up_m": top_up_m}, margin_m=margin_m, pixels_per_m=60, longest=LONGEST_PX
    )
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "WEBP", quality=QUALITY, method=2)
    credit = camera.get("credit")
    return {
        "picture": "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode(),
        "size_px": pixels.shape[1::-1],
        "ground_row": round(window.row_of(0), 1),
        "margin_px": round(window.margin_m * window.pixels_per_m, 1),
        "pixels_per_m": round(window.pixels_per_m, 3),
        "credit": credit if isinstance(credit, str) else None,
    }
