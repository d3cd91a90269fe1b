"""What the page can colour a map by, and how it words each value."""

from dataclasses import dataclass
from typing import Literal

from streetbuild.columns import BUILDING_TYPES, CATEGORIES, FOUNDATIONS, LENGTHS, LOWER_LEVELS, STATUSES


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Literal["length", "count", "money", "ratio", "category"]
    meaning: str = ""
    order: tuple[str, ...] = ()  # fixes each category's colour from one report to the next
    charted: bool = True


_MEANINGS = {column.name: column.meaning.replace("`", "") for column in (*LENGTHS, *CATEGORIES)}

ATTRIBUTES = tuple(
    Field(name, label, kind, _MEANINGS[name], order, charted="elevation" not in name)  # type: ignore[arg-type]
    for name, label, kind, order in (
        ("height_m", "Height", "length", ()),
        ("eave_height_m", "Eave height", "length", ()),
        ("first_floor_height_m", "First-floor height", "length", ()),
        ("ground_elevation_m", "Ground elevation", "length", ()),
        ("first_floor_elevation_m", "First-floor elevation", "length", ()),
        ("storeys", "Storeys", "count", ()),
        ("foundation_type", "Foundation", "category", FOUNDATIONS),
        ("lower_level", "Lower level", "category", LOWER_LEVELS),
        ("building_type", "Use", "category", BUILDING_TYPES),
        ("occupancy", "Occupancy", "category", ()),
        ("style", "Style", "category", ()),
    )
)
COVERAGE = (
    Field("status", "Status", "category", "Whether the building was seen", STATUSES, charted=False),
    Field("n_views", "Images", "count", "Images that the building was measured in", charted=False),
)
RISK = (
    Field("annual_loss", "Annual loss", "money", "Average annual loss to structure and contents"),
    Field("raise_m", "Raise by", "length", "The best height to raise the building by", charted=False),
    Field("benefit_cost_ratio", "Benefit / cost", "ratio", "Of raising the building", charted=False),
)
MOVED = Field("moved_m", "Distance moved by alignment", "length")


def flood_field(period: float) -> Field:
    return Field(f"loss_{period:g}", f"{period:g}-year loss", "money", "To structure and contents", charted=False)
