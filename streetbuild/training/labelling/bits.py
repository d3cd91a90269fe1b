"""Turns probabilities into bit sets that rule out only what the teacher, or a drawn shape, is sure of."""

import cv2
import numpy as np

from streetbuild.classes import BUILDING, UNKNOWN, Pixel, any_of
from streetbuild.training.labelling.annotations import Annotation
from streetbuild.training.labelling.public import filled, share_from_top
from streetbuild.training.labelling.sharpen import edgeless, sharpened, sky_distance, smooth_sky, with_exact_skyline

RIVAL_SHARE = 0.25  # a class stays allowed at this share of the likeliest one's probability
GROUND_BOOST = 1.5  # patches beside a car look like the car
WINDOW_HINT = 0.1
WALL_TOP_PX = 5
# The teacher has seen few of these, so outside a drawn shape each keeps what it is mistaken for.
MISTAKEN_FOR = {
    Pixel.DOOR: any_of(Pixel.WINDOW, Pixel.SHOP, Pixel.WALL),
    Pixel.SHOP: any_of(Pixel.WINDOW, Pixel.DOOR),
    Pixel.STAIRS: any_of(Pixel.FOUNDATION, Pixel.GROUND, Pixel.OBJECT),
    Pixel.FOUNDATION: any_of(Pixel.WALL),
}
SKY, VEGETATION, IN_FRONT = any_of(Pixel.SKY), any_of(Pixel.VEGETATION), any_of(Pixel.VEGETATION, Pixel.OBJECT)


