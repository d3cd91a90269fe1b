"""What a pixel can show. The simulator, the labels and the network share this list."""

from enum import IntEnum


class Pixel(IntEnum):
    SKY = 0
    WALL = 1  # with gables, parapets, balconies and garage doors
    ROOF = 2  # with dormers and chimneys
    WINDOW = 3  # with its frame
    DOOR = 4  # down to the sill
    SHOP = 5
    CORNICE = 6  # whatever stands out at the top of a wall: cornice, soffit, gutter
    FOUNDATION = 7  # closed wall between the ground and the first floor: plinth, crawl space, skirting
    OPEN_LEVEL = 8  # the wall plane under a raised house, down to the ground, piers and gaps alike
    STAIRS = 9
    GROUND = 10  # with lawns and water
    VEGETATION = 11
    OBJECT = 12  # vehicles, people, poles, fences, and the camera's own mask


FACADE = (Pixel.WALL, Pixel.WINDOW, Pixel.DOOR, Pixel.SHOP, Pixel.FOUNDATION, Pixel.OPEN_LEVEL)
BUILDING = (*FACADE, Pixel.CORNICE, Pixel.ROOF)


def any_of(*classes: Pixel) -> int:
    """A label that allows several classes, as bits: most sources say only part of the truth about a pixel."""
    return sum(1 << pixel for pixel in set(classes))


UNKNOWN = any_of(*Pixel)
