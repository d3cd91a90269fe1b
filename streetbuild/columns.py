"""The output's columns. The writer, the checks on known values and the docs all come from these tables."""

from dataclasses import dataclass
from typing import Literal

FORMAT_VERSION = 1

STATUSES = ("seen", "occluded", "no_imagery", "invalid_geometry", "failed")
SOURCES = ("imagery", "known", "imputed")
FOUNDATIONS = ("slab", "crawl", "basement", "pier", "pile", "wall", "fill", "mobile")
BUILDING_TYPES = ("residential", "commercial", "mobile_home")
LOWER_LEVELS = ("none", "open", "enclosed")


@dataclass(frozen=True)
class Column:
    name: str
    dtype: Literal["string", "float64", "int32", "bool"]
    meaning: str


LENGTHS = (
    Column("height_m", "float64", "Ground to the top of the roof, without chimneys and masts"),
    Column("eave_height_m", "float64", "Ground to the top of the street wall: eaves, cornice or parapet"),
    Column("first_floor_height_m", "float64", "Ground to the lowest floor that people live or work on"),
    Column("ground_elevation_m", "float64", "The ground above `datum`"),
    Column("first_floor_elevation_m", "float64", "That floor above `datum`"),
)
CATEGORIES = (
    Column("storeys", "int32", "Full storeys, without attics, half-sunk basements or a lower level"),
    Column("foundation_type", "string", "One of " + ", ".join(FOUNDATIONS)),
    Column("lower_level", "string", "What is under a raised floor: " + ", ".join(LOWER_LEVELS)),
    Column("building_type", "string", "One of " + ", ".join(BUILDING_TYPES)),
    Column("occupancy", "string", "The Hazus class"),
    Column("style", "string", "The architectural style, where it is one of those listed"),
)


def _with_doubt(attribute: Column) -> tuple[Column, ...]:
    name = attribute.name
    doubt = (
        (Column(f"{name}_low", "float64", "5% quantile"), Column(f"{name}_high", "float64", "95% quantile"))
        if attribute in LENGTHS
        else (Column(f"{name}_confidence", "float64", "Probability that the value is right"),)
    )
    return (attribute, *doubt, Column(f"{name}_source", "string", "One of " + ", ".join(SOURCES)))


BUILDING_FACTS = (
    Column("building_id", "string", "The footprint's id, as given"),
    Column("block_id", "string", "The street block that owns the building"),
    Column("status", "string", "One of " + ", ".join(STATUSES)),
    Column("n_views", "int32", "Images that the building was measured in"),
    Column("position_ambiguous", "bool", "Its images fit more than one place along the street; intervals are wider"),
    Column("footprint_area_m2", "float64", "Area of the footprint"),
    Column("datum", "string", "Vertical datum of the two elevations"),
    Column(
        "first_floor_quantiles_m", "string", "The 5, 15, ... 95% quantiles of a floor that is not known, as a JSON list"
    ),
)
BUILDINGS = (*BUILDING_FACTS, *(column for attribute in (*LENGTHS, *CATEGORIES) for column in _with_doubt(attribute)))

CAMERAS = (
    Column("image_id", "string", "The image's id"),
    Column("block_id", "string", "The street block that owns the image"),
    Column("file", "string", "Where the image was read from, without any signature"),
    Column("credit", "string", "Whom the image is credited to, and its licence"),
    Column("lon", "float64", "Corrected longitude"),
    Column("lat", "float64", "Corrected latitude"),
    Column("heading_deg", "float64", "Corrected bearing of the centre column"),
    Column("pitch_deg", "float64", "Corrected pitch"),
    Column("roll_deg", "float64", "Corrected roll"),
    Column("camera_height_m", "float64", "Height of the camera over the ground"),
    Column("projection", "string", "`equirectangular` or `perspective`"),
    Column("focal_norm", "float64", "Focal length over the longer side"),
    Column("k1", "float64", "Radial distortion"),
    Column("k2", "float64", "Radial distortion"),
    Column("crop_left", "float64", "Where a cropped panorama starts, as a share of a whole one's width"),
    Column("crop_top", "float64", "Where it starts, as a share of a whole one's height"),
    Column("crop_width", "float64", "Its share of a whole one's width"),
    Column("crop_height", "float64", "Its share of a whole one's height"),
    Column("sequence", "string", "The drive, as given or inferred"),
    Column("given_lon", "float64", "Longitude as given"),
    Column("given_lat", "float64", "Latitude as given"),
    Column("moved_m", "float64", "Distance from the given position"),
    Column("turned_deg", "float64", "Corrected heading less the given one"),
    Column("position_sd_m", "float64", "Standard deviation of the corrected position"),
    Column("position_ambiguous", "bool", "Another position, over 2 m away, fits nearly as well"),
)

VIEWS = (
    Column("image_id", "string", "The image"),
    Column("building_id", "string", "The building"),
    Column("face", "int32", "Which of the building's faces, counted round its footprint"),
    Column("x_left", "float64", "Left end in the upright image's pixels; above `x_right` across a panorama's seam"),
    Column("x_right", "float64", "Right end"),
    Column("y_top", "float64", "Top of the face"),
    Column("y_bottom", "float64", "Foot of the face"),
    Column("distance_m", "float64", "Camera to the middle of the face"),
    Column("angle_deg", "float64", "Angle between the line of sight and the face's normal"),
    Column("visible_share", "float64", "Share of the face that no other footprint hides"),
    Column("rank", "int32", "0 for the building's best view, 1 for the next, and so on"),
    Column("left_east_m", "float64", "The face's left end, east of the camera"),
    Column("left_north_m", "float64", "The face's left end, north of the camera"),
    Column("right_east_m", "float64", "The face's right end, east of the camera"),
    Column("right_north_m", "float64", "The face's right end, north of the camera"),
    Column("ground_up_m", "float64", "The wall's foot above the camera (so usually negative)"),
    Column("top_up_m", "float64", "The building's outline above the camera, on the wall plane"),
)
