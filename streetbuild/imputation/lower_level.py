"""What is under the lowest floor, from the foundation, where no picture or record says."""

import pandas as pd

from streetbuild.attributes.plausible import LOOKS_LIKE, LOWER_LEVEL_OF

# How often it follows from a foundation that is right. Piles may be walled in, and a mobile home may lack its skirting.
_FOLLOWS = {"pier": 0.8, "mobile": 0.7}


def add_lower_level(buildings: pd.DataFrame) -> None:
    """A reading of it goes too, if it went with a foundation that a known one has replaced."""
    foundation = buildings.foundation_type.replace(LOOKS_LIKE)
    usual = foundation.map(LOWER_LEVEL_OF | {"mobile": "none"})
    replaced = (buildings.lower_level_source == "imagery") & (buildings.foundation_type_source != "imagery")
    possible = (buildings.lower_level == usual) | (foundation == "pier") & (buildings.lower_level == "enclosed")
    possible |= (foundation == "mobile") & (buildings.lower_level == "open")
    rows = usual.notna() & (buildings.lower_level.isna() | replaced & ~possible)
    if rows.any():
        confidence = buildings.foundation_type_confidence * foundation.map(_FOLLOWS).astype(float).fillna(1)
        buildings.loc[rows, "lower_level"], buildings.loc[rows, "lower_level_source"] = usual[rows], "imputed"
        buildings.loc[rows, "lower_level_confidence"] = confidence[rows]
