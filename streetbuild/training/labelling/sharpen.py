"""Moves the teacher's coarse boundaries onto the edges in the picture."""

import cv2
import numpy as np

from streetbuild.classes import Pixel

GUIDE_WINDOW = (5, 5)  # at half size
GUIDE_NOISE = 60.0  # squared grey levels: weaker contrast does not move a boundary
COLOURS, NEIGHBOURHOOD_PX = 24, 8  # the grid of the local colour model, at half size
SMOOTH_GRADIENT = 10  # Sobel response, so about two and a half grey levels between neighbouring pixels
SKY_REACH_PX = 22  # limits the harm where an overexposed wall merges with the sky
SKY_BAND_PX = 9  # how far from the teacher's skyline colour decides


def sharpened(picture: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Class probabilities for each pixel, by a colour guided filter (He, Sun and Tang 2010) fitted at half size."""
    size, half = picture.shape[1::-1], (picture.shape[1] // 2, picture.shape[0] // 2)
    colours = np.dstack([picture.astype(np.float32), np.ones(picture.shape[:2], np.float32)])
    guide = cv2.resize(colours, half, interpolation=cv2.INTER_AREA)[..., :3].copy()
    mean = cv2.blur(guide, GUIDE_WINDOW)
    products = np.stack([cv2.blur(guide * guide[..., [channel]], GUIDE_WINDOW) for channel in range(3)], axis=-1)
    inverse = _inverted(products - mean[..., None] * mean[..., None, :] + GUIDE_NOISE * np.eye(3, dtype=np.float32))
    probabilities = np.full((len(cells), *picture.shape[:2]), 1e-5, np.float32)
    present = np.flatnonzero(cells.max(axis=(1, 2)) > 0.1)
    chances = _by_local_colour(guide, np.stack([cv2.resize(coarse, half) for coarse in cells[present]]))
    for pixel, chance in zip(present, chances, strict=True):
        mean_chance = cv2.blur(chance, GUIDE_WINDOW)
        covariance = cv2.blur(guide * chance[..., None], GUIDE_WINDOW) - mean * mean_chance[..., None]
        slope = np.einsum("...ij,...j->...i", inverse, covariance)
        line = cv2.blur(np.dstack([slope, mean_chance - np.einsum("...i,...i->...", slope, mean)]), (3, 3))
        fitted = cv2.transform(cv2.resize(line, size) * colours, np.ones((1, 4), np.float32))
        probabilities[pixel] = fitted.clip(0) + 0.05 * cv2.resize(cells[pixel], size) + 1e-5
    return probabilities / probabilities.sum(axis=0)


def edgeless(picture: np.ndarray) -> np.ndarray:
    """255 where the colour hardly changes from pixel to pixel, else 0."""
    soft = cv2.GaussianBlur(picture, (3, 3), 0)
    across, down = (cv2.convertScaleAbs(cv2.Sobel(soft, cv2.CV_16S, *axis)) for axis in ((1, 0), (0, 1)))
    smooth = cv2.inRange(cv2.max(across, down), (0, 0, 0), (SMOOTH_GRADIENT,) * 3)
    return cv2.morphologyEx(smooth, cv2.MORPH_OPEN, np.ones((3, 3)))


def smooth_sky(picture: np.ndarray, sky_cells: np.ndarray) -> np.ndarray:
    """Stretches without any edge that the teacher takes mostly for sky: these reach right up to the skyline."""
    smooth = edgeless(picture)
    chance = cv2.resize(sky_cells, picture.shape[1::-1])
    smooth &= cv2.dilate(cv2.inRange(chance, 0.5, 2), np.ones((2 * SKY_REACH_PX + 1,) * 2))
    count, regions = cv2.connectedComponents(smooth, connectivity=4)
    areas = np.bincount(regions.ravel(), minlength=count)
    is_sky = (np.bincount(regions.ravel(), chance.ravel(), count) > 0.55 * areas) & (areas > 150)
    is_sky[0] = False
    return is_sky[regions]


def sky_distance(picture: np.ndarray, sky_chance: np.ndarray) -> np.ndarray:
    """How far each pixel's colour is from the open sky's nearby, in units of that sky's own variation."""
    size, small = picture.shape[1::-1], (picture.shape[1] // 4, picture.shape[0] // 4)
    colours = picture.astype(np.float32)
    open_sky = cv2.erode((cv2.resize(sky_chance, small) > 0.85).astype(np.float32), np.ones((3, 3)))
    if not open_sky.any():
        return np.full(picture.shape[:2], np.inf, np.float32)
    coarse = cv2.medianBlur(cv2.resize(colours, small, interpolation=cv2.INTER_AREA), 3)  # drops wires
    sky = _spread(coarse, open_sky)
    variation = _spread(np.linalg.norm(coarse - sky, axis=2, keepdims=True), open_sky)[..., 0]
    distance = np.sqrt(cv2.transform((colours - cv2.resize(sky, size)) ** 2, np.ones((1, 3), np.float32)))
    return distance / cv2.resize(14 + 3 * variation, size)


def with_exact_skyline(probabilities: np.ndarray, distance: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """Near the skyline, raises the odds of sky for pixels of the sky's colour and lowers them for the others."""
    chance = np.where(smooth, 0.99, probabilities[Pixel.SKY].clip(0.02, 0.97))
    sky = (chance > 0.5).astype(np.uint8)
    band = cv2.morphologyEx(sky, cv2.MORPH_GRADIENT, np.ones((2 * SKY_BAND_PX + 1,) * 2, np.uint8)) > 0
    band |= smooth & (probabilities[Pixel.SKY] < 0.9)
    without_wires = cv2.morphologyEx(distance.clip(0, 9), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    odds = chance / (1 - chance) * np.exp(np.clip(3.5 * (1.4 - without_wires), -6, 3))
    odds[smooth] = 99
    rest = probabilities[1:, band]
    probabilities = probabilities.copy()
    probabilities[Pixel.SKY, band] = (odds / (1 + odds))[band]
    probabilities[1:, band] = rest / rest.sum(axis=0) / (1 + odds[band])
    return probabilities


def _by_local_colour(guide: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Favours, at each pixel, the classes that have its colour nearby: brick is wall, even in a window's patch."""
    height, width = guide.shape[:2]
    colours = cv2.cvtColor(guide.astype(np.uint8), cv2.COLOR_RGB2Lab).reshape(-1, 3) * np.array(
        [1, 2.5, 2.5], np.float32
    )
    cv2.setRNGSeed(0)
    sample = colours[:: len(colours) // 3000 + 1].copy()
    palette = cv2.kmeans(sample, COLOURS, None, (cv2.TERM_CRITERIA_MAX_ITER, 8, 0), 1, cv2.KMEANS_PP_CENTERS)[2]
    codes = ((palette**2).sum(axis=1) - 2 * colours @ palette.T).argmin(axis=1).reshape(height, width)
    grid = (height // NEIGHBOURHOOD_PX + 1, width // NEIGHBOURHOOD_PX + 1, COLOURS)
    places = np.arange(height)[:, None] // NEIGHBOURHOOD_PX * grid[1] + np.arange(width) // NEIGHBOURHOOD_PX
    bins = (places * COLOURS + codes).ravel()
    prior = np.stack([cv2.GaussianBlur(chance, (0, 0), 1.5) for chance in chances]) ** 0.8
    for _ in range(2):
        votes = np.stack([np.bincount(bins, chance.ravel(), np.prod(grid)).reshape(grid) for chance in chances])
        votes = np.stack([cv2.GaussianBlur(vote, (7, 7), 1.6) for vote in votes.astype(np.float32)]) + 0.02
        likelihood = (votes / votes.sum(axis=3, keepdims=True)).reshape(len(chances), -1) ** 1.2
        chances = prior * likelihood.take(bins, axis=1).reshape(prior.shape)
        chances /= chances.sum(axis=0) + 1e-12
    return chances


def _spread(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The mean of the nearest known values, at every pixel."""
    weighted = np.dstack([values * known[..., None], known])
    total = 1e-7 * weighted.mean(axis=(0, 1))
    for window, share in ((7, 1.0), (21, 0.02), (71, 0.0005)):
        total = total + share * cv2.blur(cv2.blur(weighted, (window, window)), (window // 2 | 1,) * 2).clip(0)
    return total[..., :-1] / total[..., -1:]


def _inverted(matrices: np.ndarray) -> np.ndarray:
    """For symmetric 3 by 3 matrices; many times quicker than numpy's general inverse."""
    first, second, third = np.moveaxis(matrices, -2, 0)
    adjugate = np.stack([np.cross(second, third), np.cross(third, first), np.cross(first, second)], axis=-2)
    return adjugate / np.einsum("...i,...i->...", first, adjugate[..., 0, :])[..., None, None]
