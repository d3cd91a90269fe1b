"""What one image shows, as rays in the camera's own levelled frame. They stay true when the pose changes.

Angles are radians: azimuth clockwise from the image's centre, elevation above the horizon.
"""

import io
from dataclasses import dataclass, fields

import numpy as np

COLUMNS = 1024
EMBEDDING_SIZE = 64
LEAST_DOOR_SHARE = 0.4  # of an opening that counts as a door; a fanlight over it is window
OUTSIDE = 255  # in place of a pixel class: the picture ends there

# A row for each step round the horizon, about its nearest building. Elevations are NaN where there is none.
PROFILE = np.dtype(
    [
        ("foot", "f4"),  # lowest visible point of the wall
        ("floor", "f4"),  # top of the foundation or open level; the foot where there is neither
        ("wall_top", "f4"),  # where the wall meets a cornice, a roof or anything else
        ("eave", "f4"),  # top of the cornice; the wall's top where there is none
        ("top", "f4"),  # top of the roof; the eave where none shows
        ("sky", "f4"),  # lowest point of the sky, with or without a building
        ("open_level", "f4"),  # angular height of the open level
        ("shop", "f4"),  # angular height of shop front
        ("below_foot", "u1"),  # pixel classes beyond those boundaries, which say whether they are real or hidden
        ("above_eave", "u1"),
        ("above_top", "u1"),
    ]
)
FACADE_END = np.dtype([("azimuth", "f4"), ("strength", "f4")])
_BOX = [("azimuth", "f4"), ("width", "f4"), ("top", "f4"), ("bottom", "f4")]  # azimuth is that of the middle
OPENING = np.dtype([*_BOX, ("door", "f4"), ("below", "u1"), ("whole", "?")])
FACADE = np.dtype([*_BOX, ("embedding", "f2", EMBEDDING_SIZE)])


@dataclass(frozen=True)
class Observation:
    width: int  # of the upright image at full size
    height: int
    projection: str
    pitch_deg: float  # the tilt that levels the frame: as given, corrected from vertical edges
    roll_deg: float
    profile: np.ndarray
    ends: np.ndarray
    openings: np.ndarray  # windows and doors
    facades: np.ndarray

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **{field.name: getattr(self, field.name) for field in fields(self)})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Observation:
        with np.load(io.BytesIO(data)) as stored:
            return cls(**{name: value if value.ndim else value.item() for name, value in stored.items()})
