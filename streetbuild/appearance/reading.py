"""What the facade reader says of one cutout. Importable without torch."""

from streetbuild.appearance.cutouts import ROWS
from streetbuild.columns import BUILDING_TYPES, LOWER_LEVELS

LINES = ("ground", "floor", "eave", "top")  # from the bottom up
BINS = 4 * ROWS  # over a cutout's height. The last stands for anything higher.
FOUNDATION_KINDS = ("slab", "crawl", "basement", "pier", "wall", "mobile")
CLASSES: dict[str, tuple[object, ...]] = {
    "present": (False, True),
    "foundation_type": FOUNDATION_KINDS,
    "lower_level": LOWER_LEVELS,
    "building_type": BUILDING_TYPES,
    "storeys": (1, 2, 3, 4),  # the last stands for four or more
}
