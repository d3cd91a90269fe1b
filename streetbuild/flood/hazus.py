"""Hazus's vocabulary, and its rule for choosing a building's curves."""

import re

FOOT_M = 0.3048
UNIT_M = {"m": 1.0, "ft": FOOT_M}

OCCUPANCIES = (
    *("RES1", "RES2", *(f"RES3{size}" for size in "ABCDEF"), "RES4", "RES5", "RES6"),
    *(f"COM{number}" for number in range(1, 11)),
    *(f"IND{number}" for number in range(1, 7)),
    *("AGR1", "REL1", "GOV1", "GOV2", "EDU1", "EDU2"),
)
ZONES = ("riverine", "coastal_a", "coastal_v")
# One storey count for each band that the rule tells apart. A fraction below three is a split level.
STOREY_BANDS = (1.0, 1.5, 2.0, 2.5, 3.0)

# Hazus's number and the National Structure Inventory's letter. Neither has a code for a mobile home's blocks.
FOUNDATION_CODES = {
    "pile": (1, "I"),
    "pier": (2, "P"),
    "wall": (3, "W"),
    "basement": (4, "B"),
    "crawl": (5, "C"),
    "fill": (6, "F"),
    "slab": (7, "S"),
}

# Structure and contents curve ids. These classes have one pair, whatever their storeys, basement and zone.
_BY_CLASS = {
    **{"RES4": (209, 85), "RES5": (214, 88), "RES6": (215, 89)},
    **{"COM1": (217, 90), "COM2": (341, 195), "COM3": (375, 240), "COM4": (431, 280), "COM5": (467, 304)},
    **{"COM6": (474, 309), "COM7": (475, 312), "COM8": (493, 322), "COM9": (532, 352), "COM10": (543, 357)},
    **{"IND1": (545, 358), "IND2": (559, 384), "IND3": (575, 408), "IND4": (586, 433), "IND5": (591, 442)},
    **{"IND6": (592, 443), "AGR1": (616, 460), "REL1": (624, 467), "GOV1": (631, 472), "GOV2": (640, 477)},
    **{"EDU1": (643, 480), "EDU2": (652, 485)},
}
# By storeys and basement, a pair for each of ZONES.
_HOUSES = {
    ("1", False): ((129, 45), (658, 488), (658, 488)),
    ("1", True): ((704, 535), (114, 30), (114, 30)),
    ("2", False): ((107, 23), (107, 488), (115, 488)),
    ("2", True): ((108, 24), (108, 24), (116, 32)),
    ("3", False): ((109, 25), (109, 488), (117, 488)),
    ("3", True): ((110, 26), (110, 26), (118, 34)),
    ("split", False): ((111, 27), (658, 488), (658, 488)),
    ("split", True): ((112, 28), (112, 28), (120, 36)),
}
_MOBILE_HOMES = {False: ((189, 74), (667, 497), (667, 497)), True: ((189, 74), (189, 74), (190, 75))}
_LOW_FLATS_ON_THE_COAST = {"RES3A": (659, 489), "RES3B": (660, 490)}

_ZONE_NAMES = {
    **dict.fromkeys(("r", "riverine", "river"), "riverine"),
    **dict.fromkeys(("a", "ca", "coastala"), "coastal_a"),
    **dict.fromkeys(("v", "ve", "cv", "coastalv"), "coastal_v"),
}


def curve_ids(occupancy: str, storeys: float, basement: bool, zone: str) -> tuple[int, int]:
    """The ids of Hazus 6.1's default structure and contents curves."""
    if occupancy == "RES1":
        band = "3" if storeys >= 3 else "split" if storeys % 1 else f"{storeys:g}"
        return _HOUSES[band, basement][ZONES.index(zone)]
    if occupancy == "RES2":
        return _MOBILE_HOMES[basement][ZONES.index(zone)]
    if occupancy.startswith("RES3"):
        if basement:
            return 205, 82
        return _LOW_FLATS_ON_THE_COAST.get(occupancy, (204, 81)) if zone != "riverine" and storeys <= 2 else (204, 81)
    return _BY_CLASS[occupancy]


def contents_share(occupancy: str) -> float:
    """Hazus's value of the contents, as a share of the structure's."""
    if occupancy.startswith("RES") or occupancy == "COM10":
        return 0.5
    return 1.5 if occupancy in ("COM6", "COM7", "IND1", "IND2", "IND3", "IND4", "IND5", "GOV2", "EDU2") else 1.0


def zone_named(text: str) -> str | None:
    """One of ZONES, from any of its usual spellings."""
    return _ZONE_NAMES.get(re.sub(r"[\W_]", "", text.lower()))


def foundation_named(text: str) -> str | None:
    """A foundation's name, from that name, Hazus's number or the National Structure Inventory's letter."""
    code = re.sub(r"[.,]0*$", "", text.strip().lower())
    for name, (number, letter) in FOUNDATION_CODES.items():
        if code in (name, str(number), letter.lower()):
            return name
    return "mobile" if code == "mobile" else None
