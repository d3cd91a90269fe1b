"""What a network that estimates a building's attributes is shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

type Row = Mapping[str, Any]


@dataclass(frozen=True)
class Subject:
    """A whole picture with its rows of `cameras` and `views`; or a photo of one building, with neither."""

    picture: np.ndarray
    camera: Row | None = None
    view: Row | None = None


class Framed(NamedTuple):
    picture: np.ndarray  # square
    numbers: np.ndarray  # NaN where unknown


# From a picture, its camera, some of its views and a size in pixels. Training and serving call the same function.
type Framer = Callable[[np.ndarray, Row, Sequence[Row], int], list[Framed]]
