"""What an imagery service has to offer, and the frames that it lists."""

from dataclasses import dataclass
from math import nan
from typing import NamedTuple, Protocol

type Box = tuple[float, float, float, float]  # west, south, east, north


@dataclass(frozen=True)
class Frame:
    """A row of the image table, before its picture is downloaded."""

    image_id: str
    provider: str
    lon: float
    lat: float
    sequence: str | None
    captured_at: str | None
    credit: str
    projection: str | None
    heading_deg: float = nan
    heading_from_track: bool = False
    pitch_deg: float = nan
    roll_deg: float = nan
    focal_norm: float = nan
    hfov_deg: float = nan
    k1: float = nan
    k2: float = nan
    crop_left: float = nan
    crop_top: float = nan
    crop_width: float = nan
    crop_height: float = nan
    accuracy_m: float = nan
    url: str | None = None  # only where it does not expire


class Skipped(NamedTuple):
    item: str
    reason: str


class Listing(NamedTuple):
    found: list[Frame | Skipped]
    maybe_more: bool  # the service may have left some out


class Provider(Protocol):
    name: str
    url: str

    def search(self, box: Box) -> Listing: ...

    def picture(self, frame: Frame) -> bytes:
        """Raises ImageError when this one picture cannot be had."""
        ...


def number(value: object, low: float, high: float) -> float:
    """NaN for anything but a number in range: one odd record must not make the whole table unreadable."""
    return float(value) if isinstance(value, int | float) and low <= value <= high else nan
