"""Random changes to a picture that leave its labels true."""

import cv2
import numpy as np

_GREY = np.array([0.299, 0.587, 0.114])


def recoloured(picture: np.ndarray, random: np.random.Generator, reach: float) -> np.ndarray:
    """Brightness, contrast and saturation, each by a factor within `reach` of one."""
    brightness, contrast, saturation = random.uniform(1 - reach, 1 + reach, 3)
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) * _GREY)
    return cv2.transform(picture, brightness * np.column_stack([mixing, np.full(3, (1 - contrast) * picture.mean())]))


def rotated(picture: np.ndarray, random: np.random.Generator, reach_deg: float) -> np.ndarray:
    size = picture.shape[1::-1]
    turn = cv2.getRotationMatrix2D(np.divide(size, 2), random.uniform(-reach_deg, reach_deg), 1)
    return cv2.warpAffine(picture, turn, size, borderMode=cv2.BORDER_REFLECT)


def flipped_together(pictures: list[np.ndarray], random: np.random.Generator) -> list[np.ndarray]:
    """All or none of them: a facade's mirror image may well be its neighbour."""
    return [picture[:, ::-1] for picture in pictures] if random.random() < 0.5 else pictures


def moved_with_boxes(
    picture: np.ndarray, boxes: np.ndarray, random: np.random.Generator, *, wraps: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Perhaps flipped; a band is also turned. A box over the new seam becomes two."""
    width, boxes = picture.shape[1], boxes.copy()
    if wraps:
        shift = int(random.integers(width))
        picture = np.roll(picture, shift, axis=1)
        boxes[:, ::2] += (boxes[:, :1] + shift) % width - boxes[:, :1]
        boxes = np.concatenate([boxes, boxes - [width, 0, width, 0]])
        boxes[:, ::2] = boxes[:, ::2].clip(0, width)
        boxes = boxes[boxes[:, 2] - boxes[:, 0] >= 2]
    if random.random() < 0.5:
        picture = picture[:, ::-1]
        boxes[:, ::2] = width - boxes[:, 2::-2]
    return np.ascontiguousarray(picture), boxes.astype(np.float32)
