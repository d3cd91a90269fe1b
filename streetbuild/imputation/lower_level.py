"""What is under the lowest floor, from the foundation, where no picture or record says."""

import pandas as pd

from streetbuild.attributes.plausible import LOOKS_LIKE, LOWER_LEVEL_OF
from streetbuild.columns import FOUNDATIONS, LOWER_LEVELS
from streetbuild.imputation.rules import HAS_UNDER

# How often it follows from a foundation that is right.
_FOLLOWS = {"pier": 0.8, "mobile": 0.7}


def add_lower_level(buildings: pd.DataFrame) -> None:
    """A reading of it goes too, if it went with a foundation that a known one has replaced."""
    foundation = buildings.foundation_type.replace(LOOKS_LIKE)
    usual = foundation.map(LOWER_LEVEL_OF | {"mobile": "none"})
    pairs = pd.Categorical(buildings.foundation_type, FOUNDATIONS), pd.Categorical(buildings.lower_level, LOWER_LEVELS)
    ruled_out = (buildings.lower_level_source == "imagery") & ~HAS_UNDER[pairs[0].codes, pairs[1].codes]
    rows = usual.notna() & (buildings.lower_level.isna() | ruled_out)
    if rows.any():
        confidence = buildings.foundation_type_confidence * foundation.map(_FOLLOWS).astype(float).fillna(1)
        buildings.loc[rows, "lower_level"], buildings.loc[rows, "lower_level_source"] = usual[rows], "imputed"
        buildings.loc[rows, "lower_level_confidence"] = confidence[rows]