def teacher_mask(picture: np.ndarray, cells: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """`cells` is the teacher's prediction for the picture; `shapes` is the mask of its drawn shapes."""
    cells = _held_to(cells, shapes)
    probabilities = sharpened(picture, cells)
    distance = sky_distance(picture, probabilities[Pixel.SKY])
    probabilities = with_exact_skyline(probabilities, distance, smooth_sky(picture, cells[Pixel.SKY]))
    least = RIVAL_SHARE * probabilities.max(axis=0)
    mask = np.zeros(picture.shape[:2], np.uint16)
    for pixel in Pixel:
        mask |= (probabilities[pixel] >= least) * np.uint16(any_of(pixel))
    for pixel, others in MISTAKEN_FOR.items():
        mask[probabilities[pixel] >= least / RIVAL_SHARE * 0.99] |= others
    # Distant windows are smaller than a patch: a wall with a hint of them may be either.
    hint = cv2.resize(cells[Pixel.WINDOW], mask.shape[::-1]) > WINDOW_HINT
    mask[hint & (mask & any_of(Pixel.WALL) > 0) & (probabilities[Pixel.WINDOW] > 0.03)] |= any_of(Pixel.WINDOW)
    _open_crowns(mask, cv2.resize(cells[Pixel.VEGETATION], mask.shape[::-1]), distance)
    _loosen_wall_ends(mask)
    return mask


def with_shapes(mask: np.ndarray, annotation: Annotation) -> np.ndarray:
    """A shape decides its inside. At its rim, where drawing is inexact, it only adds its classes, and not to sky."""
    mask = mask.copy()
    for bits, corners in annotation.shapes:
        low, high = (corners.min(axis=0) - 8).clip(0), corners.max(axis=0) + 9
        part = mask[low[1] : high[1], low[0] : high[0]]
        inside = filled(part.shape, [corners - low]).astype(np.uint8)
        rim_px = 1 if bits & any_of(Pixel.DOOR) else 2
        core = cv2.erode(inside, np.ones((2 * rim_px + 1,) * 2, np.uint8)) > 0
        part[(inside > 0) & (part != SKY) & (part & bits == 0)] |= bits
        if bits == any_of(Pixel.CORNICE):  # a cornice drawn a little low must not leave a roof on top of it
            part[(cv2.dilate(inside, np.ones((15, 1))) > 0) & (part & any_of(Pixel.ROOF) > 0) & ~core] |= bits
        if bits & any_of(Pixel.WALL):  # drawn loosely, over plinths, small windows and lamps
            kept = part[core] & ~np.uint16(SKY) if bits == any_of(Pixel.WALL) else bits | part[core] & IN_FRONT
            part[core] = np.where(part[core] & bits, kept, bits | part[core] & IN_FRONT)
        elif bits == SKY | VEGETATION:
            part[core] = np.where(part[core] == VEGETATION, VEGETATION, bits)
        elif bits == any_of(Pixel.GROUND):  # drawn loosely, over bollards and poles
            part[core] = np.where(part[core] & bits, bits, bits | part[core] & IN_FRONT)
        elif bits == any_of(Pixel.WINDOW):
            part[core] = bits | part[core] & IN_FRONT
        elif bits in (any_of(Pixel.ROOF), any_of(Pixel.CORNICE)):  # a straight line may cut a corner of sky or a tree
            part[core] = bits | np.where(np.isin(part[core] & ~np.uint16(bits), (SKY, VEGETATION)), part[core], 0)
        else:
            part[core] = bits
    return mask


def completed(public: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """The public labels narrowed by the teacher. Where they clash the public one stands, unless something hides it."""
    agreed = public & taught
    hidden = (taught & ~np.uint16(IN_FRONT | SKY) == 0) | (public == VEGETATION)
    return np.where(agreed > 0, agreed, np.where(hidden, public | taught, public))


def with_cmp_sky(picture: np.ndarray, public: np.ndarray) -> np.ndarray:
    """CMP's sky is plain white or blue, high in the picture, and often partly inside the facade's rectangle."""
    red, blue = picture[..., 0].astype(int), picture[..., 2].astype(int)
    plain = (edgeless(picture) > 0) & (blue > 185) & (blue > red - 5)
    _, regions, boxes, _ = cv2.connectedComponentsWithStats(plain.astype(np.uint8), connectivity=4)
    _, top, _, height, area = boxes.T
    outside = np.bincount(regions.ravel(), (public == UNKNOWN).ravel()) / area.clip(1)
    high = (area > 300) & (top < 0.25 * len(picture)) & (top + height < 0.55 * len(picture))
    high[0] = False
    mask = public.copy()
    mask[(high & (outside > 0.03))[regions]] |= SKY
    mask[(high & (outside > 0.5))[regions]] = SKY
    return mask


def _held_to(cells: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    bits = cv2.resize(shapes, cells.shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT)
    allowed = bits >> np.arange(len(Pixel), dtype=np.uint16)[:, None, None] & 1
    held = np.where(bits == UNKNOWN, cells, cells * 0.03 + (cells + 0.1 / allowed.sum(axis=0) ** 3) * allowed)
    held = held.astype(np.float32)
    held[Pixel.GROUND] *= GROUND_BOOST
    return held / held.sum(axis=0)


def _open_crowns(mask: np.ndarray, crown_chance: np.ndarray, sky_distance: np.ndarray) -> None:
    """Sky shows through crowns, and twigs cross sky."""
    in_crown = crown_chance > 0.1
    mask[in_crown & (mask & VEGETATION > 0) & (sky_distance < 2.5)] |= SKY
    mask[in_crown & (mask & SKY > 0) & ((sky_distance > 1) | (crown_chance > 0.6))] |= VEGETATION


def _loosen_wall_ends(mask: np.ndarray) -> None:
    """A plinth or a slim gutter is finer than the teacher sees."""
    wall = mask & any_of(Pixel.WALL) > 0
    above = (mask & any_of(Pixel.SKY, Pixel.ROOF) > 0).astype(np.uint8)
    near_top = cv2.dilate(above, np.ones((WALL_TOP_PX + 1, 1), np.uint8), anchor=(0, WALL_TOP_PX)) > 0
    mask[wall & near_top] |= any_of(Pixel.CORNICE)
    mask[wall & (share_from_top(mask & any_of(*BUILDING) > 0) > 0.78)] |= any_of(Pixel.FOUNDATION)
