"""Windows and doors, as boxes."""

import cv2
import numpy as np

from streetbuild.classes import Pixel
from streetbuild.geometry.camera import wrap
from streetbuild.perception.band import RADIANS_PER_PX, azimuth_at, elevation_at
from streetbuild.perception.network import STRIDE
from streetbuild.perception.observation import OPENING
from streetbuild.perception.profile import class_beside, share_of

_MIN_CELLS = 8


def read_openings(classes: np.ndarray) -> np.ndarray:
    opening = share_of(classes, Pixel.WINDOW, Pixel.DOOR)
    # Start from the emptiest column, so that no opening is cut by the seam.
    seam = int(opening.sum(axis=0).argmin())
    count, labels = cv2.connectedComponents(np.roll(opening > 0.5, -seam, axis=1).astype(np.uint8), connectivity=4)
    labels = cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8)) * (labels == 0) + labels
    rows, turned = np.nonzero(labels)
    label = labels[rows, turned].astype(int)
    columns = (turned + seam) % opening.shape[1]
    weight = opening[rows, columns]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(label, values, count)

    area = np.maximum(total(weight), 1e-6)
    x = total(weight * (turned + 0.5)) / area
    width = np.sqrt(12 * total(weight * (turned + 0.5 - x[label]) ** 2) / area)
    # Seen obliquely an opening is a parallelogram, so its top and bottom are read down its middle.
    middle = weight * (np.abs(turned + 0.5 - x[label]) <= np.maximum(width[label] / 4, 0.5))
    middle_area = np.maximum(total(middle), 1e-6)
    y = total(middle * (rows + 0.5)) / middle_area
    middle_columns = np.unique(label[middle > 0] * opening.shape[1] + turned[middle > 0]) // opening.shape[1]
    height = middle_area / np.maximum(np.bincount(middle_columns, minlength=count), 1)
    hidden = total(share_of(classes, Pixel.VEGETATION, Pixel.OBJECT)[rows, columns]) / np.sqrt(area)

    keep = (area >= _MIN_CELLS) & (height >= 2)
    x, y, height = x[keep] + seam, y[keep], height[keep]
    found = np.zeros(keep.sum(), OPENING)
    found["azimuth"] = wrap(azimuth_at(x * STRIDE))
    found["width"] = width[keep] * STRIDE * RADIANS_PER_PX
    found["top"] = elevation_at((y - height / 2) * STRIDE)
    found["bottom"] = elevation_at((y + height / 2) * STRIDE)
    found["door"] = (total(classes[Pixel.DOOR][rows, columns]) / area)[keep]
    found["below"] = class_beside(classes, y + height / 2, x.astype(int) % opening.shape[1], (1, 2))
    found["whole"] = hidden[keep] < 0.3
    return found
