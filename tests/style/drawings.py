"""Drawn facades whose parts lie where the tests know them to."""

import cv2
import numpy as np

SKY, STONE, GLASS = (150, 190, 240), (150, 140, 135), (30, 30, 40)


def window(picture, x, y, shape="round", size=12):
    cv2.rectangle(picture, (x - size, y), (x + size, y + 2 * size), GLASS, -1)
    if shape == "round":
        cv2.circle(picture, (x, y), size, GLASS, -1)
    elif shape == "pointed":
        cv2.fillPoly(picture, [np.array([(x - size, y), (x, y - 3 * size), (x + size, y)])], GLASS)


def facade(top=None, middle=320, colour=STONE):
    """A block 400 wide and 200 high about the column `middle`, under a dome, a tower, twin towers or a gable."""
    picture = np.full((480, 640, 3), SKY, np.uint8)
    cv2.rectangle(picture, (middle - 200, 280), (middle + 200, 480), STONE, -1)
    if top == "dome":
        cv2.circle(picture, (middle, 200), 70, colour, -1)
        cv2.rectangle(picture, (middle - 70, 200), (middle + 70, 280), colour, -1)
    if top == "gable":
        cv2.fillPoly(picture, [np.array([(middle - 130, 280), (middle, 150), (middle + 130, 280)])], STONE)
    for offset in {"tower": [0], "twins": [-150, 150]}.get(top, []):
        cv2.rectangle(picture, (middle + offset - 35, 60), (middle + offset + 35, 280), STONE, -1)
    for offset, size, y in ((45, 8, 320), (100, 14, 330), (160, 6, 310), (70, 10, 410), (150, 16, 400)):
        for side in (-1, 1):
            window(picture, middle + side * offset, y, size=size)
    return picture


def windows(shape, seed):
    random = np.random.default_rng(seed)
    picture = np.full((160, 160, 3), STONE, np.uint8)
    for x in (45, 115):
        window(
            picture, x + int(random.integers(-6, 6)), int(random.integers(70, 95)), shape, int(random.integers(14, 22))
        )
    return cv2.GaussianBlur(picture, (3, 3), 0)
