"""Settings of the steps that turn observations into attributes."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Method = Literal["sequence-aligned", "group-aligned", "instance-aligned", "instance", "clip"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class AlignmentSettings(Section):
    method: Method = "sequence-aligned"
    gps_sd_m: float = Field(
        default=3.0, gt=0, le=10, description="Position error of an image that gives no `accuracy_m`."
    )
    paper_bound_m: float = Field(
        default=3.0, gt=0, description="How far the paper's methods may move a camera on each axis."
    )


class ViewSettings(Section):
    max_distance_m: float = Field(default=120.0, gt=0, le=300, description="Farthest wall that is measured.")
    max_angle_deg: float = Field(default=45.0, gt=0, lt=90, description="Most oblique view that counts as clear.")
    min_visible_share: float = Field(
        default=0.5, gt=0, le=1, description="Least share of a face that a clear view shows."
    )
    max_level_gap_m: float = Field(
        default=2.4, gt=0, description="A larger step in ground level means an overpass or tunnel."
    )
